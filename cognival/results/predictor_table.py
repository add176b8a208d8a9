"""The table that `extract` makes: a row for each row of a data set, with its keys and its predictors."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from cognival.core import progress
from cognival.core.errors import CognivalError, listed
from cognival.core.files import atomic_write
from cognival.core.keys import Keys
from cognival.core.options import ExtractOptions
from cognival.core.source import Source
from cognival.models.base import Model, Request, Vectors
from cognival.models.combined import names_beside, with_spillover
from cognival.models.reading_order import ReadingOrder
from cognival.results.frames import dump_frame, key_cells
from cognival.stats.groups import merged_rows

ENDINGS = (".csv", ".parquet", ".npy")


@dataclass(frozen=True)
class PredictorTable:
    """Its rows are in the order of the source's file. A word without a vector has NaN."""

    keys: Keys
    names: list[str]
    values: np.ndarray

    @classmethod
    def of(
        cls, models: Sequence[Model], sources: Sequence[Source], options: ExtractOptions
    ) -> PredictorTable:
        """Extract from one source, or from several participants, whose rows are then listed once."""
        if len(datasets := list(dict.fromkeys(source.dataset for source in sources))) > 1:
            raise CognivalError(f"extract takes one data set at a time, not {listed(datasets)}.")
        if options.get("spillover") and not sources[0].words.context:
            progress.warn(f"{datasets[0]} is no running text, so it has no spillover.")
        holders: dict[str, tuple[Keys, int]] = {}
        ranks: dict[str, int] = {}
        for source in sources:
            keys, order = source.row_keys, source.shared_order
            for row, item in enumerate(source.items):
                holders.setdefault(item, (keys, row))
                ranks.setdefault(item, order.places[row] if order else len(ranks))
        holders = {item: holders[item] for item in sorted(holders, key=ranks.__getitem__)}
        places = {item: place for place, item in enumerate(holders)}
        names: list[str] = []

        def rows_of(source: Source) -> tuple[np.ndarray, np.ndarray]:
            names[:], values = _extracted(models, source, options)
            return np.array([places[item] for item in source.items]), values

        values = merged_rows(map(rows_of, sources), len(places))
        if values is None:
            raise CognivalError(
                f"The values differ between participants. Name one, such as {sources[0].name}."
            )
        if lacking := int(np.isnan(values).any(axis=1).sum()):
            progress.note(f"{lacking:,} of {len(values):,} rows lack a value, and have NaN there.")
        return cls(Keys.gathered(list(holders.values()), sources[0].row_keys), names, values)

    @cached_property
    def frame(self) -> pd.DataFrame:
        keys = pd.DataFrame({key.name: key_cells(key) for key in self.keys.columns})
        names = [f"{name}_value" if name in keys else name for name in self.names]
        return pd.concat([keys, pd.DataFrame(self.values, columns=names)], axis=1)

    def write(self, path: Path, replace: bool) -> None:
        """Write the table, or as .npy only its values. A file with other content stays, unless `replace`."""
        content = io.BytesIO()
        if path.suffix.lower() == ".npy":
            np.save(content, self.values)
        else:
            dump_frame(self.frame, content, path.suffix.lower())
        if not replace and path.is_file() and path.read_bytes() != content.getbuffer():
            raise CognivalError(f"{path} holds other data. Choose another output, or add force=True.")
        with atomic_write(path) as file:
            file.write(content.getbuffer())


def _extracted(
    models: Sequence[Model], source: Source, options: ExtractOptions
) -> tuple[list[str], np.ndarray]:
    """Return the names of the columns, and their values for the rows of one source."""
    request = Request(
        layer=options.get("layer", -1),
        context=options.get("context", "auto"),
        pooling=options.get("pooling", "mean"),
        word_boundary=options.get("word_boundary", True),
        tokenizer=options.get("tokenizer"),
    )
    lags = options.get("spillover", 0) if source.words.context else 0
    order = ReadingOrder.of(source) if lags else None
    for model in models:
        model.expect(order.words if order else source.words, request)
    names, blocks = [], []
    for model in models:
        own = model.for_source(source)
        vectors = with_spillover(own, order, lags, request) if order else own.embed(source.words, request)
        block = np.where(vectors.found[:, None], vectors.values[-1], np.nan).reshape(
            len(vectors.found), lags + 1, -1
        )
        if order:
            block[np.column_stack([order.before(lag) < 0 for lag in range(lags + 1)])] = np.nan
        stems = _column_names(model, vectors, block.shape[2], is_alone=len(models) == 1)
        names += [f"{stem}_lag{lag}" if lag else stem for lag in range(lags + 1) for stem in stems]
        blocks.append(block.reshape(len(block), -1))
    return names, np.hstack(blocks)


def _column_names(model: Model, vectors: Vectors, width: int, is_alone: bool) -> list[str]:
    if vectors.predictors:
        return list(vectors.predictors) if is_alone else names_beside(model, vectors)
    return [f"{'d' if is_alone else model.name + '_'}{number}" for number in range(width)]
