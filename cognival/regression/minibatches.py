"""Gathering the rows that a stack's slices read in one step. Neighbours with the same rows share them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from cognival.regression.products import Call

RowNumbers = np.ndarray | Tensor
"""They are a tensor on a GPU. On a CPU they stay with NumPy, whose calls cost less."""


class RowLists(NamedTuple):
    """These are equally many rows of a table for each slice."""

    lists: RowNumbers
    """A list of rows for each run, one under another."""
    runs: tuple[int, ...]
    """How many neighbouring slices read each list."""

    def in_batches(self, batch: int, order: np.ndarray | None = None) -> list[RowNumbers]:
        """Cut the rows into batches, of which the last may be short. Each holds those of all the lists."""
        lists = self.lists if order is None else self.lists[:, order]
        count, (steps, rest) = len(lists), divmod(lists.shape[1], batch)
        whole = lists[:, : steps * batch].reshape(count, steps, batch).swapaxes(0, 1)
        batches = list(whole.reshape(steps, count * batch))
        return [*batches, lists[:, -rest:].flatten()] if rest else batches


class StackedArrays(NamedTuple):
    """This table holds the distinct arrays of a stack's slices, one under another."""

    values: Tensor
    starts: np.ndarray
    """The row at which each slice's array starts."""

    @classmethod
    def of(cls, arrays: Sequence[np.ndarray], device: str, ones: bool) -> StackedArrays:
        rows, columns = arrays[0].shape
        distinct = {id(array): array for array in arrays}
        starts = {key: place * rows for place, key in enumerate(distinct)}
        values = np.empty((rows * len(distinct), columns + ones), np.float32)
        values[:, columns:] = 1
        for key, array in distinct.items():
            values[starts[key] : starts[key] + rows, :columns] = array
        return cls(torch.from_numpy(values).to(device), np.array([starts[id(array)] for array in arrays]))

    def select(self, rows: Sequence[np.ndarray]) -> RowLists:
        """Select each slice's rows of its own array. On a GPU, sharing would cost more than it saves."""
        lists = self.starts[:, None] + np.stack(rows)
        if self.values.is_cuda:
            return RowLists(torch.from_numpy(lists).to(self.values.device), (1,) * len(lists))
        firsts = np.flatnonzero([True, *(lists[1:] != lists[:-1]).any(1)])
        return RowLists(lists[firsts], tuple(np.diff(firsts, append=len(lists)).tolist()))


class Minibatch:
    """A minibatch is the buffers that `load` fills with some rows of a table, once for each run of slices."""

    def __init__(self, table: StackedArrays, runs: tuple[int, ...], batch: int, turned: bool) -> None:
        """`by_column` is a view of `by_row` or, if `turned` and on a CPU, a copy in its own order."""
        self.runs = runs
        self.by_row = table.values.new_empty(len(runs), batch, table.values.shape[1])
        self.by_column = view = self.by_row.mT
        self._gather = _gatherer(table.values, self.by_row.flatten(0, 1))
        self._turn: Call = lambda: None
        if turned and not (view.is_cuda or view.is_contiguous()):
            self.by_column = view.contiguous()
            self._turn = partial(np.copyto, self.by_column.numpy(), view.numpy())

    def load(self, rows: RowNumbers) -> None:
        self._gather(rows)
        self._turn()

    def beside(self, own: Tensor, *of_slices: Tensor) -> list[tuple[Tensor, ...]]:
        """Line up one of its buffers with buffers of the stack: all at once if it can, or else run by run."""
        if max(self.runs) == 1:
            return [(own, *of_slices)]
        return list(zip(own.split(1), *(each.split(self.runs) for each in of_slices), strict=True))


def _gatherer(source: Tensor, out: Tensor) -> Callable[[Any], object]:
    """Make a function that writes some rows of `source` to `out`."""
    if source.is_cuda:
        return partial(torch.index_select, source, 0, out=out)
    # The default mode would write to a buffer of its own first.
    return partial(source.numpy().take, axis=0, out=out.numpy(), mode="clip")
