"""This module puts each item to a model, by SugarCrepe's rule or by ConMe's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec
from PIL import Image

from cognival.core.errors import CognivalError
from cognival.evaluations.asking import naming_the_item, open_picture
from cognival.evaluations.forced_choice.items import CAPTION_QUESTION, Item
from cognival.io.downloads import file_sha256
from cognival.models.language.model import LanguageModel
from cognival.models.language.resuming import resumable

if TYPE_CHECKING:
    from cognival.models.language.answerer import Answerer

LETTERS = ("A", "B")
INSTRUCTION = "Answer with the option's letter from the given choices directly."
ANSWER_TOKENS = 10
ITEMS_AT_ONCE = 200
RULES = 2
"""Raise this when the same model would score otherwise, so that its stored answers are not used."""
LEAD_IN = re.compile(r"^\W*(?:(?:the\s+)?(?:correct\s+)?(?:answer|option)\b(?:\s+is)?\W*)*", re.I)

Form = Literal["letter", "caption", "cosine"]
SelectBy = Literal["loss_score", "generate"]


class Trial(msgspec.Struct, omit_defaults=True):
    """A trial is one showing of an item."""

    correct: bool
    correct_option: str | None = None
    prompt: str | None = None
    scores: tuple[float, float] | None = None
    """Of the true caption, then of the negative."""
    gen_text: str | None = None
    gave_letter: bool = True


@dataclass(frozen=True)
class Method:
    """A method says how items are shown, and what decides the choice."""

    form: Form
    select_by: SelectBy = "loss_score"
    beams: int = 1
    split_images: bool | None = None


def choose(
    model: LanguageModel, items: Sequence[Item], images: Path | None, method: Method
) -> list[list[Trial]]:
    """Return each item's trials. Answers are stored by the item's content, so the work resumes."""
    pictures = picture_hashes(items, images) if images else {}
    questions = [(pictures.get(i.filename, ""), i.question, i.caption, i.negative_caption) for i in items]
    by_question = dict(zip(questions, items, strict=True))

    def ask(some: list[Any]) -> list[list[Trial]]:
        asked = [by_question[question] for question in some]
        shown = [open_picture(images / asked[0].filename, asked[0].label)] if images else []
        return _trials(model, asked, shown, method)

    # Items of one image share its encoding, and those of like length share batches.
    ordered = sorted(by_question, key=lambda question: (question[0], len(question[2]), question))
    folder = model.answers_folder("forced-choice", RULES, method)
    answers = resumable(folder, ordered, ask, step=ITEMS_AT_ONCE, together=lambda question: question[0])
    trials = dict(zip(ordered, msgspec.convert(answers, list[list[Trial]]), strict=True))
    return [trials[question] for question in questions]


def picture_hashes(items: Sequence[Item], folder: Path) -> dict[str, str]:
    """Check that each item has its image, and return the images' checksums by name."""
    by_name = {item.filename: item for item in reversed(items)}
    for name, item in by_name.items():
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise CognivalError(f"Item {item.label}: its image {name} must be named from inside {folder}.")
    if missing := [item for item in items if not (folder / item.filename).is_file()]:
        raise CognivalError(
            f"Item {missing[0].label}: its image {missing[0].filename} is not in {folder}. "
            f"{len(missing):,} of {len(items):,} items lack their image."
        )
    return {name: file_sha256(folder / name) for name in by_name}


def _trials(
    model: LanguageModel, items: list[Item], images: list[Image.Image], method: Method
) -> list[list[Trial]]:
    """Ask the items of one image."""
    if method.form == "cosine":
        return _cosine_trials(model, items, images)
    answerer = model.answerer(method.split_images)
    if images and not answerer.sees:
        raise CognivalError(f"{model.name} reads no images. Leave out images= for a text-bias probe.")
    if method.form == "caption":
        return _caption_trials(answerer, items, images)
    shown = [(item, place) for item in items for place in (0, 1)]
    with naming_the_item([item.label for item, _ in shown]):
        trials = _letter_trials(answerer, shown, images, method)
    return [trials[start : start + 2] for start in range(0, len(trials), 2)]


def _cosine_trials(model: LanguageModel, items: list[Item], images: list[Image.Image]) -> list[list[Trial]]:
    """Score each caption by its cosine with the image. A tie is wrong."""
    from cognival.evaluations.dual import image_directions, text_directions

    with naming_the_item([item.label for item in items for _ in LETTERS]):
        texts = text_directions(model, [text for i in items for text in (i.caption, i.negative_caption)])
    pairs = (texts * image_directions(model, images)).sum(axis=1).reshape(-1, 2).tolist()
    return [[Trial(true > false, scores=(true, false))] for true, false in pairs]


def _options(item: Item, place: int = 0) -> tuple[str, str]:
    """Return the two texts, with the true one at `place`."""
    true, false = item.caption.strip(), item.negative_caption.strip()
    return (false, true) if place else (true, false)


def _caption_trials(answerer: Answerer, items: list[Item], images: list[Image.Image]) -> list[list[Trial]]:
    """Score each caption by the mean log-probability of its tokens."""
    blind = not images and not answerer.seq2seq
    prompts = ["" if blind and item.question == CAPTION_QUESTION else item.question for item in items]
    with naming_the_item([item.label for item in items]):
        sums, counts = answerer.log_likelihoods(prompts, [_options(item) for item in items], images)
    trials = []
    for prompt, (true, false) in zip(prompts, (sums / counts).tolist(), strict=True):
        if not images:  # SugarCrepe's rule for blind models: a tie is wrong.
            trials.append([Trial(true > false, None, prompt, (true, false))])
        else:
            trials.append([_by_score(place, prompt, true, false) for place in (0, 1)])
    return trials


def _letter_trials(
    answerer: Answerer, shown: list[tuple[Item, int]], images: list[Image.Image], method: Method
) -> list[Trial]:
    """Ask for the letter of each item, whose true caption is at the given place."""
    cue = " Answer:" if answerer.sees and not answerer.chats else ""
    prompts = [
        "{}\nA. {}\nB. {}\n{}".format(i.question, *_options(i, place), INSTRUCTION + cue)
        for i, place in shown
    ]
    if method.select_by == "generate":
        texts = answerer.write(prompts, ANSWER_TOKENS, images, method.beams)
        return [
            Trial(
                chosen_letter(text, _options(item, place)) == LETTERS[place],
                LETTERS[place],
                prompt,
                None,
                text,
            )
            for (item, place), prompt, text in zip(shown, prompts, texts, strict=True)
        ]
    scores, given = answerer.letter_scores(prompts, LETTERS, images)
    return [
        _by_score(place, prompt, both[place], both[1 - place], gave_letter)
        for (_, place), prompt, both, gave_letter in zip(
            shown, prompts, scores.tolist(), given.tolist(), strict=True
        )
    ]


def _by_score(place: int, prompt: str, true: float, false: float, gave_letter: bool = True) -> Trial:
    """Decide a trial by ConMe's rule, in which a tie goes to the option shown first."""
    return Trial(
        true > false or (true == false and place == 0),
        LETTERS[place],
        prompt,
        (true, false),
        None,
        gave_letter,
    )


def chosen_letter(text: str, options: Sequence[str]) -> str | None:
    """Find the option that a written answer means. `Answer: B` and `A red circle` are no A."""
    answer = LEAD_IN.sub("", text).strip().rstrip(".").casefold()
    if not re.match(r"[ab](?![\w ])", answer) and answer:
        quoted = [
            letter
            for letter, option in zip(LETTERS, options, strict=True)
            if option.casefold().startswith(answer)
        ]
        if quoted:
            return quoted[0] if len(quoted) == 1 else None
    named = re.match(r"b\b|a(?![\w ])|a (?:is|because)\b", answer)
    return named[0][0].upper() if named else None
