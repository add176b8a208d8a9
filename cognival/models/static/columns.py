"""Tells the dimensions in a table of vectors from its other numbers, such as a count or a position."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cognival.core.errors import listed
from cognival.core.progress import remark
from cognival.io import contents

NUMBERED = re.compile(r"(.*?)\d+\W?")
LONG_SERIES = 4
"""So many numbered columns are the vector, whatever stands beside them. `f1` and `f2` may be two features."""


@dataclass(frozen=True)
class Dimensions:
    """These are the columns of a table that make its vectors."""

    places: list[int] | slice
    has_positions: bool = False
    """Whether a column that was set aside counts the words of each text."""


ALL_COLUMNS = Dimensions(slice(None))


def find_dimensions(
    origin: object, names: Sequence[str], sample: np.ndarray, advice: str = " all-columns=True keeps them."
) -> Dimensions:
    """Choose the dimensions, and say what is set aside. `sample` has the first rows; `names` may be empty."""
    columns = np.where(np.isfinite(sample), sample, np.nan).T.astype(float)
    is_whole = ~(np.abs(columns - np.rint(columns)) > 0).any(axis=1)
    series = _numbered_series(names)
    if 2 * len(series) > len(names):
        is_plain = len(series) >= LONG_SERIES
        others = set(range(len(names))) - series
        stray = {at for at in others if is_plain or (is_whole[at] and not is_whole[list(series)].any())}
    else:
        stray = set()
    # Named features may be counts. Among learnt dimensions, a column of whole numbers is none.
    if (not names or 2 * len(series) > len(names)) and 5 * is_whole.sum() <= len(columns):
        stray |= {at for at in np.flatnonzero(is_whole).tolist() if len(np.unique(columns[at])) > 2}
    orderly = contents.orderly_columns(columns)
    counters = [at for at in orderly if contents.is_counter(columns[at]) and (names or at in stray)]
    positions = [at for at in counters if contents.repeated_rows(columns[at])]
    if names:
        stray |= {*counters, *(at for at in orderly if at not in series and contents.is_clock(columns[at]))}
    if positions:
        stray |= {at for at in orderly if is_whole[at] and contents.is_block_constant(columns[at])}
    if not 0 < len(stray) < len(columns):
        return ALL_COLUMNS
    shown = [names[at] if names else f"number {at + 1} after the word" for at in sorted(stray)]
    remark(
        f"{origin}: set aside columns that are unlike the {len(columns) - len(stray):,} dimensions: "
        f"{listed(shown)}.{advice}",
        warning=True,
    )
    return Dimensions([at for at in range(len(columns)) if at not in stray], bool(positions))


def _numbered_series(names: Sequence[str]) -> set[int]:
    """Find the columns that are numbered under a common stem, as d0, d1 and d2 are."""
    stems = {at: found[1] for at, name in enumerate(names) if (found := NUMBERED.fullmatch(name))}
    sizes = Counter(stems.values())
    return {at for at, stem in stems.items() if sizes[stem] > 1}
