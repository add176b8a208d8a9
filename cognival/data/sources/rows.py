"""A table's rows, as the words, identifiers and numbers that a source is made of."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import compress
from typing import TypeVar

import numpy as np

from cognival.data.sources.columns import (
    EYELINK_PARTICIPANT,
    EYELINK_WORD,
    Measures,
    read_measures,
    word_column,
)
from cognival.data.tables import Table
from cognival.errors import CognivalError
from cognival.options import SourceOptions

END_OF_SENTENCE = "<EOS>"
K = TypeVar("K", bound=Hashable)


@dataclass
class Rows:
    """The rows that have a word. What the options do not ask for is None."""

    origin: str
    lines: np.ndarray
    word_column: str
    words: list[str]
    participants: list[str] | None
    groups: list[str] | None
    texts: list[str] | None
    positions: list[int] | None
    measures: Measures

    def where(self, row: int) -> str:
        return f"{self.origin}, line {self.lines[row]}"


def read_rows(table: Table, options: SourceOptions, counts: Counter[str]) -> Rows:
    """`counts` gathers what was dropped or changed, for the import's summary."""
    word = word_column(table, options.get("word_column"))
    text, position, participant = (
        table.column(name) if name else None
        for name in (
            options.get("text_column"),
            options.get("position_column"),
            options.get("participant_column"),
        )
    )
    group = [table.column(name) for name in options.get("group_column", [])]
    if not text and bool(group) != bool(position):
        raise CognivalError(
            "Running text needs text-column=, or group-column= together with position-column=."
        )
    words = _words(table, word, counts)
    kept = np.fromiter(map(bool, words), bool)
    if not kept.any():
        raise CognivalError(f"{table.origin}: the column {word} has no words.")
    counts["rows dropped for having no word"] += int((~kept).sum())

    def labels(column: str, numbers_as_one: bool = False) -> list[str]:
        cells = list(compress(table.text(column), kept))
        if "" in cells:
            raise CognivalError(f"{table.where(np.flatnonzero(kept)[cells.index('')])}: {column} is empty.")
        if not numbers_as_one:
            return cells
        # 3.0 is what pandas makes of 3 in a column with a gap.
        whole = {
            cell: cell[:-2] for cell in set(cells) if cell[:-2].isdecimal() and cell[-2:] in (".0", ",0")
        }
        return [whole.get(cell, cell) for cell in cells] if whole else cells

    session = table.find(EYELINK_PARTICIPANT)
    if not participant and session and len(set(labels(session))) > 1:
        participant = session
    measures = read_measures(table, {word, *group, *filter(None, [text, position, participant])}, options)
    if not kept.all():
        measures.values = measures.values[:, kept]
    return Rows(
        origin=table.origin,
        lines=table.lines[kept],
        word_column=word,
        words=list(compress(words, kept)),
        participants=labels(participant, True) if participant else None,
        groups=list(map("/".join, zip(*(labels(name, True) for name in group), strict=True)))
        if group
        else None,
        texts=labels(text) if text else None,
        positions=_positions(table, position, kept) if position else None,
        measures=measures,
    )


def number_distinct(keys: Iterable[K]) -> tuple[np.ndarray, list[K]]:
    """A number for each key, and the distinct keys in the order in which they first appear."""
    numbers: dict[K, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], int), list(numbers)


def _words(table: Table, column: str, counts: Counter[str]) -> list[str]:
    words = table.text(column)
    distinct = set(words)
    if broken := [word for word in distinct if "\n" in word or "\r" in word]:
        raise CognivalError(
            f"{table.where(min(map(words.index, broken[:100])))}: a word runs over several lines. "
            "Is a quotation mark not closed?"
        )
    if (displayed := table.find(EYELINK_WORD)) and displayed != column and distinct & {"TRUE", "FALSE"}:
        # A spreadsheet turns the word `true` into TRUE. What the reader saw is in the label.
        pairs = zip(words, table.text(displayed), strict=True)
        shown = [label if word in ("TRUE", "FALSE") else word for word, label in pairs]
        counts[f"words TRUE or FALSE replaced by their {displayed}"] += sum(map(str.__ne__, words, shown))
        words = shown
    if any(word.endswith(END_OF_SENTENCE) for word in distinct):
        counts[f"{END_OF_SENTENCE} marks removed"] += sum(word.endswith(END_OF_SENTENCE) for word in words)
        words = [word.removesuffix(END_OF_SENTENCE).rstrip() for word in words]
    return words


def _positions(table: Table, column: str, kept: np.ndarray) -> list[int]:
    positions = table.numbers(column)
    faulty = kept & ~((positions % 1 == 0) & (np.abs(positions) < 2**53))
    if faulty.any():
        raise CognivalError(f"{table.where(int(faulty.argmax()))}: {column} must be a whole number.")
    return positions[kept].astype(int).tolist()
