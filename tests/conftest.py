import io
import json
import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings

from cognival.session.home import Home
from cognival.shell.main import main

SHARED = Path(__file__).parents[2] / "shared" / "data"

# Models are downloaded once, not into each test's temporary home.
os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))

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


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    user = tmp_path_factory.mktemp("user")
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.setenv("COGNIVAL_HOME", str(user / ".cognival"))
    return Home.locate()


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
