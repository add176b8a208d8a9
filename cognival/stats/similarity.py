"""Rows x rows similarities that are never written out, and their sums over related and unrelated pairs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cognival.core.arrays import (
    Array,
    cells_at_once,
    fetched,
    library_of,
    placed,
    single,
    sparse_matrix,
    take_rows,
)
from cognival.stats.related import Related

CACHED_CELLS = 2**16
CELLS_AT_ONCE = 2**22


@dataclass(frozen=True, eq=False)
class Similarity:
    """The matrix `factor @ diag(signs) @ factor.T`, for a float32 factor of rows x columns on any device."""

    related: Related
    factor: Array
    signs: Array

    @classmethod
    def of(cls, related: Related, factor: Array) -> Similarity:
        """Take the inner products of the factor's rows."""
        return cls(related, single(factor), placed(np.ones(factor.shape[1], np.float32), factor.device))

    def plus(self, other: Similarity) -> Similarity:
        """Add another similarity of the same rows, on this one's device."""
        xp, device = library_of(self.factor), self.factor.device
        factor, signs = placed(other.factor, device), placed(other.signs, device)
        return Similarity(self.related, xp.hstack([self.factor, factor]), xp.hstack([self.signs, signs]))

    @cached_property
    def rank(self) -> int:
        """The number of columns, without the pairs of opposite sign that only correct the others."""
        return int(self.signs.sum())

    @cached_property
    def diagonal(self) -> np.ndarray:
        return fetched(self.factor**2 @ self.signs)

    @cached_property
    def on_pairs(self) -> Array:
        """The entries for the pairs that `related.pairs` lists, in its order."""
        pairs = self.related.pairs
        first = np.repeat(np.arange(len(self.factor)), np.diff(pairs.indptr))
        signed, xp = self.factor * self.signs, library_of(self.factor)
        entries = xp.empty(pairs.nnz, dtype=xp.float32, device=signed.device)
        step = max(1, cells_at_once(signed.device, CACHED_CELLS) // len(self.signs))
        for start in range(0, pairs.nnz, step):
            part = slice(start, start + step)
            sides = take_rows(signed, first[part]), take_rows(self.factor, pairs.indices[part])
            entries[part] = xp.einsum("pc,pc->p", *sides)
        return entries

    def among(self, rows: np.ndarray | slice, values: Array) -> Array:
        """Multiply the matrix's block for these rows by their `values`."""
        factor = self.factor[rows]
        return factor @ (self.signs[:, None] * (factor.T @ values))


@dataclass(frozen=True, eq=False)
class PairProduct:
    """The product of two similarities, pair by pair."""

    one: Similarity
    other: Similarity

    @property
    def related(self) -> Related:
        return self.one.related

    @property
    def on_pairs(self) -> Array:
        return self.one.on_pairs * self.other.on_pairs

    def among(self, rows: np.ndarray | slice, values: Array) -> Array:
        """Multiply the matrix's block for these rows by their `values`."""
        narrow, wide = sorted((self.one, self.other), key=lambda side: len(side.signs))
        factor, xp = narrow.factor[rows], library_of(values)
        signed, result = factor * narrow.signs, xp.empty_like(values)
        step = max(1, cells_at_once(values.device, CELLS_AT_ONCE) // (len(factor) * len(narrow.signs)))
        for start in range(0, values.shape[1], step):
            part = slice(start, start + step)
            spread = xp.einsum("rv,rc->rcv", values[:, part], factor)
            mixed = wide.among(rows, spread.reshape(len(values), -1)).reshape(spread.shape)
            result[:, part] = xp.einsum("rcv,rc->rv", mixed, signed)
        return result


def split_product(matrix: Similarity | PairProduct, values: Array) -> tuple[Array, Array]:
    """Multiply the matrix by the rows x columns of `values`, in two parts: unrelated pairs' and related.

    The work is done on the matrix's device, and the parts go to that of `values`.
    """
    pairs, entries, origin = matrix.related.pairs, matrix.on_pairs, values.device
    values = placed(values, entries.device)
    half = sparse_matrix(
        entries * placed(pairs.data, entries.device), pairs.indices, pairs.indptr, len(values)
    )
    related = half @ values + half.T @ values
    for rows in matrix.related.frequent_types:
        related[rows] += matrix.among(rows, values[rows])
    return placed(matrix.among(slice(None), values) - related, origin), placed(related, origin)
