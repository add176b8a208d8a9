"""Checks that the files of a time series keep their volumes' places, their own events and their owners."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cognival
from benchmarks import scans
from cognival import CognivalError
from cognival.sources import sources_from_files, sources_from_memory
from cognival.sources.locate import TableFile

pytestmark = pytest.mark.filterwarnings("ignore::cognival.CognivalWarning")
BOLD = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 4)).round(3), columns=list("abcd"))


def story(word="w"):
    return pd.DataFrame(
        {"onset": 2.0 + np.arange(50), "duration": 0.5, "word": [f"{word}{n}" for n in range(50)]}
    )


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scans.write_events("words.tsv", story())
    np.save("bold.npy", BOLD)


def read(*paths, **options):
    files = [TableFile(Path(path).absolute(), path, path) for path in paths]
    return sources_from_files("study", files, {"tr": 2} | options)


def volumes(given):
    if isinstance(given, str):
        return read(given, events=["words.tsv"])[0].values
    return sources_from_memory("study", given, events=["words.tsv"], tr=2)[0].values


def standard(table):
    return pytest.approx(((table - table.mean()) / table.std(ddof=0)).to_numpy(), abs=1e-5, nan_ok=True)


def test_empty_rows_stay_volumes():
    holes = BOLD.copy()
    holes.iloc[[0, 1, 2, 12]] = np.nan
    holes.to_csv("plain.csv", index=False)
    holes.to_csv("indexed.csv")
    holes.to_csv("bare.tsv", sep="\t", index=False, header=False)
    holes.to_csv("from-r.csv", index=False, header=False, na_rep="NA")
    holes.to_excel("book.xlsx", index=False)
    holes.to_parquet("table.parquet")
    timed = holes.assign(time=2 * holes.index + 0 * holes.a)
    for given in (
        holes,
        timed,
        "plain.csv",
        "indexed.csv",
        "bare.tsv",
        "from-r.csv",
        "book.xlsx",
        "table.parquet",
    ):
        assert volumes(given) == standard(holes), given
    holes[["a"]].to_csv("single.csv", index=False)
    assert volumes("single.csv") == standard(holes[["a"]])
    assert len(volumes(holes.reindex(range(32)))) == 32


@pytest.mark.parametrize(
    ("table", "line", "text"),
    [
        (BOLD, 1, "a.u.,%,a.u.,-"),
        (BOLD.assign(time=2 * BOLD.index), 1, ",,,,s"),
        (BOLD.assign(time=2 * BOLD.index), 9, ",,,,"),
        (BOLD.assign(volume=BOLD.index), 1, ""),
        (BOLD, 31, ",,,"),
        (BOLD.set_axis([1.0, 2.0, 7.0, 9.0], axis=1), 31, ""),
        (BOLD.assign(time_ms=2000 * BOLD.index, tr=2), 31, ""),
    ],
)
def test_units_labels_and_space_are_no_volumes(table, line, text):
    lines = table.to_csv(index=False).splitlines()
    Path("bold.csv").write_text("\n".join([*lines[:line], text, *lines[line:]]) + "\n")
    assert volumes("bold.csv") == standard(BOLD)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BOLD.to_csv(index=False).replace("\n", "\n\n", 1), "line 3 follows an empty row"),
        ("\n" + BOLD.a.to_csv(index=False, header=False), "line 2 follows an empty row"),
        (BOLD.to_csv(index=False).replace("\n", "\n-,-,-,-\n", 1), "units or a volume"),
        (BOLD[["a"]].to_csv(index=False, header=["1.0"]), "or the columns' labels"),
        (BOLD.drop([20, 21]).to_csv(), "jumps to 22"),
        (BOLD[5:].to_csv(), "starts at 5"),
        (BOLD.assign(volume=BOLD.index + 5).to_csv(index=False), "volume starts at 5"),
        (BOLD.assign(time_ms=2000 * BOLD.index + 10_000).to_csv(index=False), "time_ms is 10000"),
    ],
    ids=range(8),
)
def test_rows_that_may_be_shifted_are_refused(text, message):
    Path("bold.csv").write_text(text)
    with pytest.raises(CognivalError, match=message):
        volumes("bold.csv")


def test_the_index_of_a_frame_shows_scrubbed_rows():
    BOLD.drop([3, 20, 21]).to_parquet("scrubbed.parquet")
    for given in (BOLD.drop([3, 20, 21]), "scrubbed.parquet"):
        with pytest.raises(CognivalError, match="jumps to 4"):
            volumes(given)


@pytest.mark.parametrize("restarts", [False, True])
def test_a_column_of_runs_may_have_another_name(restarts):
    pd.concat([BOLD.assign(run_id=run) for run in (1, 2)], ignore_index=not restarts).to_csv("both.csv")
    scans.write_events("all.tsv", pd.concat([story("b").assign(run="run2"), story("a").assign(run="run1")]))
    (source,) = read("both.csv", events=["all.tsv"])
    assert (source.columns, first_words([source])) == (list("abcd"), {None: ["a0", "b0"]})


def first_words(sources):
    return {each.participant: [text.split()[0] for text in each.words.context.texts] for each in sources}


def study(runs, events, named):
    """Write the runs, and events whose words start with a, b and so on. A pair has a column of runs."""
    letters = iter("abcdefgh")
    paths = [name if isinstance(name, str) else name[0] for name in events]
    for path in (*runs, *paths):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
    for run in runs:
        np.save(f"{run}.npy", BOLD)
    for name, path in zip(events, paths, strict=True):
        parts = [story(next(letters)).assign(run=run) for run in ((1,) if name == path else (1, 2))]
        scans.write_events(f"{path}.tsv", pd.concat(parts))
    options = {"events": [f"{path}.tsv" for path in paths]} if named else {}
    return first_words(read(*(f"{run}.npy" for run in runs), **options))


ONE, SWAPPED, TWO = {None: ["a0", "b0"]}, {None: ["b0", "a0"]}, {"01": ["a0"], "02": ["b0"]}


@pytest.mark.parametrize(
    ("runs", "events", "named", "expected"),
    [
        ("sub-01_run1_bold sub-01_run2_bold", "sub-01_run1_events sub-01_run2_events", False, ONE),
        ("sub-01_x_bold sub-01_y_bold", "sub-01_x_events sub-01_y_events", False, ONE),
        ("task-a_dir-AP_bold task-a_dir-PA_bold", "task-a_dir-AP_events task-a_dir-PA_events", False, ONE),
        ("task-a_run-1_bold task-a_run-2_bold", "task-a_events task-a_run-2_events", False, ONE),
        ("pieman_resp tunnel_resp", "tunnel pieman", True, SWAPPED),
        ("task-pieman_bold task-tunnel_bold", "tunnel pieman", True, SWAPPED),
        ("pieman/bold tunnel/bold", "tunnel/events pieman/events", True, SWAPPED),
        ("pieman/bold tunnel/bold", "tunnel/x pieman/y", True, SWAPPED),
        ("a/x_bold b/x_bold", "a/x_events", False, "x has no events"),
        ("sub01_bold1 sub01_bold2", "words2 words1", True, SWAPPED),
        ("first second", "x y", True, ONE),
        ("sub-01/bold sub-02/bold", "sub-01/events sub-02/events", True, TWO),
        ("sub01_bold sub02_bold", "sub01_events sub02_events", False, TWO),
        ("subj01 subj02", "Subject_1 Subject_2", True, TWO),
        ("sub-01_run1_bold sub-01_run2_bold", "sub-01_run1_events", False, "sub-01_run2 has no events"),
        ("sub-01_x_bold sub-01_y_bold", "sub-01_x_events", False, "sub-01_y has no events"),
        ("run1 run2", "run1", True, "run2 has no events"),
        ("pieman_resp tunnel_resp", "tunnel", True, "pieman_resp has no events"),
        ("pieman_resp tunnel_resp zoo_resp", "tunnel x y", True, "named for another run"),
        ("s01_bold s02_bold", "s01_events s02_events", False, "several people or one person's runs"),
        ("first second", "sub-01 sub-02", True, "several people's"),
        ("task-a_space-X_bold task-a_space-Y_bold", "task-a_events", False, "the same run"),
    ],
)
def test_each_run_has_its_own_events_and_owner(runs, events, named, expected):
    if isinstance(expected, str):
        with pytest.raises(CognivalError, match=expected):
            study(runs.split(), events.split(), named)
    else:
        assert study(runs.split(), events.split(), named) == expected


def test_the_runs_in_a_file_of_events_keep_its_subject_and_task():
    runs = [f"sub-0{person}_task-a_run-{run}_bold" for person in (1, 2) for run in (1, 2)]
    events = [("sub-01_task-a_events",), ("sub-02_task-a_events",)]
    assert study(runs, events, False) == {"01": ["a0", "b0"], "02": ["c0", "d0"]}
    for other in (runs[2], "sub-01_task-b_run-1_bold"):
        with pytest.raises(CognivalError, match="has no events"):
            study([*runs[:2], other], events[:1], True)


def test_a_section_may_start_with_a_word_without_a_time():
    second = story("b").assign(section=2)
    second.loc[0, "onset"] = np.nan
    scans.write_events("all.tsv", pd.concat([story("a").assign(section=1), second]))
    for part in (1, 2):
        np.save(f"part{part}.npy", BOLD)
    assert first_words(read("part1.npy", "part2.npy", events=["all.tsv"])) == ONE


def test_the_first_volume_is_at_the_start_time_of_its_sidecar():
    scans.write_image("task-a_bold.nii", BOLD.to_numpy().T.reshape(2, 2, 1, -1), 2)
    Path("task-a_bold.json").write_text(json.dumps({"StartTime": 0.97}))
    (source,) = read("task-a_bold.nii", events=["words.tsv"])
    assert source.scan.time_of_word[:2] == pytest.approx([2.25 - 0.97, 3.25 - 0.97])


def test_the_times_of_a_text_grid_are_read_as_written_or_refused():
    def times(start, encoding="utf-8"):
        head = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\nxmin = 0\nxmax = 60\n'
        tier = 'item []:\nitem [1]:\nclass = "IntervalTier"\nname = "words"\nxmin = 0\nxmax = 60\n'
        rows = [(start, 1), (1, 2), ("5e+01", 52)]
        body = "".join(f'intervals [1]:\n  xmin = {a} \n  xmax = {b} \n  text = "café" \n' for a, b in rows)
        Path("story.TextGrid").write_text(head + tier + body, encoding)
        return read("bold.npy", events=["story.TextGrid"])[0].scan.time_of_word

    assert times("5e-05") == times("5e-05", "utf-16") == pytest.approx([0.500025, 1.5, 51])
    assert times("-0")[0] == 0.5
    with pytest.raises(CognivalError, match=r"negative time -0\.5"):
        times(-0.5)
    short = '"ooTextFile" "TextGrid"  -1 60 <exists> 1 "IntervalTier" "words" -1 60 2 -1 3 "a" 50 52 "b" '
    Path("short.TextGrid").write_text(short.replace(" ", "\n"))
    assert read("bold.npy", events=["short.TextGrid"])[0].scan.time_of_word == [1, 51]


@pytest.mark.parametrize("names", ["tmin tmax text tier", "Begin End Label Type"])
def test_phones_and_empty_cells_are_no_words(names):
    words = story().assign(duration=lambda table: table.onset + 0.5, tier="words")
    table = pd.concat([words, words.assign(word="AH0", tier="phones"), words[:3].assign(word=None)])
    table.set_axis(names.split(), axis=1).assign(Speaker="Ann").to_csv("all.csv", index=False, na_rep="NA")
    (source,) = read("bold.npy", events=["all.csv"])
    assert source.words.context.texts == [" ".join(words.word)]
    assert source.scan.time_of_word == pytest.approx(words.onset + 0.25)
    assert "other tiers than the words': 50" in " ".join(source.notes)


def test_a_frame_of_events_is_refused_plainly():
    with pytest.raises(CognivalError, match="Save the DataFrame to a file"):
        cognival.evaluate("lexical", "bold.npy", events=story(), tr=2)


def test_too_few_volumes_are_not_called_words():
    few = BOLD.where(BOLD.index.to_series() < 3, axis=0)
    with pytest.raises(CognivalError, match="only 3 volumes"):
        cognival.evaluate("lexical", few, events="words.tsv", tr=2)


def test_empty_rows_at_the_end_are_counted():
    Path("bold.csv").write_text(BOLD.to_csv(index=False) + ",,,\n,,,\n\n")
    (source,) = read("bold.csv", events=["words.tsv"])
    assert source.values == standard(BOLD)
    assert any("left out 3 empty rows after the last volume" in note for note in source.notes)


@pytest.mark.parametrize("cell", ["(0.3)", "0.3-"])
@pytest.mark.parametrize("count", [1, 50])
def test_a_covariate_that_cannot_be_read_is_refused(cell, count):
    scans.write_events("words.tsv", story().assign(surprisal=[cell] * count + ["1.5"] * (50 - count)))
    with pytest.raises(CognivalError, match=r"line 2, column surprisal: '.*0\.3.*' is not a number"):
        read("bold.npy", events=["words.tsv"])


def test_text_in_identifiers_and_other_events_costs_no_covariate():
    events = story().assign(pitch=np.arange(50).astype(str), item=["1a", *range(49)], tag="noun")
    events.loc[7, ["word", "pitch"]] = "sp", "unvoiced"
    scans.write_events("words.tsv", events[::-1])
    (source,) = read("bold.npy", events=["words.tsv"])
    assert source.covariates["pitch"].tolist() == [*range(7), *range(8, 50)]
