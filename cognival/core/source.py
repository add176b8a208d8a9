"""Human measurements, one row for each word, sentence or moment."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cognival.core.errors import CognivalError
from cognival.core.keys import FileOrder, KeyColumn, Keys, SharedOrder
from cognival.core.options import Modality
from cognival.core.recordings import Scan, Sensors, VoxelGrid
from cognival.core.stimuli import Stimuli


@dataclass(frozen=True)
class Source:
    """A source is one table of measurements: a participant's, or a whole data set's."""

    name: str
    """Such as `eeg_n400`, or `fmri_brennan-0` for one participant."""
    dataset: str
    """The name without the participant."""
    modality: Modality
    words: Stimuli
    columns: list[str]
    values: np.ndarray
    """Rows x columns; NaN where a cell is missing. In running text, a whole row may be."""
    joint: bool
    """Whether the columns are predicted together, as the feature ALL_DIM."""
    items: list[str]
    """Identifies each row among participants: the word, or in running text its group and position."""
    groups: list[str] | None = None
    """In running text, each row's sentence or text. Rows are sorted by group, then position."""
    story_order: bool = False
    participant: str | None = None
    shared_columns: bool = True
    """Whether a column measures the same thing in every participant. Randomly drawn voxels do not."""
    covariates: dict[str, np.ndarray] = field(default_factory=dict)
    """The table's other numeric columns, which may serve as controls."""
    about: dict[str, str] = field(default_factory=dict)
    """For the report: `origin`, `sha256`, the options of its import, and any `citation` and `licence`."""
    notes: list[str] = field(default_factory=list)
    """What was read and set aside when it was imported. Its results carry these."""
    keys: Keys | None = None
    """Format 1 stored none."""
    file_order: FileOrder | None = None
    """A mean has none, and neither has a source of format 1."""
    shared_order: SharedOrder | None = None
    ceilings: dict[str, float] = field(default_factory=dict)
    """By column, the highest correlation to expect, where the data's owners have published it."""
    sensors: Sensors | None = None
    """It is set for epochs, whose columns are channels at times. It has the channels whose place is known."""
    grid: VoxelGrid | None = None
    """It is set where the columns are the voxels of an image."""
    scan: Scan | None = None
    """It is set for a time series. Then `values` has a row for each volume, and all else is by word."""

    @property
    def are_epochs(self) -> bool:
        """Whether its rows are epochs, even if no channel's place is known."""
        return self.sensors is not None

    @cached_property
    def is_measured(self) -> np.ndarray:
        """Whether each row has a value in some column. In a time series, every word counts."""
        if self.scan:
            return np.ones(len(self.items), bool)
        return ~np.isnan(self.values).all(axis=1)

    @cached_property
    def samples(self) -> list[str]:
        """Identify each row of `values` among participants: by its item, or by its run and volume."""
        if not self.scan:
            return self.items
        repeats: Counter[str] = Counter()
        samples: list[str] = []
        for run in self.scan.runs:
            repeats[run.timing] += 1
            samples += (f"{run.timing}/{repeats[run.timing]}:{volume}" for volume in range(run.volumes))
        return samples

    @property
    def row_keys(self) -> Keys:
        """Its keys or, where none were stored, its words and items."""
        items = (KeyColumn.of("item", self.items),) if self.groups and not self.keys else ()
        return self.keys or Keys(KeyColumn.of("word", self.words.words), items)

    def rows_in_file_order(self) -> np.ndarray:
        """List the rows as they first came in the data set's files, or else as they stand."""
        return np.argsort(self.shared_order.places) if self.shared_order else np.arange(len(self.items))

    def find_column(self, name: str) -> str | None:
        """Find a feature or covariate by its name, in any case."""
        return name if name in self.columns or name in self.covariates else self._spelling.get(name.lower())

    @cached_property
    def _spelling(self) -> dict[str, str]:
        """Map each name in lower case to the first feature or covariate that has it."""
        return {name.lower(): name for name in reversed([*self.columns, *self.covariates])}

    def column(self, name: str) -> np.ndarray:
        """Return the values of a feature or covariate."""
        if self.scan and name not in self.covariates:
            raise CognivalError(
                f"{name} is a time series of {self.name}. A predictor is a column of its events."
            )
        return self.covariates[name] if name in self.covariates else self.values[:, self.columns.index(name)]

    @property
    def has_peers(self) -> bool:
        """Whether it is one of several participants, or their mean, whose columns can be compared."""
        return self.name != self.dataset and self.shared_columns


@dataclass
class Sources:
    """The sources of one run, and the other participants of their data sets."""

    by_name: dict[str, Source] = field(default_factory=dict)
    datasets: dict[str, list[Source]] = field(default_factory=dict)

    def participants(self, source: Source) -> list[Source]:
        """List all who measured the same things as `source`, whether or not they are in the run."""
        return self.datasets[source.dataset] if source.has_peers else []
