"""Running a behavioural task, and storing its results as a run."""

import os
from collections.abc import Mapping
from functools import partial
from typing import Any

from cognival.data.embedding import Embedding
from cognival.errors import CognivalError
from cognival.parameters import bind
from cognival.session.configs import config_path, edit_config, last_opened, remember_opened
from cognival.session.embeddings import embedding_names, load_embedding, resolve_embedding
from cognival.session.home import Home
from cognival.session.runs import Run, save_run
from cognival.tasks.registry import find_task
from cognival.tasks.workspace import Workspace

DEFAULT_CONFIGURATION = "tasks"


def run_task(home: Home, name: str, configuration: str | None = None, /, **parameters: Any) -> Run | None:
    """The run goes to `configuration`, else the open one, else `tasks`, which is then opened.

    A step that only writes files gives no run. `embeddings` may hold vectors in memory.
    """
    declared = find_task(name)
    chosen = configuration or last_opened(home)
    path = config_path(home, chosen or DEFAULT_CONFIGURATION)
    in_memory: dict[str, Embedding] = {}
    if (given := parameters.get("embeddings")) is not None:
        given = given if isinstance(given, list | tuple) else [given]
        parameters["embeddings"] = [_reference(each, in_memory) for each in given]
    arguments = bind(declared.parameters, parameters)
    workspace = Workspace(home.cache, home.downloads, partial(_open, home, in_memory), home.root / "outputs")
    if not (scored := declared.function(workspace, **arguments)):
        return None
    if not path.exists():
        with edit_config(home, path.stem):
            pass
    values = {key: parameter.default for key, parameter in declared.parameters.items()} | arguments
    used = {key: _plain(value) for key, value in values.items() if value is not None}
    run = save_run(home, path.stem, scored, {"task": declared.name, "parameters": used})
    if not chosen:
        remember_opened(home, DEFAULT_CONFIGURATION)
    return run


def _reference(given: Any, in_memory: dict[str, Embedding]) -> Any:
    if isinstance(given, str | os.PathLike):
        return given
    from cognival.data.vectors.objects import from_memory

    embedding = given if isinstance(given, Embedding) else from_memory(f"memory-{len(in_memory) + 1}", given)
    in_memory[embedding.name] = embedding
    return embedding.name


def _open(home: Home, in_memory: Mapping[str, Embedding], references: list[str]) -> list[Embedding]:
    names = []
    for reference in references:
        if reference != "all":
            names.append(reference if reference in in_memory else resolve_embedding(home, reference))
        elif imported := embedding_names(home):
            names += imported
        else:
            raise CognivalError("No embedding is imported yet. `import embeddings` adds one.")
    return [in_memory.get(name) or load_embedding(home, name) for name in dict.fromkeys(names)]


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_plain, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else value
