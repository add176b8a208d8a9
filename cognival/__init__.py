"""Does a word embedding or language model predict how people process language?"""

from importlib import import_module
from typing import Any

__version__ = "1.0.0"
__all__ = ["CognivalError", "Results", "evaluate", "load_results", "task"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the shell starts without NumPy.
    if name in __all__:
        return getattr(import_module("cognival.api"), name)
    raise AttributeError(f"module 'cognival' has no attribute {name!r}")
