"""Reads a table's rows into the words, identifiers and numbers that a source is made of."""

import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import compress
from typing import Literal

import numpy as np

from cognival.core.errors import CognivalError
from cognival.core.options import NONE, SourceOptions
from cognival.core.recordings import Sensors
from cognival.io.markup import with_spaces, without_markup
from cognival.io.tables import Table
from cognival.sources.columns import (
    EYELINK_PARTICIPANT,
    EYELINK_WORD,
    Measures,
    participant_hint,
    read_measures,
    word_column,
)
from cognival.sources.missing import blank_codes
from cognival.sources.recordings.signals import Epoched
from cognival.sources.screening import check_repeats, summary_rows
from cognival.sources.selection import parse_condition
from cognival.sources.sentences import places_by_order, sentence_column, set_aside_counts, with_passages

END_OF_SENTENCE = "<EOS>"


@dataclass
class TableRows:
    """These are a table's rows that have a word. What the options do not ask for is None."""

    origin: str
    size: int
    """The number of rows in the table, with those that were dropped."""
    lines: np.ndarray
    word_column: str
    words: list[str]
    participants: list[str] | None
    groups: list[str] | None
    texts: list[str] | None
    positions: list[int] | None
    measures: Measures
    spelt_words: list[str]
    """The words as the file has them."""
    group_cells: dict[str, list[str]]
    """The columns that make up `groups`."""
    text_column: str | None
    position_column: str | None
    file_rows: np.ndarray
    """Each row's place in the table, from 0."""
    unit: Literal["word", "sentence"]
    sensors: Sensors | None
    """It is set where the rows are epochs."""
    conditions: list[str] | None
    """Epochs and the rows of running text may have these."""
    trials: list[str] | None
    """Each epoch's number in its recording, counting those that were dropped."""

    @property
    def are_epochs(self) -> bool:
        return self.sensors is not None

    def where(self, row: int) -> str:
        return f"{self.origin}, line {self.lines[row]}"


def read_rows(
    table: Table, options: SourceOptions, counts: Counter[str], screen: bool, epoched: Epoched | None = None
) -> TableRows:
    """Read the rows that have a word. `counts` gathers what was dropped or changed, for the summary.

    With `screen`, rows and columns are also judged by what they hold. The measures of epochs are signals.
    """
    if sentence := sentence_column(table, options):
        options = with_passages(table, sentence, options)
    word = word_column(table, options.get("word_column"))
    people = options.get("participant_column")
    named = (options.get("text_column"), options.get("position_column"), None if people == NONE else people)
    text, position, participant = (table.column(name) if name else None for name in named)
    group = [table.column(name) for name in options.get("group_column", [])]
    if not text and not sentence and bool(group) != bool(position):
        raise CognivalError(
            "Running text needs text-column=, or group-column= together with position-column=."
        )
    session = table.find(EYELINK_PARTICIPANT)
    if not people and session and len(set(table.text(session)) - {""}) > 1:
        participant = session
    spelt = table.words(word)
    words = _words(table, word, [" ".join(cell.split()) for cell in spelt] if sentence else spelt, counts)
    kept = np.fromiter(map(bool, words), bool) if "" in words else np.ones(len(words), bool)
    if not kept.any():
        raise CognivalError(f"{table.origin}: the column {word} has no words.")
    keys = list(dict.fromkeys(filter(None, [word, *group, text, position, participant])))
    chosen_by = {parse_condition(table, condition)[0] for condition in options.get("where", [])}
    chosen_by -= set(map(table.find, options.get("features", [])))
    measures = (epoched.measures if epoched else read_measures)(table, {*keys, *chosen_by}, options)
    if sentence and not epoched and "features" not in options:
        set_aside_counts(measures)
    condition = table.find("condition") if epoched else table.find("condition", "cond") if group else None
    blank_codes(measures, options, counts)
    counts["rows dropped for having no word"] += int((~kept).sum())
    if screen:
        kept[summary_rows(table, words, measures, participant or participant_hint(table))] = False
    if not kept.all():
        measures.values = measures.values[:, kept]
    if screen:
        check_repeats(table, kept, keys, measures, options)
    advice = f" Give each sentence its passage or, if there are none, add group-column={NONE}."
    identifiers = [_identifiers(table, name, kept, advice if sentence else "") for name in group]
    words = _only(words, kept)
    groups = list(map("/".join, zip(*identifiers, strict=True))) if group else None
    positions = _positions(table, position, kept) if position else None
    if sentence and groups and not positions:
        positions = places_by_order(groups, words)
    return TableRows(
        origin=table.origin,
        size=len(table),
        lines=table.lines[kept],
        word_column=word,
        words=words,
        participants=_identifiers(table, participant, kept) if participant else None,
        groups=groups,
        texts=_composed(without_markup(table.filled_text(text, kept), counts)) if text else None,
        positions=positions,
        measures=measures,
        spelt_words=_only(spelt, kept),
        group_cells=dict(zip(group, identifiers, strict=True)),
        text_column=text,
        position_column=position,
        file_rows=np.flatnonzero(kept),
        unit="sentence" if sentence else "word",
        sensors=epoched.sensors if epoched else None,
        conditions=list(compress(table.text(condition), kept)) if condition else None,
        trials=_only(epoched.trials_of(table), kept) if epoched else None,
    )


def _words(table: Table, column: str, spelt: list[str], counts: Counter[str]) -> list[str]:
    """Read the words, without what a spreadsheet or a corpus's markup did to them."""
    words = _composed(without_markup(spelt, counts))
    if any(name.upper().startswith("IA_") for name in table.columns[:1000]):
        words = with_spaces(words, counts)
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
        counts[f"words TRUE or FALSE replaced by their {displayed}"] += sum(
            map(str.__ne__, words, shown, strict=True)
        )
        words = shown
    if any(word.endswith(END_OF_SENTENCE) for word in distinct):
        counts[f"{END_OF_SENTENCE} marks removed"] += sum(word.endswith(END_OF_SENTENCE) for word in words)
        words = [word.removesuffix(END_OF_SENTENCE).rstrip() for word in words]
    return words


def _only(cells: list[str], kept: np.ndarray) -> list[str]:
    return cells if kept.all() else list(compress(cells, kept.tolist()))


def _identifiers(table: Table, column: str, kept: np.ndarray, advice: str = "") -> list[str]:
    """Read a column of identifiers. 3.0 is what pandas makes of 3 in a column with a gap."""
    cells = table.filled_text(column, kept, advice)
    whole = {cell: cell[:-2] for cell in set(cells) if cell[:-2].isdecimal() and cell[-2:] in (".0", ",0")}
    return [whole.get(cell, cell) for cell in cells] if whole else cells


def _composed(cells: list[str]) -> list[str]:
    """Compose accents that were saved as characters of their own, since the word is the same."""
    composed = {cell: unicodedata.normalize("NFC", cell) for cell in set(cells) if not cell.isascii()}
    return [composed.get(cell, cell) for cell in cells] if composed else cells


def _positions(table: Table, column: str, kept: np.ndarray) -> list[int]:
    """Read the words' positions, which must be whole numbers."""
    positions = table.numbers(column)
    faulty = kept & ~((positions % 1 == 0) & (np.abs(positions) < 2**53))
    if faulty.any():
        raise CognivalError(f"{table.where(int(faulty.argmax()))}: {column} must be a whole number.")
    return positions[kept].astype(int).tolist()
