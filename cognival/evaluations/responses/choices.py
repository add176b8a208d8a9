"""This module compares one system's scores with the answers and with people's choices."""

import math
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any

import numpy as np

from cognival.core.errors import CognivalError
from cognival.core.files import csv_text
from cognival.core.names import ascii_name
from cognival.core.progress import recording, remark
from cognival.core.scores import Scores
from cognival.evaluations.base import Question
from cognival.evaluations.credit import score_items
from cognival.evaluations.responses.divergence import MAX_BETA, MIN_BETA, fit_beta, kl_divergence, softmax
from cognival.io.contents import rows_by_key
from cognival.stats.ranks import pearson

ONE_BIN = "all"
CITATION = "Tan et al. (2024), DevBench, NeurIPS"


@dataclass(frozen=True)
class Proportions:
    """These are people's choices, with one row for each item and bin of ability or age."""

    items: list[str]
    bins: list[str]
    values: np.ndarray
    """Rows x options. The first option is the correct one."""
    groups: list[str] | None = None
    """What the rows that are not independent have in common, if not the item."""
    empty_bins: list[str] = field(default_factory=list)
    """The bin of each row that was left out because it holds no proportions."""


@dataclass(frozen=True)
class Answers:
    """These are one system's scores."""

    system: str
    items: list[str]
    scores: np.ndarray
    """Items x options; -inf for an option that the item does not have."""
    layer: int | None = None
    extras: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """What was remarked on these scores alone."""


@dataclass(frozen=True)
class Study:
    """This is one task, with people's choices and each system's scores."""

    task: str
    dataset: str
    human: Proportions | None
    """Without it, only accuracy can be scored."""
    answers: list[Answers]
    difficulty: dict[str, float] = field(default_factory=dict)
    citation: str | None = None
    options: list[list[str]] | None = None
    """Each item's options, where the human rows do not settle what was asked."""
    notes: list[str] = field(default_factory=list)
    """What was remarked on this task alone."""


class Correctness:
    """This scores whether one system chooses each item's answer."""

    def __init__(self, study: Study, answers: Answers) -> None:
        self.study, self.answers = study, answers
        self.stem = f"{ascii_name(study.task)[:100]}_{ascii_name(answers.system)[-120:]}"
        self.notes = [*study.notes, *answers.notes]
        best = answers.scores == answers.scores.max(axis=1, keepdims=True)
        # A tie is wrong. Otherwise a model that gives every option the same score would always be right.
        self.tied = best.sum(axis=1) > 1
        self.correct = best[:, 0] & ~self.tied
        self.chance = 1 / np.isfinite(answers.scores).sum(axis=1)
        self.difficulty = np.array([study.difficulty.get(item, np.nan) for item in answers.items])

    def scored(self, question: Question) -> list[Scores]:
        """Score the accuracy against chance."""
        items = self.answers.items
        extras = self._accuracy(np.arange(len(items))) | self.answers.extras
        del extras["accuracy"]
        result, record = score_items(
            question,
            system=self.answers.system,
            metric="accuracy",
            items=items,
            credit=self.correct,
            baseline_credit=self.chance,
            coverage=min(1, len(items) / len(self.study.options or items)),
            extras=extras,
        )
        result.layer, result.notes = self.answers.layer, list(self.notes)
        return [Scores(result, record)]

    def files(self) -> dict[str, bytes]:
        """Make the original's file of each item's accuracy."""
        columns: dict[str, list] = {
            "item_uid": self.answers.items,
            "correct": self.correct.astype(int).tolist(),
            "difficulty": ["NA" if math.isnan(value) else value for value in self.difficulty.tolist()],
        }
        return self._file("accuracy", columns)

    def _file(self, name: str, columns: dict[str, list]) -> dict[str, bytes]:
        count = len(columns["item_uid"])
        who = {"task": [self.study.task] * count, "model": [self.answers.system] * count}
        return {f"{self.stem}_{name}.csv": csv_text(who | columns).encode()}

    def _accuracy(self, items: np.ndarray) -> dict[str, Any]:
        """Measure the accuracy on these items, and how it goes with their difficulty."""
        correct, difficulty = self.correct[items].astype(float), self.difficulty[items]
        known = ~np.isnan(difficulty)
        return {
            "accuracy": float(correct.mean()),
            "chance": float(self.chance[items].mean()),
            "items": len(items),
            "tied_items": int(self.tied[items].sum()),
            "difficulty_correlation": pearson(correct[known], difficulty[known]),
        }


class Agreement(Correctness):
    """This also scores how far the system lies from the human rows whose item it has."""

    def __init__(self, study: Study, answers: Answers, beta: float | None, per_bin: bool) -> None:
        super().__init__(study, answers)
        assert study.human
        self.human, self.fitted, self.per_bin = study.human, beta is None, per_bin
        place = {item: row for row, item in enumerate(answers.items)}
        places = np.fromiter(map(place.get, study.human.items, repeat(-1)), int)
        self.rows = np.flatnonzero(places >= 0)
        if not len(self.rows):
            raise CognivalError(
                f"'{answers.system}' scores none of the items that people answered in {study.dataset}, "
                f"such as '{study.human.items[0]}'."
            )
        with recording() as remarks:
            if lacking := len(study.human.items) - len(self.rows):
                remark(f"'{answers.system}' has no scores for {lacking:,} human rows of {study.dataset}.")
        self.notes += remarks
        self.item, self.bins = places[self.rows], _at(study.human.bins, self.rows)
        human = self._proportions()
        self.parts = rows_by_key(self.bins) if per_bin else {ONE_BIN: np.arange(len(self.rows))}
        self.beta, self.d_kl = {}, np.empty(len(self.rows))
        for name, part in self.parts.items():
            used, items = np.unique(self.item[part], return_inverse=True)
            scores = answers.scores[used]
            self.beta[name] = fit_beta(scores, human[part], items) if beta is None else beta
            self.d_kl[part] = kl_divergence(human[part], softmax(scores, self.beta[name])[items])
        offered = np.isfinite(answers.scores)[self.item] | (human > 0)
        self.uniform_d_kl = kl_divergence(human, offered / offered.sum(axis=1, keepdims=True))
        # Where people's rare choices are not listed, a row sums to less than 1, and its own copy is below 0.
        self.own_d_kl = kl_divergence(human, human / human.sum(axis=1, keepdims=True).clip(1e-12))

    def _proportions(self) -> np.ndarray:
        """Cut people's rows to the scores' options. The table may end in options that nobody chose."""
        human, options = self.human.values[self.rows], self.answers.scores.shape[1]
        if options > human.shape[1]:
            raise CognivalError(
                f"'{self.answers.system}' scores {options} options, "
                f"but {self.study.dataset} has {human.shape[1]}."
            )
        if (beyond := human[:, options:].any(axis=1)).any():
            raise CognivalError(
                f"'{self.answers.system}' scores {options} options, but people chose a later one for "
                f"the item '{self.answers.items[self.item[beyond.argmax()]]}' of {self.study.dataset}."
            )
        return human[:, :options]

    def scored(self, question: Question) -> list[Scores]:
        """Score all rows, or each bin alone."""
        return [self._score(question, name, part) for name, part in self.parts.items()]

    def _score(self, question: Question, name: str, part: np.ndarray) -> Scores:
        """Score the rows at the places in `part`."""
        human, rows = self.human, self.rows[part]
        items, bins = _at(human.items, rows), _at(human.bins, rows)
        by_bin = rows_by_key(bins)
        listed_bins = [*human.bins, *human.empty_bins]
        extras = {
            "beta": self.beta[name],
            "beta_at_bound": self.fitted and self.beta[name] in (MIN_BETA, MAX_BETA),
            **self._accuracy(self.item[part] if self.per_bin else np.arange(len(self.correct))),
            "mean_d_kl_by_bin": {label: float(self.d_kl[part[of]].mean()) for label, of in by_bin.items()},
            "perfect_score": float(self.own_d_kl[part].mean()),
            "citation": self.study.citation,
        }
        result, record = score_items(
            question,
            system=self.answers.system,
            feature=name,
            metric="mean_d_kl",
            items=list(map(" / ".join, zip(items, bins, strict=True))),
            groups=_at(human.groups, rows) if human.groups else items,
            credit=self.d_kl[part],
            baseline_credit=self.uniform_d_kl[part],
            higher_is_better=False,
            coverage=len(rows) / (listed_bins.count(name) if self.per_bin else len(listed_bins)),
            extras=extras | self.answers.extras,
        )
        result.layer, result.notes = self.answers.layer, list(self.notes)
        return Scores(result, record)

    def files(self) -> dict[str, bytes]:
        """Make the original's two files."""
        columns: dict[str, list] = {
            "item_uid": _at(self.answers.items, self.item),
            "ability_bin": self.bins,
            "D_KL": self.d_kl.tolist(),
        }
        return self._file("d_kl", columns) | super().files()


def _at(labels: list[str], places: np.ndarray) -> list[str]:
    return [labels[place] for place in places.tolist()]
