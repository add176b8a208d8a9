"""Ridge for very many outputs, from each fold's cross-products, so that no penalty passes over the rows.

The other folds choose a fold's penalties. Leaving out folds f and g serves both f's choice and g's, so five
folds need fifteen decompositions of the inputs, whatever the number of outputs.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cognival.core.arrays import (
    Array,
    column_products,
    double,
    fetched,
    library_of,
    placed,
    single,
    single_eigh,
)
from cognival.regression.ridge import choose_penalties, orthonormal, trusted_shares

PENALTIES = np.logspace(-3, 4, 15)
"""Multiples of the number of training rows. The last predicts next to nothing, but still has an r."""
FEWEST_FOLDS = 3
NEIGHBOURS = 2
"""A fold's penalties are tried on this many folds to each side of it. Of five folds, those are all others."""
STRONG = 0.5
"""Where the inputs leave less than this share of an output's error, that error is worked out exactly."""


class FoldFit(NamedTuple):
    """This is what a fold's training rows predict for it."""

    fold: int
    prediction: Array
    free_prediction: Array
    """That of the unpenalised columns alone."""
    penalties: np.ndarray
    """For each output, a place in `alphas`."""
    contributions: np.ndarray | None
    """Parts x outputs: the product of each part's prediction with what the free columns left."""


class _Basis(NamedTuple):
    """In a basis, some training rows' columns are orthogonal: first the free ones, then what they leave."""

    transform: Array
    free: int
    shrinkage: Array
    """Penalties x the other directions: what turns a cross-product into a weight."""
    held_out: dict[int, tuple[Array, Array]]
    """For each fold that it lacks, that fold's Gram matrix: the free rows, and the rest's diagonal."""


class FoldRidge:
    """This predicts each fold from the others. Rows are sorted by `fold`, and the inputs `x` standardised.

    The columns of `free` are not penalised: the intercept and controls. With `least_squares`, none is.
    The work is done on the device of `x`, where the targets must be too, and where predictions stay.
    """

    def __init__(self, x: Array, free: np.ndarray, fold: np.ndarray, least_squares: bool = False) -> None:
        count, xp = len(x), library_of(x)
        ends = np.bincount(fold).cumsum().tolist()
        self._folds = [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
        self.alphas = np.zeros(1) if least_squares else PENALTIES * count * (1 - 1 / len(ends))
        # A row with far controls weighs less, so that it decides neither the penalties nor the gain.
        shares = np.vstack([_trusted_shares(free, rows) for rows in self._folds])
        self._shares = single(placed(shares, x.device)) if (shares < 1).any() else None
        free, x = free * shares, self._weighted(x)
        # Every fit has the free columns, so taking them out changes none. It spares float32.
        basis = placed(orthonormal(free, count), x.device)
        x = single(x - basis @ (basis.T @ double(x)))
        self._directions = None
        if x.shape[1] > count:  # Ridge depends only on the rows' inner products.
            sizes, vectors = _real_directions(x @ x.T, 1e-6 * count)
            self._directions, x = x.T @ (vectors / xp.sqrt(sizes)), vectors * xp.sqrt(sizes)
        self._free, self._columns = basis.shape[1], xp.hstack([single(basis), x])
        del x
        grams = [self._columns[rows].T @ self._columns[rows] for rows in self._folds]
        total, folds = sum(grams), range(len(ends))
        pairs = {
            tuple(sorted((f, (f + step) % len(ends)))) for f in folds for step in range(1, NEIGHBOURS + 1)
        }
        self._inner = [self._basis(total - grams[f] - grams[g], (f, g)) for f, g in sorted(pairs) if f != g]
        self._outer = [self._basis(total - grams[f], ()) for f in folds]

    def _basis(self, gram: Array, held_out: Sequence[int]) -> _Basis:
        """Decompose the Gram matrix of some training rows."""
        free, xp = self._free, library_of(gram)
        sizes, vectors = _real_directions(gram[:free, :free], 1e-5)
        of_free = vectors / xp.sqrt(sizes)
        shared = of_free.T @ gram[:free, free:]
        sizes, vectors = _real_directions(gram[free:, free:] - shared.T @ shared, 1e-6 * len(self._columns))
        unused = xp.zeros_like(shared.T)
        transform = xp.vstack(
            [xp.hstack([of_free, -of_free @ (shared @ vectors)]), xp.hstack([unused, vectors])]
        )
        grams = {}
        for fold in held_out:
            own = self._columns[self._folds[fold]] @ transform
            grams[fold] = own[:, : len(shared)].T @ own, _squares(own[:, len(shared) :])
        shrinkage = single(1 / (sizes + placed(self.alphas, gram.device)[:, None]))
        return _Basis(transform, len(shared), shrinkage, grams)

    def inner_errors(self, y: Array) -> np.ndarray:
        """Sum the squared errors on the folds that choose for each fold, as folds x penalties x outputs."""
        y = self._weighted(y)
        return self._inner_errors(y, self._crosses(y))

    def fit(self, y: Array, folds: Sequence[int], parts: int = 1) -> Iterator[FoldFit]:
        """Predict these folds of a float32 `y` that is about standardised. The inputs have equal `parts`."""
        y = self._weighted(y)
        crosses = self._crosses(y)
        errors, total = self._inner_errors(y, crosses), sum(crosses)
        for fold in folds:
            basis, rows = self._outer[fold], self._folds[fold]
            penalties = choose_penalties(errors[fold], np.full(len(self.alphas), self._freedom(y, fold)))
            weights = basis.transform.T @ (total - crosses[fold])
            own = self._columns[rows] @ basis.transform
            free_prediction = own[:, : basis.free] @ weights[: basis.free]
            weights = weights[basis.free :] * basis.shrinkage[penalties].T
            prediction = free_prediction + own[:, basis.free :] @ weights
            contributions = None
            if parts > 1:
                sides = [weights, own[:, basis.free :].T @ (y[rows] - free_prediction)]
                contributions = self._by_part(basis, sides, parts)
            yield FoldFit(fold, prediction, free_prediction, penalties, contributions)

    def _freedom(self, y: Array, fold: int) -> float:
        """Count the rows that choose a fold's penalties, discounted for how alike neighbouring rows are."""
        others = {other for basis in self._inner if fold in basis.held_out for other in basis.held_out} - {
            fold
        }
        parts = [fetched(y[self._folds[other], :: -(-y.shape[1] // 256)]) for other in others]
        alike = sum(np.vdot(own[1:], own[:-1]) for own in parts) / max(
            sum(np.vdot(own, own) for own in parts), 1
        )
        return float(sum(map(len, parts)) * (1 - alike**2) / (1 + alike**2))

    def _by_part(self, basis: _Basis, sides: list[Array], parts: int) -> np.ndarray:
        """Turn weights and cross-products back to the inputs' own columns, and multiply them part by part."""
        back = basis.transform[self._free :, basis.free :]
        if self._directions is not None:
            back = self._directions @ back
        by_part = back.reshape(parts, len(back) // parts, back.shape[1])
        return np.array([fetched(column_products(*(own @ side for side in sides))) for own in by_part])

    def _weighted(self, values: Array) -> Array:
        return values if self._shares is None else values * self._shares

    def _crosses(self, y: Array) -> list[Array]:
        return [self._columns[rows].T @ y[rows] for rows in self._folds]

    def _inner_errors(self, y: Array, crosses: list[Array]) -> np.ndarray:
        errors = np.zeros((len(self._folds), len(self.alphas), y.shape[1]))
        if len(self.alphas) == 1:
            return errors
        total, squares = sum(crosses), [_squares(y[rows]) for rows in self._folds]
        for basis in self._inner:
            f, g = basis.held_out
            trained = basis.transform.T @ (total - crosses[f] - crosses[g])
            for fold, other in ((f, g), (g, f)):
                errors[fold] += self._errors(basis, trained, other, y, crosses[other], squares[other])
        return errors

    def _errors(
        self,
        basis: _Basis,
        trained: Array,
        fold: int,
        y: Array,
        cross: Array,
        squares: Array,
    ) -> np.ndarray:
        """Sum the squared errors on one fold, as penalties x outputs.

        That fold's Gram matrix is nearly diagonal in the training rows' basis, and is taken to be.
        """
        free, (with_free, diagonal) = basis.free, basis.held_out[fold]
        of_free, of_rest = trained[:free], trained[free:]
        tested = basis.transform.T @ cross
        left = tested - with_free.T @ of_free
        without_inputs = squares - column_products(of_free, tested[:free] + left[:free])
        errors = without_inputs + (basis.shrinkage**2 * diagonal) @ of_rest**2
        errors -= 2 * basis.shrinkage @ (of_rest * left[free:])
        if len(strong := np.flatnonzero(fetched((errors < STRONG * without_inputs).any(0)))):
            own = self._columns[self._folds[fold]] @ basis.transform
            residuals = y[self._folds[fold], strong] - own[:, :free] @ of_free[:, strong]
            for place, shrinkage in enumerate(basis.shrinkage):
                errors[place, strong] = _squares(
                    own[:, free:] @ (shrinkage[:, None] * of_rest[:, strong]) - residuals
                )
        return fetched(errors)


def _trusted_shares(free: np.ndarray, rows: slice) -> np.ndarray:
    """Judge one fold's controls by those of the other folds."""
    others = np.delete(free, rows, axis=0)
    return trusted_shares(orthonormal(np.vstack([others, free[rows]]), len(others))[len(others) :])


def _real_directions(gram: Array, least: float) -> tuple[Array, Array]:
    """Return a float32 Gram matrix's eigenvalues and eigenvectors, without those that are only rounding."""
    if not len(gram):
        return gram.diagonal(), gram
    sizes, vectors = single_eigh(gram)
    real = sizes > max(least, float(1e-6 * sizes[-1]))
    return sizes[real], vectors[:, real]


def _squares(values: Array) -> Array:
    return column_products(values, values)
