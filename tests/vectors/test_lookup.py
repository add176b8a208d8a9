import subprocess
import sys

import numpy as np
import pytest

from cognival.core.stimuli import Stimuli
from cognival.models.base import Request
from cognival.models.static.objects import from_memory


@pytest.mark.parametrize(
    ("word", "vocabulary", "chosen"),
    [
        ("The", ["the"], "the"),
        ("dog,", ["dog"], "dog"),
        ("was", ["wa", "was"], "was"),
        ("Apple", ["apple", "Apple"], "Apple"),
        ("APPLE", ["Apple", "apple"], "apple"),
        ("paris", ["Paris", "PARIS"], "Paris"),
        ("Mr.", ["Mr", "mr."], "mr."),
        ("“Dog!”", ["dog", "Dog"], "Dog"),
        ("(paris)", ["Paris"], "Paris"),
        ("It’s", ["it's", "It's"], "It's"),
        ("it's", ["it’s"], "it’s"),
        ("cafe\u0301", ["Café", "café"], "café"),
        ("Café.", ["cafe\u0301"], "cafe\u0301"),
        ("οδος", ["ΟΔΟΣ"], "ΟΔΟΣ"),
        (",", [".", ","], ","),
        ("was", ["wa"], None),
        ("cafe", ["café"], None),
        ("dog's", ["dog"], None),
        ("", ["a"], None),
    ],
)
def test_the_order_of_look_up(look_up, word, vocabulary, chosen):
    embedding = from_memory("mine", {entry: [place] for place, entry in enumerate(vocabulary)})
    expected = {} if chosen is None else {word: [vocabulary.index(chosen)]}
    assert look_up(embedding, [word], exact=False) == expected
    assert look_up(embedding, [word], exact=True) == (expected if word == chosen else {})


def test_rows_keep_their_order_and_an_unknown_word_gets_no_zeros():
    embedding = from_memory("mine", {"a": [1, 2], "dropped": [np.nan, 0], "b": [3, 4]})
    vectors = embedding.embed(Stimuli(["b", "Dropped", "A", "b", "a."]), Request())
    assert vectors.found.tolist() == [True, False, True, True, True]
    assert vectors.values.dtype == np.float32
    np.testing.assert_array_equal(vectors.values, [[[3, 4], [np.nan] * 2, [1, 2], [3, 4], [1, 2]]])
    assert embedding.embed(Stimuli([]), Request()).values.shape == (1, 0, 2)


def test_a_look_up_does_not_import_pandas():
    script = """
import sys, numpy as np
from cognival.io.numerals import as_strings
from cognival.models.static.lookup import Vocabulary
vocabulary = Vocabulary(as_strings("catÆreold".encode(), np.array([0, 3, 7, 10]), np.array([1, 1, 0])))
print(vocabulary.rows(["ære", "old", "Cat,"], exact=False).tolist(), "pandas" in sys.modules)"""
    output = subprocess.check_output([sys.executable, "-X", "utf8", "-c", script], text=True)
    assert output == "[1, -1, 0] False\n"
