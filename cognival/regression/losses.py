"""From held-out predictions to a fit's record: errors in the source's units, and the losses of scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cognival.core.arrays import Array, column_products, double, fetched, library_of, placed
from cognival.core.scores import Record
from cognival.regression.problem import HeldOut, Problem
from cognival.stats.drift import without_drift

PAIRED_ROWS = 1_000
"""2-versus-2 accuracy uses at most this many rows of each fold."""
BY_OUTPUT = ("output_error", "output_mean_error", "output_control_error", "output_combined_error", "output_r")
"""Arrays that are folds x outputs. Their sum over the folds, divided by the rows, is each output's mean."""


def join(parts: Sequence[Record]) -> Record:
    """Make one record of those of successive folds."""
    return Record(
        {name: np.concatenate([part.arrays[name] for part in parts]) for name in parts[0].arrays},
        {"folds": [fold for part in parts for fold in part.details["folds"]]},
    )


def output_weights(
    target: Array, stretches: np.ndarray | None, scales: np.ndarray | None = None
) -> np.ndarray:
    """Weigh every output of a source to the same share of a joint score, and a constant one to none.

    They come from all of the source's measured rows, so they are the same for every model. In story order,
    `stretches` labels each of its rows. Where outputs share a unit, `scales` stand for their variances.
    """
    xp = library_of(target)
    measured = np.flatnonzero(fetched(xp.isfinite(target).all(1)))
    values = target[measured]
    rounding = np.square(1e-12 * fetched(xp.amax(abs(values), 0)))
    levelled = values if stretches is None else without_drift(values, stretches[measured])
    variances = fetched(xp.var(levelled, 0, correction=0))
    varies = variances > rounding
    return np.divide(
        1 / max(int(varies.sum()), 1),
        variances if scales is None else scales,
        out=np.zeros(len(varies)),
        where=varies,
    )


@dataclass(frozen=True)
class Scoring:
    """How the calibrated protocol turns one fold's residuals into losses."""

    weights: np.ndarray
    stretches: np.ndarray | None
    """In story order, each row's stretch of the story."""

    def levelled(self, values: Array) -> Array:
        return values if self.stretches is None else without_drift(values, self.stretches)


def fold_record(
    problem: Problem,
    is_held_out: np.ndarray,
    held_out: HeldOut,
    scoring: Scoring | None,
    with_pairs: bool = True,
) -> Record:
    """Make one fold's record. An `error` is in the source's units; a `loss` is what scores are made of."""
    observed = problem.y[is_held_out]
    predictions = {"": held_out.prediction} | {f"{name}_": each for name, each in held_out.others.items()}
    arrays = {"absolute_error": abs(held_out.prediction - observed).mean(1)}
    if not problem.is_baseline:
        mean = predictions["mean_"] = problem.y[~is_held_out].mean(0)
    for prefix, prediction in predictions.items():
        missed = prediction - observed
        squared = missed**2
        arrays[f"{prefix}error"] = squared.mean(1)
        if scoring:
            if scoring.stretches is not None:
                squared = scoring.levelled(missed) ** 2
            arrays[f"{prefix}loss"] = double(squared) @ placed(scoring.weights, squared.device)
        if not problem.is_baseline:
            arrays[f"output_{prefix}error"] = squared.sum(0)[None]
    arrays = {name: fetched(values) for name, values in arrays.items()}
    if problem.is_baseline:
        return Record(arrays, {"folds": []})

    arrays["predicted"] = fetched(held_out.prediction.mean(1, dtype=float))
    arrays["observed"] = fetched(observed.mean(1))
    expected, found = held_out.prediction - mean, observed - mean
    if scoring:
        correlations = _correlations(scoring.levelled(expected), scoring.levelled(found), scoring.weights)
        arrays["output_r"] = len(observed) * correlations[None]
    if held_out.variances:
        # A perfect fit would otherwise be infinitely likely.
        least = 1e-12 * problem.y.var()
        control, combined = (
            _log_density(arrays[f"{name}_error"], max(held_out.variances[name], least))
            for name in ("control", "combined")
        )
        arrays["delta_ll"] = combined - control
    if observed.shape[1] > 1 and with_pairs:
        if scoring:  # Outputs weigh as in the score, and alike in every batch, whatever their units.
            scales = np.sqrt(scoring.weights * np.count_nonzero(scoring.weights))
            scales = library_of(found).asarray(placed(scales, found.device), dtype=found.dtype)
            expected, found = expected * scales, found * scales
        arrays["products"] = _pair_products(expected, found)
    return Record(arrays, {"folds": [held_out.choice]})


def _log_density(squared_errors: np.ndarray, variance: float) -> np.ndarray:
    return -(np.log(2 * np.pi * variance) + squared_errors / variance) / 2


def _correlations(predicted: Array, observed: Array, weights: np.ndarray) -> np.ndarray:
    """Compute each output's r: 0 where a side is constant here, NaN where the output always is."""
    predicted, observed = predicted - predicted.mean(0), observed - observed.mean(0)
    spreads = np.sqrt([fetched(column_products(side, side)) for side in (predicted, observed)])
    both_vary = (spreads * np.sqrt(weights) > 1e-9).all(0)
    products = fetched(column_products(predicted, observed))
    return np.divide(products, spreads.prod(0), out=np.where(weights > 0, 0.0, np.nan), where=both_vary)


def _pair_products(predicted: Array, observed: Array) -> np.ndarray:
    """Multiply each predicted row by each observed one. Two more rows hold the sides' squared lengths.

    All of them add up over batches of outputs.
    """
    step = -(-len(observed) // PAIRED_ROWS)
    predicted, observed = predicted[::step], observed[::step]
    lengths = (column_products(side.T, side.T) for side in (predicted, observed))
    return np.vstack([fetched(each) for each in (predicted @ observed.T, *lengths)])


def two_versus_two(products: np.ndarray) -> np.ndarray:
    """Count the pairs of words that match their predictions better than swapped (a tie is half), and all.

    Both words come from one fold: across folds, the differing training means would decide.
    """
    lengths = np.sqrt(products[-2:])
    scales = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 1e-9 * lengths[1].max())
    cosines = products[:-2] * scales[0, :, None] * scales[1]
    own = cosines.diagonal()
    lead = (own[:, None] + own - cosines - cosines.T)[np.triu_indices(len(own), 1)]
    return np.array([(np.sign(lead.round(9)) + 1).sum() / 2, len(lead)])


def with_pairs_counted(record: Record) -> Record:
    """Replace the `products` of one fold's record by the `pairs` that they give."""
    arrays = dict(record.arrays)
    if "products" in arrays:
        arrays["pairs"] = two_versus_two(arrays.pop("products"))[None]
    return Record(arrays, record.details)
