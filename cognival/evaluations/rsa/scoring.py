"""This module turns two matrices of similarities into a result."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from cognival.core.scores import Scores
from cognival.evaluations.base import Question
from cognival.evaluations.credit import score_items
from cognival.stats.ranks import spearman, spearman_pseudo_values
from cognival.stats.rsa import permutation_p_values

FEWEST_PAIRS = 3


def score_matrices(
    question: Question,
    system: str,
    model: np.ndarray,
    human: np.ndarray,
    items: Sequence[str],
    orders: Callable[[int], Iterable[np.ndarray]],
    metric: str = "spearman",
    groups: Sequence[str] | None = None,
) -> Scores | None:
    """Correlate the entries that both matrices have below their diagonals. None if there is no correlation.

    `orders` gives the rearrangements of that many items, against which the correlation is tested.
    """
    rows, columns = np.nonzero(np.tril(~np.isnan(human) & ~np.isnan(model), -1))
    rho = spearman(model[rows, columns], human[rows, columns])
    if rho is None or len(rows) < FEWEST_PAIRS:
        return None
    # Items are the independent observations: each answers for all the entries that it takes part in.
    deviations = spearman_pseudo_values(model[rows, columns], human[rows, columns]) - rho
    used, place = np.unique(np.concatenate([rows, columns]), return_inverse=True)
    result, record = score_items(
        question,
        system=system,
        metric=metric,
        items=[items[item] for item in used.tolist()],
        groups=groups and [groups[item] for item in used.tolist()],
        credit=rho + np.bincount(place, np.tile(deviations, 2)) * len(used) / len(rows),
        baseline_credit=0.0,
        coverage=len(rows) / np.tril(~np.isnan(human), -1).sum().item(),
        extras={"pairs": len(rows)},
    )
    shared = np.ix_(used, used)
    result.test = "permutation"
    result.p_value, result.extras["permutation_p"] = permutation_p_values(
        model[shared], human[shared], rho, orders(len(used))
    )
    return Scores(result, record)
