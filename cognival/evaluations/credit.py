"""This module turns a task's per-item scores into the result and record that later steps read."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cognival.core.scores import Record, Result, Scores
from cognival.evaluations.base import Question
from cognival.io.contents import number_distinct
from cognival.stats.estimates import CORRELATIONS, mean_estimate
from cognival.stats.groups import label_ids


def score_items(
    question: Question,
    *,
    system: str,
    feature: str = "all",
    metric: str,
    items: Sequence[str],
    credit: ArrayLike,
    baseline_credit: np.ndarray | float,
    groups: Sequence[str] | None = None,
    higher_is_better: bool = True,
    coverage: float = 1.0,
    extras: dict[str, Any] | None = None,
) -> Scores:
    """Score one system: the mean credit with its interval, and a one-sided t-test against the baseline.

    `items` are unique and the same for every system, since `compare` pairs on them. Items of one group count
    as one observation. For a metric that is not a mean, pass pseudo-values whose mean is the metric.
    """
    credit = np.asarray(credit, float)
    baseline_credit = np.full(len(credit), baseline_credit, float)
    item_ids = label_ids(items)
    group_ids = item_ids if groups is None else _group_ids(groups)
    estimate = mean_estimate(credit, group_ids)
    low, high = estimate.interval(metric)
    advantage = (credit - baseline_credit) * (1 if higher_is_better else -1)
    result = Result(
        embedding=system,
        source=question.dataset,
        dataset=question.dataset,
        fingerprint=question.fingerprint,
        feature=feature,
        modality=question.task,
        protocol="task",
        words=len(items),
        groups=len(np.unique_counts(group_ids).counts),  # np.unique hashes, which is far slower.
        coverage=coverage,
        metric=metric,
        higher_is_better=higher_is_better,
        score=float(np.clip(estimate.value, -1, 1)) if metric in CORRELATIONS else estimate.value,
        score_low=low,
        score_high=high,
        baseline_score=float(baseline_credit.mean()),
        test="t-test",
        p_value=mean_estimate(advantage, group_ids).p_value(),
        extras=extras or {},
    )
    arrays = {
        "item": item_ids,
        "group": group_ids,
        "credit": credit,
        "baseline_credit": baseline_credit,
    }
    return Scores(result, Record(arrays, {"labels": list(items)}))


def parts_alike(parts: Sequence[str], values: np.ndarray) -> np.ndarray:
    """Make pseudo-values whose mean is the plain mean of the parts' means. Each value is of one part."""
    _, part, sizes = np.unique(parts, return_inverse=True, return_counts=True)
    means = np.bincount(part, values) / sizes
    return means.mean() + (values - means[part]) * len(values) / (len(sizes) * sizes[part])


def _group_ids(groups: Sequence[str]) -> np.ndarray:
    """Hash each group's name once, however many items it has."""
    numbers, names = number_distinct(groups)
    return label_ids(names)[numbers]


def widen(credit: np.ndarray, factor: float) -> np.ndarray:
    """Keep the mean, with `factor` times the standard error, for variation that single items do not show."""
    return credit.mean() + factor * (credit - credit.mean())


def numbered(names: Sequence[str]) -> list[str]:
    """Make names unique: a name that comes again gets `#2`, `#3` and so on."""
    seen: dict[str, int] = {}
    items = []
    for name in names:
        times = seen[name] = seen.get(name, 0) + 1
        items.append(name if times == 1 else f"{name} #{times}")
    return items
