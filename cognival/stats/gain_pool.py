"""The intervals of gains and of their differences, from held-out losses, by the rule for related rows."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
from scipy.special import stdtrit

from cognival.stats.estimates import CONFIDENCE, Estimate, linearise, welch_freedom
from cognival.stats.related import Related
from cognival.stats.residuals import row_weights

REFITTING = 2.25
"""Held-out losses show the variance of testing. Other training rows would add more than that again."""
FLOOR = 7.0
"""Over the weighted rows and the root of the outputs, the least standard error. Where ridge shrinks to
nothing, the losses show no spread at all, yet other rows might have given a fit."""
SMALL_FLOOR = 0.3
"""The share of that floor which a difference needs, since equal models mostly shrink together. Least squares
never shrinks, and needs no more."""
FEWEST_TEXTS = 5
"""With at least so many texts, a score must also hold from one text to the next."""

Arrays = Mapping[str, np.ndarray]


def has_losses(arrays: Arrays) -> bool:
    """Say whether a record's score is a gain over controls."""
    return "combined_loss" in arrays


def gain_estimate(arrays: Arrays) -> Estimate | None:
    """Estimate one record's gain in R² over its controls. None if the target does not vary."""
    pool = GainPool.of([arrays], [np.arange(len(arrays["item"]))], "")
    return pool.estimate(0) if pool else None


def r2_estimate(arrays: Arrays) -> Estimate | None:
    """Estimate one record's R², which is the gain of the model alone over the training mean."""
    return gain_estimate(as_r2(arrays))


def as_r2(arrays: Arrays) -> Arrays:
    """Put the training mean in place of a record's controls, so that its gain is its R²."""
    return ChainMap(
        {"control_loss": arrays["mean_loss"], "combined_loss": arrays["loss"]}, cast(dict, arrays)
    )


@dataclass(frozen=True)
class _Stratum:
    """Rows that are independent of all other strata's, with their influence on each system's gain."""

    items: np.ndarray
    related: Related
    influences: np.ndarray
    """systems x rows"""
    floor: float

    @classmethod
    def merged(cls, parts: Sequence[_Stratum], divisor: int) -> _Stratum:
        """Add the parts up and divide by `divisor`, with one row for each item."""
        items, first, row = np.unique(
            np.concatenate([part.items for part in parts]), return_index=True, return_inverse=True
        )
        text, place, types = np.hstack([[p.related.text, p.related.place, p.related.type] for p in parts])
        related = (
            Related(text, place, types, max(part.related.reach for part in parts)).take(first).interned()
        )
        influences = [np.bincount(row, each) for each in np.hstack([part.influences for part in parts])]
        return cls(items, related, np.array(influences) / divisor, sum(p.floor for p in parts) / divisor)

    def variance(self, influence: np.ndarray) -> tuple[float, float]:
        """Return the variance of a score with these influences, and its degrees of freedom."""
        share = self.related.share
        if share > 0.9:
            return np.inf, 1
        spread = self.related.sum_of_squares(influence) / (1 - share)
        by_rows = REFITTING * spread, self.related.freedom
        sums = np.bincount(self.related.text_index, influence)
        if len(sums) < FEWEST_TEXTS:
            return by_rows
        # The better model may differ from text to text, which rows that are near each other do not show.
        by_texts = REFITTING * sums @ sums * len(sums) / (len(sums) - 1), len(sums) - 1
        return max(by_rows, by_texts, key=lambda v: v[0] * stdtrit(v[1], (1 + CONFIDENCE) / 2) ** 2)


@dataclass(frozen=True)
class GainPool:
    """Several systems' gains over the controls on the same rows, with each row's influence on them."""

    scores: np.ndarray
    references: np.ndarray
    """systems x (the baselines' R², the controls'), on the same rows; NaN where there is none."""
    strata: dict[str, _Stratum]
    items: int
    shrinks: np.ndarray
    """For each system, whether any of its fits is penalised."""

    @classmethod
    def of(cls, records: Sequence[Arrays], rows: Sequence[np.ndarray], stratum: str) -> GainPool | None:
        """Pool one record from each system, given the places in it of the rows that all of them have."""

        def losses(name: str) -> np.ndarray:
            missing = np.full(len(rows[0]), np.nan)
            pairs = zip(records, rows, strict=True)
            return np.array([arrays[name][own] if name in arrays else missing for arrays, own in pairs])

        denominator, controls = losses("mean_loss").mean(0), losses("control_loss")
        total = denominator.sum()
        if not total:
            return None
        gains = controls - losses("combined_loss")
        scores, influences = zip(*(linearise(gain, denominator) for gain in gains), strict=True)
        baselines = 1 - losses("baseline_loss").sum(1) / total
        first, own = records[0], rows[0]
        reach = max(int(arrays["reach"].item()) for arrays in records)
        related = Related(first["text"], first["place"], first["type"], reach).take(own).interned()
        floor = FLOOR / (row_weights(related.uses).sum() * np.sqrt(len(first["output_error"])))
        part = _Stratum(first["item"][own], related, np.array(influences), floor)
        shrinks = np.array(["least_squares" not in arrays for arrays in records])
        references = np.column_stack([baselines, 1 - controls.sum(1) / total])
        return cls(np.array(scores), references, {stratum: _Stratum.merged([part], 1)}, len(own), shrinks)

    @classmethod
    def average(cls, pools: Sequence[GainPool]) -> GainPool:
        """Make the pool of the mean gains."""
        strata = {
            name: _Stratum.merged([pool.strata[name] for pool in pools if name in pool.strata], len(pools))
            for name in dict.fromkeys(name for pool in pools for name in pool.strata)
        }
        scores = np.mean([pool.scores for pool in pools], axis=0)
        references = np.mean([pool.references for pool in pools], axis=0)
        shrinks = np.any([pool.shrinks for pool in pools], axis=0)
        return cls(scores, references, strata, sum(pool.items for pool in pools), np.asarray(shrinks))

    def estimate(self, system: int) -> Estimate:
        """Estimate one system's gain."""
        return self._contrast(np.eye(len(self.scores))[system], 1.0 if self.shrinks[system] else SMALL_FLOOR)

    def difference(self, a: int, b: int) -> Estimate:
        """Estimate the gain of system `a` less that of `b`."""
        unit = np.eye(len(self.scores))
        return self._contrast(unit[a] - unit[b], SMALL_FLOOR)

    def _contrast(self, weights: np.ndarray, floor_share: float) -> Estimate:
        """Estimate a weighted sum of the gains, with Welch's degrees of freedom over the strata."""
        value = float(weights @ self.scores)
        variances, freedoms = np.array(
            [stratum.variance(weights @ stratum.influences) for stratum in self.strata.values()]
        ).T
        variances += [(floor_share * stratum.floor) ** 2 for stratum in self.strata.values()]
        total = variances.sum()
        if not np.isfinite(total):
            return Estimate(value, np.inf, 1)
        return Estimate(value, float(np.sqrt(total)), float(welch_freedom(variances, freedoms)))
