"""How the lower layers tell what they are doing without printing.

Notes go to the `cognival` logger. Progress goes to the display that the command layer installs, if any.
"""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar

Advance = Callable[[float], None]
Display = Callable[[str, float | None], AbstractContextManager[Advance]]

log = logging.getLogger("cognival")
display: ContextVar[Display | None] = ContextVar("display", default=None)


def note(message: str) -> None:
    log.info("%s", message)


def warn(message: str) -> None:
    """A note that library users see too."""
    log.warning("%s", message)


def bar(description: str, total: float | None) -> AbstractContextManager[Advance]:
    """Use as `with bar("Reading", size) as advance: advance(amount)`."""
    show = display.get()
    return show(description, total) if show else nullcontext(lambda amount: None)
