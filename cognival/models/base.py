"""The protocol that every model follows: stimuli in, vectors out."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from cognival.core.errors import CognivalError
from cognival.core.options import ContextKind, Pooling
from cognival.core.source import Source
from cognival.core.stimuli import Stimuli

FEW_PREDICTORS = 12
"""Up to so many columns are named predictors. More are the dimensions of a vector."""
FAR_LEVEL = 1e3
"""A column that lies so many times its range from zero would lose digits in float32."""


@dataclass(frozen=True)
class Request:
    """A request says how to make vectors. A model ignores what does not apply to it."""

    exact: bool = False
    """Look a word up only as written, as the paper protocol does."""
    layer: int | None = None
    """One hidden state of a language model (negative counts from the last), or all of them."""
    context: ContextKind = "auto"
    pooling: Pooling = "mean"
    word_boundary: bool = True
    """Correct surprisal for the boundary that a tokenizer puts into the next word."""
    tokenizer: str | None = None
    """The folder or hub name of a tokenizer, for a checkpoint that has none."""


@dataclass(frozen=True)
class Vectors:
    """A model's vectors for some stimuli."""

    values: np.ndarray
    """layers x words x dimensions, `compact`. The rows of words that were not found must not be used."""
    found: np.ndarray
    """For each word, whether it has a vector."""
    layers: tuple[int, ...] | None = None
    """The number of each hidden state. Other models have one unnumbered layer."""
    method: dict[str, Any] = field(default_factory=dict)
    """What is recorded with a result: a model's revision, pooling and context."""
    predictors: tuple[str, ...] = ()
    """The name of each dimension, where they are a few measures such as surprisal."""


class Model:
    """A model gives each word a vector. To make your own, subclass this and write `represent`.

    A model that needs the options of a `Request` overrides `embed` instead.
    """

    name: str = ""
    """What results call it. A model without one is named after its class."""
    notes: Sequence[str] = ()
    """What was read and set aside when it was imported. Its results carry these."""
    source_columns: Sequence[str] = ()
    """The columns of a source that it is made of, and that are therefore not predicted."""

    def represent(self, stimuli: Stimuli) -> ArrayLike:
        """Return words x dimensions, or layers x words x dimensions, with NaN for a word without a vector."""
        raise CognivalError(f"{type(self).__name__} needs a method `represent(self, stimuli)`.")

    def embed(self, stimuli: Stimuli, request: Request) -> Vectors:
        """Return the checked vectors of the layers that were asked for."""
        given = self.represent(stimuli)
        try:
            values = as_floats(given)
        except (ValueError, TypeError, RuntimeError) as error:
            raise CognivalError(
                f"{self.name}: `represent` must give an array of numbers ({error})."
            ) from None
        shape, layers = values.shape, None
        if values.ndim == 3:
            layers = layer_numbers(self.name, len(values), request.layer)
            values = values[list(layers)]
        else:
            values = values[None, :, None] if values.ndim == 1 else values[None]
        if values.ndim != 3 or values.shape[1] != len(stimuli) or not values.size:
            raise CognivalError(
                f"{self.name}: `represent` gave the shape {shape} for {len(stimuli):,} words. "
                "It must be words x dimensions, or layers x words x dimensions."
            )
        return Vectors(compact(values), np.isnan(values).sum(axis=(0, 2)) == 0, layers)

    def expect(self, stimuli: Stimuli, request: Request) -> None:
        """Hear that `embed` will be called with these. Models that share weights can then share work."""

    def for_source(self, source: Source) -> Model:
        """Return the model to use on this source. It is the same one, unless its values go by the rows."""
        return self

    def describe(self) -> dict[str, Any]:
        """Say where it comes from: `origin`, and where known `sha256`, `revision`, `citation`, `licence`."""
        return {"origin": f"the class {type(self).__name__} in memory"}

    def named(self, name: str) -> Self:
        """Return the same model under another name."""
        renamed = copy(self)
        vars(renamed)["name"] = name  # The user's class may be a frozen dataclass.
        return renamed


def as_floats(given: ArrayLike) -> np.ndarray:
    """Make an array of float32, or of float64 if the numbers have more digits than that."""
    values = np.asarray(given)
    return np.asarray(values, np.float32 if np.can_cast(values.dtype, np.float32) else float)


def far_levels(values: np.ndarray) -> np.ndarray:
    """Return the level of each column where it dwarfs the range, as with time stamps, and else 0."""
    low, high = (extreme.reduce(values, axis=-2, keepdims=True) for extreme in (np.fmin, np.fmax))
    with np.errstate(invalid="ignore", over="ignore"):
        is_far = (high - low < np.abs(low) / FAR_LEVEL) & (high - low > 1e-12 * np.abs(low))
    return np.where(is_far, low, 0)


def compact(values: np.ndarray) -> np.ndarray:
    """Return layers x rows x dimensions as float32, unless some column needs float64 to show its spread."""
    if values.dtype == np.float32 or far_levels(values).any():
        return values
    return values.astype(np.float32)


def sentence_means(values: np.ndarray, sentence: ArrayLike, count: int) -> np.ndarray:
    """Average words x dimensions within each of `count` sentences. One without a word gets NaN."""
    sums = np.zeros((count, values.shape[1]))
    np.add.at(sums, np.asarray(sentence, int), values)
    sizes = np.bincount(np.asarray(sentence, int), minlength=count)
    return sums / np.where(sizes, sizes, np.nan)[:, None]


def layer_numbers(name: str, count: int, layer: int | None) -> tuple[int, ...]:
    """Resolve a requested layer among a model's `count`. None is all; a negative one counts from the last."""
    if layer is None:
        return tuple(range(count))
    if not -count <= layer < count:
        raise CognivalError(f"{name} has the layers 0 to {count - 1}, so not layer={layer}.")
    return (layer % count,)
