"""This module ranks models on a suite: on each benchmark, in each domain, and over all."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf
from typing import Any, Literal

import numpy as np

from cognival.core.grouping import grouped
from cognival.core.options import TieOptions
from cognival.core.suite_scores import OVERALL, SuiteRecord, SuiteScore, SuiteSlot
from cognival.results.gathering import REFERENCE, Entrant
from cognival.stats.blocks import Rivals, pairwise_p_values, weighted_sum
from cognival.stats.corrections import adjust, passes
from cognival.stats.estimates import ROUNDING, Estimate

LEAST_COVERAGE = 0.8
"""A score on fewer of the items answers an easier or a harder question than the others."""
SCALED = "scaled"
NOT_RUN = "not run"


@dataclass(kw_only=True)
class Place:
    """A place is where one model stands on a benchmark or, without one, in a domain."""

    embedding: str
    benchmark: str | None
    domain: str
    metric: str | None = None
    score: float | None = None
    score_low: float | None = None
    score_high: float | None = None
    controls: float | None = None
    """The score of the controls, or of chance."""
    people: float | None = None
    scaled: float | None = None
    """0 at the controls, and 1 at people or, where their score is not known, at a perfect one."""
    rank: int | None = None
    ranked: int = 0
    """How many models have a rank here."""
    rank_best: int | None = None
    rank_worst: int | None = None
    """The ranks of the best and the worst model that it cannot be told from, itself included."""
    tied_with: list[str] = field(default_factory=list)
    coverage: float | None = None
    layer: int | None = None
    problem: str | None = None
    """Why it has no rank."""
    revision: str = ""
    reference: bool = False
    """Whether the model's scores ship with cognival."""
    fingerprint: str | None = None

    @property
    def title(self) -> str:
        return self.benchmark or self.domain

    def to_row(self) -> dict[str, Any]:
        return dict(vars(self))


class Board:
    """A board holds the place of each model on everything that a suite asks.

    A model is ranked on a mean only if it has every score in it. So a gap neither helps nor harms it.
    """

    def __init__(self, suite: SuiteRecord, entrants: Sequence[Entrant], ties: TieOptions) -> None:
        self.suite, self.ties, self._entrants = suite, ties, entrants
        self.places: dict[str, dict[str, Place]] = {}
        """By benchmark, domain or `overall`, in the order of a score card; and then by model."""
        sizes = Counter(slot.domain for slot in suite.slots)
        weights = [1 / (len(sizes) * sizes[slot.domain]) for slot in suite.slots]
        self.places[OVERALL] = self._on_mean(OVERALL, suite.slots, weights)
        for slots in grouped(suite.slots, lambda slot: slot.domain):
            if (domain := slots[0].domain) in suite.whole_domains:
                self.places[domain] = self._on_mean(domain, slots, [1 / len(slots)] * len(slots))
            self.places |= {slot.name: self._on_benchmark(slot) for slot in slots}

    @property
    def models(self) -> list[str]:
        """List the models by overall rank. Those without one follow by name, which is no ranking."""
        overall = self.places[OVERALL]
        return sorted(overall, key=lambda name: (overall[name].rank or inf, name))

    def at_level(self, level: Literal["benchmarks", "domains"], models: Sequence[str]) -> list[Place]:
        """List these models' places on the benchmarks, or else over all and in the domains."""
        places = (by_model[name] for name in models for by_model in self.places.values())
        return [place for place in places if (place.benchmark is None) == (level == "domains")]

    def _on_benchmark(self, slot: SuiteSlot) -> dict[str, Place]:
        places, ranked = {}, []
        for entrant in self._entrants:
            place = places[entrant.label] = _blank(entrant, slot.name, slot.domain)
            score = entrant.scores.get(slot.fingerprint)
            place.problem, place.fingerprint = _objection(score), slot.fingerprint
            if score and score.score is not None:
                place.metric, place.coverage, place.layer = score.metric, score.coverage, score.layer
                place.score, place.score_low, place.score_high = (
                    score.score,
                    score.score_low,
                    score.score_high,
                )
                place.controls, place.people = score.floor, _people(slot, score)
                if span := _span(slot, score):
                    place.scaled = (score.score - score.floor) / span
                if not place.problem:
                    ranked.append((place, [score]))
        self._rank(ranked, [1 if all(own[0].higher_is_better for _, own in ranked) else -1])
        return places

    def _on_mean(self, name: str, slots: Sequence[SuiteSlot], weights: Sequence[float]) -> dict[str, Place]:
        """Rank by the weighted mean of the scaled scores on some benchmarks."""
        places, ranked = {}, []
        for entrant in self._entrants:
            place = places[entrant.label] = _blank(entrant, None, name)
            if lacking := [slot.name for slot in slots if _objection(entrant.scores.get(slot.fingerprint))]:
                place.problem = f"lacks {', '.join(lacking)}"
            else:
                ranked.append((place, [entrant.scores[slot.fingerprint] for slot in slots]))
        if not ranked:
            return places
        # All models are put on one scale: that of the model which covers most of each benchmark.
        fullest = [
            max(own, key=lambda s: s.coverage) for own in zip(*(own for _, own in ranked), strict=True)
        ]
        spans = list(map(_span, slots, fullest, strict=True))
        if unscaled := [slot.name for slot, span in zip(slots, spans, strict=True) if not span]:
            for place, _ in ranked:
                place.problem = f"the suite must give `people` for {', '.join(unscaled)}"
            return places
        factors = [weight / span for weight, span in zip(weights, spans, strict=True)]
        for place, scores in ranked:
            mean = weighted_sum([_estimate(score, score.floor) for score in scores], factors)
            place.metric, place.controls, place.score, place.scaled = SCALED, 0.0, mean.value, mean.value
            place.score_low, place.score_high = mean.interval()
            place.people = 1.0 if None not in map(_people, slots, fullest, strict=True) else None
        self._rank(ranked, factors, above_floor=True)
        return places

    def _rank(
        self, ranked: list[tuple[Place, list[SuiteScore]]], factors: list[float], above_floor: bool = False
    ) -> None:
        """Rank by the sum of the scores times `factors`, and test each pair of models."""

        def estimates(scores: Sequence[SuiteScore]) -> list[Estimate]:
            return [_estimate(score, score.floor if above_floor else 0) for score in scores]

        if not ranked:
            return
        values = np.array([weighted_sum(estimates(scores), factors).value for _, scores in ranked])
        order = np.argsort(-values, kind="stable")
        places, rows = zip(*(ranked[model] for model in order), strict=True)
        ranks = 1 + (values > values[order, None] + ROUNDING).sum(1)
        rivals = [Rivals(estimates(own), [s.spread for s in own]) for own in zip(*rows, strict=True)]
        adjusted = np.array(adjust(pairwise_p_values(rivals, factors).tolist(), self.ties.correction))
        tied = np.zeros((len(places), len(places)), bool)
        tied[np.triu_indices(len(places), 1)] = ~passes(adjusted, self.ties.alpha)
        names = np.array([place.embedding for place in places], object)
        for place, rank, others in zip(places, ranks.tolist(), tied | tied.T, strict=True):
            place.ranked, place.rank, place.tied_with = len(places), rank, names[others].tolist()
            place.rank_best = int(ranks[others].min(initial=rank))
            place.rank_worst = int(ranks[others].max(initial=rank))


def _blank(entrant: Entrant, benchmark: str | None, domain: str) -> Place:
    return Place(
        embedding=entrant.label,
        benchmark=benchmark,
        domain=domain,
        revision=entrant.revision,
        reference=entrant.origin == REFERENCE,
    )


def _objection(score: SuiteScore | None) -> str | None:
    """Say why a score cannot be ranked, if it cannot."""
    if not score or score.score is None:
        return score.problem if score else NOT_RUN
    return f"covers only {score.coverage:.0%} of the items" if score.coverage < LEAST_COVERAGE else None


def _people(slot: SuiteSlot, score: SuiteScore) -> float | None:
    return score.ceiling if slot.people is None else slot.people


def _span(slot: SuiteSlot, score: SuiteScore) -> float:
    """Return the way from the controls to the top of a benchmark's scale, or 0 if it has no top."""
    spans = (top - score.floor for top in (_people(slot, score), score.perfect) if top is not None)
    # Noisy data can put the ceiling below the controls, which would turn the scale over.
    return next((span for span in spans if span and (span > 0) == score.higher_is_better), 0)


def _estimate(score: SuiteScore, zero: float) -> Estimate:
    return Estimate((score.score or 0) - zero, inf if score.error is None else score.error, score.freedom)
