"""Works out from its first lines how a text file of vectors is laid out.

Lines are split as bytes, so that no Unicode space or line break inside a word can split it.
"""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice, takewhile
from pathlib import Path

from cognival.core.errors import CognivalError
from cognival.core.progress import remark
from cognival.models.static.rows import TOKEN_ADVICE, check_dimensions

SAMPLE_LINES = 50
SAMPLE_BYTES = 2**17
SPACES = b" \t\r\v\f"
BLANK = SPACES + b"\n,;"
SEPARATORS = (b" ", b"\t", b";", b",")
"""A space stands for any run of spaces and tabs. Of two that fit equally well, the earlier is taken."""
NUMBER = re.compile(rb"[-+]?((\d+([.,]\d+|\.)?|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)", re.I)
WHOLE = re.compile(rb"\d+")
FRACTION = re.compile(rb"[-+]?\d*[.,]\d+(e[-+]?\d+)?", re.I)
HOLDS_A_VALUE = re.compile(rb"(.*[\s;])?%b|.*[\t;][-+]?\d+" % FRACTION.pattern, re.I)
THOUSANDS = re.compile(rb"[-+]?[1-9]\d{0,2},\d{3}")
SIZES = re.compile(rb"(?!\s+0\s)\s*(\d{1,18})[ \t,;]+(\d{1,18})[\s,;]*")
"""A row count and a dimension, but not the column names 0 and 1 over an unnamed index."""
ESCAPED_QUOTES = re.compile(rb'"[^"]*(""[^"]*)+"')
COLUMN_LABELS = (b"", b"word", b"words", b"token", b"term", b"index")


@dataclass(frozen=True)
class TextLayout:
    """A layout says how each line splits into a word and its values."""

    separator: bytes
    dimensions: int = 0
    decimal_comma: bool = False
    numbered: bool = False
    """Whether a row's number stands before its word, as pandas and R write it."""
    quoted: bool = False
    """Whether words follow the quoting rules of CSV. Between spaces or tabs, only if every word is quoted."""
    all_quoted: bool = False
    """Whether every word is quoted, as by R, so that a bare NA stands for a missing one."""
    skipped_lines: int = 0
    announced_rows: int | None = None
    names: tuple[str, ...] = ()
    """The names of the columns of numbers, if there is a heading."""

    def fields(self, line: bytes) -> list[bytes]:
        """Split a line at the separator. A blank line has no fields."""
        if self.separator == b" ":
            return line.split()
        line = line.rstrip(SPACES + self.separator)
        if self.quoted and b'"' in line:
            return _unquoted(line, self.separator)
        return [field.strip() for field in line.split(self.separator)] if line else []

    def split(self, line: bytes) -> tuple[bytes, list[float]]:
        """Split a line into its word and values. A ValueError says what is wrong with it."""
        fields = self.fields(line)
        labels, values = fields[: -self.dimensions], fields[-self.dimensions :]
        if self.separator == b" " and len(fields) == self.dimensions and line[:1].isspace():
            labels = [b""]  # the word is a space, or missing
        extra = len(labels) - 1 - self.numbered
        if extra < 0 or (extra and not self._is_phrase(labels, values)):
            if extra > 0 and not NUMBER.fullmatch(labels[-1]):
                raise ValueError(f"only numbers may follow the word, but found {shown(labels[-1])}")
            found = max(len(fields) - 1 - self.numbered, 0)
            raise ValueError(f"expected {self.dimensions} values after the word, found {found}")
        if self.numbered and not WHOLE.fullmatch(labels[0].strip(b'"')):
            raise ValueError(f"the other rows start with their number, but this one with {shown(labels[0])}")
        word = labels[-1]
        if self.separator == b" " and word:
            word = line.rsplit(None, self.dimensions)[0].strip().split(None, self.numbered)[-1]
        if self.all_quoted and word == b"NA" and b'"NA"' not in line:
            word = b""
        elif self._is_still_quoted(word):
            word = word[1:-1].replace(b'\\"', b'"').replace(b'""', b'"')
        return word, self._numbers(values)

    def _is_still_quoted(self, word: bytes) -> bool:
        """Say whether a word is in quotes: R adds them to all, pandas to one that holds a quote."""
        if self.separator == b"\t":
            return not self.quoted and bool(ESCAPED_QUOTES.fullmatch(word))
        return self.separator == b" " and self.quoted and _is_in_quotes(word)

    def _is_phrase(self, labels: list[bytes], values: list[bytes]) -> bool:
        """Say whether the labels are one word, like `new york` and `windows 7`, and unlike `the 0.5`."""
        if self.separator != b" " or any(map(FRACTION.fullmatch, labels[1 + self.numbered :])):
            return False
        if WHOLE.fullmatch(labels[-1]):
            return not any(map(WHOLE.fullmatch, values))
        return not NUMBER.fullmatch(labels[-1])

    def _numbers(self, values: list[bytes]) -> list[float]:
        """Read the values with the file's decimal mark, or say which one is no number."""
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


def find_layout(path: Path, start: bytes, is_whole: bool, header: bool | None) -> TextLayout:
    """Work out the layout. `start` is the file's first complete lines, or with `is_whole` all of them."""
    filled = ((number, line) for number, line in enumerate(io.BytesIO(start), 1) if line.strip(BLANK))
    size, sample = 0, {}
    for number, line in islice(filled, SAMPLE_LINES):
        sample[number] = line.removesuffix(b"\n")
        size += len(line)
        if size > SAMPLE_BYTES and len(sample) > 3:
            break
    if not sample:
        raise CognivalError(f"{path} holds no vectors.")
    lines = list(sample.values())
    has_sizes = header is not False and any(map(SIZES.fullmatch, lines[:2]))
    body = [line for line in lines if not SIZES.fullmatch(line)] if has_sizes else lines[bool(header) :]
    line_count = len(sample) + sum(1 for _ in filled) if is_whole else None
    layout = _with_header(path, _columns(path, body or lines), sample, header, line_count)
    return _with_spelling(
        path, layout, [line for number, line in sample.items() if number > layout.skipped_lines]
    )


def _columns(path: Path, lines: list[bytes]) -> TextLayout:
    """Find the separator that leaves the most numbers at the ends of the lines, and their usual count."""
    layouts, numbers = {}, {}
    for separator in SEPARATORS:
        layout = TextLayout(separator, quoted=separator in b",;")
        counts = Counter(filter(None, (_trailing_numbers(layout.fields(line)) for line in lines)))
        for dimensions, rows in counts.most_common(1):
            layouts[separator], numbers[separator] = replace(layout, dimensions=dimensions), rows * dimensions
    if not numbers:
        raise CognivalError(
            f"{path} is not a file of vectors: each line needs a word first and then only numbers, "
            f"but one reads {shown(lines[-1])}. {TOKEN_ADVICE}"
        )
    # Where tabs separate the values, a space belongs to its word.
    if 2 * numbers.get(b"\t", 0) > numbers.get(b" ", 0):
        numbers.pop(b" ", None)
    layout = layouts[max(numbers, key=numbers.__getitem__)]
    check_dimensions(path, layout.dimensions)
    return layout


def _trailing_numbers(fields: list[bytes]) -> int:
    return sum(1 for _ in takewhile(NUMBER.fullmatch, reversed(fields[1:])))


def _with_header(
    path: Path, layout: TextLayout, lines: dict[int, bytes], header: bool | None, line_count: int | None
) -> TextLayout:
    """Skip a title, a line with the row count and the dimension, and the names of the columns."""
    if header is False:
        return layout
    for place, (number, line) in enumerate(lines.items()):
        forced = bool(header) and place == 0
        if (sizes := SIZES.fullmatch(line)) and layout.announced_rows is None:
            rows, dimensions = map(int, sizes.groups())
            agrees = dimensions == 1 and line_count in (None, rows + place + 1)
            if layout.dimensions == 1 and len(lines) > 1 and not (agrees or forced):
                break  # a one-dimensional row whose word is a number
            if dimensions != layout.dimensions and place + 1 < len(lines):
                raise CognivalError(
                    f"{path}, line {number}: the header announces {dimensions:,} dimensions, "
                    f"but the rows have {layout.dimensions:,}."
                )
            layout = replace(layout, announced_rows=rows)
        elif layout.announced_rows is None and (forced or _is_heading(layout, line)):
            remark(f"{path}, line {number}: skipped the heading {shown(line.strip())}.")
            layout = _with_names(layout, [name.strip(b'"') for name in layout.fields(line)])
        else:
            break
        layout = replace(layout, skipped_lines=number)
    return layout


def _with_names(layout: TextLayout, names: list[bytes]) -> TextLayout:
    """Keep the names of the columns, which may show that one of numbers holds the words."""
    if len(names) == layout.dimensions + 1 > 2 and names[1].lower() in COLUMN_LABELS[1:]:
        layout = replace(layout, dimensions=layout.dimensions - 1)  # row numbers, then words that are numbers
    own = tuple(name.decode(errors="replace") for name in names[-layout.dimensions :])
    # A title is narrower than the table, and a row of units repeats itself.
    is_better = len(own) == layout.dimensions and len(set(own)) >= len(set(layout.names))
    return replace(layout, names=own) if is_better else layout


def _is_heading(layout: TextLayout, line: bytes) -> bool:
    """Say whether a line is a title or names the columns."""
    fields = [field.strip(b'"') for field in layout.fields(line)]
    names = fields[-layout.dimensions :]
    counting = [b"%d" % number for number in range(layout.dimensions + 1)]
    if names in (counting[:-1], counting[1:]):
        labels = fields[: -layout.dimensions] or [b""]
        return labels[-1].lower() in COLUMN_LABELS or fields == counting or layout.dimensions > 4
    numbers = list(filter(NUMBER.fullmatch, fields[1:]))
    few = 2 * len(numbers) < min(len(fields), layout.dimensions + 1)
    return few and not any(map(FRACTION.fullmatch, numbers)) and not line.count(b'"') % 2


def _with_spelling(path: Path, layout: TextLayout, lines: list[bytes]) -> TextLayout:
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
    keys = [label[numbered:-1] for label in labels]
    # Between spaces, further text belongs to the word, unless a number or quotes set it apart.
    are_cells = layout.separator != b" " or numbered or all(map(_is_in_quotes, chain(*labels)))
    if len(keys) > 2 and all(keys) and are_cells:
        raise CognivalError(
            f"{path}: each line needs a word first and then only numbers, but {shown(labels[0][-1])} is no "
            f"number and follows {shown(labels[0][-2])}. {TOKEN_ADVICE}"
        )
    all_quoted = _quotes_all_words(layout.separator, numbered, lines)
    values = [value for fields in rows for value in fields[-layout.dimensions :]]
    commas = [value for value in values if b"," in value]
    decimal_comma = len(commas) > sum(b"." in value for value in values)
    if decimal_comma and all(map(THOUSANDS.fullmatch, commas)):
        raise CognivalError(
            f"{path}: the comma in {shown(commas[0])} could mark decimals or thousands. "
            "Save the file with decimal points and no thousands separators."
        )
    quoted = layout.quoted or all_quoted
    return replace(
        layout, numbered=numbered, quoted=quoted, all_quoted=all_quoted, decimal_comma=decimal_comma
    )


def _quotes_all_words(separator: bytes, numbered: bool, lines: list[bytes]) -> bool:
    """Say whether each line's word is in quotes, apart from R's bare NA."""
    rows = (fields[numbered:] for fields in map(TextLayout(separator).fields, lines))
    named = [b" ".join(fields) for fields in rows if fields and fields[0] != b"NA"]
    return bool(named) and all(row.startswith(b'"') and b'"' in row[1:] for row in named)


def _is_in_quotes(word: bytes) -> bool:
    return len(word) > 1 and word[:1] == word[-1:] == b'"'


def _unquoted(line: bytes, separator: bytes) -> list[bytes]:
    """Split a line by the quoting rules of CSV."""
    for spelt in (line, line.replace(b'\\"', b'""')):  # R's `write.table` escapes a quote so.
        with suppress(csv.Error):
            # Latin-1 maps each byte to itself.
            fields = next(csv.reader([spelt.decode("latin-1")], delimiter=separator.decode(), strict=True))
            return [field.encode("latin-1").strip() for field in fields]
    return [field.strip() for field in line.split(separator)]  # A bare quote is then a word.
