"""The calls that score models on a suite, and that rank all models known so far."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from cognival.api.rankings import Rankings
from cognival.api.results import Results
from cognival.api.scoring import noted_scores
from cognival.core import progress
from cognival.core.errors import CognivalError, UnsuitedModel
from cognival.core.files import digest
from cognival.core.garbage import rare_collections
from cognival.core.options import (
    DEFAULT_SUITE,
    ConfigOptions,
    ExperimentOptions,
    ForBenchmark,
    ForLeaderboard,
    RunOptions,
    TieOptions,
    VectorOptions,
)
from cognival.core.parameters import checked_options, pick
from cognival.core.scores import Scores
from cognival.core.suite_scores import BROKEN, UNSUITED, SuiteScore, SuiteSlot
from cognival.evaluations.base import Benchmark
from cognival.evaluations.encoding.benchmark import Encoding
from cognival.evaluations.encoding.experiments import Config
from cognival.evaluations.registry import find_task
from cognival.home.configs import adopt, config_path, last_opened
from cognival.home.directory import Home
from cognival.home.inputs import Inputs
from cognival.home.runs import TaskSettings, add_run
from cognival.home.suites import SuiteEntry, entry_inputs, load_suite, slot_of
from cognival.io.data_folder import takes_data
from cognival.models.base import Model
from cognival.models.combined import Joined
from cognival.models.controls import Lexical, Shuffled
from cognival.models.language.hardware import Hardware
from cognival.models.language.predictors import ModelEmbedding, Surprisal, derive
from cognival.models.language.sentences import sentence_method
from cognival.regression import cluster
from cognival.results.summaries import revision_in, summarised

BENCHMARK = "benchmark"
"""The configuration of a `benchmark` when none is named or open."""


@rare_collections()
@takes_data
def benchmark(
    models: Any, *, configuration: str | None = None, home: Home | None = None, **options: ForBenchmark
) -> Rankings:
    """Score each model on every benchmark of a suite that it can do, and rank it among all known models.

    `models` are whatever `evaluate` takes for its embeddings. The options are those of the command.
    A benchmark that fails does not stop the others; `failed` lists it.
    """
    given, home = checked_options(options, ForBenchmark), home or Home.locate()
    suite = load_suite(given.get("suite", DEFAULT_SUITE), given.get("only"))
    configuration = configuration or last_opened(home) or BENCHMARK
    config_path(home, configuration)  # A bad name is refused before the work.
    if "scheduler" in given:  # A wrong address would otherwise fail each benchmark of human data in turn.
        cluster.check(given["scheduler"])
    slots = [slot_of(home, entry) for entry in suite.entries]
    inputs = Inputs(home, tokenizer=given.get("tokenizer"), hardware=Hardware.of(given))
    if not (names := inputs.add_models(models, pick(given, VectorOptions))):
        raise CognivalError("There are no models to score.")
    chosen = list(map(inputs.model, names))
    scoring = _SuiteScoring(inputs, pick(given, RunOptions))
    summaries = [score for model in chosen for score in scoring.score(model, suite.entries, slots)]
    if not scoring.scores:
        first = min(summaries, key=lambda score: not str(score.problem).startswith(BROKEN))
        raise CognivalError(f"Nothing was scored. {first.embedding} on {first.benchmark}: {first.problem}")

    record = suite.record(slots, summaries)
    settings = TaskSettings(BENCHMARK, {"suite": suite.name, "version": suite.version})
    embeddings = {model.name: model.describe() for model in chosen}
    run = add_run(home, configuration, scoring.scores, settings, embeddings, scoring.about_sources, record)
    adopt(home, configuration)
    return Rankings(home, record, TieOptions(**pick(given, TieOptions)), Results(run))


def leaderboard(*, home: Home | None = None, **options: ForLeaderboard) -> Rankings:
    """Rank every model that has scores on a suite: those of all stored runs, and those that ship."""
    given, home = checked_options(options, ForLeaderboard), home or Home.locate()
    suite = load_suite(given.get("suite", DEFAULT_SUITE), given.get("only"))
    record = suite.record([slot_of(home, entry) for entry in suite.entries])
    return Rankings(home, record, TieOptions(**pick(given, TieOptions)))


@dataclass
class _SuiteScoring:
    """This puts a suite's benchmarks to one model after another, and collects their results."""

    inputs: Inputs
    options: RunOptions
    scores: list[Scores] = field(default_factory=list)
    _opened: dict[str, Inputs] = field(default_factory=dict)
    """By benchmark, its sources and control models."""

    @property
    def about_sources(self) -> dict[str, dict[str, str]]:
        return {
            name: each.about for own in self._opened.values() for name, each in own.sources.by_name.items()
        }

    def score(
        self, model: Model, entries: Sequence[SuiteEntry], slots: Sequence[SuiteSlot]
    ) -> list[SuiteScore]:
        """Give a score on each benchmark, or else the reason why there is none."""
        pairs = list(zip(entries, slots, strict=True))
        # Weights that were loaded with their output layer give hidden states too, but not the reverse.
        pairs.sort(key=lambda pair: not _needs_probabilities(pair[0]))
        summaries = []
        for number, (entry, slot) in enumerate(pairs, 1):
            progress.note(f"[{number}/{len(pairs)}] {model.name} on {entry.name}")
            blank = SuiteScore(
                embedding=model.name, revision="", benchmark=slot.name, fingerprint=slot.fingerprint
            )
            try:
                summaries.append(summarised(blank, self._results(model, entry)))
            except UnsuitedModel as error:
                summaries.append(msgspec.structs.replace(blank, problem=f"{UNSUITED}: {error}"))
            except Exception as error:  # A model of the user's own may raise anything.
                reason = (
                    str(error) if isinstance(error, CognivalError) else f"{type(error).__name__}: {error}"
                )
                progress.warn(f"{model.name} failed on {entry.name}: {reason}")
                summaries.append(msgspec.structs.replace(blank, problem=f"{BROKEN}: {reason}"))
        # Nothing tells one model in memory from the next, except what it scores.
        revision = _revision(model) or digest([each.score for each in summaries])
        return [msgspec.structs.replace(each, revision=revision) for each in summaries]

    def _results(self, model: Model, entry: SuiteEntry) -> list[Scores]:
        """Put one benchmark to the model, and keep its results."""
        used = _surprisal_of(model) if entry.predictor == "surprisal" else model
        scores = noted_scores(self._benchmark(used, entry), [used], {used.name: used})
        for result, _ in scores:
            result.extras = result.extras | {"benchmark": entry.name, "domain": entry.domain}
        self.scores += (kept := list(map(self.inputs.home.scores.keep, scores)))
        return kept

    def _benchmark(self, model: Model, entry: SuiteEntry) -> Benchmark:
        if entry.task:
            workspace = replace(self.inputs.workspace, relative_paths=False)
            return find_task(entry.task).implementation(workspace, **entry.settings)
        if entry.name not in self._opened:
            self._opened[entry.name] = entry_inputs(self.inputs.home, entry)
        own, settings = self._opened[entry.name], entry.settings
        config = Config(**pick(settings, ConfigOptions))
        config.set_experiments([model.name], list(own.sources.by_name), pick(settings, ExperimentOptions))
        own.open_data(config.experiments)
        return Encoding(own.workspace, config=config, sources=own.sources, options=self.options)


def _needs_probabilities(entry: SuiteEntry) -> bool:
    if not entry.task:
        return entry.predictor == "surprisal"
    return find_task(entry.task).implementation.models_parameter.name != "embeddings"


def _surprisal_of(model: Model) -> Model:
    """Return what gives the model's surprisal, and refuse a model that has none."""
    if isinstance(model, Shuffled):
        return Shuffled(_surprisal_of(model.embedding), model.seed)
    if (
        not isinstance(model, ModelEmbedding)
        or sentence_method(model.language_model).scoring != "log-probability"
    ):
        raise UnsuitedModel("Surprisal needs a causal language model.")
    return model if isinstance(model, Surprisal) else derive(("surprisal:",), model)


def _revision(model: Model) -> str:
    """Say which version of its name a model is. It is empty where that cannot be told."""
    if isinstance(model, Shuffled):
        return _revision(model.embedding)
    if isinstance(model, Joined):
        parts = list(map(_revision, model.parts))
        return "+".join(parts) if all(parts) else ""
    return model.describe()["origin"] if isinstance(model, Lexical) else revision_in(model.describe())
