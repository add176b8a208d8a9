"""`evaluate`: import, configure, run and test, for the command and the library alike."""

import os
from collections.abc import Mapping
from typing import Any, Unpack

import msgspec

from cognival.errors import CognivalError
from cognival.options import (
    ConfigOptions,
    EvaluateOptions,
    ExperimentOptions,
    RunOptions,
    SourceOptions,
    TestOptions,
    VectorOptions,
)
from cognival.parameters import pick
from cognival.session.configs import Config, config_path, edit_config
from cognival.session.embeddings import embedding_names, resolve_embedding
from cognival.session.home import Home
from cognival.session.materials import Materials
from cognival.session.running import run_config
from cognival.session.runs import Run
from cognival.session.sources import resolve_source, source_names
from cognival.session.verdicts import decide

SCRATCH = "evaluate"
"""The configuration that is used when none is named. Each call replaces its experiments; its runs are kept."""


def evaluate(
    home: Home,
    embeddings: Any,
    sources: Any,
    configuration: str | None = None,
    **options: Unpack[EvaluateOptions],
) -> Run:
    name = configuration or SCRATCH
    config_path(home, name)
    materials = Materials(home)
    experiment: ExperimentOptions = pick(options, ExperimentOptions)
    Config().set_experiments([""], [""], experiment)  # a bad option is refused before a long import
    known_sources = set(source_names(home))
    source_list = _sources(materials, sources, pick(options, SourceOptions))
    if "features" in options and any(each in known_sources for each in _given_names(sources)):
        experiment.setdefault("cognitive_features", options["features"])
    embedding_list = gather_embeddings(materials, embeddings, pick(options, VectorOptions))

    def configure(config: Config) -> Config:
        for field, value in pick(options, ConfigOptions).items():
            setattr(config, field, value)
        config.set_experiments(embedding_list, source_list, experiment)
        own = [
            each
            for each in config.experiments
            if each.embedding in embedding_list and each.source in source_list
        ]
        return msgspec.structs.replace(config, experiments=own)

    if materials.embeddings or materials.sources:
        chosen = configure(Config())  # a stored configuration could not name what is only in memory
    else:
        with edit_config(home, name, fresh=configuration is None) as config:
            chosen = configure(config)
    run = run_config(materials, name, chosen, **pick(options, RunOptions))
    decide(run, **pick(options, TestOptions))
    return run


def gather_embeddings(materials: Materials, given: Any, options: VectorOptions) -> list[str]:
    names = []
    for name, each in _named(given, "embedding"):
        if not _is_reference(each):
            from cognival.data.vectors.objects import from_memory

            materials.embeddings[name] = from_memory(name, each)
            names.append(name)
        elif each == "all":
            names += embedding_names(materials.home)
        else:
            names.append(resolve_embedding(materials.home, os.fspath(each), **options))
            if name:
                materials.embeddings[name] = materials.embedding(names.pop())
                names.append(name)
    return _distinct(names, "embeddings")


def _sources(materials: Materials, given: Any, options: SourceOptions) -> list[str]:
    names = []
    for name, each in _named(given, "data"):
        if _is_reference(each):
            is_all = each == "all"
            names += (
                source_names(materials.home)
                if is_all
                else resolve_source(materials.home, os.fspath(each), **options)
            )
        else:
            from cognival.data.sources import sources_from_frame

            made = sources_from_frame(name, each, **options)
            materials.datasets[made[0].dataset] = made
            materials.sources |= {source.name: source for source in made}
            names += [source.name for source in made]
    return _distinct(names, "cognitive-sources")


def _named(given: Any, stem: str) -> list[tuple[str, Any]]:
    """One thing, a list, or a dict by name. An object without a name is numbered; a reference brings its own."""
    if isinstance(given, Mapping) and given and _is_whole(next(iter(given.values()))):
        return [(str(name), each) for name, each in given.items()]
    things = list(given) if isinstance(given, list | tuple) else [given]
    return [
        ("" if _is_reference(each) else f"{stem}{number if len(things) > 1 else ''}", each)
        for number, each in enumerate(things, 1)
    ]


def _given_names(given: Any) -> list[str]:
    return [each for _, each in _named(given, "") if isinstance(each, str)]


def _is_reference(thing: Any) -> bool:
    return isinstance(thing, str | os.PathLike)


def _is_whole(thing: Any) -> bool:
    """A whole embedding or table, as opposed to one word's vector."""
    is_table_or_keyed_vectors = hasattr(thing, "columns") or hasattr(thing, "key_to_index")
    return _is_reference(thing) or isinstance(thing, Mapping) or is_table_or_keyed_vectors


def _distinct(names: list[str], kind: str) -> list[str]:
    if not names:
        raise CognivalError(f"There are no {kind} to evaluate.")
    return list(dict.fromkeys(names))
