"""The report of a `benchmark` run: the leaderboard with its figure, and the score cards."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure as Drawing

from cognival.core.names import counted
from cognival.core.options import DEFAULT_SUITE, TieOptions
from cognival.core.scores import Result
from cognival.core.suite_scores import OVERALL
from cognival.home.runs import Run
from cognival.io.catalogue import catalogue
from cognival.report.bibliography import with_labels
from cognival.report.canvas import (
    BLUE,
    GREY,
    VERMILION,
    chart,
    label,
    legend_below,
    name_rows,
    panels,
)
from cognival.report.charts import DASHED, ROW_INCHES, guide_lines
from cognival.report.folders import without_folders
from cognival.report.model import INTERVAL, Block, Bullets, Figure, Paragraph, Report, ReportTable, Section
from cognival.report.provenance import notes_table
from cognival.report.references import works_cited
from cognival.report.score_card import headline_titles, rank_range, short_names, standing
from cognival.results.board import Board, Place
from cognival.results.gathering import gather, labels_in
from cognival.results.verdicts import Verdicts

SCALE = (
    "A scaled score is 0 at the controls or at chance, and 1 at people or, where their score is not known, "
    "at a perfect score. A domain is the mean of its benchmarks, and the overall score that of the domains."
)


def suite_report(verdicts: Verdicts, precision: int) -> Report:
    """Put a run's models beside every other that is known by now."""
    run = verdicts.run
    assert run.suite
    entrants = gather(run.home, run.suite).entrants
    own, names = labels_in(run.suite, entrants), short_names([each.label for each in entrants])
    entrants = [replace(each, label=_without_folder(each.label, names[each.label])) for each in entrants]
    board = Board(run.suite, entrants, TieOptions())
    own = [_without_folder(name, names[name]) for name in own]
    shortened = without_folders(verdicts)
    sections = [
        _leaderboard_section(board, own),
        Section("Score cards", [_card(board, name, number) for number, name in enumerate(own, 1)]),
        _benchmarks_section(board),
        _sources_section(shortened),
        _repeat_section(board, shortened.run),
    ]
    about = [f"Run {run.id}", run.created[:10], f"suite {run.suite.title}"]
    about += [counted(len(entrants), "model")]
    return Report(f"cognival report: {run.configuration}", " · ".join(about), sections, precision)


@chart
def leaderboard_chart(board: Board, own: Sequence[str] = ()) -> Drawing:
    """Draw each model's scaled score and interval, over all and in each domain. `own` models stand out."""
    models, titles, names = board.models, headline_titles(board), short_names(board.models)
    size = (1.05 if len(titles) > 2 else 2.2, ROW_INCHES * len(models) + 0.1)
    figure, all_axes = panels(len(titles), size, gap=(0.28, 0.8), across=5)
    entries: dict[str, Any] = {}
    for number, (title, axes) in enumerate(zip(titles, all_axes, strict=True)):
        guide_lines(axes, len(models))
        entries["Controls or chance"] = axes.axvline(0, **DASHED)
        for row, place in enumerate(board.places[title][name] for name in models):
            if not place.rank or place.scaled is None:
                text: dict[str, Any] = {"color": GREY, "size": 7, "transform": axes.get_yaxis_transform()}
                axes.text(0.6, row, "not ranked", ha="center", va="center", backgroundcolor="white", **text)
                continue
            others = "Other models" if own else "Scaled score, with 95% interval"
            kind, colour = ("This run", VERMILION) if place.embedding in own else (others, BLUE)
            axes.hlines(row, *_scaled_interval(place), color=colour, linewidth=1.6, zorder=3)
            (entries[kind],) = axes.plot(place.scaled, row, "o", color=colour, zorder=3)
        axes.set_title(label(title, 20))
        name_rows(axes, [names[name] for name in models], shown=number % 5 == 0)
    legend_below(figure, sorted(entries.items(), reverse=True))
    return figure


def _scaled_interval(place: Place) -> np.ndarray:
    """Bring a place's interval onto the scale of its scaled score."""
    score, low, high, zero = np.array([place.score, place.score_low, place.score_high, place.controls], float)
    return (np.array([low, high]) - zero) * (
        (place.scaled or 0) / (score - zero) if score != zero else np.nan
    )


def _without_folder(name: str, short: str) -> str:
    """Keep a hub model's whole name, but not the author's folders."""
    return short if ":/" in name else name


def _leaderboard_section(board: Board, own: Sequence[str]) -> Section:
    titles = headline_titles(board)
    headings = {"embedding": "Model"}
    rows: list[dict[str, Any]] = [{"embedding": name} for name in board.models]
    for number, title in enumerate(titles):
        headings |= {f"scaled_{number}": title, f"rank_{number}": "Rank"}
        for row in rows:
            place = board.places[title][row["embedding"]]
            row |= {
                f"scaled_{number}": place.rank and place.scaled,
                f"rank_{number}": rank_range(place) or None,
            }
    ties = (
        f"A range of ranks holds the models that a paired test cannot tell apart ({board.ties.correction}, "
        f"alpha {board.ties.alpha:g}). A model is ranked on a mean only if it has every score in it."
    )
    return Section(
        "Leaderboard",
        [
            Bullets([("Rank", standing(board, name)) for name in own]),
            Figure("leaderboard", "Scaled scores, with 95% intervals.", leaderboard_chart(board, own)),
            ReportTable("leaderboard", "Scaled scores and ranks.", headings, rows),
            Paragraph(f"{SCALE} {ties}"),
        ],
    )


def _card(board: Board, name: str, number: int) -> ReportTable:
    places = [by_model[name] for by_model in board.places.values()]
    rows = [_row(place) | {"title": place.title} for place in places]
    headings = {"title": "Benchmark", "metric": "Metric", "score": "Score", "score_low": INTERVAL}
    headings |= {"controls": "Controls", "people": "People", "ranks": "Rank", "problem": "Not ranked"}
    return ReportTable(f"card-{number}", f"{name}.", headings, rows)


def _row(place: Place) -> dict[str, Any]:
    problem = place.problem and place.problem.partition(":")[0]  # The rest may name the author's folders.
    ranks = f"{rank_range(place)} of {place.ranked}" if place.rank else None
    return place.to_row() | {"ranks": ranks, "problem": problem}


def _benchmarks_section(board: Board) -> Section:
    headings = {"embedding": "Model", "score": "Score", "score_low": INTERVAL, "scaled": "Scaled"}
    headings |= {"coverage": "Coverage", "ranks": "Rank"}
    tables = []
    for number, slot in enumerate(board.suite.slots, 1):
        scored = [place for place in board.places[slot.name].values() if place.score is not None]
        scored.sort(key=lambda place: place.rank or len(scored) + 1)
        if scored:
            caption = f"{slot.name} ({scored[0].metric}). {slot.description}".strip()
            tables.append(ReportTable(f"benchmark-{number}", caption, headings, list(map(_row, scored))))
    return Section("Each benchmark", tables, folded=True)


def _sources_section(verdicts: Verdicts) -> Section:
    cited = {
        result.dataset: with_labels(citation)
        for result in verdicts.results
        if (citation := _citation(verdicts.run, result))
    }
    credit: Block = Bullets(list(cited.items())) if cited else Paragraph("No citation is on record.")
    return Section(
        "The data", [credit, *notes_table(verdicts.results), *works_cited(" ".join(cited.values()))]
    )


def _citation(run: Run, result: Result) -> str | None:
    """Find whom a result's data comes from. The shipped suite has only data from the catalogue."""
    listed = catalogue().task_data.get(result.dataset)
    if listed and run.suite and run.suite.name == DEFAULT_SUITE:
        return listed.citation
    return run.provenance.sources.get(result.source, result.extras).get("citation")


def _repeat_section(board: Board, run: Run) -> Section:
    rows = [{"name": place.embedding, "identity": place.revision} for place in board.places[OVERALL].values()]
    rows += [{"name": slot.name, "identity": slot.fingerprint} for slot in board.suite.slots]
    rows += [{"name": name, "identity": version} for name, version in run.provenance.versions.items()]
    caption = "Each model's revision, each benchmark's fingerprint, and the software's versions."
    return Section(
        "Repeating this run",
        [ReportTable("inputs", caption, {"name": "Name", "identity": "Identity"}, rows)],
        folded=True,
    )
