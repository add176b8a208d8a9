"""A sweep over a model's layers, drawn for each measure."""

from collections.abc import Iterator, Sequence

from cognival.core.grouping import grouped
from cognival.core.scores import Result
from cognival.report.charts import Curve, lines
from cognival.report.findings import Contest, Findings, measure_name
from cognival.report.model import INTERVAL, Figure
from cognival.results.ranking import Standing, leaderboard
from cognival.results.verdicts import Verdicts

PANELS_A_FIGURE = 12


def layer_figures(findings: Findings, contest: Contest) -> Iterator[Figure]:
    """Draw a panel for each source and feature, with a line and a band for each model."""
    swept = [result for result in contest.results if result.sweep]
    panels = [
        (
            measure_name(panel[0]).replace(" · ", "\n", 1),
            {own[0].embedding: _course(findings, own) for own in grouped(panel, lambda each: each.embedding)},
        )
        for panel in grouped(swept, measure_name)
    ]
    caption = f"{contest.title}: {contest.metric} by layer, for each measure. The band is its {INTERVAL}."
    if any(result.participant is not None for result in swept):
        caption += " Participants are averaged."
    caption += " The peak is picked with hindsight, so it flatters the model a little."
    for number, start in enumerate(range(0, len(panels), PANELS_A_FIGURE), 1):
        chart = lines(dict(panels[start : start + PANELS_A_FIGURE]), "Layer", up=contest.heading)
        yield Figure(f"{contest.name}-layers" + (f"-{number}" if number > 1 else ""), caption, chart)


def _course(findings: Findings, results: list[Result]) -> Curve:
    """Give one model's score and interval at each layer. Participants are pooled as in the leaderboard."""
    layers = {result.system: result.layer or 0 for result in results}
    points: Sequence[tuple[int, Result | Standing]] = [(layers[each.system], each) for each in results]
    if len(results) > len(layers):
        standings = leaderboard(Verdicts(findings.run, findings.criteria, results)).standings
        points = [(layers[each.embedding], each) for each in standings]
    return Curve.of(points)
