import os
from pathlib import Path

import pytest
from hypothesis import settings

from cognival.session.home import Home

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
