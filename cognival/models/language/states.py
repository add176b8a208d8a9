"""This module pools the hidden states of each word's tokens."""

from collections.abc import Iterable, Mapping

import numpy as np
import torch

from cognival.core.arrays import ranges
from cognival.core.errors import CognivalError
from cognival.io.threads import in_threads
from cognival.models.base import layer_numbers
from cognival.models.language.alignment import align
from cognival.models.language.jobs import ExtractionJob
from cognival.models.language.orders import Order, Receipt
from cognival.models.language.reader import Reader
from cognival.models.language.windows import Batch


class StatesJob(ExtractionJob):
    """This job gives each word the mean of its tokens' states, or that of its first or last token.

    A word's tokens within one window are a piece. The pieces of a word that is split between windows are
    kept apart until the end, so that no batch adds to what another wrote.
    """

    def __init__(self, reader: Reader, order: Order) -> None:
        super().__init__(reader, order)
        self.layers = layer_numbers(reader.name, len(reader.widths), order.layer)
        # Studies of sentences give a model only the tokens that its own tokenizer adds.
        self._opening = reader.prefix if order.words.are_sentences else reader.opening
        rows: list[int] = []
        divisors: list[float] = []
        for text in align(reader, self.spans, from_letters=order.pooling == "first"):
            # Every token is read, whatever the pooling, so that all jobs have the same windows.
            tokens, counts = ranges(text.first, text.last), text.last - text.first
            self.windows.add(
                text.ids[: text.last.max()] if reader.causal else text.ids, tokens, self._opening
            )
            rows += text.rows.repeat(counts).tolist()
            if order.pooling == "mean":
                divisors += counts.repeat(counts).tolist()
            else:
                chosen = text.first if order.pooling == "first" else text.last - 1
                divisors += np.where(tokens == chosen.repeat(counts), 1, np.inf).tolist()
        words, of_entry = len(self.spans), np.array(rows, int)
        self._divisors = torch.tensor(divisors, dtype=torch.float32)[:, None]
        self._missing = np.setdiff1d(np.arange(words), of_entry).tolist()
        pieces, self._piece = np.unique(self.windows.of_entries * words + of_entry, return_inverse=True)
        self._row = pieces % max(words, 1)
        self._split = np.flatnonzero(np.bincount(self._row)[self._row] > 1)
        width = max(reader.widths[layer] for layer in self.layers)
        self.draft.open("values", (len(self.layers), words, width))
        self.draft.open("pieces", (len(self.layers), len(self._split), width))

    def take(self, batch: Batch, states: Mapping[int, torch.Tensor], logits: Iterable[torch.Tensor]) -> None:
        pieces, piece = np.unique(self._piece[batch.entries], return_inverse=True)
        rows, is_split = self._row[pieces], np.isin(pieces, self._split)
        slots = np.searchsorted(self._split, pieces[is_split])
        texts, places, piece_of, divisors = (
            torch.as_tensor(each).to(self.reader.network.device)
            for each in (batch.texts, batch.places, piece, self._divisors[batch.entries])
        )

        def pooled(layer: int) -> np.ndarray:
            shares = states[layer][texts, places] / divisors
            return (
                shares.new_zeros(len(pieces), shares.shape[1]).index_add_(0, piece_of, shares).cpu().numpy()
            )

        def write(numbered: tuple[int, np.ndarray]) -> bool:
            """Write one layer's sums, and say whether they are finite."""
            number, sums = numbered
            width = sums.shape[1]  # A few models have a narrower last layer; its other columns stay zero.
            self.draft.arrays["values"][number, rows, :width] = sums
            self.draft.arrays["pieces"][number, slots, :width] = sums[is_split]
            return bool(np.isfinite(sums).all())

        # On a GPU, writing takes longer than the model does.
        if not all(list(in_threads(write, enumerate(map(pooled, self.layers))))):
            self.draft.discard()
            raise CognivalError(
                f"{self.reader.name} gives values that are not finite. Its weights may be damaged."
            )

    def finish(self) -> Receipt:
        rows = self._row[self._split]
        for values, pieces in zip(self.draft.arrays["values"], self.draft.arrays["pieces"], strict=True):
            values[rows] = 0
            np.add.at(values, rows, pieces)
        method = {"pooling": self.order.pooling} | self._method(self._opening)
        return Receipt(self._missing, self.layers, method)
