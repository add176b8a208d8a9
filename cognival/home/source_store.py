"""Keeps imported sources on disk. A data set is one entry, so its participants change together.

For participant N, its folder has the words in N.json and the numbers in N.npy and N.covariates.npy.
N.order.npy pairs the rows of the user's file with its own.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec

from cognival.core.errors import CognivalError
from cognival.core.files import NPY_DAMAGE, read_json, write_json
from cognival.core.keys import FileOrder, Keys, SharedOrder
from cognival.core.names import checked_name
from cognival.core.options import Modality
from cognival.core.recordings import Scan, Sensors, VoxelGrid
from cognival.core.stimuli import Stimuli
from cognival.home.directory import Home
from cognival.home.store import READING, Store
from cognival.io.checksums import file_crc32

if TYPE_CHECKING:
    import numpy as np

    from cognival.core.source import Source

MEAN_SUFFIX = "-mean"


class Member(msgspec.Struct):
    """A member is one source of a data set."""

    name: str
    participant: str | None
    rows: int
    features: int
    fingerprint: str
    """A hash of the files and options that it was made from."""
    checksums: dict[str, int] = {}
    """The CRC-32 of each of its files, by name. The first release stored none."""


class Dataset(msgspec.Struct, kw_only=True):
    """This is what the store's entry says about a data set."""

    modality: Modality
    members: Annotated[list[Member], msgspec.Meta(min_length=1)]
    shared_columns: bool
    about: dict[str, str]
    made_for: str | None = None
    """Set when a path given to `evaluate` caused the import: a hash of that path and the options."""
    reading: int = 1
    """The version of the rules by which its files were read."""

    @property
    def names(self) -> list[str]:
        return [member.name for member in self.members]


class Columns(msgspec.Struct):
    """This is the part of a source's labels that names its features."""

    columns: list[str]


class NumericColumns(Columns):
    """This is the part of a source's labels that names its features and its other columns of numbers."""

    covariates: list[str]


class _Labels(Columns):
    """These are a source's words and facts, which are stored beside its numbers."""

    words: Stimuli
    items: list[str]
    groups: list[str] | None
    joint: bool
    story_order: bool
    covariates: list[str]
    about: dict[str, str]
    notes: list[str] = []
    keys: Keys | None = None
    shared_order: SharedOrder | None = None
    file_size: int | None = None
    file_rows: int = 0
    """How many of the file's rows went into this source."""
    ceilings: dict[str, float] = {}
    sensors: Sensors | None = None
    grid: VoxelGrid | None = None
    scan: Scan | None = None

    def __post_init__(self) -> None:
        if not len(self.words) == len(self.items) == len(self.groups or self.items):
            raise ValueError("`words`, `items` and `groups` differ in length")


def source_store(home: Home) -> Store[Dataset]:
    return Store(home.sources, "cognitive source", Dataset)


def readable_datasets(store: Store[Dataset]) -> tuple[dict[str, Dataset], dict[str, CognivalError]]:
    """Read the data sets, and apart from them the damaged ones, which must not stop other work."""
    found, damaged = {}, {}
    for name in store.names():
        try:
            found[name] = store.read(name)[0]
        except CognivalError as error:
            damaged[name] = error
    return found, damaged


def save_dataset(
    store: Store[Dataset], name: str, sources: list[tuple[Source, str]], made_for: str | None = None
) -> None:
    """Store sources, each with its fingerprint, in place of the data set `name`."""
    import numpy as np

    first = sources[0][0]
    members = [
        Member(
            name + source.name.removeprefix(source.dataset),
            source.participant,
            source.scan.volumes if source.scan else int(source.is_measured.sum()),
            len(source.columns),
            mark,
        )
        for source, mark in sources
    ]
    dataset = Dataset(
        modality=first.modality,
        members=members,
        shared_columns=all(source.shared_columns for source, _ in sources),
        about=first.about,
        made_for=made_for,
        reading=READING,
    )
    claimed = {checked_name("a source", one) for one in (name, *dataset.names)}
    claimed |= {name + MEAN_SUFFIX} if first.participant else set()
    with store.lock, store.stage() as folder:
        for other, there in readable_datasets(store)[0].items():
            theirs = {other, *there.names} | (
                {other + MEAN_SUFFIX} if there.members[0].participant else set()
            )
            if other != name and (clash := claimed & theirs):
                raise CognivalError(
                    f"The name {min(clash)} is taken by {other}. Choose another with source=."
                )
        for index, (source, _) in enumerate(sources):
            facts = (source.joint, source.story_order, list(source.covariates), source.about, source.notes)
            labels = _Labels(
                source.columns,
                source.words,
                source.items,
                source.groups,
                *facts,
                source.keys,
                source.shared_order,
            )
            labels.ceilings, labels.sensors = source.ceilings, source.sensors
            labels.grid, labels.scan = source.grid, source.scan
            if order := source.file_order:
                labels.file_size, labels.file_rows = order.size, len(order.file_rows)
                np.save(
                    folder / f"{index}.order.npy", np.array([order.file_rows, order.source_rows], np.int32)
                )
            write_json(folder / f"{index}.json", labels)
            np.save(folder / f"{index}.npy", source.values)
            if source.covariates:
                np.save(folder / f"{index}.covariates.npy", np.array(list(source.covariates.values())))
            files = [
                folder / f"{index}.{ending}" for ending in ("json", "npy", "covariates.npy", "order.npy")
            ]
            members[index].checksums = {file.name: file_crc32(file) for file in files if file.exists()}
        store.commit(name, dataset, folder)


def load_member(name: str, dataset: Dataset, folder: Path, index: int) -> Source:
    """Open one source of a data set, after verifying its files."""
    from cognival.core.source import Source

    labels = read_labels(folder, index, _Labels)
    _verify(dataset.members[index], folder)
    rows = len(labels.words)
    covariates = {}
    if labels.covariates:
        numbers = _mapped(folder / f"{index}.covariates.npy", (len(labels.covariates), rows))
        covariates = dict(zip(labels.covariates, numbers, strict=True))
    order = None
    if labels.file_size is not None:
        order = FileOrder(labels.file_size, *_mapped(folder / f"{index}.order.npy", (2, labels.file_rows)))
    return Source(
        name=dataset.members[index].name,
        dataset=name,
        modality=dataset.modality,
        words=labels.words,
        columns=labels.columns,
        values=_mapped(
            folder / f"{index}.npy", (labels.scan.volumes if labels.scan else rows, len(labels.columns))
        ),
        joint=labels.joint,
        items=labels.items,
        groups=labels.groups,
        story_order=labels.story_order,
        participant=dataset.members[index].participant,
        shared_columns=dataset.shared_columns,
        covariates=covariates,
        about=labels.about,
        notes=labels.notes,
        keys=labels.keys,
        file_order=order,
        shared_order=labels.shared_order,
        ceilings=labels.ceilings,
        sensors=labels.sensors,
        grid=labels.grid,
        scan=labels.scan,
    )


def is_intact(dataset: Dataset, folder: Path) -> bool:
    """Say whether every file of a data set still has its checksum."""
    try:
        for member in dataset.members:
            _verify(member, folder)
    except CognivalError:
        return False
    return True


def _verify(member: Member, folder: Path) -> None:
    """Raise if a file of this source lacks its checksum."""
    for name, checksum in member.checksums.items():
        try:
            if file_crc32(folder / name) != checksum:
                raise _damaged(folder / name, "it has changed since it was imported")
        except FileNotFoundError:
            raise _damaged(folder / name, "it is missing") from None


def read_labels[C: "Columns"](folder: Path, index: int, kind: type[C]) -> C:
    try:
        return read_json(folder / f"{index}.json", kind)
    except FileNotFoundError as error:
        raise _damaged(Path(error.filename), "it is missing") from None


def _mapped(path: Path, shape: tuple[int, int]) -> np.ndarray:
    """Map a stored array into memory, and check its shape."""
    import numpy as np

    try:
        values = np.asarray(np.load(path, mmap_mode="r"))
    except NPY_DAMAGE as error:
        raise _damaged(path, error) from None
    if values.shape != shape:
        raise _damaged(path, f"its shape is {values.shape}, not {shape}")
    return values


def _damaged(path: Path, cause: object) -> CognivalError:
    return CognivalError(f"{path} is damaged: {cause}. Import the source again with force=True.")
