"""This module finds which weights a name stands for, without importing torch or transformers."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from cognival.core.errors import CognivalError
from cognival.core.files import digest
from cognival.io.checksums import remembered_sha256
from cognival.models.language.references import training_step

if TYPE_CHECKING:
    from cognival.models.language.pairs import Pair

TOKENIZER_FILE = re.compile(r"tokenizer(_config)?\.json|vocab\.(json|txt)|.*\.model")
TRAINING_STATE = ("optimizer.", "scheduler.", "rng_state")
"""The files that only a trainer reads. An optimizer's is twice the size of the weights."""


@dataclass(frozen=True)
class Checkpoint:
    """A checkpoint is one fixed version of a model's files."""

    location: str
    """A name on the model hub, or an absolute path."""
    revision: str
    """The hub's commit, or a hash of the folder's content."""
    config_file: Path | None = None
    step: int | None = None
    """How far training had come, if the folder or the hub's revision is named after that."""
    pair: Pair | None = None
    """The model and tokenizer in memory that stand in for files."""

    @property
    def lacks_tokenizer(self) -> bool:
        """Say whether this is a folder without a tokenizer's files."""
        folder = Path(self.location)
        return folder.is_absolute() and not any(TOKENIZER_FILE.fullmatch(p.name) for p in folder.iterdir())


def locate(name: str, cache: Path) -> Checkpoint:
    """Find the checkpoint for a folder, `OWNER/MODEL` or `OWNER/MODEL@REVISION`."""
    if not name:
        raise CognivalError("A model's name or folder is missing, as in hf:openai-community/gpt2.")
    folder = Path(name).expanduser()
    if (folder / "config.json").is_file():
        folder = folder.resolve()
        step = training_step(folder.name, folder.parent.name)
        return Checkpoint(str(folder), _content_hash(folder, cache), folder / "config.json", step)
    if name.startswith((".", "/", "~")) or (folder.is_dir() and "/" in name):
        raise CognivalError(f"{folder} is not a model's folder: it has no config.json.")
    repository, _, revision = name.partition("@")
    config_file = _hub_file(repository, revision or None, "config.json")
    return Checkpoint(repository, config_file.parent.name, config_file, training_step(revision))


def locate_tokenizer(name: str, cache: Path) -> Checkpoint:
    """Find the files of a tokenizer, which need no model beside them."""
    name = name.removeprefix("hf:")
    folder = Path(name).expanduser()
    if folder.is_dir():
        found = Checkpoint(str(folder.resolve()), _content_hash(folder, cache))
        if found.lacks_tokenizer:
            raise CognivalError(f"tokenizer={name} names a folder that holds no tokenizer.")
        return found
    if name.startswith((".", "/", "~")):
        raise CognivalError(f"tokenizer= takes a folder or a name on the model hub. {folder} is no folder.")
    return _hub_tokenizer(name)


@lru_cache(maxsize=1)
def _hub_tokenizer(name: str) -> Checkpoint:
    """Ask the hub once for a tokenizer, however many checkpoints borrow it."""
    repository, _, revision = name.partition("@")
    file = _hub_file(repository, revision or None, "tokenizer_config.json")
    return Checkpoint(repository, file.parent.name)


def _hub_file(repository: str, revision: str | None, file: str) -> Path:
    """Download one of a model's files, which then lies in a folder named after the commit."""
    from huggingface_hub import hf_hub_download

    try:
        # Without a connection, this answers with the commit that was downloaded last.
        return Path(hf_hub_download(repository, file, revision=revision))
    except (OSError, ValueError) as error:
        raise CognivalError(_hub_refusal(repository, revision, file, error)) from None


def _hub_refusal(repository: str, revision: str | None, file: str, error: Exception) -> str:
    """Say why the hub did not give a model, and what to do."""
    from huggingface_hub import errors

    sign_in = "sign in with `hf auth login` or set HF_TOKEN"
    match error:
        case errors.GatedRepoError():
            return f"{repository} is gated. Ask for access on its page on the model hub, then {sign_in}."
        case errors.RepositoryNotFoundError():
            return (
                f"'{repository}' is no model folder, and the model hub has no public model of that name. "
                f"Check its spelling, as OWNER/MODEL. If it is private, {sign_in}."
            )
        case errors.RevisionNotFoundError():
            return (
                f"{repository} has no revision '{revision}'. After the @, give a branch, tag or commit "
                "from its page on the model hub."
            )
        case errors.LocalEntryNotFoundError():
            return (
                f"{repository} was not downloaded before, and the model hub did not give it "
                f"({first_line(error.__cause__ or error).rstrip('.')}). Try again, or give hf:FOLDER."
            )
        case errors.EntryNotFoundError():
            return f"{repository} has no {file}, so transformers cannot load it."
        case errors.HfHubHTTPError() if error.response.status_code == 401:
            return f"The model hub refused your access token. For {repository}, {sign_in} anew."
    return f"'{repository}' is no model folder, and the model hub did not give it: {first_line(error)}"


def _content_hash(folder: Path, cache: Path) -> str:
    files = [p for p in sorted(folder.iterdir()) if p.is_file() and not p.name.startswith(TRAINING_STATE)]
    return digest([(path.name, remembered_sha256(path, cache)) for path in files])


def first_line(error: BaseException) -> str:
    """Return the start of a library's message, for one of our own."""
    return str(error).strip().partition("\n")[0][:300] or type(error).__name__
