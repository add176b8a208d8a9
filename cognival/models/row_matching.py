"""Finds the rows of a table or an array that belong to each row of a source, or says where they differ."""

import re
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cognival.core.errors import CognivalError
from cognival.core.files import FORMULA_STARTS
from cognival.core.keys import KeyColumn
from cognival.core.progress import remark
from cognival.core.source import Source
from cognival.core.stimuli import word_type
from cognival.io.markup import as_shown
from cognival.io.tables import Table

WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0*")


@dataclass(frozen=True)
class Matched:
    """These are pairs of a given row and a row of the source."""

    given: np.ndarray
    rows: np.ndarray
    size: int
    """The number of rows in the source."""
    key_columns: tuple[str, ...] = ()
    """The table's columns that are keys of the source."""

    def gather(self, values: np.ndarray) -> np.ndarray:
        """Put layers x given rows x dimensions in the source's order, with NaN for a row that has none.

        Rows that the source averaged are averaged here too.
        """
        gathered = np.full((len(values), self.size, values.shape[2]), np.nan, values.dtype)
        counts = np.bincount(self.rows)
        if counts.max() == 1:
            gathered[:, self.rows] = values[:, self.given]
            return gathered
        rows = np.flatnonzero(counts)
        ordered = values[:, self.given[np.argsort(self.rows, kind="stable")]]
        sums = np.add.reduceat(ordered, (counts.cumsum() - counts)[rows], axis=1, dtype=float)
        gathered[:, rows] = sums / counts[rows, None]
        return gathered


def match_in_order(origin: str, count: int, source: Source) -> Matched:
    """Pair rows by the order of the source's file: all its rows, each distinct one, or each measured one."""
    if source.words.context and not source.keys:
        raise CognivalError(
            f"{source.name} was imported without the order of its file, which {origin} needs. "
            "Import it again with force=True."
        )
    size, ordered = len(source.items), source.rows_in_file_order()
    own, shared, readings = source.file_order, source.shared_order, []
    if own and count == own.size:
        readings.append(Matched(own.file_rows, own.source_rows, size))
    if shared and count == shared.size:
        readings.append(Matched(np.arange(count)[shared.places], np.arange(size), size))
    for rows in (ordered, ordered[source.is_measured[ordered]]):
        if count == len(rows):
            readings.append(Matched(np.arange(count), rows, size))
    if len({each.given[np.argsort(each.rows, kind="stable")].astype(int).tobytes() for each in readings}) > 1:
        raise CognivalError(
            f"The files of {source.dataset} differ in their order, so it is unclear which {origin} follows. "
            "Give a table with the key columns, as `extract` writes it."
        )
    if readings:
        return readings[0]
    first = (
        f"The first left over is {_described(source, ordered[count])}, row {count + 1:,} of the source"
        if count < size
        else f"Row {size + 1:,} is the first left over"
    )
    raise CognivalError(f"{origin} has {count:,} rows, and {source.name} has {size:,}. {first}.")


def match_table(table: Table, source: Source) -> Matched:
    """Join a table on the source's key columns if it has them, and else take it in file order."""
    keys = source.row_keys
    shared = [(key, name) for key in keys.columns if (name := table.find(key.name))]
    if not table.find(keys.word.name) and (name := _word_column(table, source)):
        shared.append((keys.word, name))
    names = {key.name: name for key, name in shared}
    identifying = keys.identifying if source.keys or not source.words.context else []
    if identifying and all(key.name in names for key in identifying):
        matched = _joined(table, source, [(key, names[key.name]) for key in identifying])
    else:
        matched = _in_order(table, source, shared)
        wanted = ", ".join(key.name for key in source.row_keys.identifying)
        remark(
            f"{Path(table.origin).name} lacks the source's keys ({wanted}), so it is matched in file order."
        )
    _check_cells(table, source, shared, matched)
    return replace(matched, key_columns=tuple(names.values()))


def _word_column(table: Table, source: Source) -> str | None:
    """Find the column of words under another name: it is `word`, or mostly holds the source's words."""
    types = set(source.words.types)

    def holds_words(name: str) -> bool:
        cells = table.text(name)[:200]
        return 2 * sum(any(map(str.isalpha, cell)) and word_type(cell) in types for cell in cells) > len(
            cells
        )

    return table.find("word") or next(filter(holds_words, table.columns[:10] + table.columns[-10:]), None)


def _joined(table: Table, source: Source, keys: list[tuple[KeyColumn, str]]) -> Matched:
    """Pair rows by their keys. Only a copy of the source's own file may have a key twice."""
    places: dict[tuple[str, ...], int] = {}
    for row, key in enumerate(zip(*(_plain(table.text(name)) for _, name in keys), strict=True)):
        if places.setdefault(key, row) != row:
            size = source.file_order.size if source.file_order else 0
            if len(table) == size and (size > len(source.items) or source.are_epochs):
                return _as_copy(table, source, keys)
            raise CognivalError(
                f"{table.where(row)} has the same {' and '.join(name for _, name in keys)} as "
                f"{table.place(places[key])}: {', '.join(cell[:60] for cell in key)}."
            )
    wanted = zip(*(_plain(key.cells) for key, _ in keys), strict=True)
    given = np.array([places.get(key, -1) for key in wanted])
    ordered = source.rows_in_file_order()
    if len(lacking := ordered[((given < 0) & source.is_measured)[ordered]]):
        raise CognivalError(
            f"{table.origin} lacks {len(lacking):,} of the rows of {source.name}. The first is "
            f"{_described(source, lacking[0])}. A row without a value needs an empty cell."
        )
    rows = np.flatnonzero(given >= 0)
    if unused := len(table) - len(rows):
        remark(
            f"{source.name} has no row for {unused:,} of the {len(table):,} rows of the predictors' table."
        )
    return Matched(given[rows], rows, len(given))


def _as_copy(table: Table, source: Source, keys: list[tuple[KeyColumn, str]]) -> Matched:
    """Pair the rows of a copy of the source's own file by their order, which a merge may have changed."""
    matched = match_in_order(table.origin, len(table), source)
    try:
        _check_cells(table, source, keys, matched)
    except CognivalError as error:
        raise CognivalError(
            f"{error} Its keys repeat, so it must keep the order of the source's file. Sort it back, or give "
            f"one row for each {' and '.join(name for _, name in keys)}."
        ) from None
    return matched


def _in_order(table: Table, source: Source, shared: list[tuple[KeyColumn, str]]) -> Matched:
    """Pair rows by their order. If their numbers differ, the keys that are there show where it began."""
    try:
        return match_in_order(table.origin, len(table), source)
    except CognivalError:
        rows = source.rows_in_file_order()[: len(table)]
        if source.keys or not source.words.context:
            _check_cells(table, source, shared, Matched(np.arange(len(rows)), rows, len(source.items)))
        raise


def _check_cells(table: Table, source: Source, shared: list[tuple[KeyColumn, str]], matched: Matched) -> None:
    """Raise at the first of the paired rows that differs in a key. Case and punctuation may differ."""
    faults = []
    for key, name in shared:
        theirs, ours = table.text(name), key.cells
        types = {cell: word_type(plain) for cell, plain in _plain_by_cell([*theirs, *ours]).items()}
        pairs = zip(matched.given.tolist(), matched.rows.tolist(), strict=True)
        faults += [(at, row, name, theirs[at]) for at, row in pairs if types[theirs[at]] != types[ours[row]]]
    if faults:
        at, row, name, cell = min(faults)
        raise CognivalError(
            f"{table.where(at)} has {name} '{cell[:60]}' where {source.name} has {_described(source, row)}."
        )


def _plain(cells: list[str]) -> list[str]:
    plain = _plain_by_cell(cells)
    return [plain[cell] for cell in cells]


def _plain_by_cell(cells: list[str]) -> dict[str, str]:
    """Undo what saving a table does to a key: 3.0 for 3, an apostrophe before a formula, split accents."""

    def plain(cell: str) -> str:
        cell = as_shown(cell)
        if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS):
            cell = cell[1:]
        return found[1] if (found := WHOLE_NUMBER.fullmatch(cell)) else unicodedata.normalize("NFC", cell)

    return {cell: plain(cell) for cell in set(cells)}


def _described(source: Source, row: int) -> str:
    """Name a row of a source by its word and its other keys."""
    keys = source.row_keys.take([row])
    others = [f"{key.name} {key.cells[0][:60]}" for key in keys.columns if key is not keys.word]
    return f"'{keys.word.cells[0]}'" + (f" ({', '.join(others)})" if others else "")
