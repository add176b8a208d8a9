"""The entry point. It imports almost nothing until Ctrl-C can no longer cause a traceback."""

import atexit
import gc
import signal
from collections.abc import Sequence

from cognival.core.garbage import OBJECTS_BETWEEN_COLLECTIONS


def program() -> int:
    """Run `main` as a process of its own."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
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
