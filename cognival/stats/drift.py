"""Slow drift: the level of each stretch of a long text, which says nothing about the words in it."""

import numpy as np

from cognival.core.arrays import Array, library_of, placed, sums_by_label

STRETCH = 20
"""The number of neighbouring places in a text that share one level."""


def without_drift(values: Array, stretches: np.ndarray, weights: np.ndarray | None = None) -> Array:
    """Take from the rows x columns of `values` the (weighted) mean of the rows in each stretch."""
    stretch, xp = np.unique(stretches, return_inverse=True)[1], library_of(values)
    weighted = values if weights is None else values * placed(weights, values.device)[:, None]
    levels = sums_by_label(weighted, stretch) / placed(np.bincount(stretch, weights), values.device)[:, None]
    return values - xp.asarray(levels, dtype=xp.promote_types(weighted.dtype, xp.float32))[stretch]
