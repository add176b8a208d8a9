"""This module reads stored scores, and puts the answer first where levante-bench stored letters."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase

import numpy as np

from cognival.core.errors import CognivalError
from cognival.core.names import counted
from cognival.core.progress import remark
from cognival.evaluations.responses.choices import Answers
from cognival.evaluations.responses.manifest import shown_order
from cognival.evaluations.responses.readers import read_scores
from cognival.io.tables import read_table

MAX_SCORE = 1e100


@dataclass(frozen=True)
class StoredScores:
    """This is an array of scores whose first column is the answer's."""

    path: Path
    scores: np.ndarray
    items: list[str] | None = None
    """Each row's item, if a table beside the array names it."""
    unshuffled: bool = False
    """Whether the columns were letters, and now follow the manifest's options."""

    def answers(self, system: str, items: list[str]) -> Answers:
        """Check the scores of these items. A row of NaN is unanswered, and an item's first row counts."""
        usable, blank = np.abs(self.scores) < MAX_SCORE, np.isnan(self.scores).all(axis=1)
        faulty = ~(usable | np.isneginf(self.scores)).all(axis=1) | ~usable.any(axis=1)
        if (faulty := faulty & (~blank | blank.all())).any():
            row = int(faulty.argmax())
            raise CognivalError(
                f"{self.path}, row {row + 1}: the item '{items[row]}' has the scores "
                f"{self.scores[row].tolist()}. "
                "Scores must be finite, or -inf for an option that the item lacks."
            )
        rows: dict[str, int] = {}
        for row in np.flatnonzero(~blank).tolist():
            rows.setdefault(items[row], row)
        if blank.any():
            remark(f"'{system}' left {counted(int(blank.sum()), 'item')} of {self.path.name} unanswered.")
        if repeats := int((~blank).sum()) - len(rows):
            remark(f"'{system}': left out {counted(repeats, 'later answer')} to the same item.", warning=True)
        return Answers(system, list(rows), self.scores[list(rows.values())])


def read_stored(
    path: Path, answer_first: bool, sizes: Callable[[], Mapping[str, int]] = dict
) -> StoredScores:
    """Read an array, with the table that levante-bench writes beside it if there is one.

    `sizes` gives the number of options of each item for which it is known.
    """
    scores, beside = read_scores(path), path.with_suffix(".csv")
    table = read_table(beside, expect=["item_uid"]) if beside.is_file() else None
    if table is None or not table.find("correct_label"):
        if not answer_first and _looks_shuffled(scores):
            raise CognivalError(
                f"{path} holds single choices that do not favour its first column, so its columns may be the "
                f"letters that levante-bench showed. Put that run's {beside.name} beside it, or give "
                "answer-first=True if the first column is the answer's."
            )
        return StoredScores(path, scores)
    if len(table) != len(scores):
        raise CognivalError(f"{path} has {len(scores):,} rows, but {beside} has {len(table):,}.")
    items = table.filled_text(table.column("item_uid"))
    labels = [label.upper() for label in table.text(table.column("correct_label"))]
    if answer_first or set(labels) == {"A"}:
        return StoredScores(path, scores, items)
    letters = {letter: place for place, letter in enumerate(ascii_uppercase[: scores.shape[1]])}
    if odd := next((label for label in labels if label and label not in letters), None):
        raise CognivalError(
            f"{table.where(labels.index(odd))}: {path.name} has no column for the letter {odd}."
        )
    # An item without a right letter, such as a slider, is no choice among options.
    choices = [(row, letters[label]) for row, label in enumerate(labels) if label]
    known = sizes()
    counts = [min(known.get(item, len(letters)), len(letters)) for item in items]
    orders = [shown_order(item, count) for item, count in zip(items, counts, strict=True)]
    is_seeded = all(orders[row].index(0) == place for row, place in choices)
    ordered = np.full(scores.shape, np.nan)
    for row, place in choices:
        count = max(counts[row], place + 1)
        columns = [place, *(column for column in range(count) if column != place)]
        if is_seeded:
            columns = np.argsort(orders[row]).tolist()
        elif len(set(scores[row, columns[1:]].tolist())) > 1:
            raise CognivalError(
                f"{table.where(row)}: it is unknown which distractor stood under which letter, since the "
                "letters are not levante-bench's usual ones. If items differ in their number of options, put "
                "manifest.csv in data/assets. If the run drew its orders at random, repeat it without that."
            )
        ordered[row] = -np.inf
        ordered[row, :count] = scores[row, columns]
    remark(f"The columns of {path.name} are letters. The answer was put first, by {beside.name}.")
    return StoredScores(path, ordered, items, unshuffled=True)


def _looks_shuffled(scores: np.ndarray) -> bool:
    """Say whether each row marks at most one option, and the first not clearly more often than chance."""
    if not np.isin(scores, (0, 1)).all() or scores.sum(axis=1).max() != 1:
        return False
    chosen, first, chance = scores.sum(), scores[:, 0].sum(), 1 / scores.shape[1]
    return bool(first < min(chosen, chosen * chance + 3 * math.sqrt(chosen * chance * (1 - chance))))
