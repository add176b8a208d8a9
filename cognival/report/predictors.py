"""What a reading-time study reports: the likelihood gained, perplexity, slopes and the course of training."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePath

from cognival.core.grouping import grouped
from cognival.core.scores import Result
from cognival.report import predictor_charts
from cognival.report.charts import Curve, lines
from cognival.report.columns import slope_rows
from cognival.report.findings import Contest, Findings, place_name
from cognival.report.model import INTERVAL, Block, Figure, ReportTable, Section
from cognival.report.predictor_charts import Interval
from cognival.results.ranking import Standing

MOST_PANELS = 6
MOST_SLOPES = 12
"""In one panel."""
DELTA_LL = "Δ log-likelihood per word"


def predictors_section(findings: Findings) -> Section:
    """Show, for each modality, what its named predictors and its checkpoints give."""
    sections = []
    for contest in findings.contests:
        few = [result for result in contest.results if result.slopes]
        places = grouped(few, lambda result: (result.source, result.feature))
        blocks = [*_checkpoints(contest), *_likelihoods(contest, places), *_slopes(contest, places)]
        if blocks:
            sections.append(Section(contest.title, blocks))
    return Section("Predictors", sections)


def _checkpoints(contest: Contest) -> Iterator[Figure]:
    """Draw a line for each folder of checkpoints."""
    results = {result.system: result for result in contest.results}
    courses: dict[str, dict[int, Standing]] = defaultdict(dict)
    for standing in contest.standings:
        result = results[standing.embedding]
        if (step := result.extras.get("step")) is not None:
            before, _, after = standing.embedding.rpartition(str(step))
            courses[f"{before.rstrip('0')}*{after}"][step] = standing
    courses = {name: course for name, course in courses.items() if len(course) > 1}
    if not courses:
        return
    series = {
        PurePath(name).name if len(courses) == 1 else name: Curve.of(course.items())
        for name, course in courses.items()
    }
    caption = f"{contest.title}: {contest.metric} over the course of training, with its {INTERVAL}."
    yield Figure(f"{contest.name}-checkpoints", caption, lines({contest.heading: series}, "Step"))


def _likelihoods(contest: Contest, places: list[list[Result]]) -> Iterator[Block]:
    """Show the likelihood that each model gains, and draw it against perplexity where several have one."""
    rivals = [
        [result for result in own if result.perplexity and result.delta_ll is not None] for own in places
    ]
    points = {
        _title(own[0]): {
            each.system: (
                each.perplexity or 0,
                Interval(each.delta_ll or 0, each.delta_ll_low, each.delta_ll_high),
            )
            for each in own
        }
        for own in [own for own in rivals if len(own) > 1][:MOST_PANELS]
    }
    if points:
        caption = (
            f"{contest.title}: each model's perplexity on the scored words against the held-out "
            "log-likelihood "
            f"that its surprisal gains over the controls, with its {INTERVAL}.{_only_first(places)}"
        )
        yield Figure(
            f"{contest.name}-perplexity", caption, predictor_charts.against_perplexity(points, DELTA_LL)
        )
    headings = {
        "embedding": "Predictor",
        "source": "Source",
        "feature": "Feature",
        "words": "Words",
        "delta_ll": DELTA_LL,
        "delta_ll_low": INTERVAL,
        "perplexity": "Perplexity",
        "p_value": "p",
    }
    if rows := [result.to_row() for own in places[:MOST_PANELS] for result in own]:
        caption = (
            f"{contest.title}: held-out log-likelihood gained over the controls, in "
            f"nats.{_only_first(places)}"
        )
        yield ReportTable(f"{contest.name}-likelihood", caption, headings, rows)


def _slopes(contest: Contest, places: list[list[Result]]) -> Iterator[Block]:
    """Draw the slopes of the best model on each source and feature, and list those of all."""
    panels = {}
    for own in places[:MOST_PANELS]:
        best = max(own, key=lambda result: result.score or 0)
        panels[f"{best.system}\n{_title(best)}"] = {
            f"{slope.predictor}, lag {slope.lag}" if slope.lag else slope.predictor: Interval(
                slope.value, slope.low, slope.high
            )
            for slope in (best.slopes or [])[:MOST_SLOPES]
        }
    if not panels:
        return
    is_log = any("transform" in result.extras for own in places for result in own)
    units = "the measure's units, or with transform=log its logarithm's" if is_log else "the measure's units"
    caption = f"{contest.title}: slopes in {units}, fitted beside the controls on all scored words"
    figure_caption = (
        f"{caption}, for the model with the highest gain, with their {INTERVAL}.{_only_first(places)}"
    )
    yield Figure(f"{contest.name}-slopes", figure_caption, predictor_charts.slopes(panels))
    headings = {
        "embedding": "Model",
        "source": "Source",
        "feature": "Feature",
        "predictor": "Predictor",
        "lag": "Lag",
        "value": "Slope",
        "value_low": INTERVAL,
    }
    rows = slope_rows([result.to_row() for own in places[:MOST_PANELS] for result in own])
    rows = [row | {"value_low": row["low"], "value_high": row["high"]} for row in rows]
    table = ReportTable(f"{contest.name}-slopes", f"{caption}.{_only_first(places)}", headings, rows)
    yield Section("All slopes", [table], folded=len(rows) > MOST_SLOPES)


def _title(result: Result) -> str:
    return place_name(result.source.removeprefix(f"{result.modality}_"), result.feature)


def _only_first(places: list[list[Result]]) -> str:
    if len(places) <= MOST_PANELS:
        return ""
    return f" These are the first {MOST_PANELS} of {len(places):,} sources and features; `results` has all."
