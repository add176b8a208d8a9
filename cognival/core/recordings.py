"""What a brain recording has beyond a table: a clock for its samples, and a place for each output."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import chain

from cognival.core.errors import CognivalError, unknown_name

Sensors = dict[str, tuple[float, float]]
"""Where each channel lies on a flat map of the scalp: to the right and to the front, with the ears at ±1."""


@dataclass(frozen=True)
class ScanRun:
    """A run is a series of volumes at equal intervals. Its clock starts with the first."""

    name: str
    volumes: int
    tr: float
    """The seconds from one volume to the next."""
    timing: str
    """A hash of its words and their times. Only under the same timing can participants be compared."""


@dataclass(frozen=True)
class Scan:
    """A scan says when a source's words were presented. That source's rows of values are volumes."""

    runs: list[ScanRun]
    run_of_word: list[int]
    time_of_word: list[float | None]
    """The middle of each word, on the clock of its run. A word without a time is only context."""

    @property
    def volumes(self) -> int:
        return sum(run.volumes for run in self.runs)


@dataclass(frozen=True)
class VoxelGrid:
    """A voxel grid is the shape of one volume, and where it stands in the scanner or a template."""

    shape: tuple[int, int, int]
    affine: list[list[float]]
    space: int
    """NIfTI's code for the space that the affine leads to."""

    def matches(self, other: VoxelGrid) -> bool:
        """Say whether both have their voxels in the same places. Programs round an affine differently."""
        cells = zip(chain(*self.affine), chain(*other.affine), strict=True)
        return self.shape == other.shape and all(abs(ours - theirs) < 0.01 for ours, theirs in cells)


def epoch_column(channel: str, seconds: float) -> str:
    """Name the output that is one channel at one time, such as `Pz@0.38`."""
    return f"{channel}@{round(float(seconds), 6) + 0.0}"


def channel_and_time(column: str) -> tuple[str, float]:
    channel, _, seconds = column.rpartition("@")
    return channel, float(seconds)


def unknown_feature(name: str, known: Collection[str]) -> CognivalError:
    """Make the error for a feature that no source has. It may be a channel, which is many features."""
    if own := sorted(column for column in known if column.lower().startswith(f"{name.lower()}@")):
        return CognivalError(
            f"{name} is a channel, and cognitive-features= takes a channel at one time, such as {own[-1]}. "
            f"For all its times, give features=[{name}] with the files of the epochs."
        )
    return unknown_name("feature", name, known)


def voxel_column(i: int, j: int, k: int) -> str:
    """Name the output that is one voxel by its indices, such as `12_30_7`."""
    return f"{i}_{j}_{k}"


def voxel_indices(column: str) -> tuple[int, ...]:
    return tuple(map(int, column.split("_")))
