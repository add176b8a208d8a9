"""The charts of a few named predictors."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from cognival.report.canvas import BLUE, chart, label, legend_below, name_rows, panels, series_style
from cognival.report.charts import DASHED, ROW_INCHES, panel_title


class Interval(NamedTuple):
    """An interval is a value with its bounds, which are None where too few rows are independent."""

    value: float
    low: float | None
    high: float | None


@chart
def against_perplexity(points: Mapping[str, Mapping[str, tuple[float, Interval]]], measure: str) -> Figure:
    """Draw a panel for each title, in which each model stands at its perplexity and its measure."""
    figure, all_axes = panels(len(points), (1.55, 1.55) if len(points) > 1 else (3.6, 2.2), gap=(0.7, 0.95))
    names = list(dict.fromkeys(name for own in points.values() for name in own))
    entries: dict[str, Artist] = {}
    for axes, (title, own) in zip(all_axes, points.items(), strict=True):
        for name, (perplexity, interval) in own.items():
            style = series_style(names.index(name))
            value, low, high = np.array(interval, float)
            axes.vlines(perplexity, low, high, color=style["color"], linewidth=1)
            (entries[name],) = axes.plot(perplexity, value, linestyle="", **style)
        axes.axhline(0, **DASHED)
        perplexities = [perplexity for perplexity, _ in own.values()]
        if max(perplexities) > 10 * min(perplexities):
            axes.set_xscale("log")
            axes.xaxis.set(
                major_formatter=LogFormatter(), minor_formatter=LogFormatter(minor_thresholds=(0, 0))
            )
        axes.set(title=panel_title(title), xlabel="Perplexity")
    all_axes[0].set_ylabel(measure)
    legend_below(figure, list(entries.items()))
    return figure


@chart
def slopes(values: Mapping[str, Mapping[str, Interval]]) -> Figure:
    """Draw a panel for each title, with a row for each of its slopes."""
    rows = max(map(len, values.values()))
    figure, all_axes = panels(len(values), (3.0, ROW_INCHES * rows + 0.25), gap=(0, 0.95), across=1)
    for axes, (title, own) in zip(all_axes, values.items(), strict=True):
        value, low, high = np.array(list(own.values()), float).T
        axes.hlines(range(len(own)), low, high, color=BLUE, linewidth=1.6)
        axes.plot(value, range(len(own)), "o", color=BLUE)
        axes.axvline(0, **DASHED)
        name_rows(axes, list(own))
        axes.set(title="\n".join(map(label, title.split("\n", 1))), xlabel="Slope")
    return figure
