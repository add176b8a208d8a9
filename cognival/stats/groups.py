"""Related rows count as one observation."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np


def label_ids(labels: Iterable[str]) -> np.ndarray:
    """Give each label an int64, the same in every run, so that results can be joined as numbers."""
    hashes = (blake2b(label.encode(errors="surrogatepass"), digest_size=8).digest() for label in labels)
    return np.frombuffer(b"".join(hashes), dtype="<i8")


def group_sums(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return np.bincount(np.unique(groups, return_inverse=True)[1], weights=values)


def merged_rows(parts: Iterable[tuple[np.ndarray, np.ndarray]], count: int) -> np.ndarray | None:
    """Fill `count` rows from parts, each some places and their rows. None if two parts differ in a number."""
    merged = None
    for places, values in parts:
        if merged is None:
            merged = np.full((count, *values.shape[1:]), np.nan, values.dtype)
        if values.shape[1:] != merged.shape[1:]:
            return None
        earlier = merged[places]
        merged[places] = np.where(np.isnan(earlier), values, earlier)
        # A language model's rounding is allowed, but must be small beside the spread of a column in volts.
        spread, size = np.fmax.reduce(merged) - np.fmin.reduce(merged), np.abs(values)
        if (np.abs(earlier - values) > np.minimum(1e-4 * (1 + size), 0.01 * spread + 1e-6 * size)).any():
            return None
    return merged
