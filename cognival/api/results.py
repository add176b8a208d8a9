"""Stored scores, and all that can be asked of them."""

# inspect.signature would otherwise look for the libraries that are imported only for type checkers.
from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from cognival.core.errors import CognivalError
from cognival.core.options import Criteria, Filters, ForReading, ForTables, Levels
from cognival.core.parameters import checked_options, pick
from cognival.core.scores import FAILED
from cognival.home.directory import Home
from cognival.home.runs import Run, load_run
from cognival.report.columns import result_columns
from cognival.report.options import ForReport, ReportFiles, ReportOptions
from cognival.results import ranking
from cognival.results.answer import Answer, answer
from cognival.results.filters import filtered, sorted_frame
from cognival.results.verdicts import Verdicts, judge, remember

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

Row = dict[str, Any]


class Results:
    """Results are the scores of one stored run. Iterating gives the rows that `results format=json` prints.

    Each method takes `modalities=`, `alpha=`, `test=` and `correction=`.
    """

    def __init__(self, run: Run) -> None:
        self.run = run

    def __iter__(self) -> Iterator[Row]:
        return (result.to_row() for result in self.verdicts().results)

    def __len__(self) -> int:
        return len(self.run.results)

    def __getitem__(self, place: int) -> Row:
        return list(self)[place]

    def __repr__(self) -> str:
        return f"{self.to_frame()[result_columns(list(self))].to_string(index=False)}\n\n{self.answer()}"

    def _repr_html_(self) -> str:
        from cognival.report.notebook import table_html

        rows, sentences = list(self), "<br>".join(map(escape, str(self.answer()).splitlines()))
        paragraph = f'<p class="tex2jax_ignore mathjax_ignore">{sentences}</p>'
        return paragraph + table_html(rows, result_columns(rows))

    @property
    def failed(self) -> int:
        """How many hypotheses have no score because a job failed."""
        return sum((result.problem or "").startswith(FAILED) for result in self.run.results)

    def verdicts(self, **options: ForReading) -> Verdicts:
        """Judge the results by the criteria given, else by those that `significance` last chose."""
        return judge(self.run, **checked_options(options, ForReading))

    def significance(self, **options: ForReading) -> Verdicts:
        """Judge the results by the criteria given, else by the defaults, and remember those for this run."""
        given = checked_options(options, ForReading)
        criteria = Criteria(**pick(given, Criteria))
        verdicts = judge(self.run, **given | msgspec.structs.asdict(criteria))
        remember(self.run, criteria)
        return verdicts

    def answer(self, **options: ForReading) -> Answer:
        """Say in plain sentences what adds to the controls, what is ahead, and what cannot be told apart."""
        return answer(self.verdicts(**options))

    def to_frame(self, level: str = "hypotheses", **options: ForTables) -> pd.DataFrame:
        """Make a table with a row for each hypothesis, each of its `words`, or each of its `outputs`.

        It also takes the filters of the `results` command, and `sort=`.
        """
        from cognival.results.frames import results_frame

        given, level = checked_options(options, ForTables), checked_options({"level": level}, Levels)["level"]
        return sorted_frame(results_frame(self._chosen(given), level), given.get("sort", [])).reset_index(
            drop=True
        )

    def _chosen(self, given: dict[str, Any]) -> Verdicts:
        return filtered(self.verdicts(**pick(given, ForReading)), pick(given, Filters))

    def export(self, output: str | Path, level: str = "hypotheses", **options: ForTables) -> int:
        """Write the table of `to_frame` to a .csv or .parquet file, and return the number of its rows.

        For voxels, a .nii or .nii.gz file gets the map of their gains.
        """
        from cognival.results.frames import write_frame
        from cognival.results.outputs import MAP_ENDINGS, write_map

        if str(output).lower().endswith(MAP_ENDINGS):
            return write_map(self._chosen(checked_options(options, ForTables)), Path(output).expanduser())
        frame = self.to_frame(level, **options)
        write_frame(frame, Path(output).expanduser())
        return len(frame)

    def standings(self, **options: ForReading) -> list[Row]:
        """Rank the embeddings in each modality, on the words that they share."""
        return [standing.to_row() for standing in ranking.leaderboard(self.verdicts(**options)).standings]

    def aggregate(self, **options: ForReading) -> pd.DataFrame:
        """Return the `standings` as a table."""
        return _frame(self.standings(**options))

    def comparisons(
        self, a: str | None = None, b: str | None = None, **options: ForReading
    ) -> list[ranking.Comparison]:
        """Test a's scores less b's. A name that is left out is that of the run's only other embedding."""
        if checked_options(options, ForReading).get("test", "t-test") != "t-test":
            raise CognivalError("compare always uses the t-test, which matches its interval.")
        return ranking.compare(self.verdicts(**options), a, b)

    def differences(self, a: str | None = None, b: str | None = None, **options: ForReading) -> list[Row]:
        """Return the `comparisons` as the rows that `compare format=json` prints."""
        return [asdict(row) for row in self.comparisons(a, b, **options)]

    def compare(self, a: str | None = None, b: str | None = None, **options: ForReading) -> pd.DataFrame:
        """Return the `differences` as a table."""
        return _frame(self.differences(a, b, **options))

    def plot(self, **options: ForReport) -> list[Figure]:
        """Draw the report's figures. The `get_label()` of each is its name in the report's folder."""
        from cognival.report.build import build_report

        given = checked_options(options, ForReport)
        report = build_report(
            self.verdicts(**pick(given, ForReading)), ReportOptions(**pick(given, ReportOptions))
        )
        figures = [each.chart.figure() for each in report.figures]
        for figure, each in zip(figures, report.figures, strict=True):
            figure.set_label(each.name)
        return figures

    def report_files(self, **options: ForReport) -> ReportFiles:
        """Write the report, and return the paths of all its parts."""
        from cognival.report.writing import write_report

        given = checked_options(options, ForReport)
        return write_report(
            self.verdicts(**pick(given, ForReading)), ReportOptions(**pick(given, ReportOptions))
        )

    def report(self, output: str | Path | None = None, **options: ForReport) -> Path:
        """Write the report into the folder `output`, and return the HTML file, or else the PDF."""
        files = self.report_files(output=output, **options)
        return Path(files.html or files.pdf or "")


def load_results(configuration: str, run_id: int = 0, *, home: Home | None = None) -> Results:
    """Open a stored run; by default the latest."""
    return Results(load_run(home or Home.locate(), configuration, run_id))


def _frame(rows: list[Row]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(rows)
