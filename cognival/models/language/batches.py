"""This module stacks texts into batches that suit the device, and halves those that overfill it."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch

from cognival.core import progress
from cognival.core.arrays import free_gpu_bytes
from cognival.core.errors import CognivalError

BATCH_TOKENS = 1024
"""On a processor, a larger batch no longer fits the cache, and is slower."""
MOST_GPU_TOKENS = 32_768
PADDING_SHARE = 1 / 32
"""Reading this share of a batch in vain costs about as much as fetching all the weights for one more."""
WORKING_STATES = 16
"""About so many vectors for each token are alive inside a block."""


def batch_tokens(network: Any) -> int:
    """Return how many tokens to read at once. On a GPU they may fill half of the memory that is free."""
    if network.device.type == "cpu":
        return BATCH_TOKENS
    config = network.config.get_text_config()
    width, layers, vocabulary = (
        getattr(config, name, None) or usual
        for name, usual in (("hidden_size", 1024), ("num_hidden_layers", 24), ("vocab_size", 50_000))
    )
    fitting = free_gpu_bytes() / 2 / (4 * (width * (layers + WORKING_STATES) + vocabulary))
    return min(2 ** int(math.log2(max(fitting, 1))), MOST_GPU_TOKENS)


def equal_length_batches(lengths: Sequence[int], tokens: int) -> Iterator[np.ndarray]:
    """Yield the indices of sequences that can be stacked. With no padding, none can affect another."""
    order = np.argsort(lengths, kind="stable")
    sizes, starts = np.unique(np.take(lengths, order), return_index=True)
    for size, same in zip(sizes, np.split(order, starts[1:]), strict=False):
        yield from np.array_split(same, min(-(-len(same) * size // tokens), len(same)))


def similar_length_batches(lengths: Sequence[int], tokens: int) -> Iterator[np.ndarray]:
    """Yield the indices of sequences to stack, the longest last. A causal model never sees their padding."""
    members: list[int] = []
    real = 0
    for member in np.argsort(lengths, kind="stable").tolist():
        padded = lengths[member] * len(members)
        if members and (padded + lengths[member] > tokens or padded - real > PADDING_SHARE * tokens):
            yield np.array(members)
            members, real = [], 0
        members.append(member)
        real += lengths[member]
    if members:
        yield np.array(members)


class Halving:
    """This runs a model's batches. Once the memory has run out, it runs this and later ones in halves."""

    def __init__(self, name: str) -> None:
        self._name, self._parts = name, 1

    def run(self, work: Callable[[np.ndarray], object], members: np.ndarray) -> None:
        """Do the work on all the members of a batch. Work that fails must be safe to do again."""
        done = 0
        while done < len(members):
            some = members[done : done + math.ceil(len(members) / self._parts)]
            try:
                work(some)
                done += len(some)
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if len(some) == 1:
                    raise lacking_memory(f"{self._name} to read a single text") from None
                self._parts *= 2
                progress.note(f"The memory ran out, so {self._name} goes on with batches of half the size.")


def is_out_of_memory(error: BaseException) -> bool:
    """Say whether a GPU's memory ran out, or the main memory, for which torch has no error of its own."""
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or "can't allocate memory" in str(error)


def lacking_memory(purpose: str) -> CognivalError:
    return CognivalError(f"There is too little memory for {purpose}. dtype=bfloat16 needs half of float32's.")
