"""Opens the runs of a time series in a table: its header, its columns of signal, and its runs."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cognival.core.errors import CognivalError, listed
from cognival.core.options import SourceOptions
from cognival.core.progress import remark
from cognival.io.delimited import NUMBER
from cognival.io.numerals import MISSING
from cognival.io.tables import UNNAMED, Table, frame_table, read_table
from cognival.sources.columns import holds_text, participant_hint
from cognival.sources.missing import screened
from cognival.sources.recordings.run_names import part_name, run_column
from cognival.sources.recordings.series import Series, from_array, given_tr
from cognival.sources.recordings.volume_rows import (
    EmptyRows,
    empty_rows,
    is_index,
    steady_steps,
    volume_numbers,
)

SAMPLE = 20
"""A header is judged by so many columns and rows."""
DASHES = {"-", "--", "–", "—"}
REGIONS = ("roi", "region", "parcel", "voxel", "network")
CONFOUND = re.compile(
    r"((trans|rot)_[xyz]|global_signal|csf|white_matter|csf_wm)(_derivative1)?(_power2)?|(std_)?dvars|rmsd"
    r"|framewise_displacement|[acwt]_comp_cor_\d+|(cosine|motion_outlier|non_steady_state_outlier)_?\d+"
)
"""fMRIPrep's names."""


def open_table(path: Path, name: str, origin: str, options: SourceOptions) -> list[Series]:
    """Read a table with a row for each volume, with or without a header."""
    table = read_table(path, origin=origin, header=False)
    if header := table.is_text and _has_header(table):
        del table  # A large one is not held twice.
        table = _without_units(read_table(path, origin=origin))
    return _runs(table, empty_rows(table, path, header), name, options)


def from_frame(frame: Any, name: str, origin: str, options: SourceOptions) -> list[Series]:
    """Take the runs in a DataFrame. An index of numbers shows where rows were taken out."""
    if frame.index.dtype.kind in "iuf" and frame.index.name is None and "index" not in frame.columns:
        is_default = np.array_equal(frame.index, np.arange(len(frame)))
        frame = frame if is_default else frame.rename_axis("index")
    table = frame_table(frame, origin)
    return _runs(table, EmptyRows(table.empty_lines, table.empty_lines[:0]), name, options)


def _runs(table: Table, empty: EmptyRows, name: str, options: SourceOptions) -> list[Series]:
    """Take a table's columns of signal, for each run that a column `run` names."""
    tr, origin = given_tr(table.origin, options), table.origin
    if (people := participant_hint(table)) and len(set(table.text(people))) > 1:
        raise CognivalError(f"{origin} has several people in {people}. A time series takes a file for each.")
    run = run_column(table)
    columns = _signal_columns(table, {people, run}, options)
    region = table.find(*REGIONS)
    if len(columns) == 1 and region and region not in columns and len(set(table.text(region))) > 1:
        raise CognivalError(f"{origin} has a row for each {region}. Give each of them a column instead.")
    values = screened(origin, {column: table.numbers(column) for column in columns}, options).T
    steps = {} if "features" in options else steady_steps(columns, values)
    if 0 < len(steps) < len(columns):
        remark(f"  Not features (a count or a clock): {listed(list(steps))}. features= overrides this.")
        values = values[:, [column not in steps for column in columns]]
        columns = [column for column in columns if column not in steps]
    counts = [column for column, step in steps.items() if np.isclose(abs(step), [1, tr], rtol=0.01).any()]
    _refuse_labels(table, values)
    labels = np.array(table.text(run) if run else [""] * len(table))
    series = []
    for label in dict.fromkeys(labels):
        rows = np.flatnonzero(labels == label)
        if not label and len(rows) < len(table):
            raise CognivalError(f"{table.where(rows[0])} has no {run}. Every volume needs one.")
        places, count = volume_numbers(table, rows, empty, tr, counts)
        volumes = np.full((count, len(columns)), np.nan)
        volumes[places] = values[rows]
        own = part_name(name, label) if len(rows) < len(table) else name
        series.append(replace(from_array(volumes, own, origin, options), columns=columns))
    return series


def _refuse_labels(table: Table, values: np.ndarray) -> None:
    """Raise at a row of whole numbers that chance cannot explain, such as a header that comes again."""
    sample = values[:, : 10 * SAMPLE]
    is_whole = sample == sample.round()
    has_decimals = is_whole.mean(axis=0) < 0.5
    sample, is_whole = sample[:, has_decimals], is_whole[:, has_decimals]
    labels = is_whole.all(axis=1) & (sample != sample[:, :1]).any(axis=1)
    if not labels.any():
        return
    by_chance = ((is_whole[~labels].sum() + 1) / (is_whole[~labels].size + 1)) ** sample.shape[1]
    if by_chance * len(sample) < 1e-4:
        raise CognivalError(
            f"{table.where(int(labels.argmax()))} has only whole numbers among rows of decimals, as labels, "
            "coordinates or a repeated header do. Delete it, and give each run a file or a value in `run`."
        )


def _has_header(table: Table) -> bool:
    """Say whether the first row names the columns. Whole numbers above decimals are an atlas's labels."""
    columns = _corner(table)
    first = [cells[0] for cells in columns]
    # A text that comes again in its column is no name, and neither is a stray one among decimals.
    texts = [cell for cell, *below in columns if _is_text(cell) and below[:2] != [cell, cell]]
    if texts:
        return any(map(is_index, texts)) or 2 * sum(_number(cell) % 1 > 0 for cell in first) <= len(first)
    first = [cell for cell in first if not _is_text(cell)]
    if not first:
        return False
    has_index = not first[0] and len(first) > 1
    labels = list(map(_number, first[has_index:]))
    if not all(label.is_integer() and label >= 0 for label in labels) or len(set(labels)) < len(labels):
        return False
    counts_up = labels[0] in (0, 1) and bool((np.diff(labels) == 1).all())
    has_decimals = any(_number(cell) % 1 > 0 for cells in columns for cell in cells)
    is_header = has_index or counts_up or has_decimals
    if is_header and not has_index and len(labels) < 3 and not all(map(str.isdecimal, first)):
        raise CognivalError(
            f"{table.where(0)} may be a volume, or the columns' labels: {listed(first)}. "
            "Give the table a header of names that are no numbers."
        )
    return is_header


def _corner(table: Table) -> list[list[str]]:
    return [[cell.replace("−", "-") for cell in table.text(name, SAMPLE)] for name in table.columns[:SAMPLE]]


def _is_text(cell: str) -> bool:
    return not NUMBER.fullmatch(cell) and cell.lower() not in MISSING


def _number(cell: str) -> float:
    return float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else np.nan


def _without_units(table: Table) -> Table:
    """Leave out a first row that has no number, but text above the numbers of some column."""
    columns = _corner(table)
    first = {cells[0].lower() for cells in columns if any(map(NUMBER.fullmatch, cells))}
    if any(map(NUMBER.fullmatch, first)):
        return table
    if first - set(MISSING):
        remark(f"  {table.where(0)} holds units, and is no volume.")
        return table.only(np.arange(len(table)) > 0)
    if first & DASHES:
        raise CognivalError(
            f"{table.where(0)} has only dashes, which may be units or a volume. Write NaN in a volume that "
            "is left out, or else delete the row."
        )
    return table


def _signal_columns(table: Table, taken: set[str | None], options: SourceOptions) -> list[str]:
    if "features" in options:
        return list(dict.fromkeys(map(table.column, options["features"])))
    others = [
        name
        for name in table.columns
        if name in taken or name.startswith(UNNAMED) or is_index(name) or holds_text(table, name)
    ]
    confounds = [name for name in table.columns if CONFOUND.fullmatch(name)]
    if confounds:
        remark(f"  Confounds, which are neither features nor taken out of them: {listed(confounds)}.")
    if not (signals := [name for name in table.columns if name not in others and name not in confounds]):
        raise CognivalError(
            f"{table.origin} has no column of signal among {listed(table.columns)}. See features=."
        )
    if others:
        remark(f"  Not features (text, a count or a clock): {listed(others)}. features= overrides this.")
    return signals
