"""Works out which volume each row of a table is, from its empty rows and its clock or count."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cognival.core.errors import CognivalError
from cognival.core.names import counted
from cognival.core.progress import remark
from cognival.io.archives import unpacked_text
from cognival.io.contents import FEWEST_ROWS, is_whole
from cognival.io.tables import Table
from cognival.sources.columns import holds_text, snake_case

CLOCK = re.compile(r"((frame_?)?times?|t|onset)(_?(s|sec|secs|seconds))?|seconds")
CLOCK_IN_MS = re.compile(r"(time|t|onset)_?(ms|msec|milliseconds)|ms|milliseconds")
COUNT = re.compile(
    r"(volume|vol|tr|scan|frame|image|index|timepoint|time_point)_?(id|nr|no|num|number|index)?"
    r"|unnamed_(column_)?\d+|index_level_\d+"
)
ONLY_VALUES = re.compile(rb"[-+\d.,;|\s\"eE]*")


@dataclass(frozen=True)
class EmptyRows:
    """These are the lines of a table that hold no value."""

    written: np.ndarray
    """Rows of empty cells, as a volume of NaN is written."""
    doubtful: np.ndarray
    """Blank lines, which may be volumes or only space."""


def is_index(name: str) -> bool:
    """Say whether a column's name is that of a clock or of a count of volumes."""
    snake = snake_case(name)
    return any(kind.fullmatch(snake) for kind in (CLOCK, CLOCK_IN_MS, COUNT))


def steady_steps(columns: Sequence[str], values: np.ndarray) -> dict[str, float]:
    """Find the columns that mostly advance by one step, as no signal does, and give that step."""
    if len(values) < FEWEST_ROWS:
        return {}
    steps = np.nan_to_num(np.diff(values[:200], axis=0))
    usual = np.median(steps, axis=0)
    is_steady = (np.abs(steps - usual) < 0.05 * np.abs(usual)).mean(axis=0) > 0.7
    return {columns[place]: float(usual[place]) for place in np.flatnonzero(is_steady).tolist()}


def empty_rows(table: Table, path: Path, header: bool) -> EmptyRows:
    """Find a file's empty rows. Without a header, those above the first values count too."""
    lines = table.empty_lines
    if not table.is_text:
        return EmptyRows(lines, lines[:0])
    above = np.arange(1, 1 if header else table.lines[0])
    if at_end := int((lines > table.lines[-1]).sum()):  # Spreadsheets add these, and they shift nothing.
        remark(f"  {table.origin}: left out {counted(at_end, 'empty row')} after the last volume.")
        lines = lines[:-at_end]
    if table.sheet or not len(above) + len(lines):
        # A sheet's table may start in any row.
        return EmptyRows(lines, above)
    text = unpacked_text(path, table.origin).encode().splitlines()
    titles = [line for line in above if not ONLY_VALUES.fullmatch(text[line - 1])]
    lines = np.array([*np.setdiff1d(above, titles), *lines], int)
    is_row = np.array([bool(re.fullmatch(rb' *[,;|\t"][,;|\s"]*', text[line - 1])) for line in lines], bool)
    if titles:  # A spreadsheet writes the space below a title as such a row too.
        is_row &= lines > table.lines[0]
    return EmptyRows(lines[is_row], lines[~is_row])


def volume_numbers(
    table: Table, rows: np.ndarray, empty: EmptyRows, tr: float, counts: Sequence[str]
) -> tuple[np.ndarray, int]:
    """Return the volume that each of a run's rows is, from 0, and how many volumes the run has.

    `counts` are the columns that count or time the volumes, though their names do not say so.
    """
    indices = [*(name for name in table.columns if is_index(name) and _tells(table, name, rows)), *counts]
    gaps = np.union1d(empty.written, empty.doubtful)
    # An empty row belongs to the run of the row below it, or else to the last one.
    below = np.searchsorted(table.lines, gaps).clip(max=len(table) - 1)
    gaps = gaps[np.isin(below, rows)]
    lines, places = table.lines[rows], np.arange(len(rows))
    if indices and not _fault(table, indices, rows, places, tr):
        if spaces := int((gaps < lines[-1]).sum()):
            remark(f"  {table.origin}: by {indices[0]}, {spaces:,} of its empty rows are no volumes.")
        gaps = gaps[gaps > lines[-1]]
    elif not indices:
        unclear = np.isin(gaps, empty.doubtful)
        if rows[0] > 0:  # Between two runs, a blank line is space, and a row may be a volume of either.
            between = gaps < lines[0]
            gaps, unclear = gaps[~(between & unclear)], (between | unclear)[~(between & unclear)]
        if unclear.any():
            raise CognivalError(
                f"{table.where(rows[np.searchsorted(lines, gaps[unclear][0])])} follows an empty row, which "
                "may be a volume. Write NaN (and its run) in a volume that is left out, or delete the row."
            )
    places = places + np.searchsorted(gaps, lines)
    if fault := _fault(table, indices, rows, places, tr):
        raise CognivalError(fault)
    return places, len(rows) + len(gaps)


def _tells(table: Table, name: str, rows: np.ndarray) -> bool:
    """Say whether a column can tell the volumes apart, unlike a column `tr` that is always 2."""
    if not COUNT.fullmatch(snake_case(name)):
        return True
    if holds_text(table, name):
        return False
    values = table.numbers(name)[rows]
    is_reordered = is_whole(values) and len(np.unique(values)) == len(rows) > 1
    return is_reordered or 2 * (np.diff(values) > 0).sum() >= len(rows)


def _fault(table: Table, indices: list[str], rows: np.ndarray, places: np.ndarray, tr: float) -> str | None:
    """Describe the first row whose clock or count is not that of its place, if there is one."""
    for name in indices:
        column = table.numbers(name)
        values, snake = column[rows], snake_case(name)
        is_count = not (CLOCK.fullmatch(snake) or CLOCK_IN_MS.fullmatch(snake))
        # Whatever its name, a column may count from 0 or 1, or hold the times.
        start = values[0] - places[0]
        follows_on = rows[0] > 0 and start == column[rows[0] - 1] + 1 and is_count
        miscounted = values != places + (start if start == 1 or follows_on else 0)
        seconds = values / 1000 if CLOCK_IN_MS.fullmatch(snake) else values
        mistimed = ~(np.abs(seconds - tr * places) <= tr / 2)
        counts_all_rows = is_count and column[0] in (0, 1) and (np.diff(column) == 1).all()
        if not miscounted.any() or not mistimed.any() or (counts_all_rows and places[-1] < len(rows)):
            continue
        if is_count:
            row = max(int(miscounted.argmax()), int(mistimed.argmax()))
            return (
                f"{table.where(rows[row])}: {name} {'jumps to' if row else 'starts at'} {values[row]:g}. "
                "A volume that is left out needs a row of NaN, and each run its own value in a column `run`. "
                "If the rows are all the volumes since the events' time 0, drop or reset this index."
            )
        row = int(mistimed.argmax())
        return (
            f"{table.where(rows[row])}: {name} is {values[row]:g}, but with tr={tr:g} this volume comes at "
            f"{tr * places[row]:g} s. The events' clock starts with the first row, and no row may be missing."
        )
    return None
