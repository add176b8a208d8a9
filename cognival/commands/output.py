"""Tables on standard output."""

import sys
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import msgspec

from cognival.files import csv_text
from cognival.parameters import Help
from cognival.report.cells import format_cell

Format = Annotated[Literal["table", "json", "csv"], Help("How to print the table.")]


def print_table(
    rows: Sequence[Mapping[str, Any]], format: str, columns: Sequence[str] | None = None, empty: str = ""
) -> None:
    """Print rows. JSON and CSV hold every field in full; `columns` picks those that a person sees."""
    if format == "json":
        print(msgspec.json.format(msgspec.json.encode(rows), indent=2).decode())
    elif format == "csv":
        sys.stdout.write(csv_text(rows))
    elif rows:
        _print_aligned(rows, columns or list(rows[0]))
    elif empty:
        print(empty, file=sys.stderr)


def _print_aligned(rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> None:
    # Padded by hand: rich takes seconds over a thousand rows, and would shorten numbers to fit the screen.
    from rich.cells import cell_len

    padded = []
    for column in columns:
        values = [row.get(column) for row in rows]
        cells = [column, *(printable(format_cell(column, value)) for value in values)]
        width = max(map(cell_len, cells))
        cells.insert(1, "-" * width)
        numeric = any(isinstance(value, int | float) and not isinstance(value, bool) for value in values)
        gaps = (" " * (width - cell_len(cell)) for cell in cells)
        padded.append([gap + cell if numeric else cell + gap for gap, cell in zip(gaps, cells, strict=True)])
    print("\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True)))


def printable(text: str) -> str:
    """Text from a user's file must not steer the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
