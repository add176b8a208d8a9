"""Embeddings by name. Listing names loads nothing heavy."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

import msgspec

from cognival.core.errors import CognivalError, unknown_name
from cognival.core.files import read_json, write_json
from cognival.core.names import COLUMN, ROWS, SHUFFLED
from cognival.core.options import DEFAULT_BASELINES, MAX_BASELINES, VectorOptions
from cognival.home.directory import Home
from cognival.home.embedding_imports import (
    LEXICAL,
    embedding_store,
    import_again,
    import_automatically,
    import_embedding,
    model_origin,
    model_reference,
)
from cognival.io.catalogue import catalogue
from cognival.models.language.hardware import ON_CPU, Hardware
from cognival.models.language.references import (
    MODEL_PREFIXES,
    existing_path,
    expand_checkpoints,
    split_joined,
)

if TYPE_CHECKING:
    from cognival.models.base import Model
    from cognival.models.static.checksums import DamagedEmbedding
    from cognival.models.static.model import StaticEmbedding


class _Baselines(msgspec.Struct):
    """This is the stored number of baselines of each embedding that has its own."""

    counts: dict[str, Annotated[int, msgspec.Meta(ge=1, le=MAX_BASELINES)]] = {}


def embedding_names(home: Home) -> list[str]:
    return embedding_store(home).names()


def load_embedding(home: Home, name: str, tokenizer: str | None = None, hardware: Hardware = ON_CPU) -> Model:
    """Open an imported embedding, `lexical`, `A+B`, or a reference such as `hf:MODEL` or `rows:FILE`."""
    from cognival.models.combined import Joined
    from cognival.models.controls import Lexical, Shuffled
    from cognival.models.language.predictors import open_model
    from cognival.models.static.checksums import DamagedEmbedding

    if len(parts := joined_parts(home, name)) > 1:
        return Joined([load_embedding(home, part, tokenizer, hardware) for part in parts])
    check_embedding(home, name)
    if name.startswith((COLUMN, ROWS)):
        from cognival.models.precomputed import RowFile, SourceColumn

        target = name.partition(":")[2]
        return SourceColumn(target) if name.startswith(COLUMN) else RowFile(Path(target))
    if name == LEXICAL:
        return Lexical()
    if name.startswith(SHUFFLED):
        return Shuffled(load_embedding(home, name.removeprefix(SHUFFLED), tokenizer, hardware))
    if name.startswith(MODEL_PREFIXES):
        return open_model(model_origin(home, name), home.cache, name, tokenizer).on(hardware)
    about = embedding_store(home).read(name)[0]
    if about.is_model:
        return open_model(about.origin, home.cache, name, tokenizer).on(hardware)
    try:
        return _open_static(home, name)
    except DamagedEmbedding as damage:
        return _restored(home, name, about.content, damage)


def _open_static(home: Home, name: str) -> StaticEmbedding:
    from cognival.models.static.storage import open_stored

    about, folder = embedding_store(home).read(name)
    credit = {field: getattr(about, field) for field in ("origin", "sha256", "citation", "licence")}
    credit = {key: value for key, value in credit.items() if value} | about.options
    embedding = open_stored(name, folder, about.ngram_lengths, credit, about.words_checksum)
    return replace(embedding, notes=about.notes, restore=partial(_restored, home, name, about.content))


def _restored(home: Home, name: str, content: str, damage: DamagedEmbedding) -> StaticEmbedding:
    """Open a damaged embedding after importing it again, or else raise the `damage`."""
    if embedding_store(home).read(name)[0].content != content or not import_again(home, name):
        raise damage
    return _open_static(home, name)


def check_embedding(home: Home, name: str) -> None:
    """Raise unless `load_embedding` knows this name."""
    if len(parts := joined_parts(home, name)) > 1:
        for part in parts:
            check_embedding(home, part)
        return
    name = name.removeprefix(SHUFFLED)
    if name == LEXICAL or name.startswith((*MODEL_PREFIXES, COLUMN, ROWS)) or name in embedding_store(home):
        return
    if name in catalogue().embeddings:
        raise CognivalError(f"The embedding '{name}' is not imported yet. Use `import embeddings {name}`.")
    raise unknown_name("embedding", name, [*embedding_names(home), LEXICAL], "`import embeddings` adds one.")


def resolve_embeddings(home: Home, reference: str, **options: Unpack[VectorOptions]) -> list[str]:
    """Resolve one entry of a list of embeddings. It may be `all`, or a pattern for a run's checkpoints."""
    if reference == "all":
        return embedding_names(home)
    choices = [expand_checkpoints(part) for part in joined_parts(home, reference)]
    # In A+B, the checkpoints of two patterns go together in their order.
    count = max(map(len, choices))
    if any(len(own) not in (1, count) for own in choices):
        raise CognivalError(f"The patterns in {reference} match different numbers of checkpoints.")
    joined = ("+".join(own[number % len(own)] for own in choices) for number in range(count))
    return [resolve_embedding(home, each, **options) for each in joined]


def resolve_embedding(home: Home, reference: str, **options: Unpack[VectorOptions]) -> str:
    """Return the name that `load_embedding` takes for any name, path or address, importing it if need be."""
    if len(parts := joined_parts(home, reference)) > 1:
        return "+".join(resolve_embedding(home, part, **options) for part in parts)
    if reference.startswith(COLUMN):
        return reference
    if reference.startswith(ROWS):
        return ROWS + str(Path(reference.removeprefix(ROWS)).expanduser().resolve())
    if reference.startswith(SHUFFLED):
        return SHUFFLED + resolve_embedding(home, reference.removeprefix(SHUFFLED), **options)
    if reference.startswith(MODEL_PREFIXES):
        return model_reference(home, reference)
    if reference == LEXICAL or _is_imported_name(home, reference):
        return reference
    if reference in catalogue().embeddings:
        return import_embedding(home, reference, {})[0]
    return import_automatically(home, reference, options)


def joined_parts(home: Home, reference: str) -> list[str]:
    """Split `A+B` into its parts. A plus sign in the name of an import stays."""
    return split_joined(reference, lambda name: name in embedding_store(home))


def may_name_a_model(home: Home, reference: str) -> bool:
    """Say whether `resolve_embedding` could make anything of a text that may also be a misspelt column."""
    is_known = reference in (LEXICAL, *embedding_names(home), *catalogue().embeddings)
    return is_known or not {":", "+"}.isdisjoint(reference) or existing_path(reference) is not None


def _is_imported_name(home: Home, reference: str) -> bool:
    """Say whether an import is meant. A file without a suffix has the same name as its import, and wins."""
    store = embedding_store(home)
    if reference not in store:
        return False
    return not (store.read(reference)[0].automatic and Path(reference).is_file())


def remove_embedding(home: Home, name: str) -> None:
    embedding_store(home).remove(name)
    set_baseline_count(home, name, DEFAULT_BASELINES)


def baseline_counts(home: Home) -> defaultdict[str, int]:
    """Return how many random baselines each embedding has."""
    return defaultdict(lambda: DEFAULT_BASELINES, _baselines(home).counts)


def set_baseline_count(home: Home, name: str, count: int) -> None:
    with home.lock():
        counts = _baselines(home).counts | {name: count}
        chosen = {key: value for key, value in counts.items() if value != DEFAULT_BASELINES}
        write_json(_baselines_file(home), _Baselines(chosen))


def _baselines(home: Home) -> _Baselines:
    return read_json(_baselines_file(home), _Baselines) if _baselines_file(home).exists() else _Baselines()


def _baselines_file(home: Home) -> Path:
    return home.root / "baselines.json"
