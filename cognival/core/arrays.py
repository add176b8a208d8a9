"""Arrays on either device: NumPy's on the CPU, which then needs no torch, and torch's on a GPU.

A solver is written once, in the calls that both libraries share. This module has those that they do not.
Unlike NumPy, torch multiplies no matrices of two precisions. Indices may always stay on the CPU.
"""

from importlib import import_module
from typing import Any

import numpy as np

type Array = Any
"""A NumPy array, or a torch tensor on a GPU."""

MOST_GPU_CELLS = 2**27
GPU_BYTES_FOR_A_CELL = 64
"""A batch's cell has about this much of the free memory, since a step keeps several copies of it."""

_most_gpu_cells = MOST_GPU_CELLS


def library_of(array: Array) -> Any:
    """Return the module whose functions take this array."""
    return np if isinstance(array, np.ndarray) else import_module("torch")


def placed(array: Array, device: object) -> Array:
    """Put an array on a device, which is a name or another array's `device`."""
    if str(device) == "cpu":
        return fetched(array)
    if not isinstance(array, np.ndarray):
        return array
    # torch takes over only memory that it may write to.
    return import_module("torch").from_numpy(np.require(array, requirements=["C", "W"])).to(device)


def fetched(array: Array) -> np.ndarray:
    """Bring an array to the CPU."""
    return array if isinstance(array, np.ndarray) else array.cpu().numpy()


def single(array: Array) -> Array:
    """Return an array as float32, without a copy if it is that already."""
    return array.astype(np.float32, copy=False) if isinstance(array, np.ndarray) else array.float()


def double(array: Array) -> Array:
    """Return an array as float64, without a copy if it is that already."""
    return array.astype(float, copy=False) if isinstance(array, np.ndarray) else array.double()


def column_products(a: Array, b: Array) -> Array:
    """Multiply each column of one matrix by the same column of another."""
    return np.einsum("rc,rc->c", a, b) if isinstance(a, np.ndarray) else (a * b).sum(0)


def take_rows(matrix: Array, rows: np.ndarray) -> Array:
    """Copy these rows. For NumPy, this is faster than indexing."""
    return matrix.take(rows, 0) if isinstance(matrix, np.ndarray) else matrix[rows]


def sorted_columns(matrix: Array) -> Array:
    """Return a copy in which each column ascends."""
    if not isinstance(matrix, np.ndarray):
        return matrix.T.contiguous().sort().values.T
    ordered = np.array(matrix.T, order="C")
    ordered.sort()
    return ordered.T


def single_eigh(matrix: Array) -> tuple[Array, Array]:
    """Decompose a symmetric float32 matrix in float32. NumPy's own routine would work in float64."""
    if not isinstance(matrix, np.ndarray):
        return library_of(matrix).linalg.eigh(matrix)
    from scipy.linalg import eigh

    return eigh(matrix, driver="evd", check_finite=False)


def sparse_matrix(entries: Array, columns: np.ndarray, row_starts: np.ndarray, width: int) -> Array:
    """Make a sparse matrix where its entries are. They come row by row, as in SciPy's CSR format."""
    shape = len(row_starts) - 1, width
    if isinstance(entries, np.ndarray):
        from scipy.sparse import csr_array

        return csr_array((entries, columns, row_starts), shape)
    places = np.array([np.repeat(np.arange(shape[0]), np.diff(row_starts)), columns], np.int64)
    return library_of(entries).sparse_coo_tensor(
        placed(places, entries.device), entries, shape, check_invariants=False
    )


def sums_by_label(values: Array, labels: np.ndarray) -> Array:
    """Add up the rows of `values` that have the same label. Labels are numbered from 0."""
    ones = library_of(values).ones(len(values), dtype=values.dtype, device=values.device)
    starts = np.append(0, np.bincount(labels).cumsum())
    return sparse_matrix(ones, np.argsort(labels, kind="stable"), starts, len(labels)) @ values


def ranges(first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Join the indices from each `first` up to its `last`."""
    counts = last - first
    return np.arange(counts.sum()) + (last - counts.cumsum()).repeat(counts)


def cells_at_once(device: object, on_cpu: int) -> int:
    """Say how many cells a batch may have. A CPU's fits its cache, and a GPU's its free memory."""
    if str(device) == "cpu":
        return on_cpu
    return min(free_gpu_bytes() // GPU_BYTES_FOR_A_CELL, _most_gpu_cells)


def halve_gpu_batches() -> bool:
    """Halve this process's later batches on a GPU, and say whether they could be any smaller."""
    global _most_gpu_cells
    if (cells := cells_at_once("cuda", 0)) < 2**16:
        return False
    _most_gpu_cells = cells // 2
    return True


def free_gpu_bytes() -> int:
    """Count the GPU's free memory. What torch holds from earlier batches is free too."""
    cuda = import_module("torch").cuda
    return cuda.mem_get_info()[0] + cuda.memory_reserved() - cuda.memory_allocated()
