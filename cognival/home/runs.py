"""Numbered runs. Each holds all that it needs, so it stays readable when its configuration changes."""

import os
import platform
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import msgspec

from cognival import __version__
from cognival.core.errors import CognivalError, unknown_name
from cognival.core.files import read_json, write_json
from cognival.core.names import checked_name, is_name
from cognival.core.progress import warn
from cognival.core.scores import Record, Result, Scores
from cognival.core.suite_scores import SuiteRecord
from cognival.evaluations.encoding.experiments import Config
from cognival.home.configs import config_names
from cognival.home.directory import Home

LIBRARIES = ("numpy", "scipy", "torch", "transformers", "wordfreq")


class Provenance(msgspec.Struct):
    """What is known of the software, the embeddings and the sources that gave a run's results."""

    versions: dict[str, str]
    embeddings: dict[str, dict[str, Any]] = {}
    sources: dict[str, dict[str, str]] = {}


class TaskSettings(msgspec.Struct, forbid_unknown_fields=True):
    """A task's name, and its parameters with their defaults filled in."""

    task: str
    parameters: dict[str, Any]


class _RunFile(msgspec.Struct, omit_defaults=True):
    """A run as it is stored."""

    created: str
    settings: dict[str, Any]
    provenance: Provenance
    results: Annotated[list[Result], msgspec.Meta(min_length=1)]
    suite: SuiteRecord | None = None


@dataclass(frozen=True)
class Run:
    """A run is the results of one command, with all that is needed to read and report them."""

    home: Home
    configuration: str
    id: int
    created: str
    settings: Config | TaskSettings
    """The configuration as it was run, or a task's parameters."""
    provenance: Provenance
    results: list[Result]
    """Without verdicts: `verdicts.judge` adds those."""
    suite: SuiteRecord | None = None
    """What `benchmark` made of the results."""

    @property
    def path(self) -> Path:
        return _folder(self.home, self.configuration) / f"{self.id}.json"

    @property
    def criteria_path(self) -> Path:
        """The file with what `significance` last chose for this run."""
        return self.path.with_suffix(".significance.json")

    def record(self, result: Result) -> Record:
        return self.home.scores.record(result)


def add_run(
    home: Home,
    configuration: str,
    scores: Sequence[Scores],
    settings: Config | TaskSettings,
    embeddings: dict[str, dict[str, Any]],
    sources: dict[str, dict[str, str]],
    suite: SuiteRecord | None = None,
) -> Run:
    """Store scores under the next run id, with what is known of their `embeddings` and `sources`."""
    versions = {"cognival": __version__, "python": platform.python_version()}
    provenance = Provenance(versions | _library_versions(), embeddings, sources)
    results = [home.scores.keep(each).result for each in scores]
    created = datetime.now(UTC).isoformat(timespec="seconds")
    with home.lock():
        run_id = max(run_ids(home, configuration), default=0) + 1
        run = Run(home, configuration, run_id, created, settings, provenance, results, suite)
        run.criteria_path.unlink(missing_ok=True)  # A deleted run of this number may have left one.
        write_json(run.path, _RunFile(created, msgspec.to_builtins(settings), provenance, results, suite))
    return run


@cache
def _library_versions() -> dict[str, str]:
    """Look the versions up once, since that takes as long as a small task."""
    from importlib.metadata import version

    return {name: version(name) for name in LIBRARIES}


def run_ids(home: Home, configuration: str) -> list[int]:
    return sorted(
        int(path.stem) for path in _folder(home, configuration).glob("*.json") if path.stem.isdecimal()
    )


def load_run(home: Home, configuration: str, run_id: int = 0) -> Run:
    """Load a stored run. Run 0 is the latest."""
    path = _folder(home, configuration) / f"{run_id}.json"
    if not (run_id and os.path.isfile(path)):  # noqa: PTH113 (Path.is_file fails on a name that is too long)
        latest = _latest_id(home, configuration)
        if run_id:
            raise CognivalError(
                f"The configuration '{configuration}' has no run {run_id}. Its latest is {latest}."
            )
        run_id, path = latest, path.with_stem(str(latest))
    stored = read_json(path, _RunFile)
    kind: Any = TaskSettings if "task" in stored.settings else Config
    try:
        settings = msgspec.convert(stored.settings, kind)
    except msgspec.ValidationError as error:
        raise CognivalError(f"{path} is damaged: in its `settings`, {error}") from None
    return Run(
        home, configuration, run_id, stored.created, settings, stored.provenance, stored.results, stored.suite
    )


def readable_runs(home: Home, configuration: str) -> Iterator[Run]:
    """Load a configuration's runs. One that cannot be read is left out, with a warning."""
    for run_id in run_ids(home, configuration):
        try:
            yield load_run(home, configuration, run_id)
        except CognivalError as error:
            warn(str(error))


def all_runs(home: Home) -> Iterator[Run]:
    """Load the readable runs of every configuration."""
    for folder in sorted(home.runs.glob("*/")):
        if is_name(folder.name):
            yield from readable_runs(home, folder.name)


def _latest_id(home: Home, configuration: str) -> int:
    if known := run_ids(home, configuration):
        return known[-1]
    names = {*config_names(home), *(path.name for path in home.runs.glob("*"))}
    if configuration not in names:
        raise unknown_name("configuration", configuration, names)
    raise CognivalError(f"The configuration '{configuration}' has no results yet. Use `run` first.")


def _folder(home: Home, configuration: str) -> Path:
    return home.runs / checked_name("a configuration", configuration)
