"""How a text file of vectors is laid out, worked out from its first lines.

Lines are split as bytes, so that no Unicode space or line break inside a word can split it.
"""

import csv
import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from pathlib import Path

from cognival.data.vectors.rows import check_dimensions
from cognival.errors import CognivalError
from cognival.progress import note

SAMPLE_LINES = 50
SAMPLE_BYTES = 2**17
SEPARATORS = (b" ", b"\t", b";", b",")
"""A space stands for any run of spaces and tabs. Of two that fit equally well, the earlier is taken."""
NUMBER = re.compile(rb"[-+]?((\d+([.,]\d+|\.)?|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)", re.I)
WHOLE = re.compile(rb"\d+")
FRACTION = re.compile(rb"[-+]?\d*[.,]\d+(e[-+]?\d+)?", re.I)
HOLDS_A_VALUE = re.compile(rb"(.*[\s;])?%b|.*[\t;][-+]?\d+" % FRACTION.pattern, re.I)
THOUSANDS = re.compile(rb"[-+]?[1-9]\d{0,2},\d{3}")
SIZES = re.compile(rb"\s*(\d{1,18})[ \t,;]+(\d{1,18})[\s,;]*")
COLUMN_LABELS = (b"", b"word", b"words", b"token", b"term", b"index")


@dataclass(frozen=True)
class Layout:
    separator: bytes
    dimensions: int = 0
    decimal_comma: bool = False
    numbered: bool = False
    """Whether a row's number stands before its word, as pandas and R write it."""
    quoted: bool = False
    """Whether words follow the quoting rules of CSV. Between spaces or tabs, only if every word is quoted."""
    skipped_lines: int = 0
    announced_rows: int | None = None

    def fields(self, line: bytes) -> list[bytes]:
        """None for a blank line; otherwise the last is not empty."""
        if self.separator == b" ":
            return line.split()
        line = line.rstrip(b" \t\r" + self.separator)
        if self.quoted and b'"' in line:
            return _unquoted(line, self.separator)
        return [field.strip() for field in line.split(self.separator)] if line else []

    def split(self, line: bytes) -> tuple[bytes, list[float]]:
        """A row's word and values. A ValueError says what is wrong with it."""
        fields = self.fields(line)
        labels, values = fields[: -self.dimensions], fields[-self.dimensions :]
        if self.separator == b" " and not labels and line[:1].isspace():
            labels = [b""]  # the word is a space, or missing
        extra = len(labels) - 1 - self.numbered
        if not labels or extra < 0 or (extra and not self._is_phrase(labels, values)):
            raise ValueError(f"expected {self.dimensions} values after the word, found {self._count(fields)}")
        word = labels[-1]
        if self.separator == b" " and word:
            word = line.rsplit(None, self.dimensions)[0].strip().split(None, self.numbered)[-1]
            word = word[1:-1].replace(b'\\"', b'"').replace(b'""', b'"') if self.quoted else word
        return word, self._numbers(values)

    def _is_phrase(self, labels: list[bytes], values: list[bytes]) -> bool:
        """`new york` and `windows 7` are words. `the 0.5` is a row with a value too many."""
        if self.separator != b" ":
            return False
        if WHOLE.fullmatch(labels[-1]):
            return not any(map(WHOLE.fullmatch, values))
        return not NUMBER.fullmatch(labels[-1])

    def _count(self, fields: list[bytes]) -> int:
        return len(fields) - 1 - self.numbered

    def _numbers(self, values: list[bytes]) -> list[float]:
        joined = b"\n".join(values)
        try:
            if b"_" in joined or (self.decimal_comma and b"." in joined):
                raise ValueError
            return list(map(float, joined.replace(b",", b".").split(b"\n") if self.decimal_comma else values))
        except ValueError:
            other_mark = b"." if self.decimal_comma else b","
            bad = next(value for value in values if other_mark in value or not NUMBER.fullmatch(value))
            mark = "comma" if self.decimal_comma else "point"
            cause = f"this file has a decimal {mark}" if NUMBER.fullmatch(bad) else "it is not a number"
            raise ValueError(f"expected {self.dimensions} values, but found {shown(bad)}: {cause}") from None


def shown(text: bytes) -> str:
    return repr(text[:60].decode(errors="replace"))


def find_layout(path: Path, start: bytes, is_whole: bool, header: bool | None) -> Layout:
    """`start` is the file's first complete lines, or with `is_whole` all of them."""
    lines = start[: max(start.find(b"\n", SAMPLE_BYTES), 0) or None].split(b"\n")
    numbered = [(number, line) for number, line in enumerate(lines, 1) if line.strip(b" \t\r,;")]
    if len(numbered) < 4:
        everything = enumerate(start.split(b"\n"), 1)
        numbered = list(islice(((n, line) for n, line in everything if line.strip(b" \t\r,;")), 4))
    if not numbered:
        raise CognivalError(f"{path} holds no vectors.")
    sample = [line for _, line in numbered[:SAMPLE_LINES]]
    has_sizes = header is not False and any(map(SIZES.fullmatch, sample[:2]))
    body = [line for line in sample if not SIZES.fullmatch(line)] if has_sizes else sample[bool(header) :]
    layout = _columns(path, body or sample)
    rows_in_all = sum(bool(line.strip()) for line in start.split(b"\n")) if is_whole else None
    layout = _with_header(path, layout, numbered[:SAMPLE_LINES], header, rows_in_all)
    rows = [line for number, line in numbered[:SAMPLE_LINES] if number > layout.skipped_lines]
    return _with_spelling(path, layout, rows)


def _columns(path: Path, lines: list[bytes]) -> Layout:
    """The separator that leaves the most numbers at the ends of the lines, and their usual count."""
    layouts = []
    for separator in SEPARATORS:
        layout = Layout(separator, quoted=separator in b",;")
        counts = Counter(filter(None, (_trailing_numbers(layout.fields(line)) for line in lines)))
        if counts:
            dimensions, rows = counts.most_common(1)[0]
            layouts.append((rows * dimensions, separator == b"\t", replace(layout, dimensions=dimensions)))
    if not layouts:
        raise CognivalError(
            f"{path} is not a file of vectors: each line needs a word and then numbers, "
            f"but it starts with {shown(lines[0])}."
        )
    # Where tabs separate all the fields, a space belongs to its word.
    fitting = [entry for entry in layouts if entry[1] and 2 * entry[0] > layouts[0][0]]
    layout = max([*fitting, *(layouts[1:] if fitting else layouts)], key=lambda entry: entry[0])[2]
    check_dimensions(path, layout.dimensions)
    return layout


def _trailing_numbers(fields: list[bytes]) -> int:
    return sum(1 for _ in takewhile(NUMBER.fullmatch, reversed(fields[1:])))


def _with_header(
    path: Path, layout: Layout, lines: list[tuple[int, bytes]], header: bool | None, rows_in_all: int | None
) -> Layout:
    """Skip a title, a line with the row count and the dimension, and the names of the columns."""
    if header is False:
        return layout
    for place, (number, line) in enumerate(lines):
        forced = bool(header) and place == 0
        if (sizes := SIZES.fullmatch(line)) and layout.announced_rows is None:
            rows, dimensions = map(int, sizes.groups())
            agrees = dimensions == 1 and rows_in_all in (None, rows + place + 1)
            if layout.dimensions == 1 and len(lines) > 1 and not (agrees or forced):
                break  # a one-dimensional row whose word is a number
            if dimensions != layout.dimensions and place + 1 < len(lines):
                raise CognivalError(
                    f"{path}, line {number}: the header announces {dimensions:,} dimensions, "
                    f"but the rows have {layout.dimensions:,}."
                )
            layout = replace(layout, announced_rows=rows)
        elif layout.announced_rows is None and (forced or _is_heading(layout, line)):
            note(f"{path}, line {number}: skipped the heading {shown(line.strip())}.")
        else:
            break
        layout = replace(layout, skipped_lines=number)
    return layout


def _is_heading(layout: Layout, line: bytes) -> bool:
    fields = [field.strip(b'"') for field in layout.fields(line)]
    names = fields[-layout.dimensions :]
    counting = [b"%d" % number for number in range(layout.dimensions + 1)]
    if names in (counting[:-1], counting[1:]):
        labels = fields[: -layout.dimensions] or [b""]
        return labels[-1].lower() in COLUMN_LABELS or fields == counting or layout.dimensions > 4
    numbers = list(filter(NUMBER.fullmatch, fields[1:]))
    few = 2 * len(numbers) < min(len(fields), layout.dimensions + 1)
    return few and not any(map(FRACTION.fullmatch, numbers))


def _with_spelling(path: Path, layout: Layout, lines: list[bytes]) -> Layout:
    """Find row numbers, quoted words and the decimal mark."""
    rows = [fields for fields in map(layout.fields, lines) if len(fields) > layout.dimensions]
    if not rows:
        return layout
    labels = [fields[: -layout.dimensions] for fields in rows]
    numbered = all(len(label) > 1 and WHOLE.fullmatch(label[0].strip(b'"')) for label in labels)
    words = [b" ".join(label[numbered:]) for label in labels]
    if len(words) > 1 and all(map(HOLDS_A_VALUE.fullmatch, words)):
        raise CognivalError(
            f"{path}: each line needs a word and then numbers with one kind of separator, "
            f"but the first word would be {shown(words[0])}."
        )
    quoted = layout.quoted or all(len(word) > 2 and word[:1] == word[-1:] == b'"' for word in words)
    values = [value for fields in rows for value in fields[-layout.dimensions :]]
    commas = [value for value in values if b"," in value]
    decimal_comma = len(commas) > sum(b"." in value for value in values)
    if decimal_comma and all(map(THOUSANDS.fullmatch, commas)):
        raise CognivalError(
            f"{path}: the comma in {shown(commas[0])} could mark decimals or thousands. "
            "Save the file with decimal points and no thousands separators."
        )
    return replace(layout, numbered=numbered, quoted=quoted, decimal_comma=decimal_comma)


def _unquoted(line: bytes, separator: bytes) -> list[bytes]:
    try:
        # Latin-1 maps each byte to itself.
        fields = next(csv.reader([line.decode("latin-1")], delimiter=separator.decode(), strict=True))
    except csv.Error:  # a bare quote is then a word
        return [field.strip() for field in line.split(separator)]
    return [field.encode("latin-1").strip() for field in fields]
