"""This module reads a comparison from DevBench's files."""

from dataclasses import replace
from pathlib import Path

from cognival.core.errors import CognivalError
from cognival.core.names import distinct_names
from cognival.core.progress import recording
from cognival.evaluations.cells import plain_ids
from cognival.evaluations.responses.choices import CITATION, Study
from cognival.evaluations.responses.readers import read_proportions
from cognival.evaluations.responses.stored import read_stored
from cognival.evaluations.workspace import Data


def devbench_study(human: Data, paths: list[Path], answer_first: bool = False) -> Study:
    """Read people's rows and each array. A row names its item by `trial`, its place in the arrays from 1."""
    proportions = read_proportions(human.path)
    numbers = [item.lstrip("0") or item for item in plain_ids(proportions.items)]
    proportions = replace(proportions, items=numbers)
    if odd := next((item for item in dict.fromkeys(proportions.items) if not item.isdecimal()), None):
        raise CognivalError(
            f"{human.path}: with scores=, an item must be a row number (`trial`), not '{odd}'."
        )
    answers = []
    for system, path in zip(distinct_names([path.stem for path in paths], paths), paths, strict=True):
        with recording() as notes:
            stored = read_stored(path, answer_first)
            items = [str(row + 1) for row in range(len(stored.scores))]
            answers.append(replace(stored.answers(system, items), notes=notes))
        if beyond := set(proportions.items).difference(items):
            raise CognivalError(
                f"{path} has {len(items):,} rows, but {human.path} has the trial {min(beyond)}."
            )
    # Every DevBench set is a human.csv, in a folder that has the set's name.
    name = human.path.resolve().parent.name if human.name == "human" else human.name
    return Study(name, name, proportions, answers, citation=human.citation or CITATION)
