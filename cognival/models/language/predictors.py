"""These models make a language model's vectors once and store them. Reading them back needs no torch."""

from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from cognival.core.errors import CognivalError
from cognival.core.progress import remark
from cognival.core.stimuli import Stimuli
from cognival.models.base import Model, Request, Vectors
from cognival.models.language.checkpoint import locate
from cognival.models.language.hardware import Hardware
from cognival.models.language.model import LanguageModel
from cognival.models.language.orders import CORRECTED, ENTROPY, PLAIN, Order
from cognival.models.language.references import Reference

_expected: WeakKeyDictionary[ModelEmbedding, list[tuple[Stimuli, Request]]] = WeakKeyDictionary()
"""What each embedding was told that it will be asked. Several of them may use the same weights."""


class ModelEmbedding(Model, ABC):
    """A model embedding gives vectors that a language model computes, and keeps them on disk."""

    def __init__(self, name: str, language_model: LanguageModel) -> None:
        self.name, self._opened = name, language_model

    @property
    def language_model(self) -> LanguageModel:
        """Return the language model as it is now. One in memory may have been trained further."""
        return self._opened.current()

    def describe(self) -> dict[str, Any]:
        model = self.language_model
        return {"origin": model.name, **model.provenance()}

    def untrained(self, seed: int = 0) -> Self:
        """Return the same model with random weights."""
        name = f"untrained:{self.name}" + (f" (seed {seed})" if seed else "")
        return type(self)(name, replace(self._opened, seed=seed))

    def on(self, hardware: Hardware) -> Self:
        """Return the same model on another device, or in another precision."""
        return type(self)(self.name, replace(self._opened, hardware=hardware))

    def expect(self, stimuli: Stimuli, request: Request) -> None:
        _expected.setdefault(self, []).append((stimuli, request))

    def embed(self, words: Stimuli, request: Request) -> Vectors:
        model = self.language_model
        order = self._order(model, words, request)
        if not order.is_stored():
            from cognival.models.language.extraction import extract

            # Whatever else will be asked of these weights is made now, while they are in memory.
            siblings = [embedding for embedding in _expected if embedding._opened == self._opened]
            others = [each._order(model, *asked) for each in siblings for asked in _expected.pop(each)]
            lacking = [each for each in others if each.model == order.model and not each.is_stored()]
            extract(list({each.path(""): each for each in [order, *lacking]}.values()))
        vectors = self._select(order.read(), request)
        if words.are_sentences and order.context == "word":
            return replace(vectors, method=vectors.method | {"context": "sentence"})
        return vectors

    def _order(self, model: LanguageModel, words: Stimuli, request: Request) -> Order:
        context = {"auto": "text"}.get(request.context, request.context) if words.context else "word"
        if words.are_sentences and request.context != "text":
            context = "word"  # Each sentence is read alone, whatever marks it holds.
        return Order(model.with_tokenizer(request.tokenizer), words, context)

    @abstractmethod
    def _select(self, stored: Vectors, request: Request) -> Vectors:
        """Take this embedding's vectors from what its order stored."""


class HiddenStates(ModelEmbedding):
    """This model gives each word the hidden states of its tokens, pooled."""

    def _order(self, model: LanguageModel, words: Stimuli, request: Request) -> Order:
        return replace(super()._order(model, words, request), pooling=request.pooling, layer=request.layer)

    def _select(self, stored: Vectors, request: Request) -> Vectors:
        return stored


class Surprisal(ModelEmbedding):
    """This model gives each word its surprisal in nats, by default corrected for the word boundary."""

    def _select(self, stored: Vectors, request: Request) -> Vectors:
        objection = stored.method.get("uncorrected")
        if request.word_boundary and objection:
            remark(f"{self.name} is not corrected for the word boundary, because {objection}.")
        corrected = request.word_boundary and not objection
        method = {"pooling": "sum", "word_boundary": corrected}
        return _column(stored, CORRECTED if corrected else PLAIN, "surprisal", method)


class Entropy(ModelEmbedding):
    """This model gives each word the entropy, in nats, of the prediction of its first token."""

    def _select(self, stored: Vectors, request: Request) -> Vectors:
        return _column(stored, ENTROPY, "entropy", {"pooling": "first"})


def _column(stored: Vectors, column: int, predictor: str, method: dict[str, Any]) -> Vectors:
    reading = {key: value for key, value in stored.method.items() if key != "uncorrected"}
    values = np.array(stored.values[:, :, column : column + 1])
    return replace(stored, values=values, method=reading | method | {"unit": "nats"}, predictors=(predictor,))


KINDS: dict[str, type[ModelEmbedding]] = {"surprisal:": Surprisal, "entropy:": Entropy}


def open_model(
    reference: str, cache: Path, name: str | None = None, tokenizer: str | None = None
) -> ModelEmbedding:
    """Open a reference such as `hf:MODEL` or `surprisal:MODEL`. Weights are loaded only when needed."""
    prefixes, target = Reference.parse(reference)
    if not prefixes:
        raise CognivalError(f"'{reference}' is not a language model. Write hf:NAME or hf:FOLDER.")
    folder = cache / "models"
    model = LanguageModel(locate(target, folder), folder).with_tokenizer(tokenizer)
    return derive(prefixes, HiddenStates(target, model)).named(name or reference)


def open_pair(name: str, network: Any, tokenizer: Any, cache: Path) -> HiddenStates:
    """Open the hidden states of a transformers model in memory."""
    from cognival.models.language.pairs import Pair

    pair = Pair(network, tokenizer, cache / "models")
    return HiddenStates(name, LanguageModel(pair.checkpoint(), pair.cache))


def derive(prefixes: tuple[str, ...], model: Model) -> ModelEmbedding:
    """Apply prefixes such as `surprisal:` and `untrained:` to a language model."""
    if not isinstance(model, ModelEmbedding):
        raise CognivalError(
            f"{prefixes[-1]} needs a language model, and '{model.name}' is none. "
            f"shuffled:{model.name} is the control for other embeddings."
        )
    for prefix in reversed(prefixes):
        if prefix == "untrained:" and model._opened.seed is None:
            model = model.untrained()
        elif prefix in KINDS:
            model = KINDS[prefix](prefix + model.name, model._opened)
    return model
