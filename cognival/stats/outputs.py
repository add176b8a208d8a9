"""The gain test for each output on its own, at a cost that suits a hundred thousand voxels.

Each row's residual is multiplied by what the rows that are unrelated to it predict for it. The sum of these
products is measured against its own spread, which follows the rule for related rows.
"""

import numpy as np
from scipy.special import chdtrc

from cognival.core.arrays import Array, column_products, fetched, sums_by_label
from cognival.stats.paired import SMALLEST_P
from cognival.stats.related import Related
from cognival.stats.residuals import chance_overlap
from cognival.stats.similarity import Similarity, split_product

MARGIN = 1.1
"""This widens the sum's estimated standard deviation. It was set by simulation."""


def output_test(model: Similarity, residuals: Array) -> np.ndarray:
    """Return a one-sided p-value for each column of the float32 rows x outputs that the controls left."""
    related = model.related
    predicted = split_product(model, residuals)[0]
    products = predicted * residuals
    by_type = sums_by_label(products, related.type_index)
    variance = np.maximum(_column_products(by_type, by_type), _column_products(products, products))
    squares = _column_products(predicted, predicted) * _column_products(residuals, residuals)
    variance = np.maximum(variance, chance_overlap(related.uses) * squares)
    variance += _of_neighbours(related, predicted, residuals).clip(0)
    score = np.divide(
        fetched(products.sum(0, dtype=float)),
        MARGIN * np.sqrt(variance),
        out=np.zeros(len(variance)),
        where=variance > 0,
    )
    # For noise in k equal directions the score is (Q - k) / sqrt(Q), where Q is chi-squared. Fewer directions
    # give it a lighter tail, so the model's full rank is the safe k.
    chi_squared = np.square(score + np.sqrt(score**2 + 4 * model.rank)) / 4
    return np.where(variance > 0, chdtrc(model.rank, chi_squared).clip(SMALLEST_P), 1)


def _of_neighbours(related: Related, predicted: Array, residuals: Array) -> np.ndarray:
    """Work out what near rows add to the variance, from both sides' autocovariances (Bartlett's formula)."""
    order = np.lexsort((related.place, related.text_index))
    text, place, types = related.text_index[order], related.place[order], related.type[order]
    sides, total = (predicted[order], residuals[order]), np.zeros(predicted.shape[1])
    for lag in range(1, len(order)):
        near = (text[lag:] == text[:-lag]) & (place[lag:] - place[:-lag] <= related.reach)
        if not near.any():
            break
        near &= types[lag:] != types[:-lag]
        if near.any():
            # Pairs that are not near add nothing on average. Where they are few, keeping them spares a copy.
            rows = slice(None) if near.mean() > 0.9 else near
            first, second = (_column_products(side[lag:][rows], side[:-lag][rows]) for side in sides)
            total += 2 * first * second / near.sum()
    return total


def _column_products(a: Array, b: Array) -> np.ndarray:
    return fetched(column_products(a, b)).astype(float)
