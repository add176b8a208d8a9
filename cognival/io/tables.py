"""Reads every kind of table: delimited text, workbooks, Parquet, SPSS, Stata and data frames.

Any column can be asked for as text, exactly as written, or as numbers. So `null` can be a word.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cognival.core.errors import CognivalError, listed, unknown_name
from cognival.core.progress import remark
from cognival.io.archives import open_file
from cognival.io.cell_grid import NotRegular
from cognival.io.delimited import NUMBER, SEPARATORS, parse_delimited, spelling
from cognival.io.file_formats import FileFormat, recognise
from cognival.io.labelled import read_labelled
from cognival.io.numerals import (
    MARK_CELLS,
    MARK_COLUMNS,
    NotANumber,
    as_arrow,
    as_numpy,
    as_texts,
    decimal_marks,
    parse_numbers,
)
from cognival.io.quoting import bare_na_rows
from cognival.io.regular import RegularFile
from cognival.io.text import MAX_BYTES, decode
from cognival.io.workbooks import Workbook

MAX_CELLS = 500_000_000
LARGE_FILE = 2**19
"""Bytes. A smaller file is read as text just as quickly."""
UNNAMED = "unnamed column "
INDEX_STARTS = (UNNAMED, "Unnamed: ", "__index_level_")
"""How the name of a column starts that was the unnamed index of a data frame."""
BLANKS = " \t\n\f\r\xa0\x1a"


class TextColumn(CognivalError):
    """A column that was asked for as numbers holds mostly text."""


class Table:
    """A table has named columns and no blank rows. `find` takes other spellings of the names in `columns`."""

    path: Path | None = None
    """The file that holds this table alone, if there is one."""

    def __init__(
        self,
        origin: str,
        names: Sequence[str],
        cells: list[pa.Array],
        lines: np.ndarray,
        separator: str = "",
        labels: Mapping[str, pa.Array] | None = None,
    ) -> None:
        self._name(origin, names, separator)
        filled = _filled_rows(cells, len(lines))
        if not filled.any():
            raise CognivalError(f"{origin} has no rows below its header.")
        self._cells = dict(zip(self.columns, cells, strict=True))
        self._labels = dict(labels or {})
        self.lines, self.empty_lines = lines, lines[~filled]
        if not filled.all():
            self._keep(filled)

    def _name(self, origin: str, names: Sequence[str], separator: str) -> None:
        """Name the table and its columns."""
        self.origin, self._separator = origin, separator
        self.sheet: str | None = None
        self.columns = [name or f"{UNNAMED}{place}" for place, name in enumerate(names, 1)]
        self._places = {name: place for place, name in enumerate(self.columns)}
        if len(self._places) < len(self.columns):
            repeated = next(name for name, count in Counter(self.columns).items() if count > 1)
            raise CognivalError(f"{origin} has two columns named '{repeated}'. Is its header missing?")

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def is_text(self) -> bool:
        """Say whether the table was read from lines of text or a sheet, which may have blank space."""
        return bool(self._separator)

    def where(self, row: int | np.integer) -> str:
        """Name the file and the row, for a message."""
        return f"{self.origin}, {self.place(row)}"

    def place(self, row: int | np.integer) -> str:
        """Name a row by its number in the file."""
        return f"{'line' if self._separator else 'row'} {self.lines[row]}"

    def only(self, rows: np.ndarray) -> Table:
        """Make a table of the rows that this mask marks. Its numbers are read as in the whole table."""
        table = copy(self)
        table._decimal_marks = self._decimal_marks
        table._keep(rows)
        return table

    def is_labelled(self, column: str) -> bool:
        """Say whether a column's numbers each stand for a label, which is what `text` then gives."""
        return column in self._labels

    def find(self, *names: str) -> str | None:
        """Find the first of these columns that exists, whatever its case, spaces and underscores."""
        for name in names:
            if found := name if name in self._places else self._by_spelling.get(spelling(name)):
                return found
        return None

    def column(self, *names: str) -> str:
        """Find a column as `find` does, but raise if there is none."""
        if found := self.find(*names):
            return found
        raise unknown_name("column", names[0], self.columns, f"(In {self.origin}.)")

    def text(self, column: str, limit: int | None = None) -> list[str]:
        """Read a column, or its first rows, as text without white space around it. An empty cell is ''."""
        cells = self._labels[column] if column in self._labels else self._column(column)
        codes, distinct = _encoded(cells[:limit])
        return np.array(list(map(str.strip, distinct.to_pylist())), object)[codes].tolist()

    def words(self, column: str) -> list[str]:
        """Read a column as `text` does, but with '' for a bare NA among quoted words, as R writes a gap."""
        cells = self.text(column)
        if self.path and self.is_text and "NA" in cells:
            for row in bare_na_rows(self.path, self._separator, self._places[column], cells, self.lines):
                cells[row] = ""
        return cells

    def optional_text(self, *names: str) -> list[str]:
        """Read the first of these columns that exists as text. If none does, every cell is ''."""
        return self.text(column) if (column := self.find(*names)) else [""] * len(self)

    def filled_text(self, column: str, kept: np.ndarray | None = None, advice: str = "") -> list[str]:
        """Read a column as text, in all rows or in those that a mask marks, and refuse an empty cell."""
        cells = self.text(column)
        if kept is not None and not kept.all():
            cells = list(compress(cells, kept.tolist()))
        if "" in cells:
            row = cells.index("") if kept is None else np.flatnonzero(kept)[cells.index("")]
            raise CognivalError(f"{self.where(row)}: {column} is empty.{advice}")
        return cells

    def codes(self, column: str, rows: np.ndarray | None = None) -> np.ndarray:
        """Number a column's distinct cells from 0, in all rows or in these."""
        cells = self._column(column)
        if rows is not None:
            cells = cells.take(as_arrow(rows))
        return _encoded(cells)[0].astype(int)

    def numbers(self, column: str) -> np.ndarray:
        """Read a column as float64, with NaN for what is missing or infinite."""
        cells = self._column(column)
        try:
            if _is_numeric(cells):
                values = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            else:
                values = parse_numbers(_as_text(cells), self._decimal_marks)
        except NotANumber as fault:
            kind = CognivalError if fault.mostly_numbers else TextColumn
            raise kind(f"{self.where(fault.row)}, column {column}: {fault}.") from None
        return np.where(np.isfinite(values), values, np.nan)

    def known_numbers(self) -> set[str]:
        """Name columns that are known, without a further look, to be numeric and to have values."""
        return set()

    def take_numbers(self, columns: Sequence[str], read: dict[str, np.ndarray]) -> np.ndarray:
        """Give an array with a row for each column. Those that were `read` may be moved out of there."""
        values = np.empty((len(columns), len(self)))
        for row, name in enumerate(columns):
            values[row] = read.pop(name) if name in read else self.numbers(name)
        return values

    def _column(self, name: str) -> pa.Array:
        return self._cells[name]

    def _keep(self, rows: np.ndarray) -> None:
        kept = as_arrow(np.flatnonzero(rows))
        self._cells = {name: cells.take(kept) for name, cells in self._cells.items()}
        self._labels = {name: cells.take(kept) for name, cells in self._labels.items()}
        self.lines = self.lines[rows]

    @cached_property
    def _by_spelling(self) -> dict[str, str]:
        return {spelling(name): name for name in reversed(self.columns)}

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """Find the decimal marks that a sample of all the columns uses."""
        columns = list(self._cells.values())[:MARK_COLUMNS]
        sample = [_as_text(cells[: MARK_CELLS // len(columns)]).cast(pa.large_string()) for cells in columns]
        return decimal_marks(pa.concat_arrays(sample), self._separator)


def read_table(path: Path, *, expect: Collection[str] = (), header: bool = True, origin: str = "") -> Table:
    """Read a table, which may be compressed or in an archive. Of a workbook, read the first sheet with data.

    A row with one of the column names in `expect` is taken for the header, whatever stands above it.
    Without a `header`, the columns are named "1", "2" and so on. `origin` replaces the path in messages.
    """
    origin = origin or str(path)
    data = _content(path)
    if recognise(data) is not FileFormat.ZIP:
        return _from_file(_single_table(data, origin, expect, header), path)
    book = Workbook(data, origin)
    return _sheet_tables(book, book.tables(expect)[:1], origin, expect, header)[0]


def read_tables(path: Path, expect: Collection[str], origin: str, sheets: Sequence[str] = ()) -> list[Table]:
    """Read a file like `read_table`, but of a workbook the `sheets`, or else every sheet with data.

    This is for tables of measurements: in a large one, numbers are quick to get, and their text is slow.
    """
    if table := _parsed_table(path, origin, expect):
        return [_from_file(table, path)]
    data = _content(path)
    if recognise(data) is not FileFormat.ZIP:
        return [_from_file(_single_table(data, origin, expect, header=True), path)]
    book = Workbook(data, origin)
    if unknown := [title for title in sheets if title not in book.titles]:
        raise unknown_name("sheet", unknown[0], book.titles, f"(In {origin}.)")
    return _sheet_tables(book, list(dict.fromkeys(sheets)) or book.tables(expect), origin, expect, True)


def _from_file(table: Table, path: Path) -> Table:
    table.path = path
    return table


def _parsed_table(path: Path, origin: str, expect: Collection[str]) -> Table | None:
    """Parse the numbers of a large file of regular text directly. Any other file gives None."""
    if not path.is_file() or path.stat().st_size < LARGE_FILE:
        return None
    from cognival.io.parsed_table import ParsedTable

    try:
        return ParsedTable(origin, RegularFile(path, origin, expect))
    except NotRegular:
        return None


def _content(path: Path) -> bytes:
    with open_file(path, limit=MAX_BYTES) as file:
        # In large pieces: read() alone takes a few kilobytes at a time from a stream that cannot seek.
        return b"".join(iter(lambda: file.read(2**22), b""))


def _single_table(data: bytes, origin: str, expect: Collection[str], header: bool) -> Table:
    """Read a file that is no workbook, in the format that its first bytes show."""
    kind = recognise(data)
    if kind is FileFormat.PARQUET or (data.startswith(b"PAR1") and data.endswith(b"PAR1")):
        return _parquet_table(data, origin)
    if kind in (FileFormat.SPSS, FileFormat.STATA):
        columns = read_labelled(data, origin, kind)
        names, cells = [column.name for column in columns], [column.cells for column in columns]
        labels = {column.name: column.labels for column in columns if column.labels is not None}
        return Table(origin, names, cells, np.arange(max(map(len, cells), default=0)) + 1, labels=labels)
    if kind:
        raise kind.refusal(origin, "a table")
    data = decode(data, origin).encode()
    if b"\0" in data:
        raise CognivalError(f"{origin} is not a table: it is binary, or UTF-16 without a byte-order mark.")
    return _delimited_table(data, origin, expect, header, SEPARATORS)


def _sheet_tables(
    book: Workbook, titles: list[str], origin: str, expect: Collection[str], header: bool
) -> list[Table]:
    """Read these sheets, and say which others there are."""
    if others := [title for title in book.titles if title not in titles]:
        remark(f"{origin}: read the sheet {listed(titles)}, but not {listed(others)}.", warning=True)
    tables = []
    for title in titles:
        place = f"{origin}, sheet {title}" if len(titles) > 1 else origin
        tables.append(_delimited_table(book.as_csv(title), place, expect, header, ","))
        tables[-1].sheet = title
    return tables


def _delimited_table(
    data: bytes, origin: str, expect: Collection[str], header: bool, separators: str
) -> Table:
    layout, cells, lines = parse_delimited(data, origin, expect, header, separators)
    names = layout.names if header else [str(place + 1) for place in range(len(cells))]
    if header and len(names) > 1 and not all(map(NUMBER.fullmatch, filter(None, names))):
        _refuse_second_header(origin, names, cells, lines)
    return Table(origin, names, cells, lines, layout.separator)


def _refuse_second_header(origin: str, names: list[str], cells: list[pa.Array], lines: np.ndarray) -> None:
    """Raise at a row that repeats the header, as where files were joined."""
    rows = np.arange(len(lines))
    for name, column in zip(names, cells, strict=True):
        is_name = pc.equal(pc.utf8_trim_whitespace(column.take(as_arrow(rows))), as_texts([name])[0])
        if not len(rows := rows[as_numpy(is_name)]):
            return
    raise CognivalError(f"{origin}, line {lines[rows[0]]} repeats the header. Delete it.")


def frame_table(frame: Any, origin: str) -> Table:
    """Make a table of a pandas DataFrame. An index that is named, or holds text, counts as a column."""
    if any(name not in (None, *frame.columns) for name in frame.index.names):
        frame = frame.reset_index()
    elif frame.index.dtype.kind == "O" and frame.index.name is None:
        frame = frame.reset_index(names="word" if "word" not in frame.columns else "row")
    cells = [
        pa.array(column if column.dtype.kind in "biuf" else column.astype("string"), from_pandas=True)
        for _, column in frame.items()
    ]
    cells = [column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column for column in cells]
    return Table(origin, [str(name).strip() for name in frame.columns], cells, np.arange(len(frame)) + 1)


def _parquet_table(data: bytes, origin: str) -> Table:
    """Read a Parquet file, within the limit on cells."""
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pa.BufferReader(data))
        if file.metadata.num_rows * file.metadata.num_columns > MAX_CELLS:
            raise CognivalError(f"{origin} has more than the limit of {MAX_CELLS:,} cells.")
        table = file.read()
        table.validate(full=True)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise CognivalError(f"{origin} is a damaged Parquet file: {error}") from None
    cells = [column.combine_chunks() for column in table.columns]
    return Table(origin, [name.strip() for name in table.column_names], cells, np.arange(len(table)) + 1)


def _is_numeric(cells: pa.Array) -> bool:
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
    return any(is_kind(cells.type) for is_kind in kinds)


def _as_text(cells: pa.Array) -> pa.Array:
    """Cast cells of any type to text, with '' for null."""
    if cells.type != pa.string():
        try:
            cells = cells.cast(pa.large_string())
        except pa.ArrowException:
            cells = pa.array([str(cell) for cell in cells.to_pylist()], pa.string())
    return cells.fill_null("") if cells.null_count else cells


def _encoded(cells: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Number the distinct cells in the order in which they first come, and give their text."""
    if pa.types.is_dictionary(cells.type) and not cells.null_count:
        used = cells.indices.dictionary_encode()
        return as_numpy(used.indices), _as_text(cells.dictionary.take(used.dictionary))
    distinct = _as_text(cells).dictionary_encode()
    return as_numpy(distinct.indices), distinct.dictionary


def _filled_rows(columns: list[pa.Array], count: int) -> np.ndarray:
    """Mark the rows that have anything but white space in some column."""
    filled = np.zeros(count, bool)
    for cells in columns:
        if filled.all():
            break
        if _is_numeric(cells):
            filled |= as_numpy(cells.is_valid())
        else:
            filled |= as_numpy(pc.binary_length(pc.utf8_trim(_as_text(cells), BLANKS))) > 0
    return filled
