"""Tables and text on standard output. Only a terminal has them fitted, wrapped or paged."""

import os
import shlex
import shutil
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, TextIO

import msgspec

from cognival.commands.table_layout import ShownColumn, fitted, whole, wrapped
from cognival.core.files import csv_text
from cognival.core.names import counted
from cognival.core.parameters import Help
from cognival.core.progress import note
from cognival.report.cells import printable

Format = Annotated[Literal["table", "json", "csv"], Help("How to print the table.")]

LESS_OPTIONS = "-FRX -PsSpace shows more, and q ends this"
"""With these, less leaves its text on the screen and says how to go on."""


def print_table(
    rows: Sequence[Mapping[str, Any]],
    format: str,
    columns: Sequence[str] | None = None,
    empty: str = "",
    *,
    keep: Collection[str] = (),
    hidden: Sequence[str] = (),
    more: str = "format=csv",
    paged: bool = True,
) -> None:
    """Print rows. JSON and CSV hold every field in full; `columns` picks those that a person sees.

    In a narrow terminal the columns give way from the right, but for names and those in `keep`. One note
    then says that `more` shows them, and whatever else the caller has `hidden`. A long table is `paged`.
    """
    if format == "json":
        print(msgspec.json.format(msgspec.json.encode(rows), indent=2).decode())
    elif format == "csv":
        sys.stdout.write(csv_text(rows))
    elif rows:
        table = [ShownColumn.of(name, rows) for name in columns or rows[0]]
        lines, left_out = fitted(table, keep, screen().columns) if at_screen() else (whole(table), [])
        (page if paged else print)("\n".join(lines))
        if len(left_out) > 2 or (left_out and hidden):
            left_out = [counted(len(left_out), "column")]
        if unseen := [*left_out, *hidden]:
            sys.stdout.flush()
            note(f"Not shown: {', '.join(unseen)}. Use {more}")
    elif empty:
        note(empty)


def print_answer(lines: Iterable[str], next_commands: str | Sequence[str], format: str) -> None:
    """Print the closing lines of a command, and what to type next. JSON and CSV have none."""
    if format != "table":
        return
    print("", *(legible(line, sys.stdout, "  ") for line in lines), sep="\n")
    print_next([next_commands] if isinstance(next_commands, str) else next_commands)


def print_next(commands: Sequence[str]) -> None:
    """Print what to type next, after all else."""
    sys.stdout.flush()
    for place, command in enumerate(filter(None, commands)):
        # Not a note, which would be wrapped: a command is copied as one line.
        print(f"{'  or:' if place else 'Next:'} {printable(command)}", file=sys.stderr)


def page(text: str) -> None:
    """Print a text, through a pager if a person is there and it is longer than the screen."""
    if at_screen() and sys.stdin and sys.stdin.isatty() and text.count("\n") + 1 >= screen().lines:
        import pydoc

        sys.stdout.flush()
        if os.name == "posix" and (pager := os.environ.get("PAGER") or shutil.which("less")):
            # pydoc sets its own options for less, under which the text leaves the screen at the end.
            options = shlex.quote(os.environ.get("LESS", LESS_OPTIONS))
            pydoc.pipepager(text + "\n", f"LESS={options} {pager}")
        else:
            pydoc.pager(text + "\n")
    else:
        print(text)


def legible(text: str, stream: TextIO, indent: str = "") -> str:
    """Escape a text's control characters and, for a terminal, break its long lines between words."""
    lines = [printable(line) for line in text.split("\n")]
    if stream.isatty():
        width = screen().columns
        margins = (" " * (len(line) - len(line.lstrip())) + indent for line in lines)
        lines = ["\n".join(wrapped(line, width, margin)) for line, margin in zip(lines, margins, strict=True)]
    return "\n".join(lines)


def at_screen() -> bool:
    """Say whether the output goes to a terminal."""
    return sys.stdout.isatty()


def screen() -> os.terminal_size:
    return shutil.get_terminal_size()
