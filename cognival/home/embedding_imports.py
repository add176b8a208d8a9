"""Bringing an embedding into the user directory, under the right name."""

import glob
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import msgspec

from cognival.core.errors import CognivalError, unknown_name
from cognival.core.files import digest
from cognival.core.names import checked_name, path_shortener, safe_name
from cognival.core.options import VectorOptions
from cognival.core.progress import note, recording, warn
from cognival.home.directory import Home
from cognival.home.store import READING, Store
from cognival.io.catalogue import ListedEmbedding, catalogue
from cognival.io.checksums import remembered_sha256, stamp
from cognival.io.downloads import fetch, is_address
from cognival.models.language.references import MODEL_PREFIXES, Reference

LEXICAL = "lexical"
SUFFIXES = re.compile(r"(\.(txt|vec|bin|csv|tsv|parquet|npz|kv|model|zip|tar|tgz|gz|bz2|xz))+$", re.I)
MAX_STEM = 50


class Imported(msgspec.Struct, kw_only=True, omit_defaults=True):
    """This is what the store's entry says about an embedding."""

    origin: str
    """An absolute path, an address or a model's reference."""
    content: str
    """Equal for two imports that give the same vectors: a hash of the file and of how it was read."""
    automatic: bool = False
    """Whether it only stands for a file that another command was given. It then follows that file."""
    options: dict[str, str | bool] = {}
    sha256: str | None = None
    citation: str | None = None
    licence: str | None = None
    words: int | None = None
    dimensions: int | None = None
    ngram_lengths: tuple[int, int] | None = None
    notes: list[str] = []
    """What was read and set aside."""
    words_checksum: int | None = None
    """The CRC-32 of its words; those of the vectors lie beside them. The first release stored none."""
    reading: int = 1
    """The version of the rules by which its file was read."""

    @property
    def is_model(self) -> bool:
        return self.origin.startswith(MODEL_PREFIXES)


@dataclass(frozen=True)
class _PendingImport:
    """A pending import is known by its description, and has not been read yet."""

    about: Imported
    name: str
    """What it is called unless the user says otherwise."""
    fill: Callable[[Path], Imported]
    """Writes the data into a folder, and completes the description."""


def embedding_store(home: Home) -> Store[Imported]:
    return Store(home.embeddings, "embedding", Imported)


def import_embedding(
    home: Home, origin: str, options: VectorOptions, name: str | None = None, force: bool = False
) -> tuple[str, bool]:
    """Import at the user's word. Returns the name, and whether it was not there already."""
    store = embedding_store(home)
    if name is not None:
        check_name(name)
    if (
        not force
        and origin in catalogue().embeddings
        and _is_listed(store, name or origin, catalogue().embeddings[origin])
    ):
        return name or origin, False
    candidate = _candidate(home, origin, options)
    chosen = check_name(name or (origin if origin in catalogue().embeddings else candidate.name))

    def place() -> tuple[str, bool]:
        if force or chosen not in store:
            return chosen, False
        there, folder = store.read(chosen)
        if there.content != candidate.about.content:
            raise CognivalError(
                f"A different embedding is imported as '{chosen}', from {there.origin}. "
                "Add force=True to replace it, or name=OTHER to keep both."
            )
        if there.reading != candidate.about.reading:
            return chosen, False
        if there.automatic:
            store.describe(chosen, msgspec.structs.replace(there, automatic=False), folder)
        return chosen, True

    with store.lock:
        _, is_there = place()
    return (chosen, False) if is_there else (_store(store, candidate, place), True)


def import_automatically(home: Home, origin: str, options: VectorOptions) -> str:
    """Import a file or address that another command was given, without replacing any other embedding."""
    store = embedding_store(home)
    candidate = _candidate(home, origin, options)
    new, stem = candidate.about, candidate.name
    names = [
        stem,
        f"{stem}-{_as_name(Path(new.origin).parent.name)}",
        f"{stem}-{digest(new.origin, new.options)[:8]}",
    ]
    names = [
        name for name in names if name.lower() not in (LEXICAL, "all") and name not in catalogue().embeddings
    ]

    def place() -> tuple[str, bool]:
        taken = {name: _readable(store, name) for name in names if name in store}
        same_file = {name: old for name, old in taken.items() if old and old.origin == new.origin}
        for name, old in same_file.items():
            if (old.content, old.reading) == (new.content, new.reading):
                return name, True
        outdated = [name for name, old in same_file.items() if old.automatic and old.options == new.options]
        free = outdated or [name for name in names if name not in taken]
        if not free:
            raise CognivalError(
                f"Import {origin} under a name of your choice: `import embeddings ... name=`."
            )
        return free[0], False

    name, is_there = place()
    return name if is_there else _store(store, candidate, place, automatic=True)


def import_again(home: Home, name: str) -> bool:
    """Make a damaged import anew, if its file is still there and the same. Say whether that worked."""
    store = embedding_store(home)
    old = store.read(name)[0]
    try:
        candidate = _file(home, Path(old.origin), old.origin, cast(VectorOptions, old.options))
        if (candidate.about.content, candidate.about.reading) != (old.content, old.reading):
            return False
        _store(store, candidate, lambda: (name, False), old.automatic)
    except CognivalError, OSError:
        return False
    warn(f"The stored copy of '{name}' was damaged, so it was imported again.")
    return True


def model_reference(home: Home, reference: str) -> str:
    """Check a reference, and return it in a form that holds in any working directory."""
    from cognival.models.language.predictors import open_model

    origin = model_origin(home, reference)
    location = open_model(origin, home.cache).language_model.name
    if origin == reference and Path(location).is_absolute():
        return str(Reference.parse(reference)._replace(target=location))
    return reference


def model_origin(home: Home, reference: str) -> str:
    """Write out the imported model that a reference such as `untrained:NAME` names, if it names one."""
    parsed, store = Reference.parse(reference), embedding_store(home)
    if parsed.may_name_an_embedding and (parsed.target in store or parsed.target == LEXICAL):
        if parsed.target in store and (about := store.read(parsed.target)[0]).is_model:
            return str(parsed._replace(target=about.origin))
        if parsed.prefixes[-1] == "untrained:":
            raise CognivalError(
                f"untrained: needs a language model. The control for '{parsed.target}' is "
                f"shuffled:{parsed.target}."
            )
    return reference


def _store(
    store: Store[Imported],
    candidate: _PendingImport,
    place: Callable[[], tuple[str, bool]],
    automatic: bool = False,
) -> str:
    """`place` gives the name, and whether another process has put the same there in the meantime."""
    with store.stage() as folder:
        about = msgspec.structs.replace(candidate.fill(folder), automatic=automatic)
        with store.lock:
            name, is_there = place()
            if not is_there:
                store.commit(name, about, folder)
    size = "a language model" if about.is_model else f"{about.words:,} words, {about.dimensions} dimensions"
    note(f"Imported '{name}': {size}{', with subwords' if about.ngram_lengths else ''}.")
    return name


def _candidate(home: Home, origin: str, options: VectorOptions) -> _PendingImport:
    if listed := catalogue().embeddings.get(origin):
        return _listed(home, listed, options)
    if origin.startswith(MODEL_PREFIXES):
        return _model(home, origin)
    if is_address(origin):
        return _file(home, fetch(origin, home.downloads), origin, options)
    path = Path(origin).expanduser()
    if (path / "config.json").is_file():
        raise CognivalError(f"{path} is a language model's folder. Write hf:{origin}")
    if path.is_file():
        return _file(home, path, str(path.resolve()), options)
    if path.exists():
        raise CognivalError(f"{path} is not a file. Name the file of vectors itself.")
    if path.name != origin or SUFFIXES.search(origin):
        raise CognivalError(f"There is no file {path}.")
    known = [*embedding_store(home).names(), LEXICAL, *catalogue().embeddings]
    raise unknown_name("embedding", origin, known, "It is not a file either.")


def _listed(home: Home, listed: ListedEmbedding, options: VectorOptions) -> _PendingImport:
    if listed.advice:
        raise CognivalError(listed.advice)
    if listed.model:
        return _model(home, listed.model, listed)
    options = VectorOptions(member=listed.member) | options if listed.member else options
    path, address = listed.fetch(listed.path, home.downloads)
    return _file(home, path, address, options, listed)


def _model(home: Home, reference: str, listed: ListedEmbedding | None = None) -> _PendingImport:
    reference = model_origin(home, model_reference(home, reference))
    about = _credited(Imported(origin=reference, content=reference), listed)
    prefixes, model = Reference.parse(reference)
    kinds = [prefix.removesuffix(":") for prefix in prefixes if prefix != "hf:"]
    name = "-".join([_as_name(Path(model).name), *kinds])
    return _PendingImport(about, name, lambda folder: about)


def _file(
    home: Home, path: Path, origin: str, options: VectorOptions, listed: ListedEmbedding | None = None
) -> _PendingImport:
    before = stamp(path)
    sha256 = remembered_sha256(path, home.cache)
    reading: dict[str, Any] = {key: value for key, value in options.items() if key != "trust_pickle"}
    # gensim keeps a large model's arrays in files beside it.
    arrays = sorted(path.parent.glob(f"{glob.escape(path.name)}.*.np[yz]"))
    beside = [remembered_sha256(file, home.cache) for file in arrays]
    about = Imported(
        origin=origin,
        content=digest(sha256, reading, beside),
        options=reading,
        sha256=sha256,
        reading=READING,
    )

    def fill(folder: Path) -> Imported:
        from cognival.models.static.formats import convert

        with recording() as remarks:
            read = convert(path, folder, options)
        if stamp(path) != before:
            raise CognivalError(f"{path} changed while it was read. Repeat the command when it is complete.")
        return msgspec.structs.replace(
            _credited(about, listed),
            words=read.words,
            dimensions=read.dimensions,
            ngram_lengths=read.ngram_lengths,
            words_checksum=read.words_checksum,
            notes=list(map(path_shortener({str(path): origin}), remarks)),
        )

    file_name = Path(options.get("member", path)).name
    return _PendingImport(about, _as_name(SUFFIXES.sub("", file_name)), fill)


def _credited(about: Imported, listed: ListedEmbedding | None) -> Imported:
    return (
        msgspec.structs.replace(about, citation=listed.citation, licence=listed.licence) if listed else about
    )


def _is_listed(store: Store[Imported], name: str, listed: ListedEmbedding) -> bool:
    """Say whether this name holds the catalogue's embedding, which spares the download."""
    if name not in store:
        return False
    there = store.read(name)[0]
    origins = (*listed.addresses(listed.path), listed.model)
    return there.origin in origins and there.options.get("member") == listed.member


def _readable(store: Store[Imported], name: str) -> Imported | None:
    try:
        return store.read(name)[0]
    except CognivalError:
        return None


def _as_name(text: str) -> str:
    return safe_name(safe_name(text, filler="-").strip(".+@-"), MAX_STEM) or "vectors"


def check_name(name: str) -> str:
    if name == LEXICAL:
        raise CognivalError(f"'{name}' is the built-in embedding. Add name=OTHER.")
    return checked_name("an embedding", name)
