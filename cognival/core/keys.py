"""What a source remembers of its file: the columns that identify a row, and the order of the rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np


@dataclass(frozen=True)
class KeyColumn:
    """A key column holds each distinct cell once, since a whole text may stand in every one of its rows."""

    name: str
    spellings: list[str]
    codes: list[int]

    @classmethod
    def of(cls, name: str, cells: Iterable[object]) -> KeyColumn:
        numbers: dict[object, int] = {}
        codes = [numbers.setdefault(cell, len(numbers)) for cell in cells]
        return cls(name, list(map(str, numbers)), codes)

    @property
    def cells(self) -> list[str]:
        return [self.spellings[code] for code in self.codes]


@dataclass(frozen=True)
class Keys:
    """Keys are the file's own cells for each row of a source. A table of words has only the word."""

    word: KeyColumn
    groups: tuple[KeyColumn, ...] = ()
    text: KeyColumn | None = None
    position: KeyColumn | None = None

    @property
    def columns(self) -> list[KeyColumn]:
        return [column for column in (*self.groups, self.text, self.position, self.word) if column]

    @property
    def identifying(self) -> list[KeyColumn]:
        """The fewest columns that tell the rows apart."""
        if not self.position:
            return [self.word]
        places = zip(*(column.codes for column in (*self.groups, self.position)), strict=True)
        needs_text = self.text and (not self.groups or len(set(places)) < len(self.word.codes))
        return [*self.groups, *([self.text] if self.text and needs_text else []), self.position]

    def take(self, rows: Iterable[int]) -> Keys:
        """Return the keys of some rows."""
        return Keys.gathered([(self, row) for row in rows], self)

    @classmethod
    def gathered(cls, rows: Sequence[tuple[Keys, int]], like: Keys) -> Keys:
        """Put together rows of several sources that have the columns of `like`."""
        columns = {id(keys): keys.columns for keys, _ in rows}
        new = {}
        for place, column in enumerate(like.columns):
            own = ((columns[id(keys)][place], row) for keys, row in rows)
            new[id(column)] = KeyColumn.of(
                column.name, (each.spellings[each.codes[row]] for each, row in own)
            )
        groups = tuple(new[id(column)] for column in like.groups)
        return cls(new[id(like.word)], groups, new.get(id(like.text)), new.get(id(like.position)))


@dataclass(frozen=True)
class FileOrder:
    """This says which rows of a file went into which row of a source. Repeated rows share one."""

    size: int
    """The number of rows in the file, after `where=`."""
    file_rows: np.ndarray
    """Rising, and counted from 0."""
    source_rows: np.ndarray


@dataclass(frozen=True)
class SharedOrder:
    """This is one order for all participants: that in which each distinct row first came in the files."""

    size: int
    places: list[int]
    """For each row of the source, its place in that order."""
