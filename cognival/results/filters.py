"""This module chooses and orders the rows of a table of results. Neither changes a verdict."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from cognival.core.errors import CognivalError, unknown_name
from cognival.core.options import Filters
from cognival.core.scores import Result
from cognival.models.language.references import with_full_paths
from cognival.results.verdicts import Verdicts

if TYPE_CHECKING:
    import pandas as pd


def filtered(verdicts: Verdicts, filters: Filters) -> Verdicts:
    """Keep the results that match every filter. They stay corrected together with those that go."""
    results = verdicts.results
    matches = [
        _matches(results, "embedding", filters.get("embeddings"), lambda each: (each.embedding, each.system)),
        _matches(
            results, "source", filters.get("cognitive_sources"), lambda each: (each.dataset, each.source)
        ),
        _matches(results, "feature", filters.get("cognitive_features"), lambda each: (each.feature,)),
        [filters.get("significant") in (None, bool(result.significant)) for result in results],
    ]
    return replace(
        verdicts, results=[result for result, *own in zip(results, *matches, strict=True) if all(own)]
    )


def sorted_frame(frame: pd.DataFrame, sort: Sequence[str]) -> pd.DataFrame:
    """Sort by these columns, each falling if `-` precedes its name. Empty cells come last."""
    if not sort or frame.empty:
        return frame
    names = [name.removeprefix("-") for name in sort]
    for name in names:
        if name not in frame:
            raise unknown_name("column to sort by", name, frame)
        if frame[name].map(lambda cell: isinstance(cell, list | dict)).any():
            raise CognivalError(f"The column {name} has several values in a cell, so it cannot be sorted.")
    return frame.sort_values(names, ascending=[not name.startswith("-") for name in sort], kind="stable")


def _matches(
    results: Sequence[Result], kind: str, wanted: list[str] | None, names: Callable[[Result], tuple[str, ...]]
) -> list[bool]:
    """Say for each result whether one of its names is wanted. A name that none has is an error."""
    if not wanted or "all" in wanted:
        return [True] * len(results)
    known = {name for result in results for name in names(result)}
    chosen = {name if name in known else with_full_paths(name) for name in wanted}
    for name in chosen - known:
        raise unknown_name(f"{kind} in this run", name, known)
    return [not chosen.isdisjoint(names(result)) for result in results]
