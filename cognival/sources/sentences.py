"""Recognises a table whose rows are sentences, and finds each one's passage and its place there."""

import re
from collections import Counter
from statistics import median

import numpy as np

from cognival.core.errors import CognivalError, listed
from cognival.core.options import NONE, SourceOptions
from cognival.core.progress import remark
from cognival.core.stimuli import strip_punctuation
from cognival.io.markup import as_shown
from cognival.io.tables import Table
from cognival.sources.columns import WORD_COLUMNS, Measures, is_participant, is_text, snake_case

FEWEST_WORDS = 4
"""A column whose cells are mostly shorter holds words or compounds, unless text-column= names it."""
SAMPLE = 200
NUMBERED = "_?(id|idx|index|nr|no|num|number|label|name)?"
PASSAGE = re.compile(rf"(passage|paragraph|story|text|article|doc|document){NUMBERED}")
PLACE = re.compile(rf"sent(ence)?{NUMBERED}|(sent(ence)?_)?(pos|position)(_in_\w+)?")
VAGUE = ("words", "stimulus")
"""These usual names for the words may, beside sentences, head a count or the names of files."""
COUNT = re.compile(r"((n|num|nr|number_of)_?)?(word|token)s|(word|token)_?count|stimulus")
CODE = re.compile(r"[\d_]|\w[./\\]\w")
"""What an identifier or the name of a file has, and a word does not."""


def sentence_column(table: Table, options: SourceOptions) -> str | None:
    """Find the column of sentences, if the table has no column of words beside it."""
    given = table.column(options["text_column"]) if "text_column" in options else None
    word = table.column(options["word_column"]) if "word_column" in options else table.find(*WORD_COLUMNS)
    if word:
        if word == given or (not given and _holds_sentences(table, word)):
            return word
        if (
            "word_column" in options
            or snake_case(word) not in VAGUE
            or (not given and _words_in(table, word))
        ):
            return None
    texts = [name for name in table.columns[:100] + table.columns[100:][-100:] if is_text(table, name)]
    found = [given] if given else [name for name in texts if _holds_sentences(table, name)]
    if not found or (word and any(_are_words_of(table, word, name) for name in found)):
        return None
    if len(found) > 1:
        raise CognivalError(
            f"{table.origin} has sentences in {listed(found)}, and no column named `word`. Name the column "
            "of words with word-column= or, if a row is a sentence, that of the sentences with text-column=."
        )
    labels = {found[0], *map(table.find, options.get("group_column", []))}
    others = [name for name in texts if name not in labels and not is_participant(name)]
    _refuse_words_beside(table, found[0], others, is_named=bool(given))
    return found[0]


def _refuse_words_beside(table: Table, sentence: str, columns: list[str], is_named: bool) -> None:
    """Raise if a row may as well be a word. Words that are not in a sentence that `is_named` cannot be."""
    sentences = len(set(table.text(sentence)))
    for name in columns:
        if _are_words_of(table, name, sentence) or (
            not is_named and 2 * len(_words_in(table, name)) > max(sentences, FEWEST_WORDS)
        ):
            raise CognivalError(
                f"{table.origin} has words in the column {name}, and sentences in {sentence}. If a row is a "
                f"word, add word-column={name}. If it is a sentence, add word-column={sentence}."
            )


def with_passages(table: Table, sentence: str, options: SourceOptions) -> SourceOptions:
    """Make the options that read each sentence as one unit, within its passage if a column names that."""
    if not all(cells := table.text(sentence)):  # A row without a sentence is dropped, so it says nothing.
        table = table.only(np.array(cells, object) != "")
    own = options.copy()
    own.pop("text_column", None)
    own["word_column"] = sentence
    others = [name for name in table.columns if name != sentence]
    if [name.lower() for name in own.get("group_column", [])] == [NONE]:
        del own["group_column"]
    elif "group_column" not in own:
        named = [name for name in others if PASSAGE.fullmatch(snake_case(name))]
        if passages := [name for name in named if _joins_sentences(table, name, sentence)]:
            # Paragraphs may be counted anew in each story, and the larger unit is the safer fold.
            own["group_column"] = [min(passages, key=lambda name: len(set(table.text(name))))]
            remark(
                f"  Inferred: {own['group_column'][0]} names each sentence's passage, which stays in "
                "one fold. "
                f"group-column={NONE} overrides this."
            )
    if "group_column" not in own:
        if "position_column" in own:
            raise CognivalError(
                f"{table.origin}: position-column= is a sentence's place in its passage, and no column names "
                f"the passages. Add group-column=, or give {own['position_column']} in controls= instead."
            )
    elif "position_column" not in own:
        groups = [table.column(name) for name in own["group_column"]]
        named = [name for name in others if PLACE.fullmatch(snake_case(name)) and name not in groups]
        if place := next((name for name in named if _orders(table, name, groups, sentence)), None):
            own["position_column"] = place
        remark(f"  A sentence's place in its passage is taken from {place or 'the order of the rows'}.")
    return own


def places_by_order(groups: list[str], sentences: list[str]) -> list[int]:
    """Number the distinct sentences of each passage from 1, as they first come."""
    counts: Counter[str] = Counter()
    places = {}
    for group, sentence in dict.fromkeys(zip(groups, sentences, strict=True)):
        counts[group] += 1
        places[group, sentence] = counts[group]
    return [places[pair] for pair in zip(groups, sentences, strict=True)]


def set_aside_counts(measures: Measures) -> None:
    """Take a sentence's number, and its number of words, out of the features, if any others remain."""
    names = [name for name in measures.features if COUNT.fullmatch(snake_case(name))]
    if len(names) < len(measures.features):
        measures.set_aside_features(dict.fromkeys(names, "sentence property"))


def _holds_sentences(table: Table, column: str) -> bool:
    cells = [cell for cell in table.text(column, SAMPLE) if cell]
    return bool(cells) and median(len(as_shown(cell).split()) for cell in cells) >= FEWEST_WORDS


def _words_in(table: Table, column: str) -> set[str]:
    """Give a column's distinct words, or none if it mostly holds numbers, identifiers or names of files."""
    cells = set(table.text(column)) - {""}
    words = {cell for cell in cells if not CODE.search(cell)}
    return words if 2 * len(words) > len(cells) else set()


def _are_words_of(table: Table, column: str, sentence: str) -> bool:
    """Say whether a column mostly holds words that stand in the sentence of their row."""
    pairs = set(zip(table.text(column), table.text(sentence), strict=True))
    return 2 * sum(_stands_in(word.lower(), text.lower()) for word, text in pairs) > len(pairs)


def _stands_in(word: str, text: str) -> bool:
    """Say whether a text has a word. A letter or two, as may name a condition, must stand alone there."""
    if len(word.split()) != 1 or word not in text:
        return False
    return len(word) > 2 or not word.isascii() or word in map(strip_punctuation, text.split())


def _joins_sentences(table: Table, column: str, sentence: str) -> bool:
    """Say whether a column puts different sentences under one label, and has several labels.

    An empty cell does not speak against it, and is refused when the rows are read.
    """
    pairs = set(zip(table.text(column), table.text(sentence), strict=True))
    labels = {label for label, _ in pairs}
    return len(labels - {""}) > 1 and len(labels) < len(pairs)


def _orders(table: Table, column: str, groups: list[str], sentence: str) -> bool:
    """Say whether a column, where it is filled, gives a passage's sentences different whole numbers."""
    rows = {row for row in zip(*map(table.text, [*groups, column, sentence]), strict=True) if row[-2]}
    are_whole = all(row[-2].removesuffix(".0").isdecimal() for row in rows)
    return are_whole and 0 < len({row[:-1] for row in rows}) == len(rows)
