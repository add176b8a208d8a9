"""This module cuts texts into the windows that a model reads, and stacks them into batches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cognival.models.language.batches import equal_length_batches, similar_length_batches
from cognival.models.language.reader import Reader

Tokens = tuple[int, ...]


@dataclass(frozen=True)
class Batch:
    """A batch holds windows of one length. Its `entries` stand in them at `ids[texts][places]`."""

    ids: tuple[Tokens, ...]
    entries: np.ndarray
    texts: np.ndarray
    places: np.ndarray

    def part(self, texts: np.ndarray) -> Batch:
        """Return the batch of some neighbouring windows."""
        first, end = texts[0], texts[-1] + 1
        kept = (first <= self.texts) & (self.texts < end)
        return Batch(self.ids[first:end], self.entries[kept], self.texts[kept] - first, self.places[kept])

    def distinct_places(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the texts and places without repeats, and for each entry which of them it is."""
        length = len(self.ids[0])
        distinct, which = np.unique(self.texts * length + self.places, return_inverse=True)
        return distinct // length, distinct % length, which


class Windows:
    """Windows are a model's distinct inputs. Each token whose output is wanted is a numbered entry in one."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._numbers: dict[Tokens, int] = {}
        self._windows: list[int] = []
        self._places: list[int] = []

    @property
    def of_entries(self) -> np.ndarray:
        """Return the number of each entry's window."""
        return np.array(self._windows, int)

    def add(self, ids: Sequence[int], tokens: np.ndarray, opening: list[int]) -> None:
        """Make an entry of each of these places in a text. The place -1 is the end of the `opening`.

        A long text's windows overlap by half, so that each token has context on the sides that it sees.
        """
        reader = self._reader
        size = reader.window - len(opening) - len(reader.suffix)
        stride = max(size // 2, 1)
        if reader.causal:
            starts = np.maximum((tokens - size) // stride + 1, 0) * stride
        else:
            starts = np.clip((tokens - stride // 2) // stride * stride, 0, max(len(ids) - size, 0))
        numbers = {}
        for start in sorted(set(starts.tolist())):
            window = (*opening, *ids[start : start + size], *reader.suffix)
            numbers[start] = self._numbers.setdefault(window, len(self._numbers))
        self._windows += [numbers[start] for start in starts.tolist()]
        self._places += (tokens - starts + len(opening)).tolist()

    def batches(self) -> list[Batch]:
        """Stack the windows. The same texts always give the same batches, and so the same bits."""
        inputs, places = list(self._numbers), np.array(self._places, int)
        order = np.argsort(self.of_entries, kind="stable")
        entries_of = np.split(order, np.bincount(self.of_entries).cumsum())
        batches = []
        lengths = [len(window) for window in inputs]
        stack = similar_length_batches if self._reader.causal else equal_length_batches
        for members in stack(lengths, self._reader.batch_tokens):
            longest = lengths[members[-1]]
            ids = tuple(inputs[m] + inputs[m][-1:] * (longest - lengths[m]) for m in members)
            some = [entries_of[member] for member in members]
            entries = np.concatenate(some)
            texts = np.repeat(np.arange(len(members)), [len(each) for each in some])
            batches.append(Batch(ids, entries, texts, places[entries]))
        return batches
