"""What a person sees in a terminal of 80 x 24, and what a pipe gets instead."""

import csv
import io
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

import cognival
from cognival.commands.registry import Group, all_commands
from cognival.commands.table_layout import ShownColumn, fitted, whole
from cognival.results.folding import folded_differences, folded_results

SMALL = (24, 80)
QUICK = ["layers=[]", "baselines=False", "processes=1"]


def shows(shell, text):
    """Whether all of a text is on the screen, broken only between words."""
    return " ".join(str(text).split()) in " ".join(shell.text.split())


@pytest.fixture
def panel(files, cli):
    """A stored run of two embeddings on 14 readers, whose TRT follows `mine`."""
    table, noise = pd.read_csv("lab.csv"), np.random.default_rng(0)
    readers = [
        table.assign(who=f"p{n}", TRT=table.TRT + noise.normal(0, 40, 80), FFD=noise.normal(200, 20, 80))
        for n in range(14)
    ]
    pd.concat(readers).to_csv("readers.csv", index=False)
    outcome = cli(f"""
        import embeddings vectors.txt name=mine
        import cognitive-sources lab path=readers.csv modality=eye-tracking participant-column=who
        evaluate embeddings=[mine, shuffled:mine] cognitive-sources=eye-tracking_lab {" ".join(QUICK)}
    """)
    assert outcome.status == 0, outcome.err
    return cognival.load_results("evaluate")


def test_the_demo_ends_with_its_table_and_its_answer(terminal):
    shell = terminal("demo", size=SMALL)
    assert shell.finish() == 0
    results = cognival.load_results("demo")
    assert shows(shell, results.answer()) and shows(shell, "lexical is ahead of shuffled:lexical")
    for row in results:
        assert shows(
            shell, f"{row['embedding']} {row['feature']} {row['score']:z.3f} {row['score_low']:z.3f}"
        )
    assert shows(shell, "Use cognival results details=True") and "\nNext: cognival evaluate " in shell.text


def test_a_run_on_all_cognival_sources_ends_with_its_answer(shared, cli, terminal):
    assert cli(["import", "cognitive-sources", f"path={shared / 'cognival'}"]).status == 0
    models = ["embeddings=lexical,shuffled:lexical", "standard-controls=none"]
    shell = terminal("evaluate", *models, "cognitive-sources=all", *QUICK, size=SMALL)
    assert shell.finish() == 0
    results = cognival.load_results("evaluate")
    answer = results.answer()
    assert len(results) > 150
    assert [point.title for point in answer.points] == ["EEG", "Eye-tracking", "fMRI", "All modalities"]
    assert shows(shell, answer) and shell.text.rstrip().endswith("or: cognival compare")


def test_benchmark_ends_with_its_whole_card_and_its_answer(shared, glove_file, terminal):
    shell = terminal("benchmark", str(glove_file), f"data={shared}", size=SMALL)
    assert shell.finish() == 0
    board = cognival.leaderboard()
    (own,) = {row["embedding"] for row in board if not row["reference"]}
    assert shows(shell, board.card(own)) and shows(shell, "so it has no overall rank. It is")
    assert shell.text.rstrip().endswith("Next: cognival report")


def test_participants_fold_in_a_terminal_and_details_are_paged(panel, cli, terminal):
    shell = terminal("--no-welcome", size=SMALL, PAGER="sed s/^/paged:/")
    shell.enter("results", "or: compare")
    count = sum(row["significant"] for row in panel if (row["embedding"], row["feature"]) == ("mine", "TRT"))
    assert re.search(rf"mine +TRT .* {count}/14", shell.text) and "paged:" not in shell.text
    assert shows(shell, "the rows behind each mean (n/m). Use details=True") and shows(shell, panel.answer())
    shell.enter("results details=True", "paged:56")
    shell.enter("compare", "single tests")
    assert shows(shell, "mine is ahead of shuffled:mine on average")
    piped = cli("results").out
    assert all(f" {row['source']} " in piped for row in panel) and "control_r2" in piped
    assert str(panel.answer()) in piped


def test_a_folded_row_has_the_mean_and_the_interval_of_the_mean(panel):
    row = next(row for row in folded_results(panel.verdicts()) if row["feature"] == "TRT")
    own = panel.to_frame(embeddings="mine", cognitive_features="TRT")
    assert row["r2_gain"] == pytest.approx(own.r2_gain.mean())
    assert row["r2_gain_low"] < row["r2_gain"] < row["r2_gain_high"] and row["p_value"] is None
    single = [each for each in panel.differences() if each["feature"] == "TRT"]
    (mean,) = folded_differences(single, panel.run.results)
    assert mean["difference"] == pytest.approx(np.mean([each["difference"] for each in single]))
    assert mean["better"] == f"mine {sum(each['significant'] for each in single)}/14"


def test_filters_and_sorting_change_no_verdict_and_data_stays_data(panel, cli):
    every = cli("results format=json").json
    chosen = cli("results embeddings=mine significant=True sort=-score format=json").json
    wanted = [row for row in every if row["embedding"] == "mine" and row["significant"]]
    assert 1 < len(chosen) < 28 and chosen == sorted(wanted, key=lambda row: -row["score"])
    assert (
        cli(f"results sources={every[0]['source']} features=FFD embeddings=mine format=json").json
        == every[:1]
    )
    assert cli("results embeddings=shuffled:mine significant=True features=FFD format=json").json == []
    errors = [row["error"] for row in cli("results level=words features=TRT sort=-error format=json").json]
    assert len(errors) == 2 * 14 * 80 and errors == sorted(errors, reverse=True)
    assert "Did you mean 'mine'?" in cli("results embeddings=mien").err
    assert "Did you mean 'score'?" in cli("results sort=scor").err
    assert "cannot be sorted" in cli("results sort=notes").err
    for command in ("results", "significance", "aggregate", "compare"):
        table = list(csv.reader(io.StringIO(cli(f"{command} format=csv").out)))
        assert [len(line) for line in table[1:]] == [len(row) for row in cli(f"{command} format=json").json]


def test_the_next_command_reaches_the_same_run(panel, cli):
    cli("run\nconfig open other")
    outcome = cli("results configuration=evaluate run-id=1")
    assert outcome.err.splitlines()[-1] == "  or: cognival compare configuration=evaluate run-id=1"


def test_help_starts_with_the_first_commands(cli):
    text = cli("help").out
    assert [line for line in text.splitlines() if line.endswith(":")] == [
        f"{group.value}:" for group in Group
    ]
    names = re.findall(r"^  (\S+(?: \S+)?)  ", text, re.MULTILINE)
    assert names[:2] == ["demo", "evaluate"] and sorted(names) == list(all_commands())


WORDS = st.text("abc漢", min_size=1, max_size=14)
ROWS = st.fixed_dictionaries(
    {"embedding": WORDS, "source": WORDS, "feature": WORDS, "score": st.floats(-9, 9)}
    | {"words": st.integers(0, 10**9), "problem": st.lists(WORDS, max_size=9).map(" ".join)}
)


@given(st.lists(ROWS, min_size=1, max_size=4), st.integers(40, 120))
def test_a_fitted_table_is_narrow_enough_and_names_what_it_leaves_out(rows, width):
    columns = [
        ShownColumn.of(name, rows) for name in ("embedding", "source", "feature", "score", "words", "problem")
    ]
    lines, left_out = fitted(columns, ["feature", "score"], width)
    assert max(map(cell_len, lines)) <= width and set(left_out) <= {"words", "problem"}
    words = set(" ".join(lines).replace(",", " ").split())
    for column in columns:
        assert column.name in left_out or words >= set(" ".join(column.cells).split())
    assert len(whole(columns)) == len(rows) + 2


def test_columns_are_padded_by_the_room_that_their_cells_take():
    rows = [{"word": "日本語", "p_value": 0.0, "n": 7}, {"word": "a\tb", "p_value": 0.012345, "n": None}]
    assert whole([ShownColumn.of(name, rows) for name in rows[0]]) == [
        "word    p_value  n",
        "------  -------  -",
        "日本語  <1e-290  7",
        "a\\tb     0.0123  -",
    ]
