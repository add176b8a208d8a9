"""A fit: one set of vectors, one target, and the folds to hold out. This is what is computed and stored."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib import import_module

import numpy as np

from cognival import __version__
from cognival.core.arrays import Array
from cognival.core.files import digest
from cognival.core.scores import Record
from cognival.regression.layout import Layout
from cognival.regression.losses import Scoring, fold_record, join, output_weights, with_pairs_counted
from cognival.regression.problem import Problem
from cognival.regression.settings import Settings
from cognival.stats.drift import STRETCH

ENGINE_VERSION = 7
"""Raise this with any change to the numbers, so that no stored fit is reused."""

Arrays = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Fit:
    """Arrays are named by the hash of their content, so the key covers all the data and all the settings."""

    vectors: str | int
    """layers x source rows x dimensions; or a baseline's seed."""
    dimension: int
    target: str
    """source rows x outputs"""
    layout: str
    """The rows of a `Layout`."""
    controls: str | None
    held_out: tuple[int, ...]
    story_order: bool
    """Whether the source's rows are one story in order, so that slow drift is taken out of the losses."""
    settings: Settings
    sample: str | None = None
    """Where the target is one batch of many, the outputs by which all batches choose their layer."""
    scales: str | None = None
    """For epochs, the variance of each output's channel, by which it is weighed in place of its own."""

    @cached_property
    def key(self) -> str:
        return digest(__version__, ENGINE_VERSION, self)

    @property
    def inputs_key(self) -> str:
        """A hash of all but the outputs, which the batches of one source share."""
        return replace(self, target="", scales=None).key

    def weights(self, target: Array, arrays: Arrays) -> np.ndarray:
        """Weigh the outputs for a joint score, from all the measured rows of its `target`."""
        stretches = np.arange(len(target)) // STRETCH if self.story_order else None
        return output_weights(target, stretches, arrays[self.scales] if self.scales else None)

    @property
    def device(self) -> str:
        return self.settings.device

    @property
    def is_baseline(self) -> bool:
        return isinstance(self.vectors, int)

    @property
    def array_names(self) -> set[str]:
        names = self.vectors, self.target, self.layout, self.controls, self.sample, self.scales
        return {name for name in names if isinstance(name, str)}


def baseline_seeds(count: int) -> list[int]:
    """List the original's seeds: 1, 6, 19, 43 and so on."""
    return [int(number**math.e) for number in range(1, count + 1)]


def compute(fits: Sequence[Fit], arrays: Arrays) -> list[Record]:
    """Compute fits that have the same layout, dimension and settings."""
    first = fits[0]
    layout = Layout.of(arrays[first.layout])
    rows, fold = layout.rows, layout.fold

    def levelled(values: np.ndarray, story_order: bool) -> np.ndarray:
        return layout.levelled(values) if story_order and first.settings.protocol == "calibrated" else values

    @cache
    def inputs(vectors: str | int, story_order: bool) -> np.ndarray:
        layers = layout.inputs(vectors, first.dimension, arrays)
        for layer in layers if story_order else ():
            layer[:] = levelled(layer, story_order)
        return layers

    @cache
    def table(name: str, story_order: bool = False) -> np.ndarray:
        return levelled(arrays[name][rows], story_order)

    problems = [
        Problem(
            inputs(fit.vectors, fit.story_order),
            table(fit.target),
            table(fit.controls, fit.story_order) if fit.controls else None,
            fit.is_baseline,
        )
        for fit in fits
    ]
    wanted = [
        (problem, number) for fit, problem in zip(fits, problems, strict=True) for number in fit.held_out
    ]
    protocol = import_module(
        f"cognival.regression.{first.settings.protocol}"
    )  # only paper always needs torch

    weights: dict[object, np.ndarray] = {}
    fit_of = dict(zip(problems, fits, strict=True))
    errors = {}
    for problem, number, held_out in protocol.predict(wanted, fold, layout.groups, first.settings):
        fit, is_held_out, scoring = fit_of[problem], fold == number, None
        if fit.settings.protocol == "calibrated":
            stretches = layout.stretches[is_held_out] if fit.story_order else None
            if (outputs := (fit.target, fit.story_order, fit.scales)) not in weights:
                weights[outputs] = fit.weights(arrays[fit.target], arrays)
            scoring = Scoring(weights[outputs], stretches)
        errors[problem, number] = with_pairs_counted(fold_record(problem, is_held_out, held_out, scoring))
    return [
        join([errors[problem, number] for number in fit.held_out])
        for fit, problem in zip(fits, problems, strict=True)
    ]
