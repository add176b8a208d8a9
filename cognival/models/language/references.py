"""This module reads a language model's reference, such as `surprisal:untrained:hf:gpt2`."""

import glob
import math
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cognival.core.errors import CognivalError
from cognival.core.names import COLUMN
from cognival.io.downloads import is_address

MODEL_PREFIXES = ("hf:", "surprisal:", "entropy:", "untrained:")
PREFIXES = re.compile(r"^(?:[a-z]{2,}:)*")
"""What may stand before a path, as in `shuffled:hf:/models/mine`."""
MOST_PARTS = 50
STEP_NAMES = (r"(?:global_)?steps?[-_=]?(\d+)", r"(?:checkpoint|ckpt|iter|iteration|epoch)[-_=]?(\d+)")
"""How trainers name a checkpoint after its step. In `epoch=1-step=500`, the first of these counts."""


class Reference(NamedTuple):
    """A reference is a model's name or folder, after prefixes that say what is taken from it."""

    prefixes: tuple[str, ...]
    """Outermost first, each with its colon."""
    target: str

    @classmethod
    def parse(cls, text: str) -> Reference:
        prefixes: list[str] = []
        while text.startswith(MODEL_PREFIXES):
            prefix, _, text = text.partition(":")
            prefixes.append(f"{prefix}:")
        return cls(tuple(prefixes), text)

    def __str__(self) -> str:
        return "".join(self.prefixes) + self.target

    @property
    def may_name_an_embedding(self) -> bool:
        """Say whether the target can be another embedding's name. `hf:` or a folder rules that out."""
        return "hf:" not in self.prefixes and not Path(self.target, "config.json").is_file()


def training_step(name: str, parent: str = "") -> int | None:
    """Read the step from a name such as `gpt-checkpoint-500`, or from a parent named after it alone."""
    matches = [
        *(re.search(rf"(?<![a-z]){pattern}", name, re.I) for pattern in STEP_NAMES),
        re.fullmatch(r"(\d+)", name),
        *(re.fullmatch(pattern, parent, re.I) for pattern in STEP_NAMES),
    ]
    return next((int(match[1]) for match in matches if match), None)


def expand_checkpoints(reference: str) -> list[str]:
    """Turn `hf:run/checkpoint-*` into a reference for each folder, in order of step. Others stay as given."""
    prefixes = re.match(rf"(shuffled:)*({'|'.join(MODEL_PREFIXES)})+", reference)
    pattern = Path(reference[prefixes.end() :]).expanduser() if prefixes else None
    if not prefixes or not pattern or not glob.has_magic(str(pattern)) or pattern.exists():
        return [reference]
    configs = glob.glob(str(pattern / "config.json"))  # noqa: PTH207
    if not (folders := {Path(config).parent.resolve() for config in configs}):
        raise CognivalError(f"{pattern} matches no model's folder, which is one with a config.json.")

    def order(folder: Path) -> tuple[float, str]:
        step = training_step(folder.name, folder.parent.name)
        return math.inf if step is None else step, re.sub(r"\d+", lambda n: n[0].zfill(20), str(folder))

    return [f"{prefixes[0]}{folder}" for folder in sorted(folders, key=order)]


def existing_path(reference: str) -> Path | None:
    """Return the full path of what a reference names after its prefixes, if that file or folder exists."""
    target = PREFIXES.sub("", reference)
    # The text may be too long for a path, or name an unknown user.
    with suppress(OSError, RuntimeError, ValueError):
        if target and not reference.startswith(COLUMN) and (path := Path(target).expanduser()).exists():
            return path.resolve()
    return None


def split_joined(reference: str, is_name: Callable[[str], bool] = lambda text: False) -> list[str]:
    """Split `A+B` into its parts. A plus sign stays where it belongs to an address, a path or a name."""
    if "+" not in reference or is_address(reference):
        return [reference]

    def is_whole(text: str) -> bool:
        return is_name(PREFIXES.sub("", text)) or existing_path(text) is not None

    pieces, parts = reference.split("+"), []
    if len(pieces) > MOST_PARTS:
        raise CognivalError(f"At most {MOST_PARTS} predictors can be joined with +.")
    while pieces:
        count = next((n for n in range(len(pieces), 1, -1) if is_whole("+".join(pieces[:n]))), 1)
        parts.append("+".join(pieces[:count]))
        del pieces[:count]
    return parts if all(parts) else [reference]


def anchored(tokenizer: str) -> str:
    """Return a tokenizer's folder or hub name in a form that holds in any working directory."""
    return str(path) if (path := existing_path(tokenizer)) and path.is_dir() else tokenizer


def with_full_paths(reference: str) -> str:
    """Write the files and folders in a reference such as `rows:a.csv+lexical` so that they hold anywhere."""

    def in_full(part: str) -> str:
        is_plain_name = {":", ".", "/"}.isdisjoint(part)  # A column or an import may share it with a file.
        path = None if is_plain_name else existing_path(part)
        return part.removesuffix(PREFIXES.sub("", part)) + str(path) if path else part

    return "+".join(map(in_full, split_joined(reference)))
