"""Results as tables and as files: a row for each hypothesis, each word or each output."""

import re
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np
import pandas as pd

from cognival.core.errors import CognivalError
from cognival.core.files import atomic_write, spreadsheet_safe
from cognival.core.keys import KeyColumn
from cognival.core.options import Criteria
from cognival.core.scores import Record
from cognival.results.outputs import output_columns
from cognival.results.verdicts import Verdicts

WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,14}")
NAMES = ("embedding", "layer", "source", "feature")
PER_WORD = (
    *("fold", "observed", "predicted", "error", "absolute_error", "mean_error", "baseline_error"),
    *("baseline_absolute_error", "control_error", "combined_error", "delta_ll", "credit", "baseline_credit"),
)


def results_frame(verdicts: Verdicts, level: str) -> pd.DataFrame:
    """Make the table of one level."""
    run, results = verdicts.run, verdicts.results
    if level == "hypotheses":
        return pd.DataFrame([result.to_row() for result in results])
    frames = [
        pd.DataFrame({name: getattr(result, name) for name in NAMES} | columns)
        for result in results
        if result.record and (columns := LEVELS[level](run.record(result), verdicts.criteria))
    ]
    return (
        pd.concat(frames, ignore_index=True).astype({"layer": "Int64"})
        if frames
        else pd.DataFrame(columns=NAMES)
    )


def _words(record: Record, criteria: Criteria) -> dict[str, Any]:
    labels = record.details["labels"]
    columns = {record.details.get("unit", "word"): labels, "item": record.details.get("items", labels)}
    columns["group"] = pd.factorize(record.arrays["group"])[0]
    values = {name: record.arrays[name] for name in PER_WORD if name in record.arrays}
    # The source's own keys take the place of `word`, `item` and `group`, but never of a result.
    for key in msgspec.convert(record.details.get("keys", []), list[KeyColumn]):
        columns[f"source_{key.name}" if key.name in (*NAMES, *PER_WORD) else key.name] = key_cells(key)
    return columns | values


def key_cells(key: KeyColumn) -> list[str] | np.ndarray:
    """Return a key's cells, as numbers if they are all written as whole numbers."""
    if all(WHOLE_NUMBER.fullmatch(cell) for cell in key.spellings):
        return np.array(key.spellings, np.int64)[key.codes]
    return key.cells


LEVELS = {"words": _words, "outputs": output_columns}


def frame_rows(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Turn a table into plain rows, with None for what is missing."""
    columns = (column.to_numpy(object, na_value=None).tolist() for _, column in frame.items())
    names = list(frame)
    return [dict(zip(names, cells, strict=True)) for cells in zip(*columns, strict=True)]


def write_frame(frame: pd.DataFrame, path: Path) -> None:
    """Write a table as CSV or Parquet, as its ending says."""
    kind = path.suffix.lower()
    if kind not in (".csv", ".parquet"):
        raise CognivalError(
            f"output must end in .csv or .parquet, or for a map in .nii.gz, and {path} does not."
        )
    with atomic_write(path) as file:
        dump_frame(frame, file, kind)


def dump_frame(frame: pd.DataFrame, file: IO[bytes], ending: str) -> None:
    """Write a table to an open file, as .parquet or else as CSV that is safe in a spreadsheet."""
    if ending == ".parquet":
        frame.to_parquet(file, index=False)
        return
    texts = frame.select_dtypes(exclude="number")
    safe = frame.assign(**{name: texts[name].map(spreadsheet_safe) for name in texts})
    safe.rename(columns=spreadsheet_safe).to_csv(file, index=False)
