"""Several systems' scores on the same items, averaged over features, participants and data sets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cognival.core.errors import CognivalError
from cognival.core.scores import Record
from cognival.stats.estimates import Estimate, from_influence, linearise
from cognival.stats.gain_pool import GainPool, has_losses
from cognival.stats.ranks import spearman_pseudo_values

Clusters = tuple[np.ndarray, np.ndarray]
"""Ids, and each one's influence on each score, as systems x ids."""


@dataclass(frozen=True)
class GroupedPool:
    """Each system's score, with each group's influence on it: for tasks, and for records without losses.

    Strata are independent; within one, equal ids are one observation. A stratum is clustered by group or,
    in running text, three ways: by group, by word type and by both.
    """

    scores: np.ndarray
    references: np.ndarray
    """systems x (the baselines' score, the controls'), on the same items; NaN where there is none."""
    strata: dict[str, list[Clusters]]
    items: int

    def estimate(self, system: int) -> Estimate:
        return from_influence(
            float(self.scores[system]), *(ways[0][1][system] for ways in self.strata.values())
        )

    def difference(self, a: int, b: int) -> Estimate:
        strata = ([influences[a] - influences[b] for _, influences in ways] for ways in self.strata.values())
        return from_influence(float(self.scores[a] - self.scores[b]), *map(_two_way, strata))


Pool = GroupedPool | GainPool


def on_shared_items(records: Sequence[Record], stratum: str) -> Pool | None:
    """Pool one record from each system. None if they share too little to score."""
    items = [record.arrays["item"] for record in records]
    rows = [np.arange(len(items[0]))] * len(records)
    if not all(np.array_equal(items[0], other) for other in items[1:]):
        values, counts = np.unique(np.concatenate(items), return_counts=True)
        shared = values[counts == len(records)]
        rows = [np.intersect1d(shared, each, assume_unique=True, return_indices=True)[2] for each in items]
    if len(rows[0]) < 2:
        return None
    if any(gains := [has_losses(record.arrays) for record in records]):
        if not all(gains):
            raise CognivalError("A gain over controls cannot be compared with a score of another kind.")
        return GainPool.of([record.arrays for record in records], rows, stratum)
    ratios = [score_terms(record, own) for record, own in zip(records, rows, strict=True)]
    if not all(denominators.any() for _, denominators in ratios):
        return None
    scores, influences = zip(*(linearise(*ratio) for ratio in ratios), strict=True)
    ways = [records[0].arrays[name][rows[0]] for name in ("group", "type") if name in records[0].arrays]
    if len(ways) == 2:
        ways.append(ways[0] ^ ways[1])
    references = np.array([_references(record, own) for record, own in zip(records, rows, strict=True)])
    strata = {stratum: [_cluster(ids, np.array(influences)) for ids in ways]}
    return GroupedPool(np.array(scores), references, strata, len(rows[0]))


def average(pools: Sequence[Pool]) -> Pool:
    """Make the pool of the mean scores. Rows that several pools have are still one observation."""
    gains = [pool for pool in pools if isinstance(pool, GainPool)]
    grouped = [pool for pool in pools if isinstance(pool, GroupedPool)]
    if gains and grouped:
        raise CognivalError("A gain over controls cannot be averaged with a score of another kind.")
    return GainPool.average(gains) if gains else _average_grouped(grouped)


def _average_grouped(pools: Sequence[GroupedPool]) -> GroupedPool:
    strata = {}
    for name in dict.fromkeys(name for pool in pools for name in pool.strata):
        ways = zip(*(pool.strata[name] for pool in pools if name in pool.strata), strict=True)
        strata[name] = [
            _cluster(
                np.concatenate([ids for ids, _ in way]), np.hstack([each for _, each in way]) / len(pools)
            )
            for way in ways
        ]
    scores, references = (
        np.mean(each, axis=0) for each in zip(*((p.scores, p.references) for p in pools), strict=True)
    )
    return GroupedPool(scores, references, strata, sum(pool.items for pool in pools))


def score_terms(record: Record, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return per-item numerators and denominators whose sums give the score on these rows."""
    arrays = record.arrays
    if "credit" not in arrays:
        return (arrays["mean_error"] - arrays["error"])[rows], arrays["mean_error"][rows]
    credit = arrays["credit"]
    if "ranked" not in arrays or len(rows) == len(credit):
        return credit[rows], np.ones(len(rows))
    # Ranks change with the items, so a correlation is made anew, with as much extra spread as it had.
    sides = arrays["ranked"][:, rows]
    if not np.ptp(sides, axis=1).all():
        return np.zeros(len(rows)), np.zeros(len(rows))
    widening = credit.std() / (spearman_pseudo_values(*arrays["ranked"]).std() or 1)
    values = spearman_pseudo_values(*sides)
    return values.mean() + (values - values.mean()) * widening, np.ones(len(rows))


def _references(record: Record, rows: np.ndarray) -> list[float]:
    arrays = record.arrays
    if "credit" in arrays:
        return [arrays["baseline_credit"][rows].mean(), np.nan]
    total = arrays["mean_error"][rows].sum()
    names = ("baseline_error", "control_error")
    return [1 - arrays[name][rows].sum() / total if name in arrays else np.nan for name in names]


def _two_way(ways: list[np.ndarray]) -> np.ndarray:
    """Give influences the variance of rows that are related both by group and by word type."""
    if len(ways) == 1:
        return ways[0]
    by_group, by_type, by_both = (influence @ influence for influence in ways)
    larger = max(by_group, by_type)
    widening = np.sqrt(max((by_group + by_type - by_both) / larger, 1)) if larger else 1
    return ways[int(by_type > by_group)] * widening


def _cluster(ids: np.ndarray, influences: np.ndarray) -> Clusters:
    distinct, cluster = np.unique(ids, return_inverse=True)
    return distinct, np.array([np.bincount(cluster, row) for row in influences])
