"""This module reads and writes items, in SugarCrepe's JSON or in a table."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import msgspec

from cognival.core.errors import CognivalError
from cognival.core.grouping import by_key
from cognival.core.names import file_stem, plain_name
from cognival.core.parameters import Help
from cognival.evaluations.cells import plain_ids, without_na
from cognival.evaluations.workspace import Workspace
from cognival.io.json_files import checked, is_table, json_bytes, load_json
from cognival.io.tables import Table, read_table

CAPTION_QUESTION = "What is a suitable caption for this image?"

Items = Annotated[
    str, Help("A file, a folder with a file for each partition, or sugarcrepe.", complete="paths")
]
NumSamples = Annotated[int | None, Help("Keep the first items of each partition.", "all", minimum=1)]
OutputFolder = Annotated[Path, Help("The folder to write the items to.", complete="paths")]


class CaptionPair(msgspec.Struct, frozen=True, omit_defaults=True):
    """This is an item as it is stored. The first three fields are SugarCrepe's."""

    filename: str
    caption: str
    negative_caption: str
    question: str = CAPTION_QUESTION
    origin: str | None = None
    """For a candidate negative, the id of the item that it was made for."""
    original_negative: str | None = None
    chosen_by: tuple[str, ...] = ()
    """The models whose scores selected this negative."""


class Item(CaptionPair, frozen=True, kw_only=True):
    """An item is a pair of captions with its place in a data set."""

    partition: str
    id: str

    @property
    def label(self) -> str:
        return f"{self.partition}/{self.id}"

    def candidate(self, number: int, text: str) -> Item:
        """Make the item that has another negative in this one's place."""
        return msgspec.structs.replace(
            self,
            id=f"{self.id}#{number}",
            negative_caption=text,
            origin=self.id,
            original_negative=self.negative_caption or None,
            chosen_by=(),
        )


def open_items(
    workspace: Workspace, reference: str, num_samples: int | None = None
) -> tuple[Path, list[Item]]:
    path = workspace.data(reference, "forced-choice").path
    return path, read_items(path, num_samples)


def read_items(path: Path, num_samples: int | None = None) -> list[Item]:
    """Read a file or folder, and keep the first `num_samples` items of each partition."""
    items: list[Item] = []
    for file in _files_in(path):
        found = _from_table(file) if is_table(file) else _from_json(file)
        if not found:
            raise CognivalError(f"{file} has no items.")
        for item in found:
            if not (item.filename and item.caption.strip() and item.negative_caption.strip()):
                raise CognivalError(
                    f"{file}, item {item.id}: its image's name or one of its captions is empty."
                )
        items += found
    for label, same in by_key(items, lambda item: item.label).items():
        if len(same) > 1:
            raise CognivalError(f"{path} has the item {label} twice.")
    return [
        item for some in by_key(items, lambda item: item.partition).values() for item in some[:num_samples]
    ]


def _files_in(path: Path) -> list[Path]:
    """List the files of items: a folder's JSON files, or else its tables."""
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.iterdir() if not file.name.startswith((".", "~$")))
    partitions = [file for file in files if plain_name(file).lower().endswith(".json")]
    if not (chosen := partitions or list(filter(is_table, files))):
        raise CognivalError(f"{path} holds no .json file or table of items.")
    return chosen


def partition_name(name: str) -> str:
    """Spell a partition as SugarCrepe does. ConMe writes `replace-obj` for `replace_obj`."""
    return name.lower().replace("-", "_")


def file_partition(path: Path) -> str:
    return partition_name(Path(plain_name(path)).stem)


def _from_json(path: Path) -> list[Item]:
    """Read one partition in SugarCrepe's layout."""
    content = checked(load_json(path), dict, f"{path} is not a file of items")
    entries = {key: checked(entry, CaptionPair, f"{path}, item {key}") for key, entry in content.items()}
    partition = file_partition(path)
    return [
        Item(**msgspec.structs.asdict(entry), partition=partition, id=key) for key, entry in entries.items()
    ]


def numbered_columns(table: Table, stem: str) -> dict[int, str]:
    """Find ConMe's columns `STEM_0`, `STEM_1` ..., by their numbers."""
    matches = (re.fullmatch(rf"{stem}_(\d\d?)", name.lower().replace(" ", "_")) for name in table.columns)
    return {int(match[1]): name for match, name in zip(matches, table.columns, strict=True) if match}


def _from_table(path: Path) -> list[Item]:
    """Read a table. With `new_neg_0` ... and no selected `new_neg`, each candidate is an item."""
    table = read_table(path, expect=["caption", "orig_pos"])
    slots = {} if table.find("new_neg") else numbered_columns(table, "new_neg")
    candidates = {number: without_na(table.text(column)) for number, column in slots.items()}
    negatives = ("negative_caption", "new_neg", "orig_neg")
    columns = [
        table.text(table.column("filename", "image")),
        table.text(table.column("caption", "orig_pos")),
        table.optional_text(*negatives) if slots else table.text(table.column(*negatives)),
        [question or CAPTION_QUESTION for question in without_na(table.optional_text("question"))],
    ]
    keys, partitions = plain_ids(table.optional_text("id", "orig_ind")), table.optional_text("partition")
    items = []
    for row, fields in enumerate(zip(*map(without_na, columns), strict=True)):
        item = Item(
            *fields,
            partition=partition_name(partitions[row]) or file_partition(path),
            id=keys[row] or str(row),
        )
        items += (
            [item.candidate(n, texts[row]) for n, texts in candidates.items() if texts[row]]
            if slots
            else [item]
        )
    return items


def check_output(folder: Path, *inputs: Path) -> None:
    if any(folder.resolve() == (path if path.is_dir() else path.parent).resolve() for path in inputs):
        raise CognivalError(f"output={folder} holds the items that are being read. Choose another folder.")


def item_files(items: Sequence[Item]) -> dict[str, bytes]:
    """Make a JSON file for each partition."""
    if not items:
        raise CognivalError("No item is left, so nothing was written.")
    files = {}
    for partition, some in by_key(items, lambda item: item.partition).items():
        entries = {
            item.id: CaptionPair(*(getattr(item, name) for name in CaptionPair.__struct_fields__))
            for item in some
        }
        files[f"{file_stem(partition)}.json"] = json_bytes(entries)
    return files


def wording(caption: str) -> str:
    """Reduce a caption to what stays if case, spacing or a final full stop change."""
    return " ".join(caption.casefold().split()).rstrip(" .")
