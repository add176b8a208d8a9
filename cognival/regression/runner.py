"""Running jobs in local worker processes, one thread each."""

import atexit
import os
import signal
import threading
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from itertools import cycle, islice
from multiprocessing import resource_tracker
from typing import TYPE_CHECKING

import loky
import psutil
from loky.backend import resource_tracker as loky_tracker

from cognival.core import progress
from cognival.core.errors import CognivalError
from cognival.models.language.hardware import Hardware
from cognival.regression import worker
from cognival.regression.fits import Arrays

if TYPE_CHECKING:  # It imports SciPy, which `start_early` must not wait for.
    from cognival.regression.jobs import Job

Finished = Generator[tuple["Job", Sequence[worker.Outcome]]]

ATTEMPTS = 3
IDLE_SECONDS = 120
"""Workers wait this long for the next run, which then need not import torch again."""
EARLY_WORKERS = 3
"""No more start before the jobs are known, since there may turn out to be none."""
WORKER_BYTES = 2**28
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
KEPT_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**26)}
"""With these, glibc keeps the memory of one step's arrays for the next, and need not fault it in again."""


class _Worker:
    """One process in an executor of its own, so that its death costs only its own job.

    loky starts a fresh interpreter, as spawning does, but does not run the user's script again in it.
    """

    def __init__(self, gpu: str) -> None:
        self.gpu = gpu
        self.executor = loky.ProcessPoolExecutor(
            1,
            timeout=IDLE_SECONDS,
            initializer=worker.start,
            initargs=(os.getpid(),),
            # loky would take the memory that a large job leaves behind for a leak, and start anew.
            env=ONE_THREAD | KEPT_MEMORY | {"CUDA_VISIBLE_DEVICES": gpu, "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"},
        )
        # loky collects all garbage after a worker's first task, which is quick only before torch is loaded.
        self.executor.submit(os.getpid)

    def submit(self, job: Job, arrays: Arrays) -> Future:
        needed = {name: arrays[name] for name in job.array_names}
        try:
            return self.executor.submit(worker.execute, job.work, needed)
        except loky.BrokenProcessPool as error:
            failed: Future = Future()
            failed.set_exception(error)
            return failed

    def stop(self) -> None:
        self.executor.shutdown(kill_workers=True)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Hold Ctrl-C back. A process that starts meanwhile inherits that, and so prints no traceback."""
    if not hasattr(signal, "pthread_sigmask") or threading.current_thread() is not threading.main_thread():
        yield
        return
    for tracker in (resource_tracker, loky_tracker):
        tracker.ensure_running()  # If one started later, it would lift the hold.
    pressed: list[int] = []
    # The mask holds only for this thread, so the handler must wait too.
    handler = signal.signal(signal.SIGINT, lambda number, frame: pressed.append(number))
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
        signal.signal(signal.SIGINT, handler or signal.SIG_DFL)
        if pressed:
            signal.raise_signal(signal.SIGINT)


_idle: list[_Worker] = []
_idle_lock = threading.Lock()


@atexit.register
def stop_idle_workers() -> None:
    while _idle:
        _idle.pop().stop()


def start_early(processes: int | None, networks: bool, gain_checks: bool) -> None:
    """Start workers on the cores that reading the files leaves free, to load what they will need."""
    cores = loky.cpu_count()
    for _ in range(min(processes or cores, cores - 1, EARLY_WORKERS) - len(_idle)):
        with _interrupts_held():
            _idle.append(process := _Worker(""))
            process.executor.submit(worker.prepare, networks, gain_checks)


def cpu_slots(processes: int | None) -> list[str]:
    """List the workers, each as the GPU that it may see, which here is none."""
    usable = loky.cpu_count()
    if processes and processes > usable:
        progress.note(f"Only {usable} cores are usable here, so that many workers run.")
    return [""] * min(processes or usable, usable)


def gpu_slots(count: int | None, processes: int | None) -> list[str]:
    """List the workers, each as its GPU. Each GPU has one, unless more `processes` are to share them."""
    import torch

    Hardware("cuda").check()
    available = torch.cuda.device_count()
    if count and count > available:
        raise CognivalError(f"n-gpus={count}, but only {available} can be seen.")
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = (visible.split(",") if visible else list(map(str, range(available))))[: count or available]
    return list(islice(cycle(gpus), len(cpu_slots(processes)))) if processes else gpus


def run_locally(jobs: Sequence[Job], arrays: Arrays, slots: list[str]) -> Finished:
    """Yield each job as it ends. Closing the iterator kills the workers that are busy."""
    memory, needed = psutil.virtual_memory(), WORKER_BYTES + max(job.memory for job in jobs)
    if needed > memory.total:
        raise CognivalError(
            f"One job needs about {needed / 1e9:,.0f} GB of memory, and this machine has "
            f"{memory.total / 1e9:,.0f}. Use smaller layers, or fewer dimensions or outputs."
        )
    slots = slots[: max(1, memory.available // needed)]
    # Importing torch takes longer than many a job, so only some of the workers prefer the jobs that need it.
    waiting: dict[bool, deque[tuple[Job, int]]] = {True: deque(), False: deque()}
    for job in jobs:
        waiting[worker.needs_torch(job.work[0])].append((job, 1))
    torch_share = sum(job.seconds for job, _ in waiting[True]) / sum(job.seconds for job in jobs)
    busy: dict[Future, tuple[_Worker, bool, Job, int]] = {}

    def next_job(gpu: str, prefers_torch: bool) -> None:
        if queue := waiting[prefers_torch] or waiting[not prefers_torch]:
            job, attempt = queue.popleft()
            with _interrupts_held():  # A worker that is at a job must be in `busy`, or nothing would stop it.
                process = _take_worker(gpu)
                busy[process.submit(job, arrays)] = process, prefers_torch, job, attempt

    try:
        for place, gpu in enumerate(slots):
            next_job(gpu, place < torch_share * len(slots))
        while busy:
            future = next(iter(wait(busy, return_when=FIRST_COMPLETED).done))
            process, prefers_torch, job, attempt = busy.pop(future)
            error = future.exception()
            died = isinstance(error, loky.BrokenProcessPool)
            if died:
                process.stop()
            else:
                _idle.insert(0, process)
            if died and attempt < ATTEMPTS:
                waiting[prefers_torch].appendleft((job, attempt + 1))
            next_job(process.gpu, prefers_torch)
            if not error:
                yield job, future.result()
            elif not died or attempt == ATTEMPTS:
                reason = f"its worker died {ATTEMPTS} times, perhaps out of memory" if died else str(error)
                yield job, [reason] * len(job.work)
    finally:
        for process, *_ in busy.values():
            process.stop()
        if busy:
            stop_idle_workers()


def _take_worker(gpu: str) -> _Worker:
    with _idle_lock:
        for process in _idle:
            if process.gpu == gpu:
                _idle.remove(process)
                return process
    return _Worker(gpu)
