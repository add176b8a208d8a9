"""Finds the cells in some whole lines of delimited text, and reads them without making a string of each."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cognival.core.arrays import ranges
from cognival.io.numerals import MISSING, as_arrow, as_numpy, as_strings

NEWLINE, QUOTE, MINUS, POINT, COMMA, ZERO, NO_DIGIT = b'\n"-.,0x'
MISSING_BYTES = {cell.encode() for cell in MISSING}
PLAIN_NUMBER = r"^-?\d+\.?\d*([eE][-+]?\d+)?$"


class NotRegular(Exception):
    """The lines need the general reader: it mends them, or names their fault."""


class CellGrid:
    """A grid holds lines that each have `width` cells. Its cells are numbered row by row.

    Blank lines are left out, and `lines` has each row's place among all `line_count` lines.
    """

    def __init__(self, text: bytes, separator: str, width: int, quoted: bool) -> None:
        self.width, self._has_quotes = width, quoted and b'"' in text
        if b"\0" in text or not _is_utf8(text):
            raise NotRegular
        self._split(_between_newlines(text), separator)
        self.line_count = len(self._line_ends) - 1
        self.lines = np.arange(self.line_count)
        if blank := self._blank_lines(separator):
            self.lines = np.delete(self.lines, blank)
            lines = self._data.split(b"\n")[1:]
            self._split(b"\n".join([b"", *(lines[at] for at in self.lines), b""]), separator)
        if not np.array_equal(self._ends[::width], self._line_ends):
            raise NotRegular

    def text(self, columns: np.ndarray) -> pa.Array:
        """Read the cells of these columns, which are in rising order, row by row."""
        return self._cells((np.arange(len(self.lines))[:, None] * self.width + columns).ravel())

    def numbers(self, wanted: np.ndarray, decimal_mark: str) -> tuple[np.ndarray, np.ndarray]:
        """Read the columns that the mask `wanted` marks, into an array as wide as the table.

        Also list those of them that have a cell which is neither a plain number nor missing.
        Without a `decimal_mark`, only whole numbers are plain.
        """
        digits, starts_as_number = self._digits(decimal_mark)
        is_wanted = np.tile(wanted, len(self.lines))
        is_number = starts_as_number & is_wanted
        others = np.flatnonzero(is_wanted ^ is_number)
        faulty = others[~self._are_missing(others)] if len(others) else others
        try:
            values = self._cast(digits, is_number)
        except pa.ArrowInvalid:
            is_plain = as_numpy(pc.match_substring_regex(as_strings(digits, self._ends), PLAIN_NUMBER))
            faulty = np.r_[faulty, np.flatnonzero(is_number & ~is_plain)]
            values = self._cast(digits, is_number & is_plain)
        values[others] = np.nan
        values[np.isinf(values)] = np.nan
        return values.reshape(-1, self.width), faulty % self.width

    def _split(self, data: bytes, separator: str) -> None:
        """Find the separator or newline on either side of each cell."""
        self._data, self._bytes = data, np.frombuffer(data, np.uint8)
        is_end = self._bytes == NEWLINE
        self._line_ends = np.flatnonzero(is_end)
        is_end |= self._bytes == ord(separator)
        self._ends = np.flatnonzero(is_end)
        if self._has_quotes:
            self._ends = np.delete(self._ends, self._within_quotes(is_end))

    def _within_quotes(self, is_end: np.ndarray) -> np.ndarray:
        """Find those of the ends that stand between quotes, which must enclose whole cells of one line."""
        is_quote = self._bytes == QUOTE
        quotes = np.flatnonzero(is_quote)
        beside = np.r_[quotes[::2] - 1, quotes[1::2] + 1]
        if not (is_end[beside] | is_quote[beside]).all() or (quotes.searchsorted(self._line_ends) % 2).any():
            raise NotRegular
        return ranges(*self._ends.searchsorted(quotes).reshape(-1, 2).T)

    def _blank_lines(self, separator: str) -> list[int]:
        """Find the lines that have only spaces and separators. Other kinds of blank line are not regular."""
        starts = self._bytes[self._line_ends[:-1] + 1]
        if ((starts > QUOTE) & (starts < 128) & (starts != ord(separator))).all():
            return []
        lines = as_strings(self._bytes, self._line_ends)
        looks_blank = pc.match_substring_regex(lines, rf'^[\s\x{{a0}}\x1a"{separator}]*$')
        blank = np.flatnonzero(as_numpy(looks_blank)).tolist()
        if any(re.search(rf"[^\n\t {separator}]", lines[at].as_py()) for at in blank):
            raise NotRegular
        return blank

    def _digits(self, decimal_mark: str) -> tuple[np.ndarray, np.ndarray]:
        """Write a zero over the separator before each cell, and mark the cells that start as numbers do.

        `,2.5,-3` becomes `02.5-03`, in which Arrow can read the numbers where they stand.
        """
        digits, before = self._bytes.copy(), self._ends[:-1]
        if decimal_mark != ".":
            digits[self._bytes == POINT] = NO_DIGIT
        if decimal_mark == ",":
            digits[self._bytes == COMMA] = POINT
            digits[self._ends] = NO_DIGIT
        first = digits[1:].take(before)
        signs = before[first == MINUS]
        starts_as_number = _is_digit(first)
        doubtful = np.flatnonzero(~starts_as_number)
        place = before[doubtful] + 1
        place += digits[place] == MINUS
        place += digits[place] == POINT
        starts_as_number[doubtful] = _is_digit(digits[place])
        digits[before] = ZERO
        digits[signs], digits[signs + 1] = MINUS, ZERO
        return digits, starts_as_number

    def _cast(self, digits: np.ndarray, is_number: np.ndarray) -> np.ndarray:
        """Read the cells that are marked as numbers. The others get any value."""
        cast = as_strings(digits, self._ends, is_number).cast(pa.float64())
        return np.frombuffer(cast.buffers()[1], float, len(cast))

    def _are_missing(self, cells: np.ndarray) -> np.ndarray:
        distinct = self._cells(cells).cast(pa.large_binary()).dictionary_encode()
        found = [cell.strip(b" ").lower() in MISSING_BYTES for cell in distinct.dictionary.to_pylist()]
        return np.array(found)[as_numpy(distinct.indices)]

    def _cells(self, cells: np.ndarray) -> pa.Array:
        """Read these cells as text, without the quotes around them."""
        starts, ends = self._ends[cells] + 1, self._ends[cells + 1]
        if self._has_quotes:
            is_quoted = self._bytes[starts] == QUOTE
            starts, ends = starts + is_quoted, ends - is_quoted
        # Every second string is what lies between two of the cells.
        bounds = np.append(np.column_stack([starts, ends]), len(self._bytes))
        found = as_strings(self._bytes, bounds).take(as_arrow(np.arange(0, 2 * len(cells), 2)))
        return pc.replace_substring(found, '""', '"') if self._has_quotes else found


def _is_utf8(text: bytes) -> bool:
    try:
        return text.isascii() or bool(text.decode())
    except UnicodeDecodeError:
        return False


def _between_newlines(text: bytes) -> bytes:
    """Give every line a newline, and nothing else, on both sides."""
    data = b"".join([b"\n", text, b"" if text.endswith(b"\n") else b"\n"])
    if b"\r" not in data:
        return data
    characters = np.frombuffer(data, np.uint8)
    if (characters[np.flatnonzero(characters == ord("\r")) + 1] != NEWLINE).any():
        raise NotRegular
    return data.replace(b"\r", b"")


def _is_digit(characters: np.ndarray) -> np.ndarray:
    return (characters >= ZERO) & (characters <= ZERO + 9)
