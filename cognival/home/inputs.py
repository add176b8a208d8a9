"""The models and sources of one run, each opened once, from the user directory or from memory."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from cognival.core.errors import CognivalError, unknown_name
from cognival.core.names import COLUMN, SHUFFLED
from cognival.core.options import SourceOptions, VectorOptions
from cognival.core.source import Source, Sources
from cognival.evaluations.encoding.experiments import Experiment
from cognival.evaluations.workspace import Workspace
from cognival.home.directory import Home
from cognival.home.embeddings import (
    load_embedding,
    may_name_a_model,
    resolve_embedding,
    resolve_embeddings,
)
from cognival.home.given import (
    builds_on,
    each_checkpoint,
    is_array,
    is_network,
    is_pair,
    is_reference,
    with_names,
)
from cognival.home.sources import is_source_name, load_participants, load_source, resolve_source
from cognival.models.base import Model
from cognival.models.controls import Shuffled
from cognival.models.language.hardware import ON_CPU, Hardware
from cognival.models.language.references import Reference

FEWEST_WORDS = 10
"""A mapping with fewer words could not be scored."""


@dataclass
class Inputs:
    """Inputs turn whatever a user names or passes into models and sources."""

    home: Home
    models: dict[str, Model] = field(default_factory=dict)
    sources: Sources = field(default_factory=Sources)
    in_memory: bool = False
    """Whether something goes by a name that the user directory does not know."""
    tokenizer: str | None = None
    """What serves the checkpoints that have no tokenizer."""
    hardware: Hardware = ON_CPU
    """Where language models run."""
    _controls: dict[str, Any] = field(default_factory=dict)
    _indexes: list[Any] = field(default_factory=list)
    """The index of each source that was given as a DataFrame."""

    @property
    def workspace(self) -> Workspace:
        home = self.home
        return Workspace(home.cache, home.downloads, home.outputs, home.scores, self.model)

    def model(self, name: str) -> Model:
        """Return the model that was added under this name, or else open it."""
        if name not in self.models:
            self.models[name] = load_embedding(self.home, name, self.tokenizer, self.hardware)
        return self.models[name]

    def name_controls(self, given: Any) -> Any:
        """Hold the controls that are objects in memory, and return `controls=` with names in their place."""
        if isinstance(given, str):
            return given
        is_by_name = isinstance(given, Mapping) and len(given) < FEWEST_WORDS
        names = []
        for name, each in given.items() if is_by_name else with_names(given, "model"):
            if is_reference(each):
                names.append(os.fspath(each))
            else:  # The ending keeps it apart from an embedding or a column of the same name.
                names.append(f"{name} (control)")
                self._controls[names[-1]], self.in_memory = each, True
        return names

    def open_data(self, experiments: Iterable[Experiment]) -> None:
        """Load the sources and the controls of these experiments."""
        for experiment in experiments:
            source = self.source(experiment.source)
            for control in experiment.controls:
                self._add_control(control, source)

    def _add_control(self, name: str, source: Source) -> None:
        """Open what `controls=` names, unless it is a column of the source."""
        if name in self.models or source.find_column(column := name.removeprefix(COLUMN)):
            return
        if name not in self._controls and not may_name_a_model(self.home, column):
            known, advice = [*source.columns, *source.covariates], "No model has that name either."
            raise unknown_name(f"control column of {source.name}", column, known, advice)
        self.models[name] = self._open(name, self._controls.get(name, name), self.models, {})

    def source(self, name: str) -> Source:
        """Return the source that was added under this name, or else load it with its fellow participants."""
        if name not in self.sources.by_name:
            self.sources.by_name[name] = source = load_source(self.home, name)
            if source.has_peers and source.dataset not in self.sources.datasets:
                self.sources.datasets[source.dataset] = load_participants(self.home, source.dataset)
        return self.sources.by_name[name]

    def add_models(self, given: Any, options: VectorOptions) -> list[str]:
        """Take one model, a list or a dict by name, importing files if need be. Returns their names."""
        entries = self._arrays_by_name(given) or with_names(given, "embedding")
        named = [each for entry in entries for each in each_checkpoint(*entry)]
        own = {name: each for name, each in named if name}
        if len(own) < sum(bool(name) for name, _ in named):
            raise CognivalError("Two models have the same name. Give them as a dict by name.")
        names = []
        for name, each in named:
            if name or builds_on(own, each):
                names.append(name or each)
                if names[-1] not in self.models:
                    self.models[names[-1]] = self._open(names[-1], each, own, options)
                self.in_memory = True
            else:
                names += (resolved := resolve_embeddings(self.home, os.fspath(each), **options))
                if clash := next((other for other in resolved if other in own), None):
                    raise CognivalError(f"Two models are named '{clash}'. Give them as a dict by name.")
        return list(dict.fromkeys(names))

    def _arrays_by_name(self, given: Any) -> list[tuple[str, Any]]:
        """Take a small dict for one of models if an array in it is about as long as a source."""
        if not isinstance(given, Mapping) or len(given) >= FEWEST_WORDS:
            return []
        sources = self.sources.by_name.values()
        sizes = [len(each.items) for each in sources] + [
            each.file_order.size for each in sources if each.file_order
        ]
        lengths = [len(each) for each in given.values() if is_array(each)]
        is_rows = any(0.9 * size <= length <= 1.1 * size for length in lengths for size in sizes)
        return [(str(name), each) for name, each in given.items()] if is_rows else []

    def _open(self, name: str, given: Any, own: Mapping[str, Any], options: VectorOptions) -> Model:
        """Open one of the caller's models. `shuffled:NAME` and the like may name another in `own`."""
        from cognival.models.language.predictors import ModelEmbedding, derive, open_pair

        others = {other: each for other, each in own.items() if other != name}
        if isinstance(given, Model):
            model = given
        elif is_pair(given):
            network, tokenizer = given
            model = open_pair(name, network, tokenizer, self.home.cache)
        elif original := builds_on(others, given):
            if original not in self.models:
                self.models[original] = self._open(original, own[original], others, options)
            prefixes = Reference.parse(given.removesuffix(original).removeprefix(SHUFFLED)).prefixes
            model = derive(prefixes, self.models[original]) if prefixes else self.models[original]
            if given.removesuffix(original).startswith(SHUFFLED):
                model = Shuffled(model)
        elif is_reference(given):
            resolved = resolve_embedding(self.home, os.fspath(given), **options)
            model = load_embedding(self.home, resolved, self.tokenizer, self.hardware)
        elif is_network(given):
            raise CognivalError(f"{name} needs its tokenizer. Give the two as a pair: (model, tokenizer).")
        elif is_array(given):
            from cognival.models.precomputed import RowArray

            model = RowArray(name, self._in_frame_order(name, given))
        elif self._has_keys(given):
            from cognival.io.tables import frame_table
            from cognival.models.precomputed import RowTable

            model = RowTable(name, frame_table(given, f"The data frame '{name}'"))
        else:
            from cognival.models.static.objects import from_memory

            model = from_memory(name, given, options.get("all_columns", False))
        if isinstance(model, ModelEmbedding) and self.hardware != ON_CPU:
            model = model.on(self.hardware)
        return model.named(name)

    def _in_frame_order(self, name: str, given: Any) -> Any:
        """Align a pandas Series with a source that was given as a DataFrame, as pandas itself would."""
        if (
            not hasattr(given, "iloc")
            or len(self._indexes) != 1
            or given.index.equals(index := self._indexes[0])
        ):
            return given
        if given.index.is_unique and index.isin(given.index).all():
            return given.reindex(index)
        raise CognivalError(
            f"{name} has another index than the source. Give `.to_numpy()` to match by order."
        )

    def _has_keys(self, given: Any) -> bool:
        """Say whether this is a DataFrame with the key columns of a source in running text."""
        columns = set(map(str, getattr(given, "columns", ())))
        texts = (each.keys for each in self.sources.by_name.values() if each.keys and each.keys.position)
        return any(all(key.name in columns for key in keys.identifying) for keys in texts)

    def add_sources(self, given: Any, options: SourceOptions) -> dict[str, list[str] | None]:
        """Take one source, a list or a dict by name. Returns each name with its chosen features."""
        chosen: dict[str, list[str] | None] = {}
        for name, each in with_names(given, "data"):
            if not is_reference(each):
                chosen |= dict.fromkeys(self._add_from_memory(name, each, options))
                continue
            reading = options.copy()
            # A file's features are chosen when it is read, an imported source's when it is run.
            features = reading.pop("features", None) if is_source_name(self.home, each) else None
            names = resolve_source(self.home, each, **reading)
            chosen |= dict.fromkeys(self._renamed(name, names) if name else names, features)
        if not chosen:
            raise CognivalError("There are no cognitive sources to evaluate.")
        for name in chosen:
            self.source(name)
        return chosen

    def _add_from_memory(self, name: str, given: Any, options: SourceOptions) -> list[str]:
        from cognival.sources import sources_from_memory

        made = sources_from_memory(name, given, **options)
        if hasattr(given, "columns") and not (made[0].are_epochs or made[0].scan):
            self._indexes.append(given.index)
        return self.add_opened(made, made)

    def _renamed(self, name: str, imported: list[str]) -> list[str]:
        """Add the sources of one imported data set under the caller's name for it."""
        from cognival.sources.locate import dataset_name

        sources = [load_source(self.home, each) for each in imported]
        first = sources[0]
        if any(source.dataset != first.dataset for source in sources):
            raise CognivalError(f"'{name}' would name several data sets. Give them as a list.")
        dataset = dataset_name(first.modality, name)

        def renamed(source: Source) -> Source:
            return replace(source, name=dataset + source.name.removeprefix(source.dataset), dataset=dataset)

        peers = load_participants(self.home, first.dataset) if first.has_peers else []
        return self.add_opened(list(map(renamed, sources)), list(map(renamed, peers)))

    def add_opened(self, sources: list[Source], participants: list[Source]) -> list[str]:
        """Take sources that are not stored, with all participants of their data set."""
        self.sources.by_name |= {source.name: source for source in sources}
        self.sources.datasets[sources[0].dataset] = participants
        self.in_memory = True
        return [source.name for source in sources]
