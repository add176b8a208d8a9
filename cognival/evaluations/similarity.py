"""This module asks whether cosines between words follow people's ratings of their similarity."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy.special import ndtr

from cognival.core import progress
from cognival.core.errors import CognivalError
from cognival.core.parameters import Help
from cognival.core.scores import Record, Scores
from cognival.core.stimuli import word_type
from cognival.evaluations.base import Benchmark, Question
from cognival.evaluations.cosines import Layer, word_vectors
from cognival.evaluations.credit import score_items, widen
from cognival.evaluations.pairs import MissingCodes, Pairs, RatingColumn, WordColumns, read_pairs
from cognival.evaluations.workspace import Data
from cognival.io.contents import numbered
from cognival.models.base import Model
from cognival.stats.ranks import centred_ranks, spearman_pseudo_values

MIN_PAIRS = 3


@dataclass(kw_only=True)
class WordSimilarity(Benchmark):
    """This benchmark correlates the cosines of word pairs with people's ratings.

    The score is Spearman's correlation over the pairs whose words both have a vector.
    """

    name = "similarity"

    pairs: Annotated[
        list[str], Help("Files of word, word and rating, or names such as simlex-999.", complete="paths")
    ]
    word_columns: WordColumns = None
    rating_column: RatingColumn = None
    missing: MissingCodes = None
    layer: Layer = -1

    def score(self, models: Sequence[Model]) -> list[Scores]:
        sets = []
        for data in self.workspace.all_data(self.pairs, self.name):
            with progress.recording() as notes:
                sets.append(
                    (data, read_pairs(data.path, self.rating_column, self.word_columns, self.missing), notes)
                )
        return [self._score(model, *read) for model in models for read in sets]

    def _score(self, model: Model, data: Data, pairs: Pairs, notes: list[str]) -> Scores:
        """Score one model on one set of pairs."""
        vectors = word_vectors(model, pairs.words, self.layer)
        question = self.question(data.name, pairs.words, pairs.first, pairs.second, pairs.ratings)
        result, record = score_pairs(question, model.name, pairs, vectors.cosines(pairs.first, pairs.second))
        result.layer, result.notes = vectors.layer, list(notes)
        result.extras |= {"citation": data.citation} | vectors.method
        return Scores(result, record)


def score_pairs(question: Question, system: str, pairs: Pairs, cosines: np.ndarray) -> Scores:
    """Score one system's cosines by Spearman's correlation. A pair whose cosine is NaN is not covered."""
    dataset = question.dataset
    covered, labels = np.flatnonzero(~np.isnan(cosines)), pairs.labels()
    cosines, ratings = cosines[covered], pairs.ratings[covered]
    if len(covered) < MIN_PAIRS:
        raise CognivalError(
            f"'{system}' has both words of {len(covered)} of the {len(labels):,} pairs in {dataset}. "
            f"A correlation needs at least {MIN_PAIRS}."
        )
    if not np.ptp(cosines) or not np.ptp(ratings):
        raise CognivalError(
            f"The pairs of {dataset} that '{system}' covers all have the same "
            f"{'rating' if np.ptp(cosines) else 'cosine'}, so there is no correlation."
        )
    first, second = pairs.first[covered], pairs.second[covered]
    types = numbered(map(word_type, pairs.words))
    chance = _by_chance(cosines, ratings, types[first] == types[second])
    result, record = score_items(
        question,
        system=system,
        metric="spearman",
        items=[labels[pair] for pair in covered.tolist()],
        credit=_credit(cosines, ratings, first, second),
        baseline_credit=chance,
        coverage=len(covered) / len(labels),
        extras={"pairs": len(covered), "unrated_pairs": pairs.unrated},
    )
    # A few pairs in perfect order have no jackknife spread, but chance orders them so quite often.
    z = ((result.score or 0) - chance) * np.sqrt(len(covered) - 1)
    result.p_value = max(result.p_value or 0, float(ndtr(-z)))
    return Scores(result, Record({**record.arrays, "ranked": np.stack([cosines, ratings])}, record.details))


def _by_chance(cosines: np.ndarray, ratings: np.ndarray, same: np.ndarray) -> float:
    """Return the correlation that unrelated vectors expect: 0, but for pairs of a word with itself."""
    if same.all() or not same.any():
        return 0.0
    a, b = centred_ranks(cosines), centred_ranks(ratings)
    return float((a[same].mean() - a[~same].mean()) * b[same].sum() / np.sqrt((a @ a) * (b @ b)))


def _credit(cosines: np.ndarray, ratings: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return pseudo-values that are spread to allow for pairs that share a word, and so err together."""
    credit = spearman_pseudo_values(cosines, ratings)
    deviations = credit - credit.mean()
    if not (independent := deviations @ deviations):
        return credit
    words = np.concatenate([first, second[first != second]])
    sums = np.bincount(words, np.concatenate([deviations, deviations[first != second]]))
    # Deviations from the sample's own mean understate a word that is in many of the pairs.
    others = np.maximum(len(credit) - np.bincount(words), 1) / len(credit)
    return widen(credit, np.sqrt(max(1, (sums**2 / others).sum() / independent - 1)))
