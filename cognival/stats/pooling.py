"""Several systems' scores on the same items, averaged over features, participants and data sets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cognival.scores import Record
from cognival.stats.estimates import Estimate, from_influence, linearise


@dataclass(frozen=True)
class Pool:
    """Each system's score, with each group's influence on it.

    Influences are kept by stratum. Strata are independent; within one, equal group ids are one observation.
    """

    scores: np.ndarray
    strata: dict[str, tuple[np.ndarray, np.ndarray]]
    """The group ids, and the influences as systems x groups."""
    items: int

    def estimate(self, system: int, minus: int | None = None) -> Estimate:
        weights = np.zeros(len(self.scores))
        weights[system] = 1
        if minus is not None:
            weights[minus] -= 1
        return from_influence(
            float(weights @ self.scores), *(weights @ each for _, each in self.strata.values())
        )


def on_shared_items(records: Sequence[Record], stratum: str) -> Pool | None:
    """One record from each system. None if they share too little to score."""
    items = [record.arrays["item"] for record in records]
    rows: list[np.ndarray] | list[slice] = [slice(None)] * len(records)
    if not all(np.array_equal(items[0], other) for other in items[1:]):
        values, counts = np.unique(np.concatenate(items), return_counts=True)
        shared = values[counts == len(records)]
        rows = [np.intersect1d(shared, each, assume_unique=True, return_indices=True)[2] for each in items]
    ratios = [[part[own] for part in record.ratio()] for record, own in zip(records, rows, strict=True)]
    if len(ratios[0][0]) < 2 or not all(denominators.any() for _, denominators in ratios):
        return None
    scores, influences = zip(*(linearise(*ratio) for ratio in ratios), strict=True)
    groups = records[0].arrays["group"][rows[0]]
    return Pool(np.array(scores), {stratum: _by_group(groups, np.array(influences))}, len(groups))


def average(pools: Sequence[Pool]) -> Pool:
    strata = {}
    for name in dict.fromkeys(name for pool in pools for name in pool.strata):
        groups, influences = zip(*(pool.strata[name] for pool in pools if name in pool.strata), strict=True)
        strata[name] = _by_group(np.concatenate(groups), np.hstack(influences) / len(pools))
    return Pool(np.mean([pool.scores for pool in pools], axis=0), strata, sum(pool.items for pool in pools))


def _by_group(groups: np.ndarray, influences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    ids, group = np.unique(groups, return_inverse=True)
    return ids, np.array([np.bincount(group, row) for row in influences])
