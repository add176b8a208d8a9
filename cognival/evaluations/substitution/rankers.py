"""This module holds the systems that need no masked model: chance, votes and cosines."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import numpy as np

from cognival.core import progress
from cognival.core.stimuli import Placement, Stimuli
from cognival.evaluations.cosines import WordVectors, phrase_vectors, word_vectors
from cognival.evaluations.substitution.metrics import THRESHOLDS, Gold
from cognival.evaluations.substitution.swords import Judgements, Proposals, Target
from cognival.evaluations.substitution.wordnet import inflect_like, lemmas, normal_form
from cognival.io.contents import number_distinct
from cognival.models.base import Model, Request

GENERATED = 50
TARGETS_AT_ONCE = 40


@dataclass(frozen=True)
class Output:
    """This is what one system gave, and how it was run."""

    proposals: Proposals
    layer: int | None = None
    method: dict[str, Any] = field(default_factory=dict)
    by_level: dict[str, Proposals] = field(default_factory=dict)
    """What people propose when they are asked for acceptable words, `a`, or conceivable ones, `c`."""

    def generated(self) -> Proposals:
        """Return the words that stand for the system in the setting of generation."""
        return self.by_level.get("a", self.proposals)


def random_ranker(benchmark: Judgements, seed: int) -> Output:
    draw = random.Random(seed).random
    return Output(
        {target.id: [(word, draw()) for word, _ in target.candidates] for target in benchmark.targets}
    )


def oracle(golds: Sequence[Gold]) -> Output:
    """Score each candidate by the very share of votes that it is judged by. More votes break a tie."""
    shares: Proposals = {}
    for gold in golds:
        forms = {word: gold.form(word) for word, _ in gold.target.candidates}
        by_votes = sorted(forms, key=lambda word: -gold.votes.get(forms[word], 0))
        shares[gold.target.id] = [(word, gold.ratios.get(forms[word], 0)) for word in by_votes]
    return _by_votes(shares)


def second_annotation(targets: Sequence[Target]) -> Output:
    """Score each candidate by its share of the votes of other people, as Swords does for its human row."""
    proposals: Proposals = {}
    for target in targets:
        sure = [
            (word, [label for label in labels if label != "UNSURE"]) for word, labels in target.candidates
        ]
        proposals[target.id] = [
            (word, fmean(label.startswith("TRUE") for label in labels)) for word, labels in sure if labels
        ]
    return _by_votes(proposals)


def _by_votes(shares: Proposals) -> Output:
    """Rank all candidates, and at each level propose those that reach its threshold."""
    by_level = {
        level: {key: [entry for entry in entries if entry[1] >= least] for key, entries in shares.items()}
        for level, least in THRESHOLDS.items()
    }
    return Output(shares, by_level=by_level)


def static_ranker(benchmark: Judgements, embedding: Model, layer: int) -> Output:
    """Score each candidate by its cosine with the target."""
    targets = benchmark.targets
    phrases = [
        phrase for target in targets for phrase in (target.word, *(word for word, _ in target.candidates))
    ]
    places, distinct = number_distinct(phrases)
    vectors = phrase_vectors(embedding, distinct, layer)
    return Output(_by_cosine(targets, vectors, places), vectors.layer, vectors.method)


def contextual_ranker(benchmark: Judgements, embedding: Model, request: Request) -> Output:
    """Read each candidate in the target's place. Vectors are stored in parts, so the work resumes."""
    proposals: Proposals = {}
    with progress.bar("Ranking candidates", len(benchmark.targets)) as advance:
        for start in range(0, len(benchmark.targets), TARGETS_AT_ONCE):
            targets = benchmark.targets[start : start + TARGETS_AT_ONCE]
            made = embedding.embed(_in_place(targets, benchmark.lemmatized), request)
            vectors = WordVectors(made.values[0], made.layers[0] if made.layers else None, made.method)
            proposals |= _by_cosine(targets, vectors, np.arange(len(made.found)))
            advance(len(targets))
    return Output(proposals, vectors.layer, vectors.method)


def _in_place(targets: Sequence[Target], inflect: bool) -> Stimuli:
    """Put each target, and then each of its candidates, into the context."""
    rows: list[tuple[Any, ...]] = []
    for target in targets:
        before, written = target.context[: target.offset], target.context[target.offset : target.end]
        lemma = target.lemma or normal_form(written.lower(), target.word_class)
        candidates = [word for word, _ in target.candidates]
        if inflect:
            candidates = [inflect_like(word, written, lemma, target.word_class) for word in candidates]
        for word in (written, *candidates):
            text = before + word + target.context[target.end :]
            rows.append((word, text, len(rows), len(before), len(before + word), len(before.split())))
    words, *columns = map(list, zip(*rows, strict=True))
    return Stimuli(words, context=Placement(*columns))


def _by_cosine(targets: Sequence[Target], vectors: WordVectors, places: np.ndarray) -> Proposals:
    """Rank by cosine, and last what has none. `places` has each target's row, then its candidates'."""
    sizes = np.array([1 + len(target.candidates) for target in targets])
    starts = sizes.cumsum() - sizes
    cosines = np.nan_to_num(vectors.cosines(places[starts].repeat(sizes), places), nan=-np.inf).tolist()
    proposals = {}
    for target, start in zip(targets, starts, strict=True):
        scored = [(word, cosines[start + place]) for place, (word, _) in enumerate(target.candidates, 1)]
        # Ties keep their order, and a benchmark may list its best candidates first.
        random.Random(target.id).shuffle(scored)
        proposals[target.id] = scored
    return proposals


def static_generator(benchmark: Judgements, embedding: Model, layer: int) -> Output:
    """Propose the nearest among WordNet's single words of the target's part of speech."""
    proposals: Proposals = {}
    for pos in sorted({target.word_class for target in benchmark.targets}):
        targets = [target for target in benchmark.targets if target.word_class == pos]
        pool = sorted(filter(str.isalpha, lemmas(pos)))
        vectors = word_vectors(embedding, [*pool, *(target.word for target in targets)], layer)
        known = np.flatnonzero(vectors.found[: len(pool)])
        units = vectors.values / np.where(vectors.found, np.linalg.norm(vectors.values, axis=1), 1)[:, None]
        choices = units[known]
        for row, target in enumerate(targets, len(pool)):
            if vectors.found[row]:
                cosines = choices @ units[row]
                nearest = np.argsort(-cosines, kind="stable")[: GENERATED + 1]
                scored = [(pool[known[place]], float(cosines[place])) for place in nearest]
                proposals[target.id] = [entry for entry in scored if entry[0] != target.word.lower()][
                    :GENERATED
                ]
    return Output(proposals, vectors.layer, vectors.method)
