"""Which embedding is better: the leaderboard and paired comparisons, both on shared words."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property, reduce
from itertools import combinations
from math import isnan
from statistics import fmean
from typing import Any

import numpy as np

from cognival.core import progress
from cognival.core.errors import CognivalError, unknown_name
from cognival.core.grouping import grouped
from cognival.core.options import Criteria
from cognival.core.scores import Record, Result, named_score
from cognival.home.runs import Run, load_run, run_ids
from cognival.models.language.references import with_full_paths
from cognival.results.strata import WORDS, Strata
from cognival.results.verdicts import Verdicts
from cognival.stats.corrections import adjust, passes
from cognival.stats.gain_pool import as_r2
from cognival.stats.pooling import Pool, average, on_shared_items

ALL = "all"
MOSTLY_SHARED = 0.8


@dataclass(kw_only=True)
class Comparison:
    """The paired test of a's score less b's. A source of `all` is the average that the leaderboard uses."""

    modality: str
    source: str
    feature: str
    metric: str
    a: str
    b: str
    words: int
    score_a: float
    score_b: float
    difference: float
    difference_low: float | None
    difference_high: float | None
    p_value: float
    p_adjusted: float = 1.0
    significant: bool = False
    better: str | None = None


@dataclass(kw_only=True)
class Standing:
    """One system in one modality, or over `all`. Without shared hypotheses there is no rank."""

    modality: str
    rank: int | None
    embedding: str
    metric: str
    score: float
    score_low: float | None
    score_high: float | None
    tied_with: list[str] = field(default_factory=list)
    r2: float | None
    r2_low: float | None
    r2_high: float | None
    delta_ll: float | None
    baseline_score: float | None
    control_r2: float | None
    ceiling_r2: float | None
    coverage: float | None
    words: int
    """The shared words. Each counts once, however many hypotheses have it."""
    datasets: int
    mse: float | None
    """The original's mean over hypotheses. There is none where their units may differ."""
    baseline_mse: float | None
    significant: int | None
    hypotheses: int
    significance: str | None
    """The original's "significant/total"."""

    def to_row(self) -> dict[str, Any]:
        return asdict(self) | named_score(self.metric, self.score, self.score_low, self.score_high)


@dataclass
class Leaderboard:
    """The standings of all systems, and the tests between them."""

    standings: list[Standing]
    comparisons: list[Comparison]
    """Each pair of systems, for each modality."""
    leaves_items_out: bool = False
    """Whether some system lacks items that another has, so that the scores are not those of the results."""


class _Field:
    """The hypotheses that all of some systems were scored on, each on the items that they share."""

    def __init__(self, run: Run, results: Sequence[Result], strata: Strata, with_r2: bool) -> None:
        self.results, self.strata = results, strata
        self.systems = list(dict.fromkeys(result.system for result in results))
        self.pools: list[tuple[Result, Pool]] = []
        self.r2_pools: list[tuple[Result, Pool]] = []
        """With `with_r2` and where the scores are gains, the systems' plain R² on the same items."""
        self.shared: dict[str, set[int]] = defaultdict(set)
        """The items of the pools, by stratum."""
        self.unlike: list[Result] = []
        """One result of each hypothesis that the systems met under different fingerprints."""
        for rivals in grouped(results, lambda result: (result.modality, result.source, result.feature)):
            by_system = {result.system: result for result in rivals}
            if len(by_system) < len(self.systems):
                continue
            first = rivals[0]
            if len({result.fingerprint for result in by_system.values()}) > 1:
                self.unlike.append(first)
                continue
            records = [run.record(by_system[name]) for name in self.systems]
            stratum = strata.of(first, records[0])
            if with_r2 and first.is_gain:
                plain = [Record(as_r2(record.arrays), record.details) for record in records]
                if pool := on_shared_items(plain, stratum):
                    self.r2_pools.append((first, pool))
            if pool := on_shared_items(records, stratum):
                self.pools.append((first, pool))
                items = [record.arrays["item"] for record in records]
                shared = items[0] if pool.items == len(items[0]) else reduce(np.intersect1d, items)
                # A story's table has a row for each word, and those are the words of other tables too.
                self.shared[WORDS if first.grouping == "block" else stratum].update(shared.tolist())

    @property
    def words(self) -> int:
        return sum(map(len, self.shared.values()))

    @cached_property
    def r2(self) -> Pool | None:
        return _overall(self.r2_pools) if self.r2_pools else None

    def overall(self) -> Pool:
        return _overall(self.pools)


def _overall(pools: Sequence[tuple[Result, Pool]]) -> Pool:
    """Average the pools. Each data set counts once, however many participants and features it has."""
    datasets = grouped(pools, lambda each: each[0].dataset)
    counted = ([each for each in dataset if each[0].is_overall] or dataset for dataset in datasets)
    return average([average([pool for _, pool in dataset]) for dataset in counted])


def leaderboard(verdicts: Verdicts, with_r2: bool = True) -> Leaderboard:
    """Rank the systems in each modality, and over all modalities. Their plain R² doubles the work."""
    run, criteria, board = verdicts.run, verdicts.criteria, Leaderboard([], [])
    summed = {(result.modality, result.dataset) for result in verdicts.results if result.is_overall}
    ranked = [r for r in verdicts.results if r.is_overall or (r.modality, r.dataset) not in summed]
    for modality, contest in _contests(run, ranked, with_r2):
        for result in contest.unlike:
            progress.warn(f"{_not_alike(result)} It is left out of the ranking.")
        if not contest.pools:
            progress.warn(f"The embeddings share no scored words in {modality}, so they are not ranked.")
            for own in grouped(contest.results, lambda result: result.system):
                if (alone := _Field(run, own, contest.strata, with_r2)).pools:
                    board.standings.append(_standing(modality, alone, alone.overall(), 0, None))
            continue
        pool, example = contest.overall(), contest.results[0]
        most = max(sum(each.words for each in own) for own in grouped(contest.results, lambda r: r.system))
        board.leaves_items_out |= pool.items < most
        if pool.items < MOSTLY_SHARED * most and modality != ALL:
            progress.warn(
                f"The ranking in {modality} rests on what all embeddings share, which is only "
                f"{pool.items / most:.0%} of the words and hypotheses that one of them has."
            )
        order = sorted(range(len(pool.scores)), key=pool.scores.__getitem__, reverse=example.higher_is_better)
        pairs = [_comparison(contest, pool, a, b, modality, ALL, ALL) for a, b in combinations(order, 2)]
        _decide(pairs, criteria, example.higher_is_better)
        for rank, system in enumerate(order, 1):
            standing = _standing(modality, contest, pool, system, rank)
            ties = [{pair.a, pair.b} for pair in pairs if not pair.significant]
            names = (contest.systems[other] for other in order)
            standing.tied_with = [name for name in names if {name, standing.embedding} in ties]
            board.standings.append(standing)
        board.comparisons += pairs
    return board


def compare(verdicts: Verdicts, a: str | None, b: str | None, only_means: bool = False) -> list[Comparison]:
    """Give a row for each hypothesis that both were scored on, then one for each modality, then for all.

    A name that is left out is that of the run's only other system. With `only_means`, several hypotheses
    get no rows of their own.
    """
    run, criteria = verdicts.run, verdicts.criteria
    systems = {result.system for result in verdicts.results}
    a, b = (with_full_paths(name) if name and with_full_paths(name) in systems else name for name in (a, b))
    a, b = _both_sides(verdicts.results, a, b)
    chosen = [result for name in (a, b) for result in _results_of(verdicts, name)]
    contests, summaries, unlike = [], [], []
    for modality, contest in _contests(run, chosen, with_r2=False):
        unlike += contest.unlike
        if len(contest.systems) < 2 or not contest.pools:
            continue
        higher = contest.results[0].higher_is_better
        summaries.append((_comparison(contest, contest.overall(), 0, 1, modality, ALL, ALL), higher))
        if modality != ALL:
            contests.append(contest)
    if not contests:
        raise CognivalError(
            f"{_not_alike(unlike[0])} Score {a} and {b} in one run."
            if unlike
            else f"{a} and {b} were not scored on any of the same words."
        )
    for result in unlike:
        progress.warn(f"{_not_alike(result)} It is left out of the comparison.")
    if sum(len(contest.pools) for contest in contests) == 1:
        return _single_tests(contests[0], criteria)
    means = [row for row, _ in summaries]
    _decide(means, criteria, summaries[0][1])
    return (
        means if only_means else [row for each in contests for row in _single_tests(each, criteria)] + means
    )


def _single_tests(contest: _Field, criteria: Criteria) -> list[Comparison]:
    """Test the two systems on each hypothesis of one modality."""
    rows = [_comparison(contest, pool, 0, 1, r.modality, r.source, r.feature) for r, pool in contest.pools]
    _decide(rows, criteria, contest.results[0].higher_is_better)
    return rows


def _both_sides(results: Sequence[Result], a: str | None, b: str | None) -> tuple[str, str]:
    others = [system for system in dict.fromkeys(result.system for result in results) if system not in (a, b)]
    if None in (a, b) and len(others) != [a, b].count(None):
        systems = dict.fromkeys(result.system for result in results)
        raise CognivalError(f"Name two of these to compare: {', '.join(systems)}.")
    a = others.pop(0) if a is None else a
    b = others.pop(0) if b is None else b
    if a == b:
        raise CognivalError(f"compare needs two different embeddings, not {a} twice.")
    return a, b


def _results_of(verdicts: Verdicts, system: str) -> list[Result]:
    """Find a system's results. A task may score one system a call, so there it may be in an earlier run."""
    run, results = verdicts.run, verdicts.results
    if own := [result for result in results if result.system == system]:
        return own
    if any(result.embedding == system for result in results):
        raise CognivalError(f"This run has each layer of {system}. Name one, as in {system}@1.")
    wanted = {(result.modality, result.source) for result in results if result.is_task}
    fingerprints = {result.fingerprint for result in results} - {None}
    earlier = [number for number in run_ids(run.home, run.configuration) if wanted and number < run.id]
    unlike: list[Result] = []
    for number in reversed(earlier):
        stored = load_run(run.home, run.configuration, number).results
        own = [each for each in stored if each.system == system and (each.modality, each.source) in wanted]
        if any(each.fingerprint in fingerprints for each in own):
            return own
        unlike += own
    if unlike:
        raise CognivalError(f"{_not_alike(unlike[0])} Score {system} again, beside the other.")
    raise unknown_name("embedding in this run", system, {result.system for result in results})


def _not_alike(result: Result) -> str:
    place = f"{result.source}, {result.feature}"
    if result.fingerprint is None:
        return f"{place}: cognival 1.0 stored no fingerprint, so it is not known to be the same data."
    return f"{place} is not the same data, or not under the same settings, for each embedding."


def _contests(run: Run, results: Sequence[Result], with_r2: bool) -> Iterable[tuple[str, _Field]]:
    scored = [result for result in results if result.record]
    order = {system: place for place, system in enumerate(dict.fromkeys(result.system for result in scored))}
    scored.sort(key=lambda result: order[result.system])
    strata = Strata()
    fields = [_Field(run, own, strata, with_r2) for own in grouped(scored, lambda r: (r.modality, r.metric))]
    yield from ((each.results[0].modality, each) for each in fields)
    complete = [each for each in fields if not each.results[0].is_task]
    if len(complete) > 1 and all(each.systems == complete[0].systems and each.pools for each in complete):
        everything = _Field(run, [], strata, with_r2)
        everything.systems = complete[0].systems
        everything.results = [result for each in complete for result in each.results]
        everything.pools = [pool for each in complete for pool in each.pools]
        everything.r2_pools = [pool for each in complete for pool in each.r2_pools]
        for stratum, items in (part for each in complete for part in each.shared.items()):
            everything.shared[stratum] |= items
        yield ALL, everything


def _standing(modality: str, contest: _Field, pool: Pool, system: int, rank: int | None) -> Standing:
    own = [result for result in contest.results if result.system == contest.systems[system]]
    shared = {(result.source, result.feature) for result, _ in contest.pools}
    ranked = [result for result in own if (result.source, result.feature) in shared]
    datasets = grouped(ranked, lambda result: result.dataset)

    def by_dataset(name: str) -> float | None:
        return complete_mean(
            [complete_mean([getattr(result, name) for result in dataset]) for dataset in datasets]
        )

    estimate = pool.estimate(system)
    low, high = estimate.interval(own[0].metric)
    verdicts = [result.significant for result in own if result.significant is not None]
    baseline, control = (None if isnan(each) else each for each in pool.references[system].tolist())
    r2 = contest.r2.estimate(system) if contest.r2 else None
    r2_low, r2_high = r2.interval("r2") if r2 else (None, None)
    return Standing(
        modality=modality,
        rank=rank,
        embedding=contest.systems[system],
        metric=own[0].metric,
        score=estimate.value,
        score_low=low,
        score_high=high,
        r2=r2.value if r2 else None,
        r2_low=r2_low,
        r2_high=r2_high,
        delta_ll=by_dataset("delta_ll"),
        baseline_score=baseline,
        control_r2=control,
        ceiling_r2=by_dataset("ceiling_r2"),
        coverage=by_dataset("coverage"),
        words=contest.words,
        datasets=len(datasets),
        mse=mean_error(own, "mse"),
        baseline_mse=mean_error(own, "baseline_mse"),
        significant=sum(verdicts) if verdicts else None,
        hypotheses=len(verdicts or own),
        significance=f"{sum(verdicts)}/{len(verdicts)}" if verdicts else None,
    )


def _comparison(
    contest: _Field, pool: Pool, a: int, b: int, modality: str, source: str, feature: str
) -> Comparison:
    estimate = pool.difference(a, b)
    low, high = estimate.interval()
    return Comparison(
        modality=modality,
        source=source,
        feature=feature,
        metric=contest.results[0].metric,
        a=contest.systems[a],
        b=contest.systems[b],
        words=contest.words if source == ALL else pool.items,
        score_a=float(pool.scores[a]),
        score_b=float(pool.scores[b]),
        difference=estimate.value,
        difference_low=low,
        difference_high=high,
        p_value=estimate.p_value(two_sided=True),
    )


def _decide(family: list[Comparison], criteria: Criteria, higher_is_better: bool) -> None:
    for row, adjusted in zip(
        family, adjust([row.p_value for row in family], criteria.correction), strict=True
    ):
        row.p_adjusted, row.significant = adjusted, passes(adjusted, criteria.alpha)
        if row.significant:
            row.better = row.a if (row.difference > 0) == higher_is_better else row.b


def mean_error(results: Sequence[Result], name: str) -> float | None:
    """Return the mean of a field that is in the sources' units, if these results have one unit."""
    # The paper scaled a source's features alike, and averaged over them.
    units = {(result.dataset, "" if result.protocol == "paper" else result.feature) for result in results}
    return complete_mean([getattr(result, name) for result in results]) if len(units) == 1 else None


def complete_mean(values: list[float | None]) -> float | None:
    """Return the mean if every value is there. A mean of some would not compare with the score beside it."""
    present = [value for value in values if value is not None]
    return fmean(present) if present and len(present) == len(values) else None
