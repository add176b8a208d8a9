"""JSON files in other people's formats. Python's parser is used because they hold `-Infinity`."""

import gzip
import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

import msgspec

from cognival.core.errors import CognivalError
from cognival.core.names import plain_name
from cognival.io.archives import unpacked_text

MAX_BYTES = 2**30
TABLE_ENDINGS = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")


def is_table(path: Path) -> bool:
    """Say whether data that may come as JSON or as a table is a table."""
    return plain_name(path).lower().endswith(TABLE_ENDINGS)


def load_json(path: Path) -> Any:
    return _parsed(unpacked_text(path, limit=MAX_BYTES), path)


def load_json_objects(path: Path) -> list[dict[str, Any]]:
    """Read the objects of a file that has one on each line, or one list of them."""
    text = unpacked_text(path, limit=MAX_BYTES)
    if text.lstrip().startswith("["):
        return checked(_parsed(text, path), list[dict[str, Any]], path)
    # Unlike splitlines, this leaves alone the separators that JSON allows inside a text.
    lines = ((f"{path}, line {number},", line) for number, line in enumerate(re.split("\r\n?|\n", text), 1))
    return [checked(_parsed(line, where), dict, where) for where, line in lines if line.strip()]


def _parsed(text: str, where: object) -> Any:
    try:
        content = json.loads(text, object_pairs_hook=_without_repeats)
        if "\\ud" in text.lower():
            json.dumps(content, ensure_ascii=False).encode()  # Half a surrogate pair is no text.
    except (ValueError, RecursionError) as error:
        raise CognivalError(f"{where} is not valid JSON: {error}") from None
    return content


def checked[T](content: Any, kind: type[T], where: object) -> T:
    """Convert `content` to the given type, or raise an error that starts with `where`."""
    try:
        return msgspec.convert(content, kind, strict=False)
    except msgspec.ValidationError as error:
        raise CognivalError(f"{where}: {error}.") from None


def json_bytes(content: Any, zipped: bool = False) -> bytes:
    """Lay content out as a JSON file, which is the same bytes each time."""
    data = json.dumps(msgspec.to_builtins(content), indent=None if zipped else 1).encode()
    return gzip.compress(data, 6, mtime=0) if zipped else data + b"\n"


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(content := dict(pairs)) < len(pairs):
        raise ValueError(f"the key '{Counter(key for key, _ in pairs).most_common(1)[0][0]}' occurs twice")
    return content
