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


COUNT = np.arange(len(BOLD))
BARE = BOLD.to_csv(index=False, header=False)


@pytest.mark.parametrize(
    "text",
    [
        BARE.replace("-", "−"),
        BOLD.assign(task="rest").to_csv(index=False, header=False),
        BOLD.to_csv(header=False),
        "a b c d\n" + BOLD.set_axis(COUNT + 1).to_csv(header=False, sep=" "),
        BOLD.assign(X=COUNT + 1, Zeit=2 * COUNT, minutes=(COUNT / 30).round(4)).to_csv(index=False),
        BOLD.assign(censor=COUNT % 7 > 0, block=COUNT // 10).to_csv(index=False),
        BOLD.assign(trans_x=BOLD.a / 9, framewise_displacement=BOLD.b.abs()).to_csv(index=False),
    ],
    ids=["minus", "label", "index", "write.table", "counts", "flags", "confounds"],
)
def test_every_volume_and_only_the_signals_are_read(text):
    Path("bold.csv").write_text(text)
    assert volumes("bold.csv") == standard(BOLD)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("about " + BARE, "line 1, column 1: 'about"),
        ("Study,,,\n,,,\n" + BARE, "line 3 follows an empty row"),
        ("10,11,12,13\n20,20,20,21\n5,5,5,5\n" + BARE, "line 2 has only whole numbers"),
        (2 * ("0,1,2,3\n" + BARE), "line 32 .* header"),
        (BOLD.assign(volume=COUNT)[::-1].to_csv(index=False), "volume starts at 29"),
        (BOLD.assign(X=COUNT + 1).drop(9).to_csv(index=False), "X jumps to 11"),
        (BOLD.assign(frame_times=1.8 * COUNT).to_csv(index=False), "frame_times is"),
        (BOLD.melt(var_name="roi").to_csv(index=False), "a row for each roi"),
    ],
    ids=["stray text", "title", "coordinates", "header", "reversed", "scrubbed", "tr", "long"],
)
def test_rows_that_are_not_the_volumes_in_order_are_refused(text, message):
    Path("bold.csv").write_text(text)
    with pytest.raises(CognivalError, match=message):
        volumes("bold.csv")


def test_a_region_of_whole_numbers_among_decimals_is_a_signal():
    mixed = BOLD.assign(a=(100 * BOLD.a).round())
    assert volumes(mixed) == standard(mixed)


def test_a_volume_of_zeros_is_censored_unless_the_values_are_counts():
    censored = BOLD.mask(np.outer(COUNT % 10 == 0, [True] * 4))
    assert volumes(censored.fillna(0).to_numpy()) == standard(censored)
    whole = (3 * censored).fillna(0).round()
    assert volumes(whole) == standard(whole)


def with_events(table, **options):
    table.to_csv("events.csv", index=False)
    return read("bold.npy", events=["events.csv"], **options)[0]


STORY = story()
SENTENCE = pd.DataFrame({"onset": [2.0], "duration": 3.5, "word": "W0 w1 w2 w3."})


@pytest.mark.parametrize(
    "table",
    [
        STORY.rename(columns={"onset": "Onset (s)", "duration": "Duration (s)"}),
        STORY.drop(columns="duration").assign(duration_ms=500),
        STORY[["word"]].assign(onset_ms=1000 * STORY.onset, stop=STORY.onset + 0.5),
        STORY.assign(duration="n/a", offset=STORY.onset + 0.5),
        STORY.assign(text=STORY.word, word=range(50)),
        STORY.rename(columns={"word": "text"}).assign(stimulus="alice", token=STORY.word + ".wav"),
        pd.concat([SENTENCE, STORY, STORY[:1].assign(onset=0, word="+")]),
        pd.concat([STORY[1::2], STORY[::2]]),
        pd.concat([STORY[25:].assign(block=2), STORY[:25].assign(block=1)]),
    ],
    ids=["units", "ms", "stop", "offset", "numbers", "files", "sentence", "by condition", "by block"],
)
def test_other_tables_of_events_give_the_same_words_and_times(table):
    source = with_events(table)
    assert source.words.context.texts == [" ".join(STORY.word)]
    assert source.scan.time_of_word == pytest.approx(STORY.onset + 0.25)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.concat([STORY, story("b").assign(onset=STORY.onset + 0.1)]), "line 52: the clock starts again"),
        (
            pd.concat([STORY.assign(subject=1), STORY.assign(subject=2, onset=STORY.onset + 0.5)]),
            "line 52: the clock starts again",
        ),
        (pd.concat([STORY, STORY]).sort_values("onset"), "50 rows repeat a word"),
        (STORY.assign(run=["1"] + [""] * 49), "line 3: run is empty"),
    ],
    ids=["runs", "people", "twice", "merged cells"],
)
def test_several_presentations_are_not_woven_into_one(table, message):
    with pytest.raises(CognivalError, match=message):
        with_events(table)


def test_codes_for_missing_values_apply_to_events():
    events = STORY.assign(pitch=[-999, *range(49)], onset=STORY.onset.mask(STORY.index == 7, -999))
    source = with_events(events, missing=["-999"])
    assert source.covariates["pitch"] == pytest.approx([np.nan, *range(49)], nan_ok=True)
    assert (source.words.words[7], source.scan.time_of_word[7]) == ("w7", None)


def timed(tr, end, unit=1.0, column="onset"):
    """Read a run of 600 s whose words go on until `end`, with onsets in this unit."""
    np.save("long.npy", np.random.default_rng(0).normal(size=(round(600 / tr), 3)))
    onsets = np.linspace(10, end, 200) / unit
    pd.DataFrame({column: onsets, "word": [f"w{n}" for n in range(200)]}).to_csv("timed.csv", index=False)
    return read("long.npy", events=["timed.csv"], tr=tr)


@pytest.mark.parametrize("tr", [0.5, 0.8, 1.5, 2, 3, 6])
def test_onsets_in_volumes_are_refused(tr):
    with pytest.raises(CognivalError, match="count volumes"):
        timed(tr, 585, unit=tr)


def test_onsets_in_milliseconds_are_refused_unless_their_name_says_so():
    with pytest.raises(CognivalError, match="onset_ms"):
        timed(2, 585, unit=0.001)
    assert timed(2, 585, unit=0.001, column="onset_ms")[0].scan.time_of_word[-1] == pytest.approx(585)


@pytest.mark.parametrize(("tr", "end"), [(1.2, 585), (2, 420)])
def test_onsets_that_may_be_volumes_get_a_warning(tr, end):
    with pytest.warns(cognival.CognivalWarning, match="count volumes"):
        timed(tr, end, unit=tr)


@pytest.mark.filterwarnings("error::cognival.CognivalWarning")
@pytest.mark.parametrize(
    ("tr", "end", "column"),
    [(2, 585, "onset"), (2, 400, "onset"), (1, 300, "onset"), (0.8, 400, "onset"), (2, 290, "onset_s")],
)
def test_onsets_in_seconds_need_not_fill_the_run(tr, end, column):
    assert timed(tr, end, column=column)[0].scan.time_of_word[-1] == pytest.approx(end)
