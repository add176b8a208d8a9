"""Takes participants together: side by side for the noise ceiling, and as one group for the gain test."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from cognival.core.grouping import grouped
from cognival.core.source import Source
from cognival.evaluations.encoding.materials import Materials
from cognival.evaluations.encoding.plan import Hypothesis
from cognival.evaluations.encoding.targets import column_values
from cognival.regression.gain_checks import GainCheck
from cognival.stats.groups import merged_rows


class ItemNumbers:
    """This numbers the items of each source once, so that any rows can be found in all the other sources."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = defaultdict(count().__next__)
        self._by_source: dict[str, np.ndarray] = {}

    def aligned(
        self, participants: list[Source], like: Source, rows: np.ndarray, columns: list[str], spare: int = 0
    ) -> np.ndarray:
        """Stack participants x these rows of `like` x columns, with NaN where a participant lacks an item.

        Up to `spare` more rows follow, which are not aligned. One who has too few of the items to show
        their own level and scale has other items there.
        """
        wanted, theirs = self._of(like)[rows], list(map(self._of, participants))
        place_of = np.full(len(self._numbers), -1)
        place_of[wanted] = np.arange(len(rows))
        values, used = np.full((len(participants), len(rows) + spare, len(columns)), np.nan), 0
        for table, participant, items in zip(values, participants, theirs, strict=True):
            places, own = place_of[items], column_values(participant, columns)
            table[places[places >= 0]] = own[places >= 0]
            if not spare:
                continue
            measured = ~np.isnan(own).any(1)
            if 0 < (measured & (places >= 0)).sum() < min(spare, len(rows) / 2):
                others = np.flatnonzero(measured & (places < 0))
                others = others[:: 1 + len(others) // spare]
                table[len(rows) : len(rows) + len(others)] = own[others]
                used = max(used, len(others))
        return values[:, : len(rows) + used]

    def _of(self, source: Source) -> np.ndarray:
        if source.name not in self._by_source:
            self._by_source[source.name] = np.fromiter(map(self._numbers.__getitem__, source.samples), int)
        return self._by_source[source.name]


def group_checks(
    hypotheses: Sequence[Hypothesis], materials: Materials
) -> Iterator[tuple[list[Hypothesis], GainCheck]]:
    """Give each panel of participants in this run with its check, if they share their inputs and controls."""
    personal = [each for each in hypotheses if each.gain_check and each.result.participant is not None]
    for panel in grouped(
        personal, lambda each: (each.result.system, each.result.dataset, each.result.feature)
    ):
        checks = [each.gain_check for each in panel if each.gain_check]
        if len(checks) < 2:
            continue
        if len({(check.vectors, check.controls, check.layout) for check in checks}) == 1:
            yield panel, replace(checks[0], targets=tuple(each.targets[0] for each in checks))
        elif check := _on_all_rows(panel, checks, materials):
            yield panel, check


def _on_all_rows(panel: list[Hypothesis], checks: list[GainCheck], materials: Materials) -> GainCheck | None:
    """Make the check of participants who were scored on different rows, over the rows of any of them."""
    arrays = materials.arrays
    rows = [arrays[check.layout][0] for check in checks]
    items, places = np.unique(
        np.concatenate([each.design.items[own] for each, own in zip(panel, rows, strict=True)]),
        return_inverse=True,
    )
    each_one = list(
        zip(checks, rows, np.split(places, np.cumsum([len(own) for own in rows])[:-1]), strict=True)
    )
    vectors = merged_rows(
        ((at, arrays[check.vectors].swapaxes(0, 1)[own]) for check, own, at in each_one), len(items)
    )
    controls = merged_rows(((at, arrays[check.controls][own]) for check, own, at in each_one), len(items))
    if vectors is None or controls is None:
        return None
    layout, targets = np.empty((4, len(items)), np.int64), []
    for check, own, at in each_one:
        layout[:, at] = arrays[check.layout]
        target = np.full((len(items), arrays[check.targets[0]].shape[1]), np.nan)
        target[at] = arrays[check.targets[0]][own]
        targets.append(materials.keep(target))
    layout[0] = np.arange(len(items))
    return GainCheck(
        materials.keep(vectors.swapaxes(0, 1)),
        tuple(targets),
        materials.keep(controls),
        materials.keep(layout),
        device=checks[0].device,
    )
