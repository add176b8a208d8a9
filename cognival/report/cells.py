"""How a value is written in a table, wherever the table is shown."""

from typing import Any

ANY_SCALE = ("observed", "predicted", "value", "low", "high", "value_low", "value_high")
"""Columns whose values may be in volts or in milliseconds."""


def format_cell(column: str, value: Any, precision: int = 3) -> str:
    """Write a score with `precision` decimals, and an error or p-value with as many significant digits."""
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(f"[{format_cell(column, v)}]" if isinstance(v, list) else str(v) for v in value)
    if not isinstance(value, float):
        return str(value)
    if column == "coverage":
        return f"{value:.1%}"
    if column.endswith(("p_value", "p_adjusted")):
        return "<1e-290" if value < 1e-290 else f"{value:.{max(precision, 1)}g}"
    if "mse" in column or "error" in column or "alpha" in column or column in ANY_SCALE:
        return f"{value:.{max(precision, 1)}g}"
    if column == "perplexity":
        return f"{value:,.1f}" if value < 1e9 else f"{value:.3g}"
    return f"{value:z.{precision + column.startswith('delta_ll')}f}"


def cut(text: str, longest: int) -> str:
    """Shorten a text in its middle, since names tend to differ at their ends."""
    text = printable(text)
    return text if len(text) <= longest else f"{text[: (longest - 1) // 2]}…{text[-(longest // 2) :]}"


def printable(text: str) -> str:
    """Escape control characters, so that a user's text cannot steer the terminal or break a page."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
