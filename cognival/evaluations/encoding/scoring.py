"""From a hypothesis's finished fits to its result and its per-word record."""

from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

from cognival.core.options import Test
from cognival.core.scores import Record, Result, Scores
from cognival.core.source import Sources
from cognival.evaluations.encoding.epochs import channel_variances, time_course
from cognival.evaluations.encoding.participants import ItemNumbers
from cognival.evaluations.encoding.plan import Hypothesis
from cognival.evaluations.encoding.predictors import add_predictor_measures
from cognival.evaluations.encoding.protocols import PROTOCOLS
from cognival.evaluations.encoding.targets import transformed
from cognival.regression.fits import Arrays, Fit
from cognival.regression.jobs import Work
from cognival.regression.losses import BY_OUTPUT, join
from cognival.regression.voxelwise import join_batches
from cognival.stats.ceiling import noise_ceiling
from cognival.stats.corrections import simes
from cognival.stats.estimates import ratio_estimate
from cognival.stats.gain_pool import gain_estimate, r2_estimate

MOST_CELLS = 2**24
"""Beyond this, evenly spaced outputs stand for all in a ceiling."""
MOST_REGIONS = 50
"""Up to so many columns of an fMRI source are regions, which each get a ceiling."""
SPARE_ROWS = 100
"""A participant's level and scale are taken from about so many rows at least, if there are that many."""
DEFAULT_TEST: Test = "Wilcoxon"
NO_VARIANCE = "the feature does not vary once slow drift is taken out, so there is nothing to predict"


class Scorer:
    """A scorer joins the fits of each hypothesis into its scores."""

    def __init__(self, arrays: Arrays, load: Callable[[Work], Record], sources: Sources) -> None:
        self._arrays, self._load, self._sources = arrays, load, sources
        self._ceilings: dict[object, float | None] = {}
        self._items = ItemNumbers()

    def score(self, hypothesis: Hypothesis) -> Scores:
        fitted = self._joined(hypothesis.fits)
        rows, fold, groups = self._arrays[hypothesis.fits[0].layout][:3]
        order = np.argsort(rows)
        rows = rows[order]
        arrays = {
            "item": hypothesis.design.items[rows],
            "group": groups[order],
            "fold": fold[order].astype(np.int16),
        }
        for name, values in fitted.arrays.items():
            if name in BY_OUTPUT:
                arrays[name] = values.sum(0) / len(rows)
            elif name == "output_delay":
                arrays[name] = np.array(hypothesis.experiment.delay_seconds, np.float32)[values]
            elif name != "pairs":
                arrays[name] = values[order]
        if hypothesis.gain_check and hypothesis.source.are_epochs:
            arrays["course"] = time_course(fitted.arrays, hypothesis.columns)
        arrays |= self._baseline_errors(hypothesis, rows)

        result = msgspec.structs.replace(hypothesis.result)
        result.ceiling_r2 = self._ceiling(hypothesis, rows, hypothesis.columns)
        if (
            hypothesis.source.modality == "fmri"
            and 1 < len(hypothesis.columns) <= MOST_REGIONS
            and result.ceiling_r2
        ):
            ceilings = [self._ceiling(hypothesis, rows, [column]) for column in hypothesis.columns]
            arrays["output_ceiling"] = np.array(ceilings, float)
        if hypothesis.gain_check:
            if not arrays["mean_loss"].any():
                return Scores(msgspec.structs.replace(hypothesis.result, problem=NO_VARIANCE))
            checked = self._load(hypothesis.gain_check).details
            related = hypothesis.design.related.take(rows).with_reach(checked["reach"]).interned()
            arrays |= {"text": related.text, "place": related.place, "type": related.type}
            arrays["reach"] = np.array([related.reach])
            if hypothesis.fits[0].settings.least_squares:
                arrays["least_squares"] = np.array([True])
            p_value = checked["p_value"]
            if hypothesis.output_checks:
                batches = [self._load(check).arrays["output_p_value"] for check in hypothesis.output_checks]
                arrays["output_p_value"] = np.concatenate(batches)
                if hypothesis.fits[0].settings.voxelwise:  # A few strong voxels would be lost in the sketch.
                    p_value = min(2 * min(p_value, float(simes(arrays["output_p_value"]))), 1.0)
            _add_gain(result, arrays, p_value)
            add_predictor_measures(result, hypothesis, self._arrays, rows, related)
        else:
            if hypothesis.source.groups:
                arrays["type"] = hypothesis.design.types[rows]
            _add_r2(result, arrays)
        _add_errors(result, arrays)
        if "pairs" in fitted.arrays:
            right, pairs = fitted.arrays["pairs"].sum(0)
            result.two_vs_two = float(right / pairs) if pairs else None
        details = _details(hypothesis, rows, fitted.details["folds"]) | _keys(hypothesis, rows)
        if hypothesis.inputs.layers:
            chosen = [fold["layer"] for fold in details["folds"]]
            result.layer = max(chosen, key=chosen.count)
        return Scores(result, Record(arrays, details))

    def _joined(self, fits: list[Fit]) -> Record:
        records = map(self._load, fits)
        return join_batches(records) if fits[0].settings.voxelwise else join(list(records))

    def _baseline_errors(self, hypothesis: Hypothesis, rows: np.ndarray) -> dict[str, np.ndarray]:
        """Return the baselines' mean errors on the embedding's rows."""
        if not hypothesis.baselines:
            return {}
        own_rows = self._arrays[hypothesis.baselines[0][0].layout][0]
        order = np.argsort(own_rows)
        place = order[np.searchsorted(own_rows, rows, sorter=order)]
        baselines = [self._joined(fits).arrays for fits in hypothesis.baselines]
        return {
            f"baseline_{name}": np.mean([each[name][place] for each in baselines], axis=0)
            for name in ("error", "absolute_error", "loss")
            if name in baselines[0]
        }

    def _ceiling(self, hypothesis: Hypothesis, rows: np.ndarray, columns: list[str]) -> float | None:
        """Return the published ceiling of some columns, or else estimate it from the participants."""
        source, transform = hypothesis.source, hypothesis.experiment.transform
        if all(column in source.ceilings for column in columns):
            return float(np.mean([source.ceilings[column] for column in columns])) ** 2
        participants = self._sources.participants(source)
        if len(participants) < 2:
            return None
        items = hypothesis.design.items[rows].tobytes()
        key = source.dataset, tuple(columns), source.participant is None, items, transform
        if key not in self._ceilings:
            shared = set(columns).intersection(*(each.columns for each in participants))
            columns = [column for column in columns if column in shared]
            columns = columns[:: 1 + len(participants) * len(rows) * len(columns) // MOST_CELLS]
            spare = 0 if source.participant is None or hypothesis.design.drifts else SPARE_ROWS
            values = self._items.aligned(participants, source, rows, columns, spare)
            self._ceilings[key] = _estimated_ceiling(hypothesis, values, rows, columns) if columns else None
        return self._ceilings[key]


def _estimated_ceiling(
    hypothesis: Hypothesis, values: np.ndarray, rows: np.ndarray, columns: list[str]
) -> float | None:
    """Estimate the ceiling of whatever the scores are of: the errors, or under a gain the losses."""
    source, design, of_losses = hypothesis.source, hypothesis.design, hypothesis.gain_check is not None
    values = transformed(values, hypothesis.experiment.transform)
    if by_channel := of_losses and source.are_epochs:
        variances = channel_variances(np.nanvar(values, axis=(0, 1)), columns)
        divisors = np.where(variances > 0, variances, 1)
        values = values / np.sqrt(divisors)
    stretches = design.stretches[rows] if of_losses and design.drifts else None
    return noise_ceiling(
        values,
        source.participant is None,
        stretches,
        equal_outputs=of_losses and not by_channel,
        items=len(rows),
    )


def _add_gain(result: Result, arrays: Arrays, p_value: float) -> None:
    """Set the scores of the calibrated protocol, which are made of losses."""
    gain, r2, total = gain_estimate(arrays), r2_estimate(arrays), arrays["mean_loss"].sum()
    assert gain and r2
    result.score = result.r2_gain = gain.value
    result.score_low, result.score_high = gain.interval()
    result.p_value = result.gain_p_value = p_value
    result.r2, (result.r2_low, result.r2_high) = r2.value, r2.interval("r2")
    result.control_r2 = float(1 - arrays["control_loss"].sum() / total)
    result.r = float(np.nanmean(arrays["output_r"]))
    result.r_normalised = result.r / result.ceiling_r2**0.5 if result.ceiling_r2 else None
    if "baseline_loss" in arrays:
        result.baseline_score = float(1 - arrays["baseline_loss"].sum() / total)
    if "delta_ll" in arrays:
        rows = np.ones(len(arrays["delta_ll"]))
        as_losses = {"control_loss": arrays["delta_ll"], "combined_loss": 0 * rows, "mean_loss": rows}
        if per_word := gain_estimate({**arrays, **as_losses}):
            result.delta_ll, (result.delta_ll_low, result.delta_ll_high) = per_word.value, per_word.interval()


def _add_r2(result: Result, arrays: Arrays) -> None:
    """Set the score of the paper protocol, which is made of errors."""
    mean_error = arrays["mean_error"]
    estimate = ratio_estimate(mean_error - arrays["error"], mean_error, arrays["group"])
    result.score, (result.score_low, result.score_high) = estimate.value, estimate.interval("r2")
    if "baseline_error" in arrays:
        result.baseline_score = float(1 - arrays["baseline_error"].sum() / mean_error.sum())


def _add_errors(result: Result, arrays: Arrays) -> None:
    """Set the mean squared errors, in the source's units, and the test against the baselines."""
    protocol = PROTOCOLS[result.protocol]
    weights = protocol.row_weights(arrays["fold"])

    def mse(name: str) -> float:
        return float(np.average(arrays[name], weights=weights))

    result.mse, result.mean_mse = mse("error"), mse("mean_error")
    result.mse_sd = float((np.bincount(arrays["fold"], arrays["error"]) / np.bincount(arrays["fold"])).std())
    if "baseline_error" in arrays:
        result.baseline_mse = mse("baseline_error")
        result.set_baseline_test(DEFAULT_TEST, *protocol.test(arrays, DEFAULT_TEST))


def _details(hypothesis: Hypothesis, rows: np.ndarray, folds: list[dict[str, Any]]) -> dict[str, Any]:
    source, fit, layers = hypothesis.source, hypothesis.fits[0], hypothesis.inputs.layers
    labels = hypothesis.design.labels
    details = {
        "labels": [labels[row] for row in rows],
        "outputs": hypothesis.columns,
        "folds": [fold | {"layer": layers[fold.get("layer", 0)] if layers else None} for fold in folds],
        "settings": msgspec.to_builtins(fit.settings),
        "dimension": fit.dimension,
        "baseline_seeds": hypothesis.baseline_seeds,
    }
    if fit.controls:
        details["controls"] = hypothesis.controls
    if source.groups and not source.scan:
        details["items"] = [source.items[row] for row in rows]
    if source.are_epochs:
        details["sensors"] = source.sensors
    if source.grid:
        details["grid"] = msgspec.to_builtins(source.grid)
    if source.scan or source.words.are_sentences:
        details["unit"] = "volume" if source.scan else "sentence"
    return details


def _keys(hypothesis: Hypothesis, rows: np.ndarray) -> dict[str, Any]:
    """Give the source's own keys of these rows, for the details."""
    if hypothesis.source.scan or not (keys := hypothesis.source.keys):
        return {}
    own = keys if len(rows) == len(keys.word.codes) else keys.take(rows.tolist())
    return {"keys": msgspec.to_builtins(own.columns)}
