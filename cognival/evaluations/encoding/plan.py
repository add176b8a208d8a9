"""From experiments to hypotheses and their fits. Every input is checked here, before any job."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

import numpy as np

from cognival.core import progress
from cognival.core.errors import CognivalError
from cognival.core.files import digest, release_pages
from cognival.core.options import DEFAULT_BASELINES
from cognival.core.scores import Result
from cognival.core.source import Source, Sources
from cognival.evaluations.base import Question
from cognival.evaluations.encoding.batches import MANY_OUTPUTS, TargetArrays
from cognival.evaluations.encoding.controls import too_many
from cognival.evaluations.encoding.design import Design
from cognival.evaluations.encoding.experiments import Config, Experiment
from cognival.evaluations.encoding.materials import Embedded, LayerChoice, Materials
from cognival.evaluations.encoding.protocols import PROTOCOLS
from cognival.evaluations.encoding.scan_design import ScanDesign
from cognival.evaluations.encoding.targets import check_feature_names, features_of
from cognival.models.base import Model
from cognival.regression.fits import Fit, baseline_seeds
from cognival.regression.fold_ridge import FEWEST_FOLDS
from cognival.regression.gain_checks import GainCheck
from cognival.regression.jobs import Work, fold_parts
from cognival.regression.settings import Settings

VOXEL_BASELINES = 1
"""On voxel-scale data a baseline costs half as much as the model, and no verdict rests on it."""


@dataclass
class Hypothesis:
    """A hypothesis is one embedding on one feature. Each list of fits covers all folds and outputs."""

    result: Result
    """Only its names so far, or its `problem`."""
    experiment: Experiment
    source: Source
    design: Design
    columns: list[str]
    inputs: LayerChoice
    predictors: Sequence[str]
    """The names of a model's few predictors, which the inputs hold once for each lag."""
    controls: list[str] = field(default_factory=list)
    fits: list[Fit] = field(default_factory=list)
    baselines: list[list[Fit]] = field(default_factory=list)
    baseline_seeds: list[int] = field(default_factory=list)
    gain_check: GainCheck | None = None
    output_checks: list[GainCheck] = field(default_factory=list)
    """Where there are several outputs, the test of each: one check for each batch."""
    key: str = ""
    """A hash of all that decides its numbers."""

    @property
    def work(self) -> list[Work]:
        fits = [fit for fits in (self.fits, *self.baselines) for fit in fits]
        return [*fits, self.gain_check, *self.output_checks] if self.gain_check else [*fits]


class Plan:
    """A plan lists the hypotheses of a configuration, with the materials that their fits name."""

    def __init__(
        self,
        config: Config,
        models: Mapping[str, Model],
        materials: Materials,
        sources: Sources,
        device: str,
        question: Callable[..., Question],
    ) -> None:
        self.config, self.protocol, self.materials = config, PROTOCOLS[config.protocol], materials
        self._models, self._sources, self._device, self._question = models, sources, device, question
        pairs = [(experiment, sources.by_name[experiment.source]) for experiment in config.experiments]
        self._predictor_columns: dict[str, list[str]] = defaultdict(list)
        for experiment, source in pairs:
            self._predictor_columns[source.name] += models[experiment.embedding].source_columns
        check_feature_names(config.experiments, [source for _, source in pairs])
        for experiment, source in pairs:
            self._check(experiment, source)
            materials.announce(models[experiment.embedding], experiment, source)
        self.hypotheses = [hypothesis for pair in pairs for hypothesis in self._hypotheses(*pair)]
        if not self.hypotheses:
            raise CognivalError("Nothing can be scored (no feature is left to predict).")
        if not any(hypothesis.fits for hypothesis in self.hypotheses):
            first = self.hypotheses[0].result
            raise CognivalError(f"Nothing can be scored ({first.source}, {first.feature}: {first.problem}).")

    def _features(self, experiment: Experiment, source: Source) -> dict[str, list[str]]:
        return features_of(experiment, source, self._predictor_columns[source.name])

    def _check(self, experiment: Experiment, source: Source) -> None:
        where = f"{experiment.embedding} on {source.name}"
        if objection := self.protocol.objection(experiment) or self._scan_objection(experiment, source):
            raise CognivalError(f"{where}: {objection}.")
        if not self._features(experiment, source):
            progress.warn(f"{where} is left out: it has none of the chosen features.")

    def _scan_objection(self, experiment: Experiment, source: Source) -> str | None:
        """Say which option does not suit a time series, if the source is one and any does not."""
        objections = {
            "a time series needs the calibrated protocol": not self.protocol.has_controls,
            f"a time series needs at least {FEWEST_FOLDS} folds": self.config.folds < FEWEST_FOLDS,
            "a time series is fitted by ridge alone, so leave layers= out": experiment.layers,
            "a time series takes delays= in place of spillover": experiment.lags,
            "exclude= and transform= are for words, and the rows of a time series are volumes": (
                experiment.exclude or experiment.transform != "none"
            ),
        }
        return next((text for text, holds in objections.items() if holds), None) if source.scan else None

    def _hypotheses(self, experiment: Experiment, source: Source) -> Iterator[Hypothesis]:
        design, notes = self.materials.design(source), list(source.notes)
        embedded = self.materials.embedded(self._models[experiment.embedding], experiment, source, notes)
        vectors = embedded.vectors
        for inputs in embedded.inputs:
            for feature, columns in self._features(experiment, source).items():
                result = Result(
                    embedding=experiment.embedding,
                    source=source.name,
                    dataset=source.dataset,
                    participant=source.participant,
                    feature=feature,
                    modality=source.modality,
                    protocol=self.config.protocol,
                    layer=inputs.layers[0] if inputs.layers and len(inputs.layers) == 1 else None,
                    sweep=len(embedded.inputs) > 1,
                    grouping=design.grouping,
                    story_order=source.story_order,
                    metric=self.protocol.metric,
                    notes=list(notes),
                    extras=vectors.method | ({"transform": "log"} if experiment.transform == "log" else {}),
                )
                hypothesis = Hypothesis(
                    result, experiment, source, design, columns, inputs, vectors.predictors
                )
                self._add_work(hypothesis, embedded)
                yield hypothesis

    def _add_work(self, hypothesis: Hypothesis, embedded: Embedded) -> None:
        """Give a hypothesis its fits, or else its result the reason why it can have none."""
        experiment, source, design = hypothesis.experiment, hypothesis.source, hypothesis.design
        result, config, materials = hypothesis.result, self.config, self.materials
        settings = self._settings(hypothesis)
        target = materials.target(experiment, source, hypothesis.columns, settings.voxelwise, result.notes)
        scored = target.measured & embedded.found
        result.words = int(scored.sum())
        result.coverage = result.words / max(int(target.measured.sum()), 1)
        if source.scan:
            result.coverage = float(embedded.vectors.found.mean())
        mask = scored.tobytes()
        result.groups = materials.once(
            ("groups", design.key, mask), lambda: len(np.unique(design.groups[scored]))
        )
        result.problem = self.protocol.shortage(result, experiment, config.folds) or materials.once(
            ("constant", target.name, mask), lambda: _constant(materials.arrays[target.sketch], scored)
        )
        controls = None
        if self.protocol.has_controls:
            controls, table = materials.controls(experiment, source, result.notes)
            hypothesis.controls = table.names
            training_rows = result.words * (1 - 1 / config.folds)
            result.problem = result.problem or too_many(table, experiment.controls, training_rows)
        shared = (design.key, target.name, controls, config.protocol, config.folds, config.seed)
        delays = experiment.delay_seconds if source.scan else ()
        result.fingerprint = self._question(source.name, *shared, *delays).fingerprint
        if result.problem:
            return

        hypothesis.fits = self._fits(hypothesis, settings, target, scored, controls)
        if experiment.baselines:
            rows = self.protocol.baseline_rows(scored, target.measured)
            # No network learns from random vectors what ridge does not, so they get none unless asked.
            plain = settings.without_networks() if settings.probing else settings
            self._add_baselines(hypothesis, self._fits(hypothesis, plain, target, rows, None))
        if controls:
            layout = materials.once(
                ("gain layout", design.key, mask),
                lambda: materials.keep(design.gain_layout(np.flatnonzero(scored))),
            )
            hypothesis.gain_check = check = GainCheck(
                hypothesis.inputs.array, (target.sketch,), controls, layout, device=self._device
            )
            for batch in target.batches if len(hypothesis.columns) > 1 else ():
                hypothesis.output_checks.append(replace(check, targets=(batch,), by_output=True))
        names = hypothesis.columns, hypothesis.inputs.layers, hypothesis.controls, hypothesis.predictors
        about = [
            *names,
            result.extras.get("unit"),
            source.participant is None,
            source.modality == "fmri",
            experiment.transform,
            self._data_set(source),
        ]
        hypothesis.key = digest(
            [fit.key for fit in hypothesis.fits],
            hypothesis.gain_check and hypothesis.gain_check.key,
            hypothesis.baseline_seeds,
            design.key,
            about,
        )

    def _settings(self, hypothesis: Hypothesis) -> Settings:
        """Resolve the grid. Voxel-scale data is fitted by ridge alone, unless networks are asked for."""
        experiment, config = hypothesis.experiment, self.config
        dimension = self.materials.arrays[hypothesis.inputs.array].shape[2]
        least_squares = self.protocol.has_controls and bool(hypothesis.predictors)
        settings = Settings.of(experiment, config, dimension, self._device, least_squares)
        if hypothesis.source.scan:
            return settings.for_voxels(len(hypothesis.columns), len(experiment.delay_seconds))
        is_wide = len(hypothesis.columns) > MANY_OUTPUTS and config.folds >= FEWEST_FOLDS
        return (
            settings.for_voxels(len(hypothesis.columns), 0)
            if is_wide and self.protocol.has_controls and not experiment.layers
            else settings
        )

    def _fits(
        self,
        hypothesis: Hypothesis,
        settings: Settings,
        target: TargetArrays,
        rows: np.ndarray,
        controls: str | None,
    ) -> list[Fit]:
        """Make the fits of a hypothesis's vectors that together cover the folds and the outputs."""
        design, materials, vectors = hypothesis.design, self.materials, hypothesis.inputs.array
        lags = design.lags(self.protocol.design_lags(hypothesis.experiment))
        layout = materials.once(
            ("layout", design.key, rows.tobytes(), lags),
            lambda: materials.keep(design.layout(*self.protocol.folds(design, np.flatnonzero(rows)), lags)),
        )
        layers, _, dimension = materials.arrays[vectors].shape
        parts = fold_parts(materials.arrays[layout].shape[1], dimension, len(hypothesis.columns), settings)
        sample = target.sample if layers > 1 else None
        return [
            Fit(vectors, dimension, batch, layout, controls, part, design.drifts, settings, sample, scales)
            for batch, scales in zip_longest(target.batches, target.scales)
            for part in parts
        ]

    def _add_baselines(self, hypothesis: Hypothesis, like: list[Fit]) -> None:
        """Give a hypothesis, for each baseline, fits like these with random vectors in place of its own."""
        design, experiment, first = hypothesis.design, hypothesis.experiment, like[0]
        count = experiment.num_baselines or (
            VOXEL_BASELINES if first.settings.voxelwise else DEFAULT_BASELINES
        )
        hypothesis.baseline_seeds = baseline_seeds(count)

        def fits_of(seed: int) -> list[Fit]:
            vectors: str | int = seed
            if isinstance(design, ScanDesign):
                vectors = self.materials.scan_baseline(design, experiment, first.dimension, seed)
            return [replace(fit, vectors=vectors, sample=None) for fit in like]

        shared = replace(first, vectors=0, sample=None), like[-1].target, experiment.delay_seconds, count
        hypothesis.baselines = self.materials.once(
            ("baselines", *shared), lambda: list(map(fits_of, hypothesis.baseline_seeds))
        )

    def _data_set(self, source: Source) -> str:
        """Hash the keys that name a record's rows, and the participants on which the ceiling depends."""
        participants = self.materials.once(
            ("participants", source.dataset, source.has_peers),
            lambda: digest([_content(each) for each in self._sources.participants(source)]),
        )
        places = source.ceilings, source.sensors, source.grid
        return self.materials.once(("keys", source.name), lambda: digest(source.keys, *places, participants))


def _content(source: Source) -> str:
    content = digest(source.samples, source.values)
    release_pages(source.values)
    return content


def _constant(target: np.ndarray, scored: np.ndarray) -> str | None:
    first = target[scored.argmax()]
    varies = any(not np.allclose(target[row], first, rtol=1e-12, atol=0) for row in np.flatnonzero(scored))
    return None if varies else "the feature is constant, so there is nothing to predict"
