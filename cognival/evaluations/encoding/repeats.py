"""Finds the runs of a time series that repeat each other, in whole or in part."""

from collections.abc import Sequence

import numpy as np

from cognival.core.recordings import Scan
from cognival.io.contents import numbered

PHRASE = 5
"""Different stories hardly share this many words in a row."""
SHARED_PHRASES = 0.1
"""Two runs are of one story if this share of the shorter one's phrases is in both."""

Phrases = dict[tuple[str, ...], float]


def stories_of(scan: Scan, types: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Give each run the number of its story, from 0, and the seconds that put it on the story's clock."""
    of_word = np.array(scan.run_of_word)
    phrases = [_phrases(scan, types, np.flatnonzero(of_word == run)) for run in range(len(scan.runs))]
    stories, shifts = np.arange(len(phrases)), np.zeros(len(phrases))
    for later, own in enumerate(phrases):
        for earlier, other in enumerate(phrases[:later]):
            shared = own.keys() & other.keys()
            if stories[later] != stories[earlier] and len(shared) > SHARED_PHRASES * min(
                len(own), len(other)
            ):
                lead = np.median([other[phrase] - own[phrase] for phrase in shared])
                joining = stories == stories[later]
                shifts[joining] += shifts[earlier] + lead - shifts[later]
                stories[joining] = stories[earlier]
    return numbered(stories.tolist()), shifts


def _phrases(scan: Scan, types: Sequence[str], rows: np.ndarray) -> Phrases:
    """Give each phrase among these words the time of its first use."""
    words = [types[row] for row in rows]
    phrases: Phrases = {}
    for place, row in enumerate(rows):
        if (time := scan.time_of_word[row]) is not None:
            phrases.setdefault(tuple(words[place : place + PHRASE]), time)
    return phrases
