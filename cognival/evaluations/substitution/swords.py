"""This module reads and writes benchmarks and result files in the Swords formats."""

import hashlib
import json
import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import msgspec

from cognival.core.errors import CognivalError
from cognival.evaluations.cells import without_na
from cognival.evaluations.outputs import write_files
from cognival.evaluations.substitution.wordnet import word_class
from cognival.io.json_files import checked, is_table, json_bytes, load_json
from cognival.io.tables import Table, read_table

Label = Literal["TRUE", "TRUE_IMPLICIT", "FALSE", "FALSE_IMPLICIT", "UNSURE"]
Proposals = dict[str, list[tuple[str, float]]]
"""A system's scored words for each target's id."""


@dataclass(frozen=True)
class Target:
    """A target is a word in its context, with the candidates that people labelled."""

    id: str
    context: str
    word: str
    offset: int
    pos: str | None
    lemma: str | None = None
    candidates: list[tuple[str, list[Label]]] = field(default_factory=list)

    def __post_init__(self) -> None:
        if (
            not self.word.strip()
            or self.offset < 0
            or self.context[self.offset : self.end].lower() != self.word.lower()
        ):
            raise CognivalError(f"its context does not have '{self.word}' at offset {self.offset}.")

    @property
    def end(self) -> int:
        return self.offset + len(self.word)

    @property
    def word_class(self) -> str:
        return word_class(self.pos)


@dataclass(frozen=True)
class Judgements:
    """These are all the targets of a benchmark."""

    targets: list[Target]
    lemmatized: bool


class _SwordsFile(msgspec.Struct):
    """This is the top level of a benchmark's file."""

    contexts: dict[str, Any]
    targets: dict[str, Any]
    substitutes: dict[str, Any]
    substitute_labels: dict[str, Any]
    substitutes_lemmatized: bool


class _SwordsContext(msgspec.Struct):
    """This is an entry of `contexts`."""

    context: str


class _SwordsTarget(msgspec.Struct):
    """This is an entry of `targets`."""

    context_id: str
    target: str
    offset: int
    pos: str | None = None
    extra: Any = None


class _SwordsSubstitute(msgspec.Struct):
    """This is an entry of `substitutes`."""

    target_id: str
    substitute: str


class _SwordsResults(msgspec.Struct):
    """This is a result file."""

    substitutes_lemmatized: bool
    substitutes: dict[str, Any]


def read_benchmark(path: Path) -> Judgements:
    """Read a Swords file or a table."""
    if is_table(path):
        return _from_table(read_table(path, expect=["substitute"]))
    file = checked(load_json(path), _SwordsFile, f"{path} is not a Swords benchmark")
    targets = {key: _read_target(file, key, f"{path}, target {key}") for key in file.targets}
    for key, content in file.substitutes.items():
        where = f"{path}, substitute {key}"
        substitute = checked(content, _SwordsSubstitute, where)
        if substitute.target_id not in targets:
            raise CognivalError(f"{where}: there is no target {substitute.target_id}.")
        if key not in file.substitute_labels:
            raise CognivalError(f"{where}: substitute_labels has no entry for it.")
        labels = checked(file.substitute_labels[key], list[Label], f"{where}, labels")
        targets[substitute.target_id].candidates.append((substitute.substitute, labels))
    if strays := file.substitute_labels.keys() - file.substitutes.keys():
        raise CognivalError(f"{path} has labels for {min(strays)}, which is not among its substitutes.")
    return Judgements(list(targets.values()), file.substitutes_lemmatized)


def _read_target(file: _SwordsFile, key: str, where: str) -> Target:
    """Read and check one target with its context."""
    target = checked(file.targets[key], _SwordsTarget, where)
    if target.context_id not in file.contexts:
        raise CognivalError(f"{where}: there is no context {target.context_id}.")
    context = checked(
        file.contexts[target.context_id], _SwordsContext, f"{where}, context {target.context_id}"
    )
    lemma = target.extra.get("coinco_lemma") if isinstance(target.extra, dict) else None
    lemma = checked(lemma or "", str, where) or None
    return _target(where, key, context.context, target.target, target.offset, target.pos, lemma)


def _target(where: str, *fields: Any) -> Target:
    try:
        return Target(*fields)
    except CognivalError as error:
        raise CognivalError(f"{where}: {error}") from None


def _from_table(table: Table) -> Judgements:
    """Read a row for each candidate. The target is marked in its context as `**word**`."""
    columns = [
        without_na(table.text(table.column(name))) for name in ("context", "pos", "substitute", "labels")
    ]
    targets: dict[tuple[str, ...], Target] = {}
    for row, (marked, pos, substitute, labels) in enumerate(zip(*columns, strict=True)):
        where = table.where(row)
        if marked.count("**") != 2 or not substitute or not labels:
            raise CognivalError(
                f"{where}: a row needs a context with one **target**, a substitute and labels."
            )
        before, word, after = marked.split("**")
        pos = checked(pos.upper(), Literal["NOUN", "VERB", "ADJ", "ADV"], f"{where}, pos")  # type: ignore[arg-type]
        if not word.strip():
            raise CognivalError(f"{where}: the **target** is empty.")
        # A context that was typed again may differ in its spaces, and is still the same.
        key = (pos, *unicodedata.normalize("NFC", marked).split())
        target = targets.setdefault(key, new_target(before, word, after, pos))
        votes = labels.upper().replace(",", " ").replace(";", " ").split()
        target.candidates.append((substitute, checked(votes, list[Label], f"{where}, labels")))
    return Judgements(list(targets.values()), lemmatized=False)


def new_target(before: str, word: str, after: str, pos: str | None, lemma: str | None = None) -> Target:
    """Make a target without candidates, under the id that Swords gives it."""
    context = before + word + after
    key = _id("t", context_id=_id("c", context=context), offset=len(before), pos=pos, target=word.lower())
    return Target(key, context, word, len(before), pos, lemma)


def write_benchmark(path: Path, benchmark: Judgements) -> None:
    """Write a benchmark as a Swords file."""
    file = _SwordsFile({}, {}, {}, defaultdict(list), benchmark.lemmatized)
    for target in benchmark.targets:
        context_id = _id("c", context=target.context)
        file.contexts[context_id] = _SwordsContext(target.context)
        extra = {"coinco_lemma": target.lemma} if target.lemma else {}
        file.targets[target.id] = _SwordsTarget(context_id, target.word, target.offset, target.pos, extra)
        for word, labels in target.candidates:
            key = _id("s", substitute=word.lower(), target_id=target.id)
            file.substitutes.setdefault(key, _SwordsSubstitute(target.id, word))
            file.substitute_labels[key] += labels
    write_files(path.parent, {path.name: json_bytes(file, zipped=path.suffix == ".gz")})


def _id(kind: str, **fields: Any) -> str:
    return f"{kind}:{hashlib.sha1(json.dumps(fields, sort_keys=True).encode()).hexdigest()}"


def read_results(path: Path, targets: Iterable[Target]) -> Proposals:
    """Read a system's words for these targets."""
    file = checked(load_json(path), _SwordsResults, f"{path} is not a Swords result file")
    known = {target.id for target in targets}
    proposals = {}
    for key, entries in file.substitutes.items():
        where = f"{path}, target {key}"
        if key not in known:
            raise CognivalError(f"{where}: the benchmark has no such target. Is it from another split?")
        proposals[key] = [
            _scored(entry, place, where) for place, entry in enumerate(checked(entries, list, where))
        ]
    return proposals


def _scored(entry: Any, place: int, where: str) -> tuple[str, float]:
    """Read a word with its score. A bare word is scored by its place."""
    try:
        match entry:
            case str():
                return entry, -place
            case [str(word), score] if not math.isnan(float(score)):
                return word, float(score)
    except TypeError, ValueError, OverflowError:
        pass
    raise CognivalError(f"{where}: entry {place + 1} must be a word or [word, number], not {entry!r:.80}.")


def result_file(proposals: Proposals, lemmatized: bool) -> bytes:
    """Lay a system's proposals out as an .lsr.json file."""
    return json_bytes(_SwordsResults(lemmatized, proposals))
