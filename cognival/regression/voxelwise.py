"""Fits of voxel-scale data: ridge alone, one batch of outputs at a time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from cognival.core.arrays import (
    Array,
    column_products,
    library_of,
    placed,
    single,
)
from cognival.core.scores import Record
from cognival.regression.calibrated import Standardised
from cognival.regression.fits import Arrays, Fit
from cognival.regression.fold_ridge import FoldRidge
from cognival.regression.kept import kept
from cognival.regression.layout import Layout
from cognival.regression.losses import BY_OUTPUT, Scoring, fold_record, join, output_weights, two_versus_two
from cognival.regression.problem import HeldOut, Problem
from cognival.stats.drift import without_drift

PRODUCTS = "products of fold "


@dataclass(frozen=True)
class _Layer:
    """These are the solvers of one layer, and the folds that chose it."""

    number: int
    folds: list[int]
    alone: FoldRidge
    with_controls: FoldRidge | None


def compute_batch(fit: Fit, arrays: Arrays) -> Record:
    """Compute all folds of one batch of outputs."""
    layout, settings = Layout.of(arrays[fit.layout]), fit.settings
    layers = kept(fit.inputs_key, lambda: _prepare(fit, layout, arrays))
    target = placed(np.ascontiguousarray(arrays[fit.target]), settings.device)
    problem, xp = Problem(np.empty(0), target[layout.rows], None, fit.is_baseline), library_of(target)
    # In a time series every model has the same rows, whose stretches the layout knows.
    weights = output_weights(problem.y, layout.stretches) if settings.delays else fit.weights(target, arrays)
    del target
    y, scale = _scaled(problem.y, layout, fit.story_order)
    sums = xp.stack([problem.y[layout.fold == fold].sum(0, dtype=float) for fold in range(settings.folds)])
    records = {}
    contributions: np.ndarray | int = 0
    for layer in layers:
        combined = layer.with_controls and layer.with_controls.fit(y, layer.folds, settings.delays)
        for alone in layer.alone.fit(y, layer.folds):
            is_held_out = layout.fold == alone.fold
            predictions = {"": alone.prediction}
            if combined:
                both = next(combined)
                predictions |= {"control": both.free_prediction, "combined": both.prediction}
                contributions += 0 if both.contributions is None else both.contributions
            # The fits are of what is left around the training rows' own mean.
            training_mean = (sums.sum(0) - sums[alone.fold]) / int((~is_held_out).sum())
            level = xp.asarray(training_mean - scale * alone.free_prediction[0], dtype=scale.dtype)
            restored = {name: values * scale + level for name, values in predictions.items()}
            alpha = float(layer.alone.alphas[np.bincount(alone.penalties).argmax()])
            about = {"model": "least squares" if settings.least_squares else "ridge", "layer": layer.number}
            held_out = HeldOut(restored.pop(""), about | {"alpha": alpha}, restored)
            scoring = Scoring(weights, layout.stretches[is_held_out] if fit.story_order else None)
            records[alone.fold] = fold_record(problem, is_held_out, held_out, scoring, not settings.delays)
    return _joined([records[fold] for fold in fit.held_out], weights, contributions)


def _joined(folds: list[Record], weights: np.ndarray, contributions: np.ndarray | int) -> Record:
    """Make the batch's record, with what `join_batches` needs to weigh it."""
    own = {"outputs": np.array([len(weights), np.count_nonzero(weights)])}
    if isinstance(contributions, np.ndarray):
        own["output_delay"] = contributions.argmax(0).astype(np.int8)
    parts = []
    for number, record in enumerate(folds):
        arrays = dict(record.arrays)
        if "products" in arrays:
            own[f"{PRODUCTS}{number}"] = arrays.pop("products")
        parts.append(Record(arrays, record.details))
    whole = join(parts)
    return Record({**whole.arrays, **own}, whole.details)


def join_batches(batches: Iterable[Record]) -> Record:
    """Make one record of those of successive batches of outputs, as if they had been fitted together."""
    by_output: dict[str, list[np.ndarray]] = {}
    sums: dict[str, np.ndarray] = {}
    details: Sequence[object] = ()
    for batch in batches:
        details = details or batch.details["folds"]
        for name, values in batch.arrays.items():
            if name in BY_OUTPUT or name == "output_delay":
                by_output.setdefault(name, []).append(values)
            else:
                sums[name] = sums.get(name, 0) + values.astype(float) * _share(name, batch.arrays["outputs"])
    counts = sums.pop("outputs")
    arrays = {name: values / max(_share(name, counts), 1) for name, values in sums.items()}
    if products := [arrays.pop(name) for name in sums if name.startswith(PRODUCTS)]:
        arrays["pairs"] = np.array([two_versus_two(each) for each in products])
    arrays |= {name: np.concatenate(parts, axis=-1) for name, parts in by_output.items()}
    return Record(arrays, {"folds": details})


def _share(name: str, outputs: np.ndarray) -> float:
    """Say how many outputs an array is the mean of: for a loss those that vary, and for a sum just one."""
    if name == "outputs" or name.startswith(PRODUCTS):
        return 1
    return float(outputs[int(name.endswith("loss"))])


def _scaled(values: Array, layout: Layout, story_order: bool) -> tuple[Array, Array]:
    """Return outputs as float32 around 0 with a spread of 1, and their spreads. No fit depends on either."""
    xp = library_of(values)
    left = values - xp.asarray(values.mean(0, dtype=float), dtype=values.dtype)
    if story_order:
        left = without_drift(left, layout.stretches * (layout.fold.max() + 1) + layout.fold)
    scale = xp.sqrt(column_products(left, left) / len(left))
    return single(left / xp.where(scale > 0, scale, 1)), scale


def _prepare(fit: Fit, layout: Layout, arrays: Arrays) -> list[_Layer]:
    """Decompose the inputs. Of several layers, each fold takes the one that its other folds predict best."""
    every_row, settings = np.arange(len(layout.rows)), fit.settings

    def standardised(values: np.ndarray) -> np.ndarray:
        return Standardised.of(
            layout.levelled(values) if fit.story_order else values, every_row, len(values)
        ).values

    def solver(layer: int, free: np.ndarray) -> FoldRidge:
        own = {fit.vectors: arrays[fit.vectors][layer : layer + 1]} if isinstance(fit.vectors, str) else {}
        x = standardised(layout.inputs(fit.vectors, fit.dimension, own)[0])
        return FoldRidge(placed(x, settings.device), free, layout.fold, settings.least_squares)

    intercept = free = np.ones((len(every_row), 1))
    if fit.controls:
        free = np.hstack([intercept, standardised(arrays[fit.controls][layout.rows])])
    solvers, chosen = {0: solver(0, free)}, np.zeros(settings.folds, int)
    if fit.sample and isinstance(fit.vectors, str):
        sample = _scaled(placed(arrays[fit.sample][layout.rows], settings.device), layout, fit.story_order)[0]
        lowest = _least_errors(solvers[0], sample)
        for layer in range(1, len(arrays[fit.vectors])):
            solvers[layer] = solver(layer, free)
            errors = _least_errors(solvers[layer], sample)
            chosen[errors < lowest], lowest = layer, np.minimum(errors, lowest)
            solvers = {number: each for number, each in solvers.items() if number in chosen}
    return [
        _Layer(
            layer,
            np.flatnonzero(chosen == layer).tolist(),
            solver(layer, intercept) if fit.controls else each,
            each if fit.controls else None,
        )
        for layer, each in solvers.items()
    ]


def _least_errors(solver: FoldRidge, y: Array) -> np.ndarray:
    """Sum, for each fold, its inner errors under each output's best penalty."""
    return solver.inner_errors(y).min(1).sum(1)
