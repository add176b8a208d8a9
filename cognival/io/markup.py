"""Takes doubled spaces, and the markup of the software that runs experiments, out of words and texts."""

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


def with_spaces(labels: list[str], counts: Counter[str]) -> list[str]:
    """Read the underscores of EyeLink's labels as spaces, if most labels start or end with one.

    Several in a row are a blank that the reader saw.
    """
    distinct = set(labels) - {""}
    shown = {each: each.replace("_", " ").strip() for each in distinct if "_" in each and "__" not in each}
    if 2 * sum("_" in (each[0], each[-1]) for each in shown) <= len(distinct):
        return labels
    counts["labels whose underscores are read as spaces"] += sum(each in shown for each in labels)
    return [shown.get(each, each) for each in labels]
