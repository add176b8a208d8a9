"""Finds the rows of a table that hold a total, a mean or the like of the other rows."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from cognival.io.contents import FEWEST_ROWS
from cognival.io.threads import by_blocks

MOST_SUMMARY_ROWS = 8
SUMMARY_COLUMNS = 8
"""How many columns are looked at to find a row of totals or means."""
COINCIDENCE = 1e-3
"""A row is taken for a summary if an ordinary row would fit as well less often than this."""


def summary_rows(columns: np.ndarray, suspects: Collection[int] = ()) -> dict[int, str]:
    """Find the rows that hold a sum, mean, SD or the like of the others, even rounded, and say which.

    `columns` has one row for each column of measures. Several such rows are found at the top or the bottom,
    and a sum or a mean anywhere. `suspects` are rows that the caller doubts already, which need less proof.
    """
    columns = columns[:: 1 + len(columns) // SUMMARY_COLUMNS]
    size = columns.shape[1]
    # A handful of numbers add up by coincidence.
    if size < 4 or (columns.size < 2 * FEWEST_ROWS and not suspects):
        return {}
    edge = min(MOST_SUMMARY_ROWS, max(2, size // 4), size - 3)
    core = sum(by_blocks(_moments, columns[:, edge : size - edge]), np.zeros((3, len(columns))))
    ends = [*range(edge), *range(size - edge, size)]
    for count in range(edge, 0, -1):
        for block in (ends[-count:], ends[:count]):
            others = core + _moments(columns[:, [row for row in ends if row not in block]])
            if found := _Summaries(columns, block, others).found(suspects):
                return found
    everything = core + _moments(columns[:, ends])
    for row in _rows_like_sum_or_mean(columns, everything):
        others = everything - _moments(columns[:, [row]])
        if found := _Summaries(columns, [row], others).found(suspects, places=size):
            return found
    return {}


def _moments(columns: np.ndarray) -> np.ndarray:
    """Count, add and add the squares of each column's values. The moments of two sets of rows add up."""
    missing = np.isnan(columns)
    filled = np.where(missing, 0, columns) if missing.any() else columns
    counts = columns.shape[1] - np.count_nonzero(missing, axis=1)
    return np.array([counts, filled.sum(axis=1), np.einsum("ij,ij->i", filled, filled)])


def _statistics(moments: np.ndarray) -> list[tuple[str, np.ndarray]]:
    """Work out from the moments what people write under a column."""
    count, total, squares = moments
    with np.errstate(all="ignore"):
        spread = np.maximum(squares - total**2 / count, 0)
        variance = spread / (count - 1)
        return [
            ("sum", total),
            ("mean", total / count),
            ("SD", np.sqrt(variance)),
            ("SD", np.sqrt(spread / count)),
            ("variance", variance),
            ("standard error", np.sqrt(variance / count)),
            ("count", count),
        ]


def _rows_like_sum_or_mean(columns: np.ndarray, moments: np.ndarray) -> list[int]:
    """Find the row nearest to half of each column's sum, and the one nearest to its mean."""
    count, total, _ = moments
    rows = []
    for target in (total / 2, total / np.maximum(count, 1)):
        distance = np.zeros(columns.shape[1])
        for column, value in zip(columns[:3], target, strict=False):
            distance += np.abs(column - value)
        rows.append(int(np.nan_to_num(distance, copy=False, nan=np.inf).argmin()))
    return rows


def _last_digit(value: float) -> float:
    """Find the unit to which a value may have been rounded: 0.1 for 239.9."""
    return 10.0 ** -len(np.format_float_positional(value, precision=7, fractional=False).partition(".")[2])


class _Summaries:
    """Tests whether a block of rows summarises all the other rows, whose moments are given."""

    def __init__(self, columns: np.ndarray, block: list[int], moments: np.ndarray) -> None:
        self.columns, self.block, self.moments = columns, block, moments
        self.cells = columns[:, block].T

    @cached_property
    def others(self) -> list[np.ndarray]:
        """The values of each column outside the block."""
        return [column[~np.isnan(column)] for column in np.delete(self.columns, self.block, axis=1)]

    def found(self, suspects: Collection[int], places: int = 1) -> dict[int, str]:
        """Name each row's statistic, if all rows have one. They were sought in so many `places`."""
        # A row that is added under another one often takes that one in.
        added = _moments(self.cells.reshape(-1, 1)).reshape(3, *self.cells.shape)
        with_earlier = np.concatenate([self.moments[:, None], added[:, :-1]], axis=1).cumsum(axis=1)
        kinds = self._kinds(_statistics(self.moments) + _statistics(with_earlier))
        # The lowest value of a sorted column may equal its SD by chance.
        telling = {"sum", "mean", "SD"} if len(self.columns) > 1 else {"sum", "mean"}
        if not telling & set(kinds.values()) or not self.moments[0].all():
            return {}
        if not all(kinds.values()):
            quantiles = np.array([np.quantile(column, [0, 0.25, 0.5, 0.75, 1]) for column in self.others]).T
            names = ("minimum", "lower quartile", "median", "upper quartile", "maximum")
            ordered = self._kinds(list(zip(names, quantiles, strict=True)))
            kinds = {row: kind or ordered[row] for row, kind in kinds.items()}
        if not all(kinds.values()) or len(set(kinds.values())) < len(kinds):
            return {}
        chances = [self._chance(row) * places * (COINCIDENCE if row in suspects else 1) for row in self.block]
        # Each further row could have matched any of a dozen statistics. And a stray match must not take
        # the ordinary row beside a summary with it.
        together = np.prod(chances) * 20 ** (len(chances) - 1)
        return kinds if max(together, min(chances)) < COINCIDENCE and max(chances) < 0.2 else {}

    def _kinds(self, statistics: list[tuple[str, np.ndarray]]) -> dict[int, str]:
        """Name the statistic that each row holds. A spreadsheet may add one column and average the next."""
        allowed, is_empty = self._allowance(self.cells), np.isnan(self.cells)
        gaps = [self.cells - value for _, value in statistics]
        fits = np.abs(np.stack(gaps)) <= allowed
        is_summary = (fits.any(axis=0) | is_empty).all(axis=1) & ~is_empty.all(axis=1)
        best = fits.sum(axis=2).argmax(axis=0)
        return {row: statistics[best[at]][0] if is_summary[at] else "" for at, row in enumerate(self.block)}

    @staticmethod
    def _allowance(cells: np.ndarray) -> np.ndarray:
        """Work out how far rounding may have moved each cell, or the values that it was computed from."""
        units = np.reshape([_last_digit(cell) for cell in cells.flat], cells.shape)
        return 0.6 * units + 1e-4 * np.abs(cells)

    def _chance(self, row: int) -> float:
        """Estimate how often an ordinary row would come as close to these values."""
        chance = 1.0
        for cell, allowed, column in zip(
            self.columns[:, row], self._allowance(self.columns[:, row]), self.others, strict=True
        ):
            if not np.isnan(cell):
                distances = np.abs(column - cell)
                window = max(allowed, column.std() / 4, distances.min())
                nearby = (np.count_nonzero(distances <= window) + 1) / (len(column) + 1) * allowed / window
                chance *= max(nearby, np.mean(distances <= allowed) - 2 / len(column))
        return chance
