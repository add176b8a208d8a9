"""What a report is made of. Every string here is plain text: each layout escapes it for itself."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from cognival.core.files import csv_text
from cognival.core.options import ALL_COLUMNS
from cognival.report.cells import format_cell, printable

if TYPE_CHECKING:
    from cognival.report.canvas import Chart

Row = Mapping[str, Any]
INTERVAL = "95% interval"
ALL_COLUMNS_NAME = "all columns"


@dataclass(frozen=True)
class Paragraph:
    """A paragraph is plain running text."""

    text: str


@dataclass(frozen=True)
class Bullets:
    """Bullets are a list of short statements."""

    items: list[tuple[str, str]]
    """Each is a few words that are set in bold, and what follows them."""


@dataclass(frozen=True)
class Listing:
    """A listing is the text of a file, shown line by line."""

    file_name: str
    text: str


@dataclass(frozen=True)
class Figure:
    """A figure is a chart with its caption."""

    name: str
    """Unique in the report, and safe as a file name."""
    caption: str
    chart: Chart

    @property
    def svg(self) -> str:
        return self.chart.svg


class Column(NamedTuple):
    """A column of a table shows one key of its rows."""

    key: str
    heading: str
    numeric: bool
    """Numbers, counts and verdicts are set flush right."""


@dataclass(frozen=True)
class ReportTable:
    """A table holds its rows' values in full, and rounds them only when it is laid out."""

    name: str
    caption: str
    headings: Mapping[str, str]
    """By the rows' keys. A key `x_low` stands for the interval from `x_low` to `x_high`."""
    rows: Sequence[Row]

    @property
    def columns(self) -> list[Column]:
        """A column without any value is left out."""
        return [
            Column(key, printable(heading), key == "significance" or isinstance(values[0], int | float))
            for key, heading in self.headings.items()
            if (values := [row[key] for row in self.rows if row.get(key) not in (None, [])])
        ]

    def cells(self, precision: int) -> list[list[str]]:
        keys = [column.key for column in self.columns]
        return [[_cell(row, key, precision) for key in keys] for row in self.rows]

    def csv(self) -> str:
        """Write the values in full, under the names that `format=csv` gives them."""
        keys = [key for column in self.columns for key in _bounds(column.key)]
        return csv_text([{key: row.get(key) for key in keys} for row in self.rows])


@dataclass(frozen=True)
class Section:
    """A section is a title over blocks, which may be sections too."""

    title: str
    blocks: Sequence[Block]
    folded: bool = False
    """Closed at first, on a screen."""
    wide: bool = False
    """Landscape, on paper."""


Block = Paragraph | Bullets | Listing | Figure | ReportTable | Section


@dataclass(frozen=True)
class Report:
    """A report is what both the page and the PDF lay out."""

    title: str
    subtitle: str
    sections: list[Section]
    precision: int

    @property
    def figures(self) -> list[Figure]:
        return [block for block in flattened(self.sections) if isinstance(block, Figure)]


def feature_name(feature: str) -> str:
    return ALL_COLUMNS_NAME if feature == ALL_COLUMNS else feature


def flattened(blocks: Sequence[Block]) -> Iterator[Block]:
    """List the blocks that are no sections, however deep they lie."""
    for block in blocks:
        yield from flattened(block.blocks) if isinstance(block, Section) else [block]


def _bounds(key: str) -> list[str]:
    return [key, key.removesuffix("low") + "high"] if key.endswith("_low") else [key]


def _cell(row: Row, key: str, precision: int) -> str:
    if row.get(key) in (None, []):
        return format_cell(key, None)
    if key == "feature":
        return printable(feature_name(row[key]))
    texts = [format_cell(name, row.get(name), precision) for name in _bounds(key)]
    return printable(texts[0]) if len(texts) == 1 else f"[{', '.join(texts)}]"
