"""Commands that read a stored run: `results`, `significance`, `aggregate`, `compare` and `list runs`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import cognival
from cognival.commands.context import Configuration, Context
from cognival.commands.output import Format, at_screen, print_answer, print_table
from cognival.commands.registry import Group, command
from cognival.commands.run_output import ALL_OF_IT, FOLDED, RunOutput
from cognival.core.options import Filters, ForReading, ForTables, Levels
from cognival.core.parameters import Help, pick
from cognival.core.progress import note
from cognival.report.columns import filled, score_columns

if TYPE_CHECKING:
    from cognival.api.results import Results

RunId = Annotated[int, Help("The run; 0 is the latest.", minimum=0, aliases=("run",))]
Quiet = Annotated[bool, Help("Print nothing.")]
Details = Annotated[bool, Help("In a terminal too, show every column and each participant.")]
System = Annotated[
    str | None,
    Help("An embedding of the run; NAME@LAYER in a sweep.", "the run's only other", complete="run systems"),
]

TESTED = ["embedding", "layer", "source", "feature", "score", "p_adjusted", "significant", "p_value"]
TESTED += ["group_p_value", "baseline_p_value", "groups", "mse", "baseline_mse", "two_vs_two"]
MAIN_COLUMNS = ["layer", "feature", "word", "sentence", "volume", "observed", "predicted", "error", "credit"]
MAIN_COLUMNS += ["output", "channel", "time", "delay", "r2", "r2_gain", "p_adjusted", "significant"]
"""Of a table of words or outputs, these columns never give way."""
COMPARED = ["modality", "source", "feature", "difference", "difference_low", "difference_high", "better"]


@command(
    "results",
    group=Group.READ,
    examples=[
        "results",
        "results embeddings=mine cognitive-features=[TRT, FFD] sort=-score",
        "results significant=True format=json",
        "results level=words output=errors.parquet",
    ],
)
def show_results(
    context: Context,
    *,
    run_id: RunId = 0,
    output: Annotated[
        Path | None, Help("Write to this .csv or .parquet file, or a map to .nii.gz.", "print")
    ] = None,
    details: Details = False,
    configuration: Configuration = None,
    format: Format = "table",
    **options: Annotated[Any, Levels, ForTables],
) -> None:
    """Show or export a run's scores, by hypothesis, word or output.

    A filter leaves the verdicts as they are: the p-values stay corrected for the rows that it hides.
    """
    results = open_results(context, configuration, run_id)
    if output:
        note(f"Wrote {results.export(output, **options):,} rows to {output}")
    elif Levels(**pick(options, Levels)) == Levels():
        whole = RunOutput(context, results.verdicts(**pick(options, ForReading)), format)
        if filters := pick(options, Filters):
            _print_some(whole, filters, details)
        else:
            whole.table(whole.rows(details), details=details)
            whole.closing()
    else:
        from cognival.results.frames import frame_rows

        frame = results.to_frame(**options)
        rows = frame_rows(frame)
        columns = filled(rows, list(frame))
        print_table(rows, format, columns, keep=columns if details else MAIN_COLUMNS, more=ALL_OF_IT)


def _print_some(whole: RunOutput, filters: Filters, details: bool) -> None:
    """Print the results that match the filters, each in a row of its own."""
    from cognival.results.filters import filtered, sorted_frame

    some = RunOutput(whole.context, filtered(whole.verdicts, filters), whole.format)
    rows = some.rows(details=True)
    if sort := filters.get("sort"):
        import pandas as pd

        rows = [rows[place] for place in sorted_frame(pd.DataFrame(rows), sort).index]
    some.table(rows, details=details, also=[name.removeprefix("-") for name in sort or []])
    note(f"These are {len(rows):,} of {len(whole.verdicts.results):,} results.")
    whole.name_the_run()


@command(
    "significance",
    group=Group.READ,
    examples=["significance", "significance alpha=0.05 test=t-test correction=holm"],
)
def significance(
    context: Context,
    *,
    run_id: RunId = 0,
    quiet: Quiet = False,
    details: Details = False,
    configuration: Configuration = None,
    format: Format = "table",
    **options: ForReading,
) -> None:
    """Test each hypothesis of a run.

    `results`, `aggregate`, `compare` and `report` then use the same alpha, test and correction for that run.
    """
    output = RunOutput(context, open_results(context, configuration, run_id).significance(**options), format)
    if not quiet:
        output.table(output.rows(details), TESTED, details=details, also=["p_adjusted"])
        output.closing()


@command(
    "aggregate", group=Group.READ, examples=["aggregate", "aggregate modalities=[eye-tracking] format=csv"]
)
def aggregate(
    context: Context,
    *,
    run_id: RunId = 0,
    quiet: Quiet = False,
    details: Details = False,
    configuration: Configuration = None,
    format: Format = "table",
    **options: ForReading,
) -> None:
    """Rank a run's embeddings, on the words that they share.

    Each data set counts once. `tied_with` names the embeddings that a paired test cannot tell from this one.
    """
    from cognival.results.ranking import leaderboard

    output = RunOutput(context, open_results(context, configuration, run_id).verdicts(**options), format)
    board = leaderboard(output.verdicts)
    if not quiet:
        rows = [standing.to_row() for standing in board.standings]
        first = ["modality", "rank", "embedding", *score_columns(rows), "significance"]
        columns = filled(rows, [*first, "tied_with", "words", "coverage", "mse", "baseline_mse"])
        print_table(rows, format, columns, keep=columns if details else first, more=ALL_OF_IT)
        output.closing([output.typed("report")], board)


@command(
    "compare",
    group=Group.READ,
    examples=[
        "evaluate embeddings=[mine, lexical] cognitive-sources=eye-tracking_lab layers=[]",
        "compare",
        "compare lexical mine",
    ],
)
def compare(
    context: Context,
    a: System = None,
    b: System = None,
    *,
    run_id: RunId = 0,
    details: Details = False,
    configuration: Configuration = None,
    format: Format = "table",
    **options: ForReading,
) -> None:
    """Test whether one embedding is better than another.

    It is a paired t-test on the words that they share. A run with two embeddings needs no names.
    """
    from cognival.results.answer import comparison_answer
    from cognival.results.folding import folded_differences

    results = open_results(context, configuration, run_id)
    comparisons = results.comparisons(a, b, **options)
    rows, columns = (
        [asdict(row) for row in comparisons],
        [*COMPARED, "p_adjusted", "score_a", "score_b", "words"],
    )
    if format == "table" and at_screen() and not details:
        rows = folded_differences(rows, results.run.results)
    hidden = [FOLDED] if len(rows) < len(comparisons) else []
    print_table(rows, format, columns, keep=columns if details else COMPARED, hidden=hidden, more=ALL_OF_IT)
    note(f"difference is {comparisons[0].a} less {comparisons[0].b}.")
    verdicts = results.verdicts(**options)
    lines = str(comparison_answer(comparisons, verdicts.criteria)).splitlines()
    print_answer(lines, RunOutput(context, verdicts, format).typed("report"), format)


@command("list runs", group=Group.READ, examples=["list runs"])
def list_runs(context: Context, *, configuration: Configuration = None, format: Format = "table") -> None:
    """List the stored runs of a configuration."""
    from cognival.home.runs import readable_runs

    name, rows = context.configuration(configuration), []
    for run in readable_runs(context.home, name):
        embeddings = list(dict.fromkeys(result.embedding for result in run.results))
        rows.append(
            {"run_id": run.id, "created": run.created, "results": len(run.results), "embeddings": embeddings}
        )
    print_table(rows, format, empty=f"The configuration '{name}' has no runs yet.")


def open_results(context: Context, configuration: str | None, run_id: int) -> Results:
    """Open a run of the named configuration, or else of the open one."""
    return cognival.load_results(context.configuration(configuration), run_id, home=context.home)
