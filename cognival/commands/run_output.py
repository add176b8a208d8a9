"""This module prints a run: its table, then its answer, then what to type next."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cognival.commands.context import Context
from cognival.commands.output import at_screen, print_answer, print_table, screen
from cognival.core.names import counted
from cognival.core.progress import note
from cognival.report.columns import filled, result_columns, score_columns, slope_rows

if TYPE_CHECKING:
    from cognival.results.ranking import Leaderboard
    from cognival.results.verdicts import Verdicts

MOST_SLOPES = 12
"""In a terminal, more are left to `details=True` and the report."""
ALWAYS_SHOWN = ("layer", "feature", "score", "rsa", "significant", "problem")
ALL_OF_IT = "details=True"
FOLDED = "the rows behind each mean (n/m)"


@dataclass(frozen=True)
class RunOutput:
    """This prints the judged results of one run, in one format."""

    context: Context
    verdicts: Verdicts
    format: str

    def summary(self, columns: Sequence[str] | None = None) -> None:
        """Print the table of what was just scored. It never waits in a pager, so the answer can follow."""
        from cognival.results.folding import panels

        rows = self.rows(with_features=len(panels(self.verdicts.results)) > screen().lines)
        self.table(rows, columns, more=self.typed("results", ALL_OF_IT), paged=False)

    def rows(self, details: bool = False, with_features: bool = False) -> list[dict[str, Any]]:
        """Make a row for each result or, for a terminal and without `details`, for each panel."""
        from cognival.results.folding import folded_results

        if details or self.format != "table" or not at_screen():
            return [result.to_row() for result in self.verdicts.results]
        return folded_results(self.verdicts, with_features)

    def table(
        self,
        rows: Sequence[dict[str, Any]],
        columns: Sequence[str] | None = None,
        *,
        details: bool = False,
        also: Sequence[str] = (),
        more: str = ALL_OF_IT,
        paged: bool = True,
    ) -> None:
        """Print these rows, and the slopes if they are few. With `details`, no column gives way.

        The columns in `also` are shown in any case.
        """
        columns = filled(rows, columns) if columns else result_columns(rows)
        columns += [name for name in also if name not in columns and name != "score"]
        keep = columns if details else [*ALWAYS_SHOWN, *score_columns(rows), *also]
        results = self.verdicts.results
        hidden = [FOLDED] if len(rows) < len(results) else []
        slopes = slope_rows([result.to_row() for result in results if result.slopes])
        if len(slopes) > MOST_SLOPES and at_screen() and not details:
            hidden, slopes = [*hidden, counted(len(slopes), "slope")], []
        print_table(rows, self.format, columns, keep=keep, hidden=hidden, more=more, paged=paged)
        if slopes and self.format == "table":
            print()
            print_table(slopes, self.format, keep=slopes[0], paged=paged)

    def closing(self, next_commands: Sequence[str] = (), board: Leaderboard | None = None) -> None:
        """Name the run, and print its answer. `board` is its leaderboard, if that is at hand."""
        from cognival.results.answer import answer

        self.name_the_run()
        if self.format == "table":
            lines = str(answer(self.verdicts, board=board)).splitlines()
            print_answer(lines, next_commands or self._next_commands(), self.format)

    def name_the_run(self) -> None:
        run, results = self.verdicts.run, self.verdicts.results
        tested = [result.significant for result in results if result.significant is not None]
        summary = f"{sum(tested)} of {len(tested)} significant" if tested else "nothing is tested"
        protocol = "" if results[0].is_task else f", protocol {results[0].protocol}"
        note(f"Run {run.id} of '{run.configuration}'{protocol}: {summary}.")

    def typed(self, command: str, *parameters: str) -> str:
        """Write a command as the user must type it to reach this run."""
        from cognival.home.runs import run_ids

        run, words = self.verdicts.run, [command, *parameters]
        if run.configuration != self.context.opened:
            words.append(f"configuration={run.configuration}")
        if run.id != max(run_ids(run.home, run.configuration)):
            words.append(f"run-id={run.id}")
        return self.context.typed(" ".join(words))

    def _next_commands(self) -> list[str]:
        systems = len({result.system for result in self.verdicts.results if result.record})
        closer = [self.typed("compare" if systems == 2 else "aggregate")] if systems > 1 else []
        return [self.typed("report"), *closer]
