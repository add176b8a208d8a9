"""Applies `where=`, which keeps only some rows of a table."""

from collections import Counter

import numpy as np

from cognival.core.errors import CognivalError, listed
from cognival.core.grouping import by_key
from cognival.io.tables import Table


def selected(table: Table, conditions: list[str], counts: Counter[str]) -> Table:
    """Keep the rows that have, in each column that the conditions name, one of its values."""
    pairs = [parse_condition(table, condition) for condition in conditions]
    for column, wanted in by_key(pairs, lambda pair: pair[0]).items():
        kept = np.any([_rows_with(table, column, value) for _, value in wanted], axis=0)
        written = ", ".join(f"{column}:{value}" for _, value in wanted)
        counts[f"rows left out by where={written}"] += int((~kept).sum())
        table = table.only(kept)
    return table


def parse_condition(table: Table, condition: str) -> tuple[str, str]:
    """Split COLUMN:VALUE. The column's name and the value may hold colons of their own."""
    cuts = [place for place, sign in enumerate(condition) if sign == ":"]
    if not cuts:
        raise CognivalError(f"where= takes COLUMN:VALUE, as in where=measure:TRT, not '{condition}'.")
    cut = next((cut for cut in cuts if table.find(condition[:cut])), cuts[0])
    return table.column(condition[:cut]), condition[cut + 1 :].strip()


def _rows_with(table: Table, column: str, value: str) -> np.ndarray:
    """Find the rows with this value, as written or as a number: 0.3 finds 0.30000000000000004."""
    cells = table.text(column)
    rows = np.array([cell == value for cell in cells])
    try:
        number = float(value)
        rows |= np.isclose(table.numbers(column), number, rtol=0, atol=1e-7 * min(1, abs(number)) + 1e-12)
    except ValueError, CognivalError:
        pass
    if not rows.any():
        present = listed([cell or "(empty)" for cell in dict.fromkeys(cells)], 20)
        raise CognivalError(f"{table.origin}: no row has {column}:{value} for where=. There are: {present}.")
    return rows
