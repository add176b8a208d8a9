"""The rows of a source as a protocol sees them: their groups, word types and order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cognival.core.files import digest
from cognival.core.source import Source
from cognival.evaluations.encoding.experiments import Config
from cognival.models.reading_order import ReadingOrder
from cognival.regression.folds import grouped_folds, shuffled_folds, story_blocks
from cognival.regression.layout import Layout
from cognival.stats.drift import STRETCH
from cognival.stats.groups import label_ids
from cognival.stats.related import JOINED, LONG_REACH, Related


@dataclass(frozen=True)
class Design:
    """A design says which rows belong together. Participants who saw the same words share one."""

    source: Source
    config: Config

    @cached_property
    def key(self) -> str:
        """A hash of all in the source that the design depends on."""
        source, stimuli = self.source, self.source.words
        order: tuple[object, ...]
        order = source.groups, source.story_order, source.keys and source.keys.position
        if stimuli.are_sentences:
            order = (*order, stimuli.unit)
        return digest(stimuli.words, stimuli.language, stimuli.context, source.items, *order)

    @cached_property
    def grouping(self) -> str:
        if self.source.groups:
            # A single text cannot be held out, so it is cut like a story.
            return "text" if len(set(self.source.groups)) > 1 else "block"
        return "block" if self.source.story_order else "word"

    @cached_property
    def groups(self) -> np.ndarray:
        if self.grouping == "block":
            # Epochs and a text's words share their signal with their neighbours, wherever they recur.
            are_tokens = self.source.groups or self.source.are_epochs
            return label_ids(
                story_blocks(self.source.items if are_tokens else self.source.words.types, self.config.folds)
            )
        return label_ids(self.source.groups) if self.source.groups else self.types

    @cached_property
    def items(self) -> np.ndarray:
        return label_ids(self.source.samples)

    @cached_property
    def types(self) -> np.ndarray:
        return label_ids(self.source.words.types)

    @property
    def drifts(self) -> bool:
        """Whether the rows follow each other in time, so that slow drift is taken out of the scores."""
        return self.grouping == "block"

    @cached_property
    def stretches(self) -> np.ndarray:
        """For each row, the label of the neighbours with which it shares a slow level."""
        return np.arange(len(self.items)) // STRETCH

    @property
    def labels(self) -> list[str]:
        """What a reader knows each row by."""
        return self.source.words.words

    @cached_property
    def reading_order(self) -> ReadingOrder:
        return ReadingOrder.of(self.source)

    @cached_property
    def related(self) -> Related:
        """The rule for related rows, with the short reach."""
        nowhere = np.zeros(len(self.types), np.int64)
        if self.grouping == "word":
            return Related(self.types, nowhere, self.types)
        if self.grouping == "block":
            return Related(nowhere, np.arange(len(nowhere)), self.types)
        _, first, text = np.unique(self.groups, return_index=True, return_inverse=True)
        places = self.reading_order.rows
        if len(places) < len(first) * LONG_REACH:
            if self.source.words.are_sentences:  # All the sentences of a passage share its topic.
                return Related(self.groups, nowhere, self.types)
            # Sentences may follow each other in one passage, and nothing in a table says whether they do.
            return Related(nowhere + JOINED, places, self.types)
        return Related(self.groups, places - places[first][text], self.types)

    def folds(self, rows: np.ndarray) -> np.ndarray:
        """Give each of these rows its fold, with every group in one."""
        folds, seed = self.config.folds, self.config.seed
        if self.source.words.are_sentences and self.grouping == "word":
            return shuffled_folds(self.groups[rows], folds, seed)
        return grouped_folds(self.groups[rows], folds, seed, self.source.story_order or self.drifts)

    def lags(self, asked: int) -> int:
        """Return how many earlier words count. Only running text has any."""
        return asked if self.source.words.context else 0

    def layout(self, rows: np.ndarray, fold: np.ndarray, lags: int) -> np.ndarray:
        """Make a fit's `layout` for these rows, sorted by fold."""
        order = np.argsort(fold, kind="stable")
        rows, fold = rows[order], fold[order]
        types = self.types[None, rows]
        if lags:
            places = [self.reading_order.before(lag)[rows] for lag in range(lags + 1)]
            types = label_ids(self.reading_order.words.types)[np.array(places)]
        numbers = np.unique(types, return_inverse=True)[1]
        return Layout(rows, fold, self.groups[rows], self.stretches[rows], numbers).stacked()

    def gain_layout(self, rows: np.ndarray) -> np.ndarray:
        """Make a gain check's `layout` for these rows."""
        related = self.related.take(rows)
        return np.stack([rows, related.text, related.place, related.type])
