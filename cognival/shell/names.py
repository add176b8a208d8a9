"""The names that completion offers, for each `complete=` of a parameter."""

import re
from collections.abc import Callable, Mapping
from itertools import takewhile
from pathlib import Path

from cognival.commands.context import Context
from cognival.commands.registry import all_commands, subcommands
from cognival.core.names import COLUMN, ROWS, SHUFFLED
from cognival.core.options import MODALITIES
from cognival.evaluations.registry import TASKS
from cognival.home.configs import config_names
from cognival.home.embeddings import embedding_names
from cognival.home.source_store import source_store
from cognival.home.sources import expand_sources, source_columns, source_names
from cognival.io.catalogue import catalogue, entries_by_name
from cognival.models.language.references import MODEL_PREFIXES

Given = Mapping[str, str]


def typed_items(text: str) -> list[str]:
    """Return the names in a list that may not be finished."""
    return [item for part in re.split(r"[\[\],]", text) if (item := part.strip(" \"'"))]


def embedding_choices(context: Context, given: Given, typed: str) -> tuple[str, list[str]]:
    """Return what is typed before the name, such as `a+untrained:hf:`, and the texts that go on from it."""
    earlier, plus, last = typed.rpartition("+")
    known = (SHUFFLED, *MODEL_PREFIXES, COLUMN, ROWS)
    prefixes = list(takewhile(known.__contains__, re.findall("[^:]*:", last)))
    latest, start = prefixes[-1] if prefixes else "", earlier + plus + "".join(prefixes)
    if latest == COLUMN:
        names = _features(context, given, with_covariates=True)
    elif latest == ROWS:
        names = []
    elif latest == "hf:":
        names = cached_models()
    elif latest in MODEL_PREFIXES:
        names = [*embedding_names(context.home), *MODEL_PREFIXES, *cached_models()]
    else:
        names = [*embedding_names(context.home), "lexical", *(each for each in known if each != latest)]
    return start, [start + name for name in dict.fromkeys(names)]


def cached_models() -> list[str]:
    """List the hub's models that this machine has downloaded."""
    from huggingface_hub.constants import HF_HUB_CACHE

    configs = Path(HF_HUB_CACHE).glob("models--*/snapshots/*/config.json")
    return sorted({path.parents[2].name.removeprefix("models--").replace("--", "/") for path in configs})


def _features(context: Context, given: Given, with_covariates: bool = False) -> list[str]:
    if "path" in given:  # A file that is being imported has columns of its own.
        return []
    named = [name for name in typed_items(given.get("cognitive_sources", "")) if name != "all"]
    sources = expand_sources(context.home, named) if named else source_names(context.home)
    columns = (
        column for source in sources for column in source_columns(context.home, source, with_covariates)
    )
    return list(dict.fromkeys(columns))


def _of_the_run(*fields: str) -> Callable[[Context, Given], list[str]]:
    """Make a provider of the values that these fields have in the run that the line reads."""

    def names(context: Context, given: Given) -> list[str]:
        from cognival.home.runs import load_run

        configuration = context.configuration(given.get("configuration"))
        results = load_run(context.home, configuration, int(given.get("run_id") or 0)).results
        return list({getattr(result, field): None for field in fields for result in results})

    return names


NAMES: dict[str, Callable[[Context, Given], list[str]]] = {
    "commands": lambda context, given: list({name.split()[0]: None for name in all_commands()}),
    "subcommands": lambda context, given: [c.name.split()[1] for c in subcommands(given.get("command", ""))],
    "configurations": lambda context, given: config_names(context.home),
    "run systems": _of_the_run("system"),
    "run sources": _of_the_run("dataset", "source"),
    "run features": _of_the_run("feature"),
    "catalogue": lambda context, given: list(catalogue().embeddings),
    "sources": lambda context, given: sorted(
        {*source_store(context.home).names(), *source_names(context.home)}
    ),
    "public sources": lambda context, given: list(entries_by_name()),
    "modalities": lambda context, given: [*MODALITIES, *TASKS],
    "features": _features,
    "home": lambda context, given: [*(f"configs/{name}.json" for name in config_names(context.home)), "runs"],
}
TAKE_PATHS = ("embeddings", "catalogue", "sources")
"""Where a file can stand for a name."""
