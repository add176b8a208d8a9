"""Turns runs and their events into sources, one for each participant."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

import numpy as np

from cognival.core.errors import CognivalError, listed
from cognival.core.files import digest
from cognival.core.grouping import by_key
from cognival.core.keys import FileOrder, KeyColumn, Keys, SharedOrder
from cognival.core.names import counted
from cognival.core.options import SourceOptions
from cognival.core.progress import remark
from cognival.core.recordings import Scan, ScanRun
from cognival.core.source import Source
from cognival.core.stimuli import Placement, Stimuli, word_type
from cognival.sources.keys import COUNTED_POSITION
from cognival.sources.locate import TableFile, dataset_name, participant_labels, safe_labels
from cognival.sources.recordings import ARRAY_FILE, IMAGE_FILE
from cognival.sources.recordings.bids import event_files
from cognival.sources.recordings.events import Events, read_events
from cognival.sources.recordings.images import open_image
from cognival.sources.recordings.run_names import facts, file_names, identity, name_parts
from cognival.sources.recordings.run_pairs import pair_up
from cognival.sources.recordings.series import Series, open_array
from cognival.sources.recordings.series_tables import open_table
from cognival.sources.recordings.timing import check_units, with_shared_timing
from cognival.sources.recordings.volumes import joined_volumes
from cognival.sources.running_text import natural_order
from cognival.sources.summary import as_read, report_counts

MOST_OUTSIDE = 0.2
"""The clocks disagree if more than this share of the words is outside a run, or they span less of it."""
FOR_TABLES = ("text_column", "group_column", "position_column", "participant_column", "story_order", "window")


def scans_from_files(name: str, files: Sequence[TableFile], options: SourceOptions) -> list[Source]:
    """Make the sources of some files of runs. Their names say whose they are."""
    files = sorted(files, key=lambda file: natural_order(str(file.path)))
    counts: Counter[str] = Counter()
    events = _read_events(
        event_files([file.path for file in files], options), files[0].origin, options, counts
    )
    names = file_names([file.path for file in files])
    labels = _participants(files, list(names.values()), events)
    people = by_key(zip(labels, files, strict=True), lambda pair: pair[0])
    runs = {
        label: [run for _, file in own for run in _open(file, names[file.path], options)]
        for label, own in people.items()
    }
    sources = _sources(name, runs, events, options, counts)
    abouts = [_about([file for _, file in own]) for own in people.values()]
    return [
        as_read(replace(source, about=about), options) for source, about in zip(sources, abouts, strict=True)
    ]


def scan_from_memory(name: str, runs: list[Series], options: SourceOptions) -> list[Source]:
    """Make the source of one participant's runs."""
    counts: Counter[str] = Counter()
    events = _read_events(event_files([], options), runs[0].origin, options, counts)
    (source,) = _sources(name, {None: runs}, events, options, counts)
    return [
        as_read(replace(source, about={"origin": runs[0].origin, "sha256": digest(source.values)}), options)
    ]


def _read_events(
    paths: list[Path], origin: str, options: SourceOptions, counts: Counter[str]
) -> list[Events]:
    if wrong := [name.replace("_", "-") + "=" for name in FOR_TABLES if name in options]:
        raise CognivalError(f"{origin} is read as a time series, which takes no {listed(wrong)}.")
    if not paths:
        raise CognivalError(f"{origin} is a time series. Add events=, with the time of each word.")
    by_path = {path: read_events(path, name, options, counts) for path, name in file_names(paths).items()}
    return [events for path in paths for events in by_path[path]]


def _participants(files: Sequence[TableFile], names: list[str], events: list[Events]) -> list[str | None]:
    """Say whose each file is. If their names say nothing, files that share one run's events are people."""
    subjects = [identity(name).get("sub") for name in names]
    written = dict(zip(subjects, (facts(name).get("sub") for name in names), strict=True))
    labels = [written[subject] for subject in subjects]
    initials = {part for name in names for part in name_parts(name) if re.fullmatch(r"[sp]\d+", part)}
    if len(files) > 1 and len(events) == 1 and not any(map(identity, names)):
        remark(f"  The {len(files)} files share one run's events, so each is read as a participant.")
        labels = participant_labels(list(files))
    elif len(initials) > 1 and not any(labels):
        raise CognivalError(
            f"{listed(names, 4)} may be several people or one person's runs. Put sub-01 and so on in the "
            "names, the same one for one person."
        )
    if None in labels and any(labels):
        raise CognivalError(
            f"{files[labels.index(None)].origin} has no sub- in its name, as the other runs have."
        )
    if len(set(labels)) == 1:
        return [None] * len(files)
    safe = safe_labels([str(label) for label in labels])
    return [safe[str(label)] for label in labels]


def _open(file: TableFile, name: str, options: SourceOptions) -> list[Series]:
    arguments = file.path, name, file.origin, options
    if IMAGE_FILE.fullmatch(file.path.name):
        return [open_image(*arguments)]
    return [open_array(*arguments)] if ARRAY_FILE.fullmatch(file.path.name) else open_table(*arguments)


def _about(files: list[TableFile]) -> dict[str, str]:
    checksum = files[0].sha256 if len(files) == 1 else digest([file.sha256 for file in files])
    return {"origin": ", ".join(file.origin for file in files), "sha256": checksum}


def _sources(
    name: str,
    runs: dict[str | None, list[Series]],
    events: list[Events],
    options: SourceOptions,
    counts: Counter[str],
) -> list[Source]:
    """Pair every run with its events, and only then read the volumes."""
    paired, used = {}, set()
    all_runs = {run.name for own in runs.values() for run in own}
    for label, own in runs.items():
        places = pair_up([run.name for run in own], [each.name for each in events], all_runs)
        used |= {id(events[place]) for place in places}
        paired[label] = [
            (run, replace(events[place], times=events[place].times - run.start))
            for run, place in zip(own, places, strict=True)
        ]
        _refuse_versions(paired[label])
        for run, its_events in paired[label]:
            _check_clocks(run, its_events, counts)
    check_units([pair for own in paired.values() for pair in own])
    if starts := sorted({run.start for own in runs.values() for run in own} - {0}):
        remark(f"  By StartTime, the first volume is at {listed([f'{start:g}' for start in starts], 4)} s.")
    if unused := [each.name for each in events if id(each) not in used]:
        remark(f"Events that belong to no run are left out: {listed(unused, 4)}.", warning=True)
    dataset = dataset_name(options.get("modality", "fmri"), name)
    sources = [_source(dataset, label, own, options, counts) for label, own in paired.items()]
    first = next(iter(paired.values()))
    remark(
        f"{dataset}: {counted(len(first), 'run')} with {len(sources[0].values):,} volumes, "
        f"{listed([f'{tr:g}' for tr in dict.fromkeys(run.tr for run, _ in first)])} s apart, and "
        f"{len(sources[0].items):,} words; {counted(len(sources[0].columns), 'output')}"
        f"{f' in the first of {len(sources)} participants' if len(sources) > 1 else ''}."
    )
    remark(f"  Runs and their events: {listed([f'{run.name} with {each.name}' for run, each in first], 6)}.")
    report_counts(counts)
    shared = all(_same_outputs(own[0], first[0][0]) for own in runs.values())
    if len(sources) > 1 and not shared:
        remark(
            "  The participants' outputs are not known to be the same, so they have no mean and no "
            "noise ceiling."
        )
    return [replace(source, shared_columns=shared) for source in with_shared_timing(sources)]


def _refuse_versions(paired: list[tuple[Series, Events]]) -> None:
    """Raise if one person's run is there twice, as in two spaces."""
    for (key, _), same in by_key(
        paired, lambda pair: (frozenset(identity(pair[0].name).items()), pair[1].name)
    ).items():
        if len(same) > 1 and {"run", "task"} & dict(key).keys():
            raise CognivalError(
                f"{same[0][0].origin} and {same[1][0].origin} are the same run. Choose one version."
            )


def _same_outputs(one: Series, other: Series) -> bool:
    """Say whether two people's outputs are the same places. Those of bare arrays need not be."""
    if one.grid and other.grid:
        return one.grid.matches(other.grid)
    return one.columns is not None and one.columns == other.columns


def _check_clocks(run: Series, events: Events, counts: Counter[str]) -> None:
    """Count the words outside a run, and raise if the two cannot be on one clock."""
    times, seconds = events.times[np.isfinite(events.times)], run.shape[0] * run.tr
    outside = (times < 0) | (times > seconds)
    if outside.mean() > MOST_OUTSIDE or np.ptp(times) < MOST_OUTSIDE * seconds:
        raise CognivalError(
            f"The words of {events.origin} run from {times.min():,.1f} to {times.max():,.1f} s, but "
            f"{run.origin} has {run.shape[0]:,} volumes {run.tr:g} s apart, which is {seconds:,.1f} s. "
            "Check tr=, that times are in seconds from the first volume and do not count volumes, and that "
            "an array has a row for each volume. Milliseconds need a column's name such as onset_ms."
        )
    counts["words outside their run, which count only where a delay reaches it"] += int(outside.sum())


def _source(
    dataset: str,
    label: str | None,
    paired: list[tuple[Series, Events]],
    options: SourceOptions,
    counts: Counter[str],
) -> Source:
    """Make one participant's source. Each run's words are one text."""
    columns, values = joined_volumes([run for run, _ in paired], options, counts)
    events = [each for _, each in paired]
    words = [word for each in events for word in each.words]
    run_of_word = [number for number, each in enumerate(events) for _ in each.words]
    ends = [end - 1 for each in events for end in accumulate(len(word) + 1 for word in each.words)]
    starts = [end - len(word) for end, word in zip(ends, words, strict=True)]
    places = [place for each in events for place in range(len(each.words))]
    context = Placement([" ".join(each.words) for each in events], run_of_word, starts, ends, places)
    names = [identity(run.name).get("run", str(number)) for number, (run, _) in enumerate(paired, 1)]
    names = names if len(set(names)) == len(names) else [str(number) for number in range(1, len(names) + 1)]
    groups = [names[run] for run in run_of_word]
    times = [None if np.isnan(time) else time for each in events for time in each.times.tolist()]
    shared = [name for name in events[0].covariates if all(name in each.covariates for each in events)]
    sizes = np.cumsum([0, *(each.size for each in events)])
    file_rows = np.concatenate([each.file_rows + start for each, start in zip(events, sizes, strict=False)])
    order = file_rows.argsort()
    return Source(
        name=f"{dataset}-{label}" if label else dataset,
        dataset=dataset,
        modality=options.get("modality", "fmri"),
        words=Stimuli(words, options.get("language", "en"), context),
        columns=columns,
        values=values,
        joint=options.get("joint", True),
        items=[f"{group}:{place}" for group, place in zip(groups, places, strict=True)],
        groups=groups,
        participant=label,
        covariates={name: np.concatenate([each.covariates[name] for each in events]) for name in shared},
        keys=Keys(
            KeyColumn.of(events[0].word_column, words),
            (KeyColumn.of("run", groups),),
            position=KeyColumn.of(COUNTED_POSITION, (place + 1 for place in places)),
        ),
        file_order=FileOrder(int(sizes[-1]), file_rows[order], order),
        shared_order=SharedOrder(len(words), order.argsort().tolist()),
        grid=paired[0][0].grid,
        scan=Scan(
            [_scan_run(f"run {name}", *pair) for name, pair in zip(names, paired, strict=True)],
            run_of_word,
            times,
        ),
    )


def _scan_run(name: str, run: Series, events: Events) -> ScanRun:
    timing = digest(list(map(word_type, events.words)), events.times, run.tr)[:12]
    return ScanRun(name, run.shape[0], run.tr, timing)
