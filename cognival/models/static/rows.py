"""Holds the rows that every reader hands on, and the checks that they all go through."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cognival.core.errors import CognivalError
from cognival.core.progress import remark
from cognival.io import contents
from cognival.io.numerals import as_numpy
from cognival.io.summaries import summary_rows
from cognival.models.static.checksums import row_checksums

MAX_DIMENSIONS = 65_536
MAX_ROWS = 30_000_000
MAX_LINE = 2**22
BLOCK = 2**22
"""The bytes that are read at a time."""
FEWEST_SHARING = 8
TOKEN_ADVICE = "If it has a row for each token of a text, give it as rows:FILE."


@dataclass(frozen=True)
class VectorRows:
    """These are some words, still as bytes, and their vectors."""

    words: pa.Array
    values: np.ndarray

    @classmethod
    def of(cls, words: Sequence[bytes | str | None] | pa.Array, values: np.ndarray) -> VectorRows:
        if not isinstance(words, pa.Array):
            encoded = [
                word.encode(errors="surrogatepass") if isinstance(word, str) else word for word in words
            ]
            words = pa.array(encoded, pa.large_binary())
        with np.errstate(over="ignore", invalid="ignore"):
            return cls(words.cast(pa.large_binary()), np.ascontiguousarray(values, "<f4"))


@dataclass(frozen=True)
class RowFacts:
    """These facts about each vector are all that is needed to judge its row, once it is on disk."""

    finite: np.ndarray
    zero: np.ndarray
    checksums: np.ndarray
    """Equal vectors have equal checksums."""
    is_dense: bool
    """Whether the vectors are like learnt ones. Among counts or sparse features, zeros and ties are data."""
    has_positions: bool
    first_columns: np.ndarray
    """A few dimensions of a table with a heading, which may have come with a row of totals."""

    @classmethod
    def of(cls, values: np.ndarray, has_positions: bool, has_heading: bool) -> RowFacts:
        """Gather the facts about a block of float32 vectors."""
        checksums = row_checksums(values)
        zero = checksums % 2**31 == 0  # The sign of -0.0 is the top bit.
        zero[zero] = ~values[zero].any(axis=1)
        finite = np.isfinite(values).all(axis=1)
        sample = values[np.flatnonzero(finite & ~zero)[:100]]
        is_dense = np.count_nonzero(sample != np.rint(sample)) >= 0.8 * sample.size
        # A few measures that are never negative, such as reading times, may well be zero together.
        is_dense &= values.shape[1] >= (3 if (sample < 0).any() or not sample.size else 20)
        first_columns = values[:, : 4 if has_heading else 0].copy()
        return cls(finite, zero, checksums, bool(is_dense), has_positions, first_columns)

    @classmethod
    def joined(cls, blocks: Sequence[RowFacts]) -> RowFacts:
        return cls(
            np.concatenate([block.finite for block in blocks]),
            np.concatenate([block.zero for block in blocks]),
            np.concatenate([block.checksums for block in blocks]),
            all(block.is_dense for block in blocks),
            blocks[0].has_positions,
            np.concatenate([block.first_columns for block in blocks]),
        )


def check_dimensions(origin: object, dimensions: int) -> None:
    if not 1 <= dimensions <= MAX_DIMENSIONS:
        raise CognivalError(
            f"{origin} has {dimensions:,} dimensions; the limits are 1 and {MAX_DIMENSIONS:,}."
        )


def usable_words(
    origin: object, words: pa.Array, facts: RowFacts, has_subwords: bool = False
) -> tuple[pa.Array, int]:
    """Return the words as text, null in the rows that cannot be used, and how many distinct words remain."""
    text = _decoded(words)
    dropped = {"a word that is not valid UTF-8": text.null_count - words.null_count}
    dropped["no word"] = words.null_count
    if pc.min(pc.binary_length(text)).as_py() == 0:
        named = pc.if_else(pc.equal(pc.binary_length(text), 0), None, text)
        dropped["no word"] += named.null_count - text.null_count
        text = named
    distinct = pc.count_distinct(text).as_py()
    if distinct < len(text) - text.null_count:
        _refuse_tokens(origin, text, facts)
    unusable = {"a value that is missing, NaN or infinite": ~facts.finite}
    # With subwords, a row is only part of its word's vector.
    if facts.is_dense and not has_subwords and not facts.zero.all():
        unusable["only zeros, as an unknown word gets"] = facts.zero
        unusable["one and the same vector, as unknown words get"] = _placeholders(facts)
    if facts.first_columns.shape[1] > 1 and facts.finite.all():
        summaries = summary_rows(facts.first_columns.T.astype(float))
        unusable["the total or mean of the others"] = np.isin(np.arange(len(text)), list(summaries))
    for cause, rows in unusable.items():
        if rows.any():
            whole = pc.if_else(pa.array(rows), None, text)
            dropped[f"{cause} (first: {text[int(rows.argmax())].as_py()!r})"] = (
                whole.null_count - text.null_count
            )
            text = whole
    if any(rows.any() for rows in unusable.values()):
        distinct = pc.count_distinct(text).as_py()
    dropped["a repeated word (the first vector is kept)"] = len(text) - text.null_count - distinct
    report = "; ".join(f"{count:,} with {cause}" for cause, count in dropped.items() if count)
    if not distinct:
        raise CognivalError(f"{origin} holds no usable vectors." + (f" Rows: {report}." if report else ""))
    if report:
        remark(f"{origin}: left out {len(text) - distinct:,} of {len(text):,} rows: {report}.", warning=True)
    return text, distinct


def _placeholders(facts: RowFacts) -> np.ndarray:
    """Find the rows with a vector that many words share, where the other words have their own."""
    checksums, counts = np.unique(facts.checksums[facts.finite & ~facts.zero], return_counts=True)
    if len(counts) < FEWEST_SHARING:
        return np.zeros(len(facts.zero), bool)
    second, most = np.partition(counts, -2)[-2:]
    return (facts.checksums == checksums[counts.argmax()]) & (most >= FEWEST_SHARING * second)


def _refuse_tokens(origin: object, words: pa.Array, facts: RowFacts) -> None:
    """Stop if words come again with other vectors, as often as they do in a text.

    A vocabulary has a few repeats too, or many after it was put in lower case, but never many of one word.
    """
    numbers = as_numpy(words.dictionary_encode(null_encoding="encode").indices).astype(int)
    usable = as_numpy(words.is_valid()) & facts.finite
    first = np.unique(contents.combined(numbers[usable], facts.checksums[usable]), return_index=True)[1]
    vectors = np.bincount(numbers[usable][first], minlength=1)
    later = int((vectors[vectors > 0] - 1).sum())
    is_like_text = later >= max(4, len(words) / 20) and vectors.max() >= max(4, len(words) / 200)
    if later and (facts.has_positions or is_like_text or later >= max(4, 0.45 * len(words))):
        word = words[int((numbers == vectors.argmax()).argmax())].as_py()
        raise CognivalError(
            f"{origin} has several vectors for a word ({vectors.max():,} for {word!r}), in {later:,} of its "
            f"{len(words):,} rows. An embedding has one for each word. {TOKEN_ADVICE}"
        )


def _decoded(words: pa.Array) -> pa.Array:
    try:
        return words.cast(pa.large_string())
    except pa.ArrowInvalid:
        return pa.array(map(utf8_or_none, words.to_pylist()), pa.large_string(), size=len(words))


def utf8_or_none(word: bytes | None) -> str | None:
    try:
        return None if word is None else word.decode()
    except UnicodeDecodeError:
        return None
