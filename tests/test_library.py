"""The library and the commands are one path, so each operation gives the same through both."""

import gc
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest

import cognival
from cognival.home.runs import run_ids

EVALUATE = "evaluate embeddings=[v.txt,lexical] cognitive-sources=lab.csv layers=[] configuration=s"
WORDS = [a + b + c for a in "bdfgk" for b in "aeiou" for c in ("l", "mp", "nst")]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    generator = np.random.default_rng(0)
    x = generator.normal(size=(len(WORDS), 4))
    pd.DataFrame(x, WORDS).to_csv("v.txt", sep=" ", header=False)
    y = x[:, :3] + 0.5 * generator.normal(size=(len(WORDS), 3))
    pd.DataFrame(y, pd.Index(WORDS, name="word"), ["Fz", "Cz", "Pz"]).to_csv("lab.csv")
    units = x / np.linalg.norm(x, axis=1, keepdims=True)
    ratings = np.einsum("ij,ij->i", units[:30], units[30:60]) + 0.3 * generator.normal(size=30)
    for folder, sign in (("one", 1), ("other", -1)):
        (tmp_path / folder).mkdir()
        pairs = pd.DataFrame({"word1": WORDS[:30], "word2": WORDS[30:60], "rating": sign * ratings})
        pairs.to_csv(f"{folder}/pairs.txt", sep="\t", index=False)


def evaluate(embeddings=("v.txt", "lexical"), sources="lab.csv", **options):
    return cognival.evaluate(embeddings, sources, **{"modality": "eeg", "layers": []} | options)


def plain(rows):
    if isinstance(rows, pd.DataFrame):
        rows = rows.astype(object).where(rows.notna(), None).to_dict("records")
    return json.loads(msgspec.json.encode(list(rows)))


OPERATIONS = {
    "results": list,
    "results alpha=0.2 test=t-test": lambda results: results.to_frame(alpha=0.2, test="t-test"),
    "results level=words": lambda results: results.to_frame("words"),
    "results level=Outputs modalities=eeg": lambda results: results.to_frame("Outputs", modalities="eeg"),
    "significance correction=none": lambda results: (
        each.to_row() for each in results.significance(correction="none").results
    ),
    "aggregate modalities=eeg": lambda results: results.aggregate(modalities="eeg"),
    "compare": lambda results: results.compare(),
    "compare lexical v": lambda results: results.compare("lexical", "v"),
    "compare b=v alpha=0.5": lambda results: results.compare(b="v", alpha=0.5),
    "run embeddings=v baselines=False": lambda results: cognival.run("s", embeddings="v", baselines=False),
    "rsa permutations=49": lambda results: cognival.rsa("s", permutations=49),
    "task similarity pairs=one/pairs.txt embeddings=v,shuffled:v": lambda results: cognival.task(
        "similarity", pairs="one/pairs.txt", embeddings=["v", "shuffled:v"]
    ),
    f"{EVALUATE} modality=eeg folds=3": lambda results: evaluate(configuration="s", folds=3),
}


@pytest.mark.parametrize("line", OPERATIONS)
def test_each_operation_gives_the_same_through_both(cli, line, tmp_path, monkeypatch):
    assert cli(f"{EVALUATE} modality=eeg").status == 0
    printed = cli(f"{line} format=json").json
    monkeypatch.setenv("COGNIVAL_HOME", str(tmp_path / "second"))
    assert printed == plain(OPERATIONS[line](evaluate(configuration="s")))
    assert printed


def test_both_write_the_same_files(cli, tmp_path):
    results = evaluate(configuration="s")
    assert (
        cli("results configuration=s output=a.csv\nreport configuration=s output=a precision=2").status == 0
    )
    assert results.export("b.csv") == 2
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()
    assert results.report("b", precision=2).read_text() == (tmp_path / "a/s-run1.html").read_text()


@pytest.mark.parametrize(
    ("line", "call"),
    [
        ("compare test=Wilcoxon", lambda results: results.compare(test="Wilcoxon")),
        ("compare v v", lambda results: results.compare("v", "v")),
        ("aggregate modalities=fmri", lambda results: results.aggregate(modalities="fmri")),
        ("results level=letters", lambda results: results.to_frame("letters")),
        ("significance alpha=2", lambda results: results.significance(alpha=2)),
    ],
)
def test_both_refuse_in_the_same_words(cli, line, call):
    with pytest.raises(cognival.CognivalError) as refusal:
        call(evaluate(configuration="s"))
    assert str(refusal.value) in cli(f"{line} configuration=s").err


def test_a_side_that_is_named_stays_that_side():
    results = evaluate()
    assert results.compare(b="v").difference[0] == -results.compare(a="v").difference[0] < 0


def test_the_callers_names_hold_for_files_and_their_shuffles():
    rows = list(evaluate({"ctl": "shuffled:mine", "mine": "v.txt"}, {"pilot": "lab.csv"}))
    assert [(row["embedding"], row["source"]) for row in rows] == [
        ("ctl", "eeg_pilot"),
        ("mine", "eeg_pilot"),
    ]
    assert [row["r2"] for row in rows] == [row["r2"] for row in evaluate(["shuffled:v.txt", "v.txt"])]
    assert (
        cognival.task("similarity", pairs="one/pairs.txt", embeddings={"x": "v.txt"})[0]["embedding"] == "x"
    )


def test_warnings_reach_a_python_caller(tmp_path):
    (tmp_path / "few.txt").write_text("".join((tmp_path / "v.txt").read_text().splitlines(True)[:30]))
    with pytest.warns(cognival.CognivalWarning, match="only 30 of 75 words"):
        evaluate("few.txt")


@dataclass(frozen=True)
class Vowels(cognival.Model):
    unknown: str = ""

    def represent(self, stimuli):
        return [[np.nan if word[0] in self.unknown else v in word for v in "aeiou"] for word in stimuli.words]


def test_a_model_of_ones_own_goes_wherever_an_embedding_does():
    table = pd.DataFrame({"word": WORDS, "Cz": ["a" in word for word in WORDS]})
    (whole,), (part,) = evaluate(Vowels(), table), evaluate({"part": Vowels("b")}, table)
    assert (whole["embedding"], whole["r2"]) == ("Vowels", pytest.approx(1, abs=1e-3))
    assert (part["embedding"], part["words"], part["coverage"]) == ("part", 60, 0.8)
    Path("few.txt").write_text("bal\tdal\t3\nbal\tbel\t1\nfil\tgol\t1\nkul\tkump\t3\n")
    assert cognival.task("similarity", pairs="few.txt", embeddings=Vowels())[0]["spearman"] == pytest.approx(
        1
    )
    with pytest.raises(cognival.CognivalError, match="same name"):
        evaluate([Vowels(), Vowels("b")], table)


@pytest.mark.parametrize("given", [np.ones((3, 2)), "text", np.ones((75, 0)), None])
def test_a_model_that_gives_no_vector_for_each_word_is_refused(given):
    class Wrong(cognival.Model):
        def represent(self, stimuli):
            return given

    with pytest.raises(cognival.CognivalError, match="Wrong: `represent`"):
        evaluate(Wrong())


def test_the_products_own_models_are_models():
    models = [cognival.load_model("v.txt"), cognival.load_model("lexical")]
    assert all(isinstance(model, cognival.Model) for model in models)
    assert list(evaluate(models)) == list(evaluate())


def test_only_the_same_data_is_compared(cli):
    first = cli("task similarity pairs=one/pairs.txt embeddings=v.txt format=json").json
    other = cli("task similarity pairs=other/pairs.txt embeddings=shuffled:v format=json").json
    assert "not the same data" in cli("compare v shuffled:v").err
    same = cli("task similarity pairs=one/pairs.txt embeddings=shuffled:v format=json").json
    assert first[0]["fingerprint"] == same[0]["fingerprint"] != other[0]["fingerprint"]
    (row,) = cli("compare v shuffled:v format=json").json
    assert row["difference"] == pytest.approx(first[0]["score"] - same[0]["score"])


def test_the_fingerprint_follows_the_data_and_the_shared_settings():
    table = pd.read_csv("lab.csv")
    changed = table.assign(Cz=table.Cz + np.eye(len(table))[0])
    paper = {"protocol": "paper", "layers": [[2]], "epochs": 1}
    runs = [evaluate(sources=table), evaluate(sources=changed)]
    runs += [
        evaluate(sources=table, **each) for each in ({"folds": 3}, {"seed": 1}, {"controls": "Fz"}, paper)
    ]
    assert all(first["fingerprint"] == second["fingerprint"] for first, second in runs)
    assert len({results[0]["fingerprint"] for results in runs}) == len(runs)


def test_embeddings_under_other_controls_are_not_ranked_together(cli):
    outcome = cli(f"{EVALUATE} modality=eeg\nconfig experiment embeddings=v controls=Fz\nrun")
    assert outcome.status == 0, outcome.err
    assert "not under the same settings" in cli("compare").err
    assert [row["rank"] for row in cli("aggregate format=json").json] == [None, None]


@pytest.mark.parametrize(
    "line",
    [
        f"{EVALUATE} modality=eeg",
        "task similarity pairs=one/pairs.txt embeddings=v.txt,shuffled:v",
        "task objects-game train-samples=64 test-samples=32 validation-samples=32 n-distractors=20",
    ],
)
def test_a_score_has_one_interval_wherever_it_is_shown(cli, line):
    def intervals(rows):
        return {row["embedding"]: pytest.approx([row["score_low"], row["score_high"]]) for row in rows}

    shown = cli(f"{line} format=json").json
    expected = {row["embedding"]: [row["score_low"], row["score_high"]] for row in shown}
    assert intervals(cli("aggregate format=json").json) == expected


def test_rsa_is_stored_beside_the_configurations_runs(cli, home):
    scored = cli(f"{EVALUATE} modality=eeg format=json").json
    printed = cli("rsa format=json").json
    assert [row["significant"] for row in printed] == [True, False]
    assert cli("results configuration=s.rsa format=json").json == printed
    assert cli("compare configuration=s.rsa format=json").json[0]["better"] == "v"
    assert cli("report configuration=s.rsa").status == 0
    assert (cli("results format=json").json, run_ids(home, "s")) == (scored, [1])


def test_a_stored_count_of_baselines_is_recorded_with_the_run(cli):
    assert cli("import embeddings v.txt\nimport random-baselines v num-baselines=3").status == 0
    run = evaluate().run
    assert run.settings.experiments[0].num_baselines == 3
    assert [len(run.record(result).details["baseline_seeds"]) for result in run.results] == [3, 10]


def test_a_new_run_does_not_inherit_the_criteria_of_a_deleted_one(cli, home):
    assert cli(f"{EVALUATE} modality=eeg\nsignificance alpha=0.9 correction=none").status == 0
    (home.runs / "s" / "1.json").unlink()
    assert {(row["alpha"], row["correction"]) for row in cli("run format=json").json} == {
        (0.01, "bonferroni")
    }


def test_a_failing_evaluate_leaves_the_configuration_as_it_was(cli, home):
    assert cli(f"{EVALUATE} modality=eeg").status == 0
    before = (home.configs / "s.json").read_text()
    assert cli(f"{EVALUATE} modality=eeg controls=nothing seed=3").status == 1
    assert (home.configs / "s.json").read_text() == before


def test_a_report_names_local_models_without_their_folders(tmp_path, tiny_model):
    for parent in ("early", "late"):
        shutil.copytree(tiny_model("gpt2"), tmp_path / "private place" / parent / "model")
    names = [f"hf:{tmp_path}/private place/{parent}/model" for parent in ("early", "late")]
    evaluate(names, layer=1, baselines=False)
    page = evaluate([*names, f"shuffled:{names[0]}"], layer=1, baselines=False).report("report")
    texts = [path.read_text() for path in (page, *page.parent.rglob("*.svg"))]
    assert not any("private place" in text or str(tmp_path) in text for text in texts)
    assert "hf:early/model" in texts[0] and "hf:late/model" in texts[0]


@pytest.mark.parametrize(("own", "during"), [(700, 200_000), (0, 0), (10**6, 10**6)])
def test_a_call_collects_garbage_rarely_and_gives_the_programs_setting_back(own, during):
    class Failing(cognival.Model):
        name = "failing"

        def represent(self, stimuli):
            raise cognival.CognivalError(f"threshold {gc.get_threshold()[0]}.")

    before = gc.get_threshold()
    gc.set_threshold(own)
    try:
        with pytest.raises(cognival.CognivalError, match=rf"threshold {during}\."):
            cognival.evaluate(Failing(), "lab.csv", modality="eeg")
        assert gc.get_threshold() == (own, *before[1:])
    finally:
        gc.set_threshold(*before)
