"""Ridge regression with its penalty chosen by leaving out each group of training rows.

One decomposition of the inputs serves every penalty, every left-out group and every target.
"""

from dataclasses import dataclass

import numpy as np

PENALTIES = np.append(np.logspace(-5, 2, 15), np.inf)
"""Multiples of the number of training rows. The last ignores the inputs."""
LONGEST_BLOCK = 32
"""A longer group is left out in runs of this many rows, which keeps the cost linear in the rows."""
CELLS_AT_ONCE = 2**21


@dataclass(frozen=True)
class RidgeFit:
    alpha: float
    prediction: np.ndarray
    """test rows x outputs"""
    left_out_error: np.ndarray
    """For each training row, its squared error summed over outputs when its group is left out."""


class Ridge:
    """The first `count` rows of `x` and `free` are for training, and the rest are predicted.

    The columns of `free` are not penalised: the intercept, and any controls.
    """

    def __init__(self, x: np.ndarray, free: np.ndarray, count: int, groups: np.ndarray) -> None:
        self._free = _orthonormal(free, count)
        self._count = count
        explained = self._free @ (self._free[:count].T @ x[:count])
        x = np.subtract(x, explained, out=explained)
        train = x[:count]
        wide = x.shape[1] > count
        eigenvalues, vectors = np.linalg.eigh(train @ train.T if wide else train.T @ train)
        real = eigenvalues > max(eigenvalues[-1], count) * 1e-10
        eigenvalues, vectors = eigenvalues[real], vectors[:, real]
        if wide:
            self._basis = np.vstack([vectors, x[count:] @ train.T @ (vectors / eigenvalues)])
        else:
            self._basis = x @ (vectors / np.sqrt(eigenvalues))
        del x, train, explained
        self._single_basis = self._basis[:count].astype(np.float32)
        self.alphas = PENALTIES * count
        self._fitted_share = eigenvalues / (eigenvalues + self.alphas[:, None])
        self._prepare_leaving_out(groups)

    def _prepare_leaving_out(self, groups: np.ndarray) -> None:
        """A group's left-out residuals are its residuals times the inverse of its block of I - H."""
        basis, free = self._basis[: self._count], self._free[: self._count]
        jitter = 1e-12  # for a row that a control fits exactly
        unexplained = 1 + jitter - np.square(free).sum(1)[:, None] - np.square(basis) @ self._fitted_share.T
        self._row_weights = unexplained**-2.0
        self._blocks = []
        for rows in _blocks(groups):
            part = basis[rows]
            rest = np.eye(rows.shape[1]) * (1 + jitter) - free[rows] @ free[rows].mT
            blocks = np.stack([rest - (part * share) @ part.mT for share in self._fitted_share], axis=1)
            self._blocks.append((rows, np.linalg.inv(blocks)))
            self._row_weights[rows] = 1

    def free_prediction(self, y: np.ndarray) -> np.ndarray:
        """Least squares on the free columns alone."""
        return self._free[self._count :] @ (self._free[: self._count].T @ y)

    def fit(self, y: np.ndarray) -> RidgeFit:
        errors = self.left_out_errors(y)
        totals = errors.sum(0)
        # Among penalties that differ only by rounding, the strongest.
        best = np.flatnonzero(totals <= totals.min() * (1 + 1e-6))[-1]
        return RidgeFit(float(self.alphas[best]), self.predict(y, best), errors[:, best].copy())

    def predict(self, y: np.ndarray, penalty: int) -> np.ndarray:
        weights = self._fitted_share[penalty][:, None] * (self._basis[: self._count].T @ y)
        return self.free_prediction(y) + self._basis[self._count :] @ weights

    def left_out_errors(self, y: np.ndarray) -> np.ndarray:
        """training rows x penalties"""
        count, penalties = self._count, len(self.alphas)
        if y.shape[1] > 2 * count:
            # The errors depend on y only through y y', so a square root of that will do.
            eigenvalues, vectors = np.linalg.eigh(y @ y.T)
            y = vectors * np.sqrt(eigenvalues.clip(0))
        basis, free = self._basis[:count], self._free[:count]
        components = basis.T @ y
        # Built up from what no penalty can fit, so that float32 never takes a difference of near equals.
        beyond = (y - free @ (free.T @ y) - basis @ components).astype(np.float32)
        unfitted = (1 - self._fitted_share.T).astype(np.float32)[:, :, None]
        errors = np.zeros((count, penalties))
        step = max(1, CELLS_AT_ONCE // (count * penalties))
        for start in range(0, y.shape[1], step):
            columns = slice(start, start + step)
            shrunk = unfitted * components[:, None, columns].astype(np.float32)
            width = shrunk.shape[2]
            residuals = (self._single_basis @ shrunk.reshape(-1, penalties * width)).reshape(
                count, penalties, width
            )
            residuals += beyond[:, None, columns]
            for rows, inverse in self._blocks:
                residuals[rows] = (inverse @ residuals[rows].swapaxes(1, 2)).swapaxes(1, 2)
            errors += np.einsum("rpo,rpo->rp", residuals, residuals)
        return errors * self._row_weights


def _orthonormal(columns: np.ndarray, count: int) -> np.ndarray:
    """The same span, orthonormal on the first `count` rows."""
    _, sizes, directions = np.linalg.svd(columns[:count], full_matrices=False)
    real = sizes > sizes[0] * 1e-6
    return columns @ (directions[real].T / sizes[real])


def _blocks(groups: np.ndarray) -> list[np.ndarray]:
    """For each size above 1, the rows of the blocks of that size, as blocks x size."""
    order = np.argsort(groups, kind="stable")
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    place = np.arange(len(groups)) - np.repeat(starts, sizes)
    starts = np.flatnonzero(place % LONGEST_BLOCK == 0)
    sizes = np.diff(starts, append=len(groups))
    return [order[starts[sizes == size, None] + np.arange(size)] for size in np.unique(sizes[sizes > 1])]
