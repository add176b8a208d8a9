"""What runs inside a worker process, local or on a cluster."""

import atexit
import gc
import os
import signal
import threading
import time
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from cognival.core.arrays import halve_gpu_batches
from cognival.core.errors import CognivalError
from cognival.core.garbage import OBJECTS_BETWEEN_COLLECTIONS
from cognival.core.scores import Record
from cognival.regression.fits import Arrays, Fit, compute

if TYPE_CHECKING:
    from cognival.regression.jobs import Work

Outcome = Record | str
"""A fit's record, or why it failed."""


def start(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Collecting garbage while torch is imported, and taking torch apart at the end, would cost a second.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(os._exit, 0)

    def watch() -> None:
        try:
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.25)
        finally:
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def prepare(networks: bool, gain_checks: bool) -> None:
    """Import the libraries of these kinds of work before the first job comes."""
    if gain_checks:
        import_module("cognival.regression.gain_checks")
    if networks:
        import_module("cognival.regression.trainer")


def needs_torch(piece: Work) -> bool:
    """Say whether a piece of work trains networks or runs on a GPU."""
    return piece.device == "cuda" or (isinstance(piece, Fit) and bool(piece.settings.layers))


def execute(work: Sequence[Work], arrays: Arrays) -> list[Outcome]:
    """Compute one job on one thread, since BLAS rounds differently with each number of threads."""
    if needs_torch(work[0]):
        import torch

        torch.set_num_threads(1)
        # Adam's moments decay into denormal numbers, which are many times slower.
        torch.set_flush_denormal(True)
        if work[0].device == "cuda" and not torch.cuda.device_count():
            raise CognivalError("this worker has no CUDA GPU")
    if isinstance(work[0], Fit) and work[0].settings.voxelwise:
        import_module("scipy.linalg")  # The limit holds only for a BLAS that is loaded already.
    threadpool_limits(1)
    with np.errstate(all="ignore"):
        return _isolate_failures(work, arrays)


def _isolate_failures(work: Sequence[Any], arrays: Arrays) -> list[Outcome]:
    """Compute the pieces together or, if that fails, each alone. A full GPU tries smaller batches."""
    try:
        # These two need SciPy, whose import the paper protocol does not wait for.
        if not isinstance(work[0], Fit):
            from cognival.regression.gain_checks import check_gains

            return list(check_gains(work, arrays))
        if work[0].settings.voxelwise:
            from cognival.regression.voxelwise import compute_batch

            return [compute_batch(fit, arrays) for fit in work]
        overflow = "the errors are not finite; the values are too large for this protocol"
        return [
            each if np.isfinite(each.arrays["error"]).all() else overflow for each in compute(work, arrays)
        ]
    except Exception as error:
        is_gpu_full = type(error).__name__ == "OutOfMemoryError"
        if len(work) == 1 and not is_gpu_full:
            return [f"{type(error).__name__}: {error}"]
    # Outside the handler, whose traceback still holds the failed work's memory.
    if len(work) == 1 and not halve_gpu_batches():
        return ["the GPU has too little memory for this fit; use device=cpu"]
    return [outcome for piece in work for outcome in _isolate_failures([piece], arrays)]
