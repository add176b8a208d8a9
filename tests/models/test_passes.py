"""One pass serves several predictors, and a killed one goes on."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cognival
from cognival.core import progress
from cognival.models.base import Request
from cognival.models.language import extraction, loading
from cognival.models.language.predictors import open_model
from tests.models.test_embeddings import running
from tests.models.test_families import with_tokenizer

WORDS = ["one", "red", "xylophonist", "ran", "far,", "dog"]


def texts(count=12):
    generator = np.random.default_rng(0)
    return [" ".join(generator.choice(WORDS, length)) for length in range(8, 8 + 3 * count, 3)]


def reading_times(count=6):
    rows = [(text, place, word) for text in texts(count) for place, word in enumerate(text.split())]
    table = pd.DataFrame(rows, columns=["text", "place", "word"])
    return table.assign(time=np.random.default_rng(0).normal(size=len(table)))


def evaluate(embeddings, **options):
    reading = {
        "modality": "eye-tracking",
        "word_column": "word",
        "text_column": "text",
        "position_column": "place",
    }
    quick = {"layers": [], "baselines": False, "processes": 1, "folds": 2}
    return cognival.evaluate(embeddings, reading_times(), **reading | quick | options)


@pytest.fixture
def work(monkeypatch):
    """Record each load of weights, and each batch that a model reads."""
    done = {"loads": [], "batches": []}
    load, serve = loading._trained, extraction._serve
    monkeypatch.setattr(loading, "_trained", lambda *a: done["loads"].append(a[0].location) or load(*a))
    monkeypatch.setattr(extraction, "_serve", lambda *a: done["batches"].append(a[1].tolist()) or serve(*a))
    loading._in_memory.clear()
    return done


def test_a_run_loads_each_model_once_in_any_order(tiny_model, work):
    gpt2, bert = tiny_model("gpt2"), tiny_model("bert")
    results = evaluate([f"hf:{gpt2}", f"hf:{bert}", f"surprisal:{gpt2}", f"shuffled:entropy:{gpt2}"], layer=1)
    assert len(results) == 4
    assert work["loads"] == [str(gpt2), str(bert)]


@pytest.mark.parametrize("pooling", ["mean", "first"])
def test_one_pass_gives_the_bits_of_separate_ones(pooling, tiny_model, work, home, tmp_path):
    folder = with_tokenizer(tiny_model("gpt2"), tmp_path / "model", add_bos_token=True)
    words = running(*texts())
    asked = [
        ("hf", Request(layer=1, pooling=pooling)),
        ("surprisal", Request()),
        ("surprisal", Request(word_boundary=False)),
        ("entropy", Request()),
    ]
    alone = [open_model(f"{kind}:{folder}", tmp_path).embed(words, request) for kind, request in asked]
    separate = work["batches"].copy()
    work["batches"].clear()
    models = [(open_model(f"{kind}:{folder}", home.cache), request) for kind, request in asked]
    for model, request in models:
        model.expect(words, request)
    for (model, request), wanted in zip(models, alone, strict=True):
        np.testing.assert_array_equal(model.embed(words, request).values, wanted.values)
    assert work["batches"] * 2 == separate


def test_hidden_states_that_serve_as_a_control_are_extracted_once(tiny_model, work, home):
    evaluate("lexical", controls=[f"hf:{tiny_model('gpt2', n_embd=2)}"], standard_controls="none", layer=1)
    assert len(list((home.cache / "models").glob("*.npy"))) == 1


def test_surprisal_stores_no_hidden_states(tiny_model, home):
    words = running(*texts(2))
    open_model(f"surprisal:{tiny_model('gpt2')}", home.cache).embed(words, Request())
    assert [np.load(path).shape for path in home.cache.rglob("*.npy")] == [(1, len(words), 3)]


KILLED = """
import os, pathlib, signal, sys
from cognival.models.language import extraction
from tests.models.test_passes import extract_both
serve, served = extraction._serve, []
def serve_and_die(*arguments):
    serve(*arguments)
    served.append(1)
    extraction.SAVING_SHARE = float("inf")
    extraction.SAVE_SECONDS = 0 if len(served) <= int(sys.argv[3]) else 1000
    if len(served) == int(sys.argv[3]) + 2:
        os.kill(os.getpid(), signal.SIGKILL)
extraction._serve = serve_and_die
extract_both(sys.argv[1], pathlib.Path(sys.argv[2]))
"""


def extract_both(folder, cache):
    words = running(*texts(40))
    models = [open_model(f"{kind}:{folder}", cache) for kind in ("hf", "surprisal")]
    for model in models:
        model.expect(words, Request())
    return [np.array(model.embed(words, Request()).values) for model in models]


def test_a_killed_extraction_goes_on_and_gives_the_same_bits(tiny_model, work, tmp_path):
    folder = with_tokenizer(tiny_model("gpt2"), tmp_path / "model", add_bos_token=True)
    wanted = extract_both(folder, tmp_path / "whole")
    batches = work["batches"].copy()
    # Two batches are written after the last record of progress.
    saved = len(batches) - 3
    assert saved > 0
    command = [sys.executable, "-c", KILLED, folder, tmp_path / "killed", str(saved)]
    assert subprocess.run(command, cwd=Path(__file__).parents[2], check=False).returncode == -signal.SIGKILL
    damaged = shutil.copytree(tmp_path / "killed", tmp_path / "damaged")
    for path in damaged.rglob("*.npy"):
        os.truncate(path, path.stat().st_size // 2)
    shown = []

    @contextmanager
    def display(description, total):
        shown.append(-total)
        yield shown.append

    for cache, repeated in [(tmp_path / "killed", batches[saved:]), (damaged, batches)]:
        work["batches"].clear()
        token = progress.display.set(display)
        resumed = extract_both(folder, cache)
        progress.display.reset(token)
        assert work["batches"] == repeated
        assert all(np.array_equal(*pair) for pair in zip(resumed, wanted, strict=True))
        assert not list(cache.rglob("*.draft"))
    assert len(shown) > len(batches) and sum(shown) == 0


def test_a_changed_byte_in_stored_vectors_makes_them_anew(tiny_model, home):
    model, words = cognival.load_model(f"hf:{tiny_model('gpt2')}"), cognival.Stimuli(["cat", "dog"])
    first = np.array(model.embed(words, Request()).values)
    (path,) = (home.cache / "models").glob("*.npy")
    content = bytearray(path.read_bytes())
    content[-3] ^= 1
    path.write_bytes(content)
    np.testing.assert_array_equal(model.embed(words, Request()).values, first)
