from dataclasses import replace

import mne
import numpy as np
import pandas as pd
import pytest
import wordfreq

import cognival
from cognival import CognivalError
from cognival.sources import sources_from_files
from cognival.sources.averaging import mean_source
from cognival.sources.locate import identify

WORDS = [word for word in wordfreq.top_n_list("en", 400) if word.isalpha() and len(word) > 4][-40:]
SENTENCES = [f"She said {word} to a man." for word in WORDS]
BOLD = np.random.default_rng(0).normal(size=40).round(3)
PASSAGES = [f"p{row // 4}" for row in range(40)]


@pytest.fixture
def read(tmp_path):
    """Read a table, or else all the files that the test has saved."""

    def sources(table=None, **options):
        if table is not None:
            pd.DataFrame(table).to_csv(tmp_path / "table.csv", index=False)
        paths = sorted([*tmp_path.glob("*.csv"), *tmp_path.glob("*.fif")])
        return sources_from_files("x", [identify(path, str(path), None) for path in paths], options)

    with mne.use_log_level("error"):
        yield sources


def make_epochs(seed=0, words=WORDS, rate=20, samples=6, bads=()):
    values = np.random.default_rng(seed).normal(size=(len(words), 3, samples))
    info = mne.create_info(["Cz", "Pz", "C3"], rate, "eeg")
    info["bads"] = list(bads)
    metadata = pd.DataFrame({"word": words, "shown": np.arange(len(words), dtype=float)})
    return mne.EpochsArray(values, info, tmin=-0.1, metadata=metadata)


def table_of(epochs, **form):
    table = epochs.to_data_frame(**form, scalings={"eeg": 1}).astype({"epoch": int})
    return table.merge(epochs.metadata, left_on="epoch", right_index=True)


@pytest.mark.parametrize(
    ("texts", "options"),
    [
        (SENTENCES, {}),
        (SENTENCES, {"text_column": "text"}),
        ([f"a thing of kind {number}" for number in range(40)], {}),
    ],
)
def test_a_word_for_each_sentence_is_asked_about(read, texts, options):
    table = {"target": WORDS, "text": texts, "bold": BOLD}
    with pytest.raises(CognivalError, match=r"word-column=target.*word-column=text"):
        read(table, modality="fmri", **options)
    assert sorted(read(table, modality="fmri", word_column="target", **options)[0].words.words) == sorted(
        WORDS
    )
    assert read(table, modality="fmri", word_column="text", **options)[0].words.words == texts


@pytest.mark.parametrize("options", [{}, {"text_column": "sentence"}])
@pytest.mark.parametrize(
    "beside",
    [
        {"item_id": [f"B.{row}" for row in range(40)], "condition": ["s", "e"] * 20},
        {"stimulus": [f"{word}.wav" for word in WORDS]},
        {"words": np.random.default_rng(0).integers(4, 9, 40)},
    ],
    ids=["identifiers", "files", "counts"],
)
def test_labels_and_counts_beside_sentences_are_no_words(read, beside, options):
    (source,) = read({**beside, "sentence": SENTENCES, "bold": BOLD}, modality="fmri", **options)
    assert (source.words.words, source.columns) == (SENTENCES, ["bold"])


@pytest.mark.parametrize("options", [{}, {"text_column": "sentence"}])
def test_a_column_stimulus_may_still_hold_the_words(read, options):
    (source,) = read({"stimulus": WORDS, "sentence": SENTENCES, "bold": BOLD}, modality="fmri", **options)
    assert sorted(source.words.words) == sorted(WORDS)


@pytest.mark.parametrize(
    ("modality", "times"), [("eye-tracking", [1, 2]), ("eye-tracking", [0, 50]), ("eeg", [1, 2])]
)
def test_trials_that_were_measured_twice_are_no_epochs(read, modality, times):
    table = pd.DataFrame({"trial": range(40), "word": WORDS}).merge(pd.DataFrame({"time": times}), "cross")
    table["FFD"] = np.random.default_rng(0).normal(200, 20, 80)
    (source,) = read(table, modality=modality, participant_column="none", features=["FFD"])
    assert source.column("FFD") == pytest.approx(table.groupby("trial").FFD.mean(), rel=1e-6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"passage": [*PASSAGES[:-1], ""]}, "line 41: passage is empty.*group-column=none"),
        ({"passage": [name if row % 4 == 0 else "" for row, name in enumerate(PASSAGES)]}, "line 3: passage"),
        ({"sentence_id": [*range(39), ""]}, "line 41: sentence_id"),
    ],
)
def test_a_gap_in_the_passages_is_refused(read, change, message):
    with pytest.raises(CognivalError, match=message):
        read({"sentence": SENTENCES, "passage": PASSAGES, "bold": BOLD} | change, modality="fmri")


@pytest.mark.parametrize("row", [["", "", "", 1.5], ["", "-", "-", "-"]])
def test_a_row_without_a_sentence_leaves_the_passages(read, row):
    rows = [row, *zip(SENTENCES, PASSAGES, [4, 3, 2, 1] * 10, BOLD, strict=True)]
    (source,) = read(pd.DataFrame(rows, columns=["sentence", "passage", "position", "bold"]), modality="fmri")
    assert source.groups == PASSAGES and source.words.words[:4] == SENTENCES[3::-1]


def test_a_position_needs_its_passage(read):
    with pytest.raises(CognivalError, match="Add group-column="):
        read({"sentence": SENTENCES, "at": [1, 2] * 20, "bold": BOLD}, modality="fmri", position_column="at")


@pytest.mark.parametrize("name", ["sub-0{}_run-{}_epo.fif", "0{}_block{}-epo.fif", "sub-0{}_ses-{}.csv"])
def test_a_persons_runs_are_joined(read, tmp_path, name):
    for person, run in [(1, 1), (1, 2), (2, 1), (2, 2), (3, 2)]:
        epochs = make_epochs(10 * person + run, bads=["C3"] if (person, run) == (2, 2) else [])
        path = tmp_path / name.format(person, run)
        epochs.save(path) if path.suffix == ".fif" else table_of(epochs.pick("eeg", "bads")).to_csv(path)
    one, two, three = read()
    assert [(each.participant, *each.values.shape) for each in (one, two)] == [("01", 80, 18), ("02", 80, 12)]
    assert two.values[40:] == pytest.approx(make_epochs(22).get_data()[:, :2].reshape(40, -1), abs=1e-6)
    assert three.items == one.items[40:]


def test_people_after_the_word_task_stay_apart(read, tmp_path):
    for person in (1, 2):
        make_epochs(person).save(tmp_path / f"n400_task-P{person}-epo.fif")
    assert [source.participant for source in read()] == ["P1", "P2"]


def test_two_versions_of_a_persons_epochs_are_refused(read, tmp_path):
    for seed, name in enumerate(["sub-01_epo.fif", "sub-01_proc-clean_epo.fif"]):
        make_epochs(seed).save(tmp_path / name)
    with pytest.raises(CognivalError, match="both of sub-01"):
        read()


@pytest.mark.parametrize("naming", ["bids", "neuromag"])
def test_a_split_file_is_read_once_and_its_checksum_covers_every_part(read, tmp_path, naming):
    epochs = make_epochs(rate=1000, samples=2500)
    parts = epochs.save(tmp_path / "sub-01_epo.fif", split_size="1.5MB", split_naming=naming)
    (source,) = read(window=[0, 0])
    assert len(parts) > 2 and source.values == pytest.approx(epochs.get_data()[:, :, 100], abs=1e-6)
    parts[-1].write_bytes(parts[-1].read_bytes() + b"\0")
    assert identify(parts[0], "", None).sha256 != source.about["sha256"]


def test_a_file_that_is_only_named_like_a_part_is_read(read, tmp_path):
    for seed, name in enumerate(["a-epo.fif", "a-epo-1.fif"]):
        make_epochs(seed).save(tmp_path / name)
    assert len(read()) == 2


def test_participants_need_the_same_times(read, tmp_path):
    make_epochs().save(tmp_path / "a-epo.fif")
    make_epochs(1, rate=30).save(tmp_path / "b-epo.fif")
    with pytest.raises(CognivalError, match=r"differ in their times.*window="):
        read()
    assert mean_source(read(window=[0, 0.1])).values.shape == (40, 3)


def test_the_mean_has_the_sensor_places_that_the_first_participant_lacks(read):
    (source,) = read(table_of(make_epochs()), modality="eeg")
    places = {"Cz": (0.0, 0.0)}
    assert mean_source([replace(source, sensors={}), replace(source, sensors=places)]).sensors == places
    assert mean_source([replace(source, sensors=None)] * 2).sensors is None


@pytest.mark.parametrize("ending", ["-epo.fif", ".csv"])
def test_a_dropped_presentation_does_not_shift_the_next(read, tmp_path, ending):
    for person in (0, 1):
        epochs, path = make_epochs(person, WORDS * 2).drop([person]), tmp_path / f"p{person}{ending}"
        table_of(epochs).to_csv(path) if ending == ".csv" else epochs.save(path)
    mean = mean_source(read())
    assert sorted(mean.column("shown")) == list(range(80))


def test_other_sequences_are_matched_by_word_and_the_doubt_is_counted(read, tmp_path):
    make_epochs(0, WORDS * 2).save(tmp_path / "a-epo.fif")
    make_epochs(1, WORDS[::-1] * 2).drop([0]).save(tmp_path / "b-epo.fif")
    one, two = read()
    assert set(two.items) < set(one.items) and any("sequences differ: 1." in note for note in one.notes)


@pytest.mark.parametrize(
    ("form", "names"),
    [
        ({"long_format": True}, {"channel": "electrode", "value": "amplitude"}),
        ({"time_format": "ms"}, {"time": "time_ms", "epoch": "trial_id"}),
        ({"time_format": "timedelta"}, {}),
    ],
    ids=str,
)
def test_other_tables_of_epochs_give_the_same(read, form, names):
    epochs = make_epochs()
    (source,) = read(table_of(epochs, **form).rename(columns=names), modality="eeg")
    assert source.columns[:2] == ["Cz@-0.1", "Cz@-0.05"]
    assert source.values == pytest.approx(epochs.get_data().reshape(40, -1), abs=1e-6)


def test_the_index_that_pandas_saves_in_parquet_is_no_channel(tmp_path):
    path, table = tmp_path / "a.parquet", table_of(make_epochs()).reset_index(drop=True)
    table.set_axis(np.random.default_rng(0).permutation(len(table))).to_parquet(path)
    (source,) = sources_from_files("x", [identify(path, str(path), None)], {"modality": "eeg"})
    assert {column.partition("@")[0] for column in source.columns} == {"Cz", "Pz", "C3"}


def test_times_that_contradict_their_name_are_refused(read):
    with pytest.raises(CognivalError, match="its unit is unclear"):
        read(table_of(make_epochs()).rename(columns={"time": "time_ms"}))


def test_an_unknown_table_of_epochs_is_told_the_columns_it_needs(read):
    with pytest.raises(CognivalError, match="needs the columns `epoch` and `time`"):
        read(table_of(make_epochs()).rename(columns={"time": "latency"}), modality="eeg")


def test_a_chosen_channel_may_be_bad_in_one_person(read, tmp_path):
    make_epochs().save(tmp_path / "a-epo.fif")
    make_epochs(1, bads=["C3"]).save(tmp_path / "b-epo.fif")
    assert [len(source.columns) for source in read(features=["Pz", "c3"])] == [12, 6]
    with pytest.raises(CognivalError, match=r"b-epo\.fif: every channel in features= is bad"):
        read(features=["C3"])


def test_a_channel_as_a_feature_is_told_its_option():
    with pytest.raises(CognivalError, match=r"give features=\[Pz\]"):
        cognival.evaluate("column:shown", make_epochs(), cognitive_features=["Pz"], processes=1)


def test_other_clocks_and_signals_of_the_body_are_no_channels(read):
    epochs = make_epochs()
    table = table_of(epochs, time_format="ms")
    table = table.assign(sample=table.epoch * 700 + table.time / 4, Resp=table.Cz + 1, GFP=table.Pz.abs())
    (source,) = read(table.rename(columns={"time": "Time (ms)"}), modality="eeg")
    assert source.values == pytest.approx(epochs.get_data().reshape(40, -1), abs=1e-6)


def test_channels_are_not_taken_for_words(read):
    table = table_of(make_epochs(), long_format=True)[["epoch", "time", "channel", "value"]]
    with pytest.raises(CognivalError, match="no column of words"):
        read(table, modality="eeg")


def test_merged_cells_do_not_reduce_epochs_to_their_first_time(tmp_path):
    table_of(make_epochs()).set_index(["epoch", "word", "time"]).to_excel(path := tmp_path / "a.xlsx")
    with pytest.raises(CognivalError, match="line 3: epoch is empty"):
        sources_from_files("x", [identify(path, str(path), None)], {"modality": "eeg"})
