"""A section for each modality: the models against their references, by source, and against each other."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import product
from typing import NamedTuple

import numpy as np

from cognival.core.grouping import grouped
from cognival.report import charts
from cognival.report.cells import format_cell
from cognival.report.findings import Contest, Findings, measure_name, merged, panel_name
from cognival.report.model import INTERVAL, Block, Figure, ReportTable, Section
from cognival.report.sweeps import layer_figures

# What one page holds.
CHART_ROWS = 34
MAP_ROWS = 36
MAP_COLUMNS = 15

REFERENCES = {"the controls": "control_r2", "noise ceiling": "ceiling_r2"}
TASK_REFERENCES = {"the baseline": "baseline_score"}
"""Further columns of a heat map. No model has a space in its name."""


class _Cell(NamedTuple):
    """A cell of a heat map shows a value with a mark after it."""

    value: float
    mark: str = ""
    advantage: float = np.nan
    """What decides its colour: above 0 is better, whichever way the metric runs. NaN has none."""


Cells = dict[tuple[str, str], _Cell]
"""By row and column."""


def modality_section(findings: Findings, contest: Contest) -> Section:
    """Show one modality's layers and standings, its scores by source and its pairwise tests."""
    blocks = list(_standings(contest))
    if contest is not findings.overall:
        blocks = [*layer_figures(findings, contest), *blocks, *_by_source(findings, contest)]
    return Section(contest.title, [*blocks, *_comparisons(findings, contest)])


def _comparisons(findings: Findings, contest: Contest) -> list[Block]:
    if not contest.comparisons:
        return []
    systems, metric = contest.systems, contest.metric
    blocks: list[Block] = []
    if 2 < len(systems) <= MAP_COLUMNS + 1:
        cells = {
            (pair.a, pair.b): _Cell(
                pair.difference, "*" if pair.significant else "", _sign(contest) * pair.difference
            )
            for pair in contest.comparisons
        }
        caption = (
            f"{contest.title}: the row's {metric} less the column's; {contest.direction}. "
            "Blue means that the row is the better, and * marks a significant difference."
        )
        name = f"{contest.name}-pairs"
        blocks += _heat_maps(findings, name, caption, cells, systems[:-1], systems[1:])
    headings = {
        "a": "A",
        "b": "B",
        "difference": f"Difference in {metric}",
        "difference_low": INTERVAL,
        "p_value": "p",
        "p_adjusted": "Adjusted p",
        "significant": "Significant",
    }
    caption = (
        f"{contest.title}: A less B ({contest.direction}), on the items that all the models share. "
        "The test is paired and two-sided, and p is adjusted over the pairs of this table."
    )
    table = ReportTable(
        f"{contest.name}-pairs", caption, headings, [asdict(pair) for pair in contest.comparisons]
    )
    return [*blocks, Section("Pairwise comparisons", [table], folded=len(systems) > 4)]


def _standings(contest: Contest) -> Iterator[Block]:
    if not contest.standings:
        return
    caption = f"{contest.title}: {contest.metric} with its {INTERVAL}; {contest.direction}."
    is_task = contest.results[0].is_task
    if not is_task and contest.standings[0].baseline_score is not None:
        caption += " The baseline is random vectors."
    axis = f"{contest.heading} ({contest.direction})" if is_task else contest.heading
    for suffix, part in _parts(len(contest.standings), CHART_ROWS):
        chart = charts.standings_chart(contest.standings[part], axis)
        yield Figure(f"{contest.name}-scores{suffix}", caption, chart)
    headings = {
        "rank": "Rank",
        "embedding": "Model",
        "score": contest.heading,
        "score_low": INTERVAL,
        "r2": "R² alone",
        "baseline_score": contest.baseline_heading,
        "control_r2": "Controls R²",
        "ceiling_r2": "Noise ceiling",
        **({} if contest.results[0].is_gain else {"mse": "MSE", "baseline_mse": "Baseline MSE"}),
        "coverage": "Coverage",
        "significance": "Significant",
    }
    caption = f"{contest.title}: each model beside its references, with significant/total hypotheses."
    if "mse" in headings and contest.standings[0].mse is not None:
        caption += " MSE is the mean over hypotheses, in the sources' own units."
    yield ReportTable(
        f"{contest.name}-scores", caption, headings, [asdict(each) for each in contest.standings]
    )


def _by_source(findings: Findings, contest: Contest) -> Iterator[Figure]:
    """Draw each model's score on each source and feature, where there are several."""
    is_task = contest.results[0].is_task
    known = TASK_REFERENCES if is_task else REFERENCES
    cells: Cells = {}
    for own in grouped(contest.results, lambda result: (panel_name(result), result.feature, result.system)):
        row, place = merged(own), measure_name(own[0])
        mark = "*" if row["share_significant"] == 1 else "°" if row["share_significant"] else ""
        neutral = (row["baseline_score"] or 0) if is_task else 0
        cells[place, own[0].system] = _Cell(row["score"], mark, _sign(contest) * (row["score"] - neutral))
        if own[0].system == contest.systems[0]:
            cells |= {(place, name): _Cell(row[key]) for name, key in known.items() if row[key] is not None}
    places = list(dict.fromkeys(place for place, _ in cells))
    if len(places) == 1:
        return
    references = [name for name in known if any(column == name for _, column in cells)]
    caption = (
        f"{contest.title}: {contest.metric} by source and feature, each on the model's own items; "
        f"{contest.direction}. Blue is better than {'the baseline' if is_task else 'zero'}, and red is worse."
    )
    if any(result.significant is not None for result in contest.results):
        caption += " * marks a significant result."
    if any(result.participant is not None for result in contest.results):
        caption += " Participants are averaged: * is significant in all of them, and ° in some."
    if references and not is_task:
        caption += f" The uncoloured references are R², on the items of {contest.systems[0]}."
    columns = contest.systems + references
    yield from _heat_maps(findings, f"{contest.name}-sources", caption, cells, places, columns)


def _sign(contest: Contest) -> int:
    return 1 if contest.results[0].higher_is_better else -1


def _heat_maps(
    findings: Findings, name: str, caption: str, cells: Cells, rows: Sequence[str], columns: Sequence[str]
) -> Iterator[Figure]:
    advantages = np.full((len(rows), len(columns)), np.nan)
    texts = np.full(advantages.shape, "", object)
    for (i, row), (j, column) in product(enumerate(rows), enumerate(columns)):
        if (row, column) in cells:
            value, mark, advantages[i, j] = cells[row, column]
            decimals = min(findings.precision, 4) if abs(value) < 100 else 0
            texts[i, j] = format_cell("score", float(value), decimals) + mark
    # Scores next to zero stay pale, and an R² far below it does not wash out the rest.
    reach = float(np.clip(np.nanmax(np.abs(advantages)), 0.02, np.inf if findings.task else 1))
    for (down, own_rows), (across, own_columns) in product(
        _parts(len(rows), MAP_ROWS), _parts(len(columns), MAP_COLUMNS)
    ):
        part = own_rows, own_columns
        chart = charts.heat_map(advantages[part], texts[part], rows[own_rows], columns[own_columns], reach)
        yield Figure(name + down + across, caption, chart)


def _parts(length: int, most: int) -> list[tuple[str, slice]]:
    """Cut a long list into even parts, each with a suffix for its figure's name."""
    number = -(-length // most)
    size = -(-length // number)
    return [
        (f"-{part + 1}" if number > 1 else "", slice(part * size, (part + 1) * size))
        for part in range(number)
    ]
