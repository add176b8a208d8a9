"""Works out what a source keeps of its file: each row's key cells, and the order of the rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from cognival.core.keys import FileOrder, KeyColumn, Keys, SharedOrder
from cognival.core.source import Source
from cognival.core.stimuli import Placement
from cognival.io.contents import number_distinct
from cognival.sources.rows import TableRows

COUNTED_POSITION = "word_position"
"""The key of running text whose file has no positions. It counts each text's words from 1."""


def file_order(parts: Sequence[tuple[TableRows, np.ndarray]], source_rows: np.ndarray) -> FileOrder:
    """Pair the chosen rows of some tables, read as one file, with their `source_rows`. -1 is no row."""
    starts = np.cumsum([0, *(rows.size for rows, _ in parts)])
    pairs = zip(starts, parts, strict=False)
    file_rows = np.concatenate([start + rows.file_rows[chosen] for start, (rows, chosen) in pairs])
    return FileOrder(int(starts[-1]), file_rows[source_rows >= 0], source_rows[source_rows >= 0])


def with_shared_order(sources: list[Source], in_one_file: bool) -> list[Source]:
    """Give the participants one order of their rows. Files of their own count one after the other."""
    numbers, items = number_distinct(chain.from_iterable(source.items for source in sources))
    own_numbers = np.split(numbers, np.cumsum([len(source.items) for source in sources])[:-1])
    first, start = np.full(len(items), np.inf), 0
    for source, own in zip(sources, own_numbers, strict=True):
        order = source.file_order
        assert order
        np.minimum.at(first, own, start + order.file_rows[_first_places(order.source_rows)].astype(float))
        start += 0 if in_one_file else order.size
    places = first.argsort(kind="stable").argsort()
    return [
        replace(source, shared_order=SharedOrder(len(places), places[own].tolist()))
        for source, own in zip(sources, own_numbers, strict=True)
    ]


def _first_places(source_rows: np.ndarray) -> np.ndarray:
    """Find where each row of a source is first named. -1 is no row."""
    first = np.full(source_rows.max(initial=-1) + 2, len(source_rows))
    np.minimum.at(first, source_rows, np.arange(len(source_rows)))
    return first[:-1]


def first_keys(
    parts: Sequence[tuple[TableRows, np.ndarray]], source_rows: np.ndarray, context: Placement | None
) -> Keys:
    """Take each source row's keys from the first row of the tables that went into it."""
    first = _first_places(source_rows)
    table = np.repeat(np.arange(len(parts)), [len(chosen) for _, chosen in parts])[first].tolist()
    row = np.concatenate([chosen for _, chosen in parts])[first].tolist()

    def column(name: str, cells_of: Callable[[TableRows], Sequence[object] | None]) -> KeyColumn:
        cells = [cells_of(rows) or () for rows, _ in parts]
        return KeyColumn.of(name, [cells[number][at] for number, at in zip(table, row, strict=True)])

    def group(place: int, name: str) -> KeyColumn:
        return column(name, lambda rows: list(rows.group_cells.values())[place])

    like = parts[0][0]
    word = column(like.word_column, lambda rows: rows.spelt_words)
    if not context:
        return Keys(word)
    if like.position_column:
        position = column(like.position_column, lambda rows: rows.positions)
    else:
        position = KeyColumn.of(COUNTED_POSITION, (place + 1 for place in context.position))
    text = column(like.text_column, lambda rows: rows.texts) if like.text_column else None
    return Keys(word, tuple(group(*each) for each in enumerate(like.group_cells)), text, position)
