"""The one place where a failure becomes a message and an exit status."""

import _thread
import errno
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cognival.commands.output import legible
from cognival.core.errors import CognivalError

FAILED = 1
INTERRUPTED = 130
PIPE_CLOSED = 141
MAX_MESSAGE = 4_000

ADVICE = {
    errno.ENOSPC: "Free some space and repeat the command.",
    errno.EDQUOT: "Free some space and repeat the command.",
    errno.EROFS: "If this is in the user directory, set COGNIVAL_HOME to a folder that you can write.",
    errno.EACCES: "If this is in the user directory, set COGNIVAL_HOME to a folder that you can write.",
}


_interrupted = threading.Event()
"""Set if Ctrl-C was pressed during the current action."""


@contextmanager
def interrupts_caught() -> Iterator[None]:
    """Let Ctrl-C stop an action even where a library that is being imported disguises or swallows it."""

    def interrupt(number: int, frame: object) -> None:
        _interrupted.set()
        raise KeyboardInterrupt

    def unraisable(problem: sys.UnraisableHookArgs) -> None:
        if problem.exc_type is KeyboardInterrupt:  # It struck a destructor, so it must strike again.
            threading.Timer(0.02, _thread.interrupt_main).start()
        else:
            sys.__unraisablehook__(problem)

    sys.unraisablehook = unraisable
    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def attempt(action: Callable[[], object], debug: bool = False, place: str = "") -> int:
    """Do something, and return its exit status. `place` says where in a script it stands."""
    _interrupted.clear()
    try:
        action()
        sys.stdout.flush()
    except (Exception, KeyboardInterrupt) as error:
        if debug:
            traceback.print_exc()
        _settle_output()
        if isinstance(error, BrokenPipeError):
            return PIPE_CLOSED  # The reader, such as `head`, has all that it wants.
        if isinstance(error, KeyboardInterrupt) or _interrupted.is_set():
            print("Interrupted.", file=sys.stderr)
            return INTERRUPTED
        print(legible(f"Error{place}: {_shortened(_explain(error))}", sys.stderr), file=sys.stderr)
        return FAILED
    return 0


def _explain(error: BaseException) -> str:
    if isinstance(error, CognivalError):
        return str(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Try fewer workers (processes=1), or less data at once."
    if isinstance(error, OSError):
        path = f": {error.filename}" if error.filename else ""
        return f"{error.strerror or error}{path}. {ADVICE.get(error.errno or 0, '')}".strip()
    return f"Unexpected {type(error).__name__}: {error}\nRepeat with `cognival --debug ...` for a traceback."


def _shortened(message: str) -> str:
    if len(message) > MAX_MESSAGE:
        message = f"{message[: MAX_MESSAGE // 2]} ... {message[-MAX_MESSAGE // 2 :]}"
    return message


def _settle_output() -> None:
    """Flush the output now, or Python would report a closed pipe or a full disk again at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
