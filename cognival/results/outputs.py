"""Scores output by output: for each channel and time, region or voxel, as columns and as a map."""

import gzip
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from cognival.core.errors import CognivalError
from cognival.core.extras import import_extra
from cognival.core.files import atomic_write
from cognival.core.names import counted
from cognival.core.options import Criteria
from cognival.core.recordings import VoxelGrid, channel_and_time, voxel_indices
from cognival.core.scores import GAIN, Record
from cognival.results.verdicts import Verdicts
from cognival.stats.corrections import adjust, passes
from cognival.stats.estimates import ROUNDING

MAP_ENDINGS = (".nii", ".nii.gz")


def output_columns(record: Record, criteria: Criteria) -> dict[str, Any]:
    """Make the columns of `level=outputs`. A p-value is corrected over all the outputs of its result."""
    arrays = record.arrays
    if "output_error" not in arrays:
        return {}
    columns = {"output": record.details["outputs"], **_places(record)}
    columns |= {
        "mse": arrays["output_error"],
        "mean_mse": arrays["output_mean_error"],
        "r2": output_r2(record),
    }
    if "output_r" in arrays:
        columns |= {
            "control_r2": output_r2(record, "control_"),
            GAIN: output_gain(record),
            "r": arrays["output_r"],
        }
    if "output_p_value" in arrays:
        adjusted = np.array(adjust(arrays["output_p_value"].tolist(), criteria.correction))
        significant = passes(adjusted, criteria.alpha) & (columns[GAIN] > ROUNDING)
        columns |= {"p_value": arrays["output_p_value"], "p_adjusted": adjusted, "significant": significant}
    if "output_delay" in arrays:
        columns["delay"] = np.where(columns[GAIN] > ROUNDING, arrays["output_delay"], np.nan)
    return columns | ({"ceiling_r2": arrays["output_ceiling"]} if "output_ceiling" in arrays else {})


def significant_places(record: Record, criteria: Criteria) -> str | None:
    """Say in a few words at which channels and times, or in how many voxels, a result is significant."""
    columns = output_columns(record, criteria)
    if not (found := columns.get("significant", np.zeros(0))).any():
        return None
    if "time" not in columns:
        return f"in {found.sum():,} of {len(found):,} {'voxels' if 'i' in columns else 'outputs'}"
    channels, times = (np.array(columns[name])[found] for name in ("channel", "time"))
    when = f"between {times.min():g} and {times.max():g} s" if np.ptp(times) else f"at {times[0]:g} s"
    return f"at {len(set(channels))} of {counted(len(set(columns['channel'])), 'channel')}, {when}"


def _places(record: Record) -> dict[str, Any]:
    """Say where each output is: its channel and time, or its voxel's indices and coordinates."""
    if "sensors" in record.details:
        channels, times = zip(*map(channel_and_time, record.details["outputs"]), strict=True)
        return {"channel": list(channels), "time": list(times)}
    if grid := grid_of(record):
        indices, affine = _indices(record), np.array(grid.affine)
        coordinates = affine[:3, :3] @ indices + affine[:3, 3:]
        return dict(zip("ijkxyz", [*indices, *coordinates], strict=True))
    return {}


def output_r2(record: Record, model: str = "") -> np.ndarray:
    """Return R² for each output; NaN for a constant one. `model` is a prefix such as `control_`."""
    mse, mean_mse = record.arrays[f"output_{model}error"], record.arrays["output_mean_error"]
    varies = (
        np.isfinite(record.arrays["output_r"])
        if "output_r" in record.arrays
        else mean_mse > mean_mse.max() * 1e-20
    )
    return 1 - np.divide(mse, mean_mse, out=np.full(len(mse), np.nan), where=varies & (mean_mse > 0))


def output_gain(record: Record) -> np.ndarray:
    """Return the gain in R² over the controls for each electrode or voxel."""
    return output_r2(record, "combined_") - output_r2(record, "control_")


def grid_of(record: Record) -> VoxelGrid | None:
    return msgspec.convert(record.details.get("grid"), VoxelGrid | None)


def as_volume(record: Record, values: np.ndarray, outside: float) -> np.ndarray:
    """Put a value for each output back into the image that the outputs came from."""
    volume = np.full(record.details["grid"]["shape"], outside, np.float32)
    volume[tuple(_indices(record))] = values
    return volume


def _indices(record: Record) -> np.ndarray:
    return np.array(list(map(voxel_indices, record.details["outputs"]))).T


def write_map(verdicts: Verdicts, path: Path) -> int:
    """Write each voxel's gain as NIfTI, with a volume for each result. Returns the number of values."""
    records = [verdicts.run.record(result) for result in verdicts.results if result.record]
    records = [record for record in records if "grid" in record.details]
    grids = [grid for record in records if (grid := grid_of(record))]
    if not grids:
        raise CognivalError(
            "A map needs a source of NIfTI images, and this run has none. Write .csv or .parquet."
        )
    if not all(map(grids[0].matches, grids)):
        raise CognivalError(
            "The sources of this run lie on different grids. Evaluate each on its own for a map."
        )
    nibabel = import_extra("nibabel", "fmri", "Writing a map")
    volumes = [as_volume(record, np.nan_to_num(output_gain(record)), 0) for record in records]
    image = nibabel.Nifti1Image(
        volumes[0] if len(volumes) == 1 else np.stack(volumes, -1), np.array(grids[0].affine)
    )
    image.header.set_xyzt_units("mm")
    image.set_sform(image.affine, grids[0].space or "aligned")
    with atomic_write(path) as file:
        file.write(
            gzip.compress(image.to_bytes(), mtime=0) if path.suffix.lower() == ".gz" else image.to_bytes()
        )
    return sum(len(record.details["outputs"]) for record in records)
