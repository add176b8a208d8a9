"""What a benchmark yields for a model: a row of numbers, and the per-item record behind it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import msgspec

if TYPE_CHECKING:
    import numpy as np

FAILED = "a job failed: "
"""How the `problem` of a result begins if running again may solve it."""


GAIN = "r2_gain"
"""The metric of the calibrated protocol. Format 1 scored it by `r2`."""


class Slope(msgspec.Struct):
    """A slope is the change in the measure for one unit of a predictor, `lag` words earlier."""

    predictor: str
    lag: int
    value: float
    low: float | None
    high: float | None


class Result(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One embedding on one feature of one source. What was not computed is None."""

    embedding: str
    source: str
    feature: str
    modality: str
    """For a task, its name."""
    protocol: Literal["calibrated", "paper", "task"]
    """`task` stands for any benchmark that brings its own test."""
    dataset: str
    fingerprint: str | None = None
    """A hash of the data and of the settings that define the question. Format 1 stored none."""
    participant: str | None = None
    layer: int | None = None
    sweep: bool = False
    """Whether this is one of several layers scored side by side."""
    words: int = 0
    groups: int = 0
    grouping: str | None = None
    """What counts as one observation: word, block or text."""
    story_order: bool | None = None
    coverage: float | None = None

    metric: str = "r2"
    higher_is_better: bool = True
    score: float | None = None
    score_low: float | None = None
    score_high: float | None = None
    baseline_score: float | None = None
    """Beside a gain, this is the baselines' R²."""

    mse: float | None = None
    mse_sd: float | None = None
    mean_mse: float | None = None
    baseline_mse: float | None = None
    r2: float | None = None
    r2_low: float | None = None
    r2_high: float | None = None
    control_r2: float | None = None
    r2_gain: float | None = None
    gain_p_value: float | None = None
    ceiling_r2: float | None = None
    r: float | None = None
    r_normalised: float | None = None
    two_vs_two: float | None = None
    delta_ll: float | None = None
    delta_ll_low: float | None = None
    delta_ll_high: float | None = None
    slopes: list[Slope] | None = None
    perplexity: float | None = None

    test: str | None = None
    p_value: float | None = None
    baseline_p_value: float | None = None
    """Beside a gain, this is the outcome of `test`. Otherwise `p_value` is."""
    beats_baseline: bool | None = None
    """The paper's test is two-sided, so its direction is kept beside it."""
    group_p_value: float | None = None
    p_adjusted: float | None = None
    alpha: float | None = None
    correction: str | None = None
    hypotheses: int | None = None
    """How many p-values were corrected together."""
    significant: bool | None = None

    problem: str | None = None
    """Why there is no score: a failed job, or a constant feature."""
    notes: list[str] = []
    """How the model's and the data's files were read, and what was set aside."""
    extras: dict[str, Any] = {}
    """A task's own measures; a language model's revision, pooling and context."""
    record: str | None = None
    """The name of the stored per-item record."""

    @property
    def system(self) -> str:
        """What is ranked and compared: the embedding, or in a sweep one layer of it."""
        return f"{self.embedding}@{self.layer}" if self.sweep else self.embedding

    @property
    def is_task(self) -> bool:
        """Whether it comes from a benchmark with a test of its own, and not from a regression."""
        return self.protocol == "task"

    @property
    def is_overall(self) -> bool:
        """Whether it is a task's score for a whole data set, whose other results only break it down."""
        return self.extras.get("overall") is True

    @property
    def is_gain(self) -> bool:
        """Whether its score, and so its verdict, is the gain over controls."""
        return self.metric == GAIN

    def set_baseline_test(self, test: str, p_value: float, beats_baseline: bool) -> None:
        """Enter the outcome of a test against the baselines."""
        self.test, self.beats_baseline = test, beats_baseline
        setattr(self, "baseline_p_value" if self.is_gain else "p_value", p_value)

    def to_row(self) -> dict[str, Any]:
        """Make the flat object that `format=json` prints."""
        row = msgspec.structs.asdict(self)
        del row["extras"], row["record"], row["sweep"]
        row |= {"slopes": msgspec.to_builtins(self.slopes), f"{GAIN}_low": None, f"{GAIN}_high": None}
        return row | named_score(self.metric, self.score, self.score_low, self.score_high) | self.extras


def named_score(metric: str, score: float | None, low: float | None, high: float | None) -> dict[str, Any]:
    """Give the score under its metric's name. R² and its gain have their bounds there too."""
    return {metric: score} | (
        {f"{metric}_low": low, f"{metric}_high": high} if metric in ("r2", GAIN) else {}
    )


@dataclass(frozen=True)
class Record:
    """Per-item values, from which every test, interval and comparison is derived.

    `arrays` always has `item` and `group`, the labels' int64 hashes. A task adds `credit`, whose mean is its
    score, and `baseline_credit`; a rank correlation also its two sides, as `ranked`. An experiment adds the
    held-out errors that docs/methods.md lists.
    `details` always has `labels`, a readable name for each item.
    """

    arrays: Mapping[str, np.ndarray]
    details: Mapping[str, Any]


NO_RECORD = Record({}, {})


class Scores(NamedTuple):
    """One result, with the per-item record that its statistics come from."""

    result: Result
    record: Record = NO_RECORD
