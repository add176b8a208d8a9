"""Reads compressed files and archive members, within limits. A kind is known by its first bytes."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from cognival.core.errors import CognivalError, listed, unknown_name
from cognival.core.progress import Advance, bar
from cognival.io.text import MAX_BYTES, decode

MAX_UNPACKED = 64 * 2**30
MAX_RATIO = 200
ANY_RATIO_UP_TO = 32 * 2**20
MAX_MEMBERS = 100_000

ZIP_START = b"PK\x03\x04"
DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)

Member = tuple[int, Callable[[], Any]]
"""Its unpacked size, and how to open it."""


def is_archive(path: Path) -> bool:
    """Say whether this is a zip or tar of files. A workbook or an .npz is one file, though a zip."""
    with _archive(path) as files:
        return files is not None


def members(path: Path) -> list[str]:
    """List an archive's regular files, without what macOS adds. Any other file has none."""
    with _archive(path) as files:
        return list(files or ())


@contextmanager
def open_file(
    path: Path, member: str | None = None, *, limit: int = MAX_UNPACKED, progress: str | None = None
) -> Iterator[io.BufferedReader]:
    """Open the unpacked bytes of a file, or of one member of an archive, as a stream that cannot seek.

    `member` may leave out its folders, and may be left out if there is one. `progress` labels a bar.
    """
    with ExitStack() as stack:
        files = stack.enter_context(_archive(path, limit))
        if files is None and member is not None:
            raise CognivalError(f"{path} is not a zip or tar archive, so member= does not apply.")
        whole: Member = (path.stat().st_size, partial(path.open, "rb"))
        size, opener = whole if files is None else files[find_member(path, list(files), member)]
        advance = stack.enter_context(bar(progress, size)) if progress else None
        packed = _guarded(stack.enter_context(_open_member(path, opener)), path, limit, advance)
        yield stack.enter_context(_decompressed(packed, path, limit))


def unpacked_text(path: Path, origin: str = "", limit: int = MAX_BYTES) -> str:
    """Read a whole file, which may be compressed, as text. `origin` names it if it is no text."""
    with open_file(path, limit=limit) as file:
        return decode(file.read(), origin or path)


def unpack(path: Path, folder: Path, wanted: Callable[[str], object] = bool) -> list[Path]:
    """Write an archive's wanted members under `folder`. No name leads outside it, and links are left out."""
    written = []
    with _archive(path) as files:
        for name, (_, opener) in (files or {}).items():
            if not wanted(name):
                continue
            written.append(folder / name)
            written[-1].parent.mkdir(parents=True, exist_ok=True)
            with _open_member(path, opener) as source, written[-1].open("wb") as target:
                shutil.copyfileobj(_guarded(source, path, MAX_UNPACKED), target)
    return written


def find_member(path: Path, names: list[str], member: str | None) -> str:
    """Find the one name that `member` stands for, with or without its folders."""
    if member in names:
        return member
    matches = [name for name in names if member is None or name.endswith(f"/{member}")]
    if len(matches) == 1:
        return matches[0]
    if not names:
        raise CognivalError(f"{path} holds no files.")
    if not matches:
        raise unknown_name(f"member of {path.name}:", str(member), names)
    raise CognivalError(f"{path} holds several files. Choose one with member=: {listed(matches)}")


def check_unpacked_size(path: Path, size: int, limit: int = MAX_UNPACKED, packed: int | None = None) -> None:
    """Raise if `size` is too much to come from `packed` bytes, by default the whole file."""
    if size > limit:
        raise CognivalError(f"{path} holds more than the limit of {limit / 2**30:.3g} GiB.")
    if size > ANY_RATIO_UP_TO and size > MAX_RATIO * min(packed or size, path.stat().st_size):
        raise CognivalError(
            f"{path} unpacks to more than the limit of {MAX_RATIO} times its size. "
            "If that is expected, unpack it first."
        )


@contextmanager
def _archive(path: Path, limit: int = MAX_UNPACKED) -> Iterator[dict[str, Member] | None]:
    """Open a zip or tar and give its members, or None for any other file."""
    if not path.is_file():
        raise CognivalError(f"{path} is not a file." if path.exists() else f"There is no file {path}.")
    with ExitStack() as stack:
        with _decompressed(stack.enter_context(path.open("rb")), path, limit) as stream:
            is_compressed = isinstance(stream.raw, _Guard)
            start = stream.read(512)
        with _reporting_damage(path):
            if start.startswith(ZIP_START) and not is_compressed:
                files = _zip_members(path, stack.enter_context(zipfile.ZipFile(path)), limit)
            elif start[257:265] in (b"ustar\x0000", b"ustar  \0"):
                files = _tar_members(path, stack.enter_context(tarfile.open(path)), limit)
            else:
                files = None
        yield files


def _zip_members(path: Path, archive: zipfile.ZipFile, limit: int) -> dict[str, Member] | None:
    """List a zip's files, or give None if the zip is one document."""
    names = archive.namelist()
    check_unpacked_size(path, sum(info.file_size for info in archive.infolist()), limit)
    is_document = "[Content_Types].xml" in names or {"mimetype", "content.xml"} <= set(names)
    if is_document or all(name.endswith(".npy") for name in names):
        return None
    files = [info for info in archive.infolist() if not info.filename.endswith("/")]
    return _by_safe_name({info.filename: (info.file_size, partial(archive.open, info)) for info in files})


def _tar_members(path: Path, archive: tarfile.TarFile, limit: int) -> dict[str, Member]:
    """List a tar's regular files, checking the limits on the way."""
    files: dict[str, Member] = {}
    total = 0
    for count, info in enumerate(archive):
        total += info.size
        check_unpacked_size(path, total, limit)
        if count >= MAX_MEMBERS:
            raise CognivalError(f"{path} holds more than the limit of {MAX_MEMBERS:,} files.")
        if info.isfile():
            files[info.name] = (info.size, partial(archive.extractfile, info))
    return _by_safe_name(files)


def _by_safe_name(files: dict[str, Member]) -> dict[str, Member]:
    """Strip each name of what could lead out of a folder: a root, a drive and `..`."""
    safe = {}
    for name, member in files.items():
        parts = [part for part in re.split(r"[/\\:]", name) if part not in ("", ".", "..")]
        if parts and "__MACOSX" not in parts and not parts[-1].startswith(("._", ".DS_Store")):
            safe[str(PurePosixPath(*parts))] = member
    return safe


def _open_member(path: Path, opener: Callable[[], Any]) -> IO[bytes]:
    with _reporting_damage(path):
        return opener()


def _decompressed(stream: io.BufferedReader, path: Path, limit: int) -> io.BufferedReader:
    for start, opener in DECOMPRESSORS.items():
        if re.match(start, stream.peek(10)):
            return _guarded(opener(stream), path, limit, packed=stream.raw)
    return stream


@contextmanager
def _reporting_damage(path: Path) -> Iterator[None]:
    """Turn what the libraries raise for a broken archive into a message that names the file."""
    try:
        yield
    except (*DAMAGE, ValueError) as error:
        raise CognivalError(f"{path} is damaged or cut short: {error}") from None
    except RuntimeError as error:  # zipfile's word for a password, or a method that it lacks
        raise CognivalError(f"{path} cannot be unpacked here ({error}). Unpack it first.") from None


def _guarded(
    stream: Any, path: Path, limit: int, advance: Advance | None = None, packed: Any = None
) -> io.BufferedReader:
    return io.BufferedReader(_Guard(stream, path, limit, advance, packed), 2**16)


@dataclass(eq=False)
class _Guard(io.RawIOBase):
    """A guard counts a stream's bytes against the limits, and names the file when it is damaged."""

    stream: Any
    path: Path
    limit: int
    advance: Advance | None
    packed: io.RawIOBase | None
    """What `stream` decompresses. Its position shows an excessive ratio early."""
    count: int = 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self.count

    def readinto(self, buffer: Any) -> int:
        with _reporting_damage(self.path):
            count = self.stream.readinto(buffer)
        self.count += count
        check_unpacked_size(self.path, self.count, self.limit, self.packed.tell() if self.packed else None)
        if self.advance:
            self.advance(count)
        return count
