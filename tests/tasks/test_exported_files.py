"""Matrices, items and trials as R, pandas and spreadsheets export them give the clean file's numbers."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr

import cognival
from cognival import CognivalError
from cognival.core.progress import recording
from cognival.evaluations.forced_choice.items import CAPTION_QUESTION, read_items
from cognival.evaluations.grammar.paradigms import read_paradigms
from cognival.evaluations.responses.text_items import association_study
from cognival.evaluations.responses.trials import Trials, read_abilities
from cognival.evaluations.substitution.swords import read_benchmark
from cognival.evaluations.workspace import Data

pytestmark = pytest.mark.filterwarnings("ignore::cognival.CognivalWarning")

NAMES = ["sun", "ice cream", "dog", "tree", "apple", "milk", "bed"]
POINTS, NOISE = np.random.default_rng(0).normal(size=(2, 7, 12))
VECTORS = pd.DataFrame(POINTS + NOISE, NAMES)
HUMAN, MODEL = (pd.DataFrame(1 - squareform(pdist(x, "cosine")), NAMES, NAMES) for x in (POINTS, VECTORS))
RHO = spearmanr(pdist(POINTS, "cosine"), pdist(VECTORS, "cosine"))[0]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def rsa(**files):
    return cognival.task("rsa", **files, permutations=9)[0]


@pytest.mark.parametrize(
    "text",
    [
        VECTORS.add_prefix("d").sort_index().to_csv(),
        VECTORS.sort_index().rename(index=str.upper).to_csv(header=False),
        pd.concat([VECTORS, VECTORS[::-1]]).to_csv(index_label="word"),
        VECTORS.reset_index().to_csv(),
        VECTORS.add_prefix("d").reset_index(drop=True).to_csv(index_label="id"),
        VECTORS.reset_index(drop=True).to_csv(header=False),
        VECTORS.to_csv(index=False),
        VECTORS.rename(index="{}.png".format).to_csv(header=False),
    ],
    ids=["sorted", "capitals", "blocks", "two indices", "id", "index", "numbered", "other names"],
)
def test_vectors_meet_their_conditions_and_row_numbers_are_no_dimension(saved, text):
    row = rsa(human=saved(HUMAN.to_csv(), "human.csv"), vectors=saved(text))
    assert row["spearman"] == pytest.approx(RHO)


def test_vectors_that_lack_a_condition_are_refused(saved):
    with pytest.raises(CognivalError, match="lacks the condition 'dog'"):
        rsa(human=saved(HUMAN.to_csv(), "human.csv"), vectors=saved(VECTORS.rename({"dog": "cat"}).to_csv()))


@pytest.mark.parametrize(
    "content",
    [
        MODEL.sort_index().rename(columns=lambda name: name.replace(" ", ".")).to_csv(),
        MODEL.sort_index().sort_index(axis=1).to_parquet(),
        MODEL.sort_index().sort_index(axis=1).to_parquet(index=False),
        MODEL.where(np.tri(7, k=-1, dtype=bool)).to_csv(),
        MODEL.where(np.tri(7, dtype=bool).T).to_csv(),
        MODEL.where(np.tri(7, dtype=bool).T, 0).to_csv(index=False, header=False),
        MODEL.set_axis(range(1, 8)).set_axis(range(1, 8), axis=1).to_csv(),
    ],
    ids=[
        "names of R",
        "parquet",
        "parquet without index",
        "lower",
        "upper",
        "upper and zeros",
        "numbers of R",
    ],
)
def test_other_layouts_of_a_matrix(saved, content):
    row = rsa(human=saved(HUMAN.to_csv(), "human.csv"), model=saved(content, "model"))
    assert (row["spearman"], row["pairs"]) == (pytest.approx(RHO), 21)


def test_a_low_diagonal_that_varies_is_remarked_on(saved):
    human = saved((1 - HUMAN + np.diag(np.arange(7) / 100)).to_csv(), "human.csv")
    assert "lowest on its diagonal" in " ".join(rsa(human=human, model=saved(MODEL.to_csv()))["notes"])


def test_marks_of_judgement_and_na_are_no_sentences(saved):
    text = "good,bad\nHe runs.,*He run.\nWe run.,?? We runs.\n#1 won.,#1 win.\nI ran.,NA\n"
    with recording() as notes:
        (paradigm,) = read_paradigms([saved(text)], None, None)
    assert paradigm.pairs == [("He runs.", "He run."), ("We run.", "We runs."), ("#1 won.", "#1 win.")]
    assert ("2 bad sentences" in notes[0], "Left out 1 row" in notes[1]) == (True, True)
    lines = saved('{"good": "a b", "bad": NaN}\n{"good": "a c", "bad": "c a"}', "pairs.jsonl")
    assert read_paradigms([lines], None, None)[0].pairs == [("a c", "c a")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sentence,grammatical,ungrammatical\nHe runs.,1,0\nHe run.,0,1\n", "holds no sentences"),
        ("paradigm,good,bad\nx,a b,b a\n,a c,c a\ny,a d,d a\n,a e,e a\n", "as merged cells do"),
    ],
)
def test_tables_that_only_look_like_minimal_pairs_are_refused(saved, text, message):
    with pytest.raises(CognivalError, match=message):
        read_paradigms([saved(text)], None, None)


def test_na_is_no_caption_or_question(saved):
    (item,) = read_items(saved("image,caption,new_neg_0,new_neg_1,question\na.jpg,a dog,a cat,NA,NA\n"))
    assert (item.negative_caption, item.question) == ("a cat", CAPTION_QUESTION)
    with pytest.raises(CognivalError, match="captions is empty"):
        read_items(saved("image,caption,negative_caption\na.jpg,a dog,NA\n"))


def test_a_context_with_other_spaces_is_the_same_target(saved):
    text = "context,pos,substitute,labels\nA **big** dog.,ADJ,large,TRUE\nA  **big**\xa0dog.,ADJ,old,FALSE\n"
    (target,) = read_benchmark(saved(text)).targets
    assert (target.context, len(target.candidates)) == ("A big dog.", 2)


@pytest.mark.parametrize("distractors", ['c("cat", "dog")', "('cat', 'dog')", "['cat' 'dog']"])
def test_lists_of_distractors_and_ids_with_a_decimal_point(saved, distractors):
    trials = pd.DataFrame(
        {"run_id": [1.0, 2.0], "item_uid": "a", "answer": "cow", "response": ["cow", "dog"]}
    )
    path = saved(trials.assign(distractors=distractors).to_csv(index=False))
    abilities = read_abilities(saved("run_id,ability\n1,0.2\n2,0.7\n", "abilities.csv"))
    assert Trials.read(path).proportions(abilities).values.tolist() == [[0.5, 0, 0.5, 0]]


def test_trials_may_be_numbered_with_points_or_zeros(saved, tmp_path):
    np.save(scores := tmp_path / "scores.npy", np.log([[0.9, 0.1], [0.6, 0.4], [0.7, 0.3]]))
    human = saved("trial,prop\n1.0,0.9\n002,0.6\n3,0.7\n")
    assert cognival.task("responses", human=human, scores=scores, beta=1)[0]["score"] == pytest.approx(
        0, abs=1e-9
    )


def test_associations_without_a_response_or_count_are_counted(saved):
    path = saved("cue,response,n\ndog,bone,3\ndog,cat,1\ndog,NA,4\ndog,bark,\n")
    with recording() as notes:
        assert association_study(Data("a", path), [], -1, 0).human.values.tolist() == [[0.75, 0.25]]
    assert notes == ["table.csv, line 4: no response or no count. Left out: 2 such rows."]


def test_the_times_of_single_answers_are_no_counts(saved):
    path = saved("cue,response,rt\ndog,bone,812\ndog,bone,655\ndog,cat,2300\n")
    with pytest.raises(CognivalError, match="rt may be no count"):
        association_study(Data("a", path), [], -1, 0)


def test_a_matrix_that_is_not_symmetric_is_remarked_on(saved):
    human = saved(HUMAN.to_csv(), "human.csv")
    assert not rsa(human=human, model=saved(MODEL.round(3).to_csv()))["notes"]
    assert "not symmetric" in rsa(human=human, model=saved(MODEL[::-1].to_csv(index=False)))["notes"][0]


def with_cell(matrix, value):
    matrix = matrix.copy()
    matrix.iloc[1, 4] = matrix.iloc[4, 1] = value
    return matrix


@pytest.mark.parametrize("code", [9999, -999, 99, -99.99])
@pytest.mark.parametrize("side", ["human", "model", "vectors"])
def test_a_code_for_a_missing_entry_is_refused(saved, side, code):
    tables = {"human": HUMAN} | ({"vectors": VECTORS.copy()} if side == "vectors" else {"model": MODEL})
    if side == "vectors":
        tables[side].iloc[2] = code
    else:
        tables[side] = with_cell(tables[side], code)
    with pytest.raises(CognivalError, match=f"{side}.csv: {code} stands apart"):
        rsa(**{name: saved(table.to_csv(), f"{name}.csv") for name, table in tables.items()})


def test_a_code_on_the_diagonal_does_not_turn_distances_into_similarities(saved):
    human = saved((1 - HUMAN).mask(np.eye(7, dtype=bool), 9999).to_csv(), "human.csv")
    with pytest.raises(CognivalError, match="9999 stands apart"):
        rsa(human=human, model=saved(MODEL.to_csv()), distances=True)


def test_a_small_code_is_remarked_on_and_a_far_count_is_data(saved):
    model, ratings = saved(MODEL.to_csv()), (4 + 3 * HUMAN).round(1)
    coded = with_cell(ratings, -1)
    coded.iloc[0, 3] = coded.iloc[3, 0] = -1
    assert "-1 stands apart" in rsa(human=saved(coded.to_csv(), "human.csv"), model=model)["notes"][0]
    assert not rsa(human=saved(with_cell(ratings, 250).to_csv(), "human.csv"), model=model)["notes"]
    assert not rsa(human=saved(with_cell(5 * ratings, 99).to_csv(), "human.csv"), model=model)["notes"]


def test_the_bare_na_of_r_is_no_word_of_a_pair(saved):
    pairs = saved('"word1","word2","rating"\n"cat","dog",7.5\n"cat",NA,2.5\n"dog","NA",1.5\n')
    with pytest.raises(CognivalError, match="line 3: this pair lacks a word"):
        cognival.task("similarity", pairs=pairs, embeddings="lexical")
