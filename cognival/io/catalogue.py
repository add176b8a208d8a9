"""The catalogue lists the public embeddings, sources and task data that can be fetched by name.

Its entries are in resources/embeddings.json, sources.json and tasks.json.
"""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path, PurePath
from typing import Any, cast

import msgspec

from cognival.core.errors import CognivalError
from cognival.core.files import RESOURCES
from cognival.core.options import Modality
from cognival.core.progress import note
from cognival.io.data_folder import data_folder
from cognival.io.downloads import GIT_BLOB, earlier_download, fetch

DEFAULT_VOXELS = 1000
COMPRESSED = r"(\.gz|\.bz2|\.xz)?"


class Mirror(msgspec.Struct, forbid_unknown_fields=True):
    """A mirror is one place that serves an entry's files. Two may pack the same data in different bytes."""

    address: str
    """A file's own address or, if it ends in a slash, that of the folder in which the files' paths start."""
    checksums: dict[str, str] = {}
    """By file name, the sha256, or `git-blob:` and Git's hash where only that is known."""

    def address_of(self, path: str) -> str:
        return self.address + path if self.address.endswith("/") else self.address


class Listed(msgspec.Struct, kw_only=True, forbid_unknown_fields=True, dict=True, eq=False):
    """Every entry says whom to credit, on what terms, and where its files are."""

    citation: str
    licence: str
    mirrors: list[Mirror] = []
    unpacked: dict[str, str] = {}
    """By the name of a gzipped file, the sha256 of its content, by which `data=` knows it in any packing."""

    def addresses(self, path: str) -> list[str]:
        return [mirror.address_of(path) for mirror in self.mirrors]

    def fetch(self, path: str, downloads: Path) -> tuple[Path, str]:
        """Get one of the entry's files, and say its address.

        It comes from the folder of `data=` if there is one, else from the first mirror that gives it whole.
        """
        name = PurePath(path).name
        checksums = {one.address_of(path): one.checksums.get(name) for one in self.mirrors}
        # What was downloaded before, from whichever mirror, spares the others.
        addresses = sorted(checksums, key=lambda address: not earlier_download(address, downloads))
        if folder := data_folder.get():
            known = [checksum for checksum in (*checksums.values(), self.unpacked.get(name)) if checksum]
            if copy := folder.copy_of(name, known, downloads):
                return copy, self.addresses(path)[0]
            if not earlier_download(addresses[0], downloads):
                raise folder.lacking(name, addresses[0])
        *others, last = addresses
        for address in others:
            try:
                return fetch(address, downloads, checksums[address]), address
            except CognivalError as error:
                note(f"{error} Trying another copy.")
        return fetch(last, downloads, checksums[last]), last


class ListedEmbedding(Listed, kw_only=True):
    """A listed embedding is a file on its mirrors, a `model` on the hub, or only `advice`."""

    dimensions: int
    path: str = ""
    member: str | None = None
    """The vectors' file inside that archive."""
    model: str | None = None
    advice: str | None = None
    """What to do instead, where there is nothing to download."""


class ListedTaskData(Listed, kw_only=True):
    """Listed task data is a set of files for one behavioural task."""

    task: str
    description: str
    folders: dict[str, str] = {}
    """By the ending of a file's name, its folder on the mirrors, where the files lie in several."""

    @property
    def paths(self) -> list[str]:
        """Return the paths of its files, each of which has a checksum."""
        return [
            next((folder for ending, folder in self.folders.items() if name.endswith(ending)), "") + name
            for name in self.mirrors[0].checksums
        ]


class ListedSource(Listed, kw_only=True):
    """A listed source is one set of human data. Without mirrors, it is among cognival's own resources."""

    name: str
    description: str
    cognival: bool = False
    """Whether it is in the CogniVal archive."""
    path: str
    """It may hold {participant} and {voxels}."""
    participants: list[str] = []
    shared_columns: bool = True
    signature: list[str] = []
    """Columns by which its table is known under any file name."""
    options: dict[str, Any] = {}
    """The `SourceOptions` with which it is read."""
    ceilings: dict[str, float] = {}
    """By column, the published noise ceiling, as a correlation."""

    @property
    def modality(self) -> Modality:
        return cast(Modality, self.name.partition("_")[0])

    def files(self, voxels: int | None) -> list[KnownFile]:
        """Return each participant's file, or the only one."""
        count = (voxels or DEFAULT_VOXELS) if "{voxels}" in self.path else None
        return [KnownFile(self, participant, count) for participant in self.participants or [""]]

    def match(self, file_name: str) -> KnownFile | None:
        """Return the file that has this name, compressed or not."""
        if not (found := self._pattern.fullmatch(file_name)):
            return None
        voxels = found.groupdict().get("voxels")
        return KnownFile(self, found.groupdict().get("participant", ""), int(voxels) if voxels else None)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        pattern = re.escape(PurePath(self.path).name).replace(r"\{voxels\}", r"(?P<voxels>\d{1,9})")
        participants = "|".join(map(re.escape, self.participants))
        return re.compile(
            pattern.replace(r"\{participant\}", f"(?P<participant>{participants})") + COMPRESSED
        )


@dataclass(frozen=True)
class KnownFile:
    """A known file is one table of a listed source."""

    entry: ListedSource
    participant: str
    voxels: int | None

    @property
    def path(self) -> str:
        return self.entry.path.format(participant=self.participant, voxels=self.voxels)

    @property
    def sha256s(self) -> set[str]:
        """Return the sha256 that each mirror's copy has, where it is known."""
        known = (mirror.checksums.get(PurePath(self.path).name) for mirror in self.entry.mirrors)
        return {checksum for checksum in known if checksum and not checksum.startswith(GIT_BLOB)}

    @property
    def label(self) -> str | None:
        """Return the participant's label. The original CogniVal numbers its participants from 0."""
        if self.participant and self.entry.cognival:
            return str(self.entry.participants.index(self.participant))
        return self.participant or None

    @property
    def source(self) -> str:
        return f"{self.entry.name}-{self.label}" if self.label else self.entry.name


class Catalogue(msgspec.Struct, forbid_unknown_fields=True):
    """The catalogue holds every entry."""

    embeddings: dict[str, ListedEmbedding]
    task_data: dict[str, ListedTaskData]
    sources: list[ListedSource]
    archive: str
    """The address of the official archive of the CogniVal sources."""


def resource(path: str) -> Path:
    return Path(str(files(RESOURCES) / path))


@cache
def catalogue() -> Catalogue:
    """Read the catalogue, once."""
    embeddings, task_data, sources = (
        msgspec.json.decode(resource(f"{name}.json").read_bytes())
        for name in ("embeddings", "tasks", "sources")
    )
    return msgspec.convert({"embeddings": embeddings, "task_data": task_data, **sources}, Catalogue)


def entries_by_name() -> dict[str, ListedSource]:
    """Return each listed source under its own name and under those of its participants."""
    sources = catalogue().sources
    return {entry.name: entry for entry in sources} | {
        file.source: entry for entry in sources for file in entry.files(None)
    }


def by_checksum(sha256: str) -> list[KnownFile]:
    """Find the listed sources' files that have this checksum."""
    found = (
        entry.match(name)
        for entry in catalogue().sources
        for mirror in entry.mirrors
        for name, known in mirror.checksums.items()
        if known == sha256
    )
    return list(dict.fromkeys(filter(None, found)))


def by_name(path: PurePath, entries: list[ListedSource]) -> list[KnownFile]:
    """Find what a file may be. Where two modalities share its name, a folder that names one decides."""
    found = [file for entry in entries if (file := entry.match(path.name))]
    for folder in path.parents[:2]:
        if inside := [file for file in found if folder.name.lower()[:3] == file.entry.modality[:3]]:
            return inside
    return found
