"""Keeps imported data under names. An import becomes visible in one step, or not at all.

ROOT/NAME/entry.json   the description, and which folder holds the data
ROOT/NAME/1f3a.../     the data; a new import brings a new folder, then replaces entry.json
ROOT/.staging/         imports under way, each beside a lock that its process holds
"""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import msgspec

from cognival.core.errors import CognivalError, unknown_name
from cognival.core.files import read_json, write_json
from cognival.core.names import checked_name, is_name

ENTRY = "entry.json"
READING = 4
"""The version of the rules for reading files. Raise it when a file may now be read differently."""


class _Entry[T](msgspec.Struct):
    """An entry describes an import, and names the folder with its data."""

    folder: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{32}$")]
    about: T


class Store[T]:
    """A store holds one kind of import. `kind` names one in messages, and the struct `about` describes it.

    with store.stage() as folder:
        ...  # write the data; this may take long
        with store.lock:
            ...  # check what is there now
            store.commit(name, about, folder)
    """

    def __init__(self, root: Path, kind: str, about: type[T]) -> None:
        self.root, self.kind = root, kind
        self._entry: Any = _Entry.__class_getitem__(about)  # type: ignore[attr-defined]
        self._staging = root / ".staging"

    def names(self) -> list[str]:
        return sorted(path.parent.name for path in self.root.glob(f"*/{ENTRY}"))

    def __contains__(self, name: str) -> bool:
        return is_name(name) and (self.root / name / ENTRY).exists()

    def read(self, name: str) -> tuple[T, Path]:
        """Read an entry's description, and find the folder with its data."""
        self._require(name)
        entry = read_json(self.root / name / ENTRY, self._entry)
        return entry.about, self.root / name / entry.folder

    @cached_property
    def lock(self) -> AbstractContextManager[Any]:
        """Keep other processes from changing the store. The lock is re-entrant on this object."""
        from filelock import FileLock

        self.root.mkdir(parents=True, exist_ok=True)
        return FileLock(self.root / ".lock")

    @contextmanager
    def stage(self) -> Iterator[Path]:
        """Make an empty folder to write into. Unless it is committed, it is gone afterwards."""
        from filelock import FileLock

        folder = self._staging / uuid.uuid4().hex
        in_use = FileLock(folder.with_suffix(".lock"))
        with self.lock:
            self._sweep()
            folder.mkdir(parents=True)
            in_use.acquire()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            in_use.release()
            folder.with_suffix(".lock").unlink(missing_ok=True)

    def commit(self, name: str, about: T, staged: Path) -> None:
        """Make a staged folder the data of `name`, in place of what was there."""
        place = self.root / checked_name(f"the {self.kind}", name)
        for path in filter(Path.is_file, staged.rglob("*")):
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        with self.lock:
            place.mkdir(exist_ok=True)
            staged.rename(place / staged.name)
            self.describe(name, about, staged)
            _remove_all_but(place, ENTRY, staged.name)

    def describe(self, name: str, about: T, folder: Path) -> None:
        """Replace the description alone. Hold the lock from reading `folder` until here."""
        write_json(self.root / name / ENTRY, _Entry(folder.name, about))

    def remove(self, name: str) -> None:
        with self.lock:
            self._require(name)
            (self.root / name / ENTRY).unlink()
            shutil.rmtree(self.root / name, ignore_errors=True)

    def _require(self, name: str) -> None:
        if name not in self:
            raise unknown_name(self.kind, name, self.names())

    def _sweep(self) -> None:
        """Remove what killed processes left. The system frees their locks."""
        from filelock import FileLock, Timeout

        for stem in {path.stem for path in self._staging.glob("*")}:
            with suppress(Timeout):
                with FileLock(self._staging / f"{stem}.lock", timeout=0):
                    shutil.rmtree(self._staging / stem, ignore_errors=True)
                (self._staging / f"{stem}.lock").unlink(missing_ok=True)
        for place in self.root.glob("[!.]*/"):
            if not (place / ENTRY).exists():
                shutil.rmtree(place, ignore_errors=True)
            elif len(list(place.iterdir())) > 2:
                # An entry that cannot be read keeps all its data.
                with suppress(CognivalError):
                    _remove_all_but(place, ENTRY, self.read(place.name)[1].name)


def _remove_all_but(place: Path, *kept: str) -> None:
    for path in place.iterdir():
        if path.name in kept:
            continue
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink()
