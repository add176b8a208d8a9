"""Finds imported sources by name: a participant, a whole data set, or its mean."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from cognival.core.errors import CognivalError, unknown_name
from cognival.core.files import atomic_write
from cognival.core.options import SourceOptions
from cognival.core.progress import note, warn
from cognival.home.directory import Home
from cognival.home.source_store import (
    MEAN_SUFFIX,
    Dataset,
    NumericColumns,
    load_member,
    read_labels,
    readable_datasets,
    save_dataset,
    source_store,
)
from cognival.io.catalogue import entries_by_name

if TYPE_CHECKING:
    from cognival.core.source import Source


def source_names(home: Home) -> list[str]:
    """List every imported source. A participant is a source; a mean is made only on request."""
    return [name for dataset in readable_datasets(source_store(home))[0].values() for name in dataset.names]


def source_columns(home: Home, name: str, with_covariates: bool = False) -> list[str]:
    _, dataset, folder = _require(home, name)
    labels = read_labels(folder, dataset.names.index(name) if name in dataset.names else 0, NumericColumns)
    return labels.columns + labels.covariates if with_covariates else labels.columns


def expand_sources(home: Home, names: list[str] | None, modalities: Sequence[str] | None = None) -> list[str]:
    """List the sources that data sets and `all` stand for. `modalities` narrows the choice."""
    chosen: dict[str, str] = {}
    for name in names or ["all"]:
        if name == "all":
            datasets, damaged = readable_datasets(source_store(home))
            for left_out, error in damaged.items():
                warn(f"{left_out} is left out. {error}")
            chosen |= {one: dataset.modality for dataset in datasets.values() for one in dataset.names}
        else:
            owner, dataset, _ = _require(home, name)
            chosen |= dict.fromkeys(dataset.names if name == owner else [name], dataset.modality)
    return [name for name, modality in chosen.items() if not modalities or modality in modalities]


def load_source(home: Home, name: str) -> Source:
    """Open a source, or make a data set's mean."""
    owner, dataset, folder = _require(home, name)
    if name in dataset.names:
        from cognival.sources.natural_stories import corrected_on_loading

        return corrected_on_loading(load_member(owner, dataset, folder, dataset.names.index(name)))
    if name == owner:
        raise CognivalError(f"{name} has participants. Name one of them, such as {dataset.names[0]}.")
    from cognival.sources.averaging import mean_source

    return mean_source(load_participants(home, owner))


def load_participants(home: Home, dataset: str) -> list[Source]:
    """Open all sources of a data set. One without participants has a single source."""
    owner, stored, folder = _require(home, dataset)
    return [load_member(owner, stored, folder, index) for index in range(len(stored.members))]


def is_source_name(home: Home, reference: str | Path) -> bool:
    """Say whether `resolve_source` takes this for an imported or catalogue name, not for a file."""
    return isinstance(reference, str) and (
        reference == "all"
        or bool(_find(home, reference))
        or reference.removesuffix(MEAN_SUFFIX) in entries_by_name()
    )


def resolve_source(home: Home, reference: str | Path, **options: Unpack[SourceOptions]) -> list[str]:
    """List the sources that a name, path or address stands for, importing them if need be."""
    name = str(reference)
    if isinstance(reference, str) and (name == "all" or _find(home, name)):
        names = expand_sources(home, [name])
        if (
            (entry := entries_by_name().get(name))
            and name == entry.name
            and len(names) < len(entry.participants)
        ):
            note(f"{name}: {len(names)} of its {len(entry.participants)} participants are imported.")
    else:
        from cognival.home import source_imports

        entry = entries_by_name().get(name.removesuffix(MEAN_SUFFIX)) if isinstance(reference, str) else None
        if not entry:
            if not source_imports.is_location(name):
                raise _unknown(home, name, "There is no such file either.")
            return source_imports.import_automatically(home, name, options)
        source_imports.import_catalogue(home, [entry])
        names = expand_sources(home, [name])
    if ignored := [option.replace("_", "-") + "=" for option in options if option != "modality"]:
        warn(
            f"{name} is used as it was imported: {', '.join(ignored)} applies to files. "
            "`import cognitive-sources ... force=True` imports it another way."
        )
    return names


def remove_source(home: Home, name: str) -> None:
    """Remove a data set, even a damaged one, or one of its participants."""
    store = source_store(home)
    with store.lock:
        if name in store:
            store.remove(name)
            return
        owner, dataset, _ = _require(home, name)
        pairs = zip(load_participants(home, owner), dataset.members, strict=True)
        # The others no longer stand for the whole of their files, which may be imported again.
        mark = "" if owner in entries_by_name() else "without some participants: "
        if kept := [(source, mark + member.fingerprint) for source, member in pairs if member.name != name]:
            save_dataset(store, owner, kept)
        else:
            store.remove(owner)


def write_vocabulary(home: Home) -> tuple[Path, int]:
    """Write the sorted words of all sources, one a line. Returns the file and their number."""
    words = {word for name in expand_sources(home, None) for word in load_source(home, name).words.words}
    path = home.root / "vocabulary.txt"
    with atomic_write(path) as file:
        file.write("".join(f"{word}\n" for word in sorted(words)).encode())
    return path, len(words)


def _find(home: Home, name: str) -> tuple[str, Dataset, Path] | None:
    """Find the data set that has this name, this participant or this mean, with its folder."""
    store = source_store(home)
    for owner in [name, *(name[:cut] for cut in range(min(len(name), 200)) if name[cut] == "-")]:
        if owner in store:
            dataset, folder = store.read(owner)
            is_mean = name == owner + MEAN_SUFFIX and dataset.members[0].participant is not None
            if is_mean and not dataset.shared_columns:
                raise CognivalError(
                    f"{owner} has no mean: its columns differ from participant to participant."
                )
            if name == owner or name in dataset.names or is_mean:
                return owner, dataset, folder
    return None


def _require(home: Home, name: str) -> tuple[str, Dataset, Path]:
    if found := _find(home, name):
        return found
    raise _unknown(home, name)


def _unknown(home: Home, name: str, advice: str = "") -> CognivalError:
    """Make the error for a name that is not imported. With `advice`, a file could have been meant."""
    if entry := entries_by_name().get(name):
        return CognivalError(
            f"{name} is not imported. `import cognitive-sources source={entry.name}` fetches it."
        )
    if Path(name).name != name or "." in name:
        return CognivalError(f"There is no file {name}." if advice else f"Unknown cognitive source '{name}'.")
    known = [*source_store(home).names(), *source_names(home)]
    return unknown_name("cognitive source", name, [*known, *entries_by_name()] if advice else known, advice)
