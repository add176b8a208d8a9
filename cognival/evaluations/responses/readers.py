"""This module reads proportions and arrays of scores, as LEVANTE and DevBench store them."""

from collections.abc import Hashable, Iterable
from itertools import compress, count, takewhile
from pathlib import Path

import numpy as np

from cognival.core.errors import CognivalError
from cognival.core.files import NPY_DAMAGE
from cognival.core.names import counted
from cognival.core.progress import remark
from cognival.evaluations.responses.choices import ONE_BIN, Proportions
from cognival.io.contents import numbered, repeated_rows
from cognival.io.tables import Table, read_table

ITEM_COLUMNS = ("item_uid", "trial")
ROUNDED_SUM = 1.03


def read_proportions(path: Path) -> Proportions:
    """Read people's proportions. A row is left out if it is empty, or a blank cell hides part of it."""
    table = read_table(path, expect=ITEM_COLUMNS)
    items = table.filled_text(table.column(*ITEM_COLUMNS))
    bin_column = table.find("ability_bin", "age_bin")
    bins = table.filled_text(bin_column) if bin_column else [ONE_BIN] * len(table)
    if options := _option_columns(table):
        values = np.column_stack([table.numbers(option) for option in options])
    else:
        share = table.numbers(table.column("image1", "prop"))
        values = np.column_stack([share, 1 - share])
    has_blank, values = np.isnan(values).any(axis=1), np.nan_to_num(values)
    sums = values.sum(axis=1)
    if (faulty := (values < 0).any(axis=1) | (sums > ROUNDED_SUM)).any():
        row = int(faulty.argmax())
        raise CognivalError(
            f"{table.where(row)}: the item '{items[row]}' needs proportions of 0 or more that add up to at "
            f"most 1, not {', '.join(f'{value:g}' for value in values[row])}."
        )
    if repeated_rows(numbered(items), numbered(bins)) and (
        again := first_repeat(zip(items, bins, strict=True))
    ):
        raise CognivalError(
            f"{table.where(again)}: the item '{items[again]}' is in the bin '{bins[again]}' twice."
        )
    short = sums < 1 / ROUNDED_SUM
    if (unknown := (sums == 0) | (short & has_blank)).all():
        raise CognivalError(f"{path} holds no complete row with a proportion above 0.")
    for rows, fault, fate in [
        (unknown, "is empty, or lacks a proportion", "Left out"),
        (short & ~unknown, "adds up to less than 1", "Used without rescaling, as in the original"),
    ]:
        if rows.any():
            where = f"{path.name}, line {table.lines[rows.argmax()]}"
            remark(f"{where}: {fault}. {fate}: {counted(int(rows.sum()), 'such row')}.", warning=True)
    known = (~unknown).tolist()
    return Proportions(
        list(compress(items, known)),
        list(compress(bins, known)),
        values[~unknown],
        empty_bins=list(compress(bins, unknown.tolist())),
    )


def _option_columns(table: Table) -> list[str]:
    """List the columns `image1`, `image2` and so on."""
    return list(takewhile(bool, (table.find(f"image{n}", f"option{n}") or "" for n in count(1))))


def read_option_key(path: Path) -> dict[str, list[str]]:
    """Read the names of each item's options. An item's first row counts."""
    table = read_table(path, expect=["item_uid"])
    names: dict[str, list[str]] = {}
    for uid, *cells in zip(
        *map(table.text, [table.column("item_uid"), *_option_columns(table)]), strict=True
    ):
        names.setdefault(uid, [cell for cell in cells if cell not in ("", "NA")])
    return names


def read_keyed(path: Path, key: str, *value: str) -> dict[str, float]:
    """Read the number in the first row of each key, unless it is missing."""
    table = read_table(path, expect=[key])
    rows = zip(table.text(table.column(key)), table.numbers(table.column(*value)).tolist(), strict=True)
    return {name: number for name, number in dict(reversed(list(rows))).items() if name and number == number}


def read_array(path: Path) -> np.ndarray:
    """Read an .npy file of numbers."""
    try:
        # Mapped, so that a damaged header cannot ask for more memory than the file has bytes.
        array = np.lib.format.open_memmap(path, mode="r")
    except FileNotFoundError:
        raise CognivalError(f"There is no file {path}.") from None
    except NPY_DAMAGE as error:
        raise CognivalError(f"{path} cannot be read as a NumPy .npy file of numbers: {error}") from None
    if array.dtype.kind not in "biuf" or not array.size:
        raise CognivalError(f"{path} holds no numbers.")
    return np.array(array, float)


def read_scores(path: Path) -> np.ndarray:
    """Read items x options. A third axis holds one score, or the logits of yes and no."""
    scores = read_array(path)
    if scores.ndim == 3 and scores.shape[2] <= 2:
        with np.errstate(invalid="ignore", over="ignore"):
            scores = scores[:, :, 0] - (scores[:, :, 1] if scores.shape[2] == 2 else 0)
    if scores.ndim != 2 or scores.shape[1] < 2:
        raise CognivalError(
            f"{path} has shape {scores.shape}. Scores are items x options, or items x options x 2 for the "
            "logits of yes and no, with two or more options."
        )
    return scores


def first_repeat(keys: Iterable[Hashable]) -> int | None:
    numbers = numbered(keys)
    repeats = np.flatnonzero(numbers != np.arange(len(numbers)))
    return int(repeats[0]) if len(repeats) else None
