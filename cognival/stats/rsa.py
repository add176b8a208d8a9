"""Representational similarity: do two sets of patterns agree on which items are alike?"""

from collections.abc import Iterable, Iterator

import numpy as np

from cognival.stats.ranks import centred_ranks, spearman

ROUNDING = 1e-6
"""Correlations closer than this are a tie."""


def cosine_similarities(patterns: np.ndarray) -> np.ndarray:
    """Return the cosines between the rows, after centring each column."""
    centred = patterns - patterns.mean(0, dtype=float)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    directions = np.divide(centred, lengths, out=np.zeros_like(centred), where=lengths > 0)
    return (directions @ directions.T).round(12)


def shuffles(count: int, permutations: int, seed: int) -> Iterator[np.ndarray]:
    """Draw random orders of `count` items."""
    generator = np.random.default_rng(seed)
    return (generator.permutation(count) for _ in range(permutations))


def rotations(count: int, permutations: int, seed: int) -> Iterator[np.ndarray]:
    """Draw different rotations of `count` items. They keep neighbours together, which may be alike anyway."""
    shifts = 1 + np.random.default_rng(seed).permutation(count - 1)[:permutations]
    return (np.roll(np.arange(count), shift) for shift in shifts)


def permutation_p_values(
    model: np.ndarray, human: np.ndarray, observed: float, orders: Iterable[np.ndarray]
) -> tuple[float, float]:
    """Return the one-sided p-value of a correlation, and the share of orders that exceed it in size."""
    null = permuted_correlations(model, human, orders)
    one_sided = (np.sum(null >= observed - ROUNDING) + 1) / (len(null) + 1)
    return float(one_sided), float(np.mean(np.abs(null) > abs(observed) + ROUNDING))


def permuted_correlations(model: np.ndarray, human: np.ndarray, orders: Iterable[np.ndarray]) -> np.ndarray:
    """Return Spearman's correlation below the diagonals, with the model's items in each of the orders."""
    below = np.tril_indices(len(model), -1)
    both = model + human
    if not np.isnan(both[below]).any():
        # Reordering then only moves ranks about, so they are taken once.
        ranks, people = _unit_ranks(model), _unit_ranks(human).ravel()
        return np.array([ranks.take(order, 0).take(order, 1).ravel() @ people for order in orders], float)
    whole, null = np.tril(model, -1) + np.tril(model, -1).T, []
    for order in orders:
        moved = whole.take(order, 0).take(order, 1)[below]
        known = ~np.isnan(moved + human[below])
        null.append(spearman(moved[known], human[below][known]) or 0)
    return np.array(null, float)


def _unit_ranks(similarities: np.ndarray) -> np.ndarray:
    ranks = np.zeros(similarities.shape)
    below = np.tril_indices(len(ranks), -1)
    ranks[below] = centred_ranks(similarities[below])
    ranks += ranks.T
    return (ranks / np.linalg.norm(ranks)).astype(np.float32)
