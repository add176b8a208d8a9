"""How a value is written in a table, wherever the table is shown."""

from collections.abc import Callable, Sequence
from typing import Any

PRECISION = 3
ANY_SCALE = ("observed", "predicted", "value", "low", "high", "value_low", "value_high")
"""Columns whose values may be in volts or in milliseconds."""


def format_cell(column: str, value: Any, precision: int = PRECISION) -> str:
    """Write a score with `precision` decimals, and an error or p-value with as many significant digits."""
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(f"[{format_cell(column, v)}]" if isinstance(v, list) else str(v) for v in value)
    return _float_format(column, precision)(value) if isinstance(value, float) else str(value)


def printable_cells(column: str, values: Sequence[Any]) -> list[str]:
    """Write a column's values for a terminal. A name or count that recurs is written once."""
    if set(map(type, values)) in ({str}, {int}):
        written = {value: printable(str(value)) for value in set(values)}
        return list(map(written.__getitem__, values))
    write = _float_format(column, PRECISION)
    return [
        write(value) if isinstance(value, float) else printable(format_cell(column, value))
        for value in values
    ]


def _float_format(column: str, precision: int) -> Callable[[float], str]:
    """Choose how a column's floats are written."""
    significant = f"{{:.{max(precision, 1)}g}}".format
    if column == "coverage":
        return "{:.1%}".format
    if column.endswith(("p_value", "p_adjusted")):
        return lambda value: "<1e-290" if value < 1e-290 else significant(value)
    if "mse" in column or "error" in column or "alpha" in column or column in ANY_SCALE:
        return significant
    if column == "perplexity":
        return lambda value: f"{value:,.1f}" if value < 1e9 else f"{value:.3g}"
    return f"{{:z.{precision + column.startswith('delta_ll')}f}}".format


def cut(text: str, longest: int) -> str:
    """Shorten a text in its middle, since names tend to differ at their ends."""
    text = printable(text)
    return text if len(text) <= longest else f"{text[: (longest - 1) // 2]}…{text[-(longest // 2) :]}"


def printable(text: str) -> str:
    """Escape control characters, so that a user's text cannot steer the terminal or break a page."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
