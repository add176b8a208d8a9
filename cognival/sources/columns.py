"""Tells by its name which column is the word, an identifier, a word's property or a measure."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from cognival.core.errors import CognivalError, listed
from cognival.core.options import JOINT_MODALITIES, SourceOptions
from cognival.io.delimited import NUMBER
from cognival.io.tables import UNNAMED, Table, TextColumn
from cognival.io.threads import by_blocks

MAX_VALUE = 1e30
BRAIN = ("fmri", "eeg", "meg")
IDENTIFIERS = "identifier"
COUNTER, CLOCK, CONSTANT, CATEGORIES = "counter", "clock", "constant", "labelled categories"
NO_SIGNAL, SUMMARY = "whole numbers among signals", "summary of the other columns"
DOUBTFUL = (COUNTER, CLOCK, CONSTANT, CATEGORIES, NO_SIGNAL, SUMMARY)
"""Reasons to set aside a column whose name gave no hint of it."""
EYELINK_WORD = "IA_LABEL"
EYELINK_PARTICIPANT = "RECORDING_SESSION_LABEL"
WORD_COLUMNS = (EYELINK_WORD, "word", "ia", "token", "words", "wordform", "stimulus")
ROW_NUMBERS = ("X", "X.1", "...1", "V1", "#")
"""What R and spreadsheets call a column that counts the rows."""

DIGITS_ALIKE = str.maketrans("123456789", "0" * 9)
"""No pattern here tells one digit from another, so thousands of numbered voxels are judged as a few names."""
WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")

# These match a whole name, as `snake_case` writes it.
UNITS = "sent(ence)?|word|token|item|trial|text|story|doc|para(graph)?|part|speech|article|page|line|ia|row"
PEOPLE = "sub|subj|subject|participant|pp|reader|worker"
PARTICIPANT = re.compile(rf"({PEOPLE})_?(id|nr|no|number)?")
REPETITION = re.compile(rf"({PEOPLE}|{UNITS}|list|block|session|run)_?(id|idx|index|nr|no|num|number)?")
IDENTIFIER = re.compile(
    rf"(.*_)?(ids?|idx|index|ind|batch)(_.*)?|(.*_)?({UNITS}|{PEOPLE})_?(id|num|number|nr|no|pos|position|order)"
    rf"(_.*)?|{UNITS}|{PEOPLE}|no|nr|zone|pos|position|order|list|block|session|run|group|cond|condition"
    r"|context_length|age|n|n_(item|obs|subjects|participants|readers)|unnamed_\d+"
)
TIME_STAMP = re.compile(r"(.*_)?(onset|offset|time_?stamp|start_time|end_time)")
COORDINATE = re.compile(
    r".+_[xy]|[xy]_?(pos|position|coord|min|max|start|end|\d)|(.*_)?(left|right|top|bottom)"
)
WORD_PROPERTY = re.compile(
    r"((prev|next|log|l)\d*_?|word_?|w|lemma_|lexical_|unigram_|corpus_)*"
    r"(freq(uency)?|len(gth)?|ent(ropy)?|n_?(chars?|letters))(_(?!band|power).*|\d+)?"
    r"|(.*_)?(wordfreq|zipf|subtlex|surp(risal)?|cloze|predictability)(_.*)?"
)
EYELINK_OTHER = re.compile(r"ia_(area|.*_fix_ia|.*(fixation|saccade|run)_time)|(?!ia_).*")


@dataclass
class Measures:
    """These are the numeric columns of a table, and what became of the others."""

    features: list[str]
    covariates: list[str]
    values: np.ndarray
    """The features and then the covariates, a row for each column."""
    set_aside: dict[str, list[str]] = field(default_factory=dict)
    """Columns that are not features, by reason."""

    @property
    def feature_values(self) -> np.ndarray:
        return self.values[: len(self.features)]

    def set_aside_features(self, reasons: Mapping[str, str]) -> None:
        """Make covariates of the features that have a reason here."""
        if moved := [name for name in self.features if name in reasons]:
            place = {name: at for at, name in enumerate(self.features + self.covariates)}
            self.features = [name for name in self.features if name not in reasons]
            self.covariates = moved + self.covariates
            self.values = self.values[[place[name] for name in self.features + self.covariates]]
            for name in moved:
                self.set_aside.setdefault(reasons[name], []).append(name)


def word_column(table: Table, given: str | None) -> str:
    """Find the column of words: the given one, one with a usual name, or the only one of text."""
    if given:
        return table.column(given)
    if named := table.find(*WORD_COLUMNS):
        return named if is_text(table, named) else _words_beside(table, named)
    if _names_are_values(table.columns):
        raise CognivalError(
            f"{table.origin} has no header. It needs a row of column names, such as `word`. "
            f"If {listed(table.columns, 4)} are its names, add word-column=."
        )
    texts = [name for name in table.columns[:1000] if holds_text(table, name)]
    texts = [name for name in texts if not is_participant(name)]
    if len(texts) == 1:
        return texts[0]
    raise CognivalError(
        f"{table.origin} has no column named `word`. Name the column of words with word-column=. "
        f"Its columns are: {listed(table.columns)}."
    )


def _words_beside(table: Table, numeric: str) -> str:
    """Find the words where a column such as `word` holds numbers, which may be positions or a flag."""
    texts = [name for name in table.columns[:1000] if is_text(table, name) and not is_participant(name)]
    distinct = table.codes(numeric).max()
    richer = [name for name in texts if table.codes(name).max() > distinct]
    if named := next((name for name in map(table.find, WORD_COLUMNS) if name in richer), None):
        return named
    if richer:
        raise CognivalError(
            f"{table.origin}: the column {numeric} holds numbers, and {listed(richer)} text. Name the "
            "column of words with word-column=."
        )
    return numeric


def read_measures(table: Table, taken: set[str], options: SourceOptions) -> Measures:
    """Read the numeric columns, apart from those `taken` for the words, texts and their identifiers."""
    chosen = list(dict.fromkeys(map(table.column, options.get("features", []))))
    if clash := taken.intersection(chosen):
        raise CognivalError(f"The column {min(clash)} identifies the rows, so it cannot be a feature too.")
    wanted = set(chosen)
    is_eyelink = bool(table.find(EYELINK_WORD)) and any(
        name.upper().startswith("IA_") for name in set(table.columns) - taken
    )
    known = table.known_numbers()
    numeric: list[str] = []
    read: dict[str, np.ndarray] = {}
    kinds: dict[str, list[str]] = {}

    def numbers(name: str) -> np.ndarray:
        return read[name] if name in read else table.numbers(name)

    for name in (name for name in table.columns if name not in taken):
        try:
            if name not in known:
                read[name] = table.numbers(name)
        except CognivalError as error:
            needed = not chosen and not isinstance(error, TextColumn)
            if name in wanted:
                raise
            if needed and _kind(name, lambda _: np.zeros(1), is_eyelink, options) == "measure":
                raise CognivalError(f"{error} Correct it, or leave the column out of features=.") from None
            kinds.setdefault("text", []).append(name)
            continue
        if name in read and np.isnan(read[name]).all():
            if name in wanted:
                raise CognivalError(f"{table.origin}: the column {name} has no values.")
            kinds.setdefault("empty", []).append(name)
            del read[name]
            continue
        numeric.append(name)
        if name not in wanted:
            kind = _kind(name, numbers, is_eyelink, options)
            is_category = kind == "measure" and table.is_labelled(name)
            kinds.setdefault(CATEGORIES if is_category else kind, []).append(name)
    features = chosen or kinds.pop("measure", []) or kinds.pop("word property", [])
    if not features:
        found = "; ".join(f"{kind}: {listed(names)}" for kind, names in kinds.items())
        raise CognivalError(
            f"{table.origin} has no column of measures beside the words"
            + (f" ({found}). Name them with features=." if found else ".")
        )
    if "measure" in kinds:
        kinds["not chosen"] = kinds.pop("measure")
    wanted = set(features)
    covariates = [name for name in numeric if name not in wanted and not name.startswith(UNNAMED)]
    measures = Measures(features, covariates, table.take_numbers(features + covariates, read), kinds)
    if any(by_blocks(_has_huge_value, measures.feature_values)):
        column = next(at for at, values in enumerate(measures.values) if _has_huge_value(values))
        row = int((np.abs(measures.values[column]) > MAX_VALUE).argmax())
        raise CognivalError(f"{table.where(row)}: {features[column]} is too large to be a measure.")
    return measures


def _has_huge_value(values: np.ndarray) -> bool:
    return bool((values > MAX_VALUE).any() or (values < -MAX_VALUE).any())


def is_joint(options: SourceOptions) -> bool:
    """Say whether the features are predicted together, as the user or else the modality has it."""
    return options.get("joint", options["modality"] in JOINT_MODALITIES)


def is_word_property(name: str) -> bool:
    return bool(WORD_PROPERTY.fullmatch(snake_case(name)))


def is_participant(name: str) -> bool:
    return bool(PARTICIPANT.fullmatch(snake_case(name)))


def is_repetition(name: str) -> bool:
    """Say whether a column's name tells that its values are occasions of the same measurement."""
    return bool(REPETITION.fullmatch(snake_case(name)))


def participant_hint(table: Table) -> str | None:
    """Find a column whose name says that it holds participants."""
    return next(filter(is_participant, table.columns[:100]), None)


def _kind(name: str, numbers: Callable[[str], np.ndarray], is_eyelink: bool, options: SourceOptions) -> str:
    """Classify a column by name. An identifier must also be whole: `laterality_index` may be a measure."""
    if name.startswith(UNNAMED):
        return "unnamed"
    # Regions and electrodes have names such as IFG_left, and ratings such as Top.
    is_gaze = options["modality"] not in JOINT_MODALITIES
    may_identify, kind = _kind_by_name(name.translate(DIGITS_ALIKE), is_eyelink, is_gaze)
    if may_identify and not np.nan_to_num(numbers(name) % 1).any():
        return IDENTIFIERS
    return IDENTIFIERS if name in ROW_NUMBERS and _is_numbering(numbers(name)) else kind


@lru_cache(1000)
def _kind_by_name(name: str, is_eyelink: bool, is_gaze: bool) -> tuple[bool, str]:
    """Say whether a name may be an identifier's, and what kind of column it is otherwise."""
    snake = snake_case(name)
    if TIME_STAMP.fullmatch(snake) or (is_gaze and COORDINATE.fullmatch(snake)):
        kind = "coordinate"
    elif WORD_PROPERTY.fullmatch(snake) and not snake.startswith("ia_"):
        kind = "word property"
    else:
        kind = "other" if is_eyelink and EYELINK_OTHER.fullmatch(snake) else "measure"
    return bool(IDENTIFIER.fullmatch(snake)), kind


def _is_numbering(values: np.ndarray) -> bool:
    return np.array_equal(np.sort(values), values.min() + np.arange(len(values)))


def _names_are_values(names: list[str]) -> bool:
    """Say whether the header is data. Numbers are names if they count up, or the words have none."""
    numbers = list(filter(NUMBER.fullmatch, names))
    counting = list(map(str, range(len(numbers) + 1)))
    if names[0].startswith(UNNAMED) or (len(numbers) > 1 and numbers in (counting[:-1], counting[1:])):
        return False
    return bool(numbers) and (numbers[-1] == names[-1] or 2 * len(numbers) >= len(names) - 1)


def snake_case(name: str) -> str:
    return WORD_BREAK.sub("_", name).strip("_").lower()


def holds_text(table: Table, name: str) -> bool:
    try:
        table.numbers(name)
    except TextColumn:
        return True
    return table.is_labelled(name)


def is_text(table: Table, name: str) -> bool:
    try:
        return holds_text(table, name)
    except CognivalError:  # A faulty number matters only if its column is used.
        return False
