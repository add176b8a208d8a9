"""A gain check is the gain test as a piece of work, which workers compute and the cache keeps like a fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from cognival import __version__
from cognival.core.arrays import cells_at_once
from cognival.core.files import digest
from cognival.core.scores import Record
from cognival.regression.fits import ENGINE_VERSION, Arrays
from cognival.regression.kept import kept
from cognival.stats.gain import GainTest, related_for
from cognival.stats.related import Related

OUTPUTS_AT_ONCE = 256
MOST_FOR_REACH = 1_000
"""Of more outputs, evenly spaced ones decide how far rows are related."""


@dataclass(frozen=True)
class GainCheck:
    """A check names its arrays by their hashes. Its record has the `p_value` and the rule's `reach`.

    That of a check `by_output` has the array `output_p_value` instead.
    """

    vectors: str
    """layers x source rows x dimensions"""
    targets: tuple[str, ...]
    """Each is source rows x outputs: one, or one for each participant of a group."""
    controls: str
    layout: str
    """Four rows, for each word that is scored: its row in the source, text, place and word type."""
    by_output: bool = False
    device: str = "cpu"

    @cached_property
    def key(self) -> str:
        return digest(__version__, ENGINE_VERSION, self)

    @property
    def array_names(self) -> set[str]:
        return {self.vectors, *self.targets, self.controls, self.layout}


def check_gains(checks: Sequence[GainCheck], arrays: Arrays) -> list[Record]:
    """Compute checks that have the same vectors, controls and layout."""
    first = checks[0]
    rows, text, place, types = arrays[first.layout]
    related, controls = Related(text, place, types), arrays[first.controls][rows]

    @cache
    def reach_for(target: str) -> int:
        sample = arrays[target][:, :: -(-arrays[target].shape[1] // MOST_FOR_REACH)]
        return related_for(sample[rows], controls, related).reach

    tests: dict[int, GainTest] = kept((first.vectors, first.controls, first.layout, first.device), dict)

    records = []
    for check in checks:
        reach = max(map(reach_for, check.targets))
        if reach not in tests:
            tests[reach] = GainTest(
                arrays[first.vectors].take(rows, axis=1), controls, related.with_reach(reach), first.device
            )
        if check.by_output:
            target = arrays[check.targets[0]]
            step = max(cells_at_once(check.device, OUTPUTS_AT_ONCE * len(rows)) // len(rows), 1)
            blocks = (target[:, start : start + step][rows] for start in range(0, target.shape[1], step))
            p_values = np.concatenate([tests[reach].output_p_values(block) for block in blocks])
            records.append(Record({"output_p_value": p_values}, {}))
        else:
            p_value = tests[reach].p_value(*(arrays[target][rows] for target in check.targets))
            records.append(Record({}, {"p_value": p_value, "reach": reach}))
    return records
