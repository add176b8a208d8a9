"""Running text word by word: which word comes before which, and where each stands in its sentence."""

import re
import unicodedata
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from cognival.core.source import Source
from cognival.core.stimuli import Placement, Stimuli
from cognival.models.language.passages import sentence_starts

COMMA = re.compile(r"[,;:，、；：،؛]")
"""A semicolon or colon ends a clause as a comma does."""


@dataclass(frozen=True)
class ReadingOrder:
    """A reading order holds every word of a source's texts, also those that have no row.

    Its arrays have a value for each of these words. In a table of words, each word stands alone.
    """

    words: Stimuli
    rows: np.ndarray
    """For each row of the source, its place among `words`."""
    previous: np.ndarray
    """The place of the word before, or -1 at the start of a text and after a word that the file lacks."""

    @classmethod
    def of(cls, source: Source) -> ReadingOrder:
        if not source.words.context:
            return cls(source.words, np.arange(len(source.words)), np.full(len(source.words), -1))
        words, rows = source.words, np.arange(len(source.words))
        if not words.are_sentences:
            words, rows = _with_rowless_words(words)
        assert words.context
        previous = np.where(np.diff(words.context.text, prepend=-1) == 0, np.arange(len(words)) - 1, -1)
        previous[rows[_follows_gap(source)]] = -1
        if words.are_sentences:  # A participant may lack a sentence of a passage.
            previous[np.diff(words.context.position, prepend=-1) > 1] = -1
        return cls(words, rows, previous)

    def before(self, lag: int) -> np.ndarray:
        """Find, for each row of the source, the place of the word `lag` words earlier, or -1."""
        places = self.rows
        for _ in range(lag):
            places = np.where(places < 0, -1, self.previous[places])
        return places

    @cached_property
    def sentence_position(self) -> np.ndarray:
        """Each word's place in its sentence, from 0."""
        places = np.arange(len(self.words))
        return places - np.maximum.accumulate(np.where(self._starts_sentence, places, 0))

    @cached_property
    def ends_sentence(self) -> np.ndarray:
        """Whether nothing but punctuation follows a word in its sentence."""
        sentence = self._starts_sentence.cumsum()
        is_word = np.array([_has_letters(word) for word in self.words.words])
        last = np.zeros(sentence[-1] + 1, int)
        np.maximum.at(last, sentence[is_word], np.flatnonzero(is_word))
        return np.arange(len(sentence)) >= last[sentence]

    @cached_property
    def has_comma(self) -> np.ndarray:
        """Whether a comma follows a word."""
        return np.array([bool(COMMA.search(re.split(r"[^\W_]", word)[-1])) for word in self._as_shown])

    @cached_property
    def has_punctuation(self) -> np.ndarray:
        """Whether a word has punctuation in it or attached to it."""
        signs = {sign for word in self._as_shown for sign in word}
        marks = {sign for sign in signs if unicodedata.category(sign).startswith("P")}
        return np.array([not marks.isdisjoint(word) for word in self._as_shown])

    @cached_property
    def _as_shown(self) -> list[str]:
        """Each word with the punctuation that its text attaches to it, which its row may leave out."""
        if not (context := self.words.context):
            return self.words.words
        shown = []
        for number, start, end in zip(context.text, context.start, context.end, strict=True):
            text = context.texts[number]
            while start and unicodedata.category(text[start - 1]) in ("Ps", "Pi"):
                start -= 1
            while end < len(text) and unicodedata.category(text[end]).startswith("P"):
                end += 1
            shown.append(text[start:end])
        return shown

    @cached_property
    def _starts_sentence(self) -> np.ndarray:
        context = self.words.context
        assert context
        if self.words.are_sentences:  # Their passage stands to them as a sentence does to words.
            return np.diff(context.text, prepend=-1) != 0
        starts = {number: list(sentence_starts(context.texts[number])) for number in set(context.text)}
        sentence = [
            bisect_right(starts[text], at) for text, at in zip(context.text, context.start, strict=True)
        ]
        return (np.diff(context.text, prepend=-1) != 0) | (np.diff(sentence, prepend=-1) != 0)


def _has_letters(word: str) -> bool:
    return any(map(str.isalnum, word))


def _with_rowless_words(words: Stimuli) -> tuple[Stimuli, np.ndarray]:
    """Add the words of the texts that have no row. Returns all words, and the places of the given ones."""
    context = words.context
    assert context
    spans: list[tuple[int, int, int, int]] = []
    rows = []

    def add_words_between(number: int, start: int, end: int) -> None:
        for found in re.finditer(r"\S+", context.texts[number][start:end]):
            if _has_letters(found[0]):
                position = spans[-1][3] + 1 if spans and spans[-1][0] == number else 0
                spans.append((number, start + found.start(), start + found.end(), position))

    given = zip(context.text, context.start, context.end, context.position, strict=True)
    for number, own in groupby(given, lambda span: span[0]):
        done = 0
        for span in own:
            if span[1] > done + 1:
                add_words_between(number, done, span[1])
            rows.append(len(spans))
            spans.append(span)
            done = span[2]
        add_words_between(number, done, len(context.texts[number]))
    if len(spans) > len(rows):
        shown = [context.texts[number][start:end] for number, start, end, _ in spans]
        words = Stimuli(shown, words.language, Placement(context.texts, *map(list, zip(*spans, strict=True))))
    return words, np.array(rows)


def _follows_gap(source: Source) -> np.ndarray:
    """Mark the rows whose position jumps, in texts that were rebuilt from the rows and so lack a word."""
    keys = source.keys
    if not keys or not keys.position or keys.text or len(source.items) < 2:
        return np.zeros(len(source.items), bool)
    steps = np.diff(np.array(keys.position.cells, int))
    return np.r_[False, steps > 1]
