"""The default protocol: standardised data, and ridge or a network as the training fold prefers."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cognival.core.arrays import placed
from cognival.regression.folds import group_totals, validation_rows
from cognival.regression.problem import HeldOut, Predicted, Problem, Wanted
from cognival.regression.ridge import Ridge, RidgeFit
from cognival.regression.settings import Settings

CLEAR_LEAD = 2.5
"""In standard errors. A network's epoch and shape are picked on the same rows, so less is mostly luck."""
PROMISING_LEAD = 1.5
"""With the default grid, networks are trained in the later folds only after such a lead in the first."""


@dataclass(frozen=True)
class Standardised:
    """Columns scaled by the first rows alone. A column that is constant there becomes zero."""

    values: np.ndarray
    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, table: np.ndarray, order: np.ndarray, count: int) -> Standardised:
        values = table[order].astype(float, copy=False)
        mean = values[:count].mean(0)
        values -= mean
        scale = np.sqrt(np.einsum("rc,rc->c", values[:count], values[:count]) / count)
        # Real models have columns that vary only in their last bits.
        constant = scale <= np.abs(mean) * max(4 * float(np.finfo(table.dtype).eps), 1e-12)
        scale[constant] = 0
        values *= np.divide(1, scale, out=np.zeros_like(scale), where=~constant)
        return cls(values, mean, scale)

    def restore(self, values: np.ndarray) -> np.ndarray:
        return values * self.scale + self.mean


@dataclass
class _Choice:
    """The best model so far for one problem."""

    x: np.ndarray
    prediction: np.ndarray
    about: dict[str, Any]
    others: dict[str, np.ndarray] = field(default_factory=dict)
    variances: dict[str, float] = field(default_factory=dict)
    left_out_error: np.ndarray = field(init=False)
    """Ridge's, for each training row. It is set only where networks are measured against it."""


def predict(wanted: Wanted, fold: np.ndarray, groups: np.ndarray, settings: Settings) -> Predicted:
    hopeless: set[Problem] = set()
    for number in sorted({number for _, number in wanted}):
        problems = [problem for problem, own in wanted if own == number]
        contenders = [problem for problem in problems if settings.layers and problem not in hopeless]
        predicted = _predict_fold(problems, contenders, fold == number, groups, number, settings)
        for problem, held_out in zip(problems, predicted, strict=True):
            if settings.probing and number == 0 and held_out.choice.get("lead", 0) <= PROMISING_LEAD:
                hopeless.add(problem)
            yield problem, number, held_out


def _predict_fold(
    problems: Sequence[Problem],
    contenders: Sequence[Problem],
    held_out: np.ndarray,
    groups: np.ndarray,
    number: int,
    settings: Settings,
) -> list[HeldOut]:
    """Predict one fold by ridge. For the `contenders`, a network may take its place."""
    order = np.argsort(held_out, kind="stable")
    count = int((~held_out).sum())
    groups = groups[order[:count]]
    distinct = {id(problem.y): problem.y for problem in problems}
    scaled = {key: Standardised.of(y, order, count) for key, y in distinct.items()}
    targets = {problem: scaled[id(problem.y)] for problem in problems}

    by_input: dict[object, dict[Problem, np.ndarray]] = defaultdict(dict)
    for problem, target in targets.items():
        by_input[id(problem.x), id(problem.controls)][problem] = target.values[:count]
    with_networks = contenders if len(np.unique(groups)) > 1 else ()
    choices = {}
    for sharing in by_input.values():
        choices.update(_fit_ridges(sharing, order, groups, with_networks, settings))
    if with_networks:
        _try_networks(
            {problem: choices[problem] for problem in with_networks}, targets, groups, number, settings
        )

    return [
        HeldOut(
            target.restore(choices[problem].prediction),
            choices[problem].about,
            {name: target.restore(values) for name, values in choices[problem].others.items()},
            {name: value * target.scale[0] ** 2 for name, value in choices[problem].variances.items()},
        )
        for problem, target in targets.items()
    ]


def _fit_ridges(
    targets: dict[Problem, np.ndarray],
    order: np.ndarray,
    groups: np.ndarray,
    with_networks: Collection[Problem],
    settings: Settings,
) -> dict[Problem, _Choice]:
    """Fit problems with the same inputs: each one's best layer with the controls, and there without."""
    shared, count = next(iter(targets)), len(groups)
    intercept = free = np.ones((len(order), 1))
    if shared.controls is not None:
        free = np.hstack([intercept, Standardised.of(shared.controls, order, count).values])
    kind = "least squares" if settings.least_squares else "ridge"
    lowest: dict[Problem, float] = {}
    choices: dict[Problem, _Choice] = {}

    def alone(ridge: Ridge, fit: RidgeFit, problem: Problem) -> None:
        """Enter the fit without controls. Its `alpha` is the penalty that most outputs have."""
        choice, y = choices[problem], targets[problem]
        alpha = float(ridge.alphas[np.bincount(fit.penalties).argmax()])
        choice.prediction, choice.about["alpha"] = fit.prediction, alpha if alpha < np.inf else None
        if problem in with_networks:
            choice.left_out_error = ridge.left_out_by_row(y, fit.penalties)

    for layer, table in enumerate(shared.x):
        x = Standardised.of(table, order, count).values
        _pull_in(x[count:], x[:count])
        ridge = Ridge(placed(x, settings.device), free, count, groups, settings.least_squares)
        for problem, y in targets.items():
            fit = ridge.fit(y)
            if layer == 0 or fit.left_out_error < lowest[problem]:
                lowest[problem] = fit.left_out_error
                choice = choices[problem] = _Choice(x, fit.prediction, {"model": kind, "layer": layer})
                if shared.controls is None:
                    alone(ridge, fit, problem)
                else:
                    choice.others = {"control": ridge.free_prediction(y), "combined": fit.prediction}
                    if y.shape[1] == 1:
                        choice.variances = dict(
                            zip(choice.others, ridge.noise_variances(y, fit), strict=True)
                        )
        del ridge
    if shared.controls is not None:
        for layer, x in {choice.about["layer"]: choice.x for choice in choices.values()}.items():
            ridge = Ridge(placed(x, settings.device), intercept, count, groups, settings.least_squares)
            for problem, y in targets.items():
                if choices[problem].about["layer"] == layer:
                    alone(ridge, ridge.fit(y), problem)
    return choices


def _pull_in(held_out: np.ndarray, training: np.ndarray) -> None:
    """Clip standardised held-out inputs, in place, to the training range and as much again on each side.

    Scaling blows up a column that hardly varies in training, and one held-out row would decide the gain.
    """
    if np.abs(held_out).max(initial=0) > 2:  # No standardised column has a smaller range.
        low, high = training.min(0), training.max(0)
        np.clip(held_out, low - (high - low), high + (high - low), out=held_out)


def _try_networks(
    choices: dict[Problem, _Choice],
    targets: dict[Problem, Standardised],
    groups: np.ndarray,
    number: int,
    settings: Settings,
) -> None:
    """Put a network in ridge's place where it is clearly better on the validation rows."""
    from cognival.regression.early_stopping import best_networks  # ridge alone does without torch
    from cognival.regression.trainer import Lesson

    validation = validation_rows(groups, settings.validation_split, settings.seed + number)
    train, check = np.flatnonzero(~validation), np.flatnonzero(validation)
    group = np.unique(groups[check], return_inverse=True)[1]
    bars = {}
    for problem, choice in choices.items():
        y = targets[problem].values
        lesson = Lesson(choice.x, y, train, check, (settings.seed, number))
        bars[lesson] = choice.left_out_error[check].mean() / y.shape[1]

    for choice, lesson, network in zip(choices.values(), bars, best_networks(bars, settings), strict=True):
        choice.about |= network.choice
        if network.prediction is not None:
            residuals = network.prediction[check] - lesson.y[check]
            # Re-centring used these rows. Ridge's errors leave each group out, so take that help away.
            sums, sizes = group_totals(residuals, group)
            residuals += sums / (len(groups) - sizes)
            lead = np.bincount(group, choice.left_out_error[check] - np.square(residuals).sum(1))
            error = lead.std(ddof=1) / np.sqrt(len(lead)) if len(lead) > 1 else np.inf
            choice.about["lead"] = float(lead.mean() / max(error, 1e-100))
            if choice.about["lead"] > CLEAR_LEAD:
                choice.prediction = network.prediction[len(groups) :]
                choice.about["model"] = "network"
