"""This module keeps a model's answers as they come, so that an interrupted task goes on where it stopped."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec

from cognival.core import progress
from cognival.core.errors import CognivalError
from cognival.core.files import digest, read_json, write_json


def resumable[Question](
    folder: Path,
    questions: Sequence[Question],
    answer: Callable[[list[Question]], Sequence[Any]],
    *,
    step: int,
    together: Callable[[Question], Hashable] = lambda question: None,
) -> list[Any]:
    """Return an answer, as JSON values, to each question. Only those that `folder` lacks are asked.

    The folder's name must stand for all else that decides an answer. Neighbours that are `together` are
    asked up to `step` at a time.
    """
    known: dict[str, Any] = {}
    for path in sorted(folder.glob("*.json")):
        with suppress(CognivalError):  # What a damaged file held is asked again.
            known |= read_json(path, dict[str, dict[str, Any]]).get("answers", {})
    keys = [digest(question) for question in questions]
    unasked = {key: question for key, question in zip(keys, questions, strict=True) if key not in known}
    with progress.bar("Asking the model", len(unasked)) as advance:
        for _, neighbours in groupby(unasked, lambda key: together(unasked[key])):
            run = list(neighbours)
            for some in (run[start : start + step] for start in range(0, len(run), step)):
                answers = dict(
                    zip(some, msgspec.to_builtins(answer([unasked[k] for k in some])), strict=True)
                )
                write_json(folder / f"{digest(some)}.json", {"answers": answers})
                known |= answers
                advance(len(some))
    return [known[key] for key in keys]
