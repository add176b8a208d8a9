"""Stored configurations, and which of them is open."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from cognival.core.errors import CognivalError, unknown_name
from cognival.core.files import read_json, write_json
from cognival.core.names import checked_name
from cognival.evaluations.encoding.experiments import Config
from cognival.home.directory import Home

REFERENCE = "reference"
"""Not a file: a view of the default grids."""


class _Open(msgspec.Struct):
    """The file that names the open configuration."""

    configuration: str | None = None


def config_path(home: Home, name: str) -> Path:
    if name == REFERENCE:
        raise CognivalError(f"The configuration '{name}' is read-only. Open another with `config open`.")
    return home.configs / f"{checked_name('a configuration', name)}.json"


def config_names(home: Home) -> list[str]:
    return sorted(path.stem for path in home.configs.glob("*.json"))


def load_config(home: Home, name: str) -> Config:
    if not config_path(home, name).exists():
        raise unknown_name("configuration", name, config_names(home), "`config open NAME` makes a new one.")
    return read_json(config_path(home, name), Config)


@contextmanager
def edit_config(home: Home, name: str, *, fresh: bool = False) -> Iterator[Config]:
    """Change or create a configuration under the lock, so that no other shell's change is lost."""
    path = config_path(home, name)
    with home.lock():
        config = read_json(path, Config) if path.exists() and not fresh else Config()
        yield config
        write_json(path, config)


def last_opened(home: Home) -> str | None:
    path = home.root / "open.json"
    return read_json(path, _Open).configuration if path.exists() else None


def adopt(home: Home, name: str) -> None:
    """Make the configuration of a stored run if it does not exist, and open it if none is open."""
    if not config_path(home, name).exists():
        with edit_config(home, name):
            pass
    if not last_opened(home):
        remember_opened(home, name)


def remember_opened(home: Home, name: str | None) -> None:
    with suppress(CognivalError):
        if last_opened(home) == name:
            return
    write_json(home.root / "open.json", _Open(name))
