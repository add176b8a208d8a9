"""Per-item records on disk. Each is a zip of .npy arrays and one JSON member."""

import io
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from cognival.core.errors import CognivalError
from cognival.core.files import FORMAT, atomic_write, digest, read_json, write_json
from cognival.core.scores import Record, Result, Scores

DETAILS = "details.json"


def write_record(path: Path, record: Record, durable: bool = True) -> None:
    """Store a record, whole or not at all."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(DETAILS, msgspec.json.encode({"format": FORMAT, **record.details}))
        for name, array in record.arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    with atomic_write(path, durable) as file:
        file.write(content.getbuffer())


def read_record(path: Path) -> Record:
    """Open a record. Each member is decoded, and its checksum verified, when it is first used."""

    def guarded(read: Callable[[], Any]) -> Any:
        try:
            return read()
        except (FileNotFoundError, zipfile.BadZipFile, KeyError, ValueError) as error:
            raise CognivalError(
                f"{path} is missing or damaged ({error}). `run force=True` computes it again."
            ) from None

    archive = cache(lambda: guarded(lambda: zipfile.ZipFile(io.BytesIO(path.read_bytes()))))
    names = cache(lambda: [name.removesuffix(".npy") for name in archive().namelist() if name != DETAILS])

    def array(name: str) -> np.ndarray:
        return guarded(lambda: _decode_array(archive().read(f"{name}.npy")))

    details = cache(lambda: guarded(lambda: msgspec.json.decode(archive().read(DETAILS))))
    return Record(_Lazy(names, cache(array)), _Lazy(details, lambda name: details()[name]))


def _decode_array(content: bytes) -> np.ndarray:
    """Read a .npy file of version 1, which NumPy writes for any array without named fields."""
    start = 10 + int.from_bytes(content[8:10], "little")
    shape, is_by_column, dtype = _header(content[8:start])
    values = np.frombuffer(content, dtype, offset=start).copy()
    return values.reshape(shape, order="F" if is_by_column else "C")


@lru_cache(maxsize=1024)
def _header(content: bytes) -> tuple[tuple[int, ...], bool, np.dtype]:
    """Parse a header. That takes longer than reading a record's array, and most records share theirs."""
    return np.lib.format.read_array_header_1_0(io.BytesIO(content))


def is_intact(path: Path) -> bool:
    """Say whether a record exists and has its checksums."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile:
        return False


@dataclass(frozen=True)
class ScoreStore:
    """Keeps each record under the hash of its content, which no later run can change."""

    records: Path
    index: Path
    """Remembers which result a piece of work gave, so that it need not be scored again."""

    def keep(self, scores: Scores, key: str | None = None) -> Scores:
        """Store the record, unless there is none or it is stored. With a `key`, `find` gives the scores."""
        result, record = scores
        if result.record or not record.arrays:
            return scores
        name = digest(list(record.arrays), *record.arrays.values(), dict(record.details))
        result = msgspec.structs.replace(result, record=name)
        write_record(self._path(result), record)
        if key:
            write_json(self.index / f"{key}.json", result, durable=False)
        return Scores(result, self.record(result))

    def find(self, key: str) -> Scores | None:
        """Return the scores that were kept under this key, if they are still there."""
        with suppress(FileNotFoundError, CognivalError):
            result = read_json(self.index / f"{key}.json", Result)
            if self._path(result).exists():
                return Scores(result, self.record(result))
        return None

    def record(self, result: Result) -> Record:
        """Open the record of a stored result."""
        return read_record(self._path(result))

    def _path(self, result: Result) -> Path:
        return self.records / f"{result.record}.npz"


class _Lazy(Mapping[str, Any]):
    """A mapping whose values are loaded when they are asked for."""

    def __init__(self, names: Callable[[], Any], load: Callable[[str], Any]) -> None:
        self._names, self._load = names, load

    def __getitem__(self, name: str) -> Any:
        if name not in self._names():
            raise KeyError(name)
        return self._load(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names()

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def __len__(self) -> int:
        return len(self._names())
