"""Reads a large, regular file of delimited text block by block, and parses its numbers directly.

Regular means UTF-8, with each row on one line and as wide as the header. Anything else raises `NotRegular`.
The file is never held whole. The text of a column of numbers is read only if it is asked for.
"""

import io
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from cognival.core.errors import CognivalError
from cognival.io.archives import open_file
from cognival.io.cell_grid import CellGrid, NotRegular
from cognival.io.checksums import stamp
from cognival.io.delimited import (
    MAX_LINE,
    NEEDLESS_QUOTES,
    find_layout,
    line_too_long,
    may_quote_speech,
    sample_lines,
)
from cognival.io.file_formats import recognise
from cognival.io.numerals import MARK_CELLS, MARK_COLUMNS, as_arrow, decimal_marks
from cognival.io.text import MAX_BYTES
from cognival.io.threads import in_threads

BLOCK_BYTES = 2**20
KEY_COLUMNS = 50
"""How many of the first columns may keep their text for looking like identifiers."""


@dataclass
class ParsedColumns:
    """These are a file's columns, by their places. A column may be among both kinds, or neither."""

    lines: np.ndarray
    texts: dict[int, pa.Array]
    numbers: np.ndarray
    """Rows x columns."""
    number_places: dict[int, int]
    """Where each column that is plainly numeric stands in `numbers`."""
    empty: set[int]
    """Those of them that have no value."""


class RegularFile:
    """This is a regular file, with the layout and the decimal marks that its first rows show."""

    def __init__(self, path: Path, origin: str, expect: Collection[str]) -> None:
        self._path, self._origin = path, origin
        with open_file(path, limit=MAX_BYTES) as file:
            self._stamp, start = stamp(path), file.peek(4096)
            if recognise(start) or start.startswith(b"PAR1") or b"\0" in start:
                raise NotRegular
            sample = self._sample(file)
        self.layout = find_layout(sample, origin, expect, header=True)
        self._width, self._skipped = len(self.layout.names), self.layout.end
        self._quoted = self.layout.separator != " " or sample[self.layout.start].startswith('"')
        self._may_quote_speech = may_quote_speech(self.layout, sample)
        if self._width < 2 or not all(line.endswith("\n") for line in sample[: self._skipped]):
            raise NotRegular
        self._top, self._row_bytes = self._first_blocks()
        columns = np.arange(min(self._width, MARK_COLUMNS))
        cells = pa.concat_arrays([grid.text(columns) for grid in self._top])
        cells = cells[: MARK_CELLS // len(columns) * len(columns)]
        self.decimal_marks = decimal_marks(cells, self.layout.separator)

    def parse(self) -> ParsedColumns:
        """Read the plainly numeric columns as numbers, and the others as text."""
        mark = min(self.decimal_marks) if len(self.decimal_marks) == 1 else ""
        is_plain = np.ones(self._width, bool)

        def numbers_of(grid: CellGrid) -> np.ndarray:
            values, faulty = grid.numbers(is_plain, mark)
            is_plain[faulty] = False  # Later blocks need not try these.
            return values

        top = np.vstack([numbers_of(grid)[:, :KEY_COLUMNS].copy() for grid in self._top])
        self._top.clear()
        numeric = np.flatnonzero(is_plain)
        if not len(numeric):
            raise NotRegular
        textual = np.union1d(np.flatnonzero(~is_plain), _like_identifiers(top))

        def parse_block(grid: CellGrid) -> tuple[np.ndarray, pa.Array]:
            # Words and identifiers come again and again, so that each is held only once.
            return numbers_of(grid).take(numeric, axis=1), grid.text(textual).dictionary_encode()

        # Room that stays unused costs nothing.
        numbers = np.empty((int(1.5 * self._path.stat().st_size / self._row_bytes), len(numeric)))
        lines, texts, count, empty = [], [], 0, np.arange(len(numeric))
        for block_lines, (values, cells) in self._each_block(parse_block):
            numbers = _with_rows(numbers, count, values)
            count += len(values)
            empty = empty[np.isnan(values[:, empty]).all(axis=0)]
            lines.append(block_lines)
            texts.append(cells)
        places = {column: place for place, column in enumerate(numeric.tolist()) if is_plain[column]}
        by_column, without_values = _by_column(texts, textual), set(numeric[empty].tolist())
        pa.default_memory_pool().release_unused()  # Arrow would keep the room of the blocks.
        return ParsedColumns(np.concatenate(lines), by_column, numbers[:count], places, without_values)

    def read_text(self, columns: list[int]) -> dict[int, pa.Array]:
        """Go through the file again for the text of these columns."""
        if not self._path.exists() or stamp(self._path) != self._stamp:
            raise CognivalError(f"{self._origin} changed while it was read. Try again.")
        chosen = np.sort(columns)
        return _by_column([cells for _, cells in self._each_block(lambda grid: grid.text(chosen))], chosen)

    def _sample(self, file: io.BufferedReader) -> list[str]:
        try:
            sample = sample_lines(io.TextIOWrapper(file, "utf-8-sig", newline=""), self._origin)
        except UnicodeDecodeError:
            raise NotRegular from None
        if any("\0" in line for line in sample):
            raise NotRegular
        return sample

    def _first_blocks(self) -> tuple[list[CellGrid], int]:
        """Read enough rows to tell the decimal marks and the kinds of column. Also give a row's size."""
        wanted, grids, rows, size = MARK_CELLS // min(self._width, MARK_COLUMNS), [], 0, 0
        for block in self._blocks():
            grid, size = self._grid(block), size + len(block)
            if len(grid.lines):
                grids.append(grid)
            if (rows := rows + len(grid.lines)) >= wanted:
                break
        if not rows:
            raise NotRegular
        return grids, size // rows

    def _blocks(self) -> Iterator[bytes]:
        """Yield the text below the header, in blocks of whole lines."""
        with open_file(self._path, limit=MAX_BYTES) as file:
            list(islice(file, self._skipped))
            while block := file.read(BLOCK_BYTES):
                block += file.readline(MAX_LINE)
                if len(last_line := block[block.rfind(b"\n", 0, -1) + 1 :]) >= MAX_LINE:
                    raise NotRegular if b"\r" in last_line[:-2] else line_too_long(self._origin)
                yield block

    def _grid(self, block: bytes) -> CellGrid:
        # Only the whole file shows what such quotation marks mean.
        if b'"' in block and (b'\\"' in block or (self._may_quote_speech and NEEDLESS_QUOTES.search(block))):
            raise NotRegular
        return CellGrid(block, self.layout.separator, self._width, self._quoted)

    def _each_block[T](self, read: Callable[[CellGrid], T]) -> Iterator[tuple[np.ndarray, T]]:
        """Yield the line of each row of a block, and what `read` makes of the block."""

        def read_block(block: bytes) -> tuple[np.ndarray, int, T]:
            grid = self._grid(block)
            return grid.lines, grid.line_count, read(grid)

        first_line = self._skipped + 1
        for lines, line_count, result in in_threads(read_block, self._blocks()):
            yield first_line + lines, result
            first_line += line_count


def _with_rows(array: np.ndarray, count: int, rows: np.ndarray) -> np.ndarray:
    """Put rows under the first `count` of an array, or of a larger copy if they do not fit."""
    if count + len(rows) > len(array):
        larger = np.empty((2 * (count + len(rows)), array.shape[1]))
        larger[:count] = array[:count]
        array = larger
    array[count : count + len(rows)] = rows
    return array


def _like_identifiers(top: np.ndarray) -> np.ndarray:
    """Find the columns that mostly stay or count up. Their text is likely to be asked for."""
    steps = np.diff(top, axis=0)
    return np.flatnonzero(2 * np.count_nonzero((steps == 0) | (steps == 1), axis=0) > len(steps))


def _by_column(blocks: list[pa.Array], columns: np.ndarray) -> dict[int, pa.Array]:
    """Sort cells that come row by row into their columns."""
    cells = pa.concat_arrays(blocks)
    blocks.clear()
    if len(columns) == 1:
        return {int(columns[0]): cells}
    return {
        column: cells.take(as_arrow(np.arange(place, len(cells), len(columns))))
        for place, column in enumerate(columns.tolist())
    }
