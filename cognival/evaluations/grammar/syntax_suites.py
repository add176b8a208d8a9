"""This module reads SyntaxGym's test suites, and turns their regions into sentences."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from cognival.core import progress
from cognival.core.errors import CognivalError, listed
from cognival.core.grouping import by_key
from cognival.core.names import plain_name
from cognival.evaluations.credit import numbered
from cognival.evaluations.grammar.formulas import Formula, Region, parse_formula, regions_in
from cognival.evaluations.grammar.sentence_task import files_in, words_of
from cognival.io.json_files import checked, load_json
from cognival.models.language.sentences import Sentence

SPACE_BEFORE_PUNCTUATION = re.compile(r" (?=[.,!?;:])")


class _StoredRegion(msgspec.Struct):
    """This is a region as a suite's file holds it."""

    region_number: int
    content: str | None = None


class _StoredCondition(msgspec.Struct):
    """This is one version of an item's sentence."""

    condition_name: str
    regions: list[_StoredRegion]


class _StoredItem(msgspec.Struct):
    """This is an item in all its conditions."""

    item_number: int
    conditions: list[_StoredCondition]


class _StoredPrediction(msgspec.Struct):
    """This is what should hold for each item."""

    formula: str


class _StoredMeta(msgspec.Struct):
    """This says how the surprisals of a region's tokens are joined."""

    metric: str = "sum"


class _StoredSuite(msgspec.Struct):
    """This is a suite's file, without the fields that no score depends on."""

    predictions: list[_StoredPrediction | str]
    items: list[_StoredItem]
    meta: _StoredMeta = msgspec.field(default_factory=_StoredMeta)


@dataclass(frozen=True)
class Condition:
    """A condition is one version of an item: a sentence, and the number of each of its regions."""

    sentence: Sentence
    numbers: tuple[int, ...]


@dataclass(frozen=True)
class SyntaxSuite:
    """A syntax suite has formulas, all of which should hold for each of its items."""

    name: str
    formulas: list[Formula]
    items: dict[str, dict[str, Condition]]
    """By item and name, the conditions that the formulas name."""

    @property
    def regions(self) -> list[Region]:
        return list(dict.fromkeys(region for formula in self.formulas for region in regions_in(formula)))


def read_suites(paths: Sequence[Path]) -> list[SyntaxSuite]:
    """Read files and folders of suites. They come in order of name."""
    found, others = [], []
    for path in paths:
        for file in files_in(path, (".json",)) if path.is_dir() else [path]:
            content = load_json(file)
            if path.is_dir() and not (isinstance(content, dict) and {"items", "predictions"} & set(content)):
                others.append(file.name)
            else:
                found.append(_suite(checked(content, _StoredSuite, f"{file} is not a SyntaxGym suite"), file))
    if not found:
        raise CognivalError(f"None of {listed(others)} is a SyntaxGym suite, with items and predictions.")
    if others:
        progress.remark(f"Left out {listed(others)}: no items or predictions.", warning=True)
    by_name = by_key(found, lambda suite: suite.name)
    for name, (suite, *namesakes) in by_name.items():
        if any(other != suite for other in namesakes):
            raise CognivalError(f"Two files of different suites are named {name}. Rename one.")
    return [by_name[name][0] for name in sorted(by_name)]


def _suite(stored: _StoredSuite, path: Path) -> SyntaxSuite:
    """Parse a suite's formulas, and check that each item has the regions that they name."""
    if stored.meta.metric not in ("sum", "all"):
        raise CognivalError(f"{path} asks for the metric '{stored.meta.metric}', and only sum is computed.")
    texts = (each if isinstance(each, str) else each.formula for each in stored.predictions)
    suite = SyntaxSuite(Path(plain_name(path)).stem, [parse_formula(text, path) for text in texts], {})
    if not (stored.items and (regions := suite.regions)):
        raise CognivalError(f"{path} needs at least one item, and a prediction about a region.")
    for label, item in zip(
        numbered([str(each.item_number) for each in stored.items]), stored.items, strict=True
    ):
        where = f"{path}, item {item.item_number}"
        conditions = {each.condition_name: _condition(each, where) for each in item.conditions}
        if len(conditions) < len(item.conditions):
            raise CognivalError(f"{where} has two conditions of the same name.")
        for name, number in regions:
            if name not in conditions:
                raise CognivalError(f"{where} has no condition '{name}', only {listed(list(conditions))}.")
            if number is not None and number not in conditions[name].numbers:
                raise CognivalError(f"{where} has no region {number} in the condition '{name}'.")
        suite.items[label] = {name: conditions[name] for name, _ in regions}
    return suite


def _condition(stored: _StoredCondition, where: str) -> Condition:
    """Join regions into ordinary text: one space between words, and none before punctuation."""
    regions = sorted(stored.regions, key=lambda region: region.region_number)
    numbers = tuple(region.region_number for region in regions)
    if len(set(numbers)) < len(numbers):
        raise CognivalError(f"{where} has two regions of the same number in '{stored.condition_name}'.")
    pieces: list[str] = []
    for region in regions:
        text = SPACE_BEFORE_PUNCTUATION.sub(
            "", "".join(f" {word}" for word in words_of(region.content or ""))
        )
        pieces.append(text if any(pieces) else text.lstrip())
    if not any(pieces):
        raise CognivalError(f"{where} has no text in the condition '{stored.condition_name}'.")
    return Condition(tuple(pieces), numbers)
