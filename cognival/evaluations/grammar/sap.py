"""This module reads garden-path sentences and people's effects, in the layout of the SAP benchmark."""

import re
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cognival.core import progress
from cognival.core.errors import CognivalError, listed
from cognival.core.names import plain_name
from cognival.evaluations.grammar.sentence_task import file_named, words_of
from cognival.io.archives import open_file
from cognival.io.json_files import MAX_BYTES
from cognival.io.tables import Table, frame_table, read_table
from cognival.models.language.checkpoint import first_line
from cognival.models.language.sentences import Sentence

ITEMS_FILE, CEILING_FILE = "items_ClassicGP.pivot.csv", "noiseceiling_summary.csv"
EFFECT_FILES = ("by_item.rds", "by_item.csv")
WORD_AFTER = 1
"""People's effect is taken at this region of interest: the word after the critical one, where it peaks."""
IS_AMBIGUOUS = {"ambiguous": True, "amb": True, "unambiguous": False, "unamb": False, "uamb": False}


@dataclass(frozen=True)
class GardenPath:
    """A garden path is one item in one construction. A version is its beginning and the critical word."""

    construction: str
    item: str
    ambiguous: Sentence
    unambiguous: Sentence


@dataclass(frozen=True)
class GardenPathStudy:
    """A garden-path study has the sentences, and what is known of people's reading."""

    paths: list[GardenPath]
    human_ms: np.ndarray | None
    """People's effect for each of the paths, or NaN."""
    ceilings: dict[str, float]
    """By construction, the reliability of people's effects over items."""


def read_study(path: Path, human: Path | None) -> GardenPathStudy:
    """Read a table of sentences or SAP's folder. People's effects are in `human`, else beside SAP's table."""
    items = file_named(path, ITEMS_FILE) if path.is_dir() else path
    if not items:
        raise CognivalError(f"{path} has no {ITEMS_FILE}. Name the table of sentences, as items=FILE.")
    paths, ceilings = _read_paths(read_table(items, expect=["sentence"])), {}
    if not human and plain_name(items) == ITEMS_FILE:
        human = file_named(items.parent, *EFFECT_FILES)
        if human and (file := file_named(items.parent, CEILING_FILE)):
            table = _at_word_after(read_table(file))
            columns = {each.construction: table.find(f"GPE_{each.construction}") for each in paths}
            ceilings = {name: float(table.numbers(column)[0]) for name, column in columns.items() if column}
    return GardenPathStudy(paths, _read_effects(human, paths) if human else None, ceilings)


def _read_paths(table: Table) -> list[GardenPath]:
    """Pair each ambiguous sentence with its unambiguous one. They come in order of construction and item."""
    conditions, ambiguities, sentences = (
        table.text(table.column(*names))
        for names in (["construction", "condition"], ["ambiguity"], ["sentence"])
    )
    places = table.numbers(place_column := table.column("disambPosition_0idx"))
    versions: dict[tuple[str, str], dict[bool, Sentence]] = {}
    for row, (item, condition, ambiguity) in enumerate(
        zip(_items(table), conditions, ambiguities, strict=True)
    ):
        words, is_ambiguous = words_of(sentences[row]), IS_AMBIGUOUS.get(ambiguity.lower())
        if not (item and condition) or is_ambiguous is None:
            raise CognivalError(
                f"{table.where(row)} needs an item, a condition, and ambiguous or unambiguous."
            )
        if places[row] not in range(1, len(words)):
            raise CognivalError(
                f"{table.where(row)}: {place_column} must be the place of one of the sentence's "
                f"{len(words)} words, counted from 0, and not the first."
            )
        own = versions.setdefault((re.sub(r"(?i)_(u|un)?amb$", "", condition), item), {})
        version = (" ".join(words[: int(places[row])]), f" {words[int(places[row])]}")
        if own.setdefault(is_ambiguous, version) != version:
            raise CognivalError(f"{table.where(row)}: item {item} has another sentence in this condition.")
    paths = []
    for (construction, item), own in sorted(versions.items()):
        where = f"{table.origin}: item {item} of {construction}"
        if len(own) < 2:
            raise CognivalError(f"{where} has no {'unambiguous' if True in own else 'ambiguous'} sentence.")
        if own[True][1] != own[False][1]:
            raise CognivalError(
                f"{where} has two critical words,{own[True][1]} and{own[False][1]}. "
                f"{place_column} counts from 0."
            )
        paths.append(GardenPath(construction, item, own[True], own[False]))
    return paths


def _read_effects(path: Path, paths: list[GardenPath]) -> np.ndarray:
    """Return people's effect for each garden path, in milliseconds."""
    table = _at_word_after(
        _read_rds(path) if path.suffix.lower() == ".rds" else read_table(path, expect=["item"])
    )
    names = (name.removeprefix("GPE_") for name in table.text(table.column("construction", "coef")))
    keys = list(zip(names, _items(table), strict=True))
    effects = dict(zip(keys, table.numbers(table.column("effect_ms", "mean")).tolist(), strict=True))
    if len(effects) < len(keys):
        raise CognivalError(
            f"{path} must have one effect for each item and construction, and has some twice."
        )
    values = np.array([effects.get((each.construction, each.item), np.nan) for each in paths])
    lacking = [
        f"{each.construction}/{each.item}" for each, ms in zip(paths, values, strict=True) if np.isnan(ms)
    ]
    if len(lacking) == len(paths):
        raise CognivalError(f"{path} has an effect for none of the items, such as {lacking[0]}.")
    if lacking:
        progress.remark(f"People's effect is not given for {listed(lacking)}.", warning=True)
    return values


def _items(table: Table) -> list[str]:
    """Read the items' labels. Some programs save the number 1 as 1.0."""
    return [label.removesuffix(".0") for label in table.text(table.column("item"))]


def _at_word_after(table: Table) -> Table:
    """Keep the rows of the word after the critical one, if the table has several regions of interest."""
    if not (column := table.find("ROI")):
        return table
    if not (rows := table.numbers(column) == WORD_AFTER).any():
        raise CognivalError(
            f"{table.origin} has no rows with {column} {WORD_AFTER}, the word after the critical one."
        )
    return table.only(rows)


def _read_rds(path: Path) -> Table:
    """Read a data frame that R saved."""
    import rdata

    with open_file(path, limit=MAX_BYTES) as file:
        content = file.read()
    try:
        with warnings.catch_warnings(
            action="ignore"
        ):  # It warns of each class that it takes for a data frame.
            frame = rdata.conversion.convert(rdata.parser.parse_data(content, extension=".rds"))
        return frame_table(frame.reset_index(drop=True), str(path))
    except Exception as error:  # Damage surfaces as almost any type.
        raise CognivalError(f"{path} cannot be read as a data frame of R: {first_line(error)}") from None
