"""Finds the numbers in a column that look like codes for a missing value, such as 9999 or -1."""

import re
from collections import Counter
from itertools import product

import numpy as np

from cognival.io.contents import FEWEST_ROWS, MOST_LABELS, extremes

MOST_CODES = 3
"""At each end of a column, as in 997, 998 and 999 for three reasons why an answer is missing."""
NINES = re.compile(r"9+(\.9+)?|9+[678]")
REPEATED_DIGITS = {int(digit * times) for digit in "6789" for times in range(3, 10)}
SAMPLED_ROWS = 20_000


def missing_codes(column: np.ndarray) -> list[float]:
    """Find the values that may stand for "missing", since they are repeated and lie apart from the rest.

    Zero is never one. Nor is the end of a scale or a cap, which the other values reach up to.
    """
    values, counts = np.unique(_thinned(column), return_counts=True)
    if len(values) < 3 or counts.sum() < FEWEST_ROWS:
        negatives = values[values < 0].tolist()
        return negatives if len(negatives) == 1 and _is_plain_negative_code(negatives[0]) else []
    codes = {*_spikes(values, counts), *_only_negatives(values, counts), *_far_ends(values, counts)}
    return sorted(map(float, codes))


def codes_by_column(columns: np.ndarray) -> dict[int, list[float]]:
    """Find the `missing_codes` of each column that has any. `columns` has one row for each.

    A code that stands once in each of several columns is repeated too.
    """
    ends = extremes(columns)
    is_doubtful = (np.abs(ends) > 666).any(axis=0)
    for side, at in zip(*np.nonzero((ends % 1 == 0) | (np.abs(ends) % 10 > 9.8)), strict=True):
        is_doubtful[at] |= _could_be_code(ends[side, at])
    seen = Counter(ends[:, is_doubtful].ravel().tolist())
    found = {}
    for at in np.flatnonzero(is_doubtful).tolist():
        again = [
            end for end in ends[:, at].tolist() if seen[end] > 1 and abs(end) > 9 and _looks_like_code(end)
        ]
        if codes := missing_codes(np.r_[again, columns[at]] if again else np.ascontiguousarray(columns[at])):
            found[at] = codes
    return found


def is_plain_code(value: float) -> bool:
    """Say whether a value is one such as 9999 or -999, which hardly a scale ends at."""
    return abs(value) >= 99 and _looks_like_code(value)


def _thinned(column: np.ndarray) -> np.ndarray:
    """Drop what is missing and, in a long column, most of the values between its ends."""
    if len(column) > 2 * SAMPLED_ROWS:
        sample = np.random.default_rng(0).choice(column, SAMPLED_ROWS)
        distinct = np.unique(sample[~np.isnan(sample)])
        if len(distinct) > 100:
            low, high = distinct[20], distinct[-20]
            return np.r_[sample[(sample > low) & (sample < high)], column[(column <= low) | (column >= high)]]
    return column[~np.isnan(column)]


def _could_be_code(value: float) -> bool:
    """Say whether someone could have chosen this value. 0 and 1 are the ends of scaled data."""
    return value not in (0, 1) and (float(value).is_integer() or _looks_like_code(value))


def _looks_like_code(value: float) -> bool:
    return bool(NINES.fullmatch(f"{abs(value):.7g}")) or abs(value) in REPEATED_DIGITS


def _is_plain_negative_code(value: float) -> bool:
    """Say whether a value such as -999 needs no repeat to be doubted, where no other is negative."""
    return value < 0 and is_plain_code(value)


def _spikes(values: np.ndarray, counts: np.ndarray) -> list[float]:
    """Find a value such as 999 that is far commoner than its neighbours, also among the real values."""
    spikes = []
    for place in np.flatnonzero((counts > 1) & (np.abs(values) >= 666) & (values % 1 == 0)).tolist():
        if abs(values[place]) not in REPEATED_DIGITS:
            continue
        around = np.r_[counts[max(0, place - 10) : place], counts[place + 1 : place + 11]]
        is_far_end = place in (0, len(values) - 1) and abs(values[place]) > 999
        if len(around) >= 10 and counts[place] > around.max() + (0 if is_far_end else 3 * around.mean()):
            spikes.append(values[place])
    return spikes


def _only_negatives(values: np.ndarray, counts: np.ndarray) -> list[float]:
    """Find a value such as -1 in a column that is otherwise never negative, and is no scale around zero."""
    negatives, rest = values[values < 0], values[values >= 0]
    if not 0 < len(negatives) <= MOST_CODES or len(rest) < 2 or not _could_be_code(code := negatives[0]):
        return []
    if len(negatives) > 1:
        is_apart = (
            rest[0] - negatives[-1] > 5 * np.median(np.diff(rest)) and counts[: len(negatives)].min() > 1
        )
        return (
            list(negatives) if all(map(_could_be_code if is_apart else _looks_like_code, negatives)) else []
        )
    if counts[0] == 1 and not _is_plain_negative_code(code):
        return []
    is_scale = len(rest) < 4 and -code in rest and rest[0] - code <= np.diff(rest).max()
    return [] if is_scale else [code]


def _far_ends(values: np.ndarray, counts: np.ndarray) -> list[float]:
    """Find the repeated values at either end that a gap wider than all the rest sets apart."""
    if len(values) > 10 * MOST_LABELS:  # The usual case, quickly: no gap at an end is as wide as the rest.
        inner = values[MOST_CODES], values[-1 - MOST_CODES]
        if max(inner[0] - values[0], values[-1] - inner[1]) < inner[1] - inner[0]:
            return []
    for below, above in sorted(product(range(MOST_CODES + 1), repeat=2), key=sum, reverse=True)[:-1]:
        top = len(values) - above
        if top - below < 2:
            continue
        span = values[top - 1] - values[below]
        sides = [(slice(below), values[below] - values[below - 1])] if below else []
        sides += [(slice(top, None), values[top] - values[top - 1])] if above else []
        if all(_is_apart(values[side], counts[side], gap / span, counts[below:top]) for side, gap in sides):
            return [*values[:below], *values[top:]]
    return []


def _is_apart(codes: np.ndarray, counts: np.ndarray, gap: float, other_counts: np.ndarray) -> bool:
    """Say whether these values are codes. `gap` is their distance from the others, in spans of those."""
    if gap < 1 / MOST_LABELS or counts.max() < 2 or not all(map(_could_be_code, codes)):
        return False
    if not all(map(_looks_like_code, codes)):
        return counts.min() > 1 and gap > (2 if len(other_counts) >= 10 else 10)
    # A scale uses all its steps often, where counts thin out and leave gaps by chance.
    is_scale = len(other_counts) <= MOST_LABELS and other_counts.min() >= max(5, other_counts.sum() / 100)
    return gap > 1 or (is_scale and gap > 1.5 / (len(other_counts) - 1))
