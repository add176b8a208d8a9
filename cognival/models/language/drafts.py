"""This module keeps an unfinished extraction on disk, so that it goes on after a kill."""

import math
import shutil
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np

from cognival.core.errors import CognivalError
from cognival.core.files import NPY_DAMAGE, read_json, write_json


class _Progress(msgspec.Struct):
    """This lists the batches that are done."""

    done: list[int]


class Draft:
    """A draft is a folder of arrays, with the numbers of the batches that are in them.

    A batch may be half written when the process dies, so writing it again must give the same arrays.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self._progress = folder, folder / "progress.json"
        self.arrays: dict[str, np.memmap] = {}
        self.done: set[int] = set()
        with suppress(OSError, CognivalError):
            self.done = set(read_json(self._progress, _Progress).done)

    def open(self, name: str, shape: tuple[int, ...]) -> np.ndarray:
        """Map the float32 array of this name. If it is absent or damaged, the draft starts from zeros."""
        path = self._folder / f"{name}.npy"
        with suppress(*NPY_DAMAGE):
            if self.done and np.load(path, mmap_mode="r").shape == shape:
                return self.arrays.setdefault(name, np.load(path, mmap_mode="r+"))
        self.done.clear()
        self._progress.unlink(missing_ok=True)
        self._folder.mkdir(parents=True, exist_ok=True)
        # A disk that fills under a memory map kills the process, so look first.
        if (size := 4 * math.prod(shape)) > shutil.disk_usage(self._folder).free:
            raise CognivalError(
                f"The vectors need {size / 1e9:.2f} GB, more than is free in {self._folder.parent}."
            )
        return self.arrays.setdefault(name, np.lib.format.open_memmap(path, "w+", np.float32, shape))

    def save(self) -> None:
        """Record which batches are done, once they are on the disk."""
        for array in self.arrays.values():
            array.flush()
        write_json(self._progress, _Progress(sorted(self.done)), durable=False)

    def publish(self, name: str, path: Path) -> None:
        """Move one finished array to its place, and remove the rest.

        It need not be on the disk yet: if it never gets there, its checksum has it made again.
        """
        del self.arrays[name]
        (self._folder / f"{name}.npy").replace(path)
        self.discard()

    def discard(self) -> None:
        self.arrays.clear()
        shutil.rmtree(self._folder, ignore_errors=True)
