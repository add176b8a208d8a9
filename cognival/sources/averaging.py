"""Averages over repeated rows and over participants. A missing cell never counts as zero."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from cognival.core.errors import CognivalError
from cognival.core.files import digest, release_pages
from cognival.core.keys import Keys, SharedOrder
from cognival.core.source import Source
from cognival.core.stimuli import Placement
from cognival.io.threads import BLOCK_CELLS, in_threads
from cognival.sources.locate import MEAN


def average(keys: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted distinct keys, and for each the mean of `values`, which is columns x rows.

    The keys are whole numbers from 0.
    """
    # Small numbers sort several times as fast.
    order = keys.astype(np.min_scalar_type(keys.max(initial=0))).argsort(kind="stable")
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    distinct, bounds = keys[order[starts]], np.append(starts, len(keys))
    if len(distinct) == len(keys):
        return distinct, values if (np.diff(order) > 0).all() else values.T[order].T
    means = np.empty((len(distinct), len(values)))

    def fill(span: tuple[int, int]) -> None:
        first, last = span
        rows = order[bounds[first] : bounds[last]]
        means[first:last] = _means(keys[rows], values.T[rows], starts[first:last] - starts[first])

    cuts = np.unique(starts * len(values) // BLOCK_CELLS, return_index=True)[1]
    list(in_threads(fill, pairwise([*cuts.tolist(), len(distinct)])))
    return distinct, means.T


def _means(keys: np.ndarray, rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Average the rows of each key. They stand together, from its start."""
    # Adding in an order that the values fix makes the last bit independent of the file's order.
    rows = rows[np.lexsort((rows.view(np.uint64).sum(axis=1), keys))]
    sizes = np.diff(starts, append=len(rows))[:, None]
    if (missing := np.isnan(rows)).any():
        rows[missing] = 0
        sizes = sizes - np.add.reduceat(missing, starts, dtype=int)
    with np.errstate(invalid="ignore", over="ignore"):
        return np.add.reduceat(rows, starts) / sizes


def mean_source(participants: list[Source]) -> Source:
    """Make `DATASET-mean`: each item's mean over the participants who have a value for it."""
    first = participants[0]
    if not all(source.shared_columns for source in participants):
        raise CognivalError(
            f"{first.dataset} has no mean: its columns are not the same measures in every participant."
        )
    columns = list(dict.fromkeys(column for source in participants for column in source.columns))
    about = first.about | {
        "origin": f"the mean of the {len(participants)} participants of {first.dataset}",
        "sha256": digest([source.about.get("sha256") for source in participants]),
    }
    notes = list(dict.fromkeys(note for source in participants for note in source.notes))
    mean = replace(first, name=f"{first.dataset}-{MEAN}", participant=None, about=about, notes=notes)
    if first.scan:
        return _mean_of_scans(mean, participants)
    # The most complete participant sets the order of a story.
    holders: dict[str, tuple[Source, int]] = {}
    for source in sorted(participants, key=lambda source: -len(source.items)):
        for row, item in enumerate(source.items):
            holders.setdefault(item, (source, row))
    rows = list(holders.values())
    context = None
    if first.words.context:
        spans = {item: _span(*holder) for item, holder in holders.items()}
        rows = [holders[item] for item in sorted(spans, key=spans.__getitem__)]
        context = Placement(first.words.context.texts, *map(list, zip(*sorted(spans.values()), strict=True)))
    place = {source.items[row]: index for index, (source, row) in enumerate(rows)}
    covariates = [name for name in first.covariates if all(name in one.covariates for one in participants)]
    sums, counts = np.zeros((2, len(rows), len(columns) + len(covariates)))
    number = {name: index for index, name in enumerate(columns + covariates)}
    for source in participants:
        values = np.column_stack([source.values, *(source.covariates[name] for name in covariates)])
        at = np.ix_(
            [place[item] for item in source.items], [number[name] for name in source.columns + covariates]
        )
        sums[at] += np.nan_to_num(values)
        counts[at] += ~np.isnan(values)
    means = sums / np.where(counts, counts, np.nan)
    sensors = {name: at for one in participants for name, at in (one.sensors or {}).items()}
    return replace(
        mean,
        columns=columns,
        sensors=sensors if first.are_epochs else None,
        words=replace(first.words, words=[source.words.words[row] for source, row in rows], context=context),
        values=np.ascontiguousarray(means[:, : len(columns)]),
        items=list(place),
        groups=[source.groups[row] for source, row in rows if source.groups] or None,
        covariates=dict(zip(covariates, means[:, len(columns) :].T, strict=True)),
        keys=first.keys and Keys.gathered([(source.row_keys, row) for source, row in rows], first.keys),
        file_order=None,
        shared_order=_shared_order(rows),
    )


def _mean_of_scans(mean: Source, participants: list[Source]) -> Source:
    """Average the outputs that all have. A volume that someone lacks is the mean of the others."""
    if other := next((source for source in participants if source.samples != mean.samples), None):
        raise CognivalError(
            f"{mean.dataset} has no mean: the runs of {other.participant} and {participants[0].participant} "
            "differ in their words, timing or length."
        )
    shared = set(mean.columns).intersection(*(source.columns for source in participants))
    columns = [name for name in mean.columns if name in shared]
    sums = np.zeros((len(mean.values), len(columns)), np.float32, order="F")
    counts = np.zeros(len(sums), np.float32)
    for source in participants:
        present = ~np.isnan(source.values[:, 0])
        for total, own in zip(
            sums.T, np.flatnonzero([name in shared for name in source.columns]), strict=True
        ):
            np.add(total, source.values[:, own], out=total, where=present)
        counts += present
        release_pages(source.values)
    sums /= np.where(counts, counts, np.nan)[:, None]
    return replace(mean, columns=columns, values=sums)


def _shared_order(rows: list[tuple[Source, int]]) -> SharedOrder | None:
    """Give the rows the places that they have in their participants, if those all have any."""
    places = [source.shared_order.places[row] for source, row in rows if source.shared_order]
    first = rows[0][0].shared_order
    return SharedOrder(first.size, places) if first and len(set(places)) == len(rows) else None


def _span(source: Source, row: int) -> tuple[int, int, int, int]:
    """Give a row's place in the list of texts that all participants of a data set share."""
    context = source.words.context
    assert context
    return context.text[row], context.start[row], context.end[row], context.position[row]
