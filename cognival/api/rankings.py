"""Where models stand on a suite, and all that can be asked of that."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cognival.api.results import Results, Row
from cognival.core import progress
from cognival.core.errors import CognivalError, listed, unknown_name
from cognival.core.names import counted
from cognival.core.options import BoardLevels, TieOptions
from cognival.core.parameters import checked_options
from cognival.core.suite_scores import BROKEN, SuiteRecord, SuiteScore
from cognival.home.directory import Home
from cognival.report.score_card import leaderboard_text, score_card
from cognival.results.board import Board
from cognival.results.gathering import gather, labels_in

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Rankings:
    """Rankings place models among all that are known. Iterating gives the rows that `format=json` prints.

    Those of `benchmark` are about the models that it was given, and print as their score cards.
    Those of `leaderboard` are about all models, and print as one table.
    """

    def __init__(
        self, home: Home, suite: SuiteRecord, ties: TieOptions, results: Results | None = None
    ) -> None:
        gathered = gather(home, suite)
        if outdated := gathered.outdated:
            models = listed(list(dict.fromkeys(score.embedding for score in outdated)), 3)
            names = listed(list(dict.fromkeys(score.benchmark for score in outdated)), 3)
            progress.warn(
                f"Left out: {counted(len(outdated), 'stored score')} of {models}, because the data or the "
                f"settings of {names} have changed. `benchmark` scores a model anew."
            )
        if not gathered.entrants:
            raise CognivalError(f"No model has scores on the suite {suite.name} yet. `benchmark` scores one.")
        self.board = Board(suite, gathered.entrants, ties)
        self.results = results
        """The run that `benchmark` stored, with each single result."""
        self.models = labels_in(suite, gathered.entrants) or self.board.models

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows())

    def __len__(self) -> int:
        return len(self.models) * len(self.board.suite.slots)

    def __getitem__(self, place: int) -> Row:
        return self.rows()[place]

    def __repr__(self) -> str:
        return "\n\n".join(map(self.card, self.models)) if self.results else leaderboard_text(self.board)

    @property
    def failed(self) -> list[SuiteScore]:
        """The benchmarks that failed in this call. One that does not suit a model is not among them."""
        return [score for score in self.board.suite.scores if str(score.problem).startswith(BROKEN)]

    def rows(self, level: str = "benchmarks") -> list[Row]:
        """Give a row for each model and benchmark or, with `domains`, for the overall and domain scores."""
        checked = checked_options({"level": level}, BoardLevels)["level"]
        return [place.to_row() for place in self.board.at_level(checked, self.models)]

    def to_frame(self, level: str = "benchmarks") -> pd.DataFrame:
        """Return the `rows` as a table."""
        import pandas as pd

        return pd.DataFrame(self.rows(level))

    def card(self, model: str) -> str:
        """Lay out the score card of any model on the leaderboard."""
        if model not in self.board.models:
            raise unknown_name("model on the leaderboard", model, self.board.models)
        return score_card(self.board, model)

    def plot(self) -> Figure:
        """Draw the leaderboard's figure."""
        from cognival.report.suite import leaderboard_chart

        return leaderboard_chart(self.board, self.models if self.results else ()).figure()

    def report(self, output: str | Path | None = None, **options: Any) -> Path:
        """Write the report of a `benchmark`, which opens with the leaderboard."""
        if not self.results:
            raise CognivalError("A report belongs to a run. Ask it of what `benchmark` returns.")
        return self.results.report(output, **options)
