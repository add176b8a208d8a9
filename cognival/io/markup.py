"""Takes doubled spaces, and the markup of experiments that run in a browser, out of words and texts."""

import html
import re
from collections import Counter

TAGS = "p|div|span|h[1-6]|b|i|u|em|strong|font|center|big|small|br"
TAG = re.compile(rf"</?(?:{TAGS})(?:\s[^<>]*)?/?>", re.I)
CLOSING_TAG = re.compile(rf"</(?:{TAGS})>", re.I)
SPACES = re.compile("[ \t\xa0]{2,}")
"""A language model would find the second space very surprising, and the next word would get the blame."""
IBEX_CODES = {"%2C": ",", "%0A": " "}
"""Ibex writes these in place of a comma and a line break, as it quotes no cells."""


def as_shown(cell: str) -> str:
    """Give the text that a reader saw: jsPsych saves its HTML, and Ibex has codes for some characters."""
    if "</" in cell and CLOSING_TAG.search(cell):
        cell = html.unescape(TAG.sub(lambda tag: " " if tag[0][:3].lower() == "<br" else "", cell))
    for code, sign in IBEX_CODES.items():
        cell = cell.replace(code, sign)
    return SPACES.sub(" ", cell).strip()


def without_markup(cells: list[str], counts: Counter[str]) -> list[str]:
    changed = {cell: shown for cell in set(cells) if (shown := as_shown(cell)) != cell}
    if not changed:
        return cells
    counts["cells cleared of doubled spaces, HTML or Ibex's %2C"] += sum(cell in changed for cell in cells)
    return [changed.get(cell, cell) for cell in cells]
