"""This module writes a model's per-item scores, and reads anyone's table of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import msgspec
import numpy as np

from cognival.core import progress
from cognival.core.errors import CognivalError
from cognival.evaluations.cells import plain_ids
from cognival.evaluations.forced_choice.choosing import Trial
from cognival.evaluations.forced_choice.items import (
    Item,
    file_partition,
    numbered_columns,
    partition_name,
)
from cognival.io.tables import Table, read_table


@dataclass(frozen=True)
class GivenScores:
    """These are one system's scores on the items, in their order."""

    system: str
    credit: np.ndarray
    difference: np.ndarray
    """The negative's score less the true caption's; NaN where the system gave no scores."""


def read_scores(path: Path, items: Sequence[Item]) -> GivenScores:
    """Read a table that has a row for every item."""
    table = read_table(path, expect=["score_pos", "scores_diff", "credit", "orig_ind"])
    partitions = {item.partition for item in items}
    usual = min(partitions) if len(partitions) == 1 else file_partition(path)
    names = [partition_name(name) or usual for name in table.optional_text("partition")]
    keys = plain_ids(table.text(table.column("id", "orig_ind")))
    found: dict[str, tuple[int, float, float]] = {}
    for suffix, (credits, differences) in _values(table).items():
        for row, (name, key) in enumerate(zip(names, keys, strict=True)):
            if (label := f"{name}/{key}{suffix}") in found:
                raise CognivalError(f"{table.where(row)}: the item {label} has a row already.")
            found[label] = (row, credits[row], differences[row])
    if missing := [item.label for item in items if item.label not in found]:
        raise CognivalError(
            f"{path} has no row for the item {missing[0]}; it lacks {len(missing):,} of {len(items):,}."
        )
    for item in items:
        row, credit, _ = found[item.label]
        if not 0 <= credit <= 1:
            raise CognivalError(
                f"{table.where(row)}: {item.label} needs finite scores, or a credit from 0 to 1."
            )
    if others := sum(not math.isnan(credit) for _, credit, _ in found.values()) - len(items):
        progress.remark(f"{path.name}: {others:,} scores are for other items and were not used.")
    systems = set(table.optional_text("model"))
    _, credit, difference = np.array([found[item.label] for item in items]).T
    return GivenScores((len(systems) == 1 and systems.pop()) or path.stem, credit, difference)


def _values(table: Table) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Read credits and differences, by the suffix of their items' ids: none, or a candidate's number."""
    if slots := numbered_columns(table, "diff_scores"):
        differences = {f"#{number}": table.numbers(column) for number, column in slots.items()}
    elif table.find("scores_diff") and not table.find("score_pos"):
        differences = {"": table.numbers(table.column("scores_diff"))}
    elif table.find("credit") and not table.find("score_pos"):
        differences = {"": np.full(len(table), np.nan)}
    else:
        differences = {
            "": table.numbers(table.column("score_neg")) - table.numbers(table.column("score_pos"))
        }
    given = table.numbers(column) if (column := table.find("credit")) else None
    return {
        suffix: (np.where(np.isnan(gaps), np.nan, gaps < 0) if given is None else given, gaps)
        for suffix, gaps in differences.items()
    }


def score_rows(system: str, items: Sequence[Item], trials: Sequence[list[Trial]]) -> list[dict[str, Any]]:
    """Make a row for each item, with the mean over its option orders."""
    rows = []
    for item, shown in zip(items, trials, strict=True):
        row = {
            "model": system,
            "partition": item.partition,
            "id": item.id,
            "credit": fmean(t.correct for t in shown),
        }
        if scored := [trial.scores for trial in shown if trial.scores]:
            true, false = map(fmean, zip(*scored, strict=True))
            row |= {"score_pos": true, "score_neg": false, "scores_diff": false - true}
        rows.append(row)
    return rows


def trial_records(items: Sequence[Item], trials: Sequence[list[Trial]], about: dict[str, Any]) -> bytes:
    """Make a line of JSON for each trial, with the fields of ConMe's records."""
    pairs = [(item, trial) for item, shown in zip(items, trials, strict=True) for trial in shown]
    right, lines = 0, []
    for count, (item, trial) in enumerate(pairs, 1):
        right += trial.correct
        record = {
            "id": item.id,
            "class": item.partition,
            "image": item.filename,
            "accuracy": int(trial.correct),
            "mid_accuracy": right / count,
            "correct_option": trial.correct_option,
            "prompt": trial.prompt,
            "gen_text": trial.gen_text,
            "scores": trial.scores
            and dict(zip((item.caption, item.negative_caption), trial.scores, strict=True)),
            "scores_diff": trial.scores and trial.scores[1] - trial.scores[0],
        }
        lines.append(msgspec.json.encode(record | about) + b"\n")
    return b"".join(lines)
