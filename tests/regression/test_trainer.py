import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_limits
from torch.nn import functional

from cognival.regression import network, products, trainer
from cognival.regression.activations import ACTIVATIONS
from cognival.regression.trainer import Lesson, Recipe, Stack, in_stacks
from tests.fake_gpu import FakeGpu, on_gpu

SHAPES = ((7,), (5, 3), (4, 6, 1))
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.fixture(autouse=True)
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    with threadpool_limits(1):
        yield
    torch.set_num_threads(before)


def lesson(outputs=3, number=0, rows=60):
    generator = np.random.default_rng(number)
    x, y = generator.normal(size=(rows, 6)), generator.normal(size=(rows, outputs))
    order = generator.permutation(rows)
    return Lesson(x, y, order[:45], order[45:], (1, number))


class Reference:
    """One network of a stack's first slice, as plain autograd and torch.optim.Adam."""

    def __init__(self, stack, index):
        *hidden, output = stack.architecture.split(stack.weights.cpu())[1][index]
        self.layers = [matrix[0, :-1].clone().requires_grad_() for matrix in hidden]
        self.layers.append(output[0].clone().requires_grad_())
        self.activation = getattr(functional, stack.architecture.activation)
        if stack.architecture.activation == "linear":
            self.activation = lambda values: values
        self.optimiser = torch.optim.Adam(self.layers, lr=1e-3, eps=1e-7)

    def predict(self, x):
        values = torch.tensor(x, dtype=torch.float32)
        for layer in self.layers[:-1]:
            values = self.activation(functional.linear(values, layer[:, :-1], layer[:, -1]))
        return functional.linear(values, self.layers[-1][:, :-1], self.layers[-1][:, -1])

    def step(self, x, y):
        self.optimiser.zero_grad()
        loss = functional.mse_loss(self.predict(x), torch.tensor(y, dtype=torch.float32))
        loss.backward()
        self.optimiser.step()
        return loss.item()


def assert_trains_like_autograd(activation, outputs, batch, device="cpu"):
    data = lesson(outputs)
    stack = Stack([data, lesson(outputs, 1)], Recipe(SHAPES, activation, batch, device))
    references = [Reference(stack, index) for index in range(len(SHAPES))]
    order = np.random.default_rng(data.seed[0])
    for _ in range(5):
        loss = stack.train_epoch(with_loss=True)
        rows = data.train[order.permutation(len(data.train))]
        batches = np.split(rows, range(batch, len(rows), batch))
        for index, reference in enumerate(references):
            losses = [reference.step(data.x[each], data.y[each]) for each in batches]
            assert loss[0, index] == pytest.approx(
                np.average(losses, weights=list(map(len, batches))), rel=1e-4
            )
    for index, reference in enumerate(references):
        for ours, theirs in zip(Reference(stack, index).layers, reference.layers, strict=True):
            np.testing.assert_allclose(ours.detach(), theirs.detach(), atol=2e-5)
        expected = reference.predict(data.x[data.check]).detach().numpy()
        np.testing.assert_allclose(stack.predict([data.check] * 2, [index, 0])[0], expected, atol=1e-4)
        assert stack.check_loss()[0, index] == pytest.approx(
            np.square(expected - data.y[data.check]).mean(), rel=1e-4
        )


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_updates_equal_autograd_with_adam(activation):
    assert_trains_like_autograd(activation, outputs=3, batch=16)


@pytest.mark.parametrize(
    ("outputs", "batch"), [(1, 16), (1, 44), (3, 44), (3000, 16), (3000, 44), (1, 1), (2, 128)]
)
def test_every_layout_and_a_last_batch_of_one_row(outputs, batch):
    assert_trains_like_autograd("relu", outputs, batch)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_gradients_equal_autograd(activation):
    data = lesson()
    stack = Stack([data], Recipe(SHAPES, activation, 45))
    references = [Reference(stack, index) for index in range(len(SHAPES))]
    stack.train_epoch()
    mean_factor = 2 / data.y[data.train].size
    for gradients, reference in zip(stack.architecture.split(stack.gradients)[1], references, strict=True):
        reference.step(data.x[data.train], data.y[data.train])
        for ours, layer in zip(gradients, reference.layers, strict=True):
            np.testing.assert_allclose(ours[0, : len(layer)] * mean_factor, layer.grad, atol=1e-6)


class GpuThatSaysSo(FakeGpu):
    def __torch_function__(self, function, types, arguments=(), named=None):
        if getattr(function, "__self__", None) is torch._C.TensorBase.is_cuda:
            return on_gpu(arguments[0])
        return super().__torch_function__(function, types, arguments, named)


@pytest.mark.parametrize("outputs", [1, 3])
def test_the_calls_that_gpus_make_train_the_same(monkeypatch, outputs):
    monkeypatch.setattr(trainer._Step, "_on_gpu", lambda step: trainer._call_all(step._calls))
    lessons = [lesson(outputs)] * 2 + [lesson(outputs, 1)]
    expected = train_and_predict(Stack(lessons, Recipe(SHAPES, "relu", 16)))
    with GpuThatSaysSo() as gpu:
        stack = Stack(lessons, Recipe(SHAPES, "relu", 16, "cuda"))
        np.testing.assert_allclose(train_and_predict(stack.part([2, 1, 0])), expected[::-1], atol=1e-5)
    assert gpu.calls["bmm"]


@needs_gpu
@pytest.mark.parametrize("outputs", [1, 3, 3000])
def test_a_gpu_with_captured_steps_equals_autograd(outputs):
    assert_trains_like_autograd("relu", outputs, batch=16, device="cuda")


def train_and_predict(stack):
    for _ in range(10):
        stack.train_epoch()
    predictions = stack.predict([each.check for each in stack.lessons], [1] * len(stack.lessons))
    return [np.append(*each) for each in zip(predictions, stack.check_loss(), strict=True)]


@pytest.mark.parametrize("outputs", [1, 5])
@pytest.mark.parametrize("activation", ["relu", "tanh", "gelu"])
def test_a_stacked_network_equals_the_same_one_alone_bit_for_bit(activation, outputs):
    lessons, recipe = [lesson(outputs, number) for number in range(5)], Recipe(SHAPES, activation, 13)
    for data, stacked in zip(lessons, in_stacks(lessons, recipe, train_and_predict), strict=True):
        np.testing.assert_array_equal(stacked, train_and_predict(Stack([data], recipe))[0])


@pytest.mark.parametrize("small_kernels", [True, False])
@pytest.mark.parametrize(("inputs", "outputs"), [(50, 1), (50, 130), (300, 3)])
def test_slices_that_share_their_rows_equal_each_alone_bit_for_bit(
    monkeypatch, inputs, outputs, small_kernels
):
    monkeypatch.setattr(products, "_has_small_kernels", lambda: small_kernels)
    generator = np.random.default_rng(0)
    xs, ys = (list(generator.normal(size=(3, 400, width))) for width in (inputs, outputs))
    orders = [generator.permutation(400) for _ in range(2)]
    choices = [(0, 0, 0), (0, 1, 0), (0, 2, 0), (0, 2, 1), (1, 2, 1), (2, 2, 1), (0, 0, 0)]
    lessons = [
        Lesson(xs[x], ys[y], orders[rows][:183], orders[rows][183:], (1, number))
        for number, (x, y, rows) in enumerate(choices)
    ]
    recipe = Recipe(((26,), (30,), (5,)), "relu", 128)
    stack = Stack(lessons, recipe)
    assert [selection.runs for selection in stack._train] == [(3, 1, 1, 1, 1), (1, 1, 1, 3, 1)]
    for data, stacked in zip(lessons, train_and_predict(stack), strict=True):
        np.testing.assert_array_equal(stacked, train_and_predict(Stack([data], recipe))[0])


@pytest.mark.parametrize("slices_of_b", [1, 3])
@pytest.mark.parametrize(
    ("rows", "length", "columns", "turned", "calls"),
    [(202, 301, 128, False, 2), (48, 301, 128, False, 1), (130, 128, 27, True, 2), (40, 769, 128, False, 1)],
)
def test_a_product_in_bands_equals_the_whole(monkeypatch, rows, length, columns, turned, calls, slices_of_b):
    monkeypatch.setattr(products, "_has_small_kernels", lambda: True)
    generator = torch.Generator().manual_seed(0)
    a = torch.randn(3, rows, length, generator=generator)
    b = torch.randn(slices_of_b, length, columns, generator=generator)
    out = torch.full((3, rows, columns), torch.nan)
    made = products.product(a, b.mT.contiguous().mT if turned else b, out)
    for call in made:
        call()
    assert len(made) == calls
    np.testing.assert_allclose(out, a.double() @ b.double(), atol=2e-4)


def test_a_network_beside_other_shapes_equals_it_alone():
    data = lesson()
    together, alone = (Stack([data], Recipe(shapes, "relu", 16)) for shapes in (SHAPES, SHAPES[1:2]))
    for _ in range(10):
        together.train_epoch(), alone.train_epoch()
    rows = [np.tile(data.check, 20)]
    np.testing.assert_allclose(together.predict(rows, [1]), alone.predict(rows, [0]), atol=1e-5)


def test_weights_start_glorot_uniform_with_zero_biases():
    architecture = network.Architecture(200, ((100,),), 50, "relu")
    hidden, output = architecture.split(architecture.initial([0], zero_output=False))[1][0]
    for weights, biases in [(hidden[0, :-1, :-1], hidden[0, :-1, -1]), (output[0, :, :-1], output[0, :, -1])]:
        limit = (6 / sum(weights.shape)) ** 0.5
        assert 0.99 * limit < weights.abs().max() <= limit
        assert weights.std() == pytest.approx(limit / 3**0.5, rel=0.03)
        assert not biases.any()


def test_stacks_shrink_when_memory_runs_out(monkeypatch):
    lessons, recipe = [lesson(number=number) for number in range(5)], Recipe(SHAPES, "relu", 16)
    expected = in_stacks(lessons, recipe, train_and_predict)

    def small_memory(part, recipe):
        if len(part) > 2:
            raise torch.OutOfMemoryError
        return Stack(part, recipe)

    monkeypatch.setattr(trainer, "Stack", small_memory)
    np.testing.assert_array_equal(in_stacks(lessons, recipe, train_and_predict), expected)
