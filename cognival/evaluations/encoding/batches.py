"""Voxel-scale outputs, cut into batches that are fitted, tested and stored one at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from cognival.core.files import digest, release_pages

MANY_OUTPUTS = 1_000
"""A table with more outputs than this is voxel-scale. A time series always is."""
BATCH_OUTPUTS, BATCH_CELLS = 4_096, 2**25
SAMPLED_OUTPUTS = 1_000
FEWEST_SKETCHED, MOST_SKETCHED = 16, 256


@dataclass(frozen=True)
class TargetArrays:
    """These name the arrays to predict: one, or one for each batch of outputs."""

    batches: tuple[str, ...]
    measured: np.ndarray
    """For each row, whether it has every output."""
    sketch: str
    """The outputs or, if they are many, a few sums that stand for them in the joint test."""
    sample: str | None = None
    """Evenly spaced outputs, by which all batches choose the same layer."""
    scales: tuple[str, ...] = ()
    """For each batch of epochs, the variance of each output's channel."""

    @property
    def name(self) -> str:
        return self.batches[0] if len(self.batches) == 1 else digest(self.batches)


def whole(values: np.ndarray, keep: Callable[[np.ndarray], str]) -> TargetArrays:
    name = keep(values)
    return TargetArrays((name,), np.isfinite(values).all(axis=1), name)


def in_batches(values: np.ndarray, keep: Callable[[np.ndarray], str]) -> TargetArrays:
    """Cut rows x outputs into batches. Values that are mapped from a file are never all in memory."""
    rows, outputs = values.shape
    width = int(np.clip(rows // 4, FEWEST_SKETCHED, MOST_SKETCHED))
    step, generator = -(-outputs // SAMPLED_OUTPUTS), np.random.default_rng(0)
    names, samples, measured, sketch = [], [], np.ones(rows, bool), np.zeros((rows, width))
    for start, batch in _batches(values):
        names.append(keep(batch))
        complete = np.isfinite(batch).all(axis=1)
        measured &= complete
        samples.append(batch[:, -start % step :: step].copy())
        if outputs > width and complete.any():
            sketch += _sketched(batch, complete, generator.choice([-1, 1], batch.shape[1:]), width)
        release_pages(values)
    sketch[~measured] = np.nan
    return TargetArrays(
        tuple(names), measured, keep(sketch) if outputs > width else names[0], keep(np.hstack(samples))
    )


def _batches(values: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each batch with the number of its first output. They depend on nothing but the shape."""
    rows, outputs = values.shape
    count = -(-outputs // min(BATCH_OUTPUTS, max(BATCH_CELLS // rows, MOST_SKETCHED)))
    for number in range(count):
        start = number * outputs // count
        yield start, values[:, start : (number + 1) * outputs // count]


def _sketched(batch: np.ndarray, complete: np.ndarray, signs: np.ndarray, width: int) -> np.ndarray:
    """Add standardised outputs up in `width` columns. With random signs, rows stay as alike as they were."""
    sums = np.zeros((len(batch), width))
    for start in range(0, batch.shape[1], width):
        block = batch[:, start : start + width][complete].astype(float, copy=False)
        level = block.mean(0)
        block -= level
        spread = np.sqrt(np.einsum("ro,ro->o", block, block) / len(block))
        block *= signs[start : start + width] / np.where(spread > 1e-12 * np.abs(level), spread, np.inf)
        sums[complete, : block.shape[1]] += block
    return sums
