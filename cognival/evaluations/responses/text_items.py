"""This module has an embedding answer items of text, each option by its cosine with the cue."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np

from cognival.core.errors import CognivalError, listed
from cognival.core.names import counted
from cognival.core.progress import remark
from cognival.core.stimuli import word_type
from cognival.evaluations.cells import NO_TEXT
from cognival.evaluations.cosines import phrase_vectors
from cognival.evaluations.pair_columns import ROWS_SAMPLED, is_numeric
from cognival.evaluations.responses.choices import Answers, Proportions, Study
from cognival.evaluations.responses.trials import Trials
from cognival.evaluations.workspace import Data
from cognival.io import contents
from cognival.io.tables import UNNAMED, Table, read_table
from cognival.models.base import Model

CHILDREN_ASKED = {"kindergarten": 200, "first": 280, "third": 280, "fifth": 280}
"""The group sizes of Entwisle's norms, whose rare responses are not listed."""
MAX_CELLS = 100_000_000


@dataclass(frozen=True)
class TextItem:
    """This is a cue with its options, the right one first."""

    cue: str
    options: list[str]


def answer(embedding: Model, items: dict[str, TextItem], layer: int) -> Answers:
    """Answer each item that has vectors for its cue and two options.

    Any other option gets the mean score of the rest, so that every embedding faces the same options.
    """
    counts = np.array([len(item.options) for item in items.values()])
    all_options = [text for item in items.values() for text in item.options]
    places, texts = contents.number_distinct(all_options + [item.cue for item in items.values()])
    options, cues = np.split(places, [len(all_options)])
    vectors = phrase_vectors(embedding, [text.replace("_", " ") for text in texts], layer)
    offered = np.arange(counts.max()) < counts[:, None]
    scores = np.full(offered.shape, -np.inf)
    scores[offered] = vectors.cosines(cues.repeat(counts), options)
    kept = np.isfinite(scores).sum(axis=1) >= 2
    if not kept.any():
        raise CognivalError(f"'{embedding.name}' has no vectors for the cue and two options of any item.")
    scores = scores[kept]
    unknown = np.isnan(scores)
    scores = np.where(unknown, scores.mean(axis=1, where=np.isfinite(scores), keepdims=True), scores)
    extras = {"option_coverage": 1 - float(unknown.sum() / offered[kept].sum())} | vectors.method
    names = [name for name, is_kept in zip(items, kept, strict=True) if is_kept]
    return Answers(embedding.name, names, scores, vectors.layer, extras)


def trial_items(trials: Trials) -> dict[str, TextItem]:
    cues = zip(trials.column("item_uid"), trials.column("item", "prompt", "cue", "text1"), strict=True)
    first = dict(reversed(list(cues)))
    if not trials.options:
        raise CognivalError(f"No trial of {trials.table.origin} has a response.")
    return {item: TextItem(first[item], options) for item, options in trials.options.items()}


def association_study(
    data: Data, embeddings: Sequence[Model], layer: int, pad_to: int, count_columns: list[str] | None = None
) -> Study:
    """Make an item of each cue in each group of people. Its commonest response counts as correct."""
    table = read_table(data.path, expect=["cue"])
    shares = _shares(table, count_columns)
    width = max(pad_to, *(len(responses) for responses in shares.values()))
    if width * len(shares) > MAX_CELLS:
        raise CognivalError(f"{data.path}: items times options exceed the limit of {MAX_CELLS:,}.")
    given: dict[str, set[str]] = {}
    for (cue, _), responses in shares.items():
        given.setdefault(cue, {cue}).update(responses)
    vocabulary = sorted(set().union(*given.values()))
    random.Random(0).shuffle(vocabulary)
    items, values = {}, np.zeros((len(shares), width))
    for row, ((cue, group), responses) in zip(values, shares.items(), strict=True):
        ranked = sorted(responses, key=lambda response: (-responses[response], response))
        row[: len(ranked)] = [responses[response] for response in ranked]
        start = random.Random(cue).randrange(len(vocabulary))
        others = (vocabulary[at] for at in chain(range(start, len(vocabulary)), range(start)))
        padding = islice((word for word in others if word not in given[cue]), max(0, pad_to - len(ranked)))
        items[f"{cue} ({group})"] = TextItem(cue, [*ranked, *padding])
    values = values[:, : max(len(item.options) for item in items.values())]
    human = Proportions(list(items), [group for _, group in shares], values, [cue for cue, _ in shares])
    answers = [answer(embedding, items, layer) for embedding in embeddings]
    options = [item.options for item in items.values()]
    return Study(data.name, data.name, human, answers, citation=data.citation, options=options)


def _shares(table: Table, groups: list[str] | None) -> dict[tuple[str, str], dict[str, float]]:
    """Work out, for each cue and group, the share of the group that gave each response."""
    named = table.column("cue"), table.column("response")
    cues, responses = (_one_spelling(table.filled_text(column)) for column in named)
    sizes = {}
    if all(map(table.find, CHILDREN_ASKED)):
        sizes = {table.column(group): size for group, size in CHILDREN_ASKED.items()}
    chosen = list(map(table.column, groups or [])) or list(sizes)
    columns = chosen or [_count_column(table, named)]
    if not chosen and contents.repeated_rows(*map(contents.numbered, (cues, responses))) > len(table) / 10:
        raise CognivalError(
            f"{table.origin} has many rows with the same cue and response, so {columns[0]} may be no count. "
            "If it is one, name it with count-columns=. If each row is one answer, add a column of ones."
        )
    unanswered = np.isin(responses, NO_TEXT)
    if (lacking := unanswered | np.isnan(np.stack(list(map(table.numbers, columns)))).all(0)).any():
        where = f"{Path(table.origin).name}, {table.place(int(lacking.argmax()))}"
        rows_left_out = counted(int(lacking.sum()), "such row")
        remark(f"{where}: no response or no count. Left out: {rows_left_out}.", warning=True)
    shares = {}
    for group in columns:
        counts = table.numbers(group)
        if (counts < 0).any():
            raise CognivalError(f"{table.where(int((counts < 0).argmax()))}: {group} is negative.")
        listed: dict[str, dict[str, list[float]]] = {}
        for row in np.flatnonzero((counts > 0) & ~unanswered).tolist():
            listed.setdefault(cues[row], {}).setdefault(responses[row], []).append(counts[row])
        for cue, rows in listed.items():
            total = sum(map(sum, rows.values()))
            # In Entwisle's norms a repeated row is another group of that age, so their sizes add up too.
            shares[cue, group] = {
                word: sum(ns) / (len(ns) * sizes[group] if group in sizes else total)
                for word, ns in rows.items()
            }
    if not shares:
        raise CognivalError(f"{table.origin} holds no count above 0.")
    return shares


def _one_spelling(cells: list[str]) -> list[str]:
    """Make `Dog`, `dog` and `dog.` one word, written as it first was."""
    first: dict[str, str] = {}
    spaced = {cell: cell.replace("_", " ") for cell in cells}
    spelling = {cell: first.setdefault(word_type(text), text) for cell, text in spaced.items()}
    return [spelling[cell] for cell in cells]


def _count_column(table: Table, words: tuple[str, str]) -> str:
    """Find the one column of numbers that does not count the rows."""
    others = [column for column in table.columns if column not in words and not column.startswith(UNNAMED)]
    numeric = [column for column in others if is_numeric(table.text(column)[:ROWS_SAMPLED])]
    numeric = [column for column in numeric if not _counts_rows(table, column)]
    if len(numeric) != 1:
        raise CognivalError(
            f"{table.origin} has {len(numeric)} columns of numbers beside cue and response. "
            f"Name those that hold counts with count-columns=. "
            f"Its others are: {listed(others) or 'none'}."
        )
    return numeric[0]


def _counts_rows(table: Table, column: str) -> bool:
    return len(table) >= contents.FEWEST_ROWS and contents.is_counter(table.numbers(column))
