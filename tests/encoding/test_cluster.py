"""`scheduler=` sends every kind of fit to a Dask cluster, which gives the numbers of local workers."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from distributed import Client, get_task_stream

import cognival
from benchmarks.harness import keywords
from benchmarks.voxels import write_scan, write_table
from cognival.core.errors import CognivalError
from cognival.evaluations.encoding import batches
from cognival.home.directory import Home
from cognival.regression import runner
from tests.models.test_passes import evaluate
from tests.suite.conftest import Lab

DASK = Path(sys.executable).with_name("dask")
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def dask_cluster(folder, threads):
    """Start a worker for each number of threads. Gives a client and the workers' processes."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    address = f"tcp://127.0.0.1:{port}"
    commands = [["scheduler", "--port", port]]
    commands += [["worker", address, "--nthreads", str(count), "--no-nanny"] for count in threads]
    elsewhere = os.environ | {"COGNIVAL_HOME": str(folder / "not-shared")}
    processes = [
        subprocess.Popen([DASK, *each, *LOOPBACK], env=elsewhere, cwd=folder, stderr=subprocess.DEVNULL)
        for each in commands
    ]
    try:
        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(len(threads), timeout=60)
            yield client, processes[1:]
    finally:
        for each in processes:
            each.kill()
            each.wait()
    assert not (folder / "not-shared").exists()


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("cluster"), threads=(1, 4)) as (client, _):
        yield client


@pytest.fixture
def both_ways(client, tmp_path):
    """Call a function on the cluster and then with a local worker, each in an empty user directory."""

    def call(function):
        """Return both answers, and the jobs that the cluster's workers report."""
        with (
            mock.patch.object(runner, "run_locally", side_effect=AssertionError("a job ran locally")),
            get_task_stream(client) as stream,
        ):
            there = function(scheduler=client.scheduler.address, home=Home(tmp_path / "there"))
        jobs = [task for task in stream.data if task["key"].startswith("job-")]
        assert {task["status"] for task in jobs} == {"OK"}
        return there, function(processes=1, home=Home(tmp_path / "here")), jobs

    return call


@pytest.mark.parametrize(
    ("write", "shape"),
    [(write_scan, (120, 16, 1_200)), (write_table, (150, 8, 1_200))],
    ids=["scan", "table"],
)
def test_batches_of_voxels_share_a_worker_with_several_threads(
    write, shape, both_ways, tmp_path, monkeypatch
):
    monkeypatch.setattr(batches, "BATCH_OUTPUTS", 150)
    options = keywords(write(tmp_path, *shape))
    vectors, source = np.load(tmp_path / "vectors.npy"), options.pop("sources")
    # A worker keeps one model's decomposition at a time, while its threads are at the batches of several.
    models = {"true": vectors, "half": vectors[:, ::2], "backwards": vectors[::-1]}
    del options["embeddings"]
    there, here, jobs = both_ways(lambda **where: cognival.evaluate(models, source, **options, **where))
    assert list(there) == list(here) and there[0]["score"] > there[2]["score"]
    assert there.to_frame("outputs").equals(here.to_frame("outputs"))
    assert len(jobs) >= len(models) * 1_200 / 150
    threads = {(job["worker"], job["thread"]) for job in jobs}
    assert len(threads) > len({job["worker"] for job in jobs})


def test_checkpoints_are_read_on_the_client_and_fitted_on_the_cluster(both_ways, tiny_model, tmp_path):
    for step, heads in ((10, 2), (200, 4)):
        shutil.copytree(tiny_model("gpt2", n_head=heads), tmp_path / "run" / f"checkpoint-{step}")
    models = [f"{kind}:{tmp_path}/run/checkpoint-*" for kind in ("hf", "surprisal")]
    there, here, jobs = both_ways(lambda **where: evaluate(models, baselines=True, **where))
    assert list(there) == list(here) and jobs
    assert [row["step"] for row in there] == [10, 200, 10, 200]
    assert len({row["mse"] for row in there}) == 4


def test_the_suite_fits_on_the_cluster(both_ways, tmp_path):
    lab = Lab(tmp_path)
    models = {"good": lab.vectors(0.3), "poor": lab.vectors(2)}
    there, here, jobs = both_ways(lambda **where: cognival.benchmark(models, suite=lab.suite, **where))
    assert list(there) == list(here) and not there.failed
    assert [row["rank"] for row in there if row["benchmark"] == "gaze"] == [1, 2]
    assert len(jobs) >= len(models)


def test_the_commands_pass_the_scheduler_on(cli, client, tmp_path):
    lab = Lab(tmp_path)
    vectors = lab.file("good", 0.3)
    for line in (
        f"evaluate embeddings={vectors} sources={tmp_path}/gaze.csv modality=eye-tracking layers=[]",
        "run",
        f"benchmark {vectors} suite={lab.suite}",
    ):
        with get_task_stream(client) as stream:
            outcome = cli(f"{line} force=True scheduler={client.scheduler.address}")
        assert outcome.status == 0, outcome.err
        assert any(task["key"].startswith("job-") for task in stream.data), line


def test_the_suite_stops_at_once_without_its_scheduler(tmp_path):
    lab = Lab(tmp_path)
    with pytest.raises(CognivalError, match=r"^No Dask scheduler"):
        cognival.benchmark({"good": lab.vectors(0)}, suite=lab.suite, scheduler="nonsense://127.0.0.1:1")
