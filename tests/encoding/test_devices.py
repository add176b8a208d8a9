"""`device=cuda` moves the fits and tests, and changes only their rounding.

Each case runs on a stand-in, which fails on a tensor in the wrong place, and on a real GPU if there is one.
"""

from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
import torch

import cognival
from benchmarks import scans
from benchmarks.gpu import differences
from cognival.core import arrays
from cognival.regression import runner, worker

pytestmark = pytest.mark.filterwarnings("ignore::cognival.CognivalWarning")
TOLERANCES = {"score": 1e-4, "log p": 1e-2}


@pytest.fixture
def stand_in(gpu, monkeypatch):
    """Gives a context in which jobs run in this process, on the stand-in."""

    def run_here(jobs, given, slots):
        yield from ((job, worker.execute(job.work, given)) for job in jobs)

    @contextmanager
    def installed():
        monkeypatch.setattr(runner, "run_locally", run_here)
        monkeypatch.setattr(arrays, "_most_gpu_cells", arrays.MOST_GPU_CELLS)
        # These would hold for all later tests.
        monkeypatch.setattr(worker, "threadpool_limits", lambda threads: None)
        monkeypatch.setattr(torch, "set_num_threads", lambda threads: None)
        monkeypatch.setattr(torch, "set_flush_denormal", lambda flush: None)
        with gpu() as fake:
            yield fake

    return installed


@pytest.fixture
def cases(make_study, reading, in_stories, tmp_path):
    """The arguments of `evaluate` for each solver, and each of their branches."""

    def table(words, dimension, outputs):
        study = make_study(words, dimension)
        values = study.x[:, :1] * np.linspace(3, 0, outputs) + study.noise(outputs)
        source = study.table(**{f"v{number}": column for number, column in enumerate(values.T)})
        return study.vectors, source, {"modality": "fmri", "story_order": False}

    def running_text():
        reading.loc[::7, "token"] = "the"
        generator = np.random.default_rng(0)
        vectors = {word: np.append(len(word) % 3, generator.normal(size=5)) for word in reading.token}
        return {"own": vectors, "surp": "column:surp"}, reading, in_stories

    def time_series():
        generator = np.random.default_rng(0)
        events, bold = scans.spoken(generator, 300), scans.noise(generator, 150, 24)
        vectors = generator.normal(size=(len(events), 4))
        bold[:, 0] += 3 * scans.standard(scans.responses(events, 150) @ vectors[:, 0])
        scans.write_events(tmp_path / "words.tsv", events)
        np.save(tmp_path / "bold.npy", bold.astype(np.float32))
        np.save(tmp_path / "rows.npy", vectors)
        return f"rows:{tmp_path}/rows.npy", tmp_path / "bold.npy", {"events": tmp_path / "words.tsv", "tr": 2}

    def participants():
        study = make_study()
        tables = [study.table().assign(reader=reader).iloc[number:] for number, reader in enumerate("abc")]
        options = {"modality": "eye-tracking", "participant_column": "reader"}
        return study.vectors, pd.concat(tables), options

    return {
        "words": lambda: table(200, 6, 3),
        "more inputs and outputs than rows": lambda: table(60, 70, 150),
        "voxels": lambda: table(120, 6, 1_001),
        "voxels with more inputs than rows": lambda: table(60, 70, 1_001),
        "running text": running_text,
        "time series": time_series,
        "participants": participants,
    }


CASES = pytest.mark.parametrize(
    "case",
    [
        *("words", "more inputs and outputs than rows", "voxels", "voxels with more inputs than rows"),
        *("running text", "time series", "participants"),
    ],
)


def evaluating(embeddings, source, options):
    return lambda **more: cognival.evaluate(embeddings, source, layers=[], num_baselines=1, **options, **more)


def assert_agree(cpu, gpu):
    assert not any(row.get("problem") for row in gpu)
    for kind, difference in differences(cpu, gpu).items():
        assert difference <= TOLERANCES[kind], kind


@CASES
def test_the_stand_in_does_the_work_and_agrees(case, cases, stand_in):
    evaluate = evaluating(*cases[case]())
    cpu = evaluate(processes=1)
    with stand_in() as fake:
        gpu = evaluate(device="cuda")
    assert_agree(cpu, gpu)
    assert fake.calls["linalg_eigh"] > 5 and fake.calls["sparse_coo_tensor"]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@CASES
def test_a_real_gpu_agrees(case, cases):
    evaluate = evaluating(*cases[case]())
    assert_agree(evaluate(processes=1), evaluate(device="cuda"))


def test_a_full_gpu_halves_its_batches_and_then_says_so(make_study, stand_in):
    study = make_study()
    values = study.x[:, :1] + study.noise(100)
    source = study.table(**{f"v{number}": column for number, column in enumerate(values.T)})
    evaluate = evaluating(study.vectors, source, {"modality": "fmri", "baselines": False})
    cpu = evaluate(processes=1)
    with stand_in() as fake:
        fake.largest_product = 100_000
        assert_agree(cpu, evaluate(device="cuda"))
        assert fake.overflows
        fake.largest_product = 100
        assert "too little memory" in evaluate(device="cuda", force=True)[0]["problem"]


def test_each_gpu_gets_a_worker_unless_more_are_to_share_them(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setattr(runner.loky, "cpu_count", lambda: 8)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,7")
    assert runner.gpu_slots(None, None) == ["4", "5", "7"]
    assert runner.gpu_slots(2, 5) == ["4", "5", "4", "5", "4"]
