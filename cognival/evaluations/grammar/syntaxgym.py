"""This module holds the benchmark of `task syntaxgym`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from cognival.core import progress
from cognival.core.errors import listed
from cognival.core.parameters import Help
from cognival.core.scores import Scores
from cognival.evaluations.grammar.accuracy import Subtest, score_parts
from cognival.evaluations.grammar.formulas import Region, value_of
from cognival.evaluations.grammar.sentence_task import SentenceTask, StartToken, joint_name
from cognival.evaluations.grammar.syntax_suites import Condition, SyntaxSuite, read_suites
from cognival.models.base import Model
from cognival.models.language.sentences import Sentence

UNPUBLISHED = ("fgd-embed3", "fgd-embed4", "nn-nv-rpl")
"""The suites that come with those of Hu et al. (2020), but are no part of their score."""
CHANCE_DRAWS = 100_000


@dataclass(kw_only=True)
class SyntaxGym(SentenceTask):
    """This benchmark tests predictions about a causal model's surprisal in the regions of sentences.

    An item is right if all its suite's formulas hold; a tie is wrong. The last row is the mean of the suites.
    """

    name = "syntaxgym"

    suites: Annotated[
        list[str] | None, Help("Files or folders of test suites.", "syntaxgym", complete="paths")
    ] = None
    start_token: StartToken = True

    def score_sentences(self, models: Sequence[Model]) -> list[Scores]:
        sets = self.workspace.all_data(["syntaxgym"] if self.suites is None else self.suites, self.name)
        suites = read_suites([data.path for data in sets])
        apart = [suite.name for suite in suites if suite.name in UNPUBLISHED]
        if not any(data.path.is_dir() for data in sets) or len(suites) - len(apart) < 2:
            apart = []
        if apart:
            progress.remark(f"As in Hu et al. (2020), the mean leaves out {listed(apart)}.")
        about = {"citation": sets[0].citation}
        return [
            each for model in models for each in self._score(model, joint_name(sets), suites, apart, about)
        ]

    def _score(
        self,
        model: Model,
        name: str,
        suites: Sequence[SyntaxSuite],
        apart: Sequence[str],
        about: dict[str, Any],
    ) -> list[Scores]:
        """Score one model on each suite, and overall."""
        sentences = [
            each.sentence for suite in suites for item in suite.items.values() for each in item.values()
        ]
        surprisals, method = self.read(model, sentences, start_token=self.start_token)
        parts, rows = [], []
        for suite in suites:
            bits = {
                region: np.array(
                    [_nats(item[region.condition], region, surprisals) for item in suite.items.values()]
                )
                / np.log(2)
                for region in suite.regions
            }
            credit = _holds(suite, bits).astype(float)
            question = self.question(suite.name, suite.formulas, suite.items, self.start_token)
            parts.append(
                Subtest(
                    question,
                    list(suite.items),
                    credit,
                    chance(suite),
                    about | method,
                    suite.name not in apart,
                )
            )
            rows += [
                {"suite": suite.name, "item": item, "condition": condition, "region": number}
                | {"text": text.strip(), "surprisal": nats, "credit": earned}
                for (item, conditions), earned in zip(suite.items.items(), credit.tolist(), strict=True)
                for condition, own in conditions.items()
                for number, text, nats in zip(
                    own.numbers, own.sentence, surprisals[own.sentence], strict=True
                )
            ]
        self.write(model, rows)
        question = self.question(name, [part.question for part in parts if part.counts_overall])
        return score_parts(question, model.name, parts, about | method)


def chance(suite: SyntaxSuite) -> float:
    """Estimate how often a suite's formulas hold if all regions' surprisals are drawn alike and at random."""
    draws = np.random.default_rng(0).normal(15, 4, (len(suite.regions), CHANCE_DRAWS))
    return round(float(_holds(suite, dict(zip(suite.regions, draws, strict=True))).mean()), 2)


def _holds(suite: SyntaxSuite, bits: Mapping[Region, np.ndarray]) -> np.ndarray:
    """Say for each item whether all formulas hold. Their numbers are in bits, as in SyntaxGym."""
    return np.logical_and.reduce(
        np.broadcast_arrays(*(value_of(formula, bits) for formula in suite.formulas))
    )


def _nats(condition: Condition, region: Region, surprisals: Mapping[Sentence, list[float]]) -> float:
    values = surprisals[condition.sentence]
    return sum(values) if region.number is None else values[condition.numbers.index(region.number)]
