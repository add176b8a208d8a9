"""Tells R's missing word, a bare NA, from the word "NA", which a parsed table no longer shows."""

import io
import re
from itertools import islice
from pathlib import Path

import numpy as np

from cognival.io.archives import open_file
from cognival.io.text import MAX_BYTES

QUOTED = re.compile(r'"(?:\\"|[^"])*"')
SAMPLED_WORDS = 200


def bare_na_rows(path: Path, separator: str, column: int, cells: list[str], lines: np.ndarray) -> list[int]:
    """Find the rows whose NA has no quotes in the file, if the column's other words have them."""
    doubtful = [row for row, cell in enumerate(cells) if cell == "NA"]
    others = list(islice((row for row, cell in enumerate(cells) if cell not in ("", "NA")), SAMPLED_WORDS))
    rows = {int(lines[row]): row for row in doubtful + others}
    written = {}
    with open_file(path, limit=MAX_BYTES) as file:
        # Quotes and separators are ASCII, and Latin-1 takes any other byte.
        for number, line in enumerate(islice(io.TextIOWrapper(file, "latin-1"), max(rows)), 1):
            if number in rows:
                fields = QUOTED.sub('"', line.removesuffix("\n")).split(separator)
                written[rows[number]] = fields[column] if column < len(fields) else ""
    if others and all(written.get(row, "").endswith('"') for row in others):
        return [row for row in doubtful if written.get(row) == "NA"]
    return []
