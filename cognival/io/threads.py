"""Spreads work over threads, for calls to NumPy and Arrow that let other threads run."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

import numpy as np
import pyarrow as pa

T = TypeVar("T")
R = TypeVar("R")
MOST_THREADS = 4
"""Further threads would mostly wait for the interpreter."""
BLOCK_CELLS = 2**18
"""So many numbers stay in a core's cache from one step to the next."""


def in_threads(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield the result of each item in order. Only a few items are taken ahead, so that they can be large."""
    threads, items = min(MOST_THREADS, pa.cpu_count()), iter(items)
    first = list(islice(items, 2))
    if threads == 1 or len(first) < 2:
        yield from map(work, chain(first, items))
        return
    pending: deque[Future[R]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in chain(first, items):
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def by_blocks(work: Callable[[np.ndarray], R], columns: np.ndarray) -> Iterator[R]:
    """Yield the result of each block of a table's rows. `columns` has one row for each column."""
    step = max(64, BLOCK_CELLS // max(1, len(columns)))
    return in_threads(work, (columns[:, start : start + step] for start in range(0, columns.shape[1], step)))
