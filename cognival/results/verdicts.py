"""From p-values to verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import msgspec

from cognival.core.errors import CognivalError, unknown_name
from cognival.core.files import read_json, write_json
from cognival.core.grouping import grouped
from cognival.core.options import MODALITIES, Criteria, Test
from cognival.core.scores import Result
from cognival.evaluations.encoding.protocols import PROTOCOLS
from cognival.home.runs import Run
from cognival.stats.corrections import adjust, passes
from cognival.stats.estimates import ROUNDING


@dataclass(frozen=True)
class Verdicts:
    """A run's results, judged by one set of criteria."""

    run: Run
    criteria: Criteria
    results: list[Result]


class _Remembered(msgspec.Struct):
    """What `significance` stores beside a run."""

    criteria: Criteria = msgspec.field(default_factory=Criteria)
    tested: dict[str, tuple[float, bool]] = {}
    """By record, the outcome of a test other than the run's own."""


def judge(run: Run, modalities: Sequence[str] | None = None, **given: Any) -> Verdicts:
    """Judge by the criteria given, else by those that `significance` last used for this run."""
    remembered = _recall(run)
    criteria = msgspec.structs.replace(remembered.criteria, **given)
    tested = remembered.tested if remembered.criteria.test == criteria.test else {}
    results = [_with_test(run, result, criteria.test, tested) for result in _of_modalities(run, modalities)]
    with_p = [result for result in results if result.p_value is not None]
    # A family is one embedding's hypotheses in one modality.
    for family in grouped(with_p, lambda result: (result.embedding, result.modality)):
        p_values = [result.p_value or 0.0 for result in family]
        for result, adjusted in zip(family, adjust(p_values, criteria.correction), strict=True):
            result.p_adjusted, result.hypotheses = adjusted, len(family)
            result.alpha, result.correction = criteria.alpha, criteria.correction
            result.significant = passes(adjusted, criteria.alpha) and not _is_wrong_way(result)
    return Verdicts(run, criteria, results)


def panel_verdicts(verdicts: Verdicts) -> dict[tuple[str, str, str], bool]:
    """Judge the participants of each system, data set and feature together, by the group's test.

    As for single results, a family is one embedding's panels in one modality, and the mean gain is above 0.
    """
    criteria, judged = verdicts.criteria, {}
    members = [result for result in verdicts.results if result.group_p_value is not None and result.is_gain]
    panels = grouped(members, lambda result: (result.system, result.dataset, result.feature))
    for family in grouped(panels, lambda panel: (panel[0].embedding, panel[0].modality)):
        p_values = [panel[0].group_p_value or 0.0 for panel in family]
        for panel, adjusted in zip(family, adjust(p_values, criteria.correction), strict=True):
            gains = fmean(result.score or 0 for result in panel) > ROUNDING
            key = panel[0].system, panel[0].dataset, panel[0].feature
            judged[key] = passes(adjusted, criteria.alpha) and gains
    return judged


def remember(run: Run, criteria: Criteria) -> None:
    """Make these the criteria by which the run is judged from now on."""
    judged = judge(run, **msgspec.structs.asdict(criteria)).results
    tested = {
        str(new.record): (new.baseline_p_value or new.p_value, bool(new.beats_baseline))
        for new, old in zip(judged, run.results, strict=True)
        if new.test != old.test and new.p_value is not None
    }
    if _recall(run) != _Remembered(criteria, tested):
        write_json(run.criteria_path, _Remembered(criteria, tested))


def _is_wrong_way(result: Result) -> bool:
    """Say whether a small p-value is still no success: nothing is gained, or the baselines are better."""
    if result.is_gain:
        return (result.score or 0) <= ROUNDING
    return not result.is_task and PROTOCOLS[result.protocol].two_sided and not result.beats_baseline


def _of_modalities(run: Run, modalities: Sequence[str] | None) -> list[Result]:
    if not modalities or "all" in modalities:
        return run.results
    present = {result.modality for result in run.results}
    wanted = {name.lower().replace("_", "-") for name in modalities}
    for name in wanted - present - set(MODALITIES):
        raise unknown_name("modality", name, {*present, *MODALITIES})
    if not wanted & present:
        raise CognivalError(
            f"This run has no results for {', '.join(modalities)}, only {', '.join(sorted(present))}."
        )
    return [result for result in run.results if result.modality in wanted]


def _with_test(run: Run, result: Result, test: Test, tested: dict[str, tuple[float, bool]]) -> Result:
    """Copy a result, with the outcome of this test against the baselines. A task has only its own."""
    copy = msgspec.structs.replace(result)
    if result.test not in (None, test) and not result.is_task:
        protocol = PROTOCOLS[result.protocol]
        copy.set_baseline_test(
            test, *tested.get(str(result.record)) or protocol.test(run.record(result).arrays, test)
        )
    return copy


def _recall(run: Run) -> _Remembered:
    return read_json(run.criteria_path, _Remembered) if run.criteria_path.exists() else _Remembered()
