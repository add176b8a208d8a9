"""What a worker keeps from one job for the next, since batches of outputs share the work on their inputs."""

from collections.abc import Callable
from typing import Any

_kept: dict[object, Any] = {}


def kept[T](key: object, make: Callable[[], T]) -> T:
    """Return what was made last if it has this key. Otherwise free that, and make this."""
    if (made := _kept.get(key)) is None:
        _kept.clear()
        made = _kept[key] = make()
    return made
