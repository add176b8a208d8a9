"""What a run found, in plain sentences. The shell, the library and the report all give this one answer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from cognival.core.grouping import grouped
from cognival.core.names import counted
from cognival.core.options import Criteria
from cognival.core.scores import Result
from cognival.evaluations.encoding.experiments import Config
from cognival.results.outputs import significant_places
from cognival.results.ranking import ALL, Comparison, Leaderboard, Standing, compare, leaderboard
from cognival.results.verdicts import Verdicts, panel_verdicts
from cognival.results.wording import CORRECTIONS, contest_title, joined, metric_name, system_names

MOST_SCORES = 3
"""So many systems have their scores given. The others are only named."""
MOST_NAMES = 4
PRECISION = 3
PAPER_CAVEAT = (
    "The paper protocol's test responds to the scale of the vectors, so even noise can pass it. "
    "An R² below 0 is worse than predicting the mean."
)
SWEEP_CAVEAT = "The highest of several layers flatters its model; layer=best chooses on training data."


@dataclass(frozen=True)
class Point:
    """A point is what was found in one modality or task by one metric, or over `all` modalities."""

    modality: str
    metric: str
    title: str
    text: str


@dataclass(frozen=True)
class Answer:
    """An answer has a point for each modality, then one over all, and what a reader must know of them."""

    points: list[Point]
    caveats: list[str]

    def __str__(self) -> str:
        return "\n".join([*(f"{point.title}: {point.text}" for point in self.points), *self.caveats])

    __repr__ = __str__


def answer(verdicts: Verdicts, precision: int = PRECISION, board: Leaderboard | None = None) -> Answer:
    """Say what beats the controls and by how much, what is ahead, and what cannot be told apart.

    `board` is the leaderboard of these verdicts, where the caller has it already.
    """
    return _AnswerWriter(verdicts, board or leaderboard(verdicts, with_r2=False), precision).answer()


def comparison_answer(rows: Sequence[Comparison], criteria: Criteria) -> Answer:
    """Say what the rows of `compare` show: which of the two is ahead on average, and in how many tests."""
    points = []
    for mean in [row for row in rows if row.source == ALL] or rows:
        own = [row for row in rows if row.source != ALL and mean.modality in (ALL, row.modality)]
        own = [row for row in own if row.metric == mean.metric]
        margin = f"{metric_name(mean.metric)} is {_margin(mean, PRECISION)}"
        if mean.better:
            text = f"{mean.better} is ahead of {mean.b if mean.better == mean.a else mean.a}"
        else:
            text = f"{mean.a} and {mean.b} cannot be told apart"
        text += f"{' on average' if len(own) > 1 else ''}; the difference in {margin}."
        if len(own) > 1:
            a, b = (sum(row.better == name for row in own) for name in (mean.a, mean.b))
            text += f" Of {len(own)} single tests, {mean.a} wins {a} and {mean.b} {b}."
        points.append(
            Point(mean.modality, mean.metric, contest_title(mean.modality, mean.metric, rows), text)
        )
    return Answer(points, [f"{_level(criteria)} The intervals are not corrected."])


class _AnswerWriter:
    """This writes the sentences of one answer."""

    def __init__(self, verdicts: Verdicts, board: Leaderboard, precision: int) -> None:
        self.verdicts, self.board, self.precision = verdicts, board, precision
        self.scored = [result for result in verdicts.results if result.record]
        self.examples = {result.system: result for result in self.scored}
        self.panels = panel_verdicts(verdicts)
        self.compare = cache(lambda a, b: compare(verdicts, a, b, only_means=True))
        self.has_overall = any(standing.modality == ALL for standing in board.standings)

    def answer(self) -> Answer:
        contests = grouped(self.scored, lambda result: (result.modality, result.metric))
        points = [self._point(results[0].modality, results) for results in contests]
        if self.has_overall:
            points.append(self._point(ALL, self.scored))
        return Answer(points, self._caveats())

    def _point(self, modality: str, results: list[Result]) -> Point:
        metric = results[0].metric
        standings = [
            each for each in self.board.standings if (each.modality, each.metric) == (modality, metric)
        ]
        sentences = ["Too few items were scored for a summary."]
        if standings:
            is_brief = self.has_overall and modality != ALL
            sentences = self._scores(standings, results, 1 if is_brief else MOST_SCORES)
            if modality != ALL:
                sentences += [*self._panels(results), *self._places(standings[0].embedding, results)]
            sentences += self._lead(standings)
        return Point(modality, metric, contest_title(modality, metric, self.scored), " ".join(sentences))

    def _scores(self, standings: list[Standing], results: list[Result], most: int) -> list[str]:
        """Give the scores of the best that pass a test, or else the leader's, and the verdicts of all."""
        passing = [each for each in standings if each.significant != 0] or standings[:1]
        layers = grouped(passing, lambda each: self.examples[each.embedding].embedding)
        given = [best for best, *_ in layers[:most]]
        sentences = [self._score(standing, results) for standing in given]
        rest = [standing for standing in standings if standing not in given]
        for own in grouped(rest, lambda each: None if each.significant is None else each.significant > 0):
            passes, is_plural = own[0].significant, len(own) > 1
            verdict = self._verdict(passes, results, [each.embedding for each in own])
            if passes and any(each.significant != each.hypotheses for each in own):
                verdict += " in some tests" if is_plural else f" in {passes} of {own[0].hypotheses} tests"
            names = self._names(own, "and")
            sentences.append(f"{re.sub('^layers ', 'Layers ', names)} {verdict}.")
        return sentences

    def _score(self, standing: Standing, results: list[Result]) -> str:
        verdict = self._verdict(standing.significant, results, [standing.embedding])
        if standing.significant is not None and standing.hypotheses > 1:
            verdict += f" in {standing.significant or 'any'} of {standing.hypotheses} tests"
        name = f"{'mean ' if standing.hypotheses > 1 else ''}{metric_name(standing.metric)}"
        score = _with_interval(standing.score, standing.score_low, standing.score_high, self.precision)
        if results[0].is_task and standing.baseline_score is not None:
            score += f" against {standing.baseline_score:z.{self.precision}f}"
        if not results[0].higher_is_better:
            score += ", where lower is better"
        return f"{standing.embedding} {verdict}; its {name} is {score}."

    def _verdict(self, significant: int | None, results: list[Result], systems: list[str]) -> str:
        """Say how these systems fared against what they must beat."""
        is_plural = len(systems) > 1
        if significant is None:
            return f"{'have' if is_plural else 'has'} no baselines to be tested against"
        verb, rival = self._feat([result for result in results if result.system in systems])
        if significant:
            return f"{verb if is_plural else verb + 's'} {rival}"
        return f"{'are' if is_plural else 'is'} not shown to {verb} {rival}"

    def _feat(self, results: list[Result]) -> tuple[str, str]:
        """Name what a significant result has done, as a verb and its object."""
        if results[0].is_task:
            return "beat", "the baseline"
        if results[0].protocol == "paper":
            return "beat", "random vectors"
        if not results[0].is_gain:  # Format 1 tested the calibrated protocol so.
            return "beat", "random vectors and the mean"
        settings, pairs = self.verdicts.run.settings, {(each.embedding, each.source) for each in results}
        experiments = settings.experiments if isinstance(settings, Config) else []
        own = [each for each in experiments if (each.embedding, each.source) in pairs]
        if own and all(each.standard_controls == "none" and not each.controls for each in own):
            return "predict", "better than the mean"
        return "add", "to the controls"

    def _panels(self, results: list[Result]) -> list[str]:
        """Name the data sets in which only the participants together show a gain."""
        panels = grouped(results, lambda result: (result.system, result.dataset, result.feature))
        pooled = [
            panel[0]
            for panel in panels
            if self.panels.get((panel[0].system, panel[0].dataset, panel[0].feature))
            and not any(result.significant for result in panel)
        ]
        if not pooled:
            return []
        places = [
            f"{joined(system_names(own), MOST_NAMES)} in {own[0].dataset}"
            for own in grouped(pooled, lambda result: result.dataset)
        ]
        return [f"Only the participants together show a gain for {joined(places, MOST_NAMES)}."]

    def _places(self, leader: str, results: list[Result]) -> list[str]:
        """Say where and when in a few recordings the leader is significant."""
        run = self.verdicts.run
        own = [
            result
            for result in results
            if result.system == leader
            and run.provenance.sources.get(result.source, {}).get("unit") in ("epoch", "volume")
        ]
        if len(own) > MOST_SCORES:
            return []
        places = ((result, significant_places(run.record(result), self.verdicts.criteria)) for result in own)
        return [f"In {result.source}, {leader} is significant {place}." for result, place in places if place]

    def _lead(self, standings: list[Standing]) -> list[str]:
        """Say whom the best system is ahead of, and whom it cannot be told from."""
        leader, *others = standings
        if leader.rank is None:
            return ["The models share no scored items, so they are not ranked."]
        leads = {other.embedding: self._supported_lead(leader, other) for other in others}
        behind = [other for other in others if leads[other.embedding]]
        level = [other for other in others if not leads[other.embedding]]
        parts = []
        if len(behind) == 1 and (row := leads[behind[0].embedding]):
            parts.append(f"is ahead of {behind[0].embedding} by {_margin(row, self.precision)}")
        elif behind:
            parts.append(f"is ahead of {self._names(behind, 'and')}")
        if level:
            parts.append(f"cannot be told apart from {self._names(level, 'or')}")
        subject = f"On average, {leader.embedding}" if leader.hypotheses > 1 else leader.embedding
        return [f"{subject} {', but '.join(parts)}."] if parts else []

    def _supported_lead(self, leader: Standing, other: Standing) -> Comparison | None:
        """Return the row of `compare` that puts the leader ahead, if the leaderboard does so too.

        The two can disagree: one corrects for the pairs of systems, and the other for the modalities.
        """
        if other.embedding in leader.tied_with:
            return None
        for row in self.compare(leader.embedding, other.embedding):
            if (row.modality, row.metric, row.better) == (leader.modality, leader.metric, leader.embedding):
                return row
        return None

    def _names(self, standings: list[Standing], joint: str) -> str:
        return joined(system_names([self.examples[each.embedding] for each in standings]), MOST_NAMES, joint)

    def _caveats(self) -> list[str]:
        results, criteria, caveats = self.verdicts.results, self.verdicts.criteria, []
        if missing := len(results) - len(self.scored):
            caveats.append(
                f"No score for {missing:,} of {counted(len(results), 'hypothesis', 'hypotheses')}."
            )
        if any(result.protocol == "paper" for result in self.scored):
            caveats.append(PAPER_CAVEAT)
        if any(result.sweep for result in self.scored):
            caveats.append(SWEEP_CAVEAT)
        if self.board.leaves_items_out:
            caveats.append("These scores are on the items that all the models share.")
        if self.scored:
            caveats.append(_level(criteria))
        return caveats


def _level(criteria: Criteria) -> str:
    return f"Tests are at p ≤ {criteria.alpha:g}, with {CORRECTIONS[criteria.correction]}."


def _margin(row: Comparison, precision: int) -> str:
    """Write a difference with its interval: as a distance if one is ahead, else as a less b."""
    sign = -1 if row.better and row.difference < 0 else 1
    if row.difference_low is None or row.difference_high is None:
        return _with_interval(sign * row.difference, None, None, precision)
    low, high = sorted([sign * row.difference_low, sign * row.difference_high])
    return _with_interval(sign * row.difference, low, high, precision)


def _with_interval(value: float, low: float | None, high: float | None, precision: int) -> str:
    text = f"{value:z.{precision}f}"
    return text if low is None else f"{text} (95% CI {low:z.{precision}f} to {high:z.{precision}f})"
