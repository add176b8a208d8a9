"""Imports human data: the user's own tables, and the data sets of the catalogue."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import cast

from cognival.core.errors import CognivalError
from cognival.core.files import digest
from cognival.core.names import checked_name
from cognival.core.options import SourceOptions
from cognival.core.progress import note, warn
from cognival.home.directory import Home
from cognival.home.source_store import (
    Dataset,
    is_intact,
    load_member,
    readable_datasets,
    save_dataset,
    source_store,
)
from cognival.home.store import READING, Store
from cognival.io.catalogue import ListedSource, catalogue, entries_by_name
from cognival.io.data_folder import data_folder
from cognival.io.downloads import fetch, file_sha256, is_address
from cognival.sources import is_time_series, sources_from_files
from cognival.sources.locate import (
    TABLE,
    TableFile,
    files_of,
    find_tables,
    identify,
    is_pattern,
    pinned_files,
    safe_label,
    stem,
)
from cognival.sources.recordings import IN_FOLDER


class NameTaken(CognivalError):
    """A different data set is imported under this name already."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is already imported, from other data or options. force=True replaces it.")


def is_location(text: str) -> bool:
    """Say whether this is an address, a pattern or an existing path."""
    if is_address(text) or "*" in text:
        return True
    try:
        return bool(text) and Path(text).expanduser().exists()
    except OSError, RuntimeError:  # A name that is too long, or ~ before an unknown user.
        return False


def cognival_entries(modality: str | None = None) -> list[ListedSource]:
    return [entry for entry in catalogue().sources if entry.cognival and modality in (None, entry.modality)]


def import_location(
    home: Home, name: str | None, location: str, options: SourceOptions, voxels: int | None, force: bool
) -> list[str]:
    """Import tables as MODALITY_NAME. Without a name, CogniVal files take their own, others the file's."""
    store = source_store(home)
    if name:
        checked_name("a source", name)
    with _files_at(home, location, options.get("modality")) as files:
        entries = _cognival_entries_in(files, options)
        if entries and not name:
            return _save_entries(store, entries, files, options, voxels, force)
        if len(entries) > 1:
            raise CognivalError(
                f"{location} holds several CogniVal data sets. Leave out source= to import them."
            )
        if (
            entries
            and all(file.known for file in files)
            and not (files := files_of(entries[0], files, voxels))
        ):
            raise CognivalError("Nothing was imported.")
        sources = sources_from_files(name or _name_from(location), files, options)
    dataset, mark = sources[0].dataset, _fingerprint(files, options)
    with store.lock:
        if dataset in store and not force and _fingerprints(store.read(dataset)[0]) != {mark}:
            raise NameTaken(dataset)
        save_dataset(store, dataset, [(source, mark) for source in sources])
    return [source.name for source in sources]


def import_automatically(home: Home, location: str, options: SourceOptions) -> list[str]:
    """Import what `evaluate` was given, under a name that displaces nothing else."""
    store = source_store(home)
    with _files_at(home, location, options.get("modality")) as files:
        entries = _cognival_entries_in(files, options)
        if not entries:
            return _save_unless_stored(store, _name_from(location), location, files, options)
        _note_others(files, entries)
        names = []
        for entry in entries:
            own = files_of(entry, files, None)
            is_copy = all(file.is_unchanged for file in own)
            if is_copy and set(options) <= {"modality"} and not _conflicts(store, entry, own, options):
                names += _save_entry(store, entry, own, options, force=False)
            else:
                name = _name_from(location) if len(files) == 1 else entry.name
                names += _save_unless_stored(store, name, location, own, options)
        return names


def import_catalogue(
    home: Home,
    entries: list[ListedSource],
    location: str | None = None,
    options: SourceOptions | None = None,
    voxels: int | None = None,
    force: bool = False,
) -> list[str]:
    """Import data sets by name, from a copy at `location` or else by download."""
    store, options = source_store(home), options or {}
    if location:
        with _files_at(home, location, None, entries) as files:
            if len(files) == len(entries) == len(entries[0].files(voxels)) == 1 and not files[0].known:
                files = [replace(files[0], known=entries[0].files(voxels)[0])]
            return _save_entries(store, entries, files, options, voxels, force)
    names, failed = [], []
    with _archived_files(home, [entry for entry in entries if entry.cognival]) as archived:
        for entry in entries:
            wanted = entry.files(voxels)
            try:
                files = files_of(entry, [file for file in archived if file.known in wanted], voxels)
                names += _save_entry(
                    store, entry, files or pinned_files(entry, voxels, home.downloads), options, force
                )
            except CognivalError as error:
                if len(entries) == 1:
                    raise
                warn(f"{entry.name}: {error}")
                failed.append(entry.name)
    if failed:
        raise CognivalError(f"Not imported: {', '.join(failed)}.")
    return names


@contextmanager
def _files_at(
    home: Home, location: str, modality: str | None, entries: Sequence[ListedSource] = ()
) -> Iterator[list[TableFile]]:
    """Find and identify the tables at a location, which is downloaded or unpacked if need be."""
    if not is_location(location):
        raise CognivalError(f"There is no file or folder {location}.")
    path = fetch(location, home.downloads) if is_address(location) else Path(location).expanduser().absolute()

    def wanted(name: str) -> object:
        return (
            any(entry.match(name) for entry in entries)
            if entries
            else TABLE.fullmatch(name) or IN_FOLDER.fullmatch(name)
        )

    with source_store(home).stage() as scratch:
        found = find_tables(path, scratch, wanted)
        if not found:
            what = (
                f"file of {entries[0].name if len(entries) == 1 else 'the CogniVal sources'}"
                if entries
                else "table"
            )
            raise CognivalError(f"{location} {'matches' if is_pattern(path) else 'holds'} no {what}.")
        if is_address(location):
            found = {file: origin.replace(str(path), location) for file, origin in found.items()}
        yield [identify(file, origin, modality, entries) for file, origin in found.items()]


@contextmanager
def _archived_files(home: Home, entries: list[ListedSource]) -> Iterator[list[TableFile]]:
    """Give the official archive's files, or none if it is refused."""
    with ExitStack() as stack:
        files = []
        try:
            if entries and not data_folder.get():  # It has no checksum to be found by.
                files = stack.enter_context(_files_at(home, catalogue().archive, None, entries))
        except CognivalError as error:
            note(f"{error}\nTrying the pinned copies of the archive's files instead.")
        yield files


def _cognival_entries_in(files: list[TableFile], options: SourceOptions) -> list[ListedSource]:
    entries = cognival_entries(options.get("modality"))
    return [entry for entry in entries if any(file.known_as(entry) for file in files)]


def _save_entries(
    store: Store[Dataset],
    entries: list[ListedSource],
    files: list[TableFile],
    options: SourceOptions,
    voxels: int | None,
    force: bool,
) -> list[str]:
    """Store the catalogue's data sets that these files hold, unless one would replace other data."""
    found = [(entry, own) for entry in entries if (own := files_of(entry, files, voxels))]
    if not found:
        raise CognivalError(f"Nothing was imported: {files[0].origin} is not a file that was asked for.")
    for entry, own in found:
        if not force and _conflicts(store, entry, own, options):
            raise NameTaken(entry.name)
    _note_others(files, entries)
    return [name for entry, own in found for name in _save_entry(store, entry, own, options, force)]


def _note_others(files: list[TableFile], entries: list[ListedSource]) -> None:
    if others := [file.origin for file in files if not any(map(file.known_as, entries))]:
        note(f"Tables left out, as they are not of these data sets: {len(others):,}, such as {others[0]}.")


def _entry_marks(files: list[TableFile], options: SourceOptions) -> dict[str, str]:
    """Work out each source's fingerprint. The catalogue's modality is no option, so no part of it."""
    rest = cast(SourceOptions, {name: value for name, value in options.items() if name != "modality"})
    return {file.known.source: _fingerprint([file], rest) for file in files if file.known}


def _conflicts(
    store: Store[Dataset], entry: ListedSource, files: list[TableFile], options: SourceOptions
) -> bool:
    """Say whether these files would displace stored data. Only CogniVal participants can be added."""
    if entry.name not in store:
        return False
    marks, stored = _entry_marks(files, options), store.read(entry.name)[0]
    can_stay = entry.cognival and "citation" in stored.about
    return any(
        marks[member.name] != member.fingerprint
        if member.name in marks
        else not (can_stay and member.participant)
        for member in stored.members
    )


def _save_entry(
    store: Store[Dataset], entry: ListedSource, files: list[TableFile], options: SourceOptions, force: bool
) -> list[str]:
    """Store a data set of the catalogue, together with those of its participants that are there."""
    if options.get("modality", entry.modality) != entry.modality:
        raise CognivalError(
            f"{entry.name} is {entry.modality} data. Give another source= name to import it otherwise."
        )
    marks = _entry_marks(files, options)
    is_stored = not force and entry.name in store and set(marks) <= set(store.read(entry.name)[0].names)
    if is_stored and not _conflicts(store, entry, files, options) and is_intact(*store.read(entry.name)):
        return list(marks)
    built = sources_from_files(entry.name, files, cast(SourceOptions, entry.options | options), entry)
    sources = {source.name: (source, marks.get(source.name, "")) for source in built}
    with store.lock:
        if entry.name in store and not force:
            if _conflicts(store, entry, files, options):
                raise NameTaken(entry.name)
            stored, folder = store.read(entry.name)
            for index, member in enumerate(stored.members):
                if member.name not in sources:
                    sources[member.name] = load_member(entry.name, stored, folder, index), member.fingerprint
        order = {known.source: place for place, known in enumerate(entry.files(None))}
        save_dataset(store, entry.name, sorted(sources.values(), key=lambda pair: order.get(pair[0].name, 0)))
    if len(sources) < len(entry.participants):
        note(f"  {len(sources)} of its {len(entry.participants)} participants are imported.")
    return [source.name for source in built]


def _save_unless_stored(
    store: Store[Dataset], name: str, location: str, files: list[TableFile], options: SourceOptions
) -> list[str]:
    """Import files, in place only of an automatic import of the same path and options."""
    place = location if is_address(location) else str(Path(location).expanduser().resolve())
    mark, made_for = _fingerprint(files, options), digest(name, place, options)
    for own, stored in readable_datasets(store)[0].items():
        if (stored.made_for, stored.reading, _fingerprints(stored)) == (made_for, READING, {mark}):
            if is_intact(*store.read(own)):
                return stored.names
            warn(f"The stored copy of {own} is damaged, so it is imported again.")
    sources = sources_from_files(name, files, options)
    with store.lock:
        datasets, damaged = readable_datasets(store)
        taken = {
            *entries_by_name(),
            *damaged,
            *(one for stored in datasets.values() for one in stored.names),
            *datasets,
        }
        candidates = chain([sources[0].dataset], (f"{sources[0].dataset}_{number}" for number in count(2)))
        earlier = (own for own, stored in datasets.items() if stored.made_for == made_for)
        dataset = next(earlier, None) or next(one for one in candidates if one not in taken)
        save_dataset(store, dataset, [(source, mark) for source in sources], made_for)
        if dataset != sources[0].dataset:
            note(f"  It is stored as {dataset}, since {sources[0].dataset} names other data.")
        return store.read(dataset)[0].names


def _name_from(location: str) -> str:
    path = Path(location).resolve() if not is_address(location) else Path(location.partition("?")[0])
    return safe_label(stem(path.parent if "*" in path.name else path)).strip("_") or "source"


def _fingerprint(files: list[TableFile], options: SourceOptions) -> str:
    # Where there are several files, their names are the participants.
    contents = [(file.path.parts[-2:] if len(files) > 1 else "", file.sha256) for file in files]
    if is_time_series(files, options):
        from cognival.sources.recordings.bids import companions

        others = companions([file.path for file in files], options)
        contents += [(path.name, file_sha256(path)) for path in others]
    return digest(contents, options)


def _fingerprints(dataset: Dataset) -> set[str]:
    return {member.fingerprint for member in dataset.members}
