"""The look that all charts share, and their way from matplotlib to SVG."""

import io
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial, wraps
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D, BboxTransformFrom, offset_copy

from cognival.report.cells import cut

# Okabe and Ito's colours, which stay apart under colour blindness. Markers tell series apart as well.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
INK, GREY, FAINT = "#1c2530", "#707880", "#e3e6ea"
COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, INK)
MARKERS = "os^DvPX*<>p"
LONGEST_LABEL = 44

STYLE: dict[Any, Any] = {
    "font.size": 8.5,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.parse_math": False,  # A word such as $x$ is not a formula.
    "svg.fonttype": "none",  # Text stays text, in any script that the viewer has a font for.
    "svg.hashsalt": "cognival",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.titlesize": 8,
    "axes.titley": 1.0,
    "axes.formatter.limits": (-4, 5),
    "axes.formatter.useoffset": False,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.4,
    "legend.handletextpad": 0.4,
    "lines.markersize": 4.5,
    "lines.linewidth": 1.2,
}


@dataclass(frozen=True)
class Chart:
    """A chart is drawn only when it is needed: as a matplotlib figure, or as SVG."""

    draw: Callable[[], Figure]

    def figure(self) -> Figure:
        """Draw it on a figure that holds all its labels."""
        with _styled():
            figure = self.draw()
            _grow_to_fit(figure)
        return figure

    @cached_property
    def svg(self) -> str:
        text = io.StringIO()
        with _styled():
            self.figure().savefig(text, format="svg", dpi=200, metadata={"Date": None})
        return text.getvalue()


def chart[**P](draw: Callable[P, Figure]) -> Callable[P, Chart]:
    """Make a function that draws a figure return a `Chart` of it."""

    @wraps(draw)
    def deferred(*args: P.args, **kwargs: P.kwargs) -> Chart:
        return Chart(partial(draw, *args, **kwargs))

    return deferred


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _grow_to_fit(figure: Figure) -> None:
    """Resize a figure to what is drawn on it. The axes keep their size in inches."""
    bounds = figure.get_tightbbox().padded(0.06)
    to_new = Affine2D().scale(*figure.get_size_inches()) + BboxTransformFrom(bounds)
    anchors = [
        each.get_bbox_to_anchor().transformed(figure.transFigure.inverted()) for each in figure.legends
    ]
    figure.set_size_inches(bounds.width, bounds.height)
    for axes in figure.axes:
        axes.set_position(axes.get_position().transformed(to_new))
    for legend, anchor in zip(figure.legends, anchors, strict=True):
        legend.set_bbox_to_anchor(anchor.transformed(to_new))


def panels(
    number: int, size: tuple[float, float], gap: tuple[float, float] = (0.75, 0.95), across: int = 3
) -> tuple[Figure, list[Axes]]:
    """Make a figure with axes in rows. Their size and the gaps are in inches; labels lie outside."""
    across = min(number, across)
    width = across * (size[0] + gap[0]) - gap[0]
    height = math.ceil(number / across) * (size[1] + gap[1]) - gap[1]
    figure = Figure((width, height), dpi=72)
    FigureCanvasSVG(figure)
    for place in range(number):
        row, column = divmod(place, across)
        left, top = column * (size[0] + gap[0]), height - row * (size[1] + gap[1])
        axes = figure.add_axes((left / width, (top - size[1]) / height, size[0] / width, size[1] / height))
        for axis, inches in ((axes.xaxis, size[0] / 0.55), (axes.yaxis, size[1] / 0.33)):
            axis.set_major_locator(MaxNLocator(max(2, round(inches)), steps=[1, 2, 5, 10]))
    return figure, figure.axes


def label(text: str, longest: int = LONGEST_LABEL) -> str:
    return cut(text, longest)


def name_rows(axes: Axes, names: Sequence[str], shown: bool = True) -> None:
    """Write a name beside each row, from the top. Plain texts are several times as quick as ticks."""
    axes.set(ylim=(len(names) - 0.5, -0.5), yticks=[])
    beside = offset_copy(axes.get_yaxis_transform(), axes.figure.figure, x=-0.07)
    for row, name in enumerate(names if shown else []):
        axes.text(0, row, label(name), ha="right", va="center", transform=beside)


def legend_below(figure: Figure, entries: Sequence[tuple[str, Artist]]) -> None:
    names = [label(name) for name, _ in entries]
    across = max(1, int(5.2 / (0.4 + 0.065 * max(map(len, names)))))
    place = (0.5, -0.45 / figure.get_figheight())
    handles = [handle for _, handle in entries]
    figure.legend(handles, names, loc="upper center", bbox_to_anchor=place, ncols=across)


def series_style(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}
