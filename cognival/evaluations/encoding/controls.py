"""The controls: what a model must add to. They depend on the source and the options, never on the model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cognival.core.errors import CognivalError, listed
from cognival.core.options import StandardControls
from cognival.core.progress import remark
from cognival.core.stimuli import Stimuli
from cognival.evaluations.encoding.design import Design
from cognival.evaluations.encoding.scan_design import ScanDesign
from cognival.models.base import Model, Request, far_levels
from cognival.models.controls import lexical_features
from cognival.models.reading_order import ReadingOrder

FIRST_WORDS = 3
INNER_MARK = re.compile(r"\w[-'’‐–—./&]+\w")
MARK = re.compile(r"[^\w\s]")
LONGEST_SENTENCES = 50
"""Words. Where sentences are longer on average, their ends are not marked."""
ROWS_PER_CONTROL = 2
"""The controls are not penalised, so they need at least this many training rows each."""

Columns = dict[str, np.ndarray]
"""By name, a value or a row of values for each word."""


@dataclass(frozen=True)
class Controls:
    """Controls are a table of rows x columns, and the names of what it holds."""

    values: np.ndarray
    names: list[str]


def make_controls(design: Design, standard: StandardControls, lags: int, added: Columns) -> Controls:
    """Make the standard controls and the `added` ones, for each row's word and the `lags` words before it.

    A missing value costs no row: it is set to zero, and a column of its own marks it.
    """
    order = design.reading_order
    lexical, places = _lexical(order, standard), _places(design, standard)
    of_word = lexical | _named_apart(added, lexical | places)
    columns = {name: values[order.rows] for name, values in of_word.items()} | places
    for lag in range(1, lags + 1):
        columns |= _earlier(order, of_word, lag)
    if "comma" in lexical and not lags:
        columns |= _earlier(order, {name: of_word[name] for name in ("length", "frequency", "comma")}, 1)
    return _table(columns, len(order.rows))


def make_scan_controls(
    design: ScanDesign, standard: StandardControls, delays: Sequence[float], added: Columns
) -> Controls:
    """Make the controls of a time series: the word rate and a few properties of the words, at each delay.

    They are fewer than those of a table, since each is fitted once for every delay, on few independent rows.
    """
    order, columns = design.reading_order, {}
    if standard != "none":
        columns = {"word rate": np.ones(len(order.rows))} | _lexical(order, "basic")
    # In a transcript without punctuation they would describe only the start and the end of each run.
    if standard == "full" and order.ends_sentence.mean() > 1 / LONGEST_SENTENCES:
        columns |= {
            "log position": np.log1p(order.sentence_position),
            "last word of a sentence": order.ends_sentence,
        }
    of_words = _table(columns | _named_apart(added, columns), len(order.rows))
    return replace(of_words, values=design.delayed(of_words.values, delays))


def _named_apart(added: Columns, standard: Columns) -> Columns:
    """Rename a model that is called like a standard control, so that neither replaces the other."""
    return {f"model {name}" if name in standard else name: values for name, values in added.items()}


def _table(columns: Columns, rows: int) -> Controls:
    table = np.column_stack([np.empty((rows, 0)), *columns.values()]).astype(float)
    table -= far_levels(table)  # Or a missing value's zero would drown the rest of its column.
    missing = ~np.isfinite(table)
    marks = {mark.tobytes(): mark for mark in missing.T if mark.any()}
    return Controls(np.column_stack([np.where(missing, 0, table), *marks.values()]), list(columns))


def control_request(request: Request) -> Request:
    """Return what a control is asked: the same as the experiment's model, but always for its last layer."""
    return replace(request, layer=-1)


def control_values(name: str, model: Model, order: ReadingOrder, request: Request) -> np.ndarray:
    """Return what a model gives each word, as words x dimensions. Of several layers, it is the last."""
    vectors = model.embed(order.words, control_request(request))
    if not vectors.found.any():
        raise CognivalError(f"The control {name} has no value for any word of the source.")
    if lacking := int((~vectors.found[order.rows]).sum()):
        remark(f"The control {name} has no value for {lacking:,} rows, which a further control marks.")
    return np.where(vectors.found[:, None], vectors.values[-1], np.nan)


def column_of_all_words(values: np.ndarray, order: ReadingOrder) -> np.ndarray:
    """Spread a column of the source over all the words, with NaN for those that have no row."""
    spread = np.full(len(order.words), np.nan)
    spread[order.rows] = values
    return spread


def too_many(controls: Controls, added: list[str], training_rows: float) -> str | None:
    """Say why these controls cannot be fitted, if the user added more than the rows can bear."""
    count = controls.values.shape[1]
    if not added or count * ROWS_PER_CONTROL <= training_rows:
        return None
    return (
        f"with {listed(added)} there are {count:,} controls for {training_rows:,.0f} training rows, and each "
        f"needs {ROWS_PER_CONTROL}; compare A+B with B instead"
    )


def _lexical(order: ReadingOrder, standard: StandardControls) -> Columns:
    """Make the controls that describe a word, and that therefore spill over."""
    if standard == "none":
        return {}
    length, frequency = lexical_features(order.words).T
    columns = {"length": length, "frequency": frequency}
    if standard == "basic":
        return columns
    columns |= {
        "length²": length**2,
        "frequency²": frequency**2,
        "length × frequency": length * frequency,
        "log length": np.log(length.clip(1)),
    }
    if order.words.are_sentences:
        return columns | _of_sentences(order.words)
    columns |= {
        "capital": np.array([next(filter(str.isalnum, word), "").isupper() for word in order.words.words]),
        # Any tokenizer cuts "don't" into pieces, so even random weights know such words.
        "inner punctuation": np.array([bool(INNER_MARK.search(word)) for word in order.words.words]),
    }
    return columns | ({"comma": order.has_comma} if order.words.context else {})


def _of_sentences(sentences: Stimuli) -> Columns:
    """Count what a tokenizer shows of a sentence even to random weights: its words, capitals and marks."""
    return {
        "words": np.bincount(sentences.split()[1]),
        "capitals": np.array([sum(map(str.isupper, text)) for text in sentences.words]),
        "punctuation": np.array([len(MARK.findall(text)) for text in sentences.words]),
        "final full stop": np.array([text.endswith((".", "。")) for text in sentences.words]),
    }


def _places(design: Design, standard: StandardControls) -> Columns:
    """Make the controls that say where a row stands."""
    order, context = design.reading_order, design.source.words.context
    if standard == "none":
        return {}
    if not context:
        return {"position": np.arange(len(order.rows))} if design.source.story_order else {}
    # The start of a single unpunctuated text is in one fold, so the others could not learn it.
    if standard == "basic" or (design.drifts and not order.ends_sentence[:-1].any()):
        return {"position": np.array(context.position)}
    if order.words.are_sentences:
        place = np.array(context.position)
        return {"position": place, "log position": np.log1p(place), "first sentence": place == 0}
    position = order.sentence_position[order.rows]
    return {
        "position": position,
        "log position": np.log1p(position),
        **{f"word {place + 1} of a sentence": position == place for place in range(FIRST_WORDS)},
        "last word of a sentence": order.ends_sentence[order.rows],
    }


def _earlier(order: ReadingOrder, columns: Columns, lag: int) -> Columns:
    """Give each row the values of the word `lag` words before it, or NaN where there is none."""
    places, shifted = order.before(lag), {}
    for name, values in columns.items():
        own = shifted[f"{name} at lag {lag}"] = values[places].astype(float)
        own[places < 0] = np.nan
    return shifted
