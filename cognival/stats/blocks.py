"""Comparing and averaging scores whose items are not at hand, from a few numbers for each score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from cognival.core.scores import Record
from cognival.stats.estimates import ROUNDING, Estimate, linearise, welch_freedom
from cognival.stats.gain_pool import has_losses
from cognival.stats.pooling import score_terms

BLOCKS = 48
HIGHEST_CORRELATION = 0.9
"""Some of a score's error comes from refitting and from words that recur, which no block shows."""


def block_spread(records: Sequence[Record]) -> np.ndarray:
    """Give each block's influence on the mean score of these records, scaled to length 1.

    A group's block follows from its label, so it is the same for every model and on every machine.
    """
    spread = np.zeros(BLOCKS)
    for record in records:
        if has_losses(arrays := record.arrays):
            ratio = arrays["control_loss"] - arrays["combined_loss"], arrays["mean_loss"]
        else:
            ratio = score_terms(record, np.arange(len(arrays["group"])))
        spread += np.bincount(arrays["group"] % BLOCKS, linearise(*ratio)[1], BLOCKS)
    length = np.linalg.norm(spread)
    return spread / length if length > 1e-12 else 0 * spread


@dataclass(frozen=True)
class Rivals:
    """Rivals are several models' scores on the same items."""

    estimates: Sequence[Estimate]
    spreads: Sequence[Sequence[float]]

    def differences(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each score less each later one, with the variances and the degrees of freedom.

        Each model's error is its own. The blocks only say how far two errors go together.
        """
        values, errors, freedoms = _columns(self.estimates)
        spreads, (a, b) = np.array(self.spreads), np.triu_indices(len(values), 1)
        correlations = (spreads @ spreads.T)[a, b].clip(max=HIGHEST_CORRELATION)
        with np.errstate(invalid="ignore"):
            variances = errors[a] ** 2 + errors[b] ** 2 - 2 * correlations * errors[a] * errors[b]
        blocks = np.count_nonzero(spreads, axis=1)
        by_blocks = np.maximum(blocks[a], blocks[b]) - 1
        most = np.where(by_blocks > 0, by_blocks, np.inf)
        freedom = np.minimum(freedoms[a], freedoms[b])
        freedom = np.minimum(freedom, most)
        return values[a] - values[b], np.where(np.isnan(variances), np.inf, variances), freedom


def weighted_sum(estimates: Sequence[Estimate], weights: Sequence[float]) -> Estimate:
    """Add up independent estimates."""
    values, errors, freedoms = _columns(estimates)[:, :, None]
    value, variance, freedom = (each.item() for each in _added(values, errors**2, freedoms, weights))
    return Estimate(value, variance**0.5, freedom)


def pairwise_p_values(benchmarks: Sequence[Rivals], weights: Sequence[float]) -> np.ndarray:
    """Test each model against each later one, two-sided, by the weighted sum over independent benchmarks."""
    values, variances, freedoms = np.array([each.differences() for each in benchmarks]).swapaxes(0, 1)
    difference, variance, freedom = _added(values, variances, freedoms, weights)
    t = np.abs(difference) / np.sqrt(variance).clip(1e-150)
    return np.where(np.abs(difference) < ROUNDING, 1, 2 * stdtr(freedom, -t))


def _added(
    values: np.ndarray, variances: np.ndarray, freedoms: np.ndarray, weights: Sequence[float]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Add up independent rows, with Welch's degrees of freedom."""
    variances = np.square(weights)[:, None] * variances
    with np.errstate(invalid="ignore"):
        welch = welch_freedom(variances, freedoms)
    return np.dot(weights, values), variances.sum(0), np.where(np.isnan(welch), freedoms.min(0), welch)


def _columns(estimates: Sequence[Estimate]) -> np.ndarray:
    return np.array([[each.value, each.error, each.freedom] for each in estimates]).T
