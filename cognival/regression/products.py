"""Matrix products on a stack's buffers, each as the calls that are fastest for its sizes and its device."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
import torch
from threadpoolctl import threadpool_info
from torch import Tensor

Call = Callable[[], object]

SMALL_KERNEL_PROCESSORS = {"SkylakeX", "Cooperlake", "SapphireRapids"}
"""OpenBLAS's names for AVX-512, where it multiplies small matrices in place and first copies larger ones."""
SMALL_WORK = 1_000_000
"""OpenBLAS takes a product for small up to this many multiplications."""
SMALL_RESULT, SHORTEST_SUM = 1_200, 32
"""Along the rows of both sides, a small product also has at most so many sums, each at least so long."""
BAND_ROWS = 12
"""The kernels for small products take 4 or 6 rows at a time."""


def product(a: Tensor, b: Tensor, out: Tensor) -> list[Call]:
    """Make the calls that write `a @ b` to `out`, slice by slice. On a CPU, all may share one `b`."""
    if a.shape[-1] == 1:
        return [partial(torch.mul, a, b, out=out)]
    if a.is_cuda:
        return [partial(torch.bmm, a, b, out=out)]
    _, rows, length = a.shape
    band = band_rows(length, b.shape[2], along_rows=a.stride(2) == b.stride(1) == 1)
    cut = rows - rows % band if 0 < band < rows else 0
    parts = [(a[:, cut:], b, out[:, cut:])] if cut < rows else []
    if cut:
        left, result = (each[:, :cut].unflatten(1, (-1, band)) for each in (a, out))
        parts.append((left, b[:, None], result))
    # On the same memory, NumPy's BLAS is up to twice as fast as torch's.
    return [partial(np.matmul, *(each.numpy() for each in part)) for part in parts]


def band_rows(length: int, columns: int, along_rows: bool = False) -> int:
    """Say how many rows make a small product with a length x columns matrix; 0 if bands gain nothing.

    `along_rows` says that both matrices are stored along the dimension that is summed over.
    """
    if columns == 1 or not _has_small_kernels():
        return 0
    rows = SMALL_WORK // (length * columns)
    if along_rows:
        rows = min(rows, SMALL_RESULT // columns) if length >= SHORTEST_SUM else 0
    return rows - rows % BAND_ROWS


@cache
def _has_small_kernels() -> bool:
    kernels = {each.get("architecture") for each in threadpool_info() if each["user_api"] == "blas"}
    return bool(kernels) and kernels <= SMALL_KERNEL_PROCESSORS
