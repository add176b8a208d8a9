"""The arrays that fits are made of: vectors, targets and controls. Each is made, checked and held once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from cognival.core import progress
from cognival.core.errors import CognivalError
from cognival.core.files import digest
from cognival.core.names import COLUMN
from cognival.core.source import Source
from cognival.evaluations.encoding.batches import TargetArrays, in_batches, whole
from cognival.evaluations.encoding.controls import (
    Controls,
    column_of_all_words,
    control_request,
    control_values,
    make_controls,
    make_scan_controls,
)
from cognival.evaluations.encoding.design import Design
from cognival.evaluations.encoding.epochs import channel_variances
from cognival.evaluations.encoding.experiments import Config, Experiment
from cognival.evaluations.encoding.protocols import PROTOCOLS
from cognival.evaluations.encoding.scan_design import ScanDesign
from cognival.evaluations.encoding.targets import column_values, target_values, unscored_rows
from cognival.models.base import Model, Vectors
from cognival.models.combined import with_spillover
from cognival.regression.layout import random_vectors
from cognival.stats.groups import label_ids

LOW_COVERAGE = 0.8


class LayerChoice(NamedTuple):
    """These are the vectors of one result: the name of their array, and the layers that it holds."""

    array: str
    layers: tuple[int, ...] | None


@dataclass(frozen=True)
class Embedded:
    """This is what a model made of a source, with the inputs of each result that it gives."""

    vectors: Vectors
    inputs: list[LayerChoice]
    found: np.ndarray
    """For each row of the source's values, whether it has inputs."""


class Materials:
    """Materials hold each array under the hash of its content. Methods add what they remark to `notes`."""

    def __init__(self, config: Config, open_model: Callable[[str], Model]) -> None:
        self._config, self._protocol, self._open_model = config, PROTOCOLS[config.protocol], open_model
        self.arrays: dict[str, np.ndarray] = {}
        self._made: dict[object, tuple[Any, list[str]]] = {}

    def once[T](self, key: object, make: Callable[[], T], notes: list[str] | None = None) -> T:
        """Make a thing the first time that it is asked for."""
        if key not in self._made:
            with progress.recording() as remarks:
                self._made[key] = make(), remarks
        made, remarks = self._made[key]
        if notes is not None:
            notes += [remark for remark in remarks if remark not in notes]
        return made

    def keep(self, array: np.ndarray) -> str:
        """Hold an array, and return its name."""
        name = digest(array)
        self.arrays.setdefault(name, np.asarray(array))
        return name

    def design(self, source: Source) -> Design:
        own = self.once(
            ("design of", source.name), lambda: (ScanDesign if source.scan else Design)(source, self._config)
        )
        return self.once(("design", own.key), lambda: own)

    def announce(self, model: Model, experiment: Experiment, source: Source) -> None:
        """Tell an experiment's models what they will be asked, so that they can share their work."""
        design, request = self.design(source), self._protocol.request(experiment)
        has_lags = design.lags(self._protocol.predictor_lags(experiment, model))
        model.expect(design.reading_order.words if has_lags else source.words, request)
        for control in self._control_models(experiment, source).values():
            control.expect(design.reading_order.words, control_request(request))

    def embedded(self, model: Model, experiment: Experiment, source: Source, notes: list[str]) -> Embedded:
        """Return a model's checked vectors for a source."""
        design, request = self.design(source), self._protocol.request(experiment)
        lags = design.lags(self._protocol.predictor_lags(experiment, model))
        own, scope = self._for_source(model, source, notes)

        def make() -> Embedded:
            if lags:
                return self._checked(
                    with_spillover(own, design.reading_order, lags, request), experiment, source
                )
            return self._checked(own.embed(source.words, request), experiment, source)

        return self.once(
            ("vectors", model.name, scope, request, experiment.layer, lags, experiment.delay_seconds),
            make,
            notes,
        )

    def target(
        self, experiment: Experiment, source: Source, columns: list[str], voxelwise: bool, notes: list[str]
    ) -> TargetArrays:
        """Return what is to be predicted."""
        design, lags = self.design(source), self._protocol.design_lags(experiment)
        choice = (lags, *experiment.exclude)
        left_out = self.once(
            ("unscored", design.key, *choice), lambda: unscored_rows(design, experiment.exclude, lags), notes
        )

        def make() -> TargetArrays:
            split = in_batches if voxelwise else whole
            if source.scan:  # Its values may fill the memory, so they are not copied to mark the gaps.
                target = split(column_values(source, columns), self.keep)
                return replace(target, measured=target.measured & ~left_out)
            values = target_values(source, columns, experiment.transform, left_out)
            target = split(values, self.keep)
            if not source.are_epochs or not target.measured.any():
                return target
            ends = np.cumsum([self.arrays[name].shape[1] for name in target.batches])
            scales = channel_variances(values.var(0, where=target.measured[:, None]), columns)
            return replace(target, scales=tuple(map(self.keep, np.split(scales, ends[:-1]))))

        return self.once(
            ("target", source.name, choice, experiment.transform, voxelwise, *columns), make, notes
        )

    def controls(self, experiment: Experiment, source: Source, notes: list[str]) -> tuple[str, Controls]:
        """Return an experiment's controls, and the name of their array."""
        design, request = self.design(source), self._protocol.request(experiment)
        standard, lags = experiment.standard_controls, design.lags(self._protocol.design_lags(experiment))
        models = {
            name: self._for_source(model, source, notes)
            for name, model in self._control_models(experiment, source).items()
        }

        def added(name: str) -> tuple[str, np.ndarray]:
            if name in models:
                return name, control_values(name, models[name][0], design.reading_order, request)
            column = str(source.find_column(name.removeprefix(COLUMN)))
            return f"column {column}", column_of_all_words(source.column(column), design.reading_order)

        def make() -> tuple[str, Controls]:
            columns = dict(map(added, experiment.controls))
            if isinstance(design, ScanDesign):
                controls = make_scan_controls(design, standard, experiment.delay_seconds, columns)
            else:
                controls = make_controls(design, standard, lags, columns)
            return self.keep(controls.values), controls

        scopes = tuple(models[name][1] if name in models else source.name for name in experiment.controls)
        choice = (standard, lags, experiment.delay_seconds, request if models else None, *experiment.controls)
        return self.once(("controls", design.key, scopes, *choice), make, notes)

    def scan_baseline(self, design: ScanDesign, experiment: Experiment, dimension: int, seed: int) -> str:
        """Name a baseline's inputs, whose random word vectors pass through the design of a time series."""
        delays, words = experiment.delay_seconds, design.source.words

        def make() -> str:
            types = np.unique(label_ids(words.types), return_inverse=True)[1]
            drawn = random_vectors(seed, types[None], dimension // len(delays))
            return self.keep(_on_scan(Vectors(drawn[None], np.ones(len(words), bool)), design, delays).values)

        return self.once(("scan baseline", design.key, delays, dimension, seed), make)

    def _for_source(self, model: Model, source: Source, notes: list[str]) -> tuple[Model, str]:
        """Return the model for a source, and what its vectors depend on: the source, or only its design."""
        own = self.once(("model", model.name, source.name), lambda: model.for_source(source), notes)
        return own, self.design(source).key if own is model else source.name

    def _control_models(self, experiment: Experiment, source: Source) -> Mapping[str, Model]:
        """Open the controls that are no columns of the source."""
        names = (name for name in experiment.controls if not source.find_column(name.removeprefix(COLUMN)))
        return {name: self._open_model(name) for name in names}

    def _checked(self, vectors: Vectors, experiment: Experiment, source: Source) -> Embedded:
        where, found = f"{experiment.embedding} on {source.name}", vectors.found[source.is_measured]
        if not found.any():
            exact = " The paper protocol looks words up exactly as written."
            examples = ", ".join(map(repr, source.words.words[:3]))
            raise CognivalError(
                f"{where}: they share no words. The source has {examples} ..."
                f"{exact if self._protocol.exact_words else ''}"
            )
        if found.mean() < LOW_COVERAGE:
            progress.warn(f"{where}: only {found.sum():,} of {len(found):,} words have a vector.")
        if not all(np.isfinite(layer[vectors.found]).all() for layer in vectors.values):
            raise CognivalError(f"{where}: some vectors hold values that are not finite.")
        of_words = vectors
        if isinstance(design := self.design(source), ScanDesign):
            vectors = _on_scan(vectors, design, experiment.delay_seconds)
        if vectors.layers and experiment.layer == "all":
            layers = enumerate(vectors.layers)
            inputs = [LayerChoice(self.keep(vectors.values[at : at + 1]), (layer,)) for at, layer in layers]
        else:
            candidates = self._protocol.candidate_layers(vectors)
            inputs = [LayerChoice(self.keep(candidates.values), candidates.layers)]
        return Embedded(replace(of_words, method=vectors.method), inputs, vectors.found)


def _on_scan(vectors: Vectors, design: ScanDesign, delays: Sequence[float]) -> Vectors:
    """Resample and delay word vectors. They are centred, so a word without one counts as an average word."""
    depth, _, width = vectors.values.shape
    values = np.empty((depth, len(design.items), len(delays) * width), np.float32)
    for own, layer in zip(values, vectors.values, strict=True):
        centred = np.where(vectors.found[:, None], layer - layer[vectors.found].mean(0), 0)
        own[:] = design.delayed(centred, delays)
    method = vectors.method | {"delays": list(delays)}
    return replace(vectors, values=values, found=np.ones(len(design.items), bool), method=method)
