"""Parses delimited text into columns of cells, after finding its separator and its header."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from cognival.core.errors import CognivalError
from cognival.io.numerals import MISSING

SEPARATORS = "\t;,| "
MAX_COLUMNS = 250_000
MAX_LINE = 16 * 2**20
MAX_TITLE_ROWS = 50
SAMPLE_LINES = 200
SAMPLE_BYTES = 2**19
NUMBER = re.compile(r"[-+]?(\d++[.,]?\d*+|[.,]\d++)([eE][-+]?\d++)?")
QUOTED_NAMES = re.compile(r'"[^"]*"( "[^"]*")+\s*')
QUOTED_ROW_NUMBER = re.compile(r'"\d+"')
NEEDLESS_QUOTES = re.compile(rb'"(?<![^\t\r\n]")(?!NA")(?![-\d.]+")[^\s",;]++" *+(?![^\t\r\n])')
"""This is a cell between tabs that no program would quote unless it quoted all text."""
BETWEEN_WORDS = re.compile(r"[\s_.-]")


@dataclass(frozen=True)
class TableLayout:
    """A layout says how the cells are separated, and where the first row stands."""

    separator: str
    names: list[str]
    """The cells of the first row, which is the header if there is one."""
    start: int
    end: int
    """The lines of the file before that row, and up to its end."""
    support: int
    """How many of the sampled rows agree with it."""


def spelling(name: str) -> str:
    """Reduce a name to what `Word ID`, `word_id` and `wordId` have in common."""
    return BETWEEN_WORDS.sub("", name).casefold()


def parse_delimited(
    data: bytes, origin: str, expect: Collection[str], header: bool, separators: str = SEPARATORS
) -> tuple[TableLayout, list[pa.Array], np.ndarray]:
    """Parse UTF-8 text into its layout, its columns as written, and each row's first line."""
    data = _with_doubled_quotes(data, separators)
    sample = sample_lines(_lines(data), origin)
    layout = find_layout(sample, origin, expect, header, separators)
    skipped = layout.end if header else layout.start
    body = data[sum(len(line.encode()) for line in sample[:skipped]) :]
    # Where Arrow itself stops at such a line, its reading thread can keep Python from exiting.
    if _has_long_line(body):
        raise line_too_long(origin)
    if layout.separator == " ":
        quoted = sample[layout.start].startswith('"')
    elif header and may_quote_speech(layout, sample) and _quotes_speech(body):
        quoted = False
    else:
        quoted = _uses_quotes(body, layout, origin, skipped + 1)
    try:
        return layout, *_parse_rows(body, layout, quoted, origin, skipped + 1)
    except (pa.ArrowException, csv.Error) as error:
        if "straddl" in str(error):  # Arrow's word for a row that is longer than a block
            raise line_too_long(origin) from None
        raise CognivalError(f"{origin} cannot be read as a table ({str(error)[:200]}).") from None


def find_layout(
    sample: list[str], origin: str, expect: Collection[str], header: bool, separators: str = SEPARATORS
) -> TableLayout:
    """Find the separator and the first row that most of the sampled lines agree with."""
    wanted = {spelling(name) for name in expect}
    text = "".join(sample)
    present = [separator for separator in separators if separator in text]
    layouts = [found for separator in present if (found := _layout(sample, separator, wanted, header))]
    first = next(number for number, line in enumerate(sample) if line.strip())
    one_column = TableLayout("\t", [sample[first].strip().strip('"')], first, first + 1, 0)
    # Under a single name, `0,377` is one number. The name is no title above two columns.
    is_one_column = not NUMBER.fullmatch(sample[first].strip()) and "," not in sample[first]
    if is_one_column and all(NUMBER.fullmatch(line.strip() or "0") for line in sample[first + 1 :]):
        layouts = []
    layout = max(layouts, key=lambda found: found.support, default=one_column)
    if len(layout.names) > MAX_COLUMNS:
        raise CognivalError(f"{origin} has more than the limit of {MAX_COLUMNS:,} columns.")
    return layout


def line_too_long(origin: str) -> CognivalError:
    return CognivalError(
        f"{origin} has a line, or a quoted cell, longer than the limit of {MAX_LINE >> 20} MiB."
    )


def may_quote_speech(layout: TableLayout, sample: list[str]) -> bool:
    """Say whether a file may be one that quotes no cells, as tab-separated reports are."""
    return layout.separator == "\t" and '"' not in sample[layout.start]


def _quotes_speech(body: bytes) -> bool:
    """Say whether a few words between tabs stand in quotation marks that only the text can have put there."""
    if not NEEDLESS_QUOTES.search(body) or b'""' in body:
        return False
    lines = body.splitlines()
    return 2 * sum(b'"' in line for line in lines) < len(lines) and not any(
        line.count(b'"') % 2 for line in lines
    )


def _with_doubled_quotes(data: bytes, separators: str) -> bytes:
    """Double the quotes that R's `write.table` escapes with a backslash, if only that reading fits."""
    if b'\\"' not in data:
        return data
    doubled = data.replace(b'\\"', b'""')
    for mark in (re.escape(separator.encode()) for separator in separators):
        cell = re.compile(rb'"(?<![^\r\n%b]")(?:[^"]++|"")*+"(?![^\r\n%b])' % (mark, mark))
        if b'"' not in cell.sub(b"", doubled):
            return doubled if b'"' in cell.sub(b"", data) else data
    return data


def _has_long_line(body: bytes) -> bool:
    """Say whether a line is over the limit, going from each line to the last that starts within it."""
    start = 0
    while len(body) - start >= MAX_LINE:
        end = max(body.rfind(newline, start, start + MAX_LINE) for newline in (b"\n", b"\r"))
        if end < 0:
            return True
        start = end + 1
    return False


def _lines(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")


def _dialect(separator: str, quoted: bool) -> dict[str, Any]:
    return {"delimiter": separator, "quoting": csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE}


def sample_lines(stream: io.TextIOWrapper, origin: str) -> list[str]:
    """Take enough of the first lines to work out the layout."""
    lines: list[str] = []
    size = filled = 0
    while (
        filled < SAMPLE_LINES and (size < SAMPLE_BYTES or filled < 8) and (line := stream.readline(MAX_LINE))
    ):
        lines.append(line)
        if len(line) == MAX_LINE:
            raise CognivalError(
                f"{origin}, line {len(lines)} is longer than the limit of {MAX_LINE >> 20} MiB."
            )
        size += len(line)
        filled += bool(line.strip()) or len(lines) > 100 * SAMPLE_LINES
    if not any(map(str.strip, lines)):
        raise CognivalError(f"{origin} is empty.")
    return lines


def _sample_rows(sample: list[str], separator: str) -> Iterator[tuple[list[str], int, int]]:
    """Yield each row that is not blank, with the number of lines before it and up to its end."""
    quoted = separator != " " or bool(QUOTED_NAMES.fullmatch(sample[0]))
    reader = csv.reader(sample, **_dialect(separator, quoted))
    start = 0
    with suppress(csv.Error):  # Under the wrong separator, a whole line is one oversized cell.
        for cells in reader:
            if '"' in (text := "".join(cells)) or text.split(maxsplit=1) != [text]:
                cells = [" ".join(cell.split()).strip('"') for cell in cells]
            if any(cells):
                yield cells, start, reader.line_num
            start = reader.line_num


def _layout(sample: list[str], separator: str, wanted: set[str], header: bool) -> TableLayout | None:
    """Find the likeliest first row under this separator. A title above it is narrower than the table."""
    rows = list(_sample_rows(sample, separator))
    # Only the first name is missing where pandas writes the words as an index.
    filled = [len(cells) if all(cells[1:]) else sum(map(bool, cells)) for cells, _, _ in rows]
    usual = sorted(filled)[len(rows) // 2] if rows else 0
    candidates = [index for index in range(min(len(rows), MAX_TITLE_ROWS)) if filled[index] > 1]
    named = [index for index in candidates if header and _is_header(rows[index][0], wanted)]
    named = [
        index
        for index in named
        if not any(_is_data_under(rows[index][0], above) for above, _, _ in rows[:index])
    ]
    layouts = []
    for index in named or [index for index in candidates if 3 * filled[index] > 2 * usual]:
        names, start, end = rows[index]
        below = [cells for cells, _, _ in rows[index + 1 :]]
        if header and _has_row_names(sample, rows[index:]):
            names = ["", *names]
        else:
            names = _column_names(names, below, separator, wanted)
        support = sum(_fitted(cells, names, separator) is not None for cells in below)
        layouts.append(TableLayout(separator, names, start, end, support))
        if support == len(below):  # No later row can do better.
            break
    return max(layouts, key=lambda layout: layout.support, default=None)


def _has_row_names(sample: list[str], rows: list[tuple[list[str], int, int]]) -> bool:
    """Say whether R wrote these rows, each with a number before its cells that is quoted or counts from 1."""
    (names, start, _), *below = rows
    are_wider = all(len(cells) == len(names) + 1 for cells, _, _ in below)
    if not are_wider or not any(cells[-1] for cells, _, _ in below):
        return False
    if sample[start].startswith('"'):
        return all(QUOTED_ROW_NUMBER.match(sample[at]) for _, at, _ in below)
    return len(below) > 2 and all(cells[0] == str(number) for number, (cells, _, _) in enumerate(below, 1))


def _column_names(cells: list[str], below: list[list[str]], separator: str, wanted: set[str]) -> list[str]:
    """Name the columns, with an empty name first where the header does not name the rows' labels."""
    if separator == " ":
        names = list(filter(None, cells))
        # A space before the header may also just align it.
        if not cells[0] and any(sum(map(bool, row)) > len(names) for row in below):
            return ["", *names]
        cells = names
    # R numbers the rows, so that the words stand one place to the right of their name.
    place = next((place for place, name in enumerate(cells) if spelling(name) in wanted), None)
    if place is None or not below or any(len(row) != len(cells) + 1 for row in below):
        return cells
    shifted = sum(bool(row[place + 1]) and not NUMBER.fullmatch(row[place + 1]) for row in below)
    numbered = all(row[0].isdecimal() and NUMBER.fullmatch(row[place]) for row in below)
    return ["", *cells] if numbered and 2 * shifted > len(below) else cells


def _is_header(cells: list[str], wanted: set[str]) -> bool:
    return not any(map(NUMBER.fullmatch, cells)) and not wanted.isdisjoint(map(spelling, cells))


def _is_data_under(cells: list[str], above: list[str]) -> bool:
    """Say whether a row such as `word,NA` lacks numbers only for being missing under the real header."""
    gaps = [sum(cell.lower() in MISSING for cell in row) for row in (above, cells)]
    return len(above) == len(cells) and gaps[0] < gaps[1] and not any(map(NUMBER.fullmatch, above))


def _fitted(cells: list[str], names: list[str], separator: str) -> list[str] | None:
    """Bring a row to the header's width, if only empty last cells or runs of spaces are in the way."""
    width = len(names)
    if len(cells) >= width and not "".join(cells[width:]).strip():
        return cells[:width]
    if not "".join(cells).strip() or (len(cells) < width and not any(names[len(cells) :])):
        return (cells + [""] * width)[:width]
    if separator == " " and len(filled := list(filter(None, cells))) == width:
        return filled
    return None


def _uses_quotes(body: bytes, layout: TableLayout, origin: str, first_line: int) -> bool:
    """Say whether quotes enclose cells. One that its line does not close may also just belong to a word."""
    mark = re.escape(layout.separator.encode())
    unclosed = rb'"(?<![^\r\n%b]")(?!(?:[^"\r\n]++|"")*+" *+(?:[\r\n%b]|\Z))' % (mark, mark)
    if not (opening := re.search(unclosed, body)):
        return True
    counts = {line.count(layout.separator) for line in _lines(body) if line.strip()}
    if counts != {len(layout.names) - 1}:
        return True
    if (has_breaks := _has_line_breaks_in_cells(body, layout)) is None:
        raise CognivalError(
            f"{origin}, line {first_line - 1 + len(body[: opening.end()].splitlines())}: a quotation mark "
            "may open a cell of several lines, or belong to the text. Take the line breaks out of the cells, "
            "or save the table from a spreadsheet as .xlsx."
        )
    return has_breaks


def _has_line_breaks_in_cells(body: bytes, layout: TableLayout) -> bool | None:
    """Say whether quoted cells span lines, though each line is as wide as a row. None if that is unclear.

    If the lines are rows, then what such a cell would swallow has numbers in the columns of numbers.
    """
    width, top, spanning = len(layout.names), list[list[str]](), []
    csv.field_size_limit(MAX_LINE)
    try:
        for row in csv.reader(_lines(body), strict=True, **_dialect(layout.separator, quoted=True)):
            if len(row) != width and "".join(row).strip():
                return False
            if len(row) == width and len(top) < SAMPLE_LINES:
                top.append(row)
            spanning += [(place, cell) for place, cell in enumerate(row) if "\n" in cell or "\r" in cell]
    except csv.Error:
        return False
    numeric = {place for place, cells in enumerate(zip(*top, strict=True)) if _holds_numbers(cells)}
    fits = [
        piece.strip().lower() in MISSING or _holds_numbers([piece])
        for place, cell in spanning
        for number, line in enumerate(re.split(r"[\r\n]+", cell))
        for column, piece in enumerate(line.split(layout.separator), 0 if number else place)
        if column in numeric
    ]
    if not fits:  # Nobody types tabs into a cell, and a cell of several lines has spaces.
        return False if b"\t" in body or not any(" " in cell for _, cell in spanning) else None
    return False if sum(fits) >= 0.9 * len(fits) else None if any(fits) else True


def _holds_numbers(cells: Sequence[str]) -> bool:
    """Say whether some cells are filled, and nearly all of those with numbers."""
    filled = [cell for cell in map(str.strip, cells) if cell.lower() not in MISSING]
    return sum(bool(NUMBER.fullmatch(cell)) for cell in filled) > 0.95 * len(filled)


def _parse_rows(
    body: bytes, layout: TableLayout, quoted: bool, origin: str, first_line: int
) -> tuple[list[pa.Array], np.ndarray]:
    """Parse the rows into columns, and mend those that only seem to have another width."""
    irregular: dict[int, str] = {}
    table = _arrow_table(body, layout, quoted, irregular)
    count = table.num_rows + len(irregular)
    dialect = _dialect(layout.separator, quoted)
    lines = first_line + np.arange(count)
    if quoted and b'"' in body and body.count(b"\n") + (not body.endswith(b"\n")) != count:
        lines = first_line + np.fromiter(_row_starts(body, dialect, origin, first_line), int, count)
    if irregular:
        mended = []
        for row, text in irregular.items():
            cells = next(csv.reader([text], **dialect))
            if (fitted := _fitted(cells, layout.names, layout.separator)) is None:
                raise CognivalError(
                    f"{origin}, line {lines[row]}: this row has {len(cells):,} fields, "
                    f"but line {layout.start + 1} has {len(layout.names):,}."
                )
            mended.append(fitted)
        more = pa.table(
            [pa.array(cells, pa.string()) for cells in zip(*mended, strict=True)], table.column_names
        )
        rows = np.concatenate([np.delete(np.arange(count), list(irregular)), list(irregular)])
        table = pa.concat_tables([table, more]).take(rows.argsort())
    columns = table.columns
    del table
    # One column at a time, so that the table is never held twice.
    return [columns.pop().combine_chunks() for _ in layout.names][::-1], lines


def _row_starts(body: bytes, dialect: dict, origin: str, first_line: int) -> Iterator[int]:
    """Yield each row's first line, where cells span lines. A stray quote is an error."""
    csv.field_size_limit(MAX_LINE)
    reader = csv.reader(_lines(body), strict=True, **dialect)
    start = 0
    try:
        for _ in reader:
            yield start
            start = reader.line_num
    except csv.Error:
        raise CognivalError(f"{origin}, line {first_line + start}: a quotation mark is not closed.") from None


def _arrow_table(body: bytes, layout: TableLayout, quoted: bool, irregular: dict[int, str]) -> pa.Table:
    """Parse the rows of the header's width. The others are put in `irregular`, by their place."""

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        irregular[row.number - 1] = row.text
        return "skip"

    names = [str(index) for index in range(len(layout.names))]
    block_size = min(2**30, MAX_LINE + 4096 * len(names))  # Each block costs time for every column.

    def read(threads: bool) -> pa.Table:
        return arrow_csv.read_csv(
            pa.BufferReader(body or b"\n"),
            arrow_csv.ReadOptions(column_names=names, use_threads=threads, block_size=block_size),
            arrow_csv.ParseOptions(
                delimiter=layout.separator,
                quote_char='"' if quoted else False,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=None if threads else set_aside,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )

    if len(body) > block_size:
        with suppress(pa.ArrowInvalid):  # An irregular row has a number only without threads.
            return read(threads=True)
    return read(threads=False)
