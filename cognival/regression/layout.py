"""Which rows a fit scores, and how they belong together."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cognival.stats.drift import without_drift


class Layout(NamedTuple):
    """A layout has an entry for each row that is scored, sorted by fold."""

    rows: np.ndarray
    """Its row in the source."""
    fold: np.ndarray
    groups: np.ndarray
    stretches: np.ndarray
    """In a story or a time series, the label of the neighbouring rows with which it shares a slow level."""
    types: np.ndarray
    """Lags x rows: the number of its word type, and of those before it."""

    @classmethod
    def of(cls, stacked: np.ndarray) -> Layout:
        return cls(stacked[0], stacked[1], stacked[2], stacked[3], stacked[4:])

    def stacked(self) -> np.ndarray:
        """Make the one array under whose name a fit refers to it."""
        return np.vstack(self)

    def inputs(self, vectors: str | int, dimension: int, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
        """Return layers x these rows x dimensions of a named array, or of the baseline with this seed."""
        if isinstance(vectors, str):
            return arrays[vectors].take(self.rows, axis=1)
        return random_vectors(vectors, self.types, dimension)[None]

    def levelled(self, values: np.ndarray) -> np.ndarray:
        """Take slow drift out of these rows' predictors, so that no fit is spent on what is not scored."""
        if not values.size:
            return values
        left = without_drift(values.astype(float), self.stretches * (self.fold.max() + 1) + self.fold)
        return np.where(np.abs(left) > 1e-12 * np.abs(values), left, 0)  # Scaling would blow rounding up.


def random_vectors(seed: int, types: np.ndarray, dimension: int) -> np.ndarray:
    """Draw a baseline's vector for each word type, and put those of each row's lags side by side."""
    drawn = np.random.RandomState(seed).uniform(-1, 1, (types.max() + 1, dimension // len(types)))
    return drawn.astype(np.float32)[types.T].reshape(types.shape[1], -1)
