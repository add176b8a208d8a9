"""This module holds the benchmark of `task minimal-pairs`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from cognival.core import progress
from cognival.core.errors import listed
from cognival.core.parameters import Help
from cognival.core.scores import Scores
from cognival.evaluations.grammar.accuracy import Subtest, score_parts
from cognival.evaluations.grammar.paradigms import AGREEMENT_FILE, Paradigm, read_agreement, read_paradigms
from cognival.evaluations.grammar.sentence_task import TIE, SentenceTask, StartToken, file_named, joint_name
from cognival.models.base import Model
from cognival.stats.ranks import pearson

CHANCE = 0.5
FEWEST_PARADIGMS = 3
"""Fewer points always lie on a line."""


@dataclass(kw_only=True)
class MinimalPairs(SentenceTask):
    """This benchmark asks whether a model finds each good sentence likelier than its bad one.

    A causal model is scored by summed log-probability, a masked one by pseudo-log-likelihood. A tie earns
    half. Each file is a paradigm, and the last row is the mean of the paradigms.
    """

    name = "minimal-pairs"

    items: Annotated[
        list[str] | None, Help("Files or folders of good and bad sentences.", "blimp", complete="paths")
    ] = None
    first: Annotated[
        int | None, Help("Keep the first pairs of each paradigm.", "all", aliases=("num_samples",), minimum=1)
    ] = None
    columns: Annotated[
        list[str] | None, Help("The columns of the good and the bad sentences.", "found by their names")
    ] = None
    agreement: Annotated[
        Path | None,
        Help(
            "A table of people's agreement by paradigm.",
            "BLiMP's, if it is beside the files",
            complete="paths",
        ),
    ] = None
    start_token: StartToken = True

    def score_sentences(self, models: Sequence[Model]) -> list[Scores]:
        sets = self.workspace.all_data(["blimp"] if self.items is None else self.items, self.name)
        paradigms = read_paradigms([data.path for data in sets], self.columns, self.first)
        people = self._people(paradigms)
        about = {"citation": sets[0].citation}
        return [
            each
            for model in models
            for each in self._score(model, joint_name(sets), paradigms, people, about)
        ]

    def _people(self, paradigms: Sequence[Paradigm]) -> dict[str, float]:
        """Return people's agreement on those paradigms for which it is known."""
        tables = {
            folder: read_agreement(path)
            for folder in {paradigm.path.parent for paradigm in paradigms}
            if (path := self.agreement or file_named(folder, AGREEMENT_FILE))
        }
        people = {}
        for paradigm in paradigms:
            table = tables.get(paradigm.path.parent, {})
            if (share := table.get(paradigm.uid, table.get(paradigm.name))) is not None:
                people[paradigm.name] = share
        if tables and (unknown := [each.name for each in paradigms if each.name not in people]):
            progress.remark(f"People's agreement is not given for {listed(unknown)}.")
        return people

    def _score(
        self,
        model: Model,
        name: str,
        paradigms: Sequence[Paradigm],
        people: dict[str, float],
        about: dict[str, Any],
    ) -> list[Scores]:
        """Score one model on each paradigm, and overall."""
        sentences = [(sentence,) for paradigm in paradigms for pair in paradigm.pairs for sentence in pair]
        surprisals, method = self.read(model, sentences, start_token=self.start_token, masked_too=True)
        parts, rows = [], []
        for paradigm in paradigms:
            nats = np.array([surprisals[good,] + surprisals[bad,] for good, bad in paradigm.pairs])
            margin = nats[:, 1] - nats[:, 0]
            credit = np.where(abs(margin) <= TIE, CHANCE, margin > 0)
            extras = {"ties": int((credit == CHANCE).sum()), "human_level": people.get(paradigm.name)}
            items = [str(number) for number in range(1, len(credit) + 1)]
            question = self.question(paradigm.name, paradigm.pairs, self.start_token)
            parts.append(Subtest(question, items, credit, CHANCE, extras | about | method))
            rows += [
                {"paradigm": paradigm.name, "pair": item, "sentence_good": pair[0], "sentence_bad": pair[1]}
                | {"surprisal_good": own[0], "surprisal_bad": own[1], "credit": earned}
                for item, pair, own, earned in zip(
                    items, paradigm.pairs, nats.tolist(), credit.tolist(), strict=True
                )
            ]
        self.write(model, rows)
        extras = {"ties": sum(part.extras["ties"] for part in parts)} | _beside_people(parts, people)
        question = self.question(name, [part.question for part in parts])
        return score_parts(question, model.name, parts, extras | about | method)


def _beside_people(parts: Sequence[Subtest], people: dict[str, float]) -> dict[str, Any]:
    """Give people's mean agreement, if it is known for all paradigms, and its correlation with accuracy."""
    known = [part for part in parts if part.question.dataset in people]
    accuracy = np.array([part.credit.mean() for part in known])
    agreement = np.array([people[part.question.dataset] for part in known])
    return {
        "human_level": float(agreement.mean()) if len(known) == len(parts) else None,
        "human_correlation": pearson(accuracy, agreement) if len(known) >= FEWEST_PARADIGMS else None,
    }
