"""Scores with their uncertainty, by the delta method over independent groups.

R² and a task's mean are both ratios of sums. Keeping each group's influence on the ratio lets scores be
averaged and subtracted with the right pairing, however many features or participants share the words.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from cognival.stats.groups import group_sums
from cognival.stats.paired import SMALLEST_P

CONFIDENCE = 0.95
CORRELATIONS = ("spearman", "pearson", "rsa")
RANGES: dict[str | None, tuple[float, float]] = {"r2": (-np.inf, 1.0), "accuracy": (0.0, 1.0)}
ROUNDING = 1e-7
"""Scores closer than this differ only by the rounding of float32."""


@dataclass(frozen=True)
class Estimate:
    """An estimate is a value with its standard error and degrees of freedom."""

    value: float
    error: float
    """The standard error; infinite if there is a single group."""
    freedom: float

    def interval(self, metric: str | None = None) -> tuple[float, float] | tuple[None, None]:
        """Return the 95% interval, within the range of the metric that the value is of."""
        if not np.isfinite(self.error) or (metric in CORRELATIONS and abs(self.value) >= 1 - ROUNDING):
            return None, None
        reach = float(stdtrit(self.freedom, (1 + CONFIDENCE) / 2)) * self.error
        if metric in CORRELATIONS:
            # On Fisher's scale, where a correlation's error is symmetric.
            low, high = np.tanh(np.arctanh(self.value) + np.array([-reach, reach]) / (1 - self.value**2))
            return float(low), float(high)
        lowest, highest = RANGES.get(metric, (-np.inf, np.inf))
        return max(self.value - reach, lowest), min(self.value + reach, highest)

    def p_value(self, *, two_sided: bool = False) -> float:
        """Run a t-test for a value above zero or, if two-sided, on either side."""
        if abs(self.value) < ROUNDING or not np.isfinite(self.error):
            return 1.0
        t = self.value / max(self.error, 1e-150)
        return max(
            float(2 * stdtr(self.freedom, -abs(t)) if two_sided else stdtr(self.freedom, -t)), SMALLEST_P
        )


def linearise(numerators: np.ndarray, denominators: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the ratio of the sums, and each row's influence on it."""
    total = denominators.sum(dtype=float)
    value = numerators.sum(dtype=float) / total
    return float(value), (numerators - value * denominators) / total


def from_influence(value: float, *datasets: np.ndarray) -> Estimate:
    """Make an estimate from the influence of each group, in one or more independent data sets."""
    counts = np.array([len(influence) for influence in datasets])
    if counts.min() < 2:
        return Estimate(value, np.inf, 1)
    variances = np.array([influence @ influence for influence in datasets]) * counts / (counts - 1)
    if not variances.any():
        return Estimate(value, 0.0, float(counts.sum() - len(counts)))
    return Estimate(value, float(np.sqrt(variances.sum())), float(welch_freedom(variances, counts - 1)))


def welch_freedom(variances: np.ndarray, freedoms: np.ndarray) -> np.ndarray:
    """Return Welch's degrees of freedom for the sum of independent terms, which lie along the first axis."""
    return 1 / ((variances / variances.sum(0)) ** 2 / freedoms).sum(0)


def ratio_estimate(numerators: np.ndarray, denominators: np.ndarray, groups: np.ndarray) -> Estimate:
    value, influence = linearise(numerators, denominators)
    return from_influence(value, group_sums(influence, groups))


def mean_estimate(values: Sequence[float] | np.ndarray, groups: np.ndarray | None = None) -> Estimate:
    count = len(values)
    return ratio_estimate(
        np.asarray(values, float), np.ones(count), np.arange(count) if groups is None else groups
    )
