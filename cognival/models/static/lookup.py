"""Finds the row of a vocabulary that stands for a word."""

import unicodedata
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cognival.core.stimuli import strip_punctuation
from cognival.io.numerals import as_numpy, as_strings

APOSTROPHES = "’‘ʼ"
_STRAIGHTEN = str.maketrans(dict.fromkeys(APOSTROPHES, "'"))
NOT_FOUND = -1


class Vocabulary:
    """A vocabulary has a word for each row, or null if it was dropped. Of equal words, the first counts.

    A look-up is one pass over the words in Arrow, which is quicker than building a dict of millions.
    """

    def __init__(self, words: pa.Array) -> None:
        self._words = words

    def rows(self, words: Sequence[str], exact: bool, strip: bool = True) -> np.ndarray:
        """Find each word's row, in the order of spellings that docs/embeddings.md gives."""
        rows = _first_rows(self._words, _strings(words))
        if exact:
            return rows
        for form in (str, strip_punctuation) if strip else (str,):
            if missing := np.flatnonzero(rows == NOT_FOUND).tolist():
                rows[missing] = self._any_spelling([form(words[index]) for index in missing])
        return rows

    def word(self, row: int) -> str:
        return self._words[row].as_py()

    def _any_spelling(self, words: list[str]) -> np.ndarray:
        """Find each word as written, plainly spelt, in lower case, or else in any case."""
        plain = [plain_spelling(word) for word in words]
        spellings = _strings([*words, *plain, *map(str.lower, plain)])
        candidates = _first_rows(self._words, spellings).reshape(3, -1)
        rows = candidates[(candidates != NOT_FOUND).argmax(axis=0), np.arange(len(words))]
        if (rows == NOT_FOUND).any():
            rows = np.where(rows == NOT_FOUND, _first_rows(self._folded, _fold(_strings(words))), rows)
        return rows

    @cached_property
    def _folded(self) -> pa.Array:
        return _fold(self._words)


def plain_spelling(word: str) -> str:
    """Spell a word with straight apostrophes and composed accents."""
    return unicodedata.normalize("NFC", word).translate(_STRAIGHTEN)


def _fold(words: pa.Array) -> pa.Array:
    """Remove the differences of case, apostrophes and normal form."""
    special = pc.and_not_kleene(words.is_valid(), pc.string_is_ascii(words))
    folded = [plain_spelling(word).lower() for word in words.filter(special).to_pylist()]
    return pc.replace_with_mask(pc.ascii_lower(words), special, _strings(folded))


def _strings(words: Sequence[str]) -> pa.Array:
    """Make an Arrow array. `pa.array` and `fill_null` would import pandas, which nothing else here needs."""
    encoded = [word.encode() for word in words]
    return as_strings(b"".join(encoded), np.cumsum([0, *map(len, encoded)], dtype=np.int64))


def _first_rows(vocabulary: pa.Array, wanted: pa.Array) -> np.ndarray:
    hits = pc.indices_nonzero(pc.is_in(vocabulary, value_set=wanted))
    found = hits.take(pc.index_in(wanted, value_set=vocabulary.take(hits)))
    rows = np.full(len(wanted), NOT_FOUND)
    rows[as_numpy(found.is_valid())] = as_numpy(found.drop_null())
    return rows
