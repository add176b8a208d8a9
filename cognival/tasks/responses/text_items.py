"""Items that are all text, so that an embedding can answer them: each option by its cosine with the cue."""

import random
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from cognival.data.embedding import Embedding
from cognival.data.tables import Table, read_table
from cognival.errors import CognivalError
from cognival.progress import note
from cognival.tasks.cosines import phrase_vectors
from cognival.tasks.responses.choices import Answers, Proportions, Study
from cognival.tasks.responses.readers import filled_text
from cognival.tasks.responses.trials import Trials
from cognival.tasks.workspace import Data

CHILDREN_ASKED = {"kindergarten": 200, "first": 280, "third": 280, "fifth": 280}
"""The group sizes of Entwisle's norms, whose rare responses are not listed."""
MAX_CELLS = 100_000_000


@dataclass(frozen=True)
class TextItem:
    cue: str
    options: list[str]


def answer(embedding: Embedding, items: dict[str, TextItem], layer: int) -> Answers:
    """An item needs vectors for its cue and two options.

    Any other option gets the mean score of the rest, so that every embedding faces the same options.
    """
    places: dict[str, int] = {}
    options = np.full((len(items), max(len(item.options) for item in items.values())), -1)
    for row, item in zip(options, items.values(), strict=True):
        row[: len(item.options)] = [places.setdefault(text, len(places)) for text in item.options]
    cues = np.array([places.setdefault(item.cue, len(places)) for item in items.values()])
    vectors = phrase_vectors(embedding, [text.replace("_", " ") for text in places], layer)
    offered = options >= 0
    scores = np.full(options.shape, -np.inf)
    scores[offered] = vectors.cosines(cues[offered.nonzero()[0]], options[offered])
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


def association_study(data: Data, embeddings: list[Embedding], layer: int, pad_to: int) -> Study:
    """An item is one cue in one group of people. Its most frequent response counts as correct."""
    table = read_table(data.path, expect=["cue"])
    shares = _shares(table)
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
    return Study(data.name, data.name, human, answers, citation=data.citation)


def _shares(table: Table) -> dict[tuple[str, str], dict[str, float]]:
    """For each cue and group, the share of the group that gave each response."""
    named = table.column("cue"), table.column("response")
    cues, responses = ([text.replace("_", " ") for text in filled_text(table, column)] for column in named)
    groups = table.columns[max(map(table.columns.index, named)) + 1 :]
    groups = [group for group in groups if any(table.text(group))]
    sizes = {table.find(group): size for group, size in CHILDREN_ASKED.items()}
    if None in sizes:
        note(f"{table.origin}: shares are taken of each cue's total in {', '.join(groups)}.")
    shares = {}
    for group in groups:
        counts = table.numbers(group)
        if (counts < 0).any():
            raise CognivalError(f"{table.where(int((counts < 0).argmax()))}: {group} is negative.")
        listed: dict[str, dict[str, list[float]]] = {}
        for row in np.flatnonzero(~np.isnan(counts)).tolist():
            listed.setdefault(cues[row], {}).setdefault(responses[row], []).append(counts[row])
        for cue, rows in listed.items():
            total = sum(map(sum, rows.values()))
            if total and None not in sizes and group in sizes:
                # A repeated row is another group of that age, so both counts and sizes add up.
                shares[cue, group] = {word: sum(ns) / (len(ns) * sizes[group]) for word, ns in rows.items()}
            elif total:
                shares[cue, group] = {word: sum(ns) / total for word, ns in rows.items()}
    if not shares:
        raise CognivalError(f"{table.origin} needs a column of counts after cue and response.")
    return shares
