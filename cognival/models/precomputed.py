"""Predictors that were computed elsewhere: a column of the source, or a row for each of its rows."""

import re
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cognival.core.errors import CognivalError, listed, unknown_name
from cognival.core.files import NPY_DAMAGE, digest
from cognival.core.names import ROWS
from cognival.core.progress import remark
from cognival.core.source import Source
from cognival.core.stimuli import Stimuli
from cognival.io.contents import counts_blocks, is_block_constant, is_counter
from cognival.io.delimited import NUMBER
from cognival.io.downloads import file_sha256
from cognival.io.missing_codes import missing_codes
from cognival.io.tables import INDEX_STARTS, Table, TextColumn, read_table
from cognival.models.base import FEW_PREDICTORS, Model, Request, Vectors, as_floats, compact, layer_numbers
from cognival.models.row_matching import Matched, match_in_order, match_table
from cognival.models.static.columns import find_dimensions

LAGGED = re.compile(r"_lag\d+$")
"""How `extract` names a column of spillover."""


class Precomputed(Model):
    """A precomputed model has values only for the rows of a source, which `for_source` finds."""

    def embed(self, words: Stimuli, request: Request) -> Vectors:
        raise CognivalError(
            f"{self.name} has values only for the rows of a cognitive source, not for any word."
        )


class SourceColumn(Precomputed):
    """This model, written `column:NAME`, is one numeric column of the source."""

    def __init__(self, column: str) -> None:
        self.name, self.source_columns = f"column:{column}", [column]

    def for_source(self, source: Source) -> Model:
        if not (column := source.find_column(self.source_columns[0])):
            known = [*source.columns, *source.covariates]
            raise unknown_name(f"numeric column of {source.name}", self.source_columns[0], known)
        return _SourceRows(source.words, source.column(column)[None, :, None], (column,)).named(self.name)

    def describe(self) -> dict[str, Any]:
        return {"origin": f"the source's column {self.source_columns[0]}"}


class RowArray(Precomputed):
    """This model is an array with a row for each row of the source, in the order of its file."""

    def __init__(self, name: str, values: Any) -> None:
        self.name, self._values = name, _as_layers(name, values)

    def for_source(self, source: Source) -> Model:
        matched = match_in_order(self.name, self._values.shape[1], source)
        names = _numbered(Path(self.name.removeprefix(ROWS)).stem, self._values.shape[2])
        return _SourceRows(source.words, matched.gather(self._values), names).named(self.name)

    def describe(self) -> dict[str, Any]:
        return {"origin": "an array in memory", "sha256": digest(self._values)}


class RowTable(Precomputed):
    """This model is a table that has the source's keys, or else the order of its file."""

    def __init__(self, name: str, table: Table) -> None:
        self.name, self._table = name, table

    def for_source(self, source: Source) -> Model:
        matched = match_table(self._table, source)
        names, values = _predictor_columns(self._table, matched, source)
        return _SourceRows(source.words, matched.gather(values[None]), names).named(self.name)

    def describe(self) -> dict[str, Any]:
        return {"origin": "a DataFrame in memory"}


class RowFile(Precomputed):
    """This model, written `rows:FILE`, is a NumPy file or a table with a row for each row of the source."""

    def __init__(self, path: Path) -> None:
        self.name, self.path = f"{ROWS}{path}", path
        if not path.is_file():
            raise CognivalError(f"{self.name}: there is no such file.")

    def for_source(self, source: Source) -> Model:
        kind = RowTable if isinstance(self._content, Table) else RowArray
        return kind(f"{ROWS}{self.path}", self._content).for_source(source).named(self.name)

    def describe(self) -> dict[str, Any]:
        return {"origin": str(self.path), "sha256": file_sha256(self.path)}

    @cached_property
    def _content(self) -> Any:
        if self.path.suffix.lower() not in (".npy", ".npz"):
            table = read_table(self.path)
            return read_table(self.path, header=False) if _lacks_header(table) else table
        try:
            stored = np.load(self.path, allow_pickle=False)
            arrays = [stored] if isinstance(stored, np.ndarray) else list(stored.values())
        except (*NPY_DAMAGE, zipfile.BadZipFile, zlib.error) as error:
            raise CognivalError(f"{self.path} cannot be read as a NumPy file of numbers ({error}).") from None
        if len(arrays) != 1:
            raise CognivalError(f"{self.path} holds {len(arrays)} arrays, and rows: takes a file with one.")
        return arrays[0]


@dataclass(eq=False)
class _SourceRows(Model):
    """These are the values of one source's rows. A word of its texts that has no row has no vector."""

    words: Stimuli
    values: np.ndarray
    """layers x rows x dimensions"""
    names: Sequence[str]

    def embed(self, words: Stimuli, request: Request) -> Vectors:
        layers = layer_numbers(self.name, len(self.values), request.layer) if len(self.values) > 1 else None
        values = compact(np.asarray(self.values[list(layers)] if layers else self.values))
        if len(words) != len(self.words):
            own = np.isin(_places(words), _places(self.words))
            given, values = values, np.full((len(values), len(words), values.shape[2]), np.nan, values.dtype)
            values[:, own] = given
        predictors = tuple(self.names) if len(self.names) <= FEW_PREDICTORS else ()
        # Each row has its own values, also where a word recurs.
        method = {"context": "row"} if words.context else {}
        return Vectors(values, np.asarray(np.isfinite(values).all(axis=(0, 2))), layers, method, predictors)


def _lacks_header(table: Table) -> bool:
    """Say whether the first line holds only values, as NumPy's `savetxt` writes. Names may be 0, 1, 2."""
    are_values = all(NUMBER.fullmatch(name) or name.lower() == "nan" for name in table.columns)
    return table.is_text and are_values and not all(map(str.isdecimal, table.columns))


def _places(words: Stimuli) -> np.ndarray:
    assert words.context
    return np.array(words.context.text) * 2**32 + words.context.start


def _numbered(stem: str, count: int) -> list[str]:
    return [stem] if count == 1 else [f"{stem} {number}" for number in range(1, count + 1)]


def _as_layers(name: str, given: Any) -> np.ndarray:
    """Make layers x rows x dimensions of a list, an array or a tensor with one to three axes."""
    try:
        values = as_floats(_from_tensor(given) if hasattr(given, "detach") else given)
    except (ValueError, TypeError) as error:
        raise CognivalError(f"{name} must hold only numbers ({error}).") from None
    if not 1 <= values.ndim <= 3 or not values.size:
        raise CognivalError(
            f"{name} has the shape {values.shape}. It must be rows, rows x dimensions, or layers x rows x "
            "dimensions."
        )
    return compact(values[None, :, None] if values.ndim == 1 else values.reshape(-1, *values.shape[-2:]))


def _from_tensor(tensor: Any) -> Any:
    """Bring a tensor to the CPU in a precision that NumPy has."""
    return tensor.detach().cpu().double() if tensor.element_size() >= 8 else tensor.detach().cpu().float()


def _predictor_columns(table: Table, matched: Matched, source: Source) -> tuple[list[str], np.ndarray]:
    """Read the numeric columns of a table that are predictors, as rows x columns, and say which they are."""
    columns = {}
    for name in table.columns:
        if name not in matched.key_columns and not name.startswith(INDEX_STARTS):
            with suppress(TextColumn):
                columns[name] = table.numbers(name)
    names = [name for name, values in columns.items() if not np.isnan(values).all()]
    if not names:
        raise CognivalError(f"{table.origin} has no column of numbers beside its keys.")
    origin, numeric = Path(table.origin).name, names
    # The table may be the source's own with columns added, and then holds the very measures to predict.
    copies = {name: own for name in numeric if (own := _copied_column(name, columns[name], matched, source))}
    names = (
        [name for name in numeric if name not in copies]
        or [name for name in numeric if copies[name] not in source.columns]
        or numeric
    )
    if source.words.context:
        names = [name for name in names if not _numbers_texts(columns[name], matched)] or names
    if len(names) > FEW_PREDICTORS and not any(LAGGED.search(name) for name in names):
        sample = np.column_stack([columns[name][:2000] for name in names])
        names = np.array(names)[find_dimensions(origin, names, sample, advice="").places].tolist()
    else:
        names = [name for name in names if not is_counter(columns[name])] or names
    if len(names) <= FEW_PREDICTORS:
        _refuse_codes(table.origin, {name: columns[name] for name in names})
    used = set(names)
    if unused := [name for name in numeric if name not in used]:
        remark(
            f"{origin}: the predictors are {listed(names, 4)}. Not used, as counters, stray columns or the "
            f"source's own: {listed(unused)}.",
            warning=True,
        )
    known = {*matched.key_columns, *columns}
    if texts := [name for name in table.columns if name not in known and not name.startswith(INDEX_STARTS)]:
        remark(f"{origin}: not used, for holding text: {listed(texts)}.")
    return names, compact(np.column_stack([columns[name] for name in names]))


def _refuse_codes(origin: str, columns: dict[str, np.ndarray]) -> None:
    """Stop at a value such as -999. A small one, such as -1, may well be the floor of a predictor."""
    for name, values in columns.items():
        if codes := [code for code in missing_codes(values) if abs(code) >= 99]:
            raise CognivalError(
                f"{origin}, column {name}: {codes[0]:.15g} stands apart from the other values, as a code for "
                "a missing one does. Empty those cells or, if they are real, give the values as a .npy file."
            )


def _numbers_texts(values: np.ndarray, matched: Matched) -> bool:
    """Say whether a column numbers the sentences or texts, in the table's order or in the source's.

    It must also stay the same along the text, unlike a word's length by which the table was sorted.
    """
    as_read = values[matched.given[matched.rows.argsort(kind="stable")]]
    return is_block_constant(as_read) and (counts_blocks(values) or counts_blocks(as_read))


def _copied_column(name: str, values: np.ndarray, matched: Matched, source: Source) -> str | None:
    """Find the source's column that a table's repeats: a feature by its name, any other by its values too."""
    own = source.find_column(name)
    if own is None or own in source.columns:
        return own
    given = matched.gather(values[None, :, None]).ravel()
    return None if (np.abs(given - source.column(own)) > 1e-3 * (1 + np.abs(given))).any() else own
