"""The one rule for which rows may resemble each other by chance. Tests and intervals of gains use it."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.sparse import csr_array

from cognival.core.arrays import Array, ranges
from cognival.stats.drift import STRETCH, without_drift

SHORT_REACH, LONG_REACH = STRETCH, 2 * STRETCH
"""The long reach relates each stretch to the whole of the next."""
SLOW_AUTOCORRELATION = 0.5
"""Residuals whose neighbours correlate more than this get the long reach."""
JOINED = -1
"""The text of sentences that may or may not follow each other. Neighbours are related, but share no drift."""
FREQUENT = 24
"""A word type with more rows is handled as a whole, since listing its pairs would be quadratic."""


@dataclass(frozen=True, eq=False)
class Related:
    """Rows are related if they have the same word type, or lie within `reach` places in one text.

    The arrays hold an integer for each row, in any order and with any gaps. A story is one text. In a table
    of words, each word type is a text of its own, with every place 0.
    """

    text: np.ndarray
    place: np.ndarray
    type: np.ndarray
    reach: int = SHORT_REACH

    def __len__(self) -> int:
        return len(self.text)

    def take(self, rows: np.ndarray) -> Related:
        """Return the same rule on some of the rows, given as a mask or as indices."""
        return Related(self.text[rows], self.place[rows], self.type[rows], self.reach)

    def with_reach(self, reach: int) -> Related:
        """Return the same rows under this reach."""
        return self if reach == self.reach else Related(self.text, self.place, self.type, reach)

    def interned(self) -> Related:
        """Return an equal rule that was used lately, if there is one, since it has its pairs listed."""
        return _from_content(np.array([self.text, self.place, self.type], np.int64).tobytes(), self.reach)

    def reach_for(self, residuals: np.ndarray) -> int:
        """Choose the reach that covers the autocorrelation of these residuals: rows x columns of length 1."""
        order = np.lexsort((self.place, self.text))
        follows = (np.diff(self.text_index[order]) == 0) & (np.diff(self.place[order]) == 1)
        before, after = order[:-1][follows], order[1:][follows]
        total = np.vdot(residuals[before], residuals[after])
        expected = SLOW_AUTOCORRELATION * residuals.shape[1] * follows.sum() / len(self)
        return LONG_REACH if total > expected else SHORT_REACH

    def without_drift(self, values: Array, weights: np.ndarray | None = None) -> Array:
        """Take from the rows x columns of `values` the level of each stretch of a long text.

        The rows of a short text are all related, so those texts only lose the level that they have together.
        """
        return without_drift(values, self._stretches, weights)

    def quadratic_form(self, values: np.ndarray) -> float:
        """Add up `values[i] * values[j]` over all related i and j, each row with itself included."""
        return float(values @ self.sums(values[:, None])[:, 0])

    def sum_of_squares(self, influence: np.ndarray) -> float:
        """Return the quadratic form of a score's influences, but no less than independent rows give."""
        return max(self.quadratic_form(influence), influence @ influence)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Add up, for each row, the rows of `values` that are related to it."""
        result = self.pairs @ values + self.pairs.T @ values
        for rows in self.frequent_types:
            result[rows] += values[rows].sum(0)
        return result

    def noise(self, columns: int) -> np.ndarray:
        """Draw seeded noise, rows x columns, in which only rows of one type or near in a text correlate."""
        generator, length = np.random.default_rng(0), 2 * self.reach
        by_type = generator.standard_normal((self.type_index.max() + 1, columns), np.float32)
        # Each column cuts the texts into runs at other places, and gives each run a level.
        runs = (self._offset[:, None] + generator.integers(length, size=columns)) // length
        counts = np.zeros(self.text_index.max() + 1, int)
        np.maximum.at(counts, self.text_index, runs.max(1) + 1)
        runs += (counts.cumsum() - counts)[self.text_index, None]
        levels = generator.standard_normal((counts.sum(), columns), np.float32)
        return by_type[self.type_index] + np.take_along_axis(levels, runs, 0)

    @property
    def has_long_texts(self) -> bool:
        """Whether any text has rows that are out of each other's reach."""
        return bool(self._offset.max() > self.reach)

    @cached_property
    def share(self) -> float:
        """The share of all pairs of rows that are related."""
        return self.quadratic_form(np.ones(len(self))) / len(self) ** 2

    @property
    def freedom(self) -> float:
        """The degrees of freedom of a variance that comes from `sum_of_squares`."""
        return max(1 / self.share - 1, 1)

    @cached_property
    def type_index(self) -> np.ndarray:
        """Each row's word type, numbered from 0."""
        return np.unique(self.type, return_inverse=True)[1]

    @cached_property
    def text_index(self) -> np.ndarray:
        """Each row's text, numbered from 0."""
        return np.unique(self.text, return_inverse=True)[1]

    @cached_property
    def uses(self) -> np.ndarray:
        """For each row, the number of rows of its word type."""
        return np.bincount(self.type_index)[self.type_index]

    @cached_property
    def frequent_types(self) -> list[np.ndarray]:
        """The rows of each frequent word type."""
        rows = np.flatnonzero(self.uses > FREQUENT)
        rows = rows[np.argsort(self.type_index[rows], kind="stable")]
        return np.split(rows, np.flatnonzero(np.diff(self.type_index[rows])) + 1) if len(rows) else []

    @cached_property
    def pairs(self) -> csr_array:
        """Each related pair once, but for those within `frequent_types`. A row with itself counts half."""
        types = self.type_index
        near = _pairs_within(self.text_index, self._offset, self.reach)
        first_types, second_types = types[near]
        near = near[:, first_types != second_types]
        rare = np.flatnonzero(self.uses <= FREQUENT)
        alike = rare[_pairs_within(types[rare], np.zeros_like(rare), 0)]
        first, second = np.hstack([near, alike], dtype=np.int32)
        counts = np.where(first == second, np.float32(0.5), np.float32(1))
        return csr_array((counts, (first, second)), (len(self), len(self)))

    @cached_property
    def _offset(self) -> np.ndarray:
        """Each row's distance from the first row of its text."""
        first = np.full(self.text_index.max() + 1, self.place.max(), int)
        np.minimum.at(first, self.text_index, self.place)
        return self.place - first[self.text_index]

    @cached_property
    def _stretches(self) -> np.ndarray:
        """A label for each stretch of each long text, and -1 for the rows of all short texts."""
        text, stretch = self.text_index, self._offset // STRETCH
        is_long = np.bincount(text, (self._offset > self.reach) & (self.text != JOINED)) > 0
        return np.where(is_long[text], text * (stretch.max() + 1) + stretch, -1)


@lru_cache(maxsize=4)
def _from_content(content: bytes, reach: int) -> Related:
    text, place, types = np.frombuffer(content, np.int64).reshape(3, -1)
    return Related(text, place, types, reach)


def _pairs_within(group: np.ndarray, place: np.ndarray, reach: int) -> np.ndarray:
    """List the pairs of rows that are at most `reach` places apart in one group, each once, as 2 x pairs."""
    keys = group * (place.max(initial=0) + reach + 1) + place
    order = np.argsort(keys, kind="stable")
    keys, own = keys[order], np.arange(len(keys))
    ends = np.searchsorted(keys, keys + reach, side="right")
    return np.stack([np.repeat(order, ends - own), order[ranges(own, ends)]])
