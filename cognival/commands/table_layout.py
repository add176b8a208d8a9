"""This module lays a table out as lines of text, and fits it to the width of a terminal.

It pads by hand: rich takes seconds over a thousand rows, and would shorten numbers to fit the screen.
"""

import textwrap
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat, takewhile, zip_longest
from typing import Any, NamedTuple

from cognival.report.cells import printable_cells

GAP = "  "
NAMES = ("modality", "embedding", "source")
"""At the start of a table, these columns can become headings over their rows."""
NARROWEST_PROSE = 28


@dataclass(frozen=True, eq=False)
class ShownColumn:
    """A column is a title over cells of text."""

    name: str
    title: str
    cells: list[str]
    is_numeric: bool
    room: int | None = None
    """A width at which the cells wrap, between words."""

    @classmethod
    def of(cls, name: str, rows: Sequence[Mapping[str, Any]]) -> ShownColumn:
        values = [row.get(name) for row in rows]
        is_numeric = any(
            issubclass(kind, int | float) and kind is not bool for kind in set(map(type, values))
        )
        return cls(name, name, printable_cells(name, values), is_numeric)

    @cached_property
    def width(self) -> int:
        texts = [self.title, *self.cells]
        return self.room or max(map(len, texts) if _are_ascii(texts) else map(_cell_width, set(texts)))

    @cached_property
    def least_width(self) -> int:
        """How narrow it can be made by wrapping."""
        if self.width <= NARROWEST_PROSE:
            return self.width
        words = {word for cell in {self.title, *self.cells} for word in cell.split()}
        return max(NARROWEST_PROSE, *map(_cell_width, words))

    def padded(self, texts: Sequence[str]) -> Iterator[str]:
        """Pad lines of text to the column's width."""
        widths = (
            repeat(self.width)
            if _are_ascii(texts)
            else (self.width - _cell_width(text) + len(text) for text in texts)
        )
        return map(str.rjust if self.is_numeric else str.ljust, texts, widths, strict=False)

    def lines(self, text: str) -> Iterator[str]:
        """Write one cell, wrapped and padded to the column's width."""
        return self.padded(wrapped(text, self.room) if self.room else [text])


class FittedTable(NamedTuple):
    """A fitted table is its lines, and the names of the columns for which there was no room."""

    lines: list[str]
    left_out: list[str]


def whole(columns: Sequence[ShownColumn]) -> list[str]:
    """Lay out every column, with one line for each row."""
    return list(_lines(columns, []))


def fitted(columns: Sequence[ShownColumn], keep: Collection[str], screen: int) -> FittedTable:
    """Lay the columns out within the width of the screen.

    Names become headings and prose wraps. Then the columns that are not in `keep` give way, from the right.
    If those in `keep` still do not fit, they go on below in numbered rows.
    """
    if _fits([column.width for column in columns], screen):
        return FittedTable(whole(columns), [])
    rest = _with_short_bounds(columns)
    leading = takewhile(lambda column: column.name in (*NAMES, "layer", "rank"), rest[:-1])
    names = [column for column in leading if column.name in NAMES]
    above = [column for column in names if len(set(column.cells)) == 1]
    kept = [column for column in rest if column not in above and (column.name in keep or column in names)]
    kept = kept or [next(column for column in rest if column not in above)]
    minor = [column for column in rest if column not in above and column not in kept]
    caption = wrapped(", ".join(f"{column.name} {column.cells[0]}" for column in above), screen)
    varying = [column for column in names if column not in above]
    for count in range(len(varying) + 1):
        headings, room = varying[:count], screen - (len(GAP) if count else 0)
        shown = [column for column in kept if column not in headings]
        if shown and _fits([column.least_width for column in shown], room):
            added = _as_many_as_fit(shown, minor, room)
            body = _narrowed([column for column in rest if column in shown or column in added], room)
            return FittedTable(
                [*caption, *_lines(body, headings, screen)], [c.name for c in minor[len(added) :]]
            )
    # A block may part a bound from its score, so each has its whole name again.
    kept = [replace(column, title=column.name) for column in kept]
    return FittedTable([*caption, *_blocks(kept, screen)], [column.name for column in minor])


def wrapped(text: str, width: int, indent: str = "") -> list[str]:
    """Break a text between words. `indent` starts each line but the first."""
    # textwrap counts characters, so a wide one, such as a Chinese one, gets a filler for its second cell.
    filled = text if text.isascii() else "".join(each.ljust(_cell_width(each), "\0") for each in text)
    lines = textwrap.wrap(
        filled, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
    return [line.replace("\0", "") for line in lines]


def _are_ascii(texts: Sequence[str]) -> bool:
    """Say whether each character of these texts takes one cell of the screen, for certain."""
    return all(map(str.isascii, texts))


def _cell_width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _fits(widths: Sequence[int], screen: int) -> bool:
    return sum(widths) + len(GAP) * (len(widths) - 1) <= screen


def _with_short_bounds(columns: Sequence[ShownColumn]) -> list[ShownColumn]:
    """Title an interval's bounds `low` and `high`, which is clear beside their score."""
    return [
        replace(column, title=column.name.rpartition("_")[2])
        if column.name.endswith(("_low", "_high"))
        else column
        for column in columns
    ]


def _as_many_as_fit(shown: list[ShownColumn], minor: list[ShownColumn], screen: int) -> list[ShownColumn]:
    """Choose the first of the minor columns. Half an interval is none."""
    added = list(minor)
    while added and (added[-1].title == "low" or not _fits([c.least_width for c in shown + added], screen)):
        added.pop()
    return added


def _narrowed(columns: Sequence[ShownColumn], screen: int) -> list[ShownColumn]:
    """Wrap the columns that can be wrapped, the last first, until all fit."""
    excess = sum(column.width + len(GAP) for column in columns) - len(GAP) - screen
    narrowed = []
    for column in reversed(columns):
        saved = max(min(excess, column.width - column.least_width), 0)
        narrowed.append(replace(column, room=column.width - saved) if saved else column)
        excess -= saved
    return narrowed[::-1]


def _lines(columns: Sequence[ShownColumn], headings: Sequence[ShownColumn], screen: int = 0) -> Iterator[str]:
    """Write the titles and the rows, with a heading wherever the values of `headings` change."""
    indent, latest = GAP if headings else "", ""

    def line(parts: Iterable[str]) -> str:
        return (indent + GAP.join(parts)).rstrip()

    def row(cells: Sequence[str]) -> Iterator[str]:
        for parts in zip_longest(*(column.lines(cell) for column, cell in zip(columns, cells, strict=True))):
            yield line(part or " " * column.width for part, column in zip(parts, columns, strict=True))

    yield from row([column.title for column in columns])
    yield indent + GAP.join("-" * column.width for column in columns)
    # Where nothing wraps, padding whole columns is many times faster than padding cell by cell.
    wraps = any(column.room for column in columns)
    body = zip(*(column.cells if wraps else column.padded(column.cells) for column in columns), strict=True)
    for place, cells in enumerate(body):
        if headings and (heading := ", ".join(column.cells[place] for column in headings)) != latest:
            yield from wrapped(latest := heading, screen)
        yield from row(cells) if wraps else [line(cells)]


def _blocks(columns: Sequence[ShownColumn], screen: int) -> list[str]:
    """Cut the columns into tables that fit the screen, with numbered rows."""
    numbers = ShownColumn(
        "", "", [str(number + 1) for number in range(len(columns[0].cells))], is_numeric=True
    )
    blocks = [[numbers, columns[0]]]
    for column in columns[1:]:
        if not _fits([each.least_width for each in [*blocks[-1], column]], screen):
            blocks.append([numbers])
        blocks[-1].append(column)
    return [line for block in blocks for line in ["", *whole(_narrowed(block, screen))]][1:]
