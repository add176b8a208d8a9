"""Ridge regression with each output's penalty chosen by leaving out each group of training rows.

One decomposition of the inputs serves every penalty, every left-out group and every target.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cognival.core.arrays import (
    Array,
    cells_at_once,
    column_products,
    double,
    fetched,
    library_of,
    placed,
    single,
)

PENALTIES = np.append(np.logspace(-5, 2, 15), np.inf)
"""Multiples of the number of training rows. The last ignores the inputs."""
LONGEST_BLOCK = 32
"""A longer group is left out in runs of this many rows, which keeps the cost linear in the rows."""
CELLS_AT_ONCE = 2**19
FEWEST_OUTPUTS_AT_ONCE = 8
CONFORMITY = 5.0
"""How strongly an output prefers the penalties that other outputs have. Bayes' rule would give 2, but
left-out errors are noisier than a likelihood."""
ROUNDS = 5
LEAST_SHARED = 0.01
"""A control with less than this share of itself outside a group is that group's own, and is not left out."""
FARTHEST = 3.0
"""The largest standard error, in units of the noise, of a prediction by the controls that is kept whole."""


@dataclass(frozen=True)
class RidgeFit:
    """The penalty of each output, and what it leads to."""

    penalties: np.ndarray
    """For each output, a place in `PENALTIES`."""
    prediction: np.ndarray
    """test rows x outputs"""
    left_out_error: float
    """The squared error of all training rows and outputs, with each group left out in turn."""


class Ridge:
    """The first `count` rows of `x` and `free` are for training, and the rest are predicted.

    The columns of `free` are not penalised: the intercept and controls. With `least_squares`, none is.
    The work is done on the device of `x`. All other arrays come from the CPU, and results go there.
    """

    def __init__(
        self, x: Array, free: np.ndarray, count: int, groups: np.ndarray, least_squares: bool = False
    ) -> None:
        self._device, self._count, xp = x.device, count, library_of(x)
        free = orthonormal(free, count)
        self._free = placed(free, x.device)
        explained = self._free @ (self._free[:count].T @ double(x[:count]))
        x = xp.subtract(x, explained, out=explained)
        train = x[:count]
        wide = x.shape[1] > count
        eigenvalues, vectors = xp.linalg.eigh(train @ train.T if wide else train.T @ train)
        real = eigenvalues > max(float(eigenvalues[-1]), count) * 1e-10
        eigenvalues, vectors = eigenvalues[real], vectors[:, real]
        if wide:
            self._basis = xp.vstack([vectors, x[count:] @ train.T @ (vectors / eigenvalues)])
        else:
            self._basis = x @ (vectors / xp.sqrt(eigenvalues))
        del x, train, explained
        shares = placed(trusted_shares(free[count:]), self._device)
        self._basis[count:] *= shares
        self._free[count:] *= shares
        self.alphas = np.zeros(1) if least_squares else PENALTIES * count
        self._fitted_share = eigenvalues / (eigenvalues + placed(self.alphas, self._device)[:, None])
        self._cells = cells_at_once(self._device, CELLS_AT_ONCE)
        # Near a perfect fit, the left-out errors rest on a few directions, and are low by luck more often.
        unfitted, rest = np.square(1 - fetched(self._fitted_share)), count - free.shape[1] - len(eigenvalues)
        self._freedom = (rest + unfitted.sum(1)) ** 2 / (rest + np.square(unfitted).sum(1)).clip(1e-100)
        self._prepare_leaving_out(free[:count], groups)

    def _prepare_leaving_out(self, free: np.ndarray, groups: np.ndarray) -> None:
        """Invert each group's block of I - H, which turns its residuals into its left-out residuals.

        For this, the rows are put in an order in which blocks of one size follow each other.
        """
        xp, by_size = library_of(self._basis), _blocks(groups)
        self._order = np.concatenate([rows.ravel() for rows in by_size])
        self._single_basis = single(self._basis[: self._count])[self._order]
        self._inverses, start = [], 0
        for rows in by_size:
            rest, part = placed(_beyond_controls(free[rows]), self._device), self._basis[rows]
            if rows.shape[1] == 1:
                inverse = 1 / (rest[:, 0, 0] - self._fitted_share @ xp.square(part[:, 0]).T)[:, None]
            else:
                inverse = xp.linalg.inv(
                    xp.stack([rest - (part * share) @ part.mT for share in self._fitted_share])
                )
            self._inverses.append((slice(start, start + rows.size), rows.shape[1], single(inverse)))
            start += rows.size

    def _target(self, y: Array) -> Array:
        return double(placed(y, self._device))

    def free_prediction(self, y: np.ndarray) -> np.ndarray:
        """Predict by least squares on the free columns alone."""
        return fetched(self._free[self._count :] @ (self._free[: self._count].T @ self._target(y)))

    def noise_variances(self, y: np.ndarray, fit: RidgeFit) -> tuple[float, float]:
        """Estimate one output's noise from the training rows: under the free columns alone, and under `fit`.

        Ridge can fit its training rows almost exactly, so it goes by the errors of those that it left out.
        """
        count = self._count
        if len(self.alphas) > 1:
            return float(self.left_out_errors(y)[-1, 0]) / count, fit.left_out_error / count
        left, variances, freedom = self._target(y), [], count
        for columns in (self._free[:count], self._basis[:count]):
            left, freedom = left - columns @ (columns.T @ left), freedom - columns.shape[1]
            variances.append(float((left**2).sum()) / max(freedom, 1))
        return variances[0], variances[1]

    def fit(self, y: np.ndarray) -> RidgeFit:
        """Choose the penalties for the training rows x outputs of `y`, and predict the other rows."""
        y = self._target(y)
        if y.shape[1] > 2 * self._count and (shared := self._shared_fit(y)):
            return shared
        errors = self.left_out_errors(y)
        penalties = choose_penalties(errors, self._freedom)
        total = errors[penalties, np.arange(len(penalties))].sum()
        return RidgeFit(penalties, self.predict(y, penalties), float(total))

    def _shared_fit(self, y: Array) -> RidgeFit | None:
        """Fit very many outputs with one penalty for all, unless some output might leave it."""
        (count, outputs), xp = y.shape, library_of(y)
        # The summed errors depend on y only through y y', so a square root of that will do.
        eigenvalues, vectors = xp.linalg.eigh(y @ y.T)
        totals = self.left_out_errors(vectors * xp.sqrt(eigenvalues.clip(0))).sum(1)
        shared = _strongest_of_the_best(totals)
        # Generalised cross-validation is rough but cheap. Half the evidence for a move ends the shortcut.
        squares = xp.square(self._basis[:count].T @ y)
        beyond = column_products(y, y) - xp.square(self._free[:count].T @ y).sum(0) - squares.sum(0)
        left = count - self._free.shape[1] - self._fitted_share.sum(1)[:, None]
        rough = (beyond.clip(0) + xp.square(1 - self._fitted_share) @ squares) / left.clip(1e-12) ** 2
        if _evidence(fetched(rough), shared, self._freedom).max() > CONFORMITY / 2 * np.log(outputs):
            return None
        penalties = np.full(outputs, shared)
        return RidgeFit(penalties, self.predict(y, penalties), float(totals[shared]))

    def predict(self, y: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        """Predict the other rows x outputs, given each output's place in `PENALTIES`."""
        y = self._target(y)
        weights = self._fitted_share[penalties].T * (self._basis[: self._count].T @ y)
        return self.free_prediction(y) + fetched(self._basis[self._count :] @ weights)

    def left_out_errors(self, y: np.ndarray) -> np.ndarray:
        """Sum the squared errors with each group left out in turn, as penalties x outputs."""
        parts = self._left_out_residuals(self._target(y), slice(None))
        return np.hstack([_sums_of_squares(part) for part in parts])

    def left_out_by_row(self, y: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        """Give each training row its squared error with its group left out, summed over outputs."""
        errors = np.zeros(self._count)
        for penalty in np.unique(penalties).tolist():
            own = self._target(y[:, penalties == penalty])
            for part in self._left_out_residuals(own, slice(penalty, penalty + 1)):
                errors[self._order] += fetched(column_products(part[0], part[0]))
        return errors

    def _left_out_residuals(self, y: Array, penalties: slice) -> Iterator[Array]:
        """Yield these penalties x outputs x training rows in `_order`, a few outputs at a time."""
        count = self._count
        basis, free = self._basis[:count], self._free[:count]
        components = basis.T @ y
        # Built up from what no penalty can fit, so that float32 never takes a difference of near equals.
        beyond = single(y - free @ (free.T @ y) - basis @ components)[self._order].T
        unfitted = single(1 - self._fitted_share[penalties])[:, None]
        tried, _, rank = unfitted.shape
        step = max(FEWEST_OUTPUTS_AT_ONCE, self._cells // (count * tried))
        for start in range(0, y.shape[1], step):
            shrunk = unfitted * single(components.T[start : start + step])
            width = shrunk.shape[1]
            residuals = (shrunk.reshape(tried * width, rank) @ self._single_basis.T).reshape(tried, -1)
            residuals += beyond[start : start + step].reshape(-1)
            residuals = residuals.reshape(tried, width, count)
            for rows, size, inverse in self._inverses:
                if size == 1:
                    residuals[:, :, rows] *= inverse[penalties]
                else:
                    blocks = residuals[:, :, rows].reshape(tried, width, -1, size).swapaxes(1, 2)  # a view
                    blocks[:] = blocks @ inverse[penalties]  # The inverse is symmetric.
            yield residuals


def choose_penalties(errors: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """Choose each output's penalty, from the left-out errors (penalties x outputs) and their freedom.

    A weak output's own best penalty is mostly luck. So all start from the one that is best for them together,
    and an output moves to another only with evidence: the more, the fewer outputs have that penalty.
    """
    shared = _strongest_of_the_best(errors.sum(1))
    chosen = np.full(errors.shape[1], shared)
    for _ in range(ROUNDS if len(chosen) > 1 else 0):
        before, popularity = (shared, chosen), np.bincount(chosen, minlength=len(errors)) + 0.5
        chosen = (_evidence(errors, shared, freedom) + CONFORMITY * np.log(popularity)[:, None]).argmax(0)
        if (sharing := chosen == shared).any():
            chosen[sharing] = shared = _strongest_of_the_best(errors[:, sharing].sum(1))
        if shared == before[0] and np.array_equal(chosen, before[1]):
            break
    return chosen


def _beyond_controls(free: np.ndarray) -> np.ndarray:
    """Make each block's I - H of the orthonormal controls alone, from blocks x size x controls.

    A share that is about 0 becomes 1, as dividing by it would let rounding choose the penalty.
    """
    identity = np.eye(free.shape[1])
    rest = identity - free @ free.mT
    # No share is less than 1 minus the block's whole leverage.
    doubtful = np.square(free).sum((1, 2)) > 1 - LEAST_SHARED
    shares, directions = np.linalg.eigh(rest[doubtful])
    rest[doubtful] = (directions * np.where(shares < LEAST_SHARED, 1, shares)[:, None]) @ directions.mT
    return rest + 1e-12 * identity  # for a row that least squares fits exactly


def _evidence(errors: np.ndarray, shared: int, freedom: np.ndarray) -> np.ndarray:
    """Compute twice the log-likelihood ratio of each penalty to the shared one, as penalties x outputs."""
    logarithms = np.log(errors.clip(1e-30))
    lead = logarithms[shared] - logarithms
    return lead * np.where(lead > 0, freedom[:, None], freedom.max())


def _strongest_of_the_best(errors: np.ndarray) -> int:
    """Find the last of the penalties whose errors differ from the least only by rounding."""
    return int(np.flatnonzero(errors <= errors.min() * (1 + 1e-6))[-1])


def _sums_of_squares(values: Array) -> np.ndarray:
    """Add the squares along the last axis, in runs short enough for float32 to add accurately."""
    runs = (values[..., start : start + 2048] for start in range(0, values.shape[-1], 2048))
    return np.sum([fetched(library_of(run).linalg.vecdot(run, run)) for run in runs], axis=0, dtype=float)


def trusted_shares(held_out: np.ndarray) -> np.ndarray:
    """Give each held-out row of `orthonormal` controls the share of its predictions to keep, as a column.

    That is 1, unless it lies far from all training rows, as the length of a web address does. The controls'
    prediction there is noise of any size, and that one row would decide the gain.
    """
    return FARTHEST / np.linalg.norm(held_out, axis=1, keepdims=True).clip(FARTHEST)


def orthonormal(columns: np.ndarray, count: int) -> np.ndarray:
    """Return columns of the same span that are orthonormal on the first `count` rows."""
    _, sizes, directions = np.linalg.svd(columns[:count], full_matrices=False)
    real = sizes > sizes[0] * 1e-6
    return columns @ (directions[real].T / sizes[real])


def _blocks(groups: np.ndarray) -> list[np.ndarray]:
    """List, for each size, the rows of the blocks of that size, as blocks x size."""
    order = np.argsort(groups, kind="stable")
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    place = np.arange(len(groups)) - np.repeat(starts, sizes)
    starts = np.flatnonzero(place % LONGEST_BLOCK == 0)
    sizes = np.diff(starts, append=len(groups))
    return [order[starts[sizes == size, None] + np.arange(size)] for size in np.unique(sizes)]
