"""Reads when each word was presented, from a BIDS table of events or a Praat TextGrid."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from cognival.core.errors import CognivalError, listed
from cognival.core.options import SourceOptions
from cognival.core.progress import remark
from cognival.core.stimuli import word_type
from cognival.io.delimited import NUMBER
from cognival.io.tables import UNNAMED, Table, TextColumn, read_table
from cognival.sources.columns import (
    IDENTIFIER,
    WORD_COLUMNS,
    Measures,
    holds_text,
    participant_hint,
    snake_case,
)
from cognival.sources.missing import blank_codes
from cognival.sources.recordings.run_names import part_name, run_column
from cognival.sources.recordings.text_grids import WORD_TIER, read_text_grid
from cognival.sources.selection import selected

ONSETS = ("onset", "word_onset", "start", "start_time", "begin", "xmin", "tmin", "onset_time", "word_start")
OFFSETS = ("offset", "word_offset", "end", "end_time", "xmax", "tmax", "offset_time", "word_end", "stop")
DURATIONS = ("duration", "word_duration", "dur")
UNITS = {"": 1, "s": 1, "sec": 1, "seconds": 1, "ms": 1000, "msec": 1000}
"""What may follow these names, and how many of it make a second."""
PARTS = ("block", "session", "story", "part", "task")
RESTART = 10
"""A clock that goes back by more seconds than this has started again."""
ONE_RUN = "Give each run its own value in a column `run`, or choose the rows with where=."
NO_WORD = re.compile(
    r"|#?n/a|(?-i:NA|NaN)|sp|sil|spn|[#+]|<[^<>]*>|\{[^{}]*\}|\[[^][]*\]|sentence_(start|end)", re.I
)
"""The empty cells of BIDS, R and spreadsheets, and what aligners write for pauses and noises, and a cross."""
MEDIA_FILE = re.compile(r".+\.(wav|mp[34]|ogg|flac|png|jpe?g|bmp)", re.I)
KINDS = ("tier", "type", "kind", "trial_type")
PHONE_TIER = re.compile(r"(.*\W)?(phone|phoneme|syllable)s?", re.I)
SHORTEST_WORD, LONGEST_WORD = 0.05, 30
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
    has_unit: bool
    """Whether the file says what its times count."""


def read_events(path: Path, name: str, options: SourceOptions, counts: Counter[str]) -> list[Events]:
    """Read a file's events: those of one run, or of each run that a column names."""
    if path.suffix.lower() == ".textgrid":
        table, word = read_text_grid(path, options.get("word_column")), "word"
    else:
        table = read_table(path, expect=[name + unit for name in ONSETS for unit in UNITS])
        table = _word_tier(selected(table, options.get("where", []), counts), counts)
        word = _word_column(table, options.get("word_column"))
    column = run_column(table) or _sections_with_own_clocks(table)
    if not column or len(labels := dict.fromkeys(table.text(column))) == 1:
        return [_events(name, table, word, options, counts)]
    cells = np.array(table.filled_text(column))
    return [
        _events(part_name(name, label), table.only(cells == label), word, options, counts) for label in labels
    ]


def _time_column(table: Table, names: tuple[str, ...]) -> tuple[str | None, str]:
    """Find the first of these columns, and the unit that its name may end in, as `Onset (ms)` does."""
    plain = {snake_case(column).replace("_", ""): column for column in reversed(table.columns)}
    for unit, name in product(UNITS, names):
        if column := table.find(name + unit) or plain.get(name.replace("_", "") + unit):
            return column, unit
    return None, ""


def _seconds(table: Table, names: tuple[str, ...], options: SourceOptions) -> np.ndarray | None:
    """Read the first of these columns as seconds."""
    column, unit = _time_column(table, names)
    return _without_codes(table.numbers(column), options, Counter()) / UNITS[unit] if column else None


def _without_codes(values: np.ndarray, options: SourceOptions, counts: Counter[str]) -> np.ndarray:
    blank_codes(Measures([], [""], values[None]), options, counts)
    return values


def _onsets(table: Table, options: SourceOptions) -> np.ndarray:
    onsets = _seconds(table, ONSETS, options)
    return table.numbers(table.column(*ONSETS)) if onsets is None else onsets


def _sections_with_own_clocks(table: Table) -> str | None:
    """Find a column `section`, if the clock starts again in the table."""
    onsets = _onsets(table, {})
    return table.find("section") if (np.diff(onsets[np.isfinite(onsets)]) < -RESTART).any() else None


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
    if given:
        return table.column(given)
    if named := [name for name in map(table.find, WORD_COLUMNS) if name and _holds_words(table, name)]:
        return named[0]
    texts = [name for name in table.columns if holds_text(table, name) and _holds_words(table, name)]
    if len(varied := [name for name in texts if len(set(table.text(name))) >= FEWEST_TYPES]) == 1:
        return varied[0]
    raise CognivalError(
        f"{table.origin} has no column `word` that holds words. Name theirs with word-column=. "
        f"Its columns are: {listed(table.columns)}."
    )


def _holds_words(table: Table, column: str) -> bool:
    """Say whether a column holds words, rather than their numbers, their files or the story's name."""
    cells = [cell for cell in table.text(column) if not NO_WORD.fullmatch(cell)]
    others = sum(bool(NUMBER.fullmatch(cell) or MEDIA_FILE.fullmatch(cell)) for cell in cells)
    return others <= 0.9 * len(cells) and (len(set(cells)) > 1 or len(cells) < FEWEST_TYPES)


def _events(name: str, table: Table, word: str, options: SourceOptions, counts: Counter[str]) -> Events:
    cells = [unicodedata.normalize("NFC", " ".join(cell.split())) for cell in table.text(word)]
    rows = np.flatnonzero([not NO_WORD.fullmatch(cell) for cell in cells])
    counts["events that are no words"] += len(cells) - len(rows)
    onsets, lengths = (values[rows] for values in _times(table, options))
    is_sentence = _sentences([cells[row] for row in rows], onsets, lengths)
    counts["events that are sentences around the words"] += int(is_sentence.sum())
    rows, onsets, lengths = rows[~is_sentence], onsets[~is_sentence], lengths[~is_sentence]
    if np.isnan(onsets).all():
        raise CognivalError(f"{table.origin} has no word with a time for the run {name}.")
    counts["words without a time, which are only context"] += int(np.isnan(onsets).sum())
    counts["words that end before they start, placed at their onset"] += int((lengths < 0).sum())
    if np.median(np.nan_to_num(lengths)) > LONGEST_WORD:
        raise CognivalError(
            f"{table.origin}: most words would last over {LONGEST_WORD} s. Times must be in seconds, or "
            "their columns have names such as onset_ms and duration_ms."
        )
    timed = np.isfinite(onsets)
    of_timed = table.only(np.isin(np.arange(len(table)), rows[timed]))
    _refuse_other_clocks(of_timed, onsets[timed], lengths[timed])
    repeats = len(of_timed) - len(set(zip(of_timed.text(word), onsets[timed], strict=True)))
    if repeats > len(of_timed) / 10:
        raise CognivalError(f"{table.origin}: {repeats:,} rows repeat a word with its onset. {ONE_RUN}")
    counts["words that are listed again with the same onset, and count again"] += repeats
    # A word without a time stays behind the word before it.
    latest = np.maximum.accumulate(np.where(np.isnan(onsets), 0, np.arange(len(rows))))
    order = np.argsort(np.nan_to_num(onsets[latest], nan=-np.inf), kind="stable")
    rows, times = rows[order], (onsets + np.nan_to_num(lengths).clip(0) / 2)[order]
    words = [cells[row] for row in rows]
    if "".join(words).isupper():
        remark("  The words are all in capitals, as aligners write them, and are read in lower case.")
        words = [each.lower() for each in words]
    covariates = {
        column: values
        if IDENTIFIER.fullmatch(snake_case(column))
        else _without_codes(values, options, counts)
        for column, values in _covariates(table, word, rows).items()
    }
    has_unit = bool(_time_column(table, ONSETS)[1]) or table.origin.lower().endswith(".textgrid")
    return Events(name, table.origin, word, words, times, covariates, rows, len(table), has_unit)


def _times(table: Table, options: SourceOptions) -> tuple[np.ndarray, np.ndarray]:
    """Read each row's onset and length. Its offset serves where it has no duration."""
    onsets, lengths = _onsets(table, options), _seconds(table, DURATIONS, options)
    lengths = np.full(len(table), np.nan) if lengths is None else lengths
    if np.isnan(lengths).any() and (offsets := _seconds(table, OFFSETS, options)) is not None:
        lengths = np.where(np.isnan(lengths), offsets - onsets, lengths)
    return onsets, lengths


def _sentences(cells: list[str], onsets: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Mark the events of several words whose first two are events too, while they last."""
    marked = np.zeros(len(cells), bool)
    for row, cell in enumerate(cells):
        if " " in cell and lengths[row] > 0:
            inside = np.flatnonzero((onsets >= onsets[row]) & (onsets < onsets[row] + lengths[row]))
            marked[row] = set(map(word_type, cell.split()[:2])) <= {word_type(cells[at]) for at in inside}
    return marked


def _refuse_other_clocks(table: Table, onsets: np.ndarray, lengths: np.ndarray) -> None:
    """Raise if timed words are those of several runs or people, which sorting would weave into one text."""
    restarts = np.flatnonzero(np.diff(onsets) < -RESTART) + 1
    if not 0 < len(restarts) < len(onsets) / 10:
        return
    # Rows that are merely unsorted do not run into each other once they are sorted.
    order, halves = onsets.argsort(kind="stable"), np.fmax(lengths / 2, SHORTEST_WORD)
    as_listed = np.count_nonzero(np.abs(np.diff(onsets)) < halves[:-1])
    as_sorted = np.count_nonzero(np.diff(onsets[order]) < halves[order[:-1]])
    parts = (table.codes(name) for name in (*map(table.find, PARTS), participant_hint(table)) if name)
    with_each_part = any(np.array_equal(np.flatnonzero(np.diff(part)) + 1, restarts) for part in parts)
    overlap = sum(map(np.ptp, np.split(onsets, restarts))) > np.ptp(onsets) + RESTART
    if as_sorted > 2 * as_listed + len(onsets) / 20 or (with_each_part and overlap):
        raise CognivalError(
            f"{table.where(restarts[0])}: the clock starts again, as in another run. {ONE_RUN} If the rows "
            "are one run's, sort them by their onset."
        )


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
