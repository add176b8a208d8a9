"""Static embeddings: one vector for each word, from a file or from memory."""

from importlib import import_module
from typing import Any

__all__ = ["from_memory"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the catalogue can be listed without NumPy.
    if name in __all__:
        return getattr(import_module(f"{__name__}.objects"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
