import io
import json
import os
import signal
import sys
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings

from cognival.home.directory import Home
from cognival.shell.main import main

SHARED = Path(__file__).parents[2] / "shared" / "data"

# Models are downloaded once, not into each test's temporary home.
os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))

# A background job ignores Ctrl-C, and the programs that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data, which is not part of the repository."""
    if not SHARED.is_dir():
        if os.environ.get("CI"):
            pytest.fail(f"CI needs the real data in {SHARED}")
        pytest.skip("needs the real data in ../shared/data")
    return SHARED


@pytest.fixture(scope="session")
def glove_file(shared):
    return shared / "glove" / "glove.6B.50d.subset.txt.gz"


@pytest.fixture(scope="session")
def planted_study(tmp_path_factory, shared, glove_file):
    """A folder of BIDS runs on the real Alice word times, in which two regions follow GloVe."""
    from benchmarks.scans import PlantedStudy
    from cognival import load_model

    folder = tmp_path_factory.mktemp("scan") / "alice"
    folder.mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COGNIVAL_HOME", str(folder.parent / "home"))
        PlantedStudy(load_model(glove_file)).write(folder)
    return folder


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    user = tmp_path_factory.mktemp("user")
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.setenv("COGNIVAL_HOME", str(user / ".cognival"))
    return Home.locate()


@pytest.fixture
def gpu(monkeypatch):
    """Gives a context in which a stand-in is the GPU."""
    import torch

    from cognival.models.language import loading
    from tests.fake_gpu import FakeGpu

    @contextmanager
    def installed(room=None, free=2**33):
        with monkeypatch.context() as patch, FakeGpu(room) as fake:
            patch.setattr(torch.cuda, "device_count", lambda: 1)
            patch.setattr(torch.cuda, "mem_get_info", lambda: (free, free))
            patch.setattr(torch.cuda, "memory_reserved", lambda: 0)
            patch.setattr(torch.cuda, "memory_allocated", lambda: 0)
            yield fake

    yield installed
    loading._in_memory.clear()


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture(scope="session")
def cli():
    """Run cognival in this process, without a terminal.

    `cli("list configs format=json")` pipes in one line or more; `cli(["list", "configs"])` passes arguments.
    """

    def run(command):
        argv, script = ([], command) if isinstance(command, str) else ([str(part) for part in command], "")
        out, err = io.StringIO(), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err), mock.patch.object(sys, "stdin", io.StringIO(script)):
            status = main(argv)
        return Outcome(status, out.getvalue(), err.getvalue())

    return run


TINY_MODELS = {
    "gpt2": (
        "distilbert/distilgpt2",
        "GPT2LMHeadModel",
        {"n_embd": 16, "n_layer": 3, "n_head": 2, "n_positions": 32},
    ),
    "bert": (
        "sentence-transformers/all-MiniLM-L6-v2",
        "BertForMaskedLM",
        {
            "hidden_size": 16,
            "num_hidden_layers": 3,
            "num_attention_heads": 2,
            "intermediate_size": 32,
            "max_position_embeddings": 32,
        },
    ),
    "t5": (
        "google-t5/t5-small",
        "T5ForConditionalGeneration",
        {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 3, "num_decoder_layers": 1, "num_heads": 2},
    ),
}


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """Makes the folder of a small random model with a real tokenizer: byte-level, WordPiece or unigram."""
    import torch
    import transformers

    made = {}

    def make(kind, **changes):
        if (key := (kind, *changes.items())) not in made:
            original, architecture, sizes = TINY_MODELS[kind]
            config = transformers.AutoConfig.from_pretrained(original, **sizes | changes)
            config.initializer_range = 0.3
            made[key] = tmp_path_factory.mktemp(kind)
            torch.manual_seed(0)
            getattr(transformers, architecture)(config).save_pretrained(made[key])
            transformers.AutoTokenizer.from_pretrained(original).save_pretrained(made[key])
        return made[key]

    return make
