"""Tells what kind a column is by what it holds, never by its name: a counter, a clock, a label or a key.

A column is a float array in the file's order, with NaN where a cell is empty. `numbered` makes one of text.
Each function answers no where there are too few rows to tell.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import count

import numpy as np

from cognival.io.threads import BLOCK_CELLS, by_blocks

FEWEST_ROWS = 8
MOST_LABELS = 12
SHORTEST_BLOCK = 4


def number_distinct[K: Hashable](keys: Iterable[K]) -> tuple[np.ndarray, list[K]]:
    """Give each key a number, and list the distinct keys in the order in which they first appear."""
    numbers: dict[K, int] = defaultdict(count().__next__)
    return np.fromiter(map(numbers.__getitem__, keys), int), list(numbers)


def rows_by_key[K: Hashable](keys: Iterable[K]) -> dict[K, np.ndarray]:
    """List the rows of each distinct key, in the order in which the keys first appear."""
    numbers, distinct = number_distinct(keys)
    rows = np.split(numbers.argsort(kind="stable"), np.bincount(numbers).cumsum()[:-1])
    return dict(zip(distinct, rows, strict=True))


def numbered(cells: Iterable[Hashable]) -> np.ndarray:
    """Give each distinct cell a number, from 0 in the order of appearance."""
    return number_distinct(cells)[0]


def extremes(columns: np.ndarray) -> np.ndarray:
    """Find the lowest values and the highest. `columns` has one row for each column."""
    ends = np.full((2, len(columns)), np.nan)
    for low, high in by_blocks(lambda block: (np.fmin.reduce(block, 1), np.fmax.reduce(block, 1)), columns):
        ends[:] = np.fmin(ends[0], low), np.fmax(ends[1], high)
    return ends


def is_whole(column: np.ndarray) -> bool:
    """Say whether every value is a whole number."""
    return not any((np.abs(part - np.rint(part)) > 0).any() for part in (column[:50], column))


def is_counter(column: np.ndarray) -> bool:
    """Say whether a column counts rows or trials.

    The count may have gaps where rows were deleted, start again in each block, or have been shuffled.
    """
    if len(column) < 3 or not is_whole(column) or np.isnan(column).any():
        return False
    steps = np.diff(column)
    if (steps == 1).all():
        return True
    if len(column) < FEWEST_ROWS:
        return False
    if 2 * np.count_nonzero(steps == 1) > len(steps) and _only_restarts(column, steps):
        return True
    if np.ptp(column) >= 1.5 * len(column):
        return False
    # In a shuffled count, each number comes once, or once for each participant.
    sizes = np.bincount((column - column.min()).astype(int))
    if sizes.max() == 1:
        return len(sizes) == len(column) or len(column) >= 30
    return len(sizes) >= 30 and np.ptp(sizes) == 0


def is_clock(column: np.ndarray) -> bool:
    """Say whether a column advances at a steady pace, as time does. It may start again in each block.

    A measure by which the table was sorted rises too, but in far larger steps at its ends.
    """
    if np.count_nonzero(np.diff(column[:50]) < 0) > 16:
        return False
    column = column[~np.isnan(column)]
    steps = np.diff(column)
    rises = steps[steps > 0]
    if len(rises) < max(FEWEST_ROWS, len(steps) / 2) or not _only_restarts(column, steps):
        return False
    pace, end = np.median(rises), max(3, len(rises) // 20)
    # Sorted values crowd together by chance. If events do so, it takes many rows, without ties, to tell.
    if np.quantile(steps[steps >= 0], 0.25) < 0.55 * pace and len(rises) < max(100, 0.95 * len(steps)):
        return False
    if len(rises) < 50:  # Too few for its ends to tell, so nearly every step must be alike.
        return bool(np.mean((rises > pace / 2) & (rises < 2 * pace)) > 0.85)
    return all(np.median(part) < 2.5 * pace for part in (rises[:end], rises[-end:]))


def is_block_constant(column: np.ndarray) -> bool:
    """Say whether a column keeps one value through each long block of rows, as a participant's id does."""
    if len(column) < FEWEST_ROWS or np.count_nonzero(np.diff(column[:50])) > 25 or np.isnan(column).any():
        return False
    blocks = np.diff(np.flatnonzero(np.r_[True, np.diff(column) != 0, True]))
    return bool(len(blocks) > 1 and np.quantile(blocks, 0.25) >= SHORTEST_BLOCK)


def counts_blocks(column: np.ndarray) -> bool:
    """Say whether a column numbers blocks of rows, as the number of a sentence does for its words."""
    return is_block_constant(column) and is_counter(column[np.r_[True, np.diff(column) != 0]])


def is_label(column: np.ndarray) -> bool:
    """Say whether a column sorts the rows into a few classes. A rating on a scale does so too."""
    if len(np.unique(column[:200])) > MOST_LABELS + 1:
        return False
    classes = len(np.unique(column[~np.isnan(column)]))
    return 1 < classes <= min(MOST_LABELS, len(column) / SHORTEST_BLOCK)


def combined(first: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """Number the rows from 0, so that those which agree in all these columns get the same number."""
    keys = _ranked(first)
    for numbers in map(_ranked, others):
        keys = _ranked(keys * (numbers.max(initial=0) + 1) + numbers)
    return keys


def repeated_rows(*columns: np.ndarray) -> int:
    """Count the rows that agree with an earlier row in all these columns."""
    return len(columns[0]) - int(combined(*columns).max(initial=-1)) - 1


def orderly_columns(columns: np.ndarray) -> list[int]:
    """Find the columns that start with whole numbers or mostly rise. `columns` has one row for each.

    Only these can be counters or clocks, and finding them is quick among many thousands.
    """
    if columns.shape[1] < FEWEST_ROWS:
        return []

    def are_orderly(start: np.ndarray) -> np.ndarray:
        seldom_falls = 3 * np.count_nonzero(np.diff(start) < 0, axis=1) < start.shape[1]
        return seldom_falls | ~(np.abs(start - np.rint(start)) > 0).any(axis=1)

    parts = np.array_split(columns[:, :50], 1 + 50 * len(columns) // BLOCK_CELLS)
    return np.flatnonzero(np.concatenate(list(map(are_orderly, parts)))).tolist()


def is_crossed(items: np.ndarray, column: np.ndarray) -> bool:
    """Say whether the same items come again under each value of a column, as they do for each participant.

    `items` numbers the rows, as `numbered` does. Items may be missing here and there.
    """
    if len(column) < FEWEST_ROWS or np.isnan(column).any():
        return False
    sizes = np.unique(column, return_counts=True)[1]
    distinct = len(np.unique(items))
    if len(sizes) < 2 or distinct < 2 or len(sizes) * distinct > 2 * len(column):
        return False
    # A rating also takes each of its values for most items, but then as often as chance has it.
    pairs = len(column) - repeated_rows(items, column)
    occurrences, items_with = np.unique(np.unique(items, return_counts=True)[1], return_counts=True)
    shares, values_with = np.unique(sizes / len(column), return_counts=True)
    by_chance = float(items_with @ (1 - (1 - shares) ** occurrences[:, None]) @ values_with)
    most = int(np.minimum(occurrences, len(sizes)) @ items_with)
    if pairs < 1.5 * distinct:
        return False
    if most - by_chance < max(5, 0.05 * most):  # Chance could fill every cell, though not so evenly.
        cells = combined(items, column)
        is_even = np.bincount(cells)[cells] * len(sizes) == np.bincount(items)[items]
        return bool(is_even.mean() > 0.8)
    return pairs - by_chance > 0.7 * (most - by_chance)


def _ranked(column: np.ndarray) -> np.ndarray:
    """Number the distinct values from 0. Small whole numbers need no sorting for that."""
    if column.dtype.kind == "i" and len(column) and column.min() >= 0 and column.max() < 4 * len(column):
        return (np.cumsum(np.bincount(column) > 0) - 1)[column]
    return np.unique(column, return_inverse=True)[1]


def _only_restarts(column: np.ndarray, steps: np.ndarray) -> bool:
    """Say whether a column hardly ever falls, or seldom and then back to where it began."""
    landings = column[1:][steps < 0]
    if SHORTEST_BLOCK * len(landings) > len(column):
        return False
    return 50 * len(landings) < len(column) or bool(np.mean(landings <= np.quantile(column, 0.25)) >= 0.9)
