"""This module holds the benchmark of `task garden-paths`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import numpy as np

from cognival.core import progress
from cognival.core.parameters import Help
from cognival.core.scores import Scores
from cognival.evaluations.base import Question
from cognival.evaluations.credit import parts_alike, score_items
from cognival.evaluations.grammar.sap import GardenPathStudy, read_study
from cognival.evaluations.grammar.sentence_task import TIE, SentenceTask
from cognival.models.base import Model
from cognival.stats.ranks import pearson

MS_PER_NAT = 2.53
"""The effects that SAP predicts from GPT-2 (7.1, 5.5 and 8.6 ms) over GPT-2's own (1.96, 1.63, 4.79 nats)."""
FEWEST_ITEMS = 4
"""A correlation's error needs at least three points after one is left out."""


@dataclass(kw_only=True)
class GardenPaths(SentenceTask):
    """This benchmark sets a causal model's garden-path effects beside people's.

    The effect is the critical word's surprisal in the ambiguous sentence less that in the unambiguous one.
    The last row is the correlation with people's effects over items, averaged over the constructions.
    """

    name = "garden-paths"

    items: Annotated[str, Help("A table of sentences, or a folder with SAP's files.", complete="paths")] = (
        "sap"
    )
    human: Annotated[
        Path | None, Help("A table of people's effects in ms.", "SAP's, beside its items", complete="paths")
    ] = None
    ms_per_nat: Annotated[
        float, Help("Turns nats into milliseconds. The default is GPT-2's rate in SAP.", minimum=0)
    ] = MS_PER_NAT

    def score_sentences(self, models: Sequence[Model]) -> list[Scores]:
        data = self.workspace.data(self.items, self.name)
        study = read_study(data.path, self.human)
        # Another program may have saved people's effects with fewer digits.
        people = None if study.human_ms is None else study.human_ms.round(4)
        question, scores = self.question(data.name, study.paths, people), []
        sentences = [version for path in study.paths for version in (path.ambiguous, path.unambiguous)]
        for model in models:
            surprisals, method = self.read(model, sentences, leading_space=True)
            nats = np.array([surprisals[sentence][1] for sentence in sentences]).reshape(-1, 2)
            own = score_effects(question, model.name, study, nats[:, 0] - nats[:, 1], self.ms_per_nat)
            for result, _ in own:
                result.extras |= {"citation": data.citation} | method
            scores += own
            self.write(model, _item_rows(study, nats, self.ms_per_nat))
        return scores


def score_effects(
    question: Question, system: str, study: GardenPathStudy, effects: np.ndarray, ms_per_nat: float
) -> list[Scores]:
    """Score a system's effects, in nats: by construction, and then by their correlation with people's."""
    constructions = np.array([path.construction for path in study.paths])
    items = np.array([path.item for path in study.paths])
    labels = np.array([f"{path.construction}/{path.item}" for path in study.paths])
    people = np.full(len(effects), np.nan) if study.human_ms is None else study.human_ms
    scores, credit = [], np.full(len(effects), np.nan)
    for name in dict.fromkeys(constructions.tolist()):
        own = constructions == name
        known, extras = own & ~np.isnan(people), _in_milliseconds(effects[own], people[own], ms_per_nat)
        if known.sum() >= FEWEST_ITEMS:
            credit[known] = _pearson_pseudo_values(effects[known], people[known])
            extras |= {"pearson": float(credit[known].mean()), "human_level": study.ceilings.get(name)}
        elif study.human_ms is not None:
            progress.remark(
                f"{name} has people's effects for fewer than {FEWEST_ITEMS} items, too few to correlate."
            )
        scores.append(
            score_items(
                question,
                system=system,
                feature=name,
                metric="effect_nats",
                items=labels[own].tolist(),
                groups=items[own].tolist(),
                credit=effects[own],
                baseline_credit=0,
                extras=extras,
            )
        )
    if (known := ~np.isnan(credit)).any():
        ceilings = [study.ceilings.get(name, np.nan) for name in dict.fromkeys(constructions[known].tolist())]
        extras = _in_milliseconds(effects[known], people[known], ms_per_nat)
        extras |= {"effect_nats": float(effects[known].mean()), "human_level": _number(fmean(ceilings))}
        scores.append(
            score_items(
                question,
                system=system,
                metric="pearson",
                items=labels[known].tolist(),
                groups=items[known].tolist(),
                credit=parts_alike(constructions[known].tolist(), credit[known]),
                baseline_credit=0,
                coverage=float(known.mean()),
                extras=extras | {"overall": True},
            )
        )
    return scores


def _in_milliseconds(effects: np.ndarray, people: np.ndarray, ms_per_nat: float) -> dict[str, Any]:
    """Give the mean effect in milliseconds, people's, and the rate at which the two would be equal."""
    known, effect = ~np.isnan(people), float(effects.mean())
    extras: dict[str, Any] = {"effect_ms": effect * ms_per_nat, "ms_per_nat": ms_per_nat}
    if known.any():
        human, own = float(people[known].mean()), float(effects[known].mean())
        extras |= {"human_ms": human, "ms_per_nat_needed": human / own if own > TIE else None}
    return extras


def _pearson_pseudo_values(effects: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Make jackknife pseudo-values whose mean is Pearson's r. Effects that do not vary correlate 0."""

    def correlation(kept: np.ndarray) -> float:
        return (pearson(effects[kept], people[kept]) or 0.0) if np.ptp(effects[kept]) > TIE else 0.0

    places = np.arange(len(effects))
    without = np.array([correlation(places != place) for place in places])
    return correlation(places) + (len(places) - 1) * (without.mean() - without)


def _item_rows(study: GardenPathStudy, nats: np.ndarray, ms_per_nat: float) -> list[dict[str, Any]]:
    """Make a row for each item, from its critical word's surprisal in both versions."""
    return [
        {
            "construction": path.construction,
            "item": path.item,
            "critical_word": path.ambiguous[1].strip(),
            "surprisal_ambiguous": ambiguous,
            "surprisal_unambiguous": unambiguous,
            "effect_nats": ambiguous - unambiguous,
            "effect_ms": (ambiguous - unambiguous) * ms_per_nat,
            "human_ms": None if study.human_ms is None else _number(study.human_ms[row]),
        }
        for row, (path, (ambiguous, unambiguous)) in enumerate(zip(study.paths, nats.tolist(), strict=True))
    ]


def _number(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
