"""This module undoes what R, pandas and spreadsheets do to cells of text."""

import re

NO_TEXT = ("NA", "#N/A", "NaN", "<NA>")
"""How they write an empty cell. In other cases these letters may be a word."""


def plain_ids(cells: list[str]) -> list[str]:
    """Undo the 12.0 that pandas may write for the id 12. A candidate's id has a `#` for that reason."""
    plain = {cell: re.sub(r"^(\d+)[.,]0+$", r"\1", cell) for cell in set(cells)}
    return [plain[cell] for cell in cells]


def without_na(cells: list[str]) -> list[str]:
    return ["" if cell in NO_TEXT else cell for cell in cells]
