"""Vectors side by side: those of several models, or those of a word and the words before it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cognival.core.errors import CognivalError
from cognival.core.names import COLUMN
from cognival.core.source import Source
from cognival.core.stimuli import Stimuli
from cognival.models.base import Model, Request, Vectors
from cognival.models.reading_order import ReadingOrder


class Joined(Model):
    """This model, written `A+B`, gives each word the vectors of all its parts."""

    def __init__(self, parts: Sequence[Model]) -> None:
        self.parts = list(parts)
        self.name = "+".join(part.name for part in parts)
        self.notes = [note for part in parts for note in part.notes]
        self.source_columns = [column for part in parts for column in part.source_columns]

    def for_source(self, source: Source) -> Model:
        parts = [part.for_source(source) for part in self.parts]
        is_same = all(new is old for new, old in zip(parts, self.parts, strict=True))
        return self if is_same else Joined(parts).named(self.name)

    def expect(self, stimuli: Stimuli, request: Request) -> None:
        for part in self.parts:
            part.expect(stimuli, request)

    def embed(self, words: Stimuli, request: Request) -> Vectors:
        each = [part.embed(words, request) for part in self.parts]
        layered = [vectors.layers for vectors in each if vectors.layers]
        if len(set(map(len, layered))) > 1:
            raise CognivalError(f"The parts of {self.name} differ in their number of layers. Add layer=.")
        depth = max(len(vectors.values) for vectors in each)
        values = [np.broadcast_to(vectors.values, (depth, *vectors.values.shape[1:])) for vectors in each]
        names = [name for part, own in zip(self.parts, each, strict=True) for name in names_beside(part, own)]
        return Vectors(
            np.concatenate(values, axis=2),
            np.all([vectors.found for vectors in each], axis=0),
            layered[0] if layered else None,
            _agreed([vectors.method for vectors in each]),
            tuple(names) if all(vectors.predictors for vectors in each) else (),
        )

    def describe(self) -> dict[str, Any]:
        return _agreed([part.describe() for part in self.parts])


def names_beside(model: Model, vectors: Vectors) -> list[str]:
    """Name a model's predictors so that they differ from those of other models."""
    if len(vectors.predictors) == 1:
        return [model.name.removeprefix(COLUMN)]
    return [f"{model.name} {predictor}" for predictor in vectors.predictors]


def with_spillover(model: Model, order: ReadingOrder, lags: int, request: Request) -> Vectors:
    """Give each row its word's vector, then those of the `lags` words before it.

    Where the text has no such word, that part is zero. Where the word has no vector, neither has the row.
    """
    vectors = model.embed(order.words, request)
    depth, _, width = vectors.values.shape
    values = np.zeros((depth, len(order.rows), lags + 1, width), vectors.values.dtype)
    found = np.ones(len(order.rows), bool)
    for lag in range(lags + 1):
        places = order.before(lag)
        exists = places >= 0
        values[:, exists, lag] = vectors.values[:, places[exists]]
        found[exists] &= vectors.found[places[exists]]
    method = vectors.method | {"spillover": lags}
    return replace(vectors, values=values.reshape(depth, len(found), -1), found=found, method=method)


def _agreed(facts: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Merge the parts' facts. Where they differ, each one's value is listed."""
    merged = {}
    for key in dict.fromkeys(key for own in facts for key in own):
        values = [own[key] for own in facts if key in own]
        is_agreed = values.count(values[0]) == len(values)
        merged[key] = values[0] if is_agreed else "; ".join(map(str, values))
    return merged
