"""Turns the tables of one data set into its sources, one for each participant."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, cast

import numpy as np

from cognival.core.errors import CognivalError, listed
from cognival.core.files import digest
from cognival.core.options import MODALITIES, NONE, SourceOptions
from cognival.core.progress import remark
from cognival.core.source import Source
from cognival.core.stimuli import Placement, Stimuli
from cognival.io.catalogue import catalogue
from cognival.io.contents import number_distinct, rows_by_key
from cognival.io.delimited import spelling
from cognival.io.tables import Table
from cognival.sources import ModalityNeeded
from cognival.sources.averaging import average
from cognival.sources.columns import EYELINK_WORD, is_joint, participant_hint
from cognival.sources.copies import without_copies
from cognival.sources.keys import file_order, first_keys, with_shared_order
from cognival.sources.locate import dataset_name, safe_labels
from cognival.sources.missing import refuse_codes
from cognival.sources.natural_stories import corrected_on_import
from cognival.sources.recordings.long_table import epochs_in
from cognival.sources.recordings.matching import (
    check_times,
    epoch_items,
    people_of,
    shared_outputs,
    trials_in,
)
from cognival.sources.recordings.signals import Epoched
from cognival.sources.rows import TableRows, read_rows
from cognival.sources.running_text import Placed, natural_order, place_rows
from cognival.sources.screening import set_aside_bookkeeping
from cognival.sources.selection import selected
from cognival.sources.story import epochs_overlap, with_story_order
from cognival.sources.summary import as_read, summarise

MAX_PARTICIPANTS = 10_000
# MECO abbreviates languages its own way.
LANGUAGES = {"du": "nl", "ee": "et", "ge": "de", "gr": "el", "no": "nb", "sp": "es"}


@dataclass(frozen=True)
class Input:
    """An input is one file or data frame of a data set."""

    read: Callable[[], list[Table] | Epoched]
    """A workbook may give several tables. Files are read one at a time, as their cells take much room."""
    about: dict[str, str]
    participant: str | None = None
    """Whose file this is, unless a column says."""


@dataclass(frozen=True)
class _Part:
    """A part is the rows that one table has of one participant."""

    rows: TableRows
    chosen: np.ndarray
    tokens: np.ndarray | None
    """In running text, the token of each of the table's rows."""
    about: dict[str, str]

    @property
    def words(self) -> list[str]:
        words = self.rows.words
        return words if len(self.chosen) == len(words) else [words[row] for row in self.chosen.tolist()]


def build_sources(
    name: str, inputs: list[Input], given: SourceOptions, shared_columns: bool = True, screen: bool = True
) -> list[Source]:
    """Make the data set MODALITY_NAME. Remarks say what was understood and what was left out.

    Data that is known to be clean needs no `screen` for codes, totals, counters and copies.
    """
    counts: Counter[str] = Counter()
    tables: list[TableRows] = []
    owners: list[Input] = []
    for owner, table, epoched in _tables(inputs, given):
        table = selected(table, given.get("where", []), counts)
        if not epoched and (epoched := epochs_in(table, given)):
            table = epoched.table
        _check_form(table, epoched, tables, given)
        if not tables:
            options, people = _with_defaults(table, given, epoched), participant_hint(table)
            screen = screen and not epoched
        tables.append(read_rows(table, options, counts, screen, epoched))
        if len(tables) == 1:
            knows_order = tables[0].texts or tables[0].groups or "story_order" in options
            overlap = not knows_order and epoched is not None and epochs_overlap(epoched.values)
        owners.append(owner)
        del table, epoched
    if screen:
        if "features" not in options:
            set_aside_bookkeeping(
                [rows.origin for rows in tables], [rows.measures for rows in tables], options
            )
        for rows in tables:
            refuse_codes(rows.origin, rows.measures, options)
    if are_epochs := tables[0].are_epochs:
        check_times(tables)
        if len(inputs) > 1 and tables[0].participants is None:
            labels = people_of([one.about["origin"] for one in owners])
            owners = [replace(one, participant=label) for one, label in zip(owners, labels, strict=True)]
    placed, tokens = place_rows(tables, counts) if tables[0].texts or tables[0].groups else (None, None)
    columns = tables[0].measures.features
    same_columns = all(set(rows.measures.features) == set(columns) for rows in tables)
    dataset = dataset_name(options["modality"], name)
    # A channel at a time is the same in everyone, whoever lacks it.
    shared_columns &= same_columns or are_epochs
    sources = []
    participants = _participants(owners, tables, tokens)
    epochs = _epoch_items(participants) if are_epochs and not placed else {}
    for label, parts in participants.items():
        features = columns if same_columns else parts[0].rows.measures.features
        if are_epochs and not same_columns:
            features = shared_outputs([part.rows for part in parts])
        source = _source(dataset, label, parts, features, placed, epochs.get(label), options, counts)
        source = corrected_on_import(source)
        if source.is_measured.any():
            sources.append(replace(as_read(source, given), shared_columns=shared_columns))
        else:
            counts["participants dropped for having no values"] += 1
    if not sources:
        raise CognivalError(f"{tables[0].origin} has no row with both a word and a value.")
    if screen or are_epochs:
        sources = without_copies(sources)
    sources = with_shared_order(sources, in_one_file=len(tables) == 1)
    summarise(sources, tables, counts)
    if people and not sources[0].participant:
        remark(f"  participant-column={people} would make each participant a source.")
    return sources if knows_order else with_story_order(sources, overlap)


def _check_form(
    table: Table, epoched: Epoched | None, earlier: list[TableRows], options: SourceOptions
) -> None:
    """Raise if an option is for another form of data, or if a data set's files differ in their form."""
    if wrong := [name for name in ("tr", "mask") if name in options]:
        raise CognivalError(f"{wrong[0]}= is for a time series. If {table.origin} is one, add events=.")
    if "window" in options and not epoched:
        raise CognivalError(f"window= is for epochs, and {table.origin} has no columns `epoch` and `time`.")
    if earlier and earlier[0].are_epochs != (epoched is not None):
        raise CognivalError(f"Only one of {earlier[0].origin} and {table.origin} holds epochs.")


def _tables(inputs: list[Input], options: SourceOptions) -> Iterator[tuple[Input, Table, Epoched | None]]:
    """Read one file after the other. The sheets of a single workbook are its participants."""
    for one in inputs:
        tables = one.read()
        if isinstance(tables, Epoched):
            yield one, tables.table, tables
            continue
        if len(tables) > 1 and "sheet" not in options:
            _check_sheets(tables, one, is_alone=len(inputs) == 1)
        by_sheet = len(tables) > 1 and len(inputs) == 1 and "participant_column" not in options
        if by_sheet:
            titles = listed([str(table.sheet) for table in tables])
            remark(
                f"{one.about['origin']}: each of the sheets {titles} is read as a participant. "
                f"sheet= chooses among them, and participant-column={NONE} joins them."
            )
        while tables:
            yield replace(one, participant=tables[0].sheet) if by_sheet else one, tables.pop(0), None


def _check_sheets(tables: list[Table], workbook: Input, is_alone: bool) -> None:
    """Stop unless the sheets of a workbook are plainly the same table for different people."""
    columns = [set(map(spelling, table.columns)) for table in tables]
    if is_alone and all(2 * len(own & columns[0]) > len(own | columns[0]) for own in columns):
        return
    raise CognivalError(
        f"{workbook.about['origin']} has several sheets with data"
        f"{', in other columns each' if is_alone else ''}: "
        f"{listed([str(table.sheet) for table in tables])}. Choose one or more with sheet=."
    )


def _source(
    dataset: str,
    label: str | None,
    parts: list[_Part],
    features: list[str],
    placed: Placed | None,
    epochs: list[str] | None,
    options: SourceOptions,
    counts: Counter[str],
) -> Source:
    """Make one participant's source, with a row for each word or token, or each item of its `epochs`."""
    context, groups = None, None
    if placed:
        numbers = np.concatenate([part.tokens[part.chosen] for part in parts if part.tokens is not None])
        found, values, covariates = _averaged(parts, features, numbers, counts)
        context = Placement(placed.texts, *placed.spans[found].T.tolist())
        words, items, groups = (
            [each[at] for at in found] for each in (placed.words, placed.items, placed.groups)
        )
    elif epochs is not None:
        numbers, shown = np.arange(len(epochs)), [word for part in parts for word in part.words]
        found, values, covariates = _averaged(parts, features, numbers, counts)
        words, items = ([each[at] for at in found] for each in (shown, epochs))
    else:
        numbers, distinct = number_distinct(chain.from_iterable(part.words for part in parts))
        found, values, covariates = _averaged(parts, features, numbers, counts)
        words = items = [distinct[at] for at in found]
    row_of = np.full(numbers.max(initial=0) + 1, -1)
    row_of[found] = np.arange(len(found))
    tables = [(part.rows, part.chosen) for part in parts]
    return Source(
        name=f"{dataset}-{label}" if label else dataset,
        dataset=dataset,
        modality=options["modality"],
        words=Stimuli(words, options.get("language", "en"), context, parts[0].rows.unit),
        columns=features,
        values=values,
        joint=is_joint(options),
        items=items,
        groups=groups,
        story_order=options.get("story_order", False),
        participant=label,
        covariates=covariates,
        about=_about(parts, values),
        keys=first_keys(tables, row_of[numbers], context),
        file_order=file_order(tables, row_of[numbers]),
        sensors=parts[0].rows.sensors,
    )


def _epoch_items(participants: dict[str | None, list[_Part]]) -> dict[str | None, list[str]]:
    """Give each participant's epochs the items by which they are matched with the others'."""
    trials = [
        [
            trial
            for part in parts
            for trial in trials_in(part.rows, part.chosen.tolist(), part.about["origin"])
        ]
        for parts in participants.values()
    ]
    return dict(zip(participants, epoch_items(trials), strict=True))


def _with_defaults(table: Table, given: SourceOptions, epoched: Epoched | None) -> SourceOptions:
    """Complete the options with what the table's own columns say."""
    options = cast(dict, dict(given))
    if [name.lower() for name in options.get("features", [])] == ["all"] and not table.find("all"):
        del options["features"]
    options = ({"modality": epoched.modality} if epoched else _catalogue_defaults(table, given)) | options
    if table.find(EYELINK_WORD):
        options.setdefault("modality", "eye-tracking")
    if (column := table.find("lang", "language")) and len(codes := set(table.text(column))) == 1:
        code = codes.pop().lower()
        if re.fullmatch("[a-z]{2}", code):
            options.setdefault("language", LANGUAGES.get(code, code))
    if options.get("participant_column", "").lower() == NONE:
        options["participant_column"] = NONE
    if "modality" not in options:
        raise ModalityNeeded(
            f"{table.origin}: modality= is needed, to say what was measured: {', '.join(MODALITIES)}."
        )
    return cast(SourceOptions, options)


def _catalogue_defaults(table: Table, given: SourceOptions) -> dict[str, Any]:
    """Give a table with the header of a catalogued data set that set's language and measures."""
    entries = [
        entry
        for entry in catalogue().sources
        if entry.signature and all(map(table.find, entry.signature + entry.options["features"]))
    ]
    # One table may hold EEG and gaze. They can share a source only where each column is predicted on its own.
    if given.get("joint", True):
        entries = [entry for entry in entries if entry.modality == given.get("modality")] or entries
    if not entries:
        return {}
    return {
        "features": [name for entry in entries for name in entry.options["features"]],
        "language": entries[0].options.get("language", "en"),
    } | ({"modality": entries[0].modality} if len(entries) == 1 else {})


def _participants(
    inputs: list[Input], tables: list[TableRows], tokens: list[np.ndarray] | None
) -> dict[str | None, list[_Part]]:
    """Gather each participant's rows, from one file or several, under a label that is safe in a name."""
    parts: dict[str | None, list[_Part]] = {}
    for index, (one, rows) in enumerate(zip(inputs, tables, strict=True)):
        own = tokens[index] if tokens else None
        for label, chosen in _rows_by_participant(rows, one.participant):
            words = chosen if own is None else chosen[own[chosen] >= 0]
            parts.setdefault(label, []).append(_Part(rows, words, own, one.about))
    if None in parts:
        return parts
    labels = sorted(cast(list[str], list(parts)), key=natural_order)
    return {safe: parts[label] for label, safe in safe_labels(labels).items()}


def _rows_by_participant(rows: TableRows, owner: str | None) -> Iterator[tuple[str | None, np.ndarray]]:
    """Split a table's rows by participant. Without such a column, all are the `owner`'s."""
    if rows.participants is None:
        return iter([(owner, np.arange(len(rows.words)))])
    by_label = rows_by_key(rows.participants)
    if len(by_label) > MAX_PARTICIPANTS:
        raise CognivalError(f"{rows.origin} has more than the limit of {MAX_PARTICIPANTS:,} participants.")
    return iter(by_label.items())


def _averaged(
    parts: list[_Part], features: list[str], keys: np.ndarray, counts: Counter[str]
) -> tuple[list[int], np.ndarray, dict[str, np.ndarray]]:
    """Return the keys that make a row, with their mean features and covariates.

    In running text, a word without a value stays: it comes before another, whose predictors may need it.
    """
    measures = [part.rows.measures for part in parts]
    if not parts[0].rows.are_epochs and any(set(one.features) != set(features) for one in measures):
        raise CognivalError(
            f"{parts[0].rows.origin} and another file of the same participant differ in columns."
        )
    everywhere = set.intersection(*(set(one.covariates) for one in measures))
    covariates = [name for name in measures[0].covariates if name in everywhere]
    blocks = []
    for part, one in zip(parts, measures, strict=True):
        place = {name: index for index, name in enumerate(chain(one.features, one.covariates))}
        order = [place[name] for name in features + covariates]
        is_whole = len(part.chosen) == one.values.shape[1] and order == list(range(len(one.values)))
        blocks.append(one.values if is_whole else one.values.T[np.ix_(part.chosen, np.array(order))].T)
    found, means = average(keys, np.hstack(blocks) if len(blocks) > 1 else blocks[0])
    measured = ~np.isnan(means[: len(features)]).all(axis=0)
    counts["repeated rows averaged"] += len(keys) - len(found)
    if parts[0].tokens is not None:
        counts["tokens that are read but not scored, having no value in any feature"] += int(
            (~measured).sum()
        )
    elif not measured.all():
        counts["items dropped for having no value in any feature"] += int((~measured).sum())
        found, means = found[measured], means[:, measured]
    values = np.ascontiguousarray(means[: len(features)].T)
    return found.tolist(), values, dict(zip(covariates, means[len(features) :].copy(), strict=True))


def _about(parts: list[_Part], values: np.ndarray) -> dict[str, str]:
    """Say which files a source comes from, with a checksum."""
    about = parts[0].about
    if len(parts) == 1 and "sha256" in about:
        return about
    origins = ", ".join(dict.fromkeys(part.about["origin"] for part in parts))
    return about | {"origin": origins, "sha256": digest(values)}
