"""The gain test: do a model's inputs carry signal about a target that the controls lack?

Once the controls are taken out of both, rows that are alike in the inputs should be alike in the target. The
statistic sums the product of the two similarities over unrelated pairs of rows, so nothing is fitted, and
what related rows share by chance cannot count.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincc

from cognival.core.arrays import Array, column_products, placed, single
from cognival.stats.corrections import simes
from cognival.stats.outputs import output_test
from cognival.stats.paired import SMALLEST_P
from cognival.stats.related import Related
from cognival.stats.residuals import Residualiser, chance_overlap, fenced, row_weights, whitened
from cognival.stats.similarity import PairProduct, Similarity, split_product

MARGIN, SINGLE_MARGIN = 1.12, 1.05
"""These widen the statistic's estimated standard deviation, for vectors and for one predictor on one output.
They were set by simulation."""
CAUTION = 20
"""Whitening many outputs over few rows would tie a recurring word's neighbours to its other uses. So its
penalty grows by this, times the outputs for each row, times the share of rows whose word recurs."""
FEW_OUTPUTS = 8
MOST_SIGNAL = 0.9
"""At most this share of the agreement of related pairs is put down to signal."""
RELIEF_MARGIN = 1.2
"""Keeps that allowance for signal from touching what noise alone can reach."""
MOST_SWEEPS = 20
FEWEST_PROBES, MOST_PROBES = 4, 24
PROBED_CELLS = 2**10
"""The product of probes, inputs and outputs to aim for: the more directions, the less a probe varies."""


def related_for(target: np.ndarray, controls: np.ndarray, related: Related) -> Related:
    """Give the rule the reach that a rows x outputs target needs, by its residuals on the controls."""
    seen = np.isfinite(target).all(1)
    own = related if seen.all() else related.take(seen)
    if len(own) < 2 or not own.has_long_texts:
        return related
    residuals = Residualiser(controls[seen], own.uses, own).residuals(fenced(target[seen]))
    return related.with_reach(own.reach_for(residuals))


class GainTest:
    """A gain test prepares one model on one set of rows, to be tested against any number of targets.

    `inputs` is layers x rows x dimensions. `controls` is rows x columns, without an intercept; they may be
    collinear or constant, and there may be none. The products with the inputs are made on `device`.
    """

    def __init__(
        self, inputs: np.ndarray, controls: np.ndarray, related: Related, device: str = "cpu"
    ) -> None:
        self._controls, self._related, self._device = controls, related, device
        self._of_targets: dict[bool, Residualiser] = {}
        # Drift stays in the inputs. Taken out of both sides, it would leave the same trace in both.
        of_inputs = Residualiser(controls, related.uses)
        basis = of_inputs.basis.astype(np.float32)
        factors = (whitened(of_inputs.residuals(placed(layer, device))) for layer in inputs)
        self._layers = [
            _clear_of_controls(each, basis, related) if each.shape[1] else None for each in factors
        ]
        self._probes = related.noise(MOST_PROBES)
        weights = row_weights(related.uses)
        self._related_share = related.quadratic_form(weights) / weights.sum() ** 2

    def p_value(self, *targets: np.ndarray) -> float:
        """Test, one-sidedly, a rows x outputs target or, given several participants', the group.

        A row with a NaN is left out of that target. Simes' rule joins the layers, so that the p-value allows
        for the choice of the best.
        """
        many_outputs = sum(target.shape[1] for target in targets) > FEW_OUTPUTS
        factor = np.hstack([self._target_factor(target, many_outputs) for target in targets])
        if not factor.size:
            return 1.0
        target = Similarity.of(self._related, placed(factor, self._device))
        p_values = [self._layer_p_value(layer, target) if layer else 1.0 for layer in self._layers]
        return float(simes(np.array(p_values)))

    def output_p_values(self, target: np.ndarray) -> np.ndarray:
        """Test each output of a complete rows x outputs target on its own. Simes' rule joins the layers."""
        residuals = single(
            self._residualiser(many_outputs=False).all_residuals(fenced(placed(target, self._device)))
        )
        ones = np.ones(target.shape[1])
        return simes(np.array([output_test(layer, residuals) if layer else ones for layer in self._layers]))

    def _residualiser(self, many_outputs: bool) -> Residualiser:
        """Return what takes the controls and drift out of a target that has every row."""
        if many_outputs not in self._of_targets:
            related = self._related
            self._of_targets[many_outputs] = Residualiser(self._controls, related.uses, related, many_outputs)
        return self._of_targets[many_outputs]

    def _layer_p_value(self, model: Similarity, target: Similarity) -> float:
        """Refer the statistic to the gamma distribution with the variance and skew of mere noise."""
        count = max(PROBED_CELLS // (min(len(model.signs), 32) * len(target.signs)), FEWEST_PROBES)
        sums = _Sums.of(PairProduct(model, target), self._probes[:, :count])
        if not sums.variance:
            return 1.0
        margin = MARGIN if model.rank * target.rank > 1 else SINGLE_MARGIN
        score = sums.unrelated / (margin * np.sqrt(sums.variance))
        if score > 0 and sums.related > 0:
            # Signal makes related pairs agree too, which swells the variance. Bartlett's logarithm undoes it.
            odds = self._related_share / (1 - self._related_share)
            signal = min(odds * sums.unrelated / sums.related, MOST_SIGNAL)
            relief = -np.log1p(-signal) / signal / RELIEF_MARGIN
            score *= np.clip(relief, 1, np.sqrt(sums.variance / sums.least_variance))
        # A sum of d squares has a skew of at least the root of 8 / d.
        least_skew = np.sqrt(8 / (model.rank * target.rank))
        shape = 4 / np.clip(sums.third / sums.variance**1.5, max(least_skew, 0.05), np.sqrt(8)) ** 2
        return max(float(gammaincc(shape, max(shape + score * np.sqrt(shape), 0))), SMALLEST_P)

    def _target_factor(self, target: np.ndarray, many_outputs: bool) -> np.ndarray:
        """Make the factor of a target's similarities, scaled so that every participant weighs the same."""
        seen, uses = np.isfinite(target).all(1), self._related.uses
        if seen.sum() < 2:
            return np.zeros((len(seen), 0), np.float32)
        if seen.all():
            residualiser = self._residualiser(many_outputs)
        else:
            target, related = target[seen], self._related.take(seen)
            residualiser = Residualiser(self._controls[seen], uses[seen], related, many_outputs)
        caution = 1 + CAUTION * (uses > 1).mean() * target.shape[1] / len(target)
        own = whitened(residualiser.residuals(fenced(target)), caution)
        factor = np.zeros((len(seen), own.shape[1]), np.float32)
        # The columns are orthogonal, so their sums of squares are the similarities' eigenvalues.
        factor[seen] = own / np.sqrt(np.linalg.norm(np.einsum("rc,rc->c", own, own)))
        return factor


def _clear_of_controls(factor: Array, basis: np.ndarray, related: Related) -> Similarity:
    """Make the model's similarity of rows, with its unrelated part orthogonal to the controls.

    Taking the controls out of noise makes unrelated rows correlate, and this keeps that from counting. The
    change is `Q U' + U Q'`, for the controls' basis Q and the U that conjugate gradients find.
    """
    plain = Similarity.of(related, factor)
    left_over = split_product(plain, basis)[1]
    change, direction = np.zeros_like(basis), left_over.copy()
    size = _dot(left_over, left_over)
    # What is left then moves the statistic by a small fraction of its standard deviation.
    enough = 1e-4 * float((column_products(factor, factor) ** 2).sum()) / min(len(factor), 100)
    for _ in range(MOST_SWEEPS):
        if size <= enough:
            break
        effect = split_product(_symmetric(related, basis, direction), basis)[0]
        curvature = _dot(direction, effect)
        if curvature <= 1e-4 * size:
            break
        change += size / curvature * direction
        left_over -= size / curvature * effect
        size, before = _dot(left_over, left_over), size
        direction = left_over + size / before * direction
    return plain.plus(_symmetric(related, basis, change)) if change.any() else plain


def _symmetric(related: Related, a: np.ndarray, b: np.ndarray) -> Similarity:
    """Write `a b' + b a'` as a difference of squares. The sides get one size first, which spares float32."""
    balance = (_dot(b, b) / _dot(a, a)) ** 0.25
    a, b = a * (balance / 2**0.5), b / (balance * 2**0.5)
    signs = np.repeat(np.array([1, -1], np.float32), a.shape[1])
    return Similarity(related, np.hstack([a + b, a - b]), signs)


@dataclass(frozen=True)
class _Sums:
    """The agreement summed over unrelated pairs and over related ones, and how the first sum varies."""

    unrelated: float
    related: float
    variance: float = 0.0
    least_variance: float = 0.0
    """That of independent rows, below which `variance` is never taken to be."""
    third: float = 0.0
    """The third cumulant."""

    @classmethod
    def of(cls, agreement: PairProduct, probes: np.ndarray) -> _Sums:
        """Work out the sums. With B the agreement on unrelated pairs and M the related, cumulants are traces.

        They are 2 tr (BM)² and 8 tr (BM)³, and the probes stand in for one M. Each is estimated as a ratio to
        a trace that is known, the sum over related pairs, which cancels most of the probes' noise.
        """
        ones = np.ones((len(probes), 1), np.float32)
        apart, together = split_product(agreement, np.hstack([ones, probes]))
        unrelated, related = (float(part[:, 0].sum(dtype=float)) for part in (apart, together))
        answers = apart[:, 1:]
        probed, size = _dot(probes, answers + together[:, 1:]), _dot(answers, answers)
        one, other = agreement.one.diagonal, agreement.other.diagonal
        diagonal = float(one @ other)
        if min(probed, diagonal) <= 0 or size <= 1e-9 * _dot(together, together):
            return cls(unrelated, related)
        gathered, ratio = agreement.related.sums(answers), max(related, 0) / probed
        by_chance = chance_overlap(agreement.related.uses) * float(one.sum() * other.sum())
        least = 2 * diagonal * size / probed * max(by_chance / diagonal, 1) ** 2
        third = 8 * ratio * _dot(gathered, split_product(agreement, gathered)[0])
        return cls(unrelated, related, max(2 * ratio * _dot(answers, gathered), least), least, third)


def _dot(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.einsum("rc,rc->r", a, b).sum(dtype=float))
