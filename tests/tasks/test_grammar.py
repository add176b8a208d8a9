"""Minimal pairs, SyntaxGym and garden paths: published values, statistics and the files that users bring."""

import gzip
import json
import shutil
import unicodedata
import zlib

import numpy as np
import pandas as pd
import pytest
import transformers
from scipy import stats

import cognival
from cognival.core import progress
from cognival.core.errors import CognivalError, UnsuitedModel
from cognival.evaluations.base import Question
from cognival.evaluations.grammar import sentence_task
from cognival.evaluations.grammar.accuracy import Subtest, score_parts
from cognival.evaluations.grammar.formulas import Region, parse_formula, value_of
from cognival.evaluations.grammar.garden_paths import MS_PER_NAT, score_effects
from cognival.evaluations.grammar.paradigms import read_paradigms
from cognival.evaluations.grammar.sap import read_study
from cognival.evaluations.grammar.syntax_suites import read_suites
from cognival.evaluations.grammar.syntaxgym import chance
from cognival.models.language.sentences import SentenceMethod

DISTILGPT2 = "hf:distilbert/distilgpt2"
PAIRS = [("The dogs bark, loudly.", "The dogs barks, loudly."), ("She said “naïve”.", "Her said “naïve”.")]
QUESTION = Question("task", "set", "fingerprint")


@pytest.fixture
def studies(shared):
    return shared / "studies"


@pytest.fixture
def model(tiny_model):
    return f"hf:{tiny_model('gpt2')}"


@pytest.fixture
def by_checksum(monkeypatch):
    """Stand in for a model's reading, where only the scoring of whole data sets is under test."""

    def surprisals(model, sentences, **settings):
        return [
            [zlib.crc32(f"{model.seed}{each[: end + 1]}".encode()) / 1e9 for end in range(len(each))]
            for each in sentences
        ]

    monkeypatch.setattr(sentence_task, "region_surprisals", surprisals)
    monkeypatch.setattr(sentence_task, "sentence_method", lambda _: SentenceMethod("log-probability", "<s>"))


def test_distilgpt2_has_the_known_blimp_accuracies(studies, tmp_path):
    known = {"anaphor_gender_agreement": 0.945, "existential_there_quantifiers_2": 0.105}
    files = [studies / "blimp" / f"{name}.jsonl.gz" for name in known]
    *rows, overall = cognival.task("minimal-pairs", items=files, first=200, model=DISTILGPT2, output=tmp_path)
    assert {row["source"]: row["accuracy"] for row in rows} == pytest.approx(known)
    assert [row["human_level"] for row in rows] == pytest.approx([0.960, 0.764], abs=1e-3)
    assert overall["accuracy"] == pytest.approx(0.525) and overall["overall"]
    first = pd.read_csv(next(tmp_path.glob("*.csv"))).iloc[0]
    assert [first.surprisal_good, first.surprisal_bad] == pytest.approx([30.219, 32.539], abs=1e-3)


def test_distilgpt2_has_brain_scores_syntaxgym_accuracies(studies):
    known = {"mvrr": 23 / 28, "number_prep": 11 / 19, "reflexive_prep_fem": 2 / 19, "subordination": 5 / 23}
    files = [studies / "syntaxgym" / f"{name}.json.gz" for name in known]
    *rows, _ = cognival.task("syntaxgym", suites=files, model=DISTILGPT2, start_token=False)
    assert {row["source"]: row["accuracy"] for row in rows} == pytest.approx(known)


def test_gpt2_has_the_known_garden_path_effects(studies):
    *rows, overall = cognival.task("garden-paths", items=studies / "sap", model="hf:openai-community/gpt2")
    assert [row["feature"] for row in rows] == ["MVRR", "NPS", "NPZ"]
    assert [row["effect_nats"] for row in rows] == pytest.approx([1.960, 1.630, 4.789], abs=1e-3)
    assert [row["pearson"] for row in rows] == pytest.approx([-0.080, 0.566, 0.365], abs=1e-3)
    assert [row["human_ms"] for row in rows] == pytest.approx([202.1, 63.9, 150.2], abs=1)
    assert overall["score"] == pytest.approx(0.2835, abs=1e-3)
    published = pd.read_csv(studies / "sap" / "by_construction_gpt2.csv.gz").query("ROI == 1")["mean"]
    assert overall["effect_ms"] == pytest.approx(published.mean(), abs=0.02)


def test_all_of_blimp_gives_a_mean_and_a_correlation_with_people(studies, model, by_checksum):
    results = cognival.task(
        "minimal-pairs", items=studies / "blimp", first=10, model=[model, f"untrained:{model}"]
    )
    *rows, overall = list(results)[:68]
    accuracy = [row["accuracy"] for row in rows]
    people = pd.read_csv(studies / "blimp" / "human_validation_summary.csv", index_col=0).total_mean
    people = people[[row["source"] for row in rows]]
    assert (overall["source"], overall["words"], overall["notes"]) == ("blimp", 670, [])
    assert overall["human_level"] == pytest.approx(0.886, abs=5e-4)
    assert overall["human_correlation"] == pytest.approx(stats.pearsonr(accuracy, people).statistic)
    others = [row["accuracy"] for row in list(results)[68:-1]]
    compared = [row for row in results.compare().to_dict("records") if row["source"] in ("blimp", "all")]
    for row in compared:
        assert (
            row["p_value"] == pytest.approx(stats.ttest_rel(accuracy, others).pvalue) and row["words"] == 670
        )
    assert compared
    assert results.aggregate().score.tolist() == pytest.approx(
        sorted([np.mean(accuracy), np.mean(others)])[::-1]
    )


def test_syntaxgyms_mean_is_over_the_published_suites_and_noise_is_at_chance(studies, model, by_checksum):
    *rows, overall = cognival.task("syntaxgym", suites=studies / "syntaxgym", model=model)
    published = [row for row in rows if not row["source"].startswith(("fgd-embed", "nn-nv"))]
    assert (len(rows), len(published), overall["groups"]) == (34, 31, 31)
    assert overall["accuracy"] == pytest.approx(np.mean([row["accuracy"] for row in published]))
    assert overall["score_low"] < overall["baseline_score"] < overall["score_high"]


def test_intervals_and_tests_are_those_of_scipy():
    counts = [(7, 10), (40, 40), (0, 5), (13, 20)]
    parts = [
        Subtest(
            Question("task", f"part {size}", ""),
            [*map(str, range(size))],
            1.0 * (np.arange(size) < right),
            0.25,
        )
        for right, size in counts
    ]
    *rows, overall = (result for result, _ in score_parts(QUESTION, "system", parts, {}))
    for row, (right, size) in zip(rows, counts, strict=True):
        assert (row.score_low, row.score_high) == pytest.approx(
            tuple(stats.binomtest(right, size).proportion_ci())
        )
        assert row.p_value == pytest.approx(stats.binomtest(right, size, 0.25, "greater").pvalue)
    means = [right / size for right, size in counts]
    assert overall.score == pytest.approx(np.mean(means))
    assert overall.p_value == pytest.approx(stats.ttest_1samp(means, 0.25, alternative="greater").pvalue)


def test_people_are_at_the_top_of_garden_paths_and_noise_at_the_floor(studies):
    study = read_study(studies / "sap", None)

    def overall(effects):
        return score_effects(QUESTION, "system", study, effects, MS_PER_NAT)[-1].result

    assert overall(study.human_ms / 50).score == pytest.approx(1)
    assert overall(np.zeros(72)).score == 0
    # Effects that only tell the constructions apart earn nothing.
    draw, sizes = np.random.default_rng(0), np.repeat([5, 1, 4], 24)
    noise = [overall(sizes + draw.normal(size=72)) for _ in range(40)]
    assert abs(np.mean([each.score for each in noise])) < 0.05
    assert sum(each.score_low < 0 < each.score_high for each in noise) >= 35
    from_csv = read_study(studies / "sap", studies / "sap" / "by_item.csv.gz")
    np.testing.assert_allclose(from_csv.human_ms, study.human_ms)


def test_a_tie_earns_half_and_a_masked_model_judges_only_pairs(tiny_model, tmp_path, studies):
    (tmp_path / "ties.csv").write_text("good,bad\nThe dog ran.,THE DOG RAN.\nIt is.,It is.\n")
    bert = f"hf:{tiny_model('bert')}"
    (row,) = cognival.task("minimal-pairs", items=tmp_path / "ties.csv", model=bert)
    assert (row["accuracy"], row["ties"], row["p_value"]) == (0.5, 2, 1)
    assert row["scoring"] == "pseudo-log-likelihood" and row["overall"]
    with pytest.raises(UnsuitedModel, match="also reads later words"):
        cognival.task("garden-paths", items=studies / "sap", model=bert)
    for other in ("lexical", f"shuffled:{bert}"):
        with pytest.raises(UnsuitedModel, match="no probability"):
            cognival.task("minimal-pairs", items=tmp_path / "ties.csv", model=other)


@pytest.mark.parametrize(
    ("task", "data"), [("minimal-pairs", "items"), ("syntaxgym", "suites"), ("garden-paths", "items")]
)
def test_word_vectors_are_refused_before_the_data_is_looked_for(task, data, tmp_path):
    with pytest.raises(UnsuitedModel, match="no probability"):
        cognival.task(task, model="lexical", **{data: tmp_path / "absent"})


def test_a_model_in_memory_scores_as_its_folder(tiny_model, studies, tmp_path):
    pair = [
        loader.from_pretrained(tiny_model("gpt2"))
        for loader in (transformers.AutoModelForCausalLM, transformers.AutoTokenizer)
    ]
    pair[0].transformer.wpe.weight.data.neg_()  # The tiny model's own weights are those of its control.
    for part in pair:
        part.save_pretrained(tmp_path)
    models = {"mine": tuple(pair), "saved": f"hf:{tmp_path}", "control": "untrained:mine"}
    rows = cognival.task("garden-paths", items=studies / "sap", model=models)
    mine, saved, control = np.reshape([row["score"] for row in rows], (3, 4))
    np.testing.assert_allclose(mine, saved, atol=1e-4)
    assert not np.allclose(mine, control, atol=1e-3)


def write_pairs(path, pairs=PAIRS, **more):
    rows = [{"sentence_good": good, "sentence_bad": bad, **more} for good, bad in pairs]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_every_form_of_a_file_gives_the_same_pairs(tmp_path):
    lines = write_pairs(tmp_path / "a.jsonl").read_text()
    (tmp_path / "b.jsonl.gz").write_bytes(
        gzip.compress(f"\n{lines}\n".replace("\n", "\r\n").encode("utf-8-sig"))
    )
    (tmp_path / "c.json").write_text(json.dumps([json.loads(line) for line in lines.splitlines()], indent=1))
    frame = pd.DataFrame(
        [(f" {bad} ", good) for good, bad in PAIRS], columns=["Ungrammatical", "Grammatical"]
    )
    frame.to_csv(tmp_path / "d.csv", sep=";", encoding="cp1252")
    frame.to_csv(tmp_path / "e.tsv.gz", sep="\t", index=False)
    frame = frame.map(lambda text: unicodedata.normalize("NFD", text).replace(" ", "\N{NO-BREAK SPACE}"))
    frame.to_excel(tmp_path / "f.xlsx")
    frame.to_parquet(tmp_path / "g.parquet")
    shutil.copy(tmp_path / "c.json", tmp_path / "a.json")
    (tmp_path / "notes.csv").write_text("who,what\nme,this\n")
    (tmp_path / "README.txt").write_text("These are my pairs.\n")
    with progress.recording() as remarks, pytest.warns(match="Left out README.txt, notes.csv"):
        found = read_paradigms([tmp_path], None, None)
    assert {each.name: each.pairs for each in found} == dict.fromkeys("abcdefg", PAIRS)
    assert "same pairs of a" in remarks[-1]


def test_a_column_divides_a_table_and_first_holds_for_each_paradigm(tmp_path):
    (tmp_path / "all.csv").write_text("paradigm,x,y\nb,1a,1b\na,2a,2b\nb,3a,\nB,4a,4b\nb,5a,5b\n")
    with pytest.warns(match="Left out 1 row of all.csv"):
        found = read_paradigms([tmp_path / "all.csv"], ["y", "x"], 2)
    assert {each.name: each.pairs for each in found} == {
        "a": [("2b", "2a")],
        "b": [("1b", "1a"), ("4b", "4a")],
    }


def test_the_fingerprint_follows_the_pairs_and_settings_and_not_the_file(model, tmp_path, by_checksum):
    def fingerprint(path, **options):
        return cognival.task("minimal-pairs", items=path, model=model, **options)[0]["fingerprint"]

    pd.DataFrame(PAIRS, columns=["good", "bad"]).to_csv(tmp_path / "a.csv")
    usual = fingerprint(path := write_pairs(tmp_path / "a.jsonl"))
    assert fingerprint(tmp_path / "a.csv") == fingerprint(path, first=5) == usual
    others = {fingerprint(path, first=1), fingerprint(path, start_token=False)}
    assert len({usual, *others, fingerprint(write_pairs(path, [pair[::-1] for pair in PAIRS]))}) == 4


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "x,y\n1,2\n", r"no columns sentence_good and sentence_bad, but x, y.*columns="),
        ("a.jsonl", '{"good": "a", "bad": "b"}\n{"good": "a"', "line 2, is not valid JSON"),
        ("a.jsonl", '{"good": ["a"], "bad": "b"}', "good must hold text"),
        ("a.jsonl", '{"good": "a", "bad": null}', "no row with both"),
        ("a.jsonl", "", "no columns"),
        ("a.json", "[1]", "Expected `object`"),
    ],
)
def test_bad_pairs_are_refused(name, content, message, tmp_path):
    (tmp_path / name).write_text(content)
    for path in (tmp_path / name, tmp_path):
        with pytest.raises(CognivalError, match=message):
            read_paradigms([path], None, None)


@pytest.mark.parametrize(
    ("formula", "holds"),
    [
        ("(1;%a%) < (2;%a%)", True),
        ("(1;%a%) < (1;%b-b%)", False),
        ("(1;%a%) > (1;%b-b%)", False),
        ("(1;%a%) = (1;%b-b%)", True),
        ("(2;%a%) - (1;%a%) - (1;%a%) = 1", True),
        ("(2;%a%) - [(1;%a%) - (1;%a%)] = 5", True),
        ("((1;%a%)+(2;%a%))=(*;%a%)", True),
        ("[1 < 2] & [2 < 3] & [(2;%a%) < 4.5]", False),
        ("( 1 ; %a% ) - 3 > -1.5 | 2 < 1", True),
    ],
)
def test_formulas(formula, holds):
    values = {Region("a", 1): 2.0, Region("a", 2): 5.0, Region("b-b", 1): 2.00001, Region("a", None): 7.0}
    assert value_of(parse_formula(formula, "here"), values) == holds


@pytest.mark.parametrize(
    "formula",
    [
        "",
        "(1;%a%)",
        "1 < 2 < 3",
        "1 & 2",
        "[1 < 2)",
        "1 <",
        "1 < 2 3",
        "abs(1) < 2",
        "1 ** 2 < 3",
        "(" * 120,
        "(" * 999,
    ],
)
def test_what_is_no_formula_is_refused(formula):
    with pytest.raises(CognivalError, match=r"here: the formula .* cannot be read"):
        parse_formula(formula, "here")


def write_suite(path, formula="(2;%a%) < (2;%b%)", **changes):
    def condition(name, *texts):
        regions = [{"region_number": number, "content": text} for number, text in enumerate(texts, 1)]
        return {"condition_name": name, "regions": regions[::-1]}

    conditions = [condition("a", "", " When  it ran ", ", we left ."), condition("b", "When it", None, "ran")]
    suite = {"predictions": [{"formula": formula}], "items": [{"item_number": 1, "conditions": conditions}]}
    path.write_text(json.dumps(suite | changes))
    return path


def test_regions_become_ordinary_text(tmp_path):
    (suite,) = read_suites([write_suite(tmp_path / "mine.json")])
    sentences = [condition.sentence for condition in suite.items["1"].values()]
    assert sentences == [("", "When it ran", ", we left."), ("When it", "", " ran")]
    (three,) = read_suites([write_suite(tmp_path / "three.json", "(1;%a%) < (2;%a%) & (1;%a%) < (3;%a%)")])
    assert (chance(suite), chance(three)) == (0.5, 0.33)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"formula": "(4;%a%) < 1"}, "item 1 has no region 4"),
        ({"formula": "(1;%c%) < 1"}, "no condition 'c', only a, b"),
        ({"formula": "1 < 2"}, "a prediction about a region"),
        ({"meta": {"metric": "mean"}}, "only sum"),
        ({"items": []}, "at least one item"),
        ({"items": [{}]}, "not a SyntaxGym suite"),
    ],
)
def test_bad_suites_are_refused(changes, message, tmp_path):
    with pytest.raises(CognivalError, match=message):
        read_suites([write_suite(tmp_path / "mine.json", **changes)])


HEADER = "item,condition,ambiguity,sentence,disambPosition_0idx\n1,NPZ,ambiguous,As we ate it fell,4\n"


def test_ones_own_garden_paths_need_no_human_data(model, tmp_path, cli):
    (tmp_path / "mine.csv").write_text(HEADER + '1,NPZ,unambiguous,"As we ate, it fell",4\n')
    command = ["task", "garden-paths", f"items={tmp_path / 'mine.csv'}", f"model={model}", "ms-per-nat=4"]
    (row,) = cli([*command, "format=json"]).json
    assert row["effect_ms"] == pytest.approx(4 * row["effect_nats"]) and row["effect_nats"]
    (tmp_path / "people.csv").write_text("item;construction;effect_ms\n1.0;NPZ;120\n2.0;NPZ;80\n")
    assert cli([*command, f"human={tmp_path / 'people.csv'}", "format=json"]).json[0]["human_ms"] == 120


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("", "has no unambiguous sentence"),
        ("1,NPZ,unambiguous,As we ate then it fell,4", "two critical words, fell and it"),
        ("1,NPZ,unambiguous,As we ate,4", "line 3: disambPosition_0idx must be"),
        ("1,NPZ,maybe,As we ate it fell,4", "line 3 needs"),
        ("1,NPZ,ambiguous,As we hid it fell,4", "another sentence"),
    ],
)
def test_bad_garden_paths_are_refused(row, message, tmp_path):
    (tmp_path / "mine.csv").write_text(HEADER + row)
    with pytest.raises(CognivalError, match=message):
        read_study(tmp_path / "mine.csv", None)
