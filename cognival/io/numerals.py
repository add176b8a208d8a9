"""Reads cells as numbers, with either decimal mark. What can be read in two ways is refused."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING = [
    *("", ".", "-", "--", "–", "—", "?", "na", "n/a", "n.a.", "<na>", "nan", "null", "none", "missing"),
    *("inf", "-inf", "+inf", "#n/a", "#nv", "#div/0!", "#num!", "#value!", "undefined"),
    *("#", "#null!", "#ref!"),
]
TRUTH = ["false", "true"]
MARK_COLUMNS, MARK_CELLS = 500, 10_000
"""The decimal marks of a table are those in so many cells at the top of so many columns."""


def _notation(decimal: str, thousands: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands}'’ \x{{a0}}\x{{202f}}]\d{{3}})+)"
    return rf"^([-+]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[-+]?\d+)?|nan)$"


NOTATIONS = {".": _notation(".", ","), ",": _notation(",", ".")}
MEANT_AS_NUMBER = r"^([-+<>~$€£]?\s?[\d.,]*\d\s?(%|ms|msec|s|sec|[µμum]v|[-*€])?|\([\d.,]*[.,]\d+\))$"
"""This is a number with a unit, or with its sign written as in accounts: (0.3) or 0.3-. It is no text."""


class NotANumber(ValueError):
    """A cell stops its column from being read."""

    def __init__(self, row: int, problem: str, mostly_numbers: bool = True) -> None:
        super().__init__(problem)
        self.row, self.mostly_numbers = row, mostly_numbers


def as_numpy(array: pa.Array) -> np.ndarray:
    # Array.to_numpy would import pandas, which takes longer than reading most files.
    if pa.types.is_boolean(array.type):
        return np.from_dlpack(array.cast(pa.uint8())).astype(bool)
    return np.from_dlpack(array)


def as_arrow(places: np.ndarray) -> pa.Array:
    """View whole numbers as an Arrow array. pa.array would import pandas too."""
    return pa.Array.from_buffers(pa.int64(), len(places), [None, pa.py_buffer(places)])


def as_strings(
    characters: np.ndarray | bytes, bounds: np.ndarray, valid: np.ndarray | None = None
) -> pa.Array:
    """View the stretches between the bounds as strings, of which those that are not `valid` are null."""
    bits = None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
    buffers = [bits, pa.py_buffer(bounds), pa.py_buffer(characters)]
    return pa.Array.from_buffers(pa.large_string(), len(bounds) - 1, buffers)


def decimal_marks(cells: pa.Array, separator: str) -> set[str]:
    """Find the decimal marks that these cells prove: `0,5` proves the comma, and `1,234` nothing."""
    fits = _fits(_tidy(cells))
    marks = {mark for mark, other in (".,", ",.") if (fits[mark] & ~fits[other]).any()}
    # Only these separators are written where the decimal mark is a comma.
    return marks if marks or separator in ("\t", ";") else {"."}


def parse_numbers(cells: pa.Array, marks: set[str]) -> np.ndarray:
    """Read cells as float64, with NaN for what is missing. `marks` are the file's decimal marks."""
    if (values := _plainly_read(cells, marks)) is not None:
        return values
    distinct = cells.dictionary_encode()
    rows = as_numpy(distinct.indices)
    return _parse_distinct(distinct.dictionary, rows, marks)[rows]


def _plainly_read(cells: pa.Array, marks: set[str]) -> np.ndarray | None:
    """Read the cells if all are numbers with a decimal point, and else give None."""
    if marks == {"."}:
        with suppress(pa.ArrowInvalid):
            cells[:100].cast(pa.float64())  # Arrow is slow to fail: it goes on to the last cell.
            return as_numpy(cells.cast(pa.float64()))
    return None


def _parse_distinct(written: pa.Array, rows: np.ndarray, marks: set[str]) -> np.ndarray:
    """Read each distinct cell once. `rows` gives the cell of each row, for messages."""
    cells = _tidy(written.cast(pa.large_string()))
    nan = as_texts(["nan"])[0]
    cells = pc.if_else(pc.is_in(cells, as_texts(MISSING)), nan, cells)
    if (values := _plainly_read(cells, marks)) is not None:
        return values
    truth = pc.index_in(cells, as_texts([*TRUTH, "nan"]))
    if not truth.null_count:
        return np.array([0, 1, np.nan])[as_numpy(truth)]

    def fault(faulty: np.ndarray, problem: str, mostly_numbers: bool = True) -> NotANumber:
        row = int(faulty[rows].argmax())
        return NotANumber(row, f"'{written[rows[row]].as_py()[:60]}' {problem}", mostly_numbers)

    fits = _fits(cells)
    readings = {mark: _read(cells, mark) for mark in NOTATIONS if fits[mark].all()}
    if not readings:
        neither = ~(fits["."] | fits[","])
        if not neither.any():
            rarer = max(fits.values(), key=lambda fit: fit[rows].sum())
            raise fault(~rarer, "has another decimal mark than the rest of its column")
        words = neither & ~as_numpy(pc.match_substring_regex(cells, MEANT_AS_NUMBER))
        present = as_numpy(pc.not_equal(cells, nan))
        raise fault(neither, "is not a number", 2 * words[rows].sum() <= present[rows].sum())
    if len(readings) == 1:
        return next(iter(readings.values()))
    differs = np.nan_to_num(readings["."]) != np.nan_to_num(readings[","])
    if (mark := _likely_mark(readings, differs, marks)) is None:
        raise fault(
            differs, "may hold a decimal mark or a thousands separator. Save the file without the latter"
        )
    return readings[mark]


def _likely_mark(readings: dict[str, np.ndarray], differs: np.ndarray, marks: set[str]) -> str | None:
    """Choose the decimal mark for cells such as 1.234, which are thousands only beside such as 987."""
    if not differs.any():
        return "."
    point_is_decimal = np.abs(readings["."][differs]) < np.abs(readings[","][differs])
    if point_is_decimal.any() != point_is_decimal.all():
        return None
    written, other = (".", ",") if point_is_decimal.all() else (",", ".")
    among_hundreds = (np.abs(readings["."][~differs]) >= 100).any()
    if marks == {other}:
        return other if among_hundreds else None
    return written if marks == {written} or (written == "." and not among_hundreds) else None


def as_texts(texts: list[str]) -> pa.Array:
    """Make an Arrow array of these strings, again without importing pandas."""
    encoded = [text.encode() for text in texts]
    return as_strings(b"".join(encoded), np.cumsum([0, *map(len, encoded)]))


def _tidy(cells: pa.Array) -> pa.Array:
    return pc.replace_substring(pc.ascii_lower(pc.utf8_trim_whitespace(cells)), "−", "-")


def _fits(cells: pa.Array) -> dict[str, np.ndarray]:
    return {mark: as_numpy(pc.match_substring_regex(cells, pattern)) for mark, pattern in NOTATIONS.items()}


def _read(cells: pa.Array, mark: str) -> np.ndarray:
    bare = pc.replace_substring_regex(cells, rf"[^-+\dnae{mark}]", "")
    return as_numpy(pc.replace_substring(bare, mark, ".").cast(pa.float64()))
