"""Corrections for testing many hypotheses."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cognival.core.options import Correction


def adjust(p_values: Sequence[float], correction: Correction) -> list[float]:
    """Adjust p-values, to be compared with alpha. `fdr` is Benjamini and Hochberg's."""
    p, count = np.array(p_values, float), len(p_values)
    order, place = np.argsort(p), np.arange(count)
    if correction == "bonferroni":
        p *= count
    elif correction == "holm":
        p[order] = np.maximum.accumulate(p[order] * (count - place))
    elif correction == "fdr":
        p[order] = np.minimum.accumulate((p[order] * count / (place + 1))[::-1])[::-1]
    return p.clip(max=1).tolist()


def passes(adjusted: float | np.ndarray, alpha: float) -> Any:
    """Say whether an adjusted p-value, or each of an array, is significant. One of 1 never is."""
    return (adjusted <= alpha) & (adjusted < 1)


def simes(p_values: np.ndarray) -> np.ndarray:
    """Join p-values along the first axis into one for the hypothesis that none of them has an effect."""
    count = len(p_values)
    return (np.sort(p_values, axis=0).T * count / np.arange(1, count + 1)).min(-1).clip(max=1)
