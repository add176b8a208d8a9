"""This module scores sentences by pseudo-log-likelihood (Salazar et al. 2020): each token masked in turn."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
import torch

from cognival.core.errors import UnsuitedModel
from cognival.core.grouping import by_key
from cognival.models.language.batches import equal_length_batches
from cognival.models.language.reader import Reader, log_probabilities

TOLERANCE = 1e-3
"""A shortcut is taken only if it changes no log-probability of a trial by more than this."""


class MaskedScorer:
    """A masked scorer gives each token its surprisal when it alone is hidden."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._mask = reader, reader.tokenizer.mask_token_id
        if self._mask is None:
            raise UnsuitedModel(f"{reader.name} is not a masked language model: it has no mask token.")

    def surprisals(self, texts: Sequence[list[int]], opening: list[int]) -> list[np.ndarray]:
        """Return the surprisal of each token of each text. Texts that differ only at a mask share a pass."""
        reader, tokens = self._reader, np.array([token for ids in texts for token in ids], int)
        masked = (
            (len(opening) + place, (*opening, *ids[:place], self._mask, *ids[place + 1 :], *reader.suffix))
            for ids in texts
            for place in range(len(ids))
        )
        # Each distinct input has the entries, among all the texts' tokens, that its mask stands for.
        by_input = by_key(enumerate(masked), lambda entry: entry[1])
        inputs, entries = list(by_input), [[entry for entry, _ in own] for own in by_input.values()]
        values = np.zeros(len(tokens), np.float32)

        def read(members: np.ndarray) -> None:
            places, rows = zip(*(inputs[member] for member in members), strict=True)
            predicted = self._predict(torch.tensor(rows), list(places), self._last_mixing)
            own = np.concatenate([entries[member] for member in members])
            their_rows = np.arange(len(members)).repeat([len(entries[member]) for member in members])
            chosen = predicted[torch.from_numpy(their_rows), torch.from_numpy(tokens[own])]
            values[own] = -chosen.cpu().numpy()

        for members in equal_length_batches([len(ids) for _, ids in inputs], reader.batch_tokens):
            reader.halving.run(read, members)
        return np.split(values, np.cumsum([len(ids) for ids in texts])[:-1])

    def _predict(
        self, ids: torch.Tensor, places: list[int], narrow_at: torch.nn.Module | None
    ) -> torch.Tensor:
        """Predict the token at one place of each row. From `narrow_at` on, only that place is computed."""
        rows, inputs = list(range(len(ids))), {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
        if narrow_at is None:
            return log_probabilities(self._reader.network, rows, places, **inputs)

        def narrow(module: torch.nn.Module, arguments: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
            return tuple(states[rows, places][:, None] for states in arguments)

        with narrow_at.register_forward_pre_hook(narrow):
            return log_probabilities(self._reader.network, rows, [0] * len(rows), **inputs)

    @cached_property
    def _last_mixing(self) -> torch.nn.Module | None:
        """Find what follows the last attention in BERT's relatives. No place sees another after it."""
        reader = self._reader
        ids = torch.tensor([[*reader.prefix, *reader.token_ids("a word"), self._mask, *reader.suffix]] * 2)
        places = [len(reader.prefix), len(reader.prefix) + 2]
        plain = self._predict(ids, places, None)
        with suppress(Exception):  # Another family fails in a way of its own, and takes the plain route.
            module = reader.body.encoder.layer[-1].attention.output
            if torch.allclose(self._predict(ids, places, module), plain, rtol=0, atol=TOLERANCE):
                return module
        return None
