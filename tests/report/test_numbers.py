"""The report says what the other commands say, and no more."""

import re

import pytest

from cognival.report.cells import format_cell
from cognival.results.answer import answer


def test_each_hypothesis_agrees_in_json_html_csv_latex_and_pdf(study, read_page, pdf_lines):
    page, lines = read_page(study["html"]), pdf_lines(study["pdf"])
    shown, saved = page.tables["eye-tracking-embeddings"], page.csv("eye-tracking-embeddings")
    references = page.tables["eye-tracking-baselines"]
    latex = page.downloads["eye-tracking-embeddings.tex"]
    latex = latex.replace("$-$", "-").replace("\\", "").replace("{", "").replace("}", "")
    assert len(shown) == 9
    for row, cells, others, full in zip(study["results"], shown, references, saved, strict=True):
        assert (cells["embedding"], cells["feature"]) == (row["embedding"], row["feature"])
        assert float(cells["score"]) == round(row["r2_gain"], 3)
        bounds = [float(text) for text in cells["score_low"].strip("[]").split(",")]
        assert bounds == [round(row["r2_gain_low"], 3), round(row["r2_gain_high"], 3)]
        assert cells["significant"] == ("yes" if row["significant"] else "no")
        for name in ("mse", "p_value", "p_adjusted", "baseline_mse", "baseline_p_value"):
            assert float((cells | others)[name]) == pytest.approx(row[name], rel=0.005, abs=0)
        for name in ("score", "score_low", "score_high", "mse", "p_value", "words"):
            assert float(full[name]) == row[name]
        assert " ".join(cells.values()) in lines
        assert " ".join(others.values()) in lines
        names, values = " & ".join(list(cells.values())[:3]), list(cells.values())[3:]
        parts = [
            line.removeprefix(f"{names} & ").strip() for line in latex.splitlines() if line.startswith(names)
        ]
        assert " & ".join(parts) == " & ".join(values)
    assert min(float(cells["p_value"]) for cells in shown) < 1e-8


def test_the_leaderboard_is_that_of_aggregate(study, read_page, pdf_lines):
    shown, lines = read_page(study["html"]).tables["leaderboard"], pdf_lines(study["pdf"])
    assert [row["embedding"] for row in shown] == ["good", "half", "noise"]
    for row, cells in zip(study["aggregate"], shown, strict=True):
        assert (float(cells["score"]), cells["significance"]) == (
            round(row["r2_gain"], 3),
            row["significance"],
        )
        assert " ".join(cells.values()) in lines


def test_the_heat_map_shows_each_score_with_its_verdict(study, read_page):
    texts = re.findall(r">([^<]+)</text>", read_page(study["html"]).figures["eye-tracking-sources"])
    expected = [f"{row['r2_gain']:z.3f}" + "*" * row["significant"] for row in study["results"]]
    by_feature = [expected[3 * embedding + feature] for feature in range(3) for embedding in (1, 2, 0)]
    assert [text for place, text in enumerate(texts[:12]) if place % 4 < 3] == by_feature
    assert texts[3] == f"{study['results'][3]['control_r2']:z.3f}"


def test_merged_rows_count_verdicts_and_have_no_p_value(study, read_page):
    row = read_page(study["html"]).tables["eye-tracking-embeddings-merged"][1]
    own = [each["score"] for each in study["results"] if each["embedding"] == "good"]
    assert (row["embedding"], row["feature"], row["significance"]) == ("good", "FFD, TRT and skips", "2/3")
    assert row["score"] == f"{sum(own) / 3:.3f}"
    assert not {"p_value", "p_adjusted", "score_low"} & set(row)


def test_errors_in_different_units_are_not_averaged(study, read_page):
    tables = read_page(study["html"]).tables
    assert not {"mse", "mse_sd"} & set(tables["eye-tracking-embeddings-merged"][0])
    assert "baseline_mse" not in tables["eye-tracking-baselines-merged"][0]


@pytest.mark.parametrize("features", [["FFD", "TRT"], ["skips"]])
def test_the_answer_is_that_of_the_shell(evaluate, read_page, pdf_lines, features):
    results = evaluate(["good", "noise"], features=features)
    found, path = answer(results.verdicts()), results.report(pdf=True)
    for text in (read_page(path).text, " ".join(pdf_lines(path.with_suffix(".pdf")))):
        first = text.partition("Leaderboard")[0]
        assert all(sentence in first for sentence in [found.points[0].text, *found.caveats])


def test_options_reach_the_verdicts_the_tables_and_the_methods(evaluate, cli, read_page):
    evaluate(folds=4, seed=7, num_baselines=3)
    criteria = "configuration=study alpha=0.2 test=t-test correction=holm"
    page = read_page(cli(f"report {criteria} precision=5 average-multi-hypothesis=False").out.strip())
    expected = [f"{row['p_adjusted']:.5g}" for row in cli(f"results {criteria} format=json").json]
    assert [row["p_adjusted"] for row in page.tables["eye-tracking-embeddings"]] == expected
    assert "eye-tracking-embeddings-merged" not in page.tables
    for phrase in (
        "4-fold cross-validation (seed 7)",
        "3 baselines",
        "by a one-sided paired t-test",
        "0.2, with Holm",
    ):
        assert phrase in page.text
    assert "Adam" not in page.text
    assert {"setting": "baseline seeds", "value": "[1, 6, 19]"} in page.tables["settings"]

    page = read_page(cli("report configuration=study include-features=False").out.strip())
    assert "feature" not in page.tables["eye-tracking-embeddings-merged"][0]


@pytest.mark.parametrize("precision", [0, 1, 3])
@pytest.mark.parametrize("p_value", [1e-300, 9.85e-47, 4e-4, 0.04])
def test_a_small_p_value_never_prints_as_zero(p_value, precision):
    assert float(format_cell("p_value", p_value, precision).lstrip("<")) > 0


def test_the_controls_beside_a_ranked_score_are_on_the_same_words(evaluate, vectors, read_page):
    fewer = dict(list(vectors["half"].items())[:85])
    results = evaluate({"good": vectors["good"], "fewer": fewer})
    words = results.to_frame("words").query("embedding == 'good' and word in @fewer").groupby("feature")
    both = results.to_frame("words").query("word in @fewer").groupby("feature")
    expected = (1 - words.control_error.sum() / (both.mean_error.sum() / 2)).mean()
    assert read_page(results.report()).tables["eye-tracking-scores"][0]["control_r2"] == f"{expected:z.3f}"
