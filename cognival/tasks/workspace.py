"""What a task may ask of its surroundings: a cache, public data and embeddings."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import msgspec

from cognival.data.downloads import fetch, is_address
from cognival.data.embedding import Embedding
from cognival.errors import unknown_name
from cognival.files import RESOURCES
from cognival.parameters import Help

EMBEDDINGS = Help("Imported names, catalogue names, files or hf: models.", complete="embeddings")
Embeddings = Annotated[list[str], EMBEDDINGS]
OptionalEmbeddings = Annotated[list[str] | None, EMBEDDINGS]


class Entry(msgspec.Struct, forbid_unknown_fields=True):
    """A data set in resources/tasks.json."""

    task: str
    description: str
    citation: str
    licence: str
    files: dict[str, str]
    """Each file's pinned address, and its sha256."""


@dataclass(frozen=True)
class Data:
    name: str
    """The catalogue name, or the file's name without its extensions."""
    path: Path
    """A file; for a set of several files, their folder."""
    citation: str | None = None


@dataclass(frozen=True)
class Workspace:
    cache: Path
    """For what can be computed again, such as the scores of an interrupted run."""
    downloads: Path
    open_embeddings: Callable[[list[str]], list[Embedding]]
    """Opens what `embeddings=` names, importing it if need be."""

    def data(self, reference: str | Path, task: str) -> Data:
        """A local file or folder, else one of the task's sets in the catalogue, else an address."""
        text = str(reference)
        if is_address(text):
            path = fetch(text, self.downloads)
            return Data(_stem(path), path)
        if (path := Path(text).expanduser()).exists():
            return Data(_stem(path.absolute()), path)
        entries = {name: entry for name, entry in catalogue().items() if entry.task == task}
        if (name := text.lower()) not in entries:
            raise unknown_name("data set", text, entries, "There is no such file either.")
        entry = entries[name]
        paths = [fetch(address, self.downloads / name, sha256) for address, sha256 in entry.files.items()]
        return Data(name, paths[0] if len(paths) == 1 else paths[0].parent, entry.citation)


@cache
def catalogue() -> dict[str, Entry]:
    return msgspec.json.decode((files(RESOURCES) / "tasks.json").read_bytes(), type=dict[str, Entry])


def _stem(path: Path) -> str:
    return path.name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem
