"""The signals of epochs, whichever file they come from: one output for each channel at each time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cognival.core.errors import CognivalError, listed, unknown_name
from cognival.core.options import Modality, SourceOptions
from cognival.core.progress import remark
from cognival.core.recordings import Sensors, epoch_column
from cognival.io.tables import UNNAMED, Table, TextColumn
from cognival.sources.columns import Measures

MAX_CELLS = 1_000_000_000


@dataclass(frozen=True)
class Epoched:
    """These are a table with a row for each epoch, and the epochs' signals."""

    table: Table
    values: np.ndarray
    """epochs x channels x times"""
    channels: list[str]
    times: np.ndarray
    positions: Mapping[str, np.ndarray]
    """Where known, each channel's place: to the right, to the front and upwards, in any one unit."""
    modality: Modality
    trials: list[str]
    """Each epoch's number in its recording, counting those that were dropped."""
    bad: list[str]
    """The channels that were left out for being bad or empty."""
    others: Sequence[str] = ()
    """The table's columns that say nothing of an epoch as a whole."""

    def measures(self, table: Table, taken: set[str], options: SourceOptions) -> Measures:
        """Make the measures of these rows of its table. Numbers that are not `taken` become covariates."""
        channels = self._chosen(options.get("features"))
        values = self.values[np.ix_(self.table.lines.searchsorted(table.lines), np.array(channels))]
        times = self.times
        if "window" in options:
            values, times = self._averaged(values, options["window"])
        features = [epoch_column(self.channels[channel], time) for channel in channels for time in times]
        covariates = {}
        for name in table.columns:
            if name not in taken and name not in self.others and not name.startswith(UNNAMED):
                try:
                    covariates[name] = table.numbers(name)
                except CognivalError as error:
                    if not isinstance(error, TextColumn):
                        remark(f"{error} So the column cannot be a control.", warning=True)
        by_column = np.vstack([values.reshape(len(table), -1).T, *covariates.values()], dtype=float)
        by_column[np.isinf(by_column)] = np.nan
        return Measures(features, list(covariates), by_column)

    def trials_of(self, table: Table) -> list[str]:
        """Give the numbers of these rows of its table."""
        return [self.trials[row] for row in self.table.lines.searchsorted(table.lines)]

    @property
    def sensors(self) -> Sensors:
        """Flatten the head around its crown, so that distances from there are kept."""
        if not self.positions:
            return {}
        points = np.array(list(self.positions.values()), float)
        fit, _, rank, _ = np.linalg.lstsq(
            np.column_stack([2 * points, np.ones(len(points))]), np.square(points).sum(1)
        )
        right, front, up = (points - fit[:3] if rank == 4 else points).T  # Around the centre of their sphere.
        radius, angle = np.arctan2(np.hypot(right, front), up) / (np.pi / 2), np.arctan2(front, right)
        flat = np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]).round(4).tolist()
        return {name: (x, y) for name, (x, y) in zip(self.positions, flat, strict=True)}

    def _chosen(self, names: list[str] | None) -> list[int]:
        """Find the channels that `features=` names, in any case. A bad one stays out."""
        bad = set(map(str.lower, self.bad))
        if names and not (names := [name for name in names if name.lower() not in bad]):
            raise CognivalError(
                f"{self.table.origin}: every channel in features= is bad or empty ({listed(self.bad)}). "
                "Name another too, or leave this file out."
            )
        places = {name.lower(): place for place, name in enumerate(self.channels)}
        if unknown := [name for name in names or () if name.lower() not in places]:
            raise unknown_name(
                "channel", unknown[0], self.channels, f"(Among the good ones of {self.table.origin}.)"
            )
        return list(dict.fromkeys(places[name.lower()] for name in names or self.channels))

    def _averaged(self, values: np.ndarray, window: list[float]) -> tuple[np.ndarray, np.ndarray]:
        """Average over a window, with both its ends. The result stands at the window's middle."""
        first, last = self.times[[0, -1]]
        slack = 1.001 * np.diff(self.times).min(initial=last - first)
        if len(window) != 2 or not first - slack <= window[0] <= window[1] <= last + slack:
            raise CognivalError(
                f"window= takes a start and an end in seconds, and the epochs of {self.table.origin} "
                "run from "
                f"{first:g} to {last:g}."
            )
        inside = (self.times >= window[0] - 1e-6) & (self.times <= window[1] + 1e-6)
        if not inside.any():
            raise CognivalError(f"{self.table.origin} has no sample from {window[0]:g} to {window[1]:g} s.")
        remark(
            f"  Each channel is the mean of its {inside.sum()} samples from {window[0]:g} to {window[1]:g} s."
        )
        return values[:, :, inside].mean(2, keepdims=True), np.array([np.mean(window)])


def check_size(origin: str, shape: Sequence[int]) -> None:
    """Refuse epochs x channels x times beyond the limit, before they are read."""
    if np.prod(shape, dtype=float) > MAX_CELLS:
        raise CognivalError(
            f"{origin} has more than the limit of {MAX_CELLS:,} values. Resample or crop the epochs first."
        )
