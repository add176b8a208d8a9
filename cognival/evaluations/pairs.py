"""This module reads files of word pairs with human ratings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Annotated

import numpy as np

from cognival.core.errors import CognivalError, listed
from cognival.core.names import counted
from cognival.core.options import SourceOptions
from cognival.core.parameters import Help
from cognival.core.progress import remark
from cognival.evaluations.credit import numbered
from cognival.evaluations.pair_columns import (
    FIRST_WORDS,
    RATINGS,
    ROWS_SAMPLED,
    columns_by_kind,
    find_ratings,
    find_words,
    is_numeric,
)
from cognival.io import contents
from cognival.io.numerals import MISSING
from cognival.io.summaries import summary_rows
from cognival.io.tables import Table, read_table
from cognival.sources.columns import Measures
from cognival.sources.missing import blank_codes, refuse_codes

RatingColumn = Annotated[
    str | None, Help("The column of ratings: its name or, without a header, its number.", "found by itself")
]
WordColumns = Annotated[list[str] | None, Help("The two columns of words.", "found by themselves")]
MissingCodes = Annotated[list[str] | None, Help("Numbers that stand for a missing rating, or none.")]

STRAY_REPEATS = 0.01
"""Published sets list a few pairs twice, and count both. More repeats than this share are single ratings."""


@dataclass(frozen=True)
class Pairs:
    """These are pairs of words, each with one rating."""

    words: list[str]
    first: np.ndarray
    second: np.ndarray
    """Each pair's places in `words`."""
    ratings: np.ndarray
    unrated: int
    """Rows that were left out for want of a rating."""

    def labels(self) -> list[str]:
        """Give each pair a name of its own."""
        places = zip(self.first.tolist(), self.second.tolist(), strict=True)
        return numbered([f"{self.words[first]} / {self.words[second]}" for first, second in places])


def read_pairs(
    path: Path,
    rating_column: str | None = None,
    word_columns: Sequence[str] | None = None,
    missing: Sequence[str] | None = None,
) -> Pairs:
    """Read two columns of words and one of ratings, with or without a header and further columns."""
    table = _open(path)
    texts, numbers = columns_by_kind(table)
    sides = find_words(table, texts, word_columns)
    places, words = contents.number_distinct(chain(*map(table.words, sides)))
    places = places.reshape(2, -1)
    pairs = _pair_numbers(places)
    numbers = [column for column in numbers if column not in sides]
    column = table.column(rating_column) if rating_column else find_ratings(table, numbers, sides, pairs)
    if unused := [name for name in [*texts, *numbers] if name not in (*sides, column)]:
        remark(
            f"{path.name}: the words are in '{sides[0]}' and '{sides[1]}', and the ratings in '{column}'. "
            f"Not used: {listed(unused)}."
        )
    ratings = _without_codes(table, column, missing)
    if unrated := int(np.isnan(ratings).sum()):
        where = f"{path.name}, line {table.lines[np.isnan(ratings).argmax()]}"
        remark(f"{where}: no rating. Left out: {counted(unrated, 'such row')}.", warning=True)
    lacks_word = np.array([not word for word in words])[places].any(axis=0)
    kept = _rows_of_pairs(table, lacks_word, ratings)
    firsts, ratings = _one_rating_each(path, pairs[kept], ratings[kept])
    places, used = contents.number_distinct(places[:, kept[firsts]].ravel().tolist())
    first, second = places.reshape(2, -1)
    return Pairs([words[word] for word in used], first, second, ratings, unrated)


def _open(path: Path) -> Table:
    """Read the table, whose first row is a header if a name stands above numbers, or pandas numbered it."""
    table = read_table(path, header=False)
    top = [table.text(column, ROWS_SAMPLED) for column in table.columns]
    first_row = [cells[0] for cells in top]
    is_named = any(
        is_numeric(cells[1:]) and cells[0].lower() not in MISSING and not is_numeric(cells[:1])
        for cells in top
    )
    if not (is_named or first_row[-3:] == ["0", "1", "2"]):
        return table
    table = read_table(path, expect=list(filter(None, first_row)))
    if not table.find(*RATINGS, *FIRST_WORDS):
        remark(f"{path.name}: took this for the header: {listed(table.columns)}.")
    return table


def _pair_numbers(words: np.ndarray) -> np.ndarray:
    """Number the rows by their two words. Where pairs often come in both orders, the order does not count."""
    ordered, unordered = contents.combined(*words), contents.combined(words.min(axis=0), words.max(axis=0))
    return ordered if ordered.max() - unordered.max() <= STRAY_REPEATS * ordered.max() else unordered


def _without_codes(table: Table, column: str, missing: Sequence[str] | None) -> np.ndarray:
    """Read the ratings with NaN for each code in `missing`, and stop at what looks like another."""
    measures = Measures([column], [], table.numbers(column)[None])
    options = SourceOptions(missing=list(missing or ()))
    blank_codes(measures, options, Counter())
    refuse_codes(table.origin, measures, options)
    return measures.values[0]


def _rows_of_pairs(table: Table, lacks_word: np.ndarray, ratings: np.ndarray) -> np.ndarray:
    """Find the rated rows, less any that sums up the others."""
    rated = np.flatnonzero(~np.isnan(ratings))
    wordless = np.flatnonzero(lacks_word[rated]).tolist()
    summaries = summary_rows(ratings[None, rated], wordless)
    for place, kind in summaries.items():
        where = f"{Path(table.origin).name}, line {table.lines[rated[place]]}"
        remark(f"{where}: left out, as it holds the {kind} of the ratings.", warning=True)
    if lacking := [place for place in wordless if place not in summaries]:
        raise CognivalError(f"{table.where(rated[lacking[0]])}: this pair lacks a word.")
    return np.delete(rated, list(summaries))


def _one_rating_each(path: Path, pairs: np.ndarray, ratings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Average the ratings of each pair. Return its first row and that mean."""
    _, firsts, pair, sizes = np.unique(pairs, return_index=True, return_inverse=True, return_counts=True)
    repeats = len(pairs) - len(firsts)
    if repeats <= STRAY_REPEATS * len(pairs):
        if repeats:
            remark(f"{path.name}: each row is scored, also {counted(repeats, 'repeat')} of an earlier pair.")
        return np.arange(len(pairs)), ratings
    remark(f"{path.name}: {len(pairs):,} ratings were averaged into the means of {len(firsts):,} pairs.")
    order = firsts.argsort()
    # Means that differ only by rounding must tie.
    return firsts[order], (np.bincount(pair, ratings) / sizes).round(12)[order]
