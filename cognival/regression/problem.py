"""What a protocol is given, and what it returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cognival.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Problem:
    """Predict `y` from `x`. Problems that hold the very same array share the work on it."""

    x: np.ndarray
    """layers x rows x dimensions"""
    y: Array
    controls: np.ndarray | None = None
    is_baseline: bool = False


@dataclass
class HeldOut:
    """The predictions for one fold's rows, in the source's units."""

    prediction: Array
    choice: dict[str, Any]
    """The model that the training rows chose, with a network's `loss` and `validation_loss` by epoch."""
    others: dict[str, Array] = field(default_factory=dict)
    """The predictions of the `control` and the `combined` model."""
    variances: dict[str, float] = field(default_factory=dict)
    """For a single measure, the noise that the training rows lead each of those two to expect."""


Wanted = Sequence[tuple[Problem, int]]
"""Problems, each with a fold to hold out. A protocol's `predict` takes these."""
Predicted = Iterator[tuple[Problem, int, HeldOut]]
