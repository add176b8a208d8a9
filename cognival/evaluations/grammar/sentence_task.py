"""This module holds what the tasks of grammar share: their models, their files and their output."""

import unicodedata
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from cognival.core import progress
from cognival.core.errors import CognivalError, UnsuitedModel
from cognival.core.files import csv_text
from cognival.core.names import COMPRESSIONS, file_stem, plain_name
from cognival.core.parameters import Help, Parameter
from cognival.core.scores import Scores
from cognival.evaluations.base import Benchmark
from cognival.evaluations.outputs import write_files
from cognival.evaluations.workspace import Data
from cognival.models.base import Model
from cognival.models.language.model import LanguageModel
from cognival.models.language.predictors import ModelEmbedding
from cognival.models.language.sentences import Sentence, region_surprisals, sentence_method

TIE = 1e-4
"""Surprisals that are closer than this differ only by the rounding of float32."""

StartToken = Annotated[bool, Help("Put the start token before each sentence.")]


class Surprisals(NamedTuple):
    """These are a model's surprisals by sentence and region, in nats, with how they were made."""

    values: dict[Sentence, list[float]]
    method: dict[str, Any]


@dataclass(kw_only=True)
class SentenceTask(Benchmark):
    """A sentence task has language models read sentences, each of which is stored once it is read."""

    models_parameter = Parameter(
        "model", list[str], Help("hf: models.", complete="embeddings", aliases=("embeddings",)), required=True
    )

    output: Annotated[Path | None, Help("A folder for each model's per-item scores.", complete="paths")] = (
        None
    )

    def score(self, models: Sequence[Model]) -> list[Scores]:
        for model in models:  # Word vectors are refused before any data is fetched or read.
            language_model_of(model)
        return self.score_sentences(models)

    @abstractmethod
    def score_sentences(self, models: Sequence[Model]) -> list[Scores]:
        """Read the task's data, and score these language models on it."""

    def read(
        self,
        model: Model,
        sentences: Sequence[Sentence],
        *,
        start_token: bool = True,
        leading_space: bool = False,
        masked_too: bool = False,
    ) -> Surprisals:
        """Have a model read the sentences, or refuse one whose kind cannot."""
        opened = language_model_of(model)
        method = sentence_method(opened)
        is_causal = method.scoring == "log-probability"
        if not (is_causal or masked_too):
            raise UnsuitedModel(
                f"{model.name} also reads later words, and {self.name} asks what a model expects from "
                "earlier ones alone. Give a causal model."
            )
        if is_causal and start_token and not method.start_token:
            progress.remark(f"{model.name} has no start token, so each sentence's first token counts 0.")
        values = region_surprisals(opened, sentences, start_token=start_token, leading_space=leading_space)
        about = {"scoring": method.scoring, "start_token": method.start_token if start_token else None}
        return Surprisals(dict(zip(sentences, values, strict=True)), opened.provenance() | about)

    def write(self, model: Model, rows: Sequence[Mapping[str, Any]]) -> None:
        """Write a model's per-item scores, if a folder was named for them."""
        if self.output:
            write_files(self.output, {f"{file_stem(model.name)}.{self.name}.csv": csv_text(rows).encode()})


def language_model_of(model: Model) -> LanguageModel:
    """Return the language model behind a model, and refuse one that has none."""
    if not isinstance(model, ModelEmbedding):
        raise UnsuitedModel(f"{model.name} gives sentences no probability. Give model=hf:NAME or hf:FOLDER.")
    return model.language_model


def words_of(text: str) -> list[str]:
    """Split a text at any white space. Accents are composed, as in the texts that models learn from."""
    return unicodedata.normalize("NFC", text).split()


def files_in(folder: Path, endings: tuple[str, ...]) -> list[Path]:
    """List a folder's files that have one of these endings, compressed or not, without hidden ones."""
    files = (
        path for path in sorted(folder.iterdir()) if path.is_file() and not path.name.startswith((".", "~$"))
    )
    if found := [path for path in files if plain_name(path).lower().endswith(endings)]:
        return found
    raise CognivalError(f"{folder} holds no file that ends in {', '.join(endings)}.")


def file_named(folder: Path, *names: str) -> Path | None:
    """Find the first of these files that a folder has, compressed or not."""
    paths = (folder / f"{name}{ending}" for name in names for ending in ("", *COMPRESSIONS))
    return next((path for path in paths if path.is_file()), None)


def joint_name(sets: Sequence[Data]) -> str:
    """Name the data that the user gave, for the overall row."""
    return sets[0].name if len(sets) == 1 else f"{len(sets)} sets"
