"""The entry point. It imports almost nothing until Ctrl-C can no longer cause a traceback."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress

from cognival.core.garbage import OBJECTS_BETWEEN_COLLECTIONS


def program() -> int:
    """Run `main` as a process of its own."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    status: list[int] = []
    atexit.register(_end_at_once, status)  # It is the first to be registered, and so the last to run.
    status.append(_interruptible_main())
    return status[0]


def _end_at_once(status: list[int]) -> None:
    """End the process without taking its modules apart, which takes a second once torch is among them."""
    with suppress(OSError, ValueError):  # Python's own ending reports output that cannot be written.
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        if status:
            os._exit(status[0])


def _interruptible_main() -> int:
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        return main()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Before a command starts, there is nothing to tidy up.
    from cognival.shell.failures import interrupts_caught
    from cognival.shell.startup import start

    with interrupts_caught():
        return start(None)


def main(argv: Sequence[str] | None = None) -> int:
    """Run cognival, and return its exit status."""
    from cognival.shell.startup import start

    return start(argv)
