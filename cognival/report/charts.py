"""The charts. Each takes numbers and names, and returns a `Chart`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cognival.core.scores import GAIN, Result
from cognival.report.canvas import (
    BLUE,
    FAINT,
    GREEN,
    GREY,
    INK,
    VERMILION,
    chart,
    label,
    legend_below,
    name_rows,
    panels,
    series_style,
)
from cognival.results.ranking import Standing

ROW_INCHES = 0.23
TITLE_LETTERS = 28
NAMED_OUTPUTS = 12
DASHED: dict[str, Any] = {"color": INK, "linewidth": 0.8, "linestyle": "--"}
"""The style of a line that marks zero, or a perfect prediction."""


class Curve(NamedTuple):
    """A curve is one line of a chart, with or without a band."""

    x: Sequence[int]
    y: Sequence[float | None]
    low: Sequence[float | None] = ()
    high: Sequence[float | None] = ()

    @classmethod
    def of(cls, points: Iterable[tuple[int, Result | Standing]]) -> Curve:
        """Join the scores at these places, from left to right, with their intervals as the band."""
        x, scored = zip(*sorted(points, key=lambda point: point[0]), strict=True)
        return cls(
            x, *([getattr(each, name) for each in scored] for name in ("score", "score_low", "score_high"))
        )


@chart
def standings_chart(standings: Sequence[Standing], metric: str) -> Figure:
    """Draw each system's score and interval. Its references are beside it, or in a panel of R²."""
    is_gain, rows = standings[0].metric == GAIN, np.arange(len(standings))
    size = (1.75 if is_gain else 3.3, ROW_INCHES * len(standings) + 0.25)
    figure, all_axes = panels(2 if is_gain else 1, size, gap=(0.3, 0))
    first, last = all_axes[0], all_axes[-1]

    def column(name: str) -> np.ndarray:
        return np.array([getattr(standing, name) for standing in standings], float)

    first.hlines(rows, column("score_low"), column("score_high"), color=BLUE, linewidth=1.6, zorder=3)
    entries: dict[str, Artist] = {}
    for axes, name, field, marker, colour in (
        (first, "Model", "score", "o", BLUE),
        (last, "Model", "r2", "o", BLUE),
        (last, "Baseline", "baseline_score", "x", GREY),
        (last, "Controls", "control_r2", "D", VERMILION),
        (last, "Noise ceiling", "ceiling_r2", "^", GREEN),
    ):
        if np.isfinite(column(field)).any():
            (entries[name],) = axes.plot(column(field), rows, marker, color=colour, zorder=3)
            entries[name].set(fillstyle="full" if colour == BLUE else "none", markersize=5.5)
    for axes in all_axes:
        guide_lines(axes, len(rows))
        name_rows(axes, [standing.embedding for standing in standings], shown=axes is first)
        if standings[0].metric in ("r2", GAIN):
            zero = axes.axvline(0, **DASHED)
            entries |= {} if is_gain else {"Training mean": zero}
    for row, standing in enumerate(standings):
        last.text(1.03, row, standing.significance or "", va="center", transform=last.get_yaxis_transform())
    if any(standing.significance for standing in standings):
        last.text(1.03, 1.01, "significant", color=GREY, size=7.5, va="bottom", transform=last.transAxes)
    last.set_xlabel("R² alone")
    first.set_xlabel(label(metric))
    legend_below(figure, list(entries.items()))
    return figure


@chart
def heat_map(
    values: np.ndarray,
    texts: np.ndarray,
    rows: Sequence[str],
    columns: Sequence[str],
    reach: float,
) -> Figure:
    """Draw a table, whose colours diverge from zero up to ±`reach`. Each cell shows its text."""
    cell = max(0.44, 0.066 * max(map(len, texts.flat)) + 0.03)
    figure, (axes,) = panels(1, (cell * len(columns), 0.2 * len(rows)))
    # The darkest colours are left out, so that dark text stays readable on all.
    colours = colormaps["RdBu"](np.interp(values, (-reach, reach), (0.2, 0.8)))
    colours[np.isnan(values)] = 1
    axes.pcolormesh(
        np.arange(len(columns) + 1) - 0.5, np.arange(len(rows) + 1) - 0.5, colours, ec="white", lw=0.6
    )
    for (row, column), text in np.ndenumerate(texts):
        axes.text(column, row, text, size=7, ha="center", va="center_baseline", in_layout=False)
    for column, name in enumerate(columns):
        axes.text(column - 0.1, -0.8, label(name, 30), rotation=40, rotation_mode="anchor", va="center")
    name_rows(axes, rows)
    axes.set_axis_off()
    return figure


@chart
def strips(
    values: Mapping[str, Mapping[str, Sequence[float]]], systems: Sequence[str], metric: str
) -> Figure:
    """Draw a panel for each data set, in which each system has a row of dots."""
    size = (2.1 if len(values) > 1 else 3.3, ROW_INCHES * len(systems) + 0.2)
    figure, all_axes = panels(len(values), size, gap=(0.4, 0.85), across=2)
    for place, (axes, (title, by_system)) in enumerate(zip(all_axes, values.items(), strict=True)):
        dots = [
            (score, systems.index(system) + offset)
            for system, scores in by_system.items()
            for score, offset in zip(scores, np.linspace(-0.25, 0.25, len(scores) + 2)[1:-1], strict=True)
        ]
        axes.plot(*zip(*dots, strict=True), "o", color=BLUE, markersize=3.5, alpha=0.6, markeredgewidth=0)
        axes.axvline(0, **DASHED)
        guide_lines(axes, len(systems))
        name_rows(axes, systems, shown=place % 2 == 0)
        axes.set(title=label(title, 34), xlabel=label(metric))
    return figure


@chart
def scatters(pairs: Sequence[tuple[str, np.ndarray, np.ndarray]]) -> Figure:
    """Draw a panel for each title, with its observed and predicted values."""
    figure, all_axes = panels(len(pairs), (1.55, 1.55) if len(pairs) > 1 else (2.6, 2.2), gap=(0.65, 0.95))
    for axes, (title, observed, predicted) in zip(all_axes, pairs, strict=True):
        opacity = float(np.clip(15 / np.sqrt(len(observed)), 0.1, 0.8))
        # As an image, so that the file's size does not grow with the words.
        axes.plot(observed, predicted, ".", color=BLUE, mew=0, alpha=opacity, rasterized=True)
        ends = [observed.min(), observed.max()]
        axes.plot(ends, ends, **DASHED)
        axes.set(title=panel_title(title), xlabel="Observed")
    all_axes[0].set_ylabel("Predicted")
    return figure


@chart
def output_scores(scores: Sequence[tuple[str, Sequence[str], np.ndarray]], metric: str) -> Figure:
    """Draw a panel for each title, with the names of its outputs and their scores."""
    figure, all_axes = panels(len(scores), (1.55, 1.3) if len(scores) > 1 else (4.2, 1.5), gap=(0.65, 0.95))
    for axes, (title, names, r2) in zip(all_axes, scores, strict=True):
        places, named = np.arange(1, len(r2) + 1), len(names) <= NAMED_OUTPUTS
        axes.plot(
            places, r2, ".", color=BLUE, mew=0, markersize=9 if named else 4.5, rasterized=len(r2) > 500
        )
        axes.axhline(0, **DASHED)
        if named:
            axes.set_xticks(places, [label(name, 16) for name in names], rotation=90)
        axes.set(title=panel_title(title), xlabel="" if named else "Column")
    all_axes[0].set_ylabel(metric)
    return figure


@chart
def lines(series: Mapping[str, Mapping[str, Curve]], across: str, share: str = "", up: str = "") -> Figure:
    """Draw a panel for each measure, with a line for each name. The measure `share` runs from 0 to 1.

    Where all panels show one score, `up` names it. They then share their scale, and mark its zero.
    """
    figure, all_axes = panels(len(series), (1.45, 1.45) if len(series) > 1 else (4.2, 2.2), gap=(0.7, 0.95))
    names = list(dict.fromkeys(name for own in series.values() for name in own))
    entries: dict[str, Artist] = {}
    for place, (axes, (measure, own)) in enumerate(zip(all_axes, series.items(), strict=True)):
        if up and place:
            axes.sharey(all_axes[0])
        for name, line in own.items():
            style = series_style(names.index(name))
            (entries[name],) = axes.plot(line.x, np.array(line.y, float), **style)
            if line.low:
                low, high = np.array([line.low, line.high], float)
                axes.fill_between(line.x, low, high, color=style["color"], alpha=0.15, linewidth=0)
        if measure == share:
            axes.set_ylim(-0.05, 1.05)
        axes.xaxis.set_major_locator(MaxNLocator(5 if len(series) > 1 else 13, integer=True, min_n_ticks=1))
        axes.set(xlabel=across, **{"title" if up or len(series) > 1 else "ylabel": panel_title(measure)})
        if up:
            axes.axhline(0, **DASHED)
            axes.set_ylabel(label(up) if place % 3 == 0 else "")
    legend_below(figure, list(entries.items()))
    return figure


@chart
def training_curves(curves: Sequence[tuple[str, Sequence[Mapping[str, Sequence[float]]]]]) -> Figure:
    """Draw a panel for each title, with the losses of each of its folds."""
    figure, all_axes = panels(len(curves), (1.55, 1.1), gap=(0.65, 1.1))
    entries: dict[str, Artist] = {}
    for axes, (title, folds) in zip(all_axes, curves, strict=True):
        for key, name, colour, dashes in (
            ("loss", "Training loss", BLUE, "-"),
            ("validation_loss", "Validation loss", VERMILION, "--"),
        ):
            for losses in (np.array(fold[key], float) for fold in folds if key in fold):
                (line,) = axes.plot(
                    np.arange(1, len(losses) + 1), losses, dashes, color=colour, linewidth=0.8
                )
                line.set_marker("." if len(losses) == 1 else "")
                entries[name] = line
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
        axes.set(title=panel_title(title), xlabel="Epoch")
    legend_below(figure, list(entries.items()))
    return figure


def panel_title(text: str) -> str:
    """Shorten the lines of a title to the width of a small panel."""
    return "\n".join(label(line, TITLE_LETTERS) for line in text.split("\n", 2))


def guide_lines(axes: Axes, rows: int) -> None:
    axes.hlines(range(rows), 0, 1, color=FAINT, linewidth=0.6, zorder=0, transform=axes.get_yaxis_transform())
