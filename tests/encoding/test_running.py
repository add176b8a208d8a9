"""The same numbers however the work is divided, reused or interrupted."""

import dataclasses
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import Future
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import torch
from msgspec import structs

import cognival
from cognival.core.scores import Record
from cognival.home.inputs import Inputs
from cognival.regression import jobs, runner, worker
from cognival.regression.fits import Fit
from cognival.regression.settings import Settings
from tests.encoding.test_cluster import dask_cluster

BIN = Path(sys.executable).parent
NUMBERS = ["mse", "baseline_mse", "p_value", "r2_gain"]
SLOW = "protocol=paper epochs=60 batch-size=4 layers=[[4],[3]] num-baselines=5"


def numbers(rows):
    return [[row[name] for name in NUMBERS] for row in rows]


def counts(err):
    """The fits to do, and those reused."""
    return tuple(map(int, re.search(r"Fits: (\d+) to do in \d+ jobs?, (\d+) reused", err).groups()))


@pytest.mark.parametrize("protocol", ["calibrated", "paper"])
def test_workers_and_company_change_no_number(make_study, protocol):
    study = make_study(words=303)
    table = study.table(a=study.noise(), TRT=study.x[:, 0] ** 2 + 0.1 * study.noise(), b=study.noise())
    options = {
        "modality": "eye-tracking",
        "protocol": protocol,
        "epochs": 20,
        "batch_size": 16,
        "force": True,
    }
    options |= {"num_baselines": 2}
    alone = cognival.evaluate(study.vectors, table, cognitive_features="TRT", processes=1, **options)
    others = {
        "wide": study.embedding(study.noise(9)),
        "mine": study.vectors,
        "like": study.embedding(study.noise(6)),
    }
    beside = cognival.evaluate(others, table, processes=2, **options)
    assert numbers(alone) == numbers(
        row for row in beside if (row["embedding"], row["feature"]) == ("mine", "TRT")
    )
    assert numbers(alone) != numbers(
        cognival.evaluate(study.vectors, table, cognitive_features="TRT", seed=1, **options)
    )


def test_a_worker_that_starts_before_the_files_are_read_takes_a_job(cli, study, tmp_path, monkeypatch):
    events, read, submit = [], Inputs.add_sources, runner._Worker.submit
    runner.stop_idle_workers()
    monkeypatch.setattr(runner.loky, "cpu_count", lambda: 2)
    monkeypatch.setattr(Inputs, "add_sources", lambda *given: events.append([*runner._idle]) or read(*given))
    monkeypatch.setattr(runner._Worker, "submit", lambda *given: events.append(given[0]) or submit(*given))
    assert cli(f"evaluate {study.write(tmp_path)} protocol=paper epochs=1 baselines=False").status == 0
    waiting, first, *_ = events
    assert waiting == [first]


@pytest.mark.parametrize(
    ("network_seconds", "wanted"), [(1, [True, False, False]), (20, [True, True, False]), (500, [True] * 3)]
)
def test_as_many_workers_start_on_networks_as_these_keep_busy(monkeypatch, network_seconds, wanted):
    started = []

    def submit(job, arrays):
        started.append(job)
        done = Future()
        done.set_result([])
        return done

    monkeypatch.setattr(runner, "_idle", [])
    monkeypatch.setattr(runner, "_take_worker", lambda gpu: SimpleNamespace(gpu=gpu, submit=submit))
    monkeypatch.setattr(runner.worker, "needs_torch", lambda piece: piece)
    given = [jobs.Job([kind], network_seconds if kind else 15, 0) for kind in [False, True] * 4]
    finished = [job for job, _ in runner.run_locally(given, {}, [""] * 3)]
    assert [job.work[0] for job in started[:3]] == wanted
    assert sorted(map(id, finished)) == sorted(map(id, given))


def test_the_paper_protocol_s_workers_import_no_scipy():
    code = "import sys, cognival.regression.runner, cognival.regression.paper; print('scipy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_a_fit_made_fold_by_fold_is_the_same(study, monkeypatch):
    table, options = (
        study.table(),
        {"modality": "eye-tracking", "protocol": "paper", "epochs": 3, "force": True},
    )
    whole = numbers(cognival.evaluate(study.vectors, table, **options))
    monkeypatch.setattr(jobs, "LONG_FIT_SECONDS", 0)
    assert numbers(cognival.evaluate(study.vectors, table, **options)) == whole


def test_no_work_is_done_twice(cli, study, tmp_path):
    line = f"evaluate {study.write(tmp_path)} layers=[] configuration=s format=json"
    first = cli(line)
    assert counts(first.err) == (11, 0)
    again = cli("run format=json")
    assert (counts(again.err), again.json) == ((0, 11), first.json)
    assert counts(cli("config experiment embeddings=shuffled:vectors layers=[]\nrun").err) == (1, 11)
    assert counts(cli("run force=True").err) == (12, 0)

    study.x[0, 0] += 1
    changed = cli(f"evaluate {study.write(tmp_path, study.table())} layers=[] configuration=s format=json")
    assert counts(changed.err) == (11, 0)
    assert numbers(changed.json) != numbers(first.json)
    assert cli("config delete yes=True\nresults configuration=s run-id=1 format=json").json == first.json


def test_a_cut_cache_file_is_computed_again(cli, study, tmp_path, home):
    first = cli(f"evaluate {study.write(tmp_path)} layers=[] format=json")
    for path in [next((home.cache / "fits").iterdir()), *(home.cache / "results").iterdir()]:
        path.write_bytes(path.read_bytes()[:100])
    again = cli("run format=json")
    assert (counts(again.err), again.json) == ((1, 10), first.json)


def test_each_setting_changes_the_key():
    settings = Settings(layers=[[3]], protocol="paper", folds=5, seed=42, device="cpu", delays=4)
    fit = Fit("vectors", 6, "target", "layout", "controls", (0, 1), True, settings, "sample", "scales")
    keys = {fit.key}
    for name in {field.name for field in dataclasses.fields(Fit)} - {"settings"}:
        keys.add(dataclasses.replace(fit, **{name: 2 * getattr(fit, name)}).key)
    for name, value in structs.asdict(settings).items():
        keys.add(dataclasses.replace(fit, settings=structs.replace(settings, **{name: 2 * value})).key)
    assert len(keys) == len(dataclasses.fields(Fit)) + len(structs.fields(Settings))


def test_each_option_of_a_command_reaches_the_key(cli, study, tmp_path):
    table = study.table(TRT=study.noise(), cloze=study.noise())
    line = f"evaluate {study.write(tmp_path, table)} cognitive-features=TRT"
    base = {"epochs": 2, "num-baselines": 1}
    changes = {
        "folds": 4,
        "seed": 1,
        "protocol": "paper",
        "layers": 7,
        "activations": "tanh",
        "batch-size": 9,
    }
    changes |= {"epochs": 3, "cv-split": 2, "validation-split": 0.3, "controls": "cloze", "num-baselines": 2}
    for change in [{}, *({name: value} for name, value in changes.items())]:
        options = " ".join(f"{name}={value}" for name, value in (base | change).items())
        assert counts(cli(f"{line} {options}").err)[0] > 0, change


def test_one_failing_job_keeps_the_others(cli, study, tmp_path):
    line = study.write(tmp_path, study.table(TRT=study.noise(), flat=[1.0] * 200))
    (tmp_path / "huge.txt").write_text("".join(f"{word}{' 3e38 -3e38' * 50}\n" for word in study.words))
    line = line.replace("vectors.txt", f"vectors.txt,{tmp_path / 'huge.txt'}")
    outcome = cli(f"evaluate {line} protocol=paper epochs=3 num-baselines=1 layers=30")
    assert outcome.status == 1
    assert "1 of 4 hypotheses failed" in outcome.err
    good, flat, huge, _ = cli("results format=json").json
    assert (good["problem"], good["hypotheses"]) == (None, 1)
    assert "constant" in flat["problem"] and flat["r2"] is None
    assert "a job failed" in huge["problem"] and huge["significant"] is None


def test_features_chooses_among_those_of_an_imported_source(cli, study, tmp_path):
    cli(f"evaluate {study.write(tmp_path, study.table(FFD=study.noise(), TRT=study.noise()))} layers=[]")
    outcome = cli(
        "evaluate embeddings=vectors cognitive-sources=eye-tracking_lab features=trt layers=[] format=json"
    )
    assert [row["feature"] for row in outcome.json] == ["TRT"]
    assert "Warning" not in outcome.err


def test_an_error_in_one_fit_spares_its_job(monkeypatch):
    def compute(fits, arrays):
        if any(fit.name == "bad" for fit in fits):
            raise ValueError("no room")
        return [Record({"error": np.zeros(1)}, {"fit": fit.name}) for fit in fits]

    monkeypatch.setattr(worker, "compute", compute)
    monkeypatch.setattr(worker, "Fit", SimpleNamespace)
    settings = SimpleNamespace(voxelwise=False)
    fits = [SimpleNamespace(name=name, settings=settings) for name in ("first", "bad", "last")]
    first, failed, last = worker._isolate_failures(fits, {})
    assert (first.details["fit"], failed, last.details["fit"]) == ("first", "ValueError: no room", "last")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("embeddings=lexcal", "Did you mean 'lexical'?"),
        ("cognitive-features=TRTT", "Did you mean 'TRT'?"),
        ("controls=nothing", "Unknown control column"),
        ("embeddings=gone.txt", "gone.txt"),
        ("embeddings=other.txt", "share no words"),
        ("embeddings=few.txt", "only 3 words"),
        ("protocol=paper layers=[]", "no ridge"),
        ("scheduler=nonsense://127.0.0.1:1", "No Dask scheduler"),
    ],
)
def test_bad_input_stops_before_any_job(cli, study, tmp_path, monkeypatch, home, change, message):
    monkeypatch.chdir(tmp_path)
    Path("other.txt").write_text("cat 0.1 0.2\ndog 0.3 0.4\n")
    Path("few.txt").write_text("".join(f"{word} 0.1 0.2\n" for word in study.words[:3]))
    given = dict(each.split("=") for each in f"{study.write(tmp_path)} {change}".split())
    outcome = cli(["evaluate", *map("=".join, given.items())])
    assert outcome.status == 1
    assert message in outcome.err
    assert not (home.cache / "fits").exists()
    assert not any(home.configs.glob("*"))


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
@pytest.mark.parametrize("option", ["device=cuda", "n-gpus=1"])
def test_cuda_without_a_gpu_is_a_clear_error(cli, study, tmp_path, option):
    outcome = cli(f"evaluate {study.write(tmp_path)} {option}")
    assert (outcome.status, "no GPU is available" in outcome.err) == (1, True)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("protocol", ["calibrated", "paper"])
def test_a_gpu_run_agrees_with_the_cpu(study, protocol):
    table = study.table()
    cpu, gpu = (
        cognival.evaluate(study.vectors, table, modality="eye-tracking", protocol=protocol, device=device)[0]
        for device in ("cpu", "cuda")
    )
    assert [gpu["mse"], gpu["baseline_mse"]] == pytest.approx([cpu["mse"], cpu["baseline_mse"]], rel=0.02)


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def start_until_a_fit_is_stored(line, home):
    process = psutil.Popen(
        [BIN / "cognival", *line.split()], stderr=subprocess.PIPE, text=True, start_new_session=True
    )
    wait_for(lambda: any((home.cache / "fits").glob("*.npz")) or process.poll() is not None)
    assert process.poll() is None
    return process


def workers_of(process):
    return [child for child in process.children() if "popen_loky" in " ".join(child.cmdline())]


@pytest.mark.parametrize("how", ["ctrl-c", "kill parent", "kill worker"])
def test_an_interrupted_run_resumes_to_the_same_numbers(cli, study, tmp_path, home, how):
    process = start_until_a_fit_is_stored(f"evaluate {study.write(tmp_path)} {SLOW} configuration=s", home)
    family = process.children(recursive=True)
    if how == "ctrl-c":
        os.killpg(process.pid, signal.SIGINT)
    else:
        (process if how == "kill parent" else workers_of(process)[0]).kill()
    err = process.communicate(timeout=90)[1]
    wait_for(lambda: not any(map(is_alive, family)), 10)
    assert "Traceback" not in err
    assert (process.returncode == 0) == (how == "kill worker")
    resumed = cli("run configuration=s format=json")
    to_do, reused = counts(resumed.err)
    assert reused > 0 and (to_do == 0) == (how == "kill worker")
    assert numbers(resumed.json) == numbers(cli("run configuration=s force=True format=json").json)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_workers_stay_within_the_usable_cores(study, tmp_path, home):
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(before)})
    try:
        process = start_until_a_fit_is_stored(f"evaluate {study.write(tmp_path)} {SLOW} processes=8", home)
    finally:
        os.sched_setaffinity(0, before)
    environments = [each.environ() for each in workers_of(process)]
    process.kill()
    process.communicate()
    assert [(each["OMP_NUM_THREADS"], each["OPENBLAS_NUM_THREADS"]) for each in environments] == [("1", "1")]


def test_a_dask_cluster_that_loses_a_worker_gives_the_local_numbers(cli, study, tmp_path, home):
    with dask_cluster(tmp_path, threads=(1, 1)) as (client, workers):
        line = f"evaluate {study.write(tmp_path)} {SLOW} configuration=s scheduler={client.scheduler.address}"
        process = start_until_a_fit_is_stored(line, home)
        assert not workers_of(process)
        workers[0].kill()
        err = process.communicate(timeout=120)[1]
        assert process.returncode == 0, err
    on_cluster = numbers(cli("results configuration=s format=json").json)
    assert on_cluster == numbers(cli("run configuration=s force=True format=json").json)


def test_a_job_larger_than_the_memory_is_refused(cli, study, tmp_path, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=10**8, available=10**8))
    outcome = cli(f"evaluate {study.write(tmp_path)}")
    assert (outcome.status, "GB of memory" in outcome.err) == (1, True)
