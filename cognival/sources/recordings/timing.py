"""Doubts times that count volumes, and matches the runs that have the same words at the same times."""

from dataclasses import replace

import numpy as np

from cognival.core.errors import CognivalError
from cognival.core.progress import remark
from cognival.core.source import Source
from cognival.sources.recordings.events import Events
from cognival.sources.recordings.series import Series

SAME_SECONDS = 0.25
"""Two presentations always differ a little, and by this much on average no scan shows it."""
USUAL_GAP = 30
"""A scan often ends this many seconds from its last word."""


def check_units(paired: list[tuple[Series, Events]]) -> None:
    """Warn of words that fit their run better if their times count volumes, and stop if all plainly do."""
    doubted = [(run, events) for run, events in paired if _may_count_volumes(run, events)]
    if not doubted:
        return
    run, events = doubted[0]
    message = (
        f"The times of {events.origin} may count volumes: its words end at {np.nanmax(events.times):,.1f}, "
        f"and {run.origin} has {run.shape[0]:,} volumes in {run.shape[0] * run.tr:,.1f} s. If they do, "
        f"multiply them by {run.tr:g}. If they are seconds and tr= is right, name their column onset_s."
    )
    if len(doubted) == len(paired) and all(_plainly_counts_volumes(*pair) for pair in doubted):
        raise CognivalError(message)
    remark(message, warning=True)


def _may_count_volumes(run: Series, events: Events) -> bool:
    """Say whether the words end far from the run's end as seconds, but inside it and nearer as volumes."""
    last, volumes = np.nanmax(events.times), run.shape[0]
    gap, gap_as_volumes = abs(volumes * run.tr - last), abs(volumes - last) * run.tr
    return not events.has_unit and last <= volumes + 1 and gap > max(USUAL_GAP, gap_as_volumes)


def _plainly_counts_volumes(run: Series, events: Events) -> bool:
    """Say whether the words fill the run as volumes, and as seconds outlast it or leave a quarter empty."""
    last, volumes = np.nanmax(events.times), run.shape[0]
    return last > 0.9 * volumes and not 0.75 < last / (volumes * run.tr) < 1


def with_shared_timing(sources: list[Source]) -> list[Source]:
    """Give each run the `timing` of the first run that is the same presentation."""
    seen: dict[tuple[object, ...], list[tuple[np.ndarray, str]]] = {}
    matched = []
    for source in sources:
        scan, runs = source.scan, []
        assert scan
        of_word, all_times = np.array(scan.run_of_word), np.array(scan.time_of_word, float)
        for number, run in enumerate(scan.runs):
            rows = np.flatnonzero(of_word == number)
            times = all_times[rows]
            earlier = seen.setdefault((run.tr, *(source.words.types[row] for row in rows)), [])
            same = (timing for other, timing in earlier if np.nanmean(np.abs(times - other)) < SAME_SECONDS)
            runs.append(replace(run, timing=next(same, run.timing)))
            earlier.append((times, runs[-1].timing))
        matched.append(replace(source, scan=replace(scan, runs=runs)))
    return matched
