"""Finds the rows and columns of a table that are no measurements, by what they hold."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from cognival.core.errors import CognivalError, listed
from cognival.core.names import counted
from cognival.core.options import NONE, SourceOptions
from cognival.core.progress import remark
from cognival.io import contents, summaries
from cognival.io.tables import Table
from cognival.sources.columns import (
    BRAIN,
    CLOCK,
    CONSTANT,
    COUNTER,
    IDENTIFIERS,
    NO_SIGNAL,
    SUMMARY,
    Measures,
    is_joint,
    is_participant,
    is_repetition,
)

SUMMARY_WORDS = ("total", "totals", "grand total", "sum", "mean", "average")
"""These are words too, so such a row must still add up. It only needs less proof than another."""
KEY_COLUMNS = 50
"""How many columns at each side of a wide table may say what its rows are."""
SAMPLED_ROWS = 5_000


def summary_rows(table: Table, words: list[str], measures: Measures, people: str | None) -> list[int]:
    """Find the rows that summarise the others, in the whole table or under each participant."""
    values = measures.feature_values[:: 1 + len(measures.features) // summaries.SUMMARY_COLUMNS]
    values = np.ascontiguousarray(values)
    if len(measures.features) > 1:  # A total row leaves a counter or a clock empty, or adds it up too.
        is_measure = [not contents.is_clock(column[1:-1]) for column in values]
        values = values if all(is_measure) else values[is_measure]

    def among(rows: np.ndarray) -> dict[int, str]:
        edge = summaries.MOST_SUMMARY_ROWS
        last = range(max(0, len(rows) - edge), len(rows))
        suspects = [at for at in last if words[rows[at]].lower().rstrip(":") in SUMMARY_WORDS]
        own = values if len(rows) == len(table) else values[:, rows]
        return {int(rows[at]): kind for at, kind in summaries.summary_rows(own, suspects).items()}

    found = among(np.arange(len(table))) if len(values) else {}
    if people and len(values):
        owners = table.codes(people)
        owners[list(found)] = -1
        first = owners[(owners >= 0).argmax()]
        if among(np.flatnonzero(owners == first)):
            for owner in np.unique(owners[owners >= 0]):
                found |= among(np.flatnonzero(owners == owner))
    if found:
        shown = [f"'{words[row]}' ({kind}, {table.place(row)})" for row, kind in sorted(found.items())]
        remark(
            f"{table.origin}: dropped {counted(len(found), 'row')} for being the total or mean of the "
            f"others, or the like: {listed(shown, 8)}.",
            warning=True,
        )
    return list(found)


def check_repeats(
    table: Table, kept: np.ndarray, keys: Sequence[str], measures: Measures, options: SourceOptions
) -> None:
    """Stop if the rows that would be averaged belong to different measures, times or people.

    `keys` are the columns in which such rows agree, and `measures` has the rows that are `kept`.
    """
    items = contents.combined(*(table.codes(name)[kept] for name in keys))
    if not contents.FEWEST_ROWS <= items.max() + 1 <= len(items) / 1.5:
        return
    rows = _rows_of_some_items(items)
    items = items[rows]
    measured = measures.feature_values[:3, rows]
    columns = dict(_key_candidates(table, np.flatnonzero(kept)[rows], keys, measures, rows))
    as_epochs = (
        " To be read as epochs, it needs the columns `epoch` and `time`, and either a column for each "
        "channel or `channel` and `value`. Its other text must not change within an epoch."
        if options["modality"] in ("eeg", "meg")
        else ""
    )
    # Who read, and in which trial, come first: they explain an age or a list that goes with them.
    for name in sorted(columns, key=lambda name: not is_repetition(name)):
        column = columns[name]
        if not contents.is_crossed(items, column):
            continue
        values = list(dict.fromkeys(np.array(table.text(name), object)[kept]))
        found = f"{table.origin}: the same words come again for each value of {name} ({listed(values, 6)})"
        choose = f"where={name}:{values[0]}"
        if _are_copies(items, column, measured):
            remark(
                f"{found}, with the same measures. Other columns were averaged over it; {choose} keeps one.",
                warning=True,
            )
        elif is_repetition(name) or options.get("participant_column") == NONE:
            advice = f" participant-column={name} would make each a source." if is_participant(name) else ""
            remark(f"{found}, and were averaged over it.{advice}")
        elif "features" in options and name in measures.covariates and _is_id(column):
            remark(f"{found}, and were averaged over it. See participant-column= and where=.", warning=True)
        elif contents.is_clock(column) and not contents.is_counter(column):
            raise CognivalError(
                f"{found}, as in a time course. Choose a time, as with {choose}, or add "
                f"participant-column={NONE} to average over them.{as_epochs}"
            )
        else:
            raise CognivalError(
                f"{found}. Add participant-column={name} if these are people, {choose} to choose one "
                f"measure, time or condition, or participant-column={NONE} to average over them.{as_epochs}"
            )
        if name in measures.features:
            measures.set_aside_features({name: IDENTIFIERS})
        items = contents.combined(items, column)


def set_aside_bookkeeping(origins: list[str], tables: list[Measures], options: SourceOptions) -> None:
    """Take counters, clocks and the like out of the features, in the same way for every file."""
    reasons: dict[str, str] = {}
    for origin, measures in zip(origins, tables, strict=True):
        own = _bookkeeping(origin, measures)
        if is_joint(options):
            own = _unlike_the_rest(measures, own, options["modality"] in BRAIN) | own
        reasons |= own
    for origin, measures in zip(origins, tables, strict=True):
        if reasons.keys() >= set(measures.features):
            if "text" not in measures.set_aside:  # Nothing else can be meant, so it is a rank.
                continue
            found = "; ".join(f"{reasons[name]}: {name}" for name in measures.features[:6])
            raise CognivalError(
                f"{origin} has no column of measures beside the words ({found}; text: "
                f"{listed(measures.set_aside['text'])}). Name them with features=."
            )
        measures.set_aside_features(reasons)


def _bookkeeping(origin: str, measures: Measures) -> dict[str, str]:
    """Find the features that only count, time or name the rows. Stop at one that may name participants."""
    features, reasons = measures.feature_values, {}
    for at in contents.orderly_columns(features):
        name, column = measures.features[at], np.ascontiguousarray(features[at])
        if contents.is_counter(column):
            reasons[name] = COUNTER
        elif contents.is_clock(column):
            reasons[name] = CLOCK
        elif column[0] not in (0, 1) and contents.is_whole(column) and not np.ptp(column):
            reasons[name] = CONSTANT
        elif _is_id(column) and not _is_sorted_scale(column) and not all(map(_is_id, features)):
            raise CognivalError(
                f"{origin}: the column {name} keeps one value through each block of rows, as the number "
                f"of a participant or text does. Add participant-column={name} if it names people, or "
                f"name the measures with features=. The columns are: {listed(measures.features)}."
            )
    return reasons


def _unlike_the_rest(measures: Measures, known: Collection[str], is_brain: bool) -> dict[str, str]:
    """Find the features that do not belong in one vector with the others, apart from those already `known`.

    These are a total or mean of the others and, in brain data, a code or a count among the channels.
    """
    values = measures.feature_values
    others = [at for at, name in enumerate(measures.features) if name not in known]
    sample = values[:, :: 1 + values.shape[1] // summaries.SUMMARY_COLUMNS][others]
    reasons = {measures.features[others[at]]: SUMMARY for at in summaries.summary_rows(sample.T)}
    whole = [at for at in contents.orderly_columns(values) if measures.features[at] not in known]
    whole = [at for at in whole if contents.is_whole(values[at])]
    if is_brain and 2 * len(whole) < len(others):
        varied = [at for at in whole if np.nanmin(values[at]) < np.nanmax(values[at])]
        reasons |= {measures.features[at]: NO_SIGNAL for at in varied}
    return reasons


def _rows_of_some_items(items: np.ndarray) -> np.ndarray:
    """Pick all rows of evenly spread items, so that a long table is judged as quickly as a short one."""
    step = min(1 + len(items) // SAMPLED_ROWS, 1 + (items.max() + 1) // 50)
    return np.flatnonzero(items % step == 0)


def _key_candidates(
    table: Table, table_rows: np.ndarray, keys: Sequence[str], measures: Measures, rows: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield some rows of each column that might tell repeated rows apart, as numbers."""
    numeric = {name: at for at, name in enumerate(measures.features + measures.covariates)}
    for name in dict.fromkeys(table.columns[:KEY_COLUMNS] + table.columns[-KEY_COLUMNS:]):
        if name in keys or measures.features == [name]:
            continue
        if name not in numeric:
            yield name, table.codes(name, table_rows).astype(float)
        else:
            yield name, measures.values[numeric[name], rows]


def _are_copies(items: np.ndarray, column: np.ndarray, measured: np.ndarray) -> bool:
    """Say whether each value of a column only brings the same measurements again."""
    distinct = len(items) - contents.repeated_rows(items, *measured)
    rows = np.unique(contents.combined(items, column, *measured), return_index=True)[1]
    under_one_value = np.unique(column[rows], return_counts=True)[1].max()
    return bool(distinct <= min(1.1 * under_one_value, len(rows) / 1.5))


def _is_id(column: np.ndarray) -> bool:
    return contents.is_whole(column) and contents.is_block_constant(column)


def _is_sorted_scale(column: np.ndarray) -> bool:
    """Say whether the blocks of a column come from sorting by a rating or a count, and so differ in size."""
    steps, sizes = np.diff(column), np.unique(column, return_counts=True)[1]
    return bool(column.min() <= 1 and np.ptp(sizes) > 1 and ((steps >= 0).all() or (steps <= 0).all()))
