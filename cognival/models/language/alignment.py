"""This module finds each word's tokens by character offsets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cognival.core.grouping import by_key
from cognival.models.language.passages import Span
from cognival.models.language.reader import Reader

SPACE_TOKENS = ("▁", "Ġ", " ")
TEXTS_AT_ONCE = 2000


@dataclass(frozen=True)
class Aligned:
    """An aligned text has its tokens, and for each of its `rows` the tokens from `first` up to `last`."""

    ids: list[int]
    rows: np.ndarray
    first: np.ndarray
    last: np.ndarray
    overruns: np.ndarray
    """For each row, whether its last token goes on beyond the word."""


def align(
    reader: Reader, spans: Sequence[Span], *, with_space: bool = False, from_letters: bool = False
) -> Iterator[Aligned]:
    """Find each word's tokens. Words with only unknown tokens are left out.

    `with_space` adds a lone space token before a word. `from_letters` starts at its first letter or digit.
    """
    rows_of = by_key(range(len(spans)), lambda row: spans[row].text)
    unknown = reader.tokenizer.unk_token_id
    spaces = set(reader.tokenizer.convert_tokens_to_ids(SPACE_TOKENS)) - {unknown}
    texts = list(rows_of)
    for begin in range(0, len(texts), TEXTS_AT_ONCE):
        some = texts[begin : begin + TEXTS_AT_ONCE]
        encoded = reader.encode(some)
        for text, ids, offsets in zip(some, encoded["input_ids"], encoded["offset_mapping"], strict=True):
            rows, start, end = np.array([(row, *spans[row][1:]) for row in rows_of[text]]).T
            token_start, token_end = np.array(offsets, int).reshape(-1, 2).T
            first = np.asarray(np.searchsorted(token_end, start, side="right"))
            last = np.asarray(np.searchsorted(token_start, end))
            is_text = np.array([token != unknown and token not in spaces for token in ids], bool)
            known = np.r_[0, is_text.cumsum()]
            found = (known[last] > known[first]) & (end > start)
            if with_space:
                first -= np.array([False, *(token in spaces for token in ids)])[first]
            if from_letters:
                has_letters = np.array([any(map(str.isalnum, text[a:b])) for a, b in offsets], bool)
                # A word of signs alone starts at its first sign.
                for wanted in (is_text, is_text & has_letters):
                    first = _first_wanted(wanted, first, last)
            if found.any():
                overruns = token_end[last[found] - 1] > end[found]
                yield Aligned(ids, rows[found], first[found], last[found], overruns)


def _first_wanted(wanted: np.ndarray, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Move each word's `first` token on to its first wanted one, if it has any."""
    places = np.r_[np.flatnonzero(wanted), len(wanted)]
    following = places[np.searchsorted(places, first)]
    return np.where(following < last, following, first)
