"""Packing fits into jobs: those that can share work go together, and no job is too long or too large."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import cast

from cognival.core.grouping import grouped
from cognival.regression.fits import Arrays, Fit
from cognival.regression.gain_checks import GainCheck
from cognival.regression.settings import Settings

FLOPS = 1.5e11
"""A rough speed. The estimates only balance the jobs and move the progress bar."""
SECONDS_PER_STEP = 1e-5
TYPICAL_STOP = 12
SHORTEST_JOB, LONGEST_JOB = 0.1, 10.0
JOBS_AHEAD = {"calibrated": 2, "paper": 4 / 3}
"""A worker's share of what is left is cut into so many jobs. Nothing stops early in the paper protocol, so
its estimates are good enough for longer jobs."""
JOB_BYTES = 2**29
CHECKED_CELLS = 2**23
LONG_FIT_SECONDS = 0.5
LONG_PROBE_SECONDS = 3.0
"""Beyond this, each fold trains its networks without waiting for the first fold's."""
GPU_SPEEDUP = 50


Work = Fit | GainCheck


@dataclass(eq=False)
class Job:
    """A job is fits, or else gain checks, that one worker computes together."""

    work: Sequence[Work]
    seconds: float
    memory: int

    @property
    def array_names(self) -> set[str]:
        return {name for piece in self.work for name in piece.array_names}


def fold_parts(rows: int, dimension: int, outputs: int, settings: Settings) -> list[tuple[int, ...]]:
    """Split a long fit by fold, so that it can use several cores and a kill loses little."""
    folds = tuple(range(settings.folds))
    longest = LONG_PROBE_SECONDS if settings.probing else LONG_FIT_SECONDS
    is_long = _network_seconds(rows, dimension, outputs, settings) > longest
    return [(fold,) for fold in folds] if is_long and settings.device == "cpu" else [folds]


def pack(work: Sequence[Work], arrays: Arrays, workers: int) -> list[Job]:
    """Put fits and gain checks into jobs, in the order in which they should start."""
    checks = [piece for piece in work if isinstance(piece, GainCheck)]
    sharing = grouped(checks, lambda check: (check.vectors, check.controls, check.layout))
    fits = [piece for piece in work if isinstance(piece, Fit)]
    batches = grouped((fit for fit in fits if fit.settings.voxelwise), lambda fit: fit.inputs_key)
    # A worker keeps what the jobs of one series share, so they follow each other.
    series = [
        *([job] for job in _fit_jobs((fit for fit in fits if not fit.settings.voxelwise), arrays, workers)),
        *([_batch_job(fit, arrays) for fit in own] for own in batches),
        *(list(_check_jobs(own, arrays)) for own in sharing),
    ]
    return [job for own in sorted(series, key=lambda own: -own[0].seconds) for job in own]


def _batch_job(fit: Fit, arrays: Arrays) -> Job:
    """Estimate the cost of one batch of voxel-scale data."""
    rows, outputs = arrays[fit.layout].shape[1], arrays[fit.target].shape[1]
    rank, folds, solvers = min(rows, fit.dimension), fit.settings.folds, 1 + bool(fit.controls)
    seconds = solvers * outputs * (14 * folds * rank**2 + 4 * rows * rank + 3_000 * rows) / FLOPS
    inputs = arrays[fit.vectors].nbytes if isinstance(fit.vectors, str) else 0
    prepared = solvers * 4 * (3 * folds * rank**2 + rows * rank) + 16 * rows * fit.dimension
    return Job([fit], seconds, 2 * inputs + prepared + 32 * rows * outputs)


def _check_jobs(checks: list[GainCheck], arrays: Arrays) -> Iterator[Job]:
    """Put checks that have the same inputs into as few jobs as hold their targets."""
    start = cells = 0
    for place, check in enumerate(checks):
        size = sum(arrays[target].size for target in check.targets)
        if place > start and cells + size > CHECKED_CELLS:
            yield _check_job(checks[start:place], arrays)
            start, cells = place, 0
        cells += size
    yield _check_job(checks[start:], arrays)


def _check_job(checks: list[GainCheck], arrays: Arrays) -> Job:
    """Estimate the cost of checks that have the same inputs."""
    layers, _, dimension = arrays[checks[0].vectors].shape
    rows, width = arrays[checks[0].layout].shape[1], dimension + 2 * arrays[checks[0].controls].shape[1]
    outputs = [sum(arrays[target].shape[1] for target in check.targets) for check in checks]
    tests = sum(
        4 * each * (1 + 1_000 / width) if check.by_output else 10 * min(each, rows) + 1_000
        for check, each in zip(checks, outputs, strict=True)
    )
    seconds = layers * rows * width * (6 * min(rows, width) + tests + 5_000) / FLOPS
    return Job(checks, seconds, rows * (width * (8 * layers + 40) + 40 * max(outputs) + 1_000))


def _fit_jobs(fits: Iterable[Fit], arrays: Arrays, workers: int) -> list[Job]:
    """Make long jobs first, whose stacks are fuller, then shorter ones, so that the workers end together."""
    families: dict[object, dict[object, list[Fit]]] = defaultdict(lambda: defaultdict(list))
    for fit in sorted(fits, key=lambda fit: fit.held_out):
        families[fit.layout, fit.dimension, fit.settings][fit.held_out, fit.vectors, fit.controls].append(fit)
    queues = [deque(_job(sharing, arrays) for sharing in family.values()) for family in families.values()]
    queues.sort(key=lambda queue: -queue[0].seconds / len(queue[0].work))
    left = sum(part.seconds for queue in queues for part in queue)
    jobs: list[Job] = []
    for queue in queues:
        ahead = JOBS_AHEAD[cast(Fit, queue[0].work[0]).settings.protocol]
        while queue:
            budget = min(max(left / (workers * ahead), SHORTEST_JOB), LONGEST_JOB)
            job, *rest = _split(cast(list[Fit], queue.popleft().work), arrays, budget)
            queue.extendleft(reversed(rest))
            while (
                queue
                and job.seconds + queue[0].seconds <= budget
                and job.memory + queue[0].memory <= JOB_BYTES
            ):
                part = queue.popleft()
                job = Job([*job.work, *part.work], job.seconds + part.seconds, job.memory + part.memory)
            jobs.append(job)
            left -= job.seconds
    return jobs


def _split(sharing: list[Fit], arrays: Arrays, budget: float) -> Iterator[Job]:
    whole = _job(sharing, arrays)
    half = len(sharing) // 2
    if half:
        sides = sharing[:half], sharing[half:]
        halves = [_job(side, arrays) for side in sides]
        repeats_little = sum(part.seconds for part in halves) < 1.1 * whole.seconds
        saves_memory = whole.memory > max(JOB_BYTES, 1.3 * halves[1].memory)
        if saves_memory or (whole.seconds > budget and repeats_little):
            for side in sides:
                yield from _split(side, arrays, budget)
            return
    yield whole


def _job(sharing: list[Fit], arrays: Arrays) -> Job:
    """Estimate the cost of fits that have the same inputs."""
    fit = sharing[0]
    settings, rows, dimension = fit.settings, arrays[fit.layout].shape[1], fit.dimension
    layers = 1 if fit.is_baseline else len(arrays[str(fit.vectors)])
    widths = [arrays[each.target].shape[1] for each in sharing]
    seconds = sum(_network_seconds(rows, dimension, outputs, settings) for outputs in widths)
    if settings.protocol == "calibrated":
        rank = min(rows, dimension)
        ridge = 6 * rows * dimension * rank + 25 * rank**3
        ridge += sum(
            rows * (rank + 100) * (30 * min(outputs, rows) + 10 * outputs) + 5e7 for outputs in widths
        )
        seconds += settings.folds * (layers + bool(fit.controls)) * ridge / FLOPS
    seconds /= GPU_SPEEDUP if fit.device == "cuda" else 1
    weights = _weights(dimension, max(widths), settings)
    memory = rows * (dimension * (8 * layers + 40) + 24 * sum(widths) + 24 * max(widths)) + 28 * weights
    return Job(sharing, seconds * len(fit.held_out) / settings.folds, memory)


def _weights(dimension: int, outputs: int, settings: Settings) -> int:
    return sum(a * b for shape in settings.layers for a, b in pairwise([dimension, *shape, outputs]))


def _network_seconds(rows: int, dimension: int, outputs: int, settings: Settings) -> float:
    if not settings.layers:
        return 0
    epochs = max(settings.epochs)
    if settings.protocol == "calibrated":
        epochs = min(epochs, TYPICAL_STOP)
    elif len([*settings.layers, *settings.activations, *settings.batch_size, *settings.epochs]) > 4:
        epochs *= settings.cv_split - 1
    rows_seen = (
        (settings.folds - 1) * rows * (1 - settings.validation_split) * epochs * len(settings.activations)
    )
    weights = _weights(dimension, outputs, settings)
    steps = sum(rows_seen / min(batch, rows) for batch in settings.batch_size)
    flops = weights * (5 * rows_seen * len(settings.batch_size) + 50 * steps)
    return (flops / FLOPS + steps * SECONDS_PER_STEP) / (settings.folds if settings.probing else 1)
