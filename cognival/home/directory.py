"""Where the user's files live. No folder here has a name that the original CogniVal used."""

import os
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from cognival.core.files import read_json, write_json

if TYPE_CHECKING:
    from cognival.core.records import ScoreStore


class Properties(msgspec.Struct):
    """What `properties` stores."""

    user_directory: str


@dataclass(frozen=True)
class Home:
    """The user directory, and the place of each thing in it."""

    root: Path

    @classmethod
    def locate(cls) -> Home:
        """Find $COGNIVAL_HOME, else the directory set with `properties`, else ~/.cognival."""
        if chosen := os.environ.get("COGNIVAL_HOME"):
            return cls(Path(chosen).expanduser().absolute())
        if _properties_file().exists():
            return cls(Path(read_json(_properties_file(), Properties).user_directory))
        return cls(_properties_file().parent)

    def make_default(self) -> None:
        write_json(_properties_file(), Properties(str(self.root)))

    @property
    def configs(self) -> Path:
        return self.root / "configs"

    @property
    def embeddings(self) -> Path:
        return self.root / "imported" / "embeddings"

    @property
    def sources(self) -> Path:
        return self.root / "imported" / "sources"

    @property
    def runs(self) -> Path:
        return self.root / "runs"

    @property
    def records(self) -> Path:
        return self.root / "records"

    @property
    def scores(self) -> ScoreStore:
        from cognival.core.records import ScoreStore

        return ScoreStore(self.records, self.cache / "results")

    @property
    def outputs(self) -> Path:
        return self.root / "outputs"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def history(self) -> Path:
        return self.root / "history"

    @property
    def cache(self) -> Path:
        """Holds only what can be fetched or computed again."""
        return self.root / "cache"

    @property
    def downloads(self) -> Path:
        return self.cache / "downloads"

    def lock(self) -> AbstractContextManager[Any]:
        """Return the lock that keeps other processes out of a read-change-write. It is not re-entrant."""
        from filelock import FileLock

        self.root.mkdir(parents=True, exist_ok=True)
        return FileLock(self.root / ".lock")


def _properties_file() -> Path:
    return Path.home() / ".cognival" / "properties.json"
