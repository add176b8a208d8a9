"""Finds participants who are none: a second copy of someone's file, or a file of everyone's means.

Either would agree with the others too well, and so raise the noise ceiling.
"""

import numpy as np

from cognival.core.progress import remark
from cognival.core.source import Source

FEWEST_ITEMS = 8
SAMPLED_ITEMS = 300


def without_copies(sources: list[Source]) -> list[Source]:
    """Leave out each participant who repeats another, or who is the mean or the sum of the others."""
    if len(sources) < 2:
        return sources
    originals: dict[bytes, list[Source]] = {}
    left_out = {}
    # A copy has the longer name: `P01 copy`, `P01 (1)`, `Copy of P01`.
    for source in sorted(sources, key=lambda source: len(source.name)):
        alike = originals.setdefault(np.sort(source.values[:, 0].astype(np.float32)).tobytes(), [])
        if original := next((other for other in alike if _is_copy(source, other)), None):
            left_out[source.name] = f"has the same data as {original.participant}"
        elif _is_varied(source.values):
            alike.append(source)
    if summary := _summary_of_the_others([source for source in sources if source.name not in left_out]):
        left_out[summary.name] = "is the mean or the sum of the other participants"
    for source in sources:
        if source.name in left_out:
            remark(f"{source.participant} {left_out[source.name]}, and is left out.", warning=True)
    return [source for source in sources if source.name not in left_out]


def _is_varied(values: np.ndarray) -> bool:
    """Say whether two people could not have these values by chance, as they could have all answers right."""
    counts = np.unique(values[:SAMPLED_ITEMS, :FEWEST_ITEMS], return_counts=True)[1]
    return len(values) >= FEWEST_ITEMS and (
        len(counts) >= FEWEST_ITEMS or int(counts.sum() - counts.max()) >= 30
    )


def _is_copy(source: Source, other: Source) -> bool:
    """Compare two participants in any order of rows, allowing for the digits that a spreadsheet drops."""
    if source.columns != other.columns or set(source.items) != set(other.items):
        return False
    ours, theirs = (one.values[np.argsort(one.items)] for one in (source, other))
    return np.allclose(ours, theirs, rtol=1e-6, atol=0, equal_nan=True)


def _summary_of_the_others(sources: list[Source]) -> Source | None:
    """Find the participant whose first feature is the others' mean or sum, to within rounding."""
    if len(sources) < 3 or not all(source.shared_columns for source in sources):
        return None
    longest = max(sources, key=lambda source: len(source.items))
    places = {item: place for place, item in enumerate(longest.items[:SAMPLED_ITEMS])}
    values = np.full((len(sources), len(places)), np.nan)
    for own, source in zip(values, sources, strict=True):
        rows = [row for row, item in enumerate(source.items) if item in places]
        own[[places[source.items[row]] for row in rows]] = source.values[rows, 0]
    totals, counts = np.nansum(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0)
    for at, own in enumerate(values):
        usable = ~np.isnan(own) & (counts > 2)
        apart = (values[at - 1] - own)[usable]
        if np.count_nonzero(~np.isnan(apart)) < FEWEST_ITEMS:
            continue
        sums = (totals - own)[usable]
        misses = [np.abs(own[usable] - summary).mean() for summary in (sums, sums / (counts[usable] - 1))]
        if min(misses) < 0.03 * np.nanstd(apart) and np.nanstd(apart) > 1e-3 * own[usable].std():
            return sources[at]
    return None
