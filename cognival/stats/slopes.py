"""The slopes of a few predictors beside the controls, with intervals by the rule for related rows."""

import numpy as np

from cognival.stats.estimates import Estimate
from cognival.stats.related import Related

COLLINEAR = 1e-5
"""A predictor has no slope if the other columns leave less than this share of its spread."""


def slopes(
    predictors: np.ndarray, controls: np.ndarray, target: np.ndarray, related: Related
) -> list[Estimate | None]:
    """Fit one measure by least squares on all rows, and return each predictor's slope."""
    basis = _orthonormal(controls)
    centred = predictors - predictors.mean(0, dtype=float)
    left = centred - basis @ (basis.T @ centred)
    spreads = np.linalg.norm(centred, axis=0)
    left[:, np.linalg.norm(left, axis=0) <= COLLINEAR * spreads] = 0
    everything = np.hstack([basis, _orthonormal(left)])
    residuals = target - target.mean()
    residuals -= everything @ (everything.T @ residuals)
    rows, fitted = len(target), everything.shape[1] + 1
    share = related.share
    estimates: list[Estimate | None] = []
    for column, spread in enumerate(spreads):
        others = _orthonormal(np.delete(left, column, axis=1))
        own = left[:, column] - others @ (others.T @ left[:, column])
        if np.linalg.norm(own) <= COLLINEAR * spread or rows <= fitted:
            estimates.append(None)
            continue
        weights = own / (own @ own)
        influence = weights * residuals
        # A skewed predictor rests on a few rows, whose residuals may all be small by luck.
        classical = (weights @ weights) * (residuals @ residuals) / rows
        variance = max(related.sum_of_squares(influence), classical) * (rows - 1) / (rows - fitted)
        error = np.sqrt(variance / (1 - share)) if share < 0.9 else np.inf
        estimates.append(Estimate(float(weights @ target), float(error), related.freedom))
    return estimates


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """Return orthonormal columns with the span of these, less their means."""
    centred = columns - columns.mean(0)
    lengths = np.linalg.norm(centred, axis=0)
    varies = lengths > 1e-12 * np.linalg.norm(columns, axis=0)
    basis, sizes, _ = np.linalg.svd(centred[:, varies] / lengths[varies], full_matrices=False)
    return basis[:, sizes > 1e-6]
