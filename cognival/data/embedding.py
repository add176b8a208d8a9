"""What every kind of embedding offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cognival.data.words import Words
from cognival.options import ContextKind, Pooling


@dataclass(frozen=True)
class Request:
    """How to make vectors. An embedding ignores what does not apply to it."""

    exact: bool = False
    """Look a word up only as written, as the paper protocol does."""
    layer: int | None = None
    """One hidden state of a language model (negative counts from the last), or all of them."""
    context: ContextKind = "auto"
    pooling: Pooling = "mean"
    previous_word: bool = False


@dataclass(frozen=True)
class Vectors:
    values: np.ndarray
    """float32, layers x words x dimensions. The rows of words that were not found must not be used."""
    found: np.ndarray
    """For each word, whether it has a vector."""
    layers: tuple[int, ...] | None = None
    """The number of each hidden state. Other embeddings have one unnumbered layer."""
    method: dict[str, Any] = field(default_factory=dict)
    """What is recorded with a result: a model's revision, pooling and context."""


class Embedding(ABC):
    name: str

    @abstractmethod
    def embed(self, words: Words, request: Request) -> Vectors: ...

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """For the report: `origin`, and where known `sha256`, `revision`, `citation` and `licence`."""
