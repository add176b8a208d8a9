"""The noise ceiling: the share of variance that repeats from one participant to the next."""

import numpy as np

from cognival.stats.drift import without_drift
from cognival.stats.offsets import participant_offsets

SPLITS = 30
FEWEST_ITEMS = 10
MOST_OFFSETS = 1_000
"""With more participants, random halves show what their offsets do to a mean, and fitting them is slow."""


def noise_ceiling(
    values: np.ndarray,
    of_mean: bool,
    stretches: np.ndarray | None = None,
    *,
    equal_outputs: bool = False,
    items: int | None = None,
) -> float | None:
    """Estimate the highest R² to expect on a typical participant or, with `of_mean`, on their mean.

    `values` is participants x items x outputs, NaN where missing. The means of random halves are correlated,
    and the Spearman-Brown formula turns that into the reliability of one participant or of all. For a story,
    `stretches` labels each item's stretch, and slow drift is taken out as it is of the scores. With
    `equal_outputs`, each output weighs the same whatever its units, as in the calibrated protocol's scores.
    Rows after the first `items` serve only to find each participant's level and scale.
    """
    seen = ~np.isnan(values).any(2)
    optimism = own_share = 1.0
    if of_mean and len(values) <= MOST_OFFSETS and not seen.all():
        # Halves of a few lists would show only a few draws of the offsets, and not those in this mean.
        offsets, plain = participant_offsets(values), values
        values, optimism = values - offsets.values[:, None], offsets.optimism.mean()
        own_share = _variance_ratio(values, plain, seen, stretches, equal_outputs)
    values = np.where(seen[:, :, None], values, 0)
    levelled = values if stretches is None else _without_own_drift(values, seen, stretches)
    if not of_mean:  # A mean loses its drift only once it is taken, as in its score.
        values, stretches = levelled, None
    if equal_outputs:
        values = _equalised(values, levelled, seen)
    if not of_mean:
        values, seen = _standardised(values, seen)
    values, seen = values[:, :items], seen[:, :items]
    generator = np.random.default_rng(0)
    halves = (generator.permutation(len(values)) < len(values) // 2 for _ in range(SPLITS))
    splits = [split for half in halves if (split := _split_half(values, seen, half, stretches))]
    if not splits:
        return None
    correlation, noise_share = np.mean(splits, axis=0)
    wanted_share = (1 / seen.sum(0)[seen.any(0)]).mean() if of_mean else 1
    if correlation <= 0:
        return 0.0
    times = noise_share / wanted_share
    reliability = times * correlation / (1 + (times - 1) * correlation)
    return float(np.clip(own_share * (reliability - (optimism - 1) * (1 - reliability)), 0, 1))


def _variance_ratio(
    adjusted: np.ndarray, plain: np.ndarray, seen: np.ndarray, stretches: np.ndarray | None, by_output: bool
) -> float:
    """Return the share of the plain mean's variance that is left once the participants' offsets are gone."""
    items, variances = seen.any(0), []
    if not items.any():
        return 1.0
    for values in (adjusted, plain):
        means = values.sum(0, where=seen[:, :, None])[items] / seen.sum(0)[items, None]
        variances.append((means if stretches is None else without_drift(means, stretches[items])).var(0))
    left, whole = np.array(variances)[:, variances[1] > 0]
    return float(np.average(left / whole, weights=None if by_output else whole)) if len(whole) else 1.0


def _without_own_drift(values: np.ndarray, seen: np.ndarray, stretches: np.ndarray) -> np.ndarray:
    levelled = np.zeros_like(values)
    for left, own, rows in zip(levelled, values, seen, strict=True):
        if rows.any():
            left[rows] = without_drift(own[rows], stretches[rows])
    return levelled


def _equalised(values: np.ndarray, levelled: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Divide each output by its spread within participants in `levelled`. A constant output becomes zero."""
    means = levelled.sum(1, keepdims=True) / seen.sum(1).clip(1)[:, None, None]
    spread = np.sqrt(np.square((levelled - means) * seen[:, :, None]).mean((0, 1)))
    varies = spread > 1e-12 * np.abs(values).max((0, 1))
    return np.divide(values, spread, out=np.zeros_like(values), where=varies)


def _standardised(values: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Take out each one's own level and scale, which are no noise. One who never varies is left out."""
    counts = seen.sum(1).clip(1)[:, None, None]
    centred = (values - values.sum(1, keepdims=True) / counts) * seen[:, :, None]
    spread = np.sqrt(np.square(centred).sum((1, 2), keepdims=True) / counts)
    varies = spread.ravel() > 1e-12 * np.abs(values).max((1, 2))
    return centred[varies] / spread[varies], seen[varies]


def _split_half(
    values: np.ndarray, seen: np.ndarray, half: np.ndarray, stretches: np.ndarray | None
) -> tuple[float, float] | None:
    """Correlate the halves' means, and give the share of one participant's noise that is left in each."""
    members = np.stack([half, ~half]).astype(float)
    counts = members @ seen
    both = counts.all(0)
    if both.sum() < FEWEST_ITEMS:
        return None
    means = np.tensordot(members, values, 1)[:, both] / counts[:, both, None]
    if stretches is not None:
        means = np.array([without_drift(each, stretches[both]) for each in means])
    means -= means.mean(1, keepdims=True)
    variance = np.square(means).sum() / 2
    if not variance:
        return None
    return (means[0] * means[1]).sum() / variance, (1 / counts[:, both]).mean()
