"""This module turns single trials into choice proportions, by bin of ability."""

import ast
import math
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from cognival.core.errors import CognivalError, unknown_name
from cognival.core.names import ascii_name
from cognival.core.progress import remark
from cognival.evaluations.cells import plain_ids
from cognival.evaluations.responses.choices import ONE_BIN, Proportions
from cognival.evaluations.responses.readers import read_keyed
from cognival.io.tables import Table, read_table

OPTIONS = 4
EMPTY = ("", "NA")


@dataclass(frozen=True)
class Trials:
    """These are one task's rows of a table of trials."""

    table: Table
    rows: list[int]

    @classmethod
    def read(cls, path: Path) -> Trials:
        table = read_table(path, expect=["item_uid"])
        return cls(table, list(range(len(table))))

    def of_task(self, task: str) -> Trials:
        tasks = self.column("task_id")
        named = {name for name in set(tasks) if ascii_name(name) == ascii_name(task)}
        if not named:
            raise unknown_name("task", task, set(tasks), f"(In {self.table.origin}.)")
        return Trials(self.table, [row for row, name in zip(self.rows, tasks, strict=True) if name in named])

    def column(self, *names: str) -> list[str]:
        cells = self.table.text(self.table.column(*names))
        return [cells[row] for row in self.rows]

    @cached_property
    def runs(self) -> list[str]:
        return plain_ids(self.column("run_id"))

    @cached_property
    def items(self) -> list[str]:
        """List the items in order of first appearance, which is the order of a model's scores."""
        items = self.column("item_uid")
        if "" in items:
            raise CognivalError(f"{self.table.where(self.rows[items.index('')])}: item_uid is empty.")
        return list(dict.fromkeys(items))

    @cached_property
    def options(self) -> dict[str, list[str]]:
        """List the answer, then the distractors, of each item's first trial that has a response."""
        given = self.column("response") if self.table.find("response") else ["?"] * len(self.rows)
        columns = self.column("item_uid"), self.column("answer"), self.column("distractors"), given, self.rows
        options: dict[str, list[str]] = {}
        for item, answer, distractors, response, row in zip(*columns, strict=True):
            if item not in options and response not in EMPTY:
                where = f"{self.table.where(row)}: the item '{item}'"
                if not answer:
                    raise CognivalError(f"{where} has no answer.")
                options[item] = list(dict.fromkeys([answer, *_distractors(distractors, where)]))[:OPTIONS]
        return options

    @cached_property
    def named_options(self) -> dict[str, list[str]]:
        """Return the `options`, or nothing if the table gives only the order of the items."""
        return self.options if self.table.find("answer") and self.table.find("distractors") else {}

    def proportions(self, abilities: dict[str, float] | None = None) -> Proportions:
        """Make a row for each item or, with abilities, for each item and whole-number range of ability."""
        levels: list[int | None] = [0] * len(self.rows)
        if abilities is not None:
            level_of = {run: math.floor(ability) for run, ability in abilities.items()}
            levels = list(map(level_of.get, self.runs))
        tally = Counter(zip(self.column("item_uid"), levels, self.column("response"), strict=True))
        counts: dict[tuple[str, int], list[int]] = {}
        left_out: Counter[str] = Counter()
        for (item, level, response), times in tally.items():
            if response in EMPTY:
                left_out["without a response"] += times
            elif response not in self.options[item]:
                left_out["whose response is no option"] += times
            elif level is None:
                left_out["from runs without an ability"] += times
            else:
                counts.setdefault((item, level), [0] * OPTIONS)[self.options[item].index(response)] += times
        reasons = ", ".join(f"{times:,} {reason}" for reason, times in left_out.items())
        if not counts:
            raise CognivalError(f"No trial of {self.table.origin} can be counted: there are {reasons}.")
        if left_out:
            which = "proportions by ability" if abilities else "proportions"
            remark(f"Left out of the {which} of {Path(self.table.origin).name}: trials {reasons}.")
        order = {item: place for place, item in enumerate(self.items)}
        keys = sorted(counts, key=lambda key: (order[key[0]], key[1]))
        values = np.array([counts[key] for key in keys])
        bins = [ONE_BIN if abilities is None else f"{level}_{level + 1}" for _, level in keys]
        return Proportions([item for item, _ in keys], bins, values / values.sum(axis=1, keepdims=True))


def read_abilities(path: Path) -> dict[str, float]:
    abilities = read_keyed(path, "run_id", "ability", "theta")
    return dict(zip(plain_ids(list(abilities)), abilities.values(), strict=True))


def _distractors(cell: str, where: str) -> list[str]:
    """Read `{'0': 'cat', '1': 'dog'}`, `["cat", "dog"]`, or names between commas, semicolons or bars."""
    cell = re.sub(r"""^c?\((["'].*)\)$""", r"[\1]", cell)  # R's vector, or a tuple
    if cell.startswith("[") and "," not in cell:  # NumPy writes no commas, and Python would join the names.
        cell = re.sub(r"""(["'])\s+(["'])""", r"\1,\2", cell)
    if not cell.startswith(("{", "[")):
        separator = next((mark for mark in "|;" if mark in cell), ",")
        return [name for name in map(str.strip, cell.split(separator)) if name not in EMPTY]
    try:
        parsed = ast.literal_eval(cell)
        if isinstance(parsed, dict | list):
            return [str(name).strip() for name in (parsed.values() if isinstance(parsed, dict) else parsed)]
    except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
        pass
    raise CognivalError(f"{where} has distractors that cannot be read as a list: {cell[:80]}")
