"""The words of a source, and where they stand in running text."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import Literal


@dataclass(frozen=True)
class Placement:
    """A placement puts each row in running text: its word is `texts[text[i]][start[i]:end[i]]`."""

    texts: list[str]
    text: list[int]
    start: list[int]
    end: list[int]
    position: list[int]
    """The word's place in its text, from 0."""


@dataclass(frozen=True)
class Stimuli:
    """Stimuli are a source's words as written, one for each row. Without a context, each stands alone.

    Where the `unit` is the sentence, each of the `words` is a whole sentence, and a text is a passage.
    """

    words: list[str]
    language: str = "en"
    context: Placement | None = None
    unit: Literal["word", "sentence"] = "word"

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def types(self) -> list[str]:
        return [word_type(word) for word in self.words]

    @property
    def are_sentences(self) -> bool:
        return self.unit == "sentence"

    def split(self) -> tuple[Stimuli, list[int]]:
        """Take sentences apart into their words. Returns those, and the sentence that each is from."""
        pairs = [(word, row) for row, text in enumerate(self.words) for word in words_of(text, self.language)]
        return Stimuli([word for word, _ in pairs], self.language), [row for _, row in pairs]


def words_of(sentence: str, language: str) -> list[str]:
    """Split a sentence at its spaces, or by a dictionary where it has none. Bare marks are no words."""
    pieces = sentence.split()
    if len(pieces) == 1 and language[:2] in ("zh", "ja"):
        import wordfreq

        pieces = wordfreq.tokenize(sentence, language[:2])
    return [piece for piece in pieces if any(map(str.isalnum, piece))] or [sentence]


def strip_punctuation(word: str) -> str:
    """Return the word without punctuation at its ends. Bare punctuation stays as it is."""
    if word.isalnum():
        return word
    marks = "".join(sign for sign in word if unicodedata.category(sign).startswith("P"))
    return word.strip(marks) or word


def word_type(word: str) -> str:
    """Return what `The`, `the` and `the,` have in common."""
    return unicodedata.normalize("NFC", strip_punctuation(word)).lower()


def is_tokenised(words: Stimuli) -> bool:
    """Say whether this is a table of bare words, where a rare `bonds?` beside `bonds` is a leftover."""
    present = set(words.words)
    stripped = [bare for word in present if (bare := strip_punctuation(word)) != word]
    repeats = sum(bare in present for bare in stripped)
    return words.context is None and len(stripped) < min(len(present) / 100, 2 * repeats)
