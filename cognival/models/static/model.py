"""Defines the embedding that looks its words up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cognival.core.progress import remark
from cognival.core.stimuli import Stimuli, is_tokenised, strip_punctuation
from cognival.io.contents import number_distinct
from cognival.models.base import Model, Request, Vectors, sentence_means
from cognival.models.static.checksums import DamagedEmbedding, Matrix
from cognival.models.static.lookup import NOT_FOUND, Vocabulary, plain_spelling
from cognival.models.static.subwords import Subwords


@dataclass(eq=False)
class StaticEmbedding(Model):
    """A static embedding has one vector for each word of its vocabulary."""

    name: str = field()  # Without `field`, it would take the default of `Model`.
    vocabulary: Vocabulary
    matrix: Matrix
    about: dict[str, Any]
    subwords: Subwords | None = None
    notes: Sequence[str] = ()
    restore: Callable[[DamagedEmbedding], StaticEmbedding] | None = None
    """Makes the stored copy anew from its file if a row turns out damaged, or else raises that error."""

    def embed(self, words: Stimuli, request: Request) -> Vectors:
        """Look each word up. A sentence gets the mean of those of its words that have a vector."""
        if words.are_sentences:
            return self._averaged(words, request)
        try:
            return self._look_up(words, request)
        except DamagedEmbedding as damage:
            if not self.restore:
                raise
            intact = self.restore(damage)
        self.vocabulary, self.matrix, self.subwords = intact.vocabulary, intact.matrix, intact.subwords
        return self._look_up(words, request)

    def _averaged(self, sentences: Stimuli, request: Request) -> Vectors:
        words, sentence = sentences.split()
        vectors = self.embed(words, request)
        if lacking := int((~vectors.found).sum()):
            remark(
                f"{self.name} lacks {lacking:,} of the {len(words):,} words; a sentence is the others' mean."
            )
        values = vectors.values[0, vectors.found]
        means = sentence_means(values, np.array(sentence)[vectors.found], len(sentences))
        return Vectors(means[None].astype(np.float32), ~np.isnan(means[:, 0]), method={"pooling": "mean"})

    def _look_up(self, words: Stimuli, request: Request) -> Vectors:
        """Read each distinct word's row, and add its subwords if the model has them."""
        order, distinct = number_distinct(words.words)
        rows = self.vocabulary.rows(distinct, request.exact, strip=not is_tokenised(words))
        found = rows != NOT_FOUND
        # Should a missing word's row be used by mistake, NaN shows it where zeros would not.
        values = np.full((len(rows), self.matrix.shape[1]), np.nan, np.float32)
        values[found] = self.matrix[rows[found]]
        if self.subwords:
            for place, word in enumerate(distinct):
                if found[place]:
                    vector = self.subwords.vector(self.vocabulary.word(rows[place]), values[place])
                else:
                    spelling = word if request.exact else plain_spelling(strip_punctuation(word))
                    vector = self.subwords.vector(spelling, None)
                if vector is not None:
                    values[place], found[place] = vector, True
        return Vectors(values[None, order], found[order])

    def describe(self) -> dict[str, Any]:
        return self.about
