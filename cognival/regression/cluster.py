"""Running the same jobs on a Dask cluster. No file system is shared."""

import uuid
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from cognival import __version__
from cognival.core import progress
from cognival.core.errors import CognivalError
from cognival.core.extras import import_extra
from cognival.regression import worker
from cognival.regression.fits import Arrays
from cognival.regression.jobs import Job, Work
from cognival.regression.runner import Finished

CONNECT_SECONDS = 10


@contextmanager
def connect(address: str) -> Iterator[Any]:
    distributed = import_extra("distributed", "cluster", "scheduler=")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CognivalError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        yield client


def check(address: str) -> None:
    """Refuse an address at which no scheduler answers."""
    with connect(address):
        pass


def cluster_threads(client: Any) -> int:
    threads = sum(client.nthreads().values())
    if not threads:
        progress.note("The cluster has no workers yet; the jobs will wait for some.")
    return max(threads, 1)


def run_on_cluster(jobs: Sequence[Job], arrays: Arrays, client: Any) -> Finished:
    from distributed import as_completed

    run = uuid.uuid4().hex
    with warnings.catch_warnings():
        # Each array is sent once, as a task. Unlike scattered data, a task outlives the workers that hold it.
        warnings.filterwarnings("ignore", "Sending large graph")
        names = {name for job in jobs for name in job.array_names}
        sent = {
            name: client.submit(np.asarray, np.asarray(arrays[name]), key=f"array-{name}") for name in names
        }
    pending = {
        client.submit(
            _execute,
            __version__,
            job.work,
            {name: sent[name] for name in job.array_names},
            key=f"job-{run}-{place}",
            priority=-place,
        ): job
        for place, job in enumerate(jobs)
    }
    for future in as_completed(list(pending), loop=client.loop):
        job = pending.pop(future)
        try:
            outcomes = future.result()
        except Exception as error:
            outcomes = [f"{type(error).__name__}: {error}"] * len(job.work)
        yield job, outcomes


def _execute(version: str, work: Sequence[Work], arrays: Arrays) -> list[worker.Outcome]:
    if version != __version__:
        raise CognivalError(f"a worker has cognival {__version__}, but this is {version}")
    return worker.execute(work, arrays)
