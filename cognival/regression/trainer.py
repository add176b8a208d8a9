"""Adam on mean squared error, for a stack of networks at once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy, deepcopy
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor

from cognival.regression.minibatches import Minibatch, RowLists, RowNumbers, StackedArrays
from cognival.regression.network import Architecture, Pass
from cognival.regression.products import Call, band_rows
from cognival.regression.settings import Shape

Rows = tuple[RowLists, RowLists]
"""The same rows of each slice's inputs and of its targets."""

LEARNING_RATE = 1e-3
EPSILON = 1e-7
STACK_BYTES = {"cpu": 8 * 2**20, "cuda": 2**31}
CPU_SLICES = 24
"""A CPU's stack has enough slices to hide Python's cost, and few enough for the cache."""
PREDICTION_BATCH = 128
STEPS_BEFORE_CAPTURE = 3


@dataclass(frozen=True, eq=False)
class Lesson:
    """One training set. Lessons may share their `x` and `y`, which have the same rows."""

    x: np.ndarray
    y: np.ndarray
    train: np.ndarray
    check: np.ndarray
    """The rows that are watched during training, or scored after it."""
    seed: tuple[int, ...]
    """Its first number alone decides the order of rows, so that a stack shuffles once."""


@dataclass(frozen=True)
class Recipe:
    """A recipe is what the networks of one stack share."""

    shapes: tuple[Shape, ...]
    activation: str
    batch: int
    device: str = "cpu"
    zero_output: bool = False

    def architecture(self, lesson: Lesson) -> Architecture:
        return Architecture(lesson.x.shape[1], self.shapes, lesson.y.shape[1], self.activation)


class Stack:
    """The networks of one recipe on lessons of equal size."""

    def __init__(self, lessons: Sequence[Lesson], recipe: Recipe) -> None:
        self.lessons = list(lessons)
        self.architecture = recipe.architecture(lessons[0])
        self._batch = min(recipe.batch, len(lessons[0].train))
        self._x = StackedArrays.of([lesson.x for lesson in lessons], recipe.device, ones=True)
        self._y = StackedArrays.of([lesson.y for lesson in lessons], recipe.device, ones=False)
        seeds = [lesson.seed for lesson in lessons]
        initial = {seed: self.architecture.initial(seed, recipe.zero_output) for seed in set(seeds)}
        self.weights = torch.cat([initial[seed] for seed in seeds]).to(recipe.device)
        self.gradients, self._mean, self._square = (torch.zeros_like(self.weights) for _ in range(3))
        self._steps_taken = torch.zeros((), device=recipe.device)
        self._order = np.random.default_rng(lessons[0].seed[0])
        self._prepare()

    def _prepare(self) -> None:
        """Set up all that depends on which slices the stack has."""
        self._train = self._select([lesson.train for lesson in self.lessons])
        self._check = self._select([lesson.check for lesson in self.lessons])
        self._passes: dict[object, Pass] = {}
        self._steps: dict[tuple[int, bool], _Step] = {}

    def train_epoch(self, with_loss: bool = False) -> np.ndarray | None:
        """Train one pass in a new order. The loss, slices x networks, is the mean over its steps."""
        count = len(self.lessons[0].train)
        order = self._order.permutation(count)
        steps = [self._step(size, with_loss) for size in _batch_sizes(count, self._batch)]
        batches = (selection.in_batches(self._batch, order) for selection in self._train)
        for step, x_rows, y_rows in zip(steps, *batches, strict=True):
            step.run(x_rows, y_rows)
        if not with_loss:
            return None
        losses = [step.take_loss() for step in dict.fromkeys(steps)]
        return np.sum(losses, axis=0) / (count * self.architecture.outputs)

    def predict(self, rows: Sequence[np.ndarray], networks: Sequence[int]) -> np.ndarray:
        """Predict slices x rows x outputs, by one network of each slice, for equally many rows of each."""
        predictions = np.empty((len(rows), len(rows[0]), self.architecture.outputs), np.float32)
        for number, buffers in enumerate(self._forward(self._select(rows))):
            chosen = buffers.output[list(range(len(rows))), list(networks)].mT
            predictions[:, number * PREDICTION_BATCH : (number + 1) * PREDICTION_BATCH] = chosen.cpu().numpy()
        return predictions

    def check_loss(self) -> np.ndarray:
        """Return slices x networks of mean squared errors on each lesson's `check` rows."""
        sums = []
        for buffers in self._forward(self._check):
            _call_all(buffers.compare)
            sums.append(_squares(buffers.output).cpu().numpy())
        return np.sum(sums, axis=0, dtype=float) / (len(self.lessons[0].check) * self.architecture.outputs)

    def part(self, slices: Iterable[int]) -> Stack:
        """Copy some slices, which then train on as they would have."""
        index, part = list(slices), copy(self)
        part.lessons = [self.lessons[i] for i in index]
        part._x, part._y = (StackedArrays(table.values, table.starts[index]) for table in (self._x, self._y))
        part.weights, part.gradients = self.weights[index], self.gradients[index]
        part._mean, part._square = self._mean[index], self._square[index]
        part._steps_taken, part._order = self._steps_taken.clone(), deepcopy(self._order)
        part._prepare()
        return part

    def _select(self, rows: Sequence[np.ndarray]) -> Rows:
        return self._x.select(rows), self._y.select(rows)

    def _pass(self, rows: Rows, batch: int) -> Pass:
        key = batch, rows[0].runs, rows[1].runs
        if key not in self._passes:
            # Only a small product gains from a turned copy of the inputs. For others BLAS makes its own.
            x = Minibatch(self._x, rows[0].runs, batch, band_rows(self.architecture.inputs + 1, batch) > 0)
            y = Minibatch(self._y, rows[1].runs, batch, turned=True)
            self._passes[key] = Pass(self.architecture, self.weights, self.gradients, x, y)
        return self._passes[key]

    def _forward(self, rows: Rows) -> Iterator[Pass]:
        sizes = _batch_sizes(rows[0].lists.shape[1], PREDICTION_BATCH)
        batches = (selection.in_batches(PREDICTION_BATCH) for selection in rows)
        for size, x_rows, y_rows in zip(sizes, *batches, strict=True):
            buffers = self._pass(rows, size)
            buffers.load(x_rows, y_rows)
            _call_all(buffers.forward)
            yield buffers

    def _step(self, batch: int, with_loss: bool) -> _Step:
        if (batch, with_loss) not in self._steps:
            buffers = self._pass(self._train, batch)
            # The mean's factor is left out of the gradient. Adam needs it only in epsilon and a short batch.
            # This private call takes 5 µs on a 50-input slice. The public one takes 13, of a step of 18.
            adam = partial(
                torch._fused_adam_,
                *([tensor] for tensor in (self.weights, self.gradients, self._mean, self._square)),
                [],
                [self._steps_taken],
                lr=LEARNING_RATE,
                beta1=0.9,
                beta2=0.999,
                weight_decay=0.0,
                eps=EPSILON * self._batch * self.architecture.outputs / 2,
                amsgrad=False,
                maximize=False,
            )
            update: list[Call] = [partial(self._steps_taken.add_, torch.ones_like(self._steps_taken)), adam]
            self._steps[batch, with_loss] = _Step(buffers, self._batch / batch, update, with_loss)
        return self._steps[batch, with_loss]


class _Step:
    """A training step as a flat list of calls. On a GPU it is captured once and replayed."""

    def __init__(self, buffers: Pass, weight: float, update: Sequence[Call], with_loss: bool) -> None:
        errors = buffers.output
        self._load = buffers.load
        self._loss = loss = errors.new_zeros(errors.shape[:2])
        self._calls: list[Call] = [*buffers.forward, *buffers.compare]
        if with_loss:
            self._calls.append(lambda: loss.add_(_squares(errors)))
        if weight != 1:
            self._calls.append(partial(errors.mul_, weight))
        self._calls += [*buffers.backward, *update]
        self._graph: torch.cuda.CUDAGraph | None = None
        self._taken = 0

    def run(self, x_rows: RowNumbers, y_rows: RowNumbers) -> None:
        self._load(x_rows, y_rows)
        if self._loss.is_cuda:
            self._on_gpu()
        else:
            _call_all(self._calls)

    def _on_gpu(self) -> None:
        if self._taken < STEPS_BEFORE_CAPTURE:
            # torch asks for the steps before a capture to run on a side stream.
            main, side = torch.cuda.current_stream(), _side_stream()
            side.wait_stream(main)
            with torch.cuda.stream(side):
                _call_all(self._calls)
            main.wait_stream(side)
            self._taken += 1
            return
        if self._graph is None:
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, stream=_side_stream(), capture_error_mode="thread_local"):
                _call_all(self._calls)
        self._graph.replay()

    def take_loss(self) -> np.ndarray:
        loss = self._loss.cpu().numpy().astype(float)
        self._loss.zero_()
        return loss


def in_stacks[T](lessons: Sequence[Lesson], recipe: Recipe, work: Callable[[Stack], Sequence[T]]) -> list[T]:
    """Stack the lessons of equal size, and return what `work` gives for each, in their order."""
    by_size = defaultdict(list)
    for lesson in lessons:
        by_size[len(lesson.train), len(lesson.check), lesson.x.shape, lesson.y.shape, lesson.seed[0]].append(
            lesson
        )
    results: dict[Lesson, T] = {}
    for equals in by_size.values():
        equals.sort(key=_what_it_reads)
        each = recipe.architecture(equals[0]).working_bytes(min(recipe.batch, len(equals[0].train)))
        most = max(1, STACK_BYTES[recipe.device] // each)
        stacks = -(-len(equals) // (min(most, CPU_SLICES) if recipe.device == "cpu" else most))
        for index in np.array_split(range(len(equals)), stacks):
            part = [equals[i] for i in index]
            results.update(zip(part, _attempt(part, recipe, work), strict=True))
    return [results[lesson] for lesson in lessons]


def _what_it_reads(lesson: Lesson) -> tuple[int, bytes]:
    """Name the wider array and its rows. Lessons that have the same share their minibatches in a stack."""
    return id(max(lesson.x, lesson.y, key=np.size)), lesson.train.tobytes()


def _attempt[T](lessons: list[Lesson], recipe: Recipe, work: Callable[[Stack], Sequence[T]]) -> Sequence[T]:
    try:
        return work(Stack(lessons, recipe))
    except torch.OutOfMemoryError:
        if len(lessons) == 1:
            raise
    # Outside the handler, whose traceback still holds the failed stack's memory.
    half = len(lessons) // 2
    return [*_attempt(lessons[:half], recipe, work), *_attempt(lessons[half:], recipe, work)]


@cache
def _side_stream() -> torch.cuda.Stream:
    return torch.cuda.Stream()


def _call_all(calls: Sequence[Call]) -> None:
    for call in calls:
        call()


def _squares(errors: Tensor) -> Tensor:
    return torch.linalg.vector_norm(errors.flatten(2), dim=2).square_()


def _batch_sizes(count: int, batch: int) -> list[int]:
    return [min(batch, count - start) for start in range(0, count, batch)]
