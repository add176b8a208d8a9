"""Stored files: written whole or not at all, and read with a check of their format version."""

import csv
import hashlib
import io
import mmap
import os
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import msgspec

from cognival.core.errors import CognivalError

FORMAT = 2
RESOURCES = "cognival.resources"
BIG_ARRAY = 2**22
"""An array with more cells is hashed in the order in which it lies in memory, which spares a copy."""
ABANDONED_SECONDS = 3600
NPY_DAMAGE = (OSError, ValueError, EOFError, SyntaxError, TypeError, OverflowError, TokenError)
"""What reading a damaged .npy file raises. NumPy hands its header to Python's own parser."""
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextmanager
def atomic_write(path: Path, durable: bool = True) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path` only once it is complete.

    What can be computed again need not be `durable`, which waits for the disk in case the power fails.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(path.parent)
    partial = path.with_name(f".cognival-{uuid.uuid4().hex}.part")
    try:
        with partial.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            partial.unlink()


@cache
def _remove_abandoned(folder: Path) -> None:
    """Remove what killed processes left. It is done once, because a folder may hold many files."""
    for partial in folder.glob(".cognival-*.part"):
        with suppress(OSError):
            if time.time() - partial.stat().st_mtime > ABANDONED_SECONDS:
                partial.unlink()


def write_json(path: Path, content: Any, durable: bool = True) -> None:
    """Store a struct, dataclass or dict as readable JSON, with the format version."""
    encoded = msgspec.json.encode({"format": FORMAT, **msgspec.to_builtins(content)})
    with atomic_write(path, durable) as file:
        file.write(msgspec.json.format(encoded, indent=2) + b"\n")


def read_json[T](path: Path, kind: type[T]) -> T:
    """Read what `write_json` stored. A fault is reported with the file and the field."""
    try:
        content = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=dict)
        version = content.pop("format", None)
        if not isinstance(version, int):
            raise CognivalError(f"{path} is damaged: the field `format` must be a whole number.")
        if version > FORMAT:
            raise CognivalError(
                f"{path} comes from a newer cognival (its `format` is {version}; this one reads {FORMAT}). "
                "Upgrade cognival to open it."
            )
        return msgspec.convert(content, kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise CognivalError(f"{path} is damaged: {error}") from None


def digest(*parts: Any) -> str:
    """Hash NumPy arrays and anything that JSON can hold, with arrays inside it too."""
    hasher = hashlib.sha256()
    for part in parts:
        if hasattr(part, "flags"):
            hasher.update(f"{part.dtype.str}{part.shape}".encode())
            by_column = part.flags.f_contiguous and not part.flags.c_contiguous and part.size > BIG_ARRAY
            hasher.update(part.ravel("F" if by_column else "C").data)
        else:
            hasher.update(msgspec.json.encode([part], order="deterministic", enc_hook=_inner_array))
    return hasher.hexdigest()[:32]


def _inner_array(value: Any) -> str:
    if not hasattr(value, "flags"):
        raise NotImplementedError(f"{type(value).__name__} cannot be hashed")
    return digest(value)


def release_pages(array: Any) -> None:
    """Give back the memory that reading a mapped array took. It is read from its file again when needed."""
    while hasattr(array, "base"):
        array = array.base
    if isinstance(array, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        array.madvise(mmap.MADV_DONTNEED)


def spreadsheet_safe(value: Any) -> Any:
    """Put an apostrophe before a word such as `=1+1`, which a spreadsheet would run.

    A bin such as `-1_0` is no formula, and stays as it is.
    """
    if isinstance(value, str):
        return f"'{value}" if value.startswith(FORMULA_STARTS) and value.strip("-_.0123456789") else value
    return msgspec.json.encode(value).decode() if isinstance(value, list | dict) else value


def csv_text(table: Sequence[Mapping[str, Any]] | Mapping[str, Sequence[Any]]) -> str:
    """Write rows, or columns by name, as CSV that is safe to open in a spreadsheet."""
    if not isinstance(table, Mapping):
        names = {name: None for row in table for name in row}
        table = {name: [row.get(name) for row in table] for name in names}
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if table:
        writer.writerow(table)
    writer.writerows(zip(*map(_safe_column, table.values()), strict=True))
    return text.getvalue()


def _safe_column(cells: Sequence[Any]) -> Iterable[Any]:
    """Guard a column's cells. Numbers need no look, and each text only one."""
    kinds = set(map(type, cells))
    is_safe = kinds <= {int, float} or (kinds == {str} and all(spreadsheet_safe(c) == c for c in set(cells)))
    return cells if is_safe else map(spreadsheet_safe, cells)
