"""Tells the user what an import understood."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import compress
from pathlib import PurePath

import numpy as np

from cognival.core.errors import listed
from cognival.core.names import as_typed, counted, listed_counts
from cognival.core.options import SourceOptions
from cognival.core.progress import remark
from cognival.core.source import Source
from cognival.io.threads import by_blocks
from cognival.sources.columns import DOUBTFUL, Measures
from cognival.sources.rows import TableRows


def summarise(sources: list[Source], tables: list[TableRows], counts: Counter[str]) -> None:
    """Say what was read, and what was set aside, dropped or averaged."""
    first = sources[0]
    rows = sum(table.size for table in tables)
    words = {word for source in sources for word in source.words.words}
    found = [
        f"{rows:,} {'epochs' if first.are_epochs else 'rows'}",
        f"{len(words):,} distinct {first.words.unit}s in the column {tables[0].word_column}",
    ]
    if first.groups and first.words.are_sentences:
        found.append(counted(len({group for source in sources for group in source.groups or ()}), "passage"))
    elif first.groups:
        found.append(
            f"{len({item for one in sources for item in compress(one.items, one.is_measured)}):,} tokens"
        )
        found.append(counted(len({group for source in sources for group in source.groups or ()}), "text"))
    if first.participant:
        found.append(counted(len(sources), "participant"))
    if first.words.language != "en":
        found.append(f"language {first.words.language}")
    shown = 3 if len(first.columns) > 20 or first.are_epochs else 20
    how = "" if len(first.columns) == 1 else ", predicted together" if first.joint else ", each on its own"
    remark(
        f"{first.dataset}: {', '.join(found)}; {counted(len(first.columns), 'feature')}{how}: "
        f"{listed(first.columns, shown)}."
    )
    for reason, names in tables[0].measures.set_aside.items():
        advice = " features= overrides this." if reason in DOUBTFUL else ""
        remark(f"  Not features ({reason}): {listed(names)}.{advice}", warning=reason in DOUBTFUL)
    report_counts(counts)
    if not first.are_epochs and any(set(source.columns) != set(first.columns) for source in sources):
        remark("  The participants have different columns, so they have no mean and no noise ceiling.")
    _describe_gaps(sources, tables)
    if (
        len(words) > 20
        and first.words.language not in ("zh", "ja")
        and np.median([len(word) for word in words]) < 2
    ):
        remark("The words are mostly single characters. Were the interest areas letters?", warning=True)


def as_read(source: Source, options: SourceOptions) -> Source:
    """Add to a source's facts what a row of it is, and the options with which it was read."""
    unit = "volume" if source.scan else "epoch" if source.are_epochs else source.words.unit
    about = source.about | {option: as_typed(value) for option, value in options.items()}
    if "events" in options:  # A report is passed on, without the author's folders.
        about["events"] = as_typed([PurePath(path).name for path in options["events"]])
    if "mask" in options:
        about["mask"] = PurePath(options["mask"]).name
    return replace(source, about=about | ({"unit": unit} if unit != "word" else {}))


def report_counts(counts: Counter[str]) -> None:
    """Say what was dropped or changed, and how often."""
    for what, count in counts.items():
        if count:
            remark(f"  {what[0].upper()}{what[1:]}: {count:,}.")


def _count_cells(measures: Measures, mark: Callable[[np.ndarray], np.ndarray]) -> dict[str, int]:
    """Count the cells of each feature that are marked."""

    def count(block: np.ndarray) -> np.ndarray | int:
        return marked.sum(axis=1) if (marked := mark(block)).any() else 0

    counts = np.zeros(len(measures.features), int)
    for more in by_blocks(count, measures.feature_values):
        counts += more
    return dict(zip(measures.features, counts.tolist(), strict=True))


def _describe_gaps(sources: list[Source], tables: list[TableRows]) -> None:
    """Say for each measure how a skipped word enters its means: as a zero, or not at all."""
    missing: Counter[str] = Counter()
    zeros: Counter[str] = Counter()
    is_averaged = sum(len(table.words) for table in tables) > sum(len(source.items) for source in sources)
    for measures in (table.measures for table in tables):
        missing.update(_count_cells(measures, np.isnan))
        if is_averaged and not sources[0].joint:
            zeros.update(_count_cells(measures, lambda values: values == 0))
    if +missing:
        remark(f"  Missing cells, left out and never taken as zero: {listed_counts(missing)}.")
    if +zeros:
        remark(f"  Zeros, which count as values: {listed_counts(zeros)}.")
    gaps = sum(int((np.isnan(source.values).any(axis=1) & source.is_measured).sum()) for source in sources)
    if gaps and sources[0].joint:
        remark(
            f"  Rows that a missing cell keeps from being scored jointly: {gaps:,}. See joint=, features=.",
            warning=True,
        )
