"""Spreads work over threads, for calls to NumPy and Arrow that let other threads run."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice

import numpy as np
import pyarrow as pa

MOST_THREADS = 4
"""Further threads would mostly wait for the interpreter."""
BLOCK_CELLS = 2**18
"""So many numbers stay in a core's cache from one step to the next."""


def in_threads[T, R](work: Callable[[T], R], items: Iterable[T], most: int = MOST_THREADS) -> Iterator[R]:
    """Yield the result of each item in order. Only a few items are taken ahead, so that they can be large."""
    threads, items = min(most, pa.cpu_count()), iter(items)
    first = list(islice(items, 2))
    if threads == 1 or len(first) < 2:
        yield from map(work, chain(first, items))
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(work, chain(first, items), buffersize=2 * threads)


def by_blocks[R](work: Callable[[np.ndarray], R], columns: np.ndarray) -> Iterator[R]:
    """Yield the result of each block of a table's rows. `columns` has one row for each column."""
    step = max(64, BLOCK_CELLS // max(1, len(columns)))
    return in_threads(work, (columns[:, start : start + step] for start in range(0, columns.shape[1], step)))
