"""This package turns tables and recordings of human data into sources.

The readers are imported inside the functions, so that the catalogue, and data that is stored already,
need neither NumPy nor Arrow.
"""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack, cast

from cognival.core.errors import CognivalError
from cognival.core.names import path_shortener
from cognival.core.options import SourceOptions
from cognival.core.progress import recording, remark
from cognival.sources.recordings import ARRAY_FILE, EPOCHS_FILE, IMAGE_FILE

if TYPE_CHECKING:
    from cognival.core.source import Source
    from cognival.io.catalogue import ListedSource
    from cognival.io.tables import Table
    from cognival.sources.locate import TableFile
    from cognival.sources.recordings.signals import Epoched


class ModalityNeeded(CognivalError):
    """Neither the user nor the table says what was measured."""


def sources_from_memory(name: str, given: Any, **options: Unpack[SourceOptions]) -> list[Source]:
    """Make the sources in a DataFrame, in MNE's epochs or, with `events=`, in an array. Nothing is stored."""
    with recording() as notes:
        sources = _build_from_memory(name, given, options)
    return [replace(source, notes=notes) for source in sources]


def _build_from_memory(name: str, given: Any, options: SourceOptions) -> list[Source]:
    from cognival.io.tables import frame_table
    from cognival.sources.build import Input, build_sources

    if hasattr(given, "drop_log"):
        from cognival.sources.recordings.fif import from_epochs

        epoched = from_epochs(given if given.preload else given.copy(), f"The epochs '{name}'", options)
        return build_sources(name, [Input(lambda: epoched, {"origin": "epochs in memory"})], options)
    is_frame, origin = hasattr(given, "columns"), f"The data frame '{name}'"
    if "events" in options:
        from cognival.sources.recordings.series import from_array
        from cognival.sources.recordings.series_tables import from_frame
        from cognival.sources.recordings.time_series import scan_from_memory

        runs = (
            from_frame(given, name, origin, options)
            if is_frame
            else [from_array(given, name, f"The array '{name}'", options)]
        )
        return scan_from_memory(name, runs, options)
    if not is_frame:
        raise CognivalError(
            "A source is a name, a path, a DataFrame, MNE's epochs or, with events=, an array, not "
            f"{type(given).__name__}."
        )
    table = frame_table(given, origin)
    return build_sources(name, [Input(lambda: [table], {"origin": "a data frame"})], options)


def is_time_series(files: list[TableFile], options: SourceOptions) -> bool:
    """Say whether these files are runs of volumes, as images and arrays always are."""
    return "events" in options or any(
        kind.fullmatch(file.path.name) for file in files for kind in (IMAGE_FILE, ARRAY_FILE)
    )


def sources_from_files(
    name: str, files: list[TableFile], options: SourceOptions, entry: ListedSource | None = None
) -> list[Source]:
    """Make the sources in some files, with the notes on how they were read. Nothing is stored.

    Files of the catalogue bring its facts. `entry` is set where they take its name too.
    """
    with recording() as remarks:
        sources = _build(name, files, options, entry)
    notes = list(map(path_shortener({file.origin: file.origin for file in files}), remarks))
    return [replace(source, notes=notes) for source in sources]


def _build(
    name: str, files: list[TableFile], options: SourceOptions, entry: ListedSource | None
) -> list[Source]:
    """Make the sources, with what the catalogue knows about their files."""
    from cognival.sources import natural_stories
    from cognival.sources.build import Input, build_sources
    from cognival.sources.locate import participant_labels
    from cognival.sources.recordings.split_files import later_parts

    if is_time_series(files, options):
        from cognival.sources.recordings.time_series import scans_from_files

        return scans_from_files(name, files, options)
    continuations = {part for file in files for part in later_parts(file.path)}
    files = [file for file in files if file.path not in continuations]
    first = files[0].known
    known = first.entry if first and all(file.known_as(first.entry) for file in files) else None
    labels = [file.known.label for file in files if file.known] if known else participant_labels(files)
    if len(files) == 1 and not entry:
        labels = [None]
    facts: SourceOptions = {}
    credit = {}
    edited = [file for file in files if not file.is_unchanged]
    if known:
        credit = {"citation": known.citation, "licence": known.licence}
        facts = {"modality": known.modality, "language": known.options.get("language", "en")}
        if files[0].sha256 == natural_stories.SHA256:  # Only as running text can it be corrected.
            facts |= cast(SourceOptions, known.options)
        if known.cognival:
            facts["story_order"] = known.options.get("story_order", False)
        if edited:
            remark(f"{edited[0].origin} is taken for {known.name}, though it lacks the catalogue's checksum.")
    inputs = [
        Input(partial(_read, file, options), {"origin": file.origin, "sha256": file.sha256, **credit}, label)
        for file, label in zip(files, labels, strict=True)
    ]
    shared_columns = not known or known.shared_columns
    # The catalogue's own way to read its own files is known to be right.
    is_vetted = not edited and known is not None and (known.cognival or entry is not None)
    sources = build_sources(name, inputs, cast(SourceOptions, facts | options), shared_columns, not is_vetted)
    ceilings = known.ceilings if known and not edited else {}
    return [replace(source, ceilings=ceilings) for source in sources]


def _read(file: TableFile, options: SourceOptions) -> list[Table] | Epoched:
    """Read a file's table, the tables on a workbook's sheets, or its epochs."""
    from cognival.io.tables import read_tables
    from cognival.sources.columns import WORD_COLUMNS

    if EPOCHS_FILE.fullmatch(file.path.name):
        from cognival.sources.recordings.fif import read_fif

        return read_fif(file.path, file.origin, options)
    expect = [options["word_column"]] if "word_column" in options else [*WORD_COLUMNS]
    if "text_column" in options:
        expect.append(options["text_column"])
    return read_tables(file.path, expect, file.origin, options.get("sheet", ()))
