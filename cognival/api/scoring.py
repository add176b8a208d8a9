"""The calls that score. Each only gathers models and builds a benchmark; `_score` does the rest."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec

from cognival.api.results import Results
from cognival.core import progress
from cognival.core.errors import CognivalError
from cognival.core.garbage import rare_collections
from cognival.core.names import MAX_NAME
from cognival.core.options import (
    ConfigOptions,
    Criteria,
    DeviceOptions,
    ExperimentOptions,
    ForEvaluate,
    ForLoading,
    ForRsa,
    ForRun,
    RsaOptions,
    RunOptions,
    Selection,
    SourceOptions,
    VectorOptions,
)
from cognival.core.parameters import bind, checked_options, find_parameter, options_of, pick
from cognival.core.scores import Scores
from cognival.evaluations.base import Benchmark
from cognival.evaluations.encoding.experiments import Config, Experiment
from cognival.evaluations.registry import TOKENIZER, find_task, task_parameters
from cognival.home.configs import adopt, config_path, edit_config, last_opened, load_config
from cognival.home.directory import Home
from cognival.home.embeddings import baseline_counts
from cognival.home.inputs import Inputs
from cognival.home.runs import TaskSettings, add_run
from cognival.home.selection import select
from cognival.io.data_folder import takes_data
from cognival.models.base import Model
from cognival.models.language.hardware import Hardware
from cognival.results.verdicts import remember

SCRATCH = "evaluate"
"""The configuration of an `evaluate` that names none. Each call replaces its experiments, not its runs."""
TASKS = "tasks"
"""The configuration of a task when none is named or open."""
RSA_ENDING = ".rsa"


@rare_collections()
@takes_data
def load_model(
    reference: Any, *, tokenizer: Any = None, home: Home | None = None, **options: ForLoading
) -> Model:
    """Open anything that `evaluate` takes for one embedding."""
    given = checked_options(options, ForLoading)
    inputs = Inputs(
        home or Home.locate(), tokenizer=TOKENIZER.convert(tokenizer), hardware=Hardware.of(given)
    )
    names = inputs.add_models([reference], pick(given, VectorOptions))
    if len(names) != 1:
        raise CognivalError(f"load_model opens one model, and '{reference}' stands for {len(names)}.")
    return inputs.model(names[0])


@rare_collections()
@takes_data
def evaluate(
    embeddings: Any,
    sources: Any,
    *,
    configuration: str | None = None,
    home: Home | None = None,
    **options: ForEvaluate,
) -> Results:
    """Score each embedding on each source.

    `embeddings` are names, paths, addresses or `hf:` names; or in memory a `Model`, a `(model, tokenizer)`
    pair, a mapping of word to vector, gensim `KeyedVectors` or a DataFrame. `sources` are names, paths or
    DataFrames. Give one, a list, or a dict by name. The options are those of the `evaluate` command.
    """
    inputs, name = Inputs(home or Home.locate()), configuration or SCRATCH
    if options.get("controls") is not None:
        options["controls"] = inputs.name_controls(options["controls"])
    given = checked_options(options, ForEvaluate)
    inputs.hardware = Hardware.of(given)
    is_stored = config_path(inputs.home, name).exists() and configuration is not None
    experiment = pick(given, ExperimentOptions)
    Experiment(embedding="", source="", **experiment)  # A bad option is refused before a long import.
    features = inputs.add_sources(sources, pick(given, SourceOptions))
    if not (names := inputs.add_models(embeddings, pick(given, VectorOptions))):
        raise CognivalError("There are no embeddings to evaluate.")

    def configure(config: Config) -> Config:
        """Add this call's experiments to a configuration, and return one with only those."""
        for field, value in pick(given, ConfigOptions).items():
            setattr(config, field, value)
        config.set_experiments(names, list(features), experiment)
        own = [each for each in config.experiments if each.embedding in names and each.source in features]
        for each in own:
            if "cognitive_features" not in experiment and features[each.source]:
                each.cognitive_features = features[each.source]
        return msgspec.structs.replace(config, experiments=own)

    def save() -> None:
        if not inputs.in_memory:  # A stored configuration cannot name what is only in memory.
            with edit_config(inputs.home, name, fresh=configuration is None) as config:
                configure(config)

    chosen = configure(load_config(inputs.home, name) if is_stored else Config())
    results = _encode(inputs, name, chosen, pick(given, RunOptions), save)
    remember(results.run, Criteria(**pick(given, Criteria)))
    return results


@rare_collections()
@takes_data
def run(configuration: str, *, home: Home | None = None, **options: ForRun) -> Results:
    """Run the experiments of a stored configuration. The options are those of the `run` command."""
    given, inputs = checked_options(options, ForRun), Inputs(home or Home.locate())
    inputs.hardware = Hardware.of(given)
    config = _selected(inputs.home, configuration, pick(given, Selection))
    for experiment in config.experiments:
        experiment.baselines &= given.get("baselines", True)
        experiment.cognitive_features = given.get("cognitive_features") or experiment.cognitive_features
    return _encode(inputs, configuration, config, pick(given, RunOptions))


@rare_collections()
def rsa(configuration: str, *, home: Home | None = None, **options: ForRsa) -> Results:
    """Test the representational similarity of a configuration's embeddings and joint sources.

    The run is stored under `CONFIGURATION.rsa`, so that the latest run of the configuration stays the same.
    """
    from cognival.evaluations.rsa.patterns import PatternSimilarity

    given, inputs = checked_options(options, ForRsa), Inputs(home or Home.locate())
    inputs.hardware = Hardware.of(given)
    config = _selected(inputs.home, configuration, pick(given, Selection))
    permutations = RsaOptions(**pick(given, RsaOptions)).permutations
    models = _open_experiments(inputs, config)
    benchmark = PatternSimilarity(
        inputs.workspace, config=config, sources=inputs.sources, permutations=permutations
    )
    settings = TaskSettings(
        "rsa", {"permutations": permutations, "protocol": config.protocol, "seed": config.seed}
    )
    name = configuration[: MAX_NAME - len(RSA_ENDING)] + RSA_ENDING
    results = _score(inputs, benchmark, models, name, settings)
    assert results
    remember(results.run, Criteria(correction="holm"))
    return results


@rare_collections()
@takes_data
def task(
    name: str | type[Benchmark],
    /,
    *,
    configuration: str | None = None,
    home: Home | None = None,
    **parameters: Any,
) -> Results | None:
    """Run a task, or a benchmark class of your own, with the parameters of its command.

    The run goes to `configuration`, else the open one, else `tasks`; if none was open, that one then is.
    A step that only writes files gives None.
    """
    inputs = Inputs(home or Home.locate())
    name, implementation = (
        (find_task(name).name, find_task(name).implementation) if isinstance(name, str) else (name.name, name)
    )
    configuration = configuration or last_opened(inputs.home) or TASKS
    config_path(inputs.home, configuration)  # A bad name is refused before the work.
    arguments, names = _task_arguments(inputs, implementation, parameters)
    own = {key: value for key, value in arguments.items() if value is not names}
    if inspect.isfunction(implementation):
        implementation(inputs.workspace, **own)
        return None
    defaults = {key: parameter.default for key, parameter in task_parameters(implementation).items()}
    used = {key: value for key, value in (defaults | arguments).items() if value is not None}
    settings = TaskSettings(name, msgspec.to_builtins(used, enc_hook=str))
    benchmark = implementation(inputs.workspace, **own)
    if results := _score(inputs, benchmark, list(map(inputs.model, names)), configuration, settings):
        adopt(inputs.home, configuration)
    return results


def noted_scores(benchmark: Benchmark, models: Sequence[Model], known: Mapping[str, Model]) -> list[Scores]:
    """Put the benchmark to the models. Each result gets the remarks on the data, and its model's notes."""
    with progress.recording() as remarks:
        scores = benchmark.score(models)
    for result, _ in scores:
        of_model = known[result.embedding].notes if result.embedding in known else ()
        result.notes = list(dict.fromkeys([*result.notes, *remarks, *of_model]))
    return scores


def _score(
    inputs: Inputs,
    benchmark: Benchmark,
    models: Sequence[Model],
    configuration: str,
    settings: Config | TaskSettings,
) -> Results | None:
    """Put the benchmark to the models, and store its scores as a run. None if it gives no scores."""
    if not (scores := noted_scores(benchmark, models, inputs.models)):
        return None
    embeddings = {name: model.describe() for name, model in inputs.models.items()}
    sources = {name: source.about for name, source in inputs.sources.by_name.items()}
    return Results(add_run(inputs.home, configuration, scores, settings, embeddings, sources))


def _encode(
    inputs: Inputs, name: str, config: Config, options: RunOptions, save: Callable[[], None] = lambda: None
) -> Results:
    """Run the encoding benchmark. `save` is called once the inputs are known to be usable."""
    from cognival.evaluations.encoding.benchmark import Encoding

    counts = baseline_counts(inputs.home)
    experiments = [
        msgspec.structs.replace(each, num_baselines=each.num_baselines or counts.get(each.embedding))
        for each in config.experiments
    ]
    config = msgspec.structs.replace(config, experiments=experiments)
    models = _open_experiments(inputs, config)
    benchmark = Encoding(
        inputs.workspace, config=config, sources=inputs.sources, options=options, when_checked=save
    )
    results = _score(inputs, benchmark, models, name, config)
    assert results
    return results


def _selected(home: Home, name: str, selection: Selection) -> Config:
    """Load a configuration with only the chosen experiments."""
    config = load_config(home, name)
    if not config.experiments:
        raise CognivalError(
            f"The configuration '{name}' has no experiments. Add some with `config experiment`."
        )
    chosen = (selection.get("embeddings"), selection.get("cognitive_sources"), selection.get("modalities"))
    if not (experiments := select(home, config.experiments, *chosen)):
        raise CognivalError(f"No experiment of '{name}' matches. `config show` lists them.")
    return msgspec.structs.replace(config, experiments=experiments)


def _open_experiments(inputs: Inputs, config: Config) -> list[Model]:
    """Load the sources of the experiments into `inputs`, and return their models."""
    inputs.open_data(config.experiments)
    return [inputs.model(name) for name in dict.fromkeys(each.embedding for each in config.experiments)]


def _task_arguments(
    inputs: Inputs, implementation: Any, given: Mapping[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """Check a task's parameters, and then add its models to `inputs`. Returns all arguments and the names."""
    declared, for_models = task_parameters(implementation), getattr(implementation, "models_parameter", None)
    keys = [key for key in given if find_parameter(declared, key) is for_models and given[key] is not None]
    arguments = bind(declared, {**given, **dict.fromkeys(keys, ())})
    inputs.hardware = Hardware.of({name: arguments.pop(name, None) for name in options_of(DeviceOptions)})
    if declared.get(TOKENIZER.name) is TOKENIZER:
        inputs.tokenizer = arguments.pop(TOKENIZER.name, None)
    if not (for_models and keys):
        return arguments, []
    models = given[keys[0]]
    if implementation.names_as_typed and not isinstance(models, Mapping):
        listed = models if isinstance(models, list | tuple) else [models]
        models = {each: each for each in listed} if all(isinstance(each, str) for each in listed) else listed
    names = arguments[for_models.name] = inputs.add_models(models, {})
    if not names:
        raise CognivalError(f"{for_models.label}= names no model.")
    return arguments, names
