import csv
import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import pdist, squareform
from scipy.special import rel_entr, softmax
from scipy.stats import spearmanr

import cognival
from cognival.core.errors import CognivalError
from cognival.evaluations.base import Question
from cognival.evaluations.responses.choices import Agreement, Answers, Proportions, Study
from cognival.evaluations.responses.divergence import fit_beta, kl_divergence
from cognival.evaluations.responses.readers import read_proportions, read_scores
from cognival.evaluations.responses.text_items import association_study
from cognival.evaluations.responses.trials import Trials
from cognival.evaluations.rsa.matrices import read_square
from cognival.evaluations.workspace import Data

SYSTEMS = ["trog/clip_base", "trog/llava", "trog/openclip_random", "vv/clip_base", "vv/llava"]
TRIALS = """task_id,run_id,item_uid,item,answer,distractors,response
toy,r1,i1,pet,old,x,
toy,r1,i1,pet,cat,"{'0': 'dog', '1': 'cow', '2': 'hen', '3': 'ant'}",cat
toy,r2,i1,pet,cat,"cow,dog",dog
toy,r3,i1,pet,cat,"cow,dog",cat
toy,r3,i1,pet,cat,"cow,dog",ant
toy,r4,i1,pet,cat,"cow,dog",hen
other,r1,o1,?,a,b,a
toy,r3,i2,milk,cow,"cat,hen",hen
"""
ABILITIES = "run_id,ability\nr1,-0.2\nr2,-1\nr3,0.0\nr3,5\nr4,NA\n"


@pytest.fixture(scope="module")
def levante(shared):
    return shared / "tasks" / "levante"


@pytest.fixture(scope="module")
def expected(levante):
    return json.loads((levante / "expected.json").read_text())


@pytest.fixture
def root(tmp_path):
    data = tmp_path / "root" / "data" / "responses" / "v1"
    (data / "irt_models").mkdir(parents=True)
    (data / "trials.csv").write_text(TRIALS)
    (data / "irt_models" / "toy_ability_scores.csv").write_text(ABILITIES)
    (tmp_path / "root" / "results" / "v1" / "org_m").mkdir(parents=True)
    return tmp_path / "root"


def with_scores(root, scores, **options):
    np.save(root / "results" / "v1" / "org_m" / "toy.npy", scores)
    return cognival.task("responses", root=root, task="toy", model="org/m", **options)[0]


def rows_of(path):
    return list(csv.reader(path.read_text().splitlines()))


@pytest.mark.parametrize("system", SYSTEMS)
def test_the_reference_rows_and_the_fitted_mean(cli, levante, expected, tmp_path, system):
    reference, (task, model) = expected["comparison"][system], system.split("/")
    command = f"task responses root={levante}/layout version=devbench task={task} model={model} format=json"
    cli(f"{command} beta={reference['beta']} output={tmp_path}")
    ours, theirs = (rows_of(at / f"{task}_{model}_d_kl.csv") for at in (tmp_path, levante / "reference"))
    assert ours[0] == theirs[0] and [row[:4] for row in ours] == [row[:4] for row in theirs]
    assert [float(row[4]) for row in ours[1:]] == pytest.approx([float(r[4]) for r in theirs[1:]], abs=1e-12)
    name = f"{task}_{model}_accuracy.csv"
    assert rows_of(tmp_path / name) == rows_of(levante / "reference" / name)
    (row,) = cli(command).json
    assert reference["mean_d_kl"] - 1e-4 < row["mean_d_kl"] <= reference["mean_d_kl"]
    assert row["beta"] == pytest.approx(reference["python_check"]["exact_beta"], rel=1e-5)
    assert row["baseline_score"] == pytest.approx(reference["python_check"]["uniform_mean_d_kl"])
    assert row["accuracy"] == pytest.approx(reference["accuracy"])
    assert row["difficulty_correlation"] == pytest.approx(reference["difficulty_correlation"])
    assert row["significant"] == (model == "clip_base")


@pytest.mark.parametrize("name", ["vv", "lwl"])
def test_devbench_with_one_beta_for_each_age(levante, expected, name):
    folder = levante / "devbench" / name
    rows = cognival.task(
        "responses", human=folder / "human.csv", scores=folder / "clip_base.npy", per_bin=True
    )
    reference = {age: fit["kl"] for age, fit in expected[f"{name}_clip_base_per_age"].items()}
    assert {row["feature"]: row["mean_d_kl"] for row in rows} == pytest.approx(reference, abs=1e-4)


def test_the_reference_divergences(expected):
    for case in expected["kl_cases"]:
        assert kl_divergence(np.array([case["p"]], float), np.array([case["q"]])) == pytest.approx(case["kl"])


def test_beta_equals_scipys_whatever_is_added_to_the_scores():
    generator = np.random.default_rng(0)
    scores, items = generator.normal(size=(20, 4)), generator.integers(20, size=60)
    human = softmax(2 * scores[items] + generator.normal(size=(60, 4)), axis=1) * 0.8
    best = minimize_scalar(lambda beta: rel_entr(human, softmax(beta * scores[items], axis=1)).sum(), (1, 2))
    assert fit_beta(scores + 1e5, human, items) == pytest.approx(best.x, rel=1e-6)


def test_unrelated_scores_are_seldom_significant_although_beta_is_fitted():
    generator, items = np.random.default_rng(0), list(map(str, range(40)))
    human = Proportions(items, ["all"] * 40, generator.dirichlet([4, 1, 1, 1], 40))
    study = Study("toy", "toy", human, [])
    guesses = (Answers("noise", items, generator.normal(size=(40, 4))) for _ in range(200))
    p_values = [
        Agreement(study, answers, None, False).scored(Question("responses", "simulated", ""))[0][0].p_value
        for answers in guesses
    ]
    assert np.mean(np.less(p_values, 0.05)) <= 0.05


def test_proportions_from_trials(cli, root, tmp_path):
    data = root / "data" / "responses" / "v1"
    command = f"task response-proportions trials={data}/trials.csv output={tmp_path}"
    assert "task= is needed" in cli(command).err
    outcome = cli(f"{command} task=toy abilities={data}/irt_models/toy_ability_scores.csv")
    assert "1 without a response, 1 whose response is no option, 1 from runs without" in outcome.err
    assert (tmp_path / "toy_proportions_by_ability.csv").read_text().splitlines() == [
        "item_uid,ability_bin,image1,image2,image3,image4",
        "i1,-1_0,0.5,0.5,0.0,0.0",
        "i1,0_1,1.0,0.0,0.0,0.0",
        "i2,0_1,0.0,0.0,1.0,0.0",
    ]
    assert rows_of(tmp_path / "toy_proportions.csv")[1] == ["i1", "0.5", "0.25", "0.0", "0.25"]


def test_a_constant_model_is_never_right_and_ties_with_the_baseline(root):
    row = with_scores(root, [[0, 0, 0, 0], [0, 0, 0, -np.inf]])
    assert (row["accuracy"], row["tied_items"], row["p_value"]) == (0, 2, 1)
    assert row["mean_d_kl"] == row["baseline_score"] == pytest.approx(np.log(2 * 4 * 3) / 3)


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        (np.zeros((1, 4)), "1 rows, but .* 2 items. The first item without scores is 'i2'"),
        (np.zeros((3, 4)), "3 rows"),
        ([[1, 0, 0, 0], [0, np.nan, 0, 0]], "row 2: the item 'i2'"),
        (np.zeros((2, 2)), "a later one for the item 'i2'"),
        (np.zeros((2, 4, 3)), "shape"),
        (np.array([["a"]]), "no numbers"),
        (np.array([{}]), "cannot be read"),
    ],
)
def test_faulty_scores_are_named(root, scores, message):
    with pytest.raises(CognivalError, match=message):
        with_scores(root, scores)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("b,x,60,40", "line 3: the item 'b'"),
        ("b,x,-0.1,1", "item 'b'"),
        ("a,x,1,0", "'a' is in the bin 'x' twice"),
    ],
)
def test_faulty_proportions_are_named(tmp_path, rows, message):
    (tmp_path / "p.csv").write_text(f"item_uid,ability_bin,image1,image2\na,x,0.5,NA\n{rows}\n")
    with pytest.raises(CognivalError, match=message):
        read_proportions(tmp_path / "p.csv")


def test_misspelt_names_and_mixed_inputs(cli, levante):
    command = f"task responses root={levante}/layout"
    assert "Did you mean 'clip_base'" in cli(f"{command} model=clipbase").err
    assert "Did you mean 'trog'" in cli(f"{command} task=trogg").err
    assert "Give either" in cli(f"{command} human=x.csv").err


def test_an_embedding_answers_the_text_of_trials(root):
    vectors = {"pet": [1, 0], "milk": [0, 1], "cat": [1, 0], "dog": [3, 4], "cow": [0, 1]}
    (row,) = cognival.task("responses", root=root, task="toy", embeddings=vectors, beta=1)
    first, second = softmax([1, 0.6, 0, 1.6 / 3]), softmax([1, 0, 0.5])  # the hen gets the mean
    divergences = [rel_entr([0.5, 0.5, 0, 0], first).sum(), -np.log(first[0]), -np.log(second[2])]
    assert row["mean_d_kl"] == pytest.approx(np.mean(divergences))
    assert (row["accuracy"], row["option_coverage"]) == (1, pytest.approx(5 / 7))


def test_repeated_associations_add_up_counts_and_group_sizes(tmp_path):
    rows = ["add,sum,10,,,", "Add,sum.,30,28,,", "add,take_away,50,,,", "bee,hive,,,,56"]
    (tmp_path / "a.csv").write_text("\n".join(["cue,response,kindergarten,first,third,fifth", *rows]))
    human = association_study(Data("a", tmp_path / "a.csv"), [], -1, pad_to=3).human
    assert human.items == ["add (kindergarten)", "add (first)", "bee (fifth)"]
    assert human.values.tolist() == [[0.25, 0.1, 0], [0.1, 0, 0], [0.2, 0, 0]]


def test_other_associations_are_shares_of_the_cues_total(tmp_path):
    (tmp_path / "a.csv").write_text("n,response,cue,remark\n1,cat,dog,x\n3,bone,dog,y\n")
    assert association_study(Data("a", tmp_path / "a.csv"), [], -1, 0).human.values.tolist() == [[0.75, 0.25]]
    (tmp_path / "a.csv").write_text("cue,response,n,total\ndog,cat,1,4\ndog,bone,3,4\n")
    with pytest.raises(CognivalError, match="count-columns="):
        association_study(Data("a", tmp_path / "a.csv"), [], -1, 0)


def test_a_lower_triangle_with_separators_at_the_ends_of_lines(tmp_path):
    (tmp_path / "m.csv").write_text("0,NA,NA,\n1,0,NA,\n2,3,0,\n")
    assert read_square(tmp_path / "m.csv")[0].tolist() == [[0, 1, 2], [1, 0, 3], [2, 3, 0]]


def test_glove_predicts_childrens_associations_and_its_shuffle_does_not(levante, glove_file):
    items = levante / "devbench" / "wat" / "entwisle_norms.csv"
    rows = cognival.task("responses", items=items, embeddings=[glove_file, f"shuffled:{glove_file}"])
    assert [row["significant"] for row in rows] == [True, False]


def test_rsa_gives_the_reference_values(levante, expected):
    folder, reference = levante / "devbench" / "voc", expected["voc_clip_base_rsa"]
    human = [folder / f"human_{age}.csv" for age in reference]
    rows = cognival.task("rsa", human=human, vectors=folder / "clip_base.npy")
    for row, values in zip(rows, reference.values(), strict=True):
        assert row["spearman"] == pytest.approx(values["spearman"], abs=1e-12)
        assert row["permutation_p"] == pytest.approx(values["permutation_p"], abs=0.06)
        assert not row["significant"]


def test_rsa_keeps_a_matrix_named_like_an_embedding_and_records_the_layer(tmp_path):
    words, states = list("abcdefgh"), np.random.default_rng(0).normal(size=(3, 8, 4))

    class Layered(cognival.Model):
        def represent(self, stimuli):
            return states[:, [words.index(word) for word in stimuli.words]]

    cosines = 1 - np.array([squareform(pdist(layer, "cosine")) for layer in states])
    for name, matrix in ("human", cosines[1]), ("mine", cosines[0]):
        np.savetxt(tmp_path / f"{name}.csv", matrix, delimiter=",", header=",".join(words), comments="")
    files = {"human": tmp_path / "human.csv", "model": tmp_path / "mine.csv"}
    rows = cognival.task("rsa", **files, embeddings={"mine": Layered()}, layer=1, permutations=9)
    below = np.tril_indices(8, -1)
    assert [(row["embedding"], row["layer"], row["spearman"]) for row in rows] == [
        (str(files["model"]), None, pytest.approx(spearmanr(cosines[0][below], cosines[1][below])[0])),
        ("mine", 1, pytest.approx(1)),
    ]


def test_rsa_aligns_labels_and_skips_missing_entries(tmp_path):
    words, vectors = list("abcdefgh"), np.random.default_rng(0).normal(size=(8, 3))
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    model = units @ units.T
    human = model + np.add.outer(np.arange(8), np.arange(8)) / 20
    human[3, 1] = np.nan
    for name, matrix, order in [("human", human, range(8)), ("model", model, range(7, -1, -1))]:
        lines = [["", *(words[i] for i in order)], *([words[i], *matrix[i, order]] for i in order)]
        (tmp_path / f"{name}.csv").write_text("\n".join(",".join(map(str, line)) for line in lines))
    embedding = dict(zip(words, vectors, strict=True))
    files = {"human": tmp_path / "human.csv", "model": tmp_path / "model.csv"}
    rows = cognival.task("rsa", **files, embeddings=embedding, permutations=199)
    below = np.tril_indices(8, -1)
    rho = spearmanr(model[below], human[below], nan_policy="omit")[0]
    assert [(row["spearman"], row["pairs"], row["p_value"]) for row in rows] == [
        (pytest.approx(rho), 27, 0.005)
    ] * 2


CELLS = st.sampled_from(["a", "1", "0.5", "0", "-1", "", "NA", "[", "{1}", "[[1]]"])
READERS = {
    "item_uid,ability_bin,image1,image2": read_proportions,
    "item_uid,answer,distractors,response": lambda path: Trials.read(path).proportions(),
    "cue,response,first,adults": lambda path: association_study(
        Data("a", path), [], -1, 3, ["first", "adults"]
    ),
    "": read_square,
}


@pytest.mark.filterwarnings("ignore::cognival.core.errors.CognivalWarning")
@pytest.mark.parametrize("header", READERS)
@given(rows=st.lists(st.lists(CELLS, min_size=4, max_size=4), max_size=5))
def test_any_table_gives_a_result_or_an_error(tmp_path_factory, header, rows):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("\n".join([header, *map(",".join, rows)]))
    with suppress(CognivalError):
        assert READERS[header](path)


@given(place=st.integers(0, 150), damage=st.binary(max_size=4))
def test_any_damaged_array_gives_scores_or_an_error(tmp_path_factory, place, damage):
    path = tmp_path_factory.getbasetemp() / "any.npy"
    np.save(path, np.ones((2, 2)))
    whole = path.read_bytes()
    path.write_bytes(whole[:place] + damage + whole[place + 2 :])
    with suppress(CognivalError):
        assert read_scores(path).ndim == 2
