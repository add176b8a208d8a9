"""This module reads text with encoders, causal models and the encoder of an encoder-decoder alike."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import torch

from cognival.core.errors import CognivalError, UnsuitedModel
from cognival.models.language.batches import Halving, batch_tokens
from cognival.models.language.checkpoint import first_line
from cognival.models.language.loading import Head, linear, on_device
from cognival.models.language.model import LanguageModel
from cognival.models.language.start import is_known, start_token

MAX_WINDOW = 2048
LOGITS_AT_ONCE = {"cpu": 512, "cuda": 8192}


class _Reached(Exception):
    """This ends a forward pass at the wanted layer."""


class Reader:
    """A reader turns texts into hidden states. It finds how families differ by trying a short text."""

    def __init__(self, model: LanguageModel, head: Head = "none", attention: str | None = None) -> None:
        self.model, self.name = model, model.name
        if head == "causal" and model.config.is_encoder_decoder:
            raise UnsuitedModel(f"{self.name} is not a causal language model: it is an encoder-decoder.")
        self.tokenizer = model.tokenizer
        if not self.tokenizer.is_fast:
            raise CognivalError(f"The tokenizer of {self.name} gives no character offsets to find words by.")
        self.network = model.network(head, attention)
        self.body = self.network.base_model
        if self.network.config.is_encoder_decoder:
            self.body = self.network.get_encoder()
        elif hasattr(self.body, "text_model"):
            self.body = self.body.text_model
        self.window = self._window()
        self.batch_tokens, self.halving = batch_tokens(self.network), Halving(self.name)
        self._logits_at_once = LOGITS_AT_ONCE[model.hardware.device]
        self._probe()
        if head == "causal" and not self.causal:
            raise UnsuitedModel(f"{self.name} is not a causal language model: it also reads later words.")

    def _probe(self) -> None:
        """Find the special tokens around a text, whether the model is causal, and its stack of blocks."""
        plain = self.token_ids("a word")
        framed = self.tokenizer("a word", return_special_tokens_mask=True)
        before = framed["special_tokens_mask"].index(0)
        self.prefix: list[int] = framed["input_ids"][:before]
        try:
            # The same first token before two different ones.
            ids = torch.tensor([[plain[0], plain[0]], [plain[0], plain[-1]]])
            states = self._all_states(ids)
        except Exception as error:  # A model of images or sound fails in a way of its own.
            raise CognivalError(f"{self.name} cannot read text alone: {first_line(error)}") from None
        if any(state.shape[:-1] != ids.shape for state in states):
            raise CognivalError(f"{self.name} does not give one hidden state for each token.")
        first = states[-1][:, 0].float()
        self.causal = bool((first[0] - first[1]).norm() <= 1e-5 * first[0].norm())
        self.suffix: list[int] = [] if self.causal else framed["input_ids"][before + len(plain) :]
        config = self.model.text_config
        if self.causal and not all(is_known(token, config) for token in self.prefix):
            self.prefix = start_token(self.tokenizer, config)
        self.model.check_tokens(self.prefix + self.suffix)
        self.opening = self.prefix or (start_token(self.tokenizer, config) if self.causal else [])
        """The tokens before a text. A causal model always gets one: its first position is unlike others."""
        self.widths = [state.shape[-1] for state in states]
        word = self.token_ids("word")
        self.needs_space = plain[-len(word) :] != word
        """Whether a word alone gets its tokens of running text only after a space."""
        stacks = (module for module in self.body.modules() if isinstance(module, torch.nn.ModuleList))
        self._blocks = next((stack for stack in stacks if len(stack) == len(states) - 1), None)
        middle = (len(states) - 1) // 2
        if not torch.equal(self.hidden_states(ids, [middle])[0], states[middle].float()):
            self._blocks = None

    def _window(self) -> int:
        """Find the most tokens to read at once."""
        limits = [MAX_WINDOW, self.tokenizer.model_max_length, self.model.window]
        table = getattr(getattr(self.body, "embeddings", None), "position_embeddings", None)
        if isinstance(table, torch.nn.Embedding) and table.padding_idx is not None:
            # RoBERTa's positions start after its padding index.
            limits.append(table.num_embeddings - table.padding_idx - 1)
        return int(min(limit for limit in limits if limit and limit > 0))

    def encode(self, texts: list[str]) -> Any:
        """Split texts into tokens, with their character offsets. Text such as `[SEP]` stays text."""
        encoded = self.tokenizer(
            texts,
            add_special_tokens=False,
            split_special_tokens=True,
            return_offsets_mapping=True,
            return_attention_mask=False,
            verbose=False,
        )
        self.model.check_tokens(max(ids, default=0) for ids in encoded["input_ids"])
        return encoded

    def token_ids(self, text: str) -> list[int]:
        return self.encode([text])["input_ids"][0]

    @torch.inference_mode()
    def _all_states(self, ids: torch.Tensor, **given: torch.Tensor) -> Sequence[torch.Tensor]:
        inputs = on_device(self.network, _inputs(ids, given))
        return self.body(**inputs, output_hidden_states=True, use_cache=False).hidden_states

    def hidden_states(
        self, ids: torch.Tensor, layers: Sequence[int], **given: torch.Tensor
    ) -> list[torch.Tensor]:
        """Return texts x tokens x dimensions for each layer, in float32 and on the network's device.

        Blocks above a single layer are not run. A mask or positions may be `given`.
        """
        if self._blocks is None or len(layers) > 1 or layers[0] == len(self._blocks):
            states = self._all_states(ids, **given)
            return [states[layer].float() for layer in layers]
        reached = []

        def stop(block: torch.nn.Module, arguments: tuple[Any, ...], named: dict[str, Any]) -> None:
            reached.append(arguments[0] if arguments else next(iter(named.values())))
            raise _Reached

        with self._blocks[layers[0]].register_forward_pre_hook(stop, with_kwargs=True), suppress(_Reached):
            reached.append(self._all_states(ids, **given)[layers[0]])
        return [reached[0].float()]

    def predict(
        self,
        ids: torch.Tensor,
        texts: np.ndarray,
        places: np.ndarray,
        layers: Sequence[int],
        **given: torch.Tensor,
    ) -> tuple[list[torch.Tensor], Iterator[torch.Tensor]]:
        """Return these layers' hidden states, and the logits at each (text, place), from one pass.

        The logits come a slice of the vocabulary at a time, which stays in the processor's cache. They are in
        float32, on the network's device.
        """
        if self._has_plain_head:
            states = self._all_states(ids, **given)
            return [states[layer].float() for layer in layers], self._apply_head(states[-1][texts, places])
        output, logits = _logits(self.network, texts, places, _inputs(ids, given), states=bool(layers))
        return [output.hidden_states[layer].float() for layer in layers], iter(
            logits.split(self._logits_at_once, 1)
        )

    @cached_property
    @torch.inference_mode()
    def _has_plain_head(self) -> bool:
        """Say whether the logits are one linear layer on the last state. Some families scale or cap them."""
        head, ids = self.network.get_output_embeddings(), torch.tensor([self.token_ids("a word")])
        if type(head) is not torch.nn.Linear or head.in_features != self.widths[-1]:
            return False
        logits = self.network(**on_device(self.network, _inputs(ids, {})), use_cache=False).logits
        return torch.equal(logits, linear(head.weight, head.bias, self._all_states(ids)[-1]))

    def _apply_head(self, states: torch.Tensor) -> Iterator[torch.Tensor]:
        head = self.network.get_output_embeddings()
        for start in range(0, len(head.weight), self._logits_at_once):
            some = slice(start, start + self._logits_at_once)
            yield linear(head.weight[some], None if head.bias is None else head.bias[some], states).float()


def _inputs(ids: torch.Tensor, given: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """Make a network's inputs. Unless a mask is `given`, every token is read."""
    return {"input_ids": ids, "attention_mask": torch.ones_like(ids)} | given


def log_probabilities(network: Any, texts: Any, places: Any, **inputs: Any) -> torch.Tensor:
    """Predict the distribution at each (text, place), in float32 and on the network's device."""
    return _logits(network, texts, places, inputs)[1].log_softmax(-1)


@torch.inference_mode()
def _logits(
    network: Any, texts: Any, places: Any, inputs: dict[str, torch.Tensor], states: bool = False
) -> tuple[Any, torch.Tensor]:
    """Return a pass's output, and its logits at each (text, place). The costly last layer sees only those."""

    def select(layer: torch.nn.Module, arguments: tuple[torch.Tensor]) -> tuple[torch.Tensor]:
        return (arguments[0][texts, places][None],)

    with network.get_output_embeddings().register_forward_pre_hook(select):
        output = network(**on_device(network, inputs), output_hidden_states=states, use_cache=False)
    if output.logits.shape[:2] != (1, len(places)):  # The model used the layer's weights without calling it.
        return output, output.logits[texts, places].float()
    return output, output.logits[0].float()
