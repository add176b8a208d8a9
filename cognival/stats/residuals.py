"""What the controls leave of a model's inputs or of a target, in the form that the gain test compares."""

import numpy as np

from cognival.core.arrays import Array, column_products, double, library_of, placed, single, sorted_columns
from cognival.stats.related import Related

REPEAT_DISCOUNT = 0.1


def row_weights(uses: np.ndarray) -> np.ndarray:
    """Weigh each row by the number of rows of its word, so that "the" cannot decide alone."""
    return 1 / (1 + REPEAT_DISCOUNT * (uses - 1))


def chance_overlap(uses: np.ndarray) -> float:
    """Return what two independent weighted columns of length 1 give for the sum of their squared products.

    No variance is taken from less. Where both sides are skewed, their rare large values often miss each
    other, and the products that were seen then show too little spread.
    """
    weights = row_weights(uses)
    return float(weights @ weights / weights.sum() ** 2)


class Residualiser:
    """Takes the controls out of columns, by least squares with recurring words weighed down.

    `uses` is the number of rows of each row's word. Given `drift`, slow drift is taken out as well. A
    stretch's level would tie a recurring word's neighbours to its other uses, so rare words set it; with
    `many_outputs`, over which such ties add up, hardly any others do.
    """

    def __init__(
        self, controls: np.ndarray, uses: np.ndarray, drift: Related | None = None, many_outputs: bool = False
    ) -> None:
        self._level_weights = uses ** (-3.0 if many_outputs else -0.5)
        self._scale, self._drift = np.sqrt(row_weights(uses))[:, None], drift
        columns = self._weighted(controls - controls.mean(0))
        columns = np.hstack([self._scale / _lengths(self._scale), _of_length_one(columns, controls)])
        eigenvalues, vectors = np.linalg.eigh(columns.T @ columns)
        real = eigenvalues > 1e-12 * eigenvalues[-1]
        self.basis = columns @ (vectors[:, real] / np.sqrt(eigenvalues[real]))
        """Orthonormal columns that span the weighted intercept and controls."""

    def residuals(self, values: Array) -> Array:
        """Return the residual columns, each of length 1. A column that leaves only rounding is left out."""
        return _of_length_one(self._left(values), values)

    def all_residuals(self, values: Array) -> Array:
        """Return the residual columns like `residuals`, but with zeros for those that it leaves out."""
        left = self._left(values)
        return left / library_of(left).where(_is_real(lengths := _lengths(left), values), lengths, np.inf)

    def _left(self, values: Array) -> Array:
        left, basis = self._weighted(values), placed(self.basis, values.device)
        left -= basis @ (basis.T @ left)
        return left

    def _weighted(self, values: Array) -> Array:
        if self._drift is not None:
            values = self._drift.without_drift(values, self._level_weights)
        return placed(self._scale, values.device) * values


def fenced(target: Array) -> Array:
    """Pull far outliers in, to half the range of the other values beyond that range."""
    outer = min(1 + len(target) // 200, (len(target) - 1) // 2)
    ordered = sorted_columns(target)
    low, high = ordered[outer], ordered[-1 - outer]
    # Where the other values are all equal, the far ones are rare events, and all that there is to predict.
    reach = library_of(target).where(high > low, (high - low) / 2, np.inf)
    return target.clip(low - reach, high + reach)


def whitened(residuals: Array, caution: float = 1.0) -> Array:
    """Make orthogonal float32 columns whose rows' inner products are ridge's hat matrix for the residuals.

    The penalty is `caution` times their mean eigenvalue, so that a few loud directions cannot drown the rest.
    """
    (rows, columns), xp = residuals.shape, library_of(residuals)
    if not columns:
        return single(residuals)
    penalty = caution * columns / min(rows, columns)
    if columns > rows:
        eigenvalues, vectors = xp.linalg.eigh(residuals @ residuals.T)
        return single(vectors * xp.sqrt(eigenvalues.clip(0) / (eigenvalues + penalty)))
    eigenvalues, vectors = xp.linalg.eigh(residuals.T @ residuals)
    return single(residuals) @ single(vectors / xp.sqrt(eigenvalues + penalty))


def _lengths(values: Array) -> Array:
    values = double(values)
    return library_of(values).sqrt(column_products(values, values))


def _of_length_one(remains: Array, original: Array) -> Array:
    """Scale the columns of `remains` to length 1, without those that are only the rounding of `original`."""
    lengths = _lengths(remains)
    real = _is_real(lengths, original)
    return remains / lengths if real.all() else remains[:, real] / lengths[real]


def _is_real(lengths: Array, original: Array) -> Array:
    xp = library_of(original)
    precision = float(xp.finfo(xp.promote_types(original.dtype, xp.float32)).eps)
    return lengths > max(4 * precision, 1e-10) * _lengths(original)
