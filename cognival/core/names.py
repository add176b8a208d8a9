"""Names and counts, as they stand in file names and in messages."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from pathlib import PurePath

from cognival.core.errors import CognivalError, listed
from cognival.core.files import digest

SHUFFLED, COLUMN, ROWS = "shuffled:", "column:", "rows:"
MAX_NAME = 120
NAME = re.compile(r"\w[\w.+@-]*")
LONGEST_STEM = 60
COMPRESSIONS = (".gz", ".bz2", ".xz")


def is_name(name: str) -> bool:
    """Say whether a name is safe as a file name, and can be typed without quotes."""
    return bool(NAME.fullmatch(name)) and len(name.encode()) <= MAX_NAME and name.lower() != "all"


def checked_name(kind: str, name: str) -> str:
    """Return the name, or raise if it cannot name a stored thing of this kind."""
    if not is_name(name):
        raise CognivalError(
            f"'{name}' cannot name {kind}. Use up to {MAX_NAME} letters, digits and _ . + @ -, "
            "starting with a letter or digit, and not 'all'."
        )
    return name


def safe_name(text: str, most_bytes: int | None = None, filler: str = "_") -> str:
    """Make any text safe as part of a file name, and cut it to its first `most_bytes`."""
    return re.sub(r"[^\w.+@-]+", filler, text).encode()[:most_bytes].decode(errors="ignore")


def file_stem(name: str) -> str:
    """Name a file after a system. A long name keeps its end, where a folder's checkpoints differ."""
    safe = safe_name(name)
    return safe if len(safe) <= LONGEST_STEM else f"{digest(name)[:8]}_{safe[-50:]}"


def plain_name(path: PurePath) -> str:
    """Return a file's name without the ending of its compression."""
    return path.stem if path.suffix.lower() in COMPRESSIONS else path.name


def ascii_name(name: str) -> str:
    """Spell a system or task as LEVANTE does in its paths."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def distinct_names(names: Sequence[str], paths: Sequence[object]) -> list[str]:
    """Tell files of the same name apart by their paths."""
    return [str(path) if names.count(name) > 1 else name for name, path in zip(names, paths, strict=True)]


def counted(number: int, one: str, many: str = "") -> str:
    """Write a number with its noun, as in `1 text` and `1,200 texts`."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def as_typed(value: object) -> str:
    """Write a setting's value as it is typed."""
    return f"[{', '.join(map(as_typed, value))}]" if isinstance(value, list) else str(value)


def listed_counts(counts: Mapping[str, int]) -> str:
    """Write the counts that are not zero after their names, as in `TRT 12, FFD 3`."""
    return listed([f"{name} {number:,}" for name, number in counts.items() if number], 20)


def path_shortener(origins: Mapping[str, str]) -> Callable[[str], str]:
    """Make a function that names files in a text without their folders, which a report must not show.

    `origins` maps each file, as the text writes it, to the path or address that the user knows. Files of one
    name keep as many folders as tell them apart.
    """
    paths = {written: PurePath(origin.partition("?")[0]) for written, origin in origins.items()}
    ends = _distinct_ends(set(paths.values()))
    short = {written: ends[path] for written, path in paths.items()}
    # A text may name another file of the same folder.
    folders = (PurePath(written).parent for written in origins)
    short |= {f"{folder}/": "" for folder in folders if folder.is_absolute() and folder.name}
    pattern = re.compile("|".join(map(re.escape, sorted(short, key=len, reverse=True))))
    return lambda text: pattern.sub(lambda found: short[found[0]], text)


def _distinct_ends(paths: set[PurePath]) -> dict[PurePath, str]:
    """Give each path its last parts: as few as no other path ends with."""
    ends: dict[PurePath, str] = {}
    for length in count(1):
        tried = {path: str(PurePath(*path.parts[-length:])) for path in paths - set(ends)}
        uses = Counter(tried.values())
        ends |= {path: end for path, end in tried.items() if uses[end] == 1}
        if len(ends) == len(paths):
            break
    return ends
