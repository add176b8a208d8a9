"""Commands that compute: `run`, `evaluate`, `extract`, `rsa` and `demo`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import cognival
from cognival.commands.context import Configuration, Context
from cognival.commands.output import Format
from cognival.commands.registry import Group, command
from cognival.commands.run_output import RunOutput
from cognival.core.errors import CognivalError
from cognival.core.options import ForEvaluate, ForExtract, ForRsa, ForRun
from cognival.core.parameters import Help
from cognival.core.progress import note

if TYPE_CHECKING:
    from cognival.api.results import Results

WITHOUT_NETWORKS = ("lexical", "surprisal:", "entropy:", "column:", "rows:")
"""Models whose names start like this mostly have a few predictors, which get no networks."""

Embeddings = Annotated[list[str], Help("Names, files, addresses or hf: models.", complete="embeddings")]
CognitiveSources = Annotated[list[str], Help("Names or files.", complete="sources", aliases=("sources",))]

RSA_COLUMNS = ["embedding", "layer", "source", "rsa", "p_adjusted", "significant", "p_value", "modality"]
RSA_COLUMNS += ["words", "coverage"]
ABOUT_DEMO = (
    "Do word length and frequency (lexical) predict how people look at a word? The demo has "
    "standard-controls=none; by default, a model must add to these two."
)
AFTER_DEMO = ["evaluate embeddings=glove.6B.50 sources=eye-tracking_onestop", "help"]


@command(
    "run",
    group=Group.STUDY,
    examples=["run", "run embeddings=[mine] cognitive-features=[TRT] baselines=False processes=1"],
)
def run(
    context: Context, *, configuration: Configuration = None, format: Format = "table", **options: ForRun
) -> None:
    """Run the experiments of a configuration, and store them as a numbered run.

    What was computed before, with the same data and settings, is reused. So a run that was stopped goes on.
    """
    name = context.configuration(configuration)
    _finish(context, cognival.run(name, home=context.home, **_with_gpus(context, options)), format)


@command(
    "evaluate",
    group=Group.START,
    examples=[
        "evaluate embeddings=[mine, lexical] cognitive-sources=eye-tracking_lab layers=[]",
        "evaluate embeddings=vectors.txt cognitive-sources=lab.csv modality=eye-tracking format=json",
    ],
)
def evaluate(
    context: Context,
    /,
    *,
    embeddings: Embeddings,
    cognitive_sources: CognitiveSources,
    configuration: Annotated[
        str | None, Help("Add the experiments to this configuration.", "evaluate", complete="configurations")
    ] = None,
    format: Format = "table",
    **options: ForEvaluate,
) -> None:
    """Score models on human data, in one line.

    The configuration is opened, so `results`, `compare` and `report` can follow. The one called `evaluate`
    holds only the latest call's experiments, and all its runs.
    """
    options = _with_gpus(context, options)
    _start_workers_early(embeddings, options)
    results = cognival.evaluate(
        embeddings, cognitive_sources, configuration=configuration, home=context.home, **options
    )
    context.open(results.run.configuration)
    _finish(context, results, format)


@command(
    "extract",
    examples=["extract embeddings=[mine, lexical] cognitive-sources=eye-tracking_lab output=predictors.csv"],
)
def extract(
    context: Context,
    /,
    *,
    embeddings: Embeddings,
    cognitive_sources: CognitiveSources,
    output: Annotated[Path, Help("The .csv, .parquet or .npy file to write.")],
    **options: ForExtract,
) -> None:
    """Write what the models give each row of a source, beside the source's own key columns.

    The rows are in the order of the source's file. `rows:FILE` reads the result back.
    """
    table = cognival.extract(embeddings, cognitive_sources, output, home=context.home, **options)
    note(f"Wrote {len(table):,} rows to {output}")


@command("rsa")
def rsa(
    context: Context, *, configuration: Configuration = None, format: Format = "table", **options: ForRsa
) -> None:
    """Test whether words with like vectors have like patterns over electrodes or voxels.

    This is representational similarity, with a permutation test, for a configuration's joint sources.
    The results of the configuration NAME are stored as a run of NAME.rsa.
    """
    results = cognival.rsa(context.configuration(configuration), home=context.home, **options)
    _finish(context, results, format, RSA_COLUMNS)


@command("demo", group=Group.START, examples=["demo"])
def demo(context: Context, *, format: Format = "table") -> None:
    """Run a small real study on shipped gaze data, and write its report."""
    from cognival.home.demo import DEMO, DEMO_EMBEDDINGS, DEMO_OPTIONS, DEMO_SOURCE

    results = cognival.evaluate(
        DEMO_EMBEDDINGS, DEMO_SOURCE, configuration=DEMO, home=context.home, **DEMO_OPTIONS
    )
    context.open(DEMO)
    output = RunOutput(context, results.verdicts(), format)
    note(ABOUT_DEMO)
    output.summary()
    note(f"The report is {results.report()}")
    output.closing([context.typed(command) for command in AFTER_DEMO])
    _fail_if_a_job_did(results)


def _start_workers_early(embeddings: list[str], options: dict[str, Any]) -> None:
    """Let local workers load their libraries while the files are read. A wrong guess only costs time."""
    if not {"device", "n_gpus", "scheduler"} & options.keys():
        from cognival.regression.runner import start_early

        is_paper = options.get("protocol") == "paper"
        has_vectors = not all(name.startswith(WITHOUT_NETWORKS) for name in embeddings)
        networks = is_paper or bool(options.get("layers", has_vectors))
        start_early(options.get("processes", options.get("cpu_count")), networks, gain_checks=not is_paper)


def _with_gpus(context: Context, options: dict[str, Any]) -> dict[str, Any]:
    """Add the GPUs that the start-up flags chose, unless the options name their own."""
    return options if context.gpus is None else {"n_gpus": context.gpus} | options


def _finish(context: Context, results: Results, format: str, columns: Sequence[str] | None = None) -> None:
    """Print the results and their answer, and then fail if any job did."""
    output = RunOutput(context, results.verdicts(), format)
    output.summary(columns)
    output.closing()
    _fail_if_a_job_did(results)


def _fail_if_a_job_did(results: Results) -> None:
    if results.failed:
        raise CognivalError(
            f"{results.failed} of {len(results)} hypotheses failed. The others are stored as run "
            f"{results.run.id}, and running again tries only the failed jobs."
        )
