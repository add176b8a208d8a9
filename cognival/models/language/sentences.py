"""This module stores how surprising a language model finds sentences. Reading that back needs no torch."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Literal

import msgspec

from cognival.core.errors import CognivalError, UnsuitedModel
from cognival.core.files import read_json, write_json
from cognival.models.language.model import LanguageModel
from cognival.models.language.resuming import resumable

if TYPE_CHECKING:
    from cognival.models.language.sentence_reader import SentenceReader

Sentence = tuple[str, ...]
"""A sentence in regions, which give its text when they are joined. A space goes with the region after it."""
Scoring = Literal["log-probability", "pseudo-log-likelihood"]
SENTENCES_AT_ONCE: dict[Scoring, int] = {"log-probability": 2000, "pseudo-log-likelihood": 200}
"""A kill loses the work on so many sentences."""


class SentenceMethod(msgspec.Struct):
    """This says how a model scores sentences, or why it cannot."""

    scoring: Scoring | None = None
    start_token: str | None = None
    refusal: str | None = None


def sentence_method(model: LanguageModel) -> SentenceMethod:
    """Find how a model scores sentences, and refuse one that cannot. It is loaded only the first time."""
    path, method = model.cache / f"{model.key('sentence method')}.json", None
    with suppress(FileNotFoundError, CognivalError):
        method = read_json(path, SentenceMethod)
    if method is None:
        from cognival.models.language.sentence_reader import find_method

        write_json(path, method := find_method(model), durable=False)
    if method.refusal:
        raise UnsuitedModel(method.refusal)
    return method


def region_surprisals(
    model: LanguageModel,
    sentences: Sequence[Sentence],
    *,
    start_token: bool = True,
    leading_space: bool = False,
) -> list[list[float]]:
    """Return the surprisal of each region of each sentence, in nats, summed over its tokens.

    Without a `start_token`, a causal model's first token counts 0. With a `leading_space`, the first word
    gets the tokens that it has inside a text.
    """
    scoring = sentence_method(model).scoring
    assert scoring

    @cache
    def reader() -> SentenceReader:
        from cognival.models.language.sentence_reader import SentenceReader

        return SentenceReader(model)

    def read(some: list[Sentence]) -> list[list[float]]:
        return reader().read(some, start_token, leading_space)

    # A causal model shares work between sentences that begin alike, and a masked one within a pair.
    asked = sorted(sentences) if scoring == "log-probability" else sentences
    folder = model.answers_folder("sentence surprisal", start_token, leading_space)
    answers = dict(zip(asked, resumable(folder, asked, read, step=SENTENCES_AT_ONCE[scoring]), strict=True))
    return [answers[sentence] for sentence in sentences]
