"""A run's verdicts and ranks, sorted as the report's sections need them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import msgspec

from cognival.core.grouping import grouped
from cognival.core.options import ALL_COLUMNS, Criteria
from cognival.core.scores import Result
from cognival.evaluations.encoding.experiments import Config, Experiment
from cognival.home.runs import Run, TaskSettings
from cognival.report.cells import format_cell
from cognival.report.model import feature_name
from cognival.results.answer import Answer, answer
from cognival.results.ranking import ALL, Comparison, Standing, complete_mean, leaderboard, mean_error
from cognival.results.verdicts import Verdicts
from cognival.results.wording import contest_title, joined, metric_name

FEATURE_LETTERS = 40
"""A merged row with a longer list of features names only the first."""
AVERAGED = (
    *("coverage", "score", "baseline_score"),
    *("r2", "control_r2", "r2_gain", "r", "r_normalised", "delta_ll", "ceiling_r2", "two_vs_two"),
)
ERRORS = ("mse", "mse_sd", "mean_mse", "baseline_mse")


@dataclass(frozen=True)
class Contest:
    """The systems that were scored in one modality by one metric."""

    name: str
    """Safe as part of a file name."""
    title: str
    results: list[Result]
    standings: list[Standing]
    comparisons: list[Comparison]

    @property
    def metric(self) -> str:
        return metric_name(self.results[0].metric)

    @property
    def heading(self) -> str:
        """The metric, as it starts a heading or labels an axis."""
        return self.metric[:1].upper() + self.metric[1:]

    @property
    def direction(self) -> str:
        return f"{'higher' if self.results[0].higher_is_better else 'lower'} is better"

    @property
    def baseline_heading(self) -> str:
        return f"Baseline {'R²' if self.results[0].is_gain else self.metric}"

    @cached_property
    def systems(self) -> list[str]:
        """Best first."""
        ranked = [standing.embedding for standing in self.standings]
        return list(dict.fromkeys([*ranked, *(result.system for result in self.results)]))


@dataclass(frozen=True)
class Findings:
    """Findings are all that the sections of one report are written from."""

    run: Run
    criteria: Criteria
    precision: int
    results: list[Result]
    """Judged, and with those that have no score."""
    contests: list[Contest]
    overall: Contest | None
    answer: Answer
    _fittings: dict[object, Mapping[str, Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, verdicts: Verdicts, precision: int) -> Findings:
        """Rank the judged results, and sort them by modality."""
        results, board = verdicts.results, leaderboard(verdicts)
        scored = [result for result in results if result.record]

        def contest(modality: str, own: list[Result]) -> Contest:
            key = modality, own[0].metric
            title = contest_title(*key, scored)
            return Contest(
                re.sub(r"\W+", "-", title.lower()),
                title,
                own,
                [each for each in board.standings if (each.modality, each.metric) == key],
                [each for each in board.comparisons if (each.modality, each.metric) == key],
            )

        groups = grouped(scored, lambda result: (result.modality, result.metric))
        overall = contest(ALL, scored) if any(each.modality == ALL for each in board.standings) else None
        contests = [contest(own[0].modality, own) for own in groups]
        found = answer(verdicts, precision, board)
        return cls(verdicts.run, verdicts.criteria, precision, results, contests, overall, found)

    @property
    def protocol(self) -> str:
        return self.results[0].protocol

    @property
    def is_gain(self) -> bool:
        """Whether the scores and verdicts are those of the gain over controls."""
        return self.results[0].is_gain

    @property
    def task(self) -> str | None:
        """The task's name, if the run is a task's."""
        return self.run.settings.task if isinstance(self.run.settings, TaskSettings) else None

    @property
    def experiments(self) -> list[Experiment]:
        return self.run.settings.experiments if isinstance(self.run.settings, Config) else []

    @cached_property
    def scored(self) -> list[Result]:
        return [result for result in self.results if result.record]

    def unit(self, result: Result) -> str:
        """Say what a row of a result's source is, such as a word or a sentence."""
        return self.run.provenance.sources.get(result.source, {}).get("unit", "word")

    def experiment(self, result: Result) -> Experiment:
        """Return the options under which a result of an encoding run was scored."""
        return self._experiments[result.embedding, result.source]

    def fitting(self, result: Result) -> Mapping[str, Any]:
        """Return the stored details of a result that was fitted like this one: reading all takes seconds."""
        options = repr(msgspec.structs.asdict(self.experiment(result)) | {"source": ""})
        # Whether a table is voxel-scale shows only in its own details.
        table = result.dataset if result.feature == ALL_COLUMNS else None
        if (
            key := (options, result.grouping, result.story_order, self.unit(result), table)
        ) not in self._fittings:
            self._fittings[key] = self.run.record(result).details
        return self._fittings[key]

    @cached_property
    def fittings(self) -> list[Mapping[str, Any]]:
        """The details of each way of fitting."""
        for result in [] if self.task else self.scored:
            self.fitting(result)
        return list(self._fittings.values())

    @cached_property
    def _experiments(self) -> dict[tuple[str, str], Experiment]:
        return {(each.embedding, each.source): each for each in self.experiments}

    def number(self, value: float | None) -> str:
        return format_cell("score", value, self.precision)


def panel_name(result: Result) -> str:
    """Name the source or, for a participant, the data set."""
    return result.source if result.participant is None else result.dataset


def place_name(source: str, feature: str) -> str:
    return source if feature in (ALL_COLUMNS, "all") else f"{source} · {feature}"


def measure_name(result: Result) -> str:
    """Name a source or data set with its feature, without the modality that the section has in its title."""
    return place_name(panel_name(result).removeprefix(f"{result.modality}_"), result.feature)


def merged(results: Sequence[Result]) -> dict[str, Any]:
    """Merge hypotheses into one row of means and a count. A mean of p-values or bounds would mean nothing."""
    verdicts = [result.significant for result in results if result.significant is not None]
    features = list(dict.fromkeys(result.feature for result in results))
    named = 8 if len(", ".join(features)) <= FEATURE_LETTERS else 2
    return {name: complete_mean([getattr(result, name) for result in results]) for name in AVERAGED} | {
        **{name: mean_error(results, name) for name in ERRORS},
        "embedding": results[0].system,
        "source": panel_name(results[0]),
        "feature": features[0] if len(features) == 1 else joined(list(map(feature_name, features)), named),
        "hypotheses": len(results),
        "significance": f"{sum(verdicts)}/{len(verdicts)}" if verdicts else None,
        "share_significant": sum(verdicts) / len(verdicts) if verdicts else None,
    }
