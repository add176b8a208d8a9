"""This module computes each word's surprisal and entropy from a causal model's predictions."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import torch

from cognival.core.arrays import ranges
from cognival.models.language import boundaries
from cognival.models.language.alignment import Aligned, align
from cognival.models.language.jobs import ExtractionJob
from cognival.models.language.loading import linear
from cognival.models.language.orders import CORRECTED, ENTROPY, PLAIN, Order, Receipt
from cognival.models.language.reader import Reader
from cognival.models.language.windows import Batch

LOWEST_LOGIT = -80.0
"""This far below the highest logit, exp starts to give denormal numbers, which are slow, and then zero."""


class _Word(NamedTuple):
    """A word has an entry that predicts each of its tokens, and a last one for what follows it."""

    row: int
    entries: int
    first_kind: int
    next_kind: int


class ProbabilitiesJob(ExtractionJob):
    """This job gives each word its surprisal, plain and corrected for the word boundary, and its entropy.

    The text gets only the start token that the tokenizer itself adds. Where there is none, nothing predicts
    the first word, so that word alone is scored after one.
    """

    def __init__(self, reader: Reader, order: Order) -> None:
        super().__init__(reader, order)
        self._kinds = boundaries.token_kinds(reader.model)
        self._words: list[_Word] = []
        self._following: list[int] = []
        for text in align(reader, self.spans, with_space=True):
            is_predicted = (text.first > 0) | bool(reader.prefix)
            self._add(text, is_predicted, reader.prefix)
            if reader.opening:
                self._add(text, ~is_predicted, reader.opening)
        self._targets = np.array(self._following, int)
        # For each entry: its token's surprisal, the entropy, and the probability of each kind of token.
        self.draft.open("entries", (len(self._targets), 2 + len(boundaries.KINDS)))

    def _add(self, text: Aligned, chosen: np.ndarray, opening: list[int]) -> None:
        """Make the entries of the chosen words of a text."""
        if not chosen.any():
            return
        first, last = text.first[chosen], text.last[chosen]
        tokens = ranges(first - 1, last)
        self.windows.add(text.ids[: last.max()], tokens, opening)
        self._following += np.r_[text.ids, 0][tokens + 1].tolist()
        kinds = np.r_[self._kinds[text.ids], boundaries.END]
        # A token that runs on beyond its word has paid for the boundary itself.
        following = np.where(text.overruns[chosen], boundaries.LETTER, kinds[last])
        self._words += map(_Word, text.rows[chosen], last - first + 1, kinds[first], following, strict=True)

    @torch.inference_mode()
    def take(self, batch: Batch, states: Mapping[int, torch.Tensor], logits: Iterable[torch.Tensor]) -> None:
        _, _, place = batch.distinct_places()
        targets = self._targets[batch.entries]
        chosen = torch.zeros(len(place), device=self.reader.network.device)
        sums, start = [], 0
        for some in logits:
            end = start + some.shape[1]
            here = np.flatnonzero((start <= targets) & (targets < end))
            chosen[torch.from_numpy(here)] = some[place[here], targets[here] - start]
            sums.append(_sum_slice(some, self._kinds[start:end]))
            start = end
        table = _join_slices(torch.stack(sums).double())[place]
        table[:, 0] -= chosen
        self.draft.arrays["entries"][batch.entries] = table.cpu().numpy()

    def finish(self) -> Receipt:
        rows, counts, first_kinds, next_kinds = np.array(self._words, int).reshape(-1, 4).T
        entries = np.array(self.draft.arrays["entries"], float)
        surprisal, entropy, shares = entries[:, 0], entries[:, 1], entries[:, 2:]
        first, last = counts.cumsum() - counts, counts.cumsum() - 1
        surprisal[last] = 0
        table = np.full((len(self.spans), 3), np.nan)
        table[rows, PLAIN] = table[rows, CORRECTED] = np.add.reduceat(surprisal, first)
        table[rows, ENTROPY] = entropy[first]
        method = self._method(self.reader.opening if self.order.context == "word" else self.reader.prefix)
        if objection := boundaries.objection(self.spans, self._kinds):
            method["uncorrected"] = objection
        else:
            starts = boundaries.possible_starts([self.spans[row] for row in rows], first_kinds)
            before = shares[first].sum(1, where=starts)
            after = shares[last].sum(1, where=boundaries.BOUNDARY_BEFORE[next_kinds])
            table[rows, CORRECTED] += np.log(before) - np.log(after)
        found = np.isfinite(table).all(1)
        self.draft.open("values", (1, *table.shape))[0, found] = table[found]
        return Receipt(np.flatnonzero(~found).tolist(), None, method)


def _sum_slice(logits: torch.Tensor, kinds: np.ndarray) -> torch.Tensor:
    """Return each row's highest logit, and with z below it the sum of z exp(z) and of exp(z) by kind.

    The logits are overwritten. Those beyond the `kinds` belong to no token, and count as letters.
    """
    members = np.zeros((len(boundaries.KINDS), logits.shape[1]), np.float32)
    members[kinds, np.arange(len(kinds))] = members[boundaries.LETTER, len(kinds) :] = 1
    highest = logits.amax(1, keepdim=True).clamp_(min=torch.finfo(logits.dtype).min)
    shifted = logits.sub_(highest).clamp_(min=LOWEST_LOGIT)
    weights = shifted.mul(math.log2(math.e)).exp2_()  # It is faster than exp.
    by_kind = linear(torch.from_numpy(members).to(logits.device), None, weights)
    return torch.cat([highest, shifted.mul_(weights).sum(1, keepdim=True), by_kind], 1)


def _join_slices(sums: torch.Tensor) -> torch.Tensor:
    """Turn the slices' sums into each row's log-sum-exp, its entropy and the probability of each kind."""
    highest, weighted, by_kind = sums[..., :1], sums[..., 1:2], sums[..., 2:]
    totals = by_kind.sum(2, keepdim=True)
    normaliser = (highest + totals.log()).logsumexp(0)
    offsets = highest - normaliser
    entropy = -(offsets.exp() * (weighted + offsets * totals)).sum(0)
    shares = (offsets.exp() * by_kind).sum(0).clamp_(min=math.exp(LOWEST_LOGIT))
    return torch.cat([normaliser, entropy, shares], 1)
