"""Reads when each word was presented, from a BIDS table of events or a Praat TextGrid."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cognival.core.errors import CognivalError, listed
from cognival.core.options import SourceOptions
from cognival.core.progress import remark
from cognival.io.tables import UNNAMED, Table, TextColumn, read_table
from cognival.sources.columns import IDENTIFIER, WORD_COLUMNS, holds_text, snake_case
from cognival.sources.recordings.run_names import part_name, run_column
from cognival.sources.recordings.text_grids import WORD_TIER, read_text_grid
from cognival.sources.selection import selected

ONSETS = ("onset", "word_onset", "start", "start_time", "begin", "xmin", "tmin")
OFFSETS = ("offset", "word_offset", "end", "end_time", "xmax", "tmax")
NO_WORD = re.compile(
    r"|#?n/a|(?-i:NA|NaN)|sp|sil|spn|#|<[^<>]*>|\{[^{}]*\}|\[[^][]*\]|sentence_(start|end)", re.I
)
"""The empty cells of BIDS, R and spreadsheets, and what aligners write for pauses and noises."""
KINDS = ("tier", "type", "kind", "trial_type")
PHONE_TIER = re.compile(r"(.*\W)?(phone|phoneme|syllable)s?", re.I)
LONGEST_WORD = 30
FEWEST_TYPES = 10
"""A column with fewer different texts names conditions, not words."""


@dataclass(frozen=True)
class Events:
    """These are the words of one run, in the order in which they came."""

    name: str
    origin: str
    word_column: str
    words: list[str]
    times: np.ndarray
    """The middle of each word in seconds, or NaN."""
    covariates: dict[str, np.ndarray]
    file_rows: np.ndarray
    """Each word's place among the rows that the file has for this run."""
    size: int


def read_events(path: Path, name: str, options: SourceOptions, counts: Counter[str]) -> list[Events]:
    """Read a file's events: those of one run, or of each run that a column names."""
    if path.suffix.lower() == ".textgrid":
        table, word = read_text_grid(path, options.get("word_column")), "word"
    else:
        table = _word_tier(
            selected(read_table(path, expect=ONSETS), options.get("where", []), counts), counts
        )
        word = _word_column(table, options.get("word_column"))
    column = run_column(table) or _sections_with_own_clocks(table)
    if not column or len(labels := dict.fromkeys(table.text(column))) == 1:
        return [_events(name, table, word, counts)]
    cells = np.array(table.text(column))
    return [_events(part_name(name, label), table.only(cells == label), word, counts) for label in labels]


def _sections_with_own_clocks(table: Table) -> str | None:
    """Find a column `section`, if the clock starts again in the table."""
    onsets = table.numbers(table.column(*ONSETS))
    return table.find("section") if (np.diff(onsets[np.isfinite(onsets)]) < -10).any() else None


def _word_tier(table: Table, counts: Counter[str]) -> Table:
    """Keep only the words of a table that lists other tiers too, as those of Praat and aligners do."""
    for column in filter(None, map(table.find, KINDS)):
        cells = table.text(column)
        tiers = list(dict.fromkeys(cells))
        has_phones = len(tiers) < FEWEST_TYPES and any(map(PHONE_TIER.fullmatch, tiers))
        if len(tiers) > 1 and (has_phones or column.lower() == "tier"):
            if not (wanted := list(filter(WORD_TIER.fullmatch, tiers))):
                raise CognivalError(
                    f"{table.origin} has the tiers {listed(tiers)}. Choose that of the words with "
                    f"where={column}:NAME."
                )
            kept = np.isin(cells, wanted)
            counts["events of other tiers than the words'"] += int((~kept).sum())
            table = table.only(kept)
    return table


def _word_column(table: Table, given: str | None) -> str:
    """Find the column of words: the given one, one with a usual name, or the only one with varied text."""
    if given or table.find(*WORD_COLUMNS):
        return table.column(*([given] if given else WORD_COLUMNS))
    texts = [name for name in table.columns if holds_text(table, name)]
    if len(varied := [name for name in texts if len(set(table.text(name))) >= FEWEST_TYPES]) == 1:
        return varied[0]
    raise CognivalError(
        f"{table.origin} has no column named `word`. Name the column of words with word-column=. "
        f"Its columns are: {listed(table.columns)}."
    )


def _events(name: str, table: Table, word: str, counts: Counter[str]) -> Events:
    onset = table.column(*ONSETS)
    duration, offset = table.find("duration"), table.find(*OFFSETS)
    cells = [unicodedata.normalize("NFC", " ".join(cell.split())) for cell in table.text(word)]
    rows = np.flatnonzero([not NO_WORD.fullmatch(cell) for cell in cells])
    counts["events that are no words"] += len(cells) - len(rows)
    onsets = table.numbers(onset)[rows]
    if np.isnan(onsets).all():
        raise CognivalError(f"{table.origin} has no word with a time for the run {name}.")
    lengths = np.zeros(len(rows))
    if duration or offset:
        lengths = table.numbers(duration)[rows] if duration else table.numbers(str(offset))[rows] - onsets
    counts["words without a time, which are only context"] += int(np.isnan(onsets).sum())
    counts["words that end before they start, placed at their onset"] += int((lengths < 0).sum())
    if np.median(np.nan_to_num(lengths)) > LONGEST_WORD:
        raise CognivalError(
            f"{table.origin}: most words would last over {LONGEST_WORD} s. Times must be in seconds."
        )
    # A word without a time stays behind the word before it.
    latest = np.maximum.accumulate(np.where(np.isnan(onsets), 0, np.arange(len(rows))))
    order = np.argsort(np.nan_to_num(onsets[latest], nan=-np.inf), kind="stable")
    rows, times = rows[order], (onsets + np.nan_to_num(lengths).clip(0) / 2)[order]
    words = [cells[row] for row in rows]
    if "".join(words).isupper():
        remark("  The words are all in capitals, as aligners write them, and are read in lower case.")
        words = [each.lower() for each in words]
    covariates = _covariates(table, word, rows)
    return Events(name, table.origin, word, words, times, covariates, rows, len(table))


def _covariates(table: Table, word: str, rows: np.ndarray) -> dict[str, np.ndarray]:
    """Read the columns of numbers in these rows. Stray text is refused, except in an identifier."""
    is_word = np.isin(np.arange(len(table)), rows)
    of_words, places, covariates = table.only(is_word), is_word.cumsum()[rows] - 1, {}
    for column in table.columns:
        if column != word and not column.startswith(UNNAMED):
            try:
                covariates[column] = of_words.numbers(column)[places]
            except CognivalError as error:
                if not isinstance(error, TextColumn) and not IDENTIFIER.fullmatch(snake_case(column)):
                    raise CognivalError(f"{error} Correct it, or delete the column.") from None
    return covariates
