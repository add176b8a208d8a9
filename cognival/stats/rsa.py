"""Representational similarity: do two sets of patterns agree on which items are alike?"""

from collections.abc import Iterable

import numpy as np

from cognival.stats.ranks import centred_ranks


def cosine_similarities(patterns: np.ndarray) -> np.ndarray:
    """Between the rows, after centring each column."""
    centred = patterns - patterns.mean(0, dtype=float)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    directions = np.divide(centred, lengths, out=np.zeros_like(centred), where=lengths > 0)
    return (directions @ directions.T).round(12)


def rsa(first: np.ndarray, second: np.ndarray, orders: Iterable[np.ndarray]) -> tuple[float, float] | None:
    """Spearman's correlation between two similarity matrices, and its one-sided p-value.

    Each of `orders` rearranges the items of the first. None if either matrix is constant.
    """
    a, b = _unit_ranks(first), _unit_ranks(second)
    if a is None or b is None:
        return None
    observed = float(a.ravel() @ b.ravel())
    a, b = a.astype(np.float32), b.astype(np.float32).ravel()
    chance = np.array([a.take(order, 0).take(order, 1).ravel() @ b for order in orders])
    return observed, float((1 + (chance >= observed - 1e-6).sum()) / (1 + len(chance)))


def _unit_ranks(similarities: np.ndarray) -> np.ndarray | None:
    ranks = np.zeros(similarities.shape)
    below = np.tril_indices(len(ranks), -1)
    ranks[below] = centred_ranks(similarities[below])
    ranks += ranks.T
    return ranks / np.linalg.norm(ranks) if ranks.any() else None
