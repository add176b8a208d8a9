"""The commands `benchmark` and `leaderboard`."""

from typing import TYPE_CHECKING, Annotated, Any

import cognival
from cognival.commands.context import Configuration, Context
from cognival.commands.output import Format, print_next, print_table
from cognival.commands.registry import Group, command
from cognival.commands.run_output import RunOutput
from cognival.core.errors import CognivalError, listed
from cognival.core.options import BoardLevels, ForBenchmark, ForLeaderboard
from cognival.core.parameters import Help

if TYPE_CHECKING:
    from cognival.api.rankings import Rankings

SHOWN = ["embedding", "benchmark", "domain", "metric", "score", "score_low", "score_high", "rank", "problem"]


@command(
    "benchmark",
    group=Group.START,
    examples=["benchmark mine only=[simlex-999, word-associations] data=tasks"],
)
def benchmark(
    context: Context,
    models: Annotated[
        list[str], Help("Names, files or hf: models.", complete="embeddings", aliases=("model", "embeddings"))
    ],
    *,
    configuration: Configuration = None,
    format: Format = "table",
    **options: Annotated[Any, ForBenchmark, BoardLevels],
) -> None:
    """Score models on reading, brain, grammar and meaning, and rank them among known models.

    A model runs what it can; the rest is marked, never zero. What was computed before is reused, so a call
    that was stopped goes on. A benchmark that fails does not stop the others.
    """
    level = options.pop("level", None)
    chosen = configuration or context.opened
    rankings = cognival.benchmark(models, configuration=chosen, home=context.home, **options)
    assert rankings.results
    context.open(rankings.results.run.configuration)
    _print(rankings, level, format, RunOutput(context, rankings.results.verdicts(), format).typed("report"))
    if failed := list(dict.fromkeys(score.benchmark for score in rankings.failed)):
        raise CognivalError(f"Failed: {listed(failed)}. The other scores are stored.")


@command(
    "leaderboard", group=Group.READ, examples=["leaderboard", "leaderboard only=[brain, meaning] format=json"]
)
def leaderboard(
    context: Context, *, format: Format = "table", **options: Annotated[Any, ForLeaderboard, BoardLevels]
) -> None:
    """Rank every model that was scored on a suite, with the known models whose scores ship with cognival.

    Scores of all configurations are joined if their data and settings are the same. A model is ranked in a
    domain only if it has all of its benchmarks; only= ranks on those that you choose.
    """
    level = options.pop("level", None)
    _print(
        cognival.leaderboard(home=context.home, **options), level, format, context.typed("benchmark MODEL")
    )


def _print(rankings: Rankings, level: str | None, format: str, next_command: str) -> None:
    if format == "table" and not level:
        print(rankings)
    else:
        print_table(rankings.rows(level or "benchmarks"), format, SHOWN)
    if format == "table":
        print_next([next_command])
