"""The layout of a stack of networks in flat buffers, and their forward and backward pass.

A stack has one slice for each training set. A slice holds one network for each shape of the grid; these
share their minibatch and their first matrix product. Every product is made slice by slice with the same
sizes, so a slice's numbers do not depend on what else is in the stack.

Inputs, hidden values and outputs are stored units x batch, since the batch is the one size that fills whole
vector registers. Each hidden layer ends in a unit held at 1, which is the bias of the next layer; its own
weights get no gradient, so Adam never moves them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from cognival.regression.activations import ACTIVATIONS
from cognival.regression.minibatches import Minibatch, RowNumbers
from cognival.regression.products import Call, product
from cognival.regression.settings import Shape

ALIGNMENT = 64
"""Slices are padded to whole vector registers, since the scalar code for a remainder rounds differently."""


@dataclass(frozen=True)
class Architecture:
    """An architecture says where each weight of a grid's networks lies in one flat slice."""

    inputs: int
    shapes: tuple[Shape, ...]
    outputs: int
    activation: str

    def units(self, depth: int) -> list[int]:
        """Count each network's units at one depth, with the bias unit; 0 where it is not that deep."""
        return [shape[depth] + 1 if depth < len(shape) else 0 for shape in self.shapes]

    @cached_property
    def matrices(self) -> list[tuple[int, int]]:
        """Rows (to) and columns (from) of the shared first matrix, then of each network's later ones."""
        sizes = [(sum(self.units(0)), self.inputs + 1)]
        for shape in self.shapes:
            units = [size + 1 for size in shape]
            sizes += zip([*units[1:], self.outputs], units, strict=True)
        return sizes

    @cached_property
    def size(self) -> int:
        return _aligned(sum(rows * columns for rows, columns in self.matrices))

    def split(self, flat: Tensor) -> tuple[Tensor, list[list[Tensor]]]:
        """Cut slices x size into views: the shared first matrix, and all the matrices of each network."""
        blocks = _cut(flat, [rows * columns for rows, columns in self.matrices])
        matrices = (block.unflatten(1, size) for block, size in zip(blocks, self.matrices, strict=True))
        first = next(matrices)
        return first, [
            [own, *(next(matrices) for _ in shape)]
            for own, shape in zip(_cut(first, self.units(0)), self.shapes, strict=True)
        ]

    def initial(self, seed: Sequence[int], zero_output: bool) -> Tensor:
        """Draw one slice of Glorot-uniform weights and zero biases. A draw depends only on its shape."""
        flat = torch.zeros(1, self.size)
        for shape, (*hidden, output) in zip(self.shapes, self.split(flat)[1], strict=True):
            generator = np.random.default_rng([*seed, *shape])
            weights = [matrix[0, :-1, :-1] for matrix in hidden] + [output[0, :, :-1]] * (not zero_output)
            for matrix in weights:
                uniform = generator.random(tuple(matrix.shape), np.float32)
                matrix.copy_(torch.from_numpy((2 * uniform - 1) * (6 / sum(matrix.shape)) ** 0.5))
            for matrix in hidden:
                matrix[0, -1, -1] = ACTIVATIONS[self.activation].one
        return flat

    def working_bytes(self, batch: int) -> int:
        """Count the bytes that one slice touches in a training step."""
        hidden = sum(sum(shape) for shape in self.shapes)
        return 4 * (
            4 * self.size + batch * (self.inputs + 2 * hidden + (len(self.shapes) + 1) * self.outputs)
        )


class Pass:
    """Buffers for one batch size, and the calls that fill them.

    `forward` turns the loaded inputs into `output` (slices x networks x outputs x batch), and `compare` takes
    the targets from that. `backward` expects the loss's gradient in `output`, and writes that of the weights.
    """

    def __init__(
        self, architecture: Architecture, weights: Tensor, gradients: Tensor, x: Minibatch, y: Minibatch
    ) -> None:
        self._x, self._y = x, y
        shapes, batch = architecture.shapes, x.by_row.shape[1]
        self.output = weights.new_empty(len(weights), len(shapes), architecture.outputs, batch)
        self.compare: list[Call] = [
            partial(output.sub_, targets[:, None]) for targets, output in y.beside(y.by_column, self.output)
        ]
        first, matrices = architecture.split(weights)
        first_gradient, matrix_gradients = architecture.split(gradients)
        levels = [_Level(architecture, depth, weights, batch) for depth in range(max(map(len, shapes)))]

        self.forward: list[Call] = []
        self.backward: list[Call] = []
        for inputs, matrix, sums in x.beside(x.by_column, first, levels[0].all_sums):
            self.forward += product(matrix, inputs, sums)
        for inputs, errors, gradient in x.beside(x.by_row, levels[0].all_errors, first_gradient):
            self.backward += product(errors, inputs, gradient)
        for depth, level in enumerate(levels):
            self.forward.append(level.activate)
            backward = []
            for network, shape in enumerate(shapes):
                if depth >= len(shape):
                    continue
                if depth == len(shape) - 1:
                    sums = errors = self.output[:, network]
                else:
                    sums, errors = levels[depth + 1].sums[network], levels[depth + 1].errors[network]
                matrix, values = matrices[network][depth + 1], level.values[network]
                self.forward += product(matrix, values, sums)
                backward += product(errors, values.mT, matrix_gradients[network][depth + 1])
                backward += product(matrix[:, :, :-1].mT, errors, level.errors[network][:, :-1])
            self.backward = [*backward, level.differentiate, *self.backward]

    def load(self, x_rows: RowNumbers, y_rows: RowNumbers) -> None:
        self._x.load(x_rows)
        self._y.load(y_rows)


class _Level:
    """The hidden layers of all the networks at one depth."""

    def __init__(self, architecture: Architecture, depth: int, like: Tensor, batch: int) -> None:
        activation, units = ACTIVATIONS[architecture.activation], architecture.units(depth)
        sums = like.new_zeros(len(like), _aligned(sum(units) * batch))
        errors = torch.zeros_like(sums)
        values = torch.zeros_like(sums) if activation.keeps_input else sums
        out = {"out": values} if activation.keeps_input else {}
        self.activate = partial(activation.forward, sums, **out)
        self.differentiate = partial(activation.backward, errors, sums, grad_input=errors)
        self.all_sums, all_values, self.all_errors = (
            flat[:, : sum(units) * batch].unflatten(1, (-1, batch)) for flat in (sums, values, errors)
        )
        self.sums, self.values = _cut(self.all_sums, units), _cut(all_values, units)
        self.errors = _cut(self.all_errors, units)


def _cut(tensor: Tensor, sizes: list[int]) -> tuple[Tensor, ...]:
    return tuple(tensor[:, : sum(sizes)].split(sizes, dim=1))


def _aligned(size: int) -> int:
    return size + -size % ALIGNMENT
