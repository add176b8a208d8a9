"""This module generates substitutes with a masked language model: BERT-M, BERT-K and BERT-LS."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from cognival.core.errors import CognivalError
from cognival.evaluations.substitution.rankers import GENERATED
from cognival.models.language.alignment import SPACE_TOKENS, align
from cognival.models.language.batches import equal_length_batches
from cognival.models.language.model import LanguageModel
from cognival.models.language.passages import Span
from cognival.models.language.reader import Reader, log_probabilities

DROPOUT = 0.3
PROPOSAL_WEIGHT = 0.01
COMPARED_LAYERS = slice(-5, -1)


@dataclass(frozen=True)
class _Blank:
    """A blank is a context in which the target is the one token at `place`."""

    ids: list[int]
    place: int
    token: int
    """The target's token, or the longest of its several."""
    whole: bool


class MaskedGenerator:
    """A masked generator proposes the whole words that a model would put in a target's place."""

    def __init__(self, model: LanguageModel, system: str, seed: int) -> None:
        self.system, self.seed = system, seed
        # Only the plain implementation of attention gives its weights.
        self.reader = Reader(model, "masked", "eager" if system == "bert-ls" else None)
        tokenizer = self.reader.tokenizer
        if tokenizer.mask_token_id is None or self.reader.network.config.is_encoder_decoder:
            raise CognivalError(f"{self.reader.name} is not a masked language model such as BERT.")
        start = tokenizer.convert_ids_to_tokens(self.reader.token_ids("a word"))[1][0]
        marker = start if start in SPACE_TOKENS else ""
        beginnings = sorted(
            token for piece, token in tokenizer.get_vocab().items() if piece.startswith(marker)
        )
        decoded = map(str.strip, tokenizer.backend_tokenizer.decode_batch([[token] for token in beginnings]))
        self.words = {token: word for token, word in zip(beginnings, decoded, strict=True) if word.isalnum()}
        self.tokens = torch.tensor(list(self.words))

    @torch.inference_mode()
    def propose(self, spans: Sequence[Span]) -> list[list[tuple[str, float]]]:
        """Return each target's substitutes with their scores, the best first."""
        proposals: list[list[tuple[str, float]]] = [[] for _ in spans]
        reader, slots = self.reader, self._slots(spans)

        def read(members: np.ndarray) -> None:
            rows, batch = zip(*(slots[member] for member in members), strict=True)
            ids = torch.tensor([slot.ids for slot in batch]).to(reader.network.device)
            inputs = reader.network.get_input_embeddings()(ids)
            if self.system == "bert-ls":
                for embedded, slot in zip(inputs, batch, strict=True):
                    embedded[slot.place] *= self._dropout(slot, embedded.shape[-1]).to(inputs.device)
            places = [slot.place for slot in batch]
            predicted = log_probabilities(
                reader.network, list(range(len(batch))), places, inputs_embeds=inputs
            )
            for row, slot, distribution in zip(rows, batch, predicted.cpu(), strict=True):
                proposals[row] = self._best(slot, distribution)

        for members in equal_length_batches([len(slot.ids) for _, slot in slots], reader.batch_tokens):
            reader.halving.run(read, members)
        return proposals

    def _slots(self, spans: Sequence[Span]) -> list[tuple[int, _Blank]]:
        """Make the blank of each target that has known tokens, with the target's row."""
        reader, slots = self.reader, []
        room = reader.window - len(reader.prefix) - len(reader.suffix) - 1
        for text in align(reader, spans, with_space=True):
            for row, first, last in zip(text.rows, text.first, text.last, strict=True):
                longest = max(
                    text.ids[first:last], key=lambda t: len(reader.tokenizer.decode([t]).strip(" #"))
                )
                shown = reader.tokenizer.mask_token_id if self.system == "bert-m" else longest
                # A context that is too long is narrowed to what lies around the target.
                left = min(first, max(room // 2, room - (len(text.ids) - last)))
                before = reader.prefix + text.ids[first - left : first]
                ids = [*before, shown, *text.ids[last : last + room - left], *reader.suffix]
                slots.append((row, _Blank(ids, len(before), longest, last - first == 1)))
        return slots

    def _dropout(self, slot: _Blank, width: int) -> torch.Tensor:
        """Draw the dropout of the target's embedding, which depends only on the seed and the blank."""
        draw = random.Random(f"{self.seed} {slot}").random
        return torch.tensor([(draw() >= DROPOUT) / (1 - DROPOUT) for _ in range(width)])

    def _best(self, slot: _Blank, distribution: torch.Tensor) -> list[tuple[str, float]]:
        """Rank the likeliest words other than the target."""
        tokens = self.tokens[self.tokens != slot.token] if slot.whole else self.tokens
        scores, places = distribution[tokens].topk(min(GENERATED, len(tokens)))
        tokens = tokens[places]
        if self.system == "bert-ls":
            # ln(1 - P(target)) as a sum over the other tokens, since P(target) can round to 1.
            others = distribution[torch.arange(len(distribution)) != slot.token].logsumexp(0)
            scores = self._meaning_kept(slot, tokens) + PROPOSAL_WEIGHT * (scores - others)
        scored = zip((self.words[token] for token in tokens.tolist()), scores.tolist(), strict=True)
        return sorted(scored, key=lambda entry: -entry[1])

    def _meaning_kept(self, slot: _Blank, tokens: torch.Tensor) -> torch.Tensor:
        """Measure how little each swap changes the context, weighted by its attention to the target."""
        ids = torch.tensor([slot.ids])
        original = self.reader.body(
            input_ids=ids.to(self.reader.network.device), output_hidden_states=True, output_attentions=True
        )
        attention = torch.cat(original.attentions)[..., slot.place].cpu().float().mean((0, 1))
        before = torch.cat(original.hidden_states[COMPARED_LAYERS], -1).cpu().float()
        swapped = ids.repeat(len(tokens), 1)
        swapped[:, slot.place] = tokens
        layers = range(len(self.reader.widths))[COMPARED_LAYERS]
        kept = []

        def read(members: np.ndarray) -> None:
            after = torch.cat(self.reader.hidden_states(swapped[members], layers), -1).cpu()
            kept.append(torch.cosine_similarity(before, after, dim=-1) @ attention)

        for members in equal_length_batches([len(slot.ids)] * len(tokens), self.reader.batch_tokens):
            self.reader.halving.run(read, members)
        return torch.cat(kept)
