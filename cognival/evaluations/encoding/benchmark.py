"""The encoding benchmark: reuse what is stored, compute the rest, and keep each job as it ends."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import msgspec

from cognival.core import progress
from cognival.core.files import release_pages
from cognival.core.options import RunOptions
from cognival.core.records import is_intact, read_record, write_record
from cognival.core.scores import FAILED, Record, Scores
from cognival.core.source import Sources
from cognival.evaluations.base import Benchmark
from cognival.evaluations.encoding.experiments import Config
from cognival.evaluations.encoding.materials import Materials
from cognival.evaluations.encoding.participants import group_checks
from cognival.evaluations.encoding.plan import Hypothesis, Plan
from cognival.evaluations.encoding.scoring import Scorer
from cognival.models.base import Model
from cognival.models.language.hardware import Hardware
from cognival.regression import cluster, runner
from cognival.regression.fits import Arrays, Fit
from cognival.regression.jobs import Job, Work, pack

NAMES = (
    *("embedding", "source", "dataset", "participant", "feature", "modality"),
    *("fingerprint", "sweep", "coverage", "notes", "extras", "group_p_value"),
)
"""What a stored result takes from the hypothesis that reuses it."""

FRESH_BYTES = 2**27
"""So much of what was just computed is scored without reading it back."""

RunJobs = Callable[[Sequence[Job], Arrays], runner.Finished]


@dataclass(kw_only=True)
class Encoding(Benchmark):
    """This benchmark holds all the experiments of a configuration, so that their fits can share work."""

    name = "encoding"
    scoring_version = 2

    config: Config
    sources: Sources
    options: RunOptions
    when_checked: Callable[[], object] = lambda: None
    """Called once all inputs are known to be usable, before the first fit."""
    _fresh: dict[Work, Record] = field(default_factory=dict, init=False)

    def score(self, models: Sequence[Model]) -> list[Scores]:
        device = Hardware.of(self.options).device
        with self._workers(device) as (workers, run_jobs):
            by_name = {model.name: model for model in models}
            materials = Materials(self.config, self.workspace.open_model)
            plan = Plan(self.config, by_name, materials, self.sources, device, self.question)
            self.when_checked()
            scorable = {each.key: each for each in plan.hypotheses if each.fits}
            reusable = [] if self.options.get("force") else scorable
            done = {key: found for key in reusable if (found := self.workspace.scores.find(key))}
            pending = [each for key, each in scorable.items() if key not in done]
            panels = list(group_checks(plan.hypotheses, materials))
            needed = [piece for each in pending for piece in each.work] + [check for _, check in panels]
            failures = self._compute(plan, needed, workers, run_jobs)

        scorer = Scorer(materials.arrays, self._load, self.sources)
        for each in pending:
            if reason := next((failures[piece] for piece in each.work if piece in failures), None):
                done[each.key] = Scores(msgspec.structs.replace(each.result, problem=FAILED + reason))
            else:
                done[each.key] = self.workspace.scores.keep(scorer.score(each), each.key)
        for panel, check in panels:
            if check in failures:
                progress.warn(f"The group test of {panel[0].result.dataset} failed: {failures[check]}.")
                continue
            p_value = self._load(check).details["p_value"]
            for each in panel:
                each.result.group_p_value = p_value
        scores = [
            _named(done[each.key], each) if each.fits else Scores(each.result) for each in plan.hypotheses
        ]
        for result, _ in scores:
            if result.problem:
                progress.warn(f"{result.system} on {result.source}, {result.feature}: {result.problem}.")
        return scores

    def _compute(self, plan: Plan, needed: list[Work], workers: int, run_jobs: RunJobs) -> dict[Work, str]:
        """Compute and store the work that is not stored yet. Returns why each failed piece did."""
        force, arrays = self.options.get("force"), plan.materials.arrays
        missing = [piece for piece in dict.fromkeys(needed) if force or not is_intact(self._path(piece))]
        jobs = pack(missing, arrays, workers)
        fits = {piece for each in plan.hypotheses for piece in each.work if isinstance(piece, Fit)}
        new = len(fits.intersection(missing))
        progress.note(
            f"Hypotheses: {len(plan.hypotheses):,}. Fits: {new:,} to do in {len(jobs):,} jobs, "
            f"{len(fits) - new:,} reused."
        )
        failures: dict[Work, str] = {}
        if not jobs:
            return failures
        total, room = sum(job.seconds for job in jobs), FRESH_BYTES
        with progress.bar("Fitting", total) as advance, closing(run_jobs(jobs, arrays)) as finished:
            for job, outcomes in finished:
                for piece, outcome in zip(job.work, outcomes, strict=True):
                    if isinstance(outcome, str):
                        failures[piece] = outcome
                    else:
                        write_record(self._path(piece), outcome, durable=False)
                        if (room := room - sum(each.nbytes for each in outcome.arrays.values())) > 0:
                            self._fresh[piece] = outcome
                for name in job.array_names:
                    release_pages(arrays[name])
                advance(job.seconds)
        return failures

    @contextmanager
    def _workers(self, device: str) -> Iterator[tuple[int, RunJobs]]:
        """Give the number of workers, and a function that runs jobs on them."""
        if "scheduler" in self.options:
            with cluster.connect(self.options["scheduler"]) as client:
                yield cluster.cluster_threads(client), partial(cluster.run_on_cluster, client=client)
            return
        if device == "cuda":
            slots = runner.gpu_slots(self.options.get("n_gpus"), self.options.get("processes"))
        else:
            slots = runner.cpu_slots(self.options.get("processes", self.config.cpu_count))
        yield len(slots), partial(runner.run_locally, slots=slots)

    def _load(self, piece: Work) -> Record:
        return self._fresh[piece] if piece in self._fresh else read_record(self._path(piece))

    def _path(self, piece: Work) -> Path:
        return self.workspace.cache / "fits" / f"{piece.key}.npz"


def _named(scores: Scores, hypothesis: Hypothesis) -> Scores:
    names = {name: getattr(hypothesis.result, name) for name in NAMES}
    return Scores(msgspec.structs.replace(scores.result, **names), scores.record)
