"""Joins a participant's runs into one array, in which each output of each run has mean 0 and spread 1."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import psutil

from cognival.core import progress
from cognival.core.errors import CognivalError, listed
from cognival.core.options import SourceOptions
from cognival.core.recordings import voxel_column
from cognival.io.contents import is_block_constant, is_label, is_whole
from cognival.sources.recordings.images import read_mask
from cognival.sources.recordings.series import Series

MAX_OUTPUTS = 2_000_000
CELLS_AT_ONCE = 2**20
FEWEST_ZEROS = 3
"""So many outputs are not all exactly 0 by chance."""


def joined_volumes(
    runs: Sequence[Series], options: SourceOptions, counts: Counter[str]
) -> tuple[list[str], np.ndarray]:
    """Return the outputs' names, and float32 volumes x outputs, with each output's together in memory."""
    first = runs[0]
    for run in runs:
        on_grid = run.grid.matches(first.grid) if run.grid and first.grid else run.grid is first.grid
        if not on_grid or run.shape[1] != first.shape[1] or run.columns != first.columns:
            raise CognivalError(
                f"{run.origin} and {first.origin} are runs of one person, but differ in their voxels "
                "or columns."
            )
    chosen = _chosen(first, options, counts)
    ends = np.cumsum([run.shape[0] for run in runs])
    _check_size(first.origin, int(ends[-1]), len(chosen))
    values = np.empty((ends[-1], len(chosen)), np.float32, order="F")
    usable = np.ones(len(chosen), bool)
    with progress.bar("Reading volumes", int(ends[-1])) as advance:
        for run, own in zip(runs, np.split(values, ends[:-1]), strict=True):
            present = _read_into(own, run, chosen, advance)
            counts["volumes without values, which are not scored"] += int((~present).sum())
            usable &= _standardise(own, present)
    if not usable.any():
        raise CognivalError(
            f"{first.origin} has no voxel or column that varies and has all its values in every run."
        )
    counts["outputs left out for a missing value, or for being constant in a run"] += int((~usable).sum())
    for place, column in enumerate(np.flatnonzero(usable) if not usable.all() else ()):
        values[:, place] = values[:, column]
    return _names(first, chosen[usable]), values[:, : usable.sum()]


def _chosen(first: Series, options: SourceOptions, counts: Counter[str]) -> np.ndarray:
    """List the outputs to read: a mask's voxels, an image's voxels that vary in its first run, or all."""
    if "features" in options and not first.columns:
        raise CognivalError(f"features= names columns of a table, and {first.origin} is none.")
    if not first.grid:
        if "mask" in options:
            raise CognivalError(f"mask= is for NIfTI images, and {first.origin} is none.")
        return np.delete(np.arange(first.shape[1]), [] if "features" in options else _flags(first))
    if "mask" in options:
        return read_mask(Path(options["mask"]).expanduser(), first.grid, first.origin)
    lowest, highest = np.full(first.shape[1], np.inf), np.full(first.shape[1], -np.inf)
    for _, block in first.blocks():
        lowest, highest = np.fmin(lowest, np.fmin.reduce(block)), np.fmax(highest, np.fmax.reduce(block))
    counts["voxels that never vary, as outside the head"] += int((highest <= lowest).sum())
    return np.flatnonzero(highest > lowest)


def _flags(run: Series) -> list[int]:
    """Find a table's columns of a few whole numbers among signals, such as a block or a censoring mark."""
    if not run.columns:
        return []
    columns = run.read(slice(None)).T
    whole = [place for place, column in enumerate(columns) if is_whole(column)]
    # A region of a single voxel has whole numbers too, but many different ones.
    flags = [place for place in whole if is_label(columns[place]) or is_block_constant(columns[place])]
    if not 0 < len(flags) <= len(columns) - len(whole):
        return []
    names = listed([run.columns[place] for place in flags])
    progress.remark(f"  Not features (a few whole numbers among signals): {names}. features= overrides this.")
    return flags


def _check_size(origin: str, volumes: int, outputs: int) -> None:
    needed, available = 4 * volumes * outputs, psutil.virtual_memory().available
    if outputs > MAX_OUTPUTS:
        raise CognivalError(f"{origin} has more than the limit of {MAX_OUTPUTS:,} voxels. Add mask=.")
    if needed > available:
        raise CognivalError(
            f"{origin}: {volumes:,} volumes of {outputs:,} voxels need {needed / 1e9:,.1f} GB of "
            "memory to import, "
            f"and {available / 1e9:,.1f} are free. Add a smaller mask=, or import one person at a time."
        )


def _read_into(values: np.ndarray, run: Series, chosen: np.ndarray, advance: progress.Advance) -> np.ndarray:
    """Fill in a run's chosen outputs. Returns whether each volume has most of its values."""
    filled, level = np.zeros(len(values), int), None
    zeros, has_decimals = np.zeros(len(values), bool), False
    for rows, block in run.blocks():
        block = block if len(chosen) == run.shape[1] else block[:, chosen]
        filled[rows] = np.isfinite(block).sum(axis=1)
        zeros[rows] = ~block.any(axis=1)
        has_decimals = has_decimals or not is_whole(block[:, :: 1 + len(chosen) // 1000].ravel())
        if block.dtype != np.float32:  # A high level would cost float32 its digits.
            level = (
                np.nan_to_num(block[filled[rows].argmax()].astype(float), posinf=0, neginf=0)
                if level is None
                else level
            )
            block = block - level
        values[rows] = block
        advance(len(block))
    if has_decimals and len(chosen) >= FEWEST_ZEROS:  # AFNI writes a censored volume as zeros.
        filled[zeros] = 0
    return filled > filled.max() / 2


def _standardise(values: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Scale each output of one run in place. Returns whether it is complete and varies."""
    usable = np.zeros(values.shape[1], bool)
    values[~present] = np.nan
    rows = slice(None) if present.all() else present
    for start in range(
        0, values.shape[1] if present.any() else 0, step := max(1, CELLS_AT_ONCE // len(values))
    ):
        columns = slice(start, start + step)
        with np.errstate(all="ignore"):
            block = values[rows, columns].astype(float)
            usable[columns] = np.isfinite(block).all(axis=0) & (block.max(axis=0) > block.min(axis=0))
            block -= block.mean(axis=0)
            values[rows, columns] = block / np.sqrt(np.einsum("ro,ro->o", block, block) / len(block))
    return usable


def _names(first: Series, outputs: np.ndarray) -> list[str]:
    if first.grid:
        indices = np.column_stack(np.unravel_index(outputs, first.grid.shape, order="F"))
        return [voxel_column(*voxel) for voxel in indices.tolist()]
    return [first.columns[place] if first.columns else str(place) for place in outputs.tolist()]
