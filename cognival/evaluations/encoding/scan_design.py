"""The design of a time series: its rows are volumes, onto which each word's values are spread in time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from cognival.core.files import digest
from cognival.core.recordings import Scan
from cognival.evaluations.encoding.design import Design
from cognival.evaluations.encoding.repeats import stories_of
from cognival.regression.folds import consecutive_folds
from cognival.stats.drift import STRETCH
from cognival.stats.groups import label_ids
from cognival.stats.related import Related

GAP_SECONDS = 10.0
"""Where a run is cut between two folds, this much of it is left out, so that no response is in both."""
PLACE_SECONDS = 2.0
"""This counts as one place for drift and for related rows, whatever the repetition time."""


@dataclass(frozen=True)
class ScanDesign(Design):
    """Folds are whole runs or, if those are too few, stretches. Runs that repeat a story are cut alike."""

    @property
    def scan(self) -> Scan:
        assert self.source.scan
        return self.source.scan

    @cached_property
    def key(self) -> str:
        words = self.source.words
        return digest(words.words, words.language, words.context, self.scan)

    @cached_property
    def grouping(self) -> str:
        return "run" if self._story.max() + 1 >= self.config.folds else "stretch"

    @cached_property
    def groups(self) -> np.ndarray:
        return label_ids(
            f"{self.key} {group}" for group in (self._story if self.grouping == "run" else self._fold)
        )

    @cached_property
    def types(self) -> np.ndarray:
        return self.items  # No two volumes are the same word.

    @property
    def drifts(self) -> bool:
        return True

    @cached_property
    def stretches(self) -> np.ndarray:
        """Cut each run's part of each fold evenly, into stretches of about 40 seconds."""
        starts = np.flatnonzero(np.diff(self._run, prepend=-1) | np.diff(self._fold, prepend=-1))
        labels, used = [], 0
        for start, size in zip(starts, np.diff(starts, append=len(self._run)).tolist(), strict=True):
            seconds = size * self.scan.runs[self._run[start]].tr
            count = max(1, min(round(seconds / (STRETCH * PLACE_SECONDS)), size // 10))
            labels.append(used + consecutive_folds(size, count))
            used += count
        return np.concatenate(labels)

    @property
    def labels(self) -> list[str]:
        return [
            f"{run.name}, {volume * run.tr:g} s" for run in self.scan.runs for volume in range(run.volumes)
        ]

    @cached_property
    def related(self) -> Related:
        stories = label_ids(f"{self.key} {story}" for story in self._story)
        return Related(stories, (self._story_time // PLACE_SECONDS).astype(np.int64), self.types)

    @cached_property
    def in_gap(self) -> np.ndarray:
        """Mark the volumes just after each cut through a story."""
        clock, cuts = self._cuts
        since = clock - np.r_[-np.inf, cuts][self._fold]
        return (since < GAP_SECONDS) & (self._story_time > since) & (self.grouping == "stretch")

    def folds(self, rows: np.ndarray) -> np.ndarray:
        return self._fold[rows]

    def lags(self, asked: int) -> int:
        return 0

    def delayed(self, values: np.ndarray, delays: Sequence[float]) -> np.ndarray:
        """Spread words x columns over the volumes, once for each delay: volumes x (delays x columns).

        A word counts most for the moment a delay after it, and falls off linearly to the delays beside it.
        """
        gaps = np.pad(np.diff(delays), 1, "edge") if len(delays) > 1 else np.full(2, PLACE_SECONDS)
        return np.hstack(
            [self._spread(delay, *gaps[at : at + 2]) @ values for at, delay in enumerate(delays)]
        )

    def _spread(self, delay: float, before: float, after: float) -> csr_array:
        """Make the volumes x words matrix of one delay, given the seconds to the delays beside it."""
        runs, times = self.scan.runs, np.array(self.scan.time_of_word, float)
        words = np.flatnonzero(np.isfinite(times))
        run = np.array(self.scan.run_of_word)[words]
        tr, volumes = (
            np.array(each)[run, None] for each in ([r.tr for r in runs], [r.volumes for r in runs])
        )
        peak, reach = (times[words, None] + delay) / tr, int(np.ceil(max(before, after) / tr.min()))
        volume = np.floor(peak) + np.arange(1 - reach, reach + 1)
        width = np.maximum(np.where(volume < peak, before, after) / tr, 1)
        weights = (1 - np.abs(volume - peak) / width).astype(np.float32)
        word, step = np.nonzero((weights > 0) & (volume >= 0) & (volume < volumes))
        rows = np.searchsorted(self._run, run[word]) + volume[word, step].astype(int)
        return csr_array((weights[word, step], (rows, words[word])), (len(self._run), len(times)))

    @cached_property
    def _run(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.scan.runs)), [run.volumes for run in self.scan.runs])

    @cached_property
    def _repeats(self) -> tuple[np.ndarray, np.ndarray]:
        return stories_of(self.scan, self.source.words.types)

    @cached_property
    def _story(self) -> np.ndarray:
        """Number each volume's story from 0, in the order of the runs."""
        return self._repeats[0][self._run]

    @cached_property
    def _story_time(self) -> np.ndarray:
        """Give each volume its seconds on a clock that runs alike in all repeats of its story, from 0."""
        seconds = np.concatenate([np.arange(run.volumes) * run.tr for run in self.scan.runs])
        seconds = seconds + self._repeats[1][self._run]
        earliest = np.full(self._story.max() + 1, np.inf)
        np.minimum.at(earliest, self._story, seconds)
        return (seconds - earliest[self._story]).round(6)

    @cached_property
    def _cuts(self) -> tuple[np.ndarray, np.ndarray]:
        """Lay the stories end to end. Returns each volume's time there, and where each later fold starts."""
        lengths = np.zeros(self._story.max() + 1)
        np.maximum.at(lengths, self._story, self._story_time + PLACE_SECONDS)
        clock = (lengths.cumsum() - lengths)[self._story] + self._story_time
        return clock, np.sort(clock)[np.arange(1, self.config.folds) * len(clock) // self.config.folds]

    @cached_property
    def _fold(self) -> np.ndarray:
        if self.grouping == "run":
            return consecutive_folds(self._story.max() + 1, self.config.folds)[self._story]
        return np.searchsorted(self._cuts[1], self._cuts[0], side="right")
