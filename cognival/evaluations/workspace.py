"""This module holds what a benchmark may ask for: folders, public data and further models."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from cognival.core.errors import CognivalError, unknown_name
from cognival.core.files import atomic_write
from cognival.core.names import distinct_names, plain_name
from cognival.core.records import ScoreStore
from cognival.io.catalogue import catalogue
from cognival.io.downloads import fetch, is_address
from cognival.models.base import Model


@dataclass(frozen=True)
class Data:
    """This is a data set that lies on this machine."""

    name: str
    """The catalogue name, or the file's name without its extensions."""
    path: Path
    """A file; for a set of several files, their folder."""
    citation: str | None = None


@dataclass(frozen=True)
class Workspace:
    """A workspace has the places where a benchmark works, which need not know of the user directory."""

    cache: Path
    """For what can be computed again, such as the fits of an interrupted run."""
    downloads: Path
    outputs: Path
    """Where files for the user go when no folder is named."""
    scores: ScoreStore
    open_model: Callable[[str], Model]
    """Opens a model that serves the benchmark, such as one that writes or labels items."""
    relative_paths: bool = True
    """Whether a name is first looked for in the working directory. In a suite, it never is."""

    def data(self, reference: str | Path, task: str) -> Data:
        """Find a local file or folder, else one of the task's sets in the catalogue, else an address."""
        text = str(reference)
        if is_address(text):
            path = fetch(text, self.downloads)
            return Data(_stem(path), path)
        if (path := Path(text).expanduser()).exists() and (self.relative_paths or path.is_absolute()):
            return Data(_stem(path.absolute()), path)
        entries = {name: entry for name, entry in catalogue().task_data.items() if entry.task == task}
        if (name := text.lower()) not in entries:
            raise unknown_name("data set", text, entries, "There is no such file either.")
        entry = entries[name]
        paths = [entry.fetch(path, self.downloads)[0] for path in entry.paths]
        if len(paths) == 1:
            return Data(name, paths[0], entry.citation)
        for path in paths:
            with atomic_write(self.downloads / name / path.name) as copy:
                copy.write(path.read_bytes())
        return Data(name, self.downloads / name, entry.citation)

    def all_data(self, references: list[str], task: str) -> list[Data]:
        """Find several data sets, each under a name of its own."""
        if not references:
            raise CognivalError("Name at least one file or data set.")
        sets = [self.data(reference, task) for reference in dict.fromkeys(references)]
        names = distinct_names([data.name for data in sets], [data.path for data in sets])
        return [replace(data, name=name) for data, name in zip(sets, names, strict=True)]


def _stem(path: Path) -> str:
    return path.name if path.is_dir() else Path(plain_name(path)).stem
