"""Related rows count as one observation."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np


def label_ids(labels: Iterable[str]) -> np.ndarray:
    """An int64 for each label, the same in every run, so that results can be joined as numbers."""
    hashes = (blake2b(label.encode(errors="surrogatepass"), digest_size=8).digest() for label in labels)
    return np.frombuffer(b"".join(hashes), dtype="<i8")


def group_sums(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return np.bincount(np.unique(groups, return_inverse=True)[1], weights=values)
