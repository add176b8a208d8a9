import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cognival.core.errors import CognivalError
from cognival.sources.averaging import mean_source

IN_TEXT = {"text_column": "text", "position_column": "at"}
REBUILT = {"group_column": ["id"], "position_column": "at"}


def table(header, *rows):
    return "\n".join("\t".join(map(str, row)) for row in [header.split(), *rows])


def shuffled(path):
    header, *rows = path.read_text(encoding="utf-8").splitlines()
    random.Random(0).shuffle(rows)
    return "\n".join([header, *rows])


def spans(source):
    context = source.words.context
    return [context.texts[t][a:b] for t, a, b in zip(context.text, context.start, context.end, strict=True)]


def assert_same(one, other):
    assert (one.words, one.items, one.groups) == (other.words, other.items, other.groups)
    np.testing.assert_array_equal(one.values, other.values)


@pytest.mark.parametrize("first", [0, 1])
def test_positions_count_from_whatever_agrees_with_the_words(sources, first):
    text = 'the cat saw the "dog," too'
    rows = [("dog", text, 4 + first, 40), ("the", text, 3 + first, 30), ("cat", text, 1 + first, 10)]
    (source,) = sources(table("word text at RT", *rows), **IN_TEXT)
    assert spans(source) == source.words.words == ["cat", "the", "dog"]
    assert (source.words.context.start, source.words.context.position) == ([4, 12, 17], [1, 3, 4])
    assert source.values[:, 0].tolist() == [10, 30, 40]


def test_the_displayed_word_replaces_a_spreadsheets(sources):
    (source,) = sources(table("word text at RT", ("TRUE", "It is true.", 3, 1)), **IN_TEXT)
    assert source.words.words == ["true"]


def test_words_that_make_up_their_text_may_have_any_positions(sources):
    rows = [(word, "我爱猫。", 70 + at, at) for at, word in enumerate(["我", "爱", "猫", "。"])]
    (source,) = sources(table("word text at RT", *rows[::-1]), **IN_TEXT)
    assert (spans(source), source.values[:, 0].tolist()) == (list("我爱猫。"), [0, 1, 2, 3])


def test_without_positions_the_order_of_the_rows_decides(sources):
    rows = [(word, "the cat saw the dog", at) for at, word in enumerate(["cat", "the", "dog"])]
    (source,) = sources(table("word text RT", *rows), text_column="text")
    assert source.words.context.position == [1, 3, 4]
    with pytest.raises(CognivalError, match=r"line 2: .*'the' more than once.*position-column="):
        sources(table("word text RT", *rows[1:]), text_column="text")


def test_participants_are_joined_on_positions_not_on_rows(sources):
    rows = [("a", 1, 1, "The", 10), ("a", 1, 2, "cat", 20), ("a", 1, 3, "sat.", 30), ("a", 1, 4, "", 99)]
    rows += [("b", 1, 2, "cat", 40), ("b", 1, 3, "sat.", "NA")]
    a, b = sources(table("who id at word RT", *rows), participant_column="who", **REBUILT)
    assert a.words.context.texts == b.words.context.texts == ["The cat sat."]
    assert (b.items, spans(b)) == (a.items[1:], ["cat", "sat."])
    assert b.is_measured.tolist() == [True, False]
    mean = mean_source([b, a])
    assert (spans(mean), mean.values[:, 0].tolist(), mean.groups) == (a.words.words, [10, 30, 30], a.groups)


def test_shifted_rows_are_refused(sources):
    rows = [("a", 1, 1, "The", 1), ("a", 1, 2, "cat", 2), ("b", 1, 1, "cat", 3)]
    with pytest.raises(
        CognivalError, match=r"line 4 has 'cat' at position 1 of group 1, but .*line 2 has 'The'"
    ):
        sources(table("who id at word RT", *rows), participant_column="who", **REBUILT)
    rows = [(word, "The cat sat", at, 1) for word, at in [("The", 1), ("cat", 2), ("cat", 3)]]
    with pytest.raises(
        CognivalError, match=r"line 4: the word is 'cat', but its text has 'sat' at position 3"
    ):
        sources(table("word text at RT", *rows), **IN_TEXT)


def test_identical_sentences_are_one_group(sources):
    rows = [(10, 0, "Hi", 1), (10, 1, "all", 2), (2, 0, "Bye", 5), (3, 0, "Hi", 3), (3, 1, "all", 4)]
    (source,) = sources(table("id at word RT", *rows), **REBUILT)
    assert (source.groups, source.values[:, 0].tolist()) == (["2", "3", "3"], [5, 2, 3])


def test_a_group_may_hold_several_sentences(sources):
    rows = [("s", "Go on.", 3, "Go", 3), ("s", "Go on.", 4, "on.", 4), ("s", "Stop it.", 1, "Stop", 1)]
    (source,) = sources(
        table("id text at word RT", *rows, ("s", "Stop it.", 2, "it.", 2)), **REBUILT | IN_TEXT
    )
    assert (source.values[:, 0].tolist(), set(source.groups), len(set(source.items))) == (
        [1, 2, 3, 4],
        {"s"},
        4,
    )


@pytest.mark.parametrize("positions", [(0, 1, 1, 2), (0, 0, 1, 1)])
def test_punctuation_may_share_the_position_of_either_neighbour(sources, positions):
    rows = [
        (1, at, word, 5 * word.isalpha())
        for at, word in zip(positions, ["yes", ",", "sir", "."], strict=True)
    ]
    (source,) = sources(table("id at word RT", *rows), **REBUILT)
    assert (source.words.context.texts, spans(source)) == (["yes, sir."], ["yes", "sir"])


def test_half_of_the_columns_is_an_error(sources):
    with pytest.raises(CognivalError, match="together with position-column"):
        sources(table("id word RT", (1, "a", 1)), group_column=["id"])


def test_ucl_is_aligned_with_its_sentences(shared, sources):
    path = shared / "ucl-devarda/all_measures.csv"
    options = {"text_column": "sentence", "position_column": "context_length", "features": ["N400", "P600"]}
    (source,) = sources(path, **options)
    frame = pd.read_csv(path).sort_values(["sentence", "context_length"])
    assert spans(source) == frame["word"].tolist()
    assert (source.words.context.position, len(set(source.groups))) == (frame["context_length"].tolist(), 205)
    np.testing.assert_allclose(source.values, frame[["N400", "P600"]])
    np.testing.assert_allclose(source.covariates["s_GPT2"], frame["s_GPT2"])
    assert_same(source, sources(shuffled(path), **options)[0])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "zuco1-nr-per-participant/ZAB-relfix-feats.csv",
            "he formed a second company, the henry ford company.",
        ),
        ("cmcl2021/train_and_valid.csv", "by a vote of 91 to 1."),
    ],
)
def test_rebuilt_texts_do_not_depend_on_the_order_of_the_rows(shared, sources, name, text):
    options = {"group_column": ["sentence_id"], "position_column": "word_id"}
    (source,) = sources(shared / name, **options)
    assert source.words.context.texts[0].endswith(text)
    assert spans(source) == source.words.words
    assert_same(source, sources(shuffled(shared / name), **options)[0])


ROWS = st.tuples(
    st.integers(1, 3), st.integers(0, 3), st.sampled_from(["a", "A", "a,", ",", "(", "b"]), st.floats(0, 9)
)


@given(st.lists(ROWS, min_size=1, max_size=12), st.randoms())
def test_any_order_of_rows_gives_the_same_source(sources, rows, draw):
    try:
        (source,) = sources(table("id at word RT", *rows), **REBUILT, missing=["none"])
    except CognivalError as error:
        assert "Are rows shifted" in str(error)
        return
    assert spans(source) == source.words.words
    assert len(set(source.items)) == len(source.items)
    reordered = table("id at word RT", *draw.sample(rows, len(rows)))
    assert_same(source, sources(reordered, **REBUILT, missing=["none"])[0])


@pytest.mark.parametrize("options", [IN_TEXT, REBUILT])
def test_a_model_reads_the_commas_that_ibex_encodes(sources, options):
    rows = [(1, at, word, "Yes%2C sir.", 300 + at) for at, word in enumerate(["Yes%2C", "sir."])]
    (source,) = sources(table("id at word text RT", *rows), **options)
    assert (source.words.context.texts, spans(source)) == (["Yes, sir."], ["Yes,", "sir."])


def test_conditions_that_differ_in_a_comma_are_not_averaged(sources):
    texts = {"comma": "As he hunted, deer ran.", "none": "As he hunted deer ran."}
    rows = [(1, kind, at, word, len(word)) for kind in texts for at, word in enumerate(texts[kind].split())]
    content = table("id condition at word RT", *rows)
    with pytest.raises(CognivalError, match=r"line 4 has 'hunted,' in the condition comma, but .* line 9"):
        sources(content, **REBUILT)
    (source,) = sources(content, group_column=["id", "condition"], position_column="at")
    assert source.words.context.texts == list(texts.values())
    (source,) = sources(content.replace("condition", "reader"), **REBUILT)
    assert "differ in case or punctuation: 1." in " ".join(source.notes)


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("他 在 2020 年 学习 New York 。", "他在2020年学习New York。"),
        ("we say 你好 to them", "we say 你好 to them"),
    ],
)
def test_a_rebuilt_text_has_spaces_only_where_its_script_does(sources, words, text):
    rows = [(1, at, word, 300 + at % 3) for at, word in enumerate(words.split())]
    (source,) = sources(table("id at word RT", *rows), **REBUILT)
    assert (source.words.context.texts, spans(source)) == ([text], words.split())


def test_whole_readings_one_after_the_other_need_no_positions(sources):
    text = "the cat saw the dog"
    rows = [(word, text, base + at) for base in (300, 400) for at, word in enumerate(text.split())]
    (source,) = sources(table("word text RT", *rows), text_column="text")
    assert source.values.ravel().tolist() == [350, 351, 352, 353, 354]


def test_texts_that_differ_only_in_doubled_spaces_are_one(sources):
    texts = ["It rained. We left.", "It rained.  We left."]
    rows = [(at, word, text, len(word) + at) for text in texts for at, word in enumerate(text.split())]
    (source,) = sources(table("at word text RT", *rows), **IN_TEXT)
    assert (source.words.context.texts, spans(source)) == (texts[:1], texts[0].split())
