"""A report is passed on, so it names local files and models without the author's folders."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import msgspec

from cognival.core.names import path_shortener
from cognival.models.language.references import PREFIXES
from cognival.results.verdicts import Verdicts

JOINT = re.compile(r"\+(?=[a-z]{2,}:|[^/]*$)")
"""A plus sign that joins two models, and so is no part of a folder's name."""


def without_folders(verdicts: Verdicts) -> Verdicts:
    """Shorten each absolute path that the run names, wherever it stands, to the end that tells it apart."""
    run = verdicts.run
    texts = set(_texts(msgspec.to_builtins([run.settings, run.provenance, run.results])))
    paths = {
        path
        for text in texts
        for part in JOINT.split(text)
        if PurePath(path := PREFIXES.sub("", part)).is_absolute()
    }
    paths = {path for path in paths if PurePath(path).name}
    if not paths:
        return verdicts
    shorten = path_shortener({path: path for path in paths})

    def shortened[T](part: T, kind: Any) -> T:
        return msgspec.convert(_mapped(msgspec.to_builtins(part), shorten), kind)

    results = [shortened(result, type(result)) for result in verdicts.results]
    settings, provenance = (
        shortened(run.settings, type(run.settings)),
        shortened(run.provenance, type(run.provenance)),
    )
    return Verdicts(replace(run, settings=settings, provenance=provenance), verdicts.criteria, results)


def _texts(content: Any) -> Iterator[str]:
    if isinstance(content, str):
        yield content
    elif isinstance(content, dict | list | tuple):
        for part in content.items() if isinstance(content, dict) else content:
            yield from _texts(part)


def _mapped(content: Any, change: Callable[[str], str]) -> Any:
    if isinstance(content, dict):
        return {_mapped(key, change): _mapped(value, change) for key, value in content.items()}
    if isinstance(content, list | tuple):
        return [_mapped(part, change) for part in content]
    return change(content) if isinstance(content, str) else content
