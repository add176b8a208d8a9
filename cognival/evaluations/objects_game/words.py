"""This module makes a game of word vectors, and measures what messages for unseen words reveal."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cognival.core.errors import CognivalError
from cognival.core.stimuli import word_type
from cognival.evaluations.cosines import WordVectors, word_vectors
from cognival.evaluations.objects_game.lineups import Game, Split, check_cells, split_sizes
from cognival.evaluations.objects_game.options import GameOptions
from cognival.evaluations.pairs import Pairs
from cognival.io.text import decode
from cognival.models.base import Model
from cognival.stats.groups import label_ids
from cognival.stats.ranks import spearman

COMMON_WORDS = 5_000
WORDS_COMPARED = 500
"""Distances are compared among at most this many test words, since pairs grow with the square."""


@dataclass(frozen=True)
class WordGame:
    """This is a game whose objects are words."""

    game: Game
    words: list[str]
    """One for each object. The words of `pairs` come first, in their order."""
    vectors: WordVectors
    test_words: np.ndarray
    coverage: float
    pairs: Pairs | None

    def structure(self, messages: np.ndarray) -> dict[str, float | None]:
        """Measure, from each object's message, whether alike words get alike messages."""
        sample = np.random.default_rng(0).permutation(self.test_words)[:WORDS_COMPARED]
        first, second = (sample[side] for side in np.triu_indices(len(sample), 1))
        distances = edit_distances(messages[first], messages[second])
        measures = {"topographic_similarity": spearman(distances, -self.vectors.cosines(first, second))}
        if pairs := self.pairs:
            known = self.vectors.found[pairs.first] & self.vectors.found[pairs.second]
            distances = edit_distances(messages[pairs.first[known]], messages[pairs.second[known]])
            measures["human_similarity"] = spearman(-distances, pairs.ratings[known])
        return measures


def read_words(path: Path | None) -> list[str]:
    """Read a word from each line, or take the commonest English ones."""
    if path is None:
        from wordfreq import top_n_list

        return top_n_list("en", COMMON_WORDS)
    if not path.is_file():
        raise CognivalError(f"There is no word list at {path}.")
    return list(filter(None, map(str.strip, decode(path.read_bytes(), path).splitlines())))


def word_game(
    name: str, embedding: Model, listed: list[str], pairs: Pairs | None, layer: int, options: GameOptions
) -> WordGame:
    """Make a game in which spelling alone decides a word's split. Rated words are all test words."""
    rated = pairs.words if pairs else []
    held_out = set(map(word_type, rated))
    words = [*rated, *(word for word in listed if word_type(word) not in held_out)]
    types = list(map(word_type, words))
    vectors = word_vectors(embedding, words, layer)
    distinct = np.zeros(len(words), bool)
    distinct[np.unique(types, return_index=True)[1]] = True
    tenth = label_ids(types) % 10
    test = np.arange(len(words)) < len(rated) if pairs else tenth >= 8
    members = {"train": ~test & (tenth > 0), "valid": ~test & (tenth == 0), "test": test}
    pools = {split: np.flatnonzero(member & distinct & vectors.found) for split, member in members.items()}
    width = options.n_distractors + 1
    if min(map(len, pools.values())) < width:
        counts = ", ".join(f"{len(pool)} {split}" for split, pool in pools.items())
        raise CognivalError(
            f"'{embedding.name}' has vectors for {counts} words, but each split needs {width}. "
            "List more of its words in a file, one a line, and give it as words=."
        )
    sizes = split_sizes(options)
    # Only the test line-ups are held as vectors; the others stay numbers of words.
    check_cells((sum(sizes.values()) + sizes["test"] * vectors.values.shape[1]) * width)
    generator = np.random.default_rng(options.data_seed)
    splits = {
        split: Split(
            pools[split][_draw(generator, len(pools[split]), size, width)], generator.choice(width, size)
        )
        for split, size in sizes.items()
    }
    training = vectors.values[pools["train"]].astype(float)
    spread = training.std(axis=0)
    objects = (vectors.values - training.mean(axis=0)) / np.where(spread > 0, spread, np.inf)
    game = Game(name, objects.astype(np.float32), splits, [-1] * objects.shape[1])
    return WordGame(
        game, words, vectors, pools["test"], len(pools["test"]) / int((test & distinct).sum()), pairs
    )


def _draw(generator: np.random.Generator, words: int, size: int, width: int) -> np.ndarray:
    """Draw line-ups of different words, by Floyd's algorithm for all of them at once."""
    lineups = np.empty((size, width), np.int64)
    for place, highest in enumerate(range(words - width, words)):
        drawn = generator.integers(highest + 1, size=size)
        lineups[:, place] = np.where((lineups[:, :place] == drawn[:, None]).any(axis=1), highest, drawn)
    return generator.permuted(lineups, axis=1)


def edit_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Compute Levenshtein's distance, row by row, between messages that end in zeros."""
    lengths = np.count_nonzero(first, axis=1)
    steps = np.arange(second.shape[1] + 1, dtype=np.int16)
    costs = np.tile(steps, (len(first), 1))
    for place in range(lengths.max(initial=0)):
        after = costs + 1
        differs = first[:, place, None] != second
        replaced = costs[:, :-1] + differs
        after[:, 1:] = np.minimum(after[:, 1:], replaced)
        after = np.minimum.accumulate(after - steps, axis=1) + steps
        costs = np.where((place < lengths)[:, None], after, costs)
    return costs[np.arange(len(first)), np.count_nonzero(second, axis=1)]
