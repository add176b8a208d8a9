"""A stand-in for a GPU. Its tensors are computed on the processor, but keep to a GPU's rules."""

from collections import Counter

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

CUDA = torch.device("cuda", 0)
INDEXING = ("__getitem__", "__setitem__")
ACROSS_DEVICES = ("copy_", "_has_compatible_shallow_copy_type")


def memory(tensor):
    return tensor if tensor.is_sparse else tensor.untyped_storage()


def on_gpu(tensor):
    return getattr(memory(tensor), "on_fake_gpu", False)


def is_cuda(value):
    return isinstance(value, str | torch.device) and str(value).startswith("cuda")


class FakeGpu(TorchFunctionMode):
    """Mark the tensors that were sent to `cuda`, and refuse to mix them with others.

    Looking up more than `room` tokens at once runs out of memory, as does a matrix product of more cells
    than `largest_product`.
    """

    def __init__(self, room=None):
        super().__init__()
        self.room, self.lookups, self.overflows = room, [], 0
        self.largest_product, self.calls = np.inf, Counter()

    def __torch_function__(self, function, types, arguments=(), named=None):
        named, name = named or {}, function.__name__
        field = getattr(getattr(function, "__self__", None), "__name__", None)
        if (name, field) == ("__get__", "device") and on_gpu(arguments[0]):
            return CUDA
        if name in ("__set__", "_parse_to", "device"):
            return function(*arguments, **named)
        leaves = tree_leaves((arguments, named))
        tensors = [each for each in leaves if torch.is_tensor(each)]
        self._check(name, arguments, tensors)
        is_there = self._result_is_there(name, leaves, tensors)
        arguments, named = tree_map(lambda each: "cpu" if is_cuda(each) else each, (arguments, named))
        result = function(*arguments, **named)
        if name in ("to", "cpu") and result is arguments[0] and on_gpu(result) != is_there:
            result = result.clone()
        self.calls[name] += is_there
        if is_there and name == "matmul" and result.numel() > self.largest_product:
            self._overflow()
        for each in filter(torch.is_tensor, tree_leaves(result)):
            if not any(memory(each) is memory(given) for given in tensors):
                memory(each).on_fake_gpu = is_there
        return result

    def _result_is_there(self, name, leaves, tensors):
        if any(map(is_cuda, leaves)):
            return True
        if name == "cpu" or any(
            isinstance(each, str | torch.device) and str(each) == "cpu" for each in leaves
        ):
            return False
        return on_gpu(tensors[-1]) if name == "to" else any(map(on_gpu, tensors))

    def _check(self, name, arguments, tensors):
        if not any(map(on_gpu, tensors)) or name in ("to", *ACROSS_DEVICES):
            return
        if name in ("numpy", "__array__") or "_linear_pointwise" in name:
            raise TypeError(f"{name} cannot take a tensor on the GPU.")
        if name in INDEXING and on_gpu(arguments[0]):
            # Indices may be anywhere.
            tensors = [each for each in arguments[2:] if torch.is_tensor(each) and name != "__setitem__"]
        if any(each.ndim and not on_gpu(each) for each in tensors) or (
            name not in INDEXING and any(isinstance(each, np.ndarray) for each in tree_leaves(arguments))
        ):
            raise RuntimeError(f"Expected all tensors to be on the same device, in {name}.")
        if name == "embedding" and len(arguments[1]) > 1000:  # A smaller table holds positions.
            if self.room and arguments[0].numel() > self.room:
                self._overflow()
            self.lookups.append(arguments[0].numel())

    def _overflow(self):
        self.overflows += 1
        raise torch.OutOfMemoryError("CUDA out of memory.")
