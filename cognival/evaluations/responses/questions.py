"""This module turns the items of LEVANTE's manifest into questions, with their pictures."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from string import ascii_uppercase

from cognival.evaluations.responses.manifest import ManifestItem

OPTION_PLACE = re.compile(r"<(option|image)(\d+)>")
LETTERED_OPTION = re.compile(r"(?:; *| +|^)([A-Z]): *(<(?:option|image)\d+>)")
PICTURE_PLACE, PHRASE_PLACE = "<prompt_image>", "<prompt_phrase>"


class Unanswerable(Exception):
    """An item cannot be put to a model. The message completes the words `items that`."""


@dataclass(frozen=True)
class PosedItem:
    """This is an item as a model gets it. Each option is a text or a picture, and the answer is first."""

    uid: str
    prompt: str
    phrase: str
    picture: Path | None
    options: list[str] | list[Path]

    @property
    def pictures(self) -> list[Path]:
        """List the files of all its pictures."""
        return [part for part in (self.picture, *self.options) if isinstance(part, Path)]

    @property
    def texts(self) -> list[str]:
        """List its options, unless they are pictures."""
        return [option for option in self.options if isinstance(option, str)]

    def with_option_lines(self) -> PosedItem:
        """Give each lettered option a line of its own, and end with the request for a letter."""
        prompt, changes = LETTERED_OPTION.subn(r"\n\1. \2", self.prompt)
        return replace(self, prompt=f"{prompt}\nAnswer with the letter.") if changes else self

    def shown(self, order: list[int], mark: str) -> tuple[str, list[Path]]:
        """Fill the prompt with the options in this order. Return it, with `mark` for each of its pictures."""
        parts: dict[str, str | Path | None] = {PHRASE_PLACE: self.phrase, PICTURE_PLACE: self.picture}
        for number, option in enumerate(order, 1):
            parts[f"<option{number}>"] = parts[f"<image{number}>"] = self.options[option]
        filled = [parts.get(piece, piece) for piece in re.split(r"(<\w+>)", self.prompt)]
        text = "".join(piece if isinstance(piece, str) else mark for piece in filled)
        return text, [piece for piece in filled if isinstance(piece, Path)]


class Pictures:
    """This finds a picture by its file's name, with or without its ending, case and punctuation."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        files = sorted(path for path in folder.glob("[!.]*") if path.is_file())
        self._exact = {name: path for path in files for name in (path.stem, path.name)}
        self._loose = {_bare(path.stem): path for path in files}

    def find(self, name: str) -> Path:
        """Return the picture's file."""
        if path := self._exact.get(name) or self._loose.get(_bare(name)):
            return path
        raise Unanswerable(f"lack a picture in visual/{self.folder.name}")


def choice_of(item: ManifestItem, pictures: Pictures | None) -> PosedItem:
    """Make an item's question. `pictures` is None for a model that does not see."""
    if not (item.prompt and 2 <= len(item.options) <= len(ascii_uppercase)):
        raise Unanswerable("are no choice among options, or have no prompt")
    places = OPTION_PLACE.findall(item.prompt)
    kinds, numbers = {kind for kind, _ in places}, sorted(int(number) for _, number in places)
    has_phrase = item.phrase or PHRASE_PLACE not in item.prompt
    if len(kinds) != 1 or numbers != list(range(1, len(set(item.options)) + 1)) or not has_phrase:
        raise Unanswerable("have a prompt that does not fit their options")
    if len(numbers) != len(item.options):
        raise Unanswerable("list an option twice")
    if kinds == {"option"} and PICTURE_PLACE not in item.prompt:
        return PosedItem(item.uid, item.prompt, item.phrase, None, item.options)
    if pictures is None:
        raise Unanswerable("need a picture, which the model cannot see")
    picture = pictures.find(item.picture) if PICTURE_PLACE in item.prompt else None
    options = list(map(pictures.find, item.options)) if kinds == {"image"} else item.options
    return PosedItem(item.uid, item.prompt, item.phrase, picture, options)


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
