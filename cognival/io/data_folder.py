"""This module serves `data=`: it finds the catalogue's files in a folder, in place of downloading them."""

import gzip
import shutil
import zlib
from collections.abc import Callable, Collection
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property, wraps
from pathlib import Path
from typing import IO, Any, cast

from cognival.core.errors import CognivalError
from cognival.core.files import atomic_write, digest
from cognival.core.options import DataOptions
from cognival.core.parameters import checked_options
from cognival.io.downloads import GIT_BLOB, checksum_like


@dataclass
class DataFolder:
    """A data folder holds copies of public files, under any names and at any depth."""

    root: Path
    _checksums: dict[tuple[Path, bool, bool], str | None] = field(default_factory=dict)

    def copy_of(self, name: str, checksums: Collection[str], downloads: Path) -> Path | None:
        """Find the file with one of these checksums, and return it unpacked and under this name."""
        # Files of the right name come first, so that others are read only if it was renamed.
        for path in sorted(self._files, key=lambda path: not _is_named(path, name)):
            for unpacked in (True, False) if path.suffix == ".gz" else (False,):
                if found := next((one for one in checksums if self._has(path, unpacked, one)), None):
                    if path.name == name and not unpacked:
                        return path
                    copy = downloads / digest(found) / name
                    with _open(path, unpacked) as content, atomic_write(copy, durable=False) as file:
                        shutil.copyfileobj(content, file)
                    return copy
        return None

    def lacking(self, name: str, address: str) -> CognivalError:
        """Make the error for a file that is not here."""
        other = next((path for path in self._files if _is_named(path, name)), None)
        hint = f" {other} has that name, but other content." if other else ""
        return CognivalError(
            f"data={self.root} holds no copy of {name}.{hint} Get it from {address}, or leave out data=."
        )

    @cached_property
    def _files(self) -> list[Path]:
        found = (path for path in self.root.rglob("*") if ".git" not in path.parts[len(self.root.parts) :])
        return sorted(filter(Path.is_file, found))

    def _has(self, path: Path, unpacked: bool, checksum: str) -> bool:
        if (key := (path, unpacked, checksum.startswith(GIT_BLOB))) not in self._checksums:
            try:
                with _open(path, unpacked) as content:
                    self._checksums[key] = checksum_like(checksum, content)
            except OSError, EOFError, zlib.error:  # What cannot be read is no copy.
                self._checksums[key] = None
        return self._checksums[key] == checksum


data_folder: ContextVar[DataFolder | None] = ContextVar("data_folder", default=None)
"""While there is one, nothing of the catalogue is downloaded."""


def takes_data[F: Callable[..., Any]](function: F) -> F:
    """Let a function take `data=`, which then holds for all that it calls."""

    @wraps(function)
    def with_data(*arguments: Any, data: Any = None, **options: Any) -> Any:
        if data is None:
            return function(*arguments, **options)
        root = checked_options({"data": data}, DataOptions)["data"]
        if not root.is_dir():
            raise CognivalError(f"data= takes a folder, and {root} is none.")
        token = data_folder.set(DataFolder(root.absolute()))
        try:
            return function(*arguments, **options)
        finally:
            data_folder.reset(token)

    return cast(F, with_data)


def _is_named(path: Path, name: str) -> bool:
    return path.name.removesuffix(".gz") == name.removesuffix(".gz")


def _open(path: Path, unpacked: bool) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path) if unpacked else path.open("rb"))
