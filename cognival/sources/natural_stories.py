"""This module corrects the table of mean reading times in Natural Stories, which is off by one word.

Its owners found the fault in 2025, and corrected only their table of single readers' times. In
processed_wordinfo.tsv, each word still has the times of the word after it.
"""

from dataclasses import replace

import numpy as np

from cognival.core.errors import CognivalError
from cognival.core.progress import remark, warn
from cognival.core.source import Source

SHA256 = "047d2a0b84eff99d90535d1517f7fa7d466b81fbd60e990f2f08caac04d8aa56"
"""The checksum of the owners' processed_wordinfo.tsv."""
WORDS = 10_256
MEAN = "meanItemRT"
MEASURES = (MEAN, "sdItemRT", "gmeanItemRT", "gsdItemRT", "nItem")
FIRST_WORDS = [
    ("If", 369.012),
    ("A", 405.837),
    ("It", 386.315),
    ("Once", 363.846),
    ("At", 391.479),
    ("This", 379.415),
    ("The", 402.438),
    ("The", 456.934),
    ("Tulip", 495.518),
    ("Tourette's", 522.818),
]
"""Each story's first word, with the mean time that it has in the faulty table and in any copy of it."""
SINGLE_WORD = ("bones?'", 1131.638)
"""A word that occurs once, so that its time is still there when repeated words have been averaged."""
ROUNDING = 0.006
"""A copy may have been saved with two decimals."""
CORRECTION = (
    "The published table of Natural Stories gives each word the reading times of the next. They are moved to "
    "their own words, which leaves each story's first word without a value."
)


def corrected_on_import(source: Source) -> Source:
    """Realign a source that was just read, if it is the faulty table."""
    if not _is_misaligned(source):
        return source
    if _is_excerpt(source):
        remark(
            f"{source.name} has reading times from processed_wordinfo.tsv of Natural Stories, which is off "
            "by one word. An excerpt is read as it is; reading-time_naturalstories has the corrected times.",
            warning=True,
        )
        return source
    source = _realigned(source)
    remark(CORRECTION)
    return source


def corrected_on_loading(source: Source) -> Source:
    """Realign a source that was stored before the fault was known, and say that its old results are wrong."""
    if not _is_misaligned(source) or _is_excerpt(source):
        return source
    source = _realigned(source)
    warn(
        f"{source.name} was imported with its reading times off by one word. They are corrected as it is "
        "read, but its earlier results are wrong: run them again. Importing it with force=True ends this "
        "warning."
    )
    return replace(source, notes=[*source.notes, CORRECTION])


def _is_misaligned(source: Source) -> bool:
    """Say whether a source holds the faulty table, or some of its stories."""
    if MEAN not in (*source.columns, *source.covariates):
        return False
    means = source.column(MEAN)
    if context := source.words.context:
        rows, marks = np.flatnonzero(np.equal(context.position, 0)), FIRST_WORDS
    else:
        rows, marks = np.arange(len(means)), [SINGLE_WORD]
    words = source.words.words
    return any(
        words[row] == word and abs(means[row] - time) < ROUNDING for row in rows for word, time in marks
    )


def _is_excerpt(source: Source) -> bool:
    """Say whether it is someone's own selection of rows, whose words need not be neighbours any more."""
    is_whole = source.about.get("sha256") == SHA256 or len(source.items) == WORDS
    return source.words.context is not None and not is_whole


def _realigned(source: Source) -> Source:
    """Give each word the times that the faulty table has at the word before it."""
    if not (context := source.words.context):
        raise CognivalError(
            f"{source.name} averages the words of a table of Natural Stories that is off by one word. "
            "Import the file with group-column=item, position-column=zone and force=True, which corrects it."
        )
    places = {place: row for row, place in enumerate(zip(context.text, context.position, strict=True))}
    before = np.array([places.get((text, at - 1), -1) for text, at in places])

    def corrected(name: str, column: np.ndarray) -> np.ndarray:
        return np.where(before < 0, np.nan, column[before]) if name in MEASURES else column

    return replace(
        source,
        values=np.column_stack(list(map(corrected, source.columns, source.values.T, strict=True))),
        covariates={name: corrected(name, column) for name, column in source.covariates.items()},
    )
