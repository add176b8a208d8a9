"""This module asks whether a model finds alike the conditions that people judge to be alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np

from cognival.core.errors import CognivalError
from cognival.core.names import distinct_names
from cognival.core.options import MAX_SEED
from cognival.core.parameters import Help
from cognival.core.scores import Scores
from cognival.evaluations.base import OPTIONAL_EMBEDDINGS, Benchmark, Question
from cognival.evaluations.cosines import Layer, phrase_vectors
from cognival.evaluations.rsa.matrices import (
    as_similarities,
    cosine_matrix,
    read_aligned,
    read_block_cosines,
    read_square,
)
from cognival.evaluations.rsa.scoring import score_matrices
from cognival.models.base import Model
from cognival.stats.rsa import shuffles


@dataclass(kw_only=True)
class JudgedSimilarity(Benchmark):
    """This benchmark correlates a model's similarities between conditions with people's.

    Give the model as a matrix, as vectors, or as embeddings of the words that label the human matrix.
    """

    name = "rsa"
    models_parameter = OPTIONAL_EMBEDDINGS

    human: Annotated[
        list[str], Help("Square matrices of human similarities: tables or .npy.", complete="paths")
    ]
    model: Annotated[
        list[Path] | None, Help("Square matrices of a model's similarities.", complete="paths")
    ] = None
    vectors: Annotated[
        list[Path] | None,
        Help("A model's vectors: one row, or one block of rows, for each condition.", complete="paths"),
    ] = None
    distances: Annotated[
        bool | None, Help("The matrices hold distances.", "similarities, unless in doubt")
    ] = None
    permutations: Annotated[int, Help("Reorderings of the conditions.", minimum=1, maximum=1_000_000)] = 1_000
    seed: Annotated[int, Help("Seed of the reorderings.", minimum=0, maximum=MAX_SEED)] = 42
    layer: Layer = -1

    def score(self, models: Sequence[Model]) -> list[Scores]:
        paths = [*(self.model or []), *(self.vectors or [])]
        if not paths and not models:
            raise CognivalError("Give model=, vectors= or embeddings=.")
        taken = [model.name for model in models]
        stems = distinct_names([*(path.stem for path in paths), *taken], [*paths, *taken])
        names = dict(zip(paths, stems, strict=False))
        scores = []
        for data in self.workspace.all_data(self.human, self.name):
            people, labels = read_square(data.path)
            people, count = as_similarities(people, self.distances, data.path), len(people)
            systems = {
                names[path]: as_similarities(read_aligned(path, labels, count), self.distances, path)
                for path in self.model or []
            }
            systems |= {names[path]: read_block_cosines(path, labels, count) for path in self.vectors or []}
            items = labels or [str(place + 1) for place in range(count)]
            question = self.question(data.name, people, items)
            scores += [
                self._score(question, system, matrix, people, items) for system, matrix in systems.items()
            ]
            for model in models:
                if labels is None:
                    raise CognivalError(f"{data.path} needs a header of words, for embeddings= to look up.")
                vectors = phrase_vectors(model, labels, self.layer)
                scores.append(self._score(question, model.name, cosine_matrix(vectors.values), people, items))
                scores[-1].result.layer = vectors.layer
                scores[-1].result.extras |= vectors.method
        return scores

    def _score(
        self, question: Question, system: str, model: np.ndarray, human: np.ndarray, items: list[str]
    ) -> Scores:
        """Correlate one system's matrix with people's."""
        orders = partial(shuffles, permutations=self.permutations, seed=self.seed)
        if not (scores := score_matrices(question, system, model, human, items, orders)):
            raise CognivalError(
                f"'{system}' and {question.dataset} have no correlation: below their diagonals they need to "
                "share three or more entries that differ."
            )
        return scores
