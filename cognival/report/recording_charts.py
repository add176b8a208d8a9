"""The charts of recordings: time courses, scalp maps, slices and regions."""

from collections.abc import Mapping
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from cognival.report.canvas import FAINT, GREY, INK, chart, legend_below, name_rows, panels, series_style
from cognival.report.charts import DASHED, ROW_INCHES

GAIN_LABEL = "Gain in R²"
MOST_SLICES, SLICES_ACROSS = 15, 5
SCALP_PIXELS = 120


class Course(NamedTuple):
    """A course has, for each time, a gain with its bounds, and whether some channel is significant then."""

    times: np.ndarray
    gain: np.ndarray
    low: np.ndarray
    high: np.ndarray
    significant: np.ndarray


@chart
def time_course(courses: Mapping[str, Course]) -> Figure:
    """Draw each model's gain over time with its band, and a row of marks for its significant times."""
    figure, (axes,) = panels(1, (4.6, 2.1))
    entries: list[tuple[str, Artist]] = []
    for number, (name, course) in enumerate(courses.items()):
        style = series_style(number)
        (line,) = axes.plot(
            course.times, course.gain, markevery=max(1, len(course.times) // 12), markersize=3, **style
        )
        axes.fill_between(
            course.times, course.low, course.high, color=style["color"], alpha=0.18, linewidth=0
        )
        marked = course.times[course.significant]
        height = np.full(len(marked), 0.03 + 0.035 * number)
        axes.plot(
            marked, height, "s", color=style["color"], markersize=3, transform=axes.get_xaxis_transform()
        )
        entries.append((name, line))
    bottom, top = axes.get_ylim()
    axes.set(xlabel="Seconds", ylabel=GAIN_LABEL, ylim=(bottom - (top - bottom) * 0.05 * len(courses), top))
    axes.axhline(0, **DASHED)
    if axes.get_xlim()[0] < 0 < axes.get_xlim()[1]:
        axes.axvline(0, color=GREY, linewidth=0.8)
    legend_below(figure, entries)
    return figure


@chart
def scalp_map(places: np.ndarray, gains: np.ndarray, significant: np.ndarray) -> Figure:
    """Draw the head from above. Between channels, each counts by its nearness."""
    figure, (axes,) = panels(1, (2.3, 2.3))
    radius = max(1, 1.05 * np.hypot(*places.T).max())
    x, y = np.meshgrid(*[np.linspace(-radius, radius, SCALP_PIXELS)] * 2)
    nearness = (
        1 / (np.square(x[..., None] - places[:, 0]) + np.square(y[..., None] - places[:, 1]) + 0.06) ** 3
    )
    extent = (-radius, radius, -radius, radius)
    image = axes.imshow(nearness @ gains / nearness.sum(-1), origin="lower", extent=extent, **_colours(gains))
    image.set_clip_path(Circle((0, 0), radius, transform=axes.transData))
    axes.add_patch(Circle((0, 0), radius, fill=False, color=INK, clip_on=False))
    axes.plot(
        radius * np.array([-0.12, 0, 0.12]), radius * np.array([0.993, 1.13, 0.993]), color=INK, linewidth=1
    )
    axes.plot(*places[~significant].T, ".", color=INK, markersize=2.5)
    axes.plot(*places[significant].T, "o", color="white", markeredgecolor=INK)
    axes.set(xlim=(-1.15 * radius, 1.15 * radius), ylim=(-1.15 * radius, 1.15 * radius))
    axes.set_axis_off()
    _colour_bar(figure, image)
    return figure


@chart
def slice_mosaic(gains: np.ndarray, significant: np.ndarray, affine: np.ndarray) -> Figure:
    """Draw horizontal slices through a volume, whichever way its axes are stored. NaN is outside the mask."""
    order = _axes_in_space(affine)
    directions = np.sign(affine[range(3), order]).astype(int)
    flips = tuple(slice(None, None, step or 1) for step in directions)
    indices = np.indices(gains.shape, sparse=True)
    heights = np.broadcast_to(
        sum(map(np.multiply, affine[2, :3], indices, strict=True)) + affine[2, 3], gains.shape
    )
    inside = np.isfinite(gains).transpose(order)[flips]
    box = tuple(slice(own.min(), own.max() + 1) for own in np.nonzero(inside))
    gains, significant, heights = (
        each.transpose(order)[flips][box] for each in (gains, significant, heights)
    )
    # Of each slab, the slice with the highest gain stands for it, so that no peak falls between two.
    peaks = np.nan_to_num(gains, nan=-np.inf).max(axis=(0, 1))
    slabs = np.array_split(np.arange(len(peaks)), min(MOST_SLICES, len(peaks)))
    chosen = [slab[peaks[slab].argmax()] for slab in slabs]
    width, depth = (np.linalg.norm(affine[:3], axis=0)[order] * gains.shape)[:2]
    size = np.array([width, depth]) / max(width, depth) * (0.92 if len(chosen) > 2 else 2)
    figure, all_axes = panels(len(chosen), (size[0], size[1]), gap=(0.08, 0.25), across=SLICES_ACROSS)
    for axes, place in zip(all_axes, chosen, strict=True):
        image = axes.imshow(
            gains[..., place].T, origin="lower", aspect="auto", interpolation="nearest", **_colours(gains)
        )
        _outline(axes, significant[..., place] > 0)
        axes.set(title=f"z = {round(heights[..., place].mean())}", xticks=[], yticks=[], facecolor=GREY)
        axes.spines[:].set_visible(False)
    _colour_bar(figure, image)
    return figure


@chart
def against_ceilings(scores: Mapping[str, Mapping[str, float]], ceilings: Mapping[str, float]) -> Figure:
    """Draw a row for each region, with a bar up to its ceiling and a dot for each model."""
    figure, (axes,) = panels(1, (3.4, ROW_INCHES * len(ceilings) + 0.25))
    rows = np.arange(len(ceilings))
    bars = axes.barh(rows, list(ceilings.values()), 0.7, color=FAINT, edgecolor=GREY, linewidth=0.5)
    entries: list[tuple[str, Artist]] = []
    for number, (name, own) in enumerate(scores.items()):
        (dots,) = axes.plot(
            [own.get(region, np.nan) for region in ceilings], rows, linestyle="", **series_style(number)
        )
        entries.append((name, dots))
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set_xlabel("Pearson's r")
    name_rows(axes, list(ceilings))
    legend_below(figure, [*entries, ("Noise ceiling", bars[0])])
    return figure


def _axes_in_space(affine: np.ndarray) -> list[int]:
    """Say which of an image's axes runs to the right, which to the front and which upwards."""
    alignment = np.abs(affine[:3, :3]) / np.linalg.norm(affine[:3, :3], axis=0).clip(1e-12)
    return list(max(permutations(range(3)), key=lambda order: alignment[range(3), order].sum()))


def _colours(gains: np.ndarray) -> dict[str, Any]:
    """Choose a scale that is red for a gain, white at none and blue for a loss."""
    limit = max(float(np.nanmax(gains)), 0.01)
    return {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit}


def _colour_bar(figure: Figure, image: ScalarMappable) -> None:
    width, height = figure.get_size_inches()
    share = min(1.6 / height, 1)
    bar = figure.add_axes((1 + 0.15 / width, (1 - share) / 2, 0.1 / width, share))
    figure.colorbar(image, bar, label=GAIN_LABEL)


def _outline(axes: Axes, marked: np.ndarray) -> None:
    """Draw the edges between marked voxels and the others. `marked` is right x front."""
    padded = np.pad(marked, 1)
    upright = [[(x - 0.5, y - 1.5), (x - 0.5, y - 0.5)] for x, y in np.argwhere(padded[1:] != padded[:-1])]
    level = [
        [(x - 1.5, y - 0.5), (x - 0.5, y - 0.5)] for x, y in np.argwhere(padded[:, 1:] != padded[:, :-1])
    ]
    axes.add_collection(LineCollection(upright + level, colors="black", linewidths=0.7), autolim=False)
