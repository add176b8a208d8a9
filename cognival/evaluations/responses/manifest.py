"""This module reads LEVANTE's list of items, `manifest.csv`."""

import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cognival.core.names import ascii_name
from cognival.io.tables import read_table

ABSENT = ("", "NA")


@dataclass(frozen=True)
class ManifestItem:
    """This is one row of the manifest. What the row leaves out is empty."""

    uid: str
    options: list[str]
    """The answer, then the alternatives."""
    phrase: str
    picture: str
    prompt: str
    """It holds places such as `<prompt_phrase>`, `<option1>` and `<image1>`."""


def read_manifest(path: Path) -> dict[str, dict[str, ManifestItem]]:
    """Read each task's items by their `item_uid`. Of two rows with the same one, the first counts."""
    table = read_table(path, expect=["item_uid"])
    needed = [
        table.text(table.column(name)) for name in ("task", "item_uid", "answer", "response_alternatives")
    ]
    optional = [table.optional_text(name) for name in ("prompt_phrase", "prompt_image", "full_prompt")]
    tasks: dict[str, dict[str, ManifestItem]] = {}
    for task, uid, answer, alternatives, *texts in zip(*needed, *optional, strict=True):
        others = [name for name in map(str.strip, alternatives.split(",")) if name not in ABSENT]
        options = [] if answer in ABSENT else [answer, *others]
        item = ManifestItem(uid, options, *("" if text in ABSENT else text for text in texts))
        tasks.setdefault(ascii_name(task), {}).setdefault(uid, item)
    return tasks


def shown_order(uid: str, options: int, seed: int = 0) -> list[int]:
    """List the option under each letter. With the seed 0, this is how levante-bench shows the item."""
    order = list(range(options))
    random.Random(f"{uid} {seed}" if seed else uid).shuffle(order)
    return order


def in_peoples_order(scores: np.ndarray, own: list[str], peoples: list[str]) -> np.ndarray:
    """Reorder an item's scores from the manifest's options to those that people had, by name.

    The answer stays first. Distractors whose names do not match keep their order among themselves.
    """
    free = {place: name.casefold() for place, name in enumerate(own[1:], 1)}
    matches = []
    for name in peoples[1 : len(own)]:
        matches.append(next((place for place in free if free[place] == name.casefold()), 0))
        free.pop(matches[-1], None)
    unmatched = iter(free)
    order = [0, *(place or next(unmatched) for place in matches), *unmatched]
    return scores[[*order, *range(len(order), len(scores))]]
