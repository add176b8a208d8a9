import sys

import mne
import numpy as np
import pandas as pd
import pytest
import wordfreq
from scipy.signal import lfilter

import cognival
from cognival.home.sources import load_source

QUICK = {"layers": [], "baselines": False, "processes": 1}
WORDS = [word for word in wordfreq.top_n_list("en", 200) if word.isalpha()][:60]
CHANNELS = ["Fz", "Cz", "Pz", "Oz", "C3", "C4", "VEOG"]
TIMES = np.arange(-1, 8) / 10


def make_epochs(seed=0):
    """Each word after two primes. `cloze` drives Pz at 0.4 s, and the eyes all the time."""
    generator = np.random.default_rng(seed)
    metadata = pd.DataFrame({"word": WORDS * 2, "cloze": np.random.default_rng(9).random(120)})
    values = generator.normal(size=(120, len(CHANNELS), len(TIMES)))
    values[:, 2, 5] += 5 * metadata.cloze
    values[:, -1] += 9 * metadata.cloze.to_numpy()[:, None]
    info = mne.create_info(CHANNELS, 10, ["eeg"] * 6 + ["eog"]).set_montage("spherical_1005")
    events = np.column_stack([np.arange(120) * 20, np.zeros(120, int), 1 + np.arange(120) // 60])
    names = {"related": 1, "unrelated": 2}
    return mne.EpochsArray(values * 1e-6, info, events, -0.1, names, metadata=metadata, verbose="error")


def outputs(source, **options):
    return (
        cognival.evaluate("column:cloze", source, **QUICK, **options).to_frame("outputs").set_index("output")
    )


def table_of(epochs, **form):
    table = epochs.to_data_frame(**form, verbose="error")
    return table.astype({"epoch": int}).merge(epochs.metadata, left_on="epoch", right_index=True)


def test_the_effect_is_found_at_its_channel_and_time(tmp_path):
    make_epochs().save(tmp_path / "p-epo.fif")
    found = outputs(tmp_path / "p-epo.fif")
    assert len(found) == 6 * 9
    assert found[found.significant][["channel", "time"]].values.tolist() == [["Pz", 0.4]]
    assert found.p_adjusted["Pz@0.4"] == pytest.approx(54 * found.p_value["Pz@0.4"])


@pytest.mark.parametrize("form", [{}, {"long_format": True}, {"time_format": "ms"}], ids=str)
def test_mnes_tables_give_what_the_epochs_give(tmp_path, form):
    epochs = make_epochs()
    table_of(epochs, **form).to_csv(tmp_path / "long.csv")
    found, expected = outputs(tmp_path / "long.csv"), outputs(epochs)
    assert list(found.index) == list(expected.index)
    assert found.r2_gain.to_numpy() == pytest.approx(expected.r2_gain.to_numpy(), abs=1e-6)


def test_times_are_weighed_by_their_channel_whatever_its_units():
    table = table_of(make_epochs())
    plain, scaled = (
        cognival.evaluate("column:cloze", each, **QUICK)[0]
        for each in (table, table.assign(Cz=table.Cz * 1e4))
    )
    assert scaled["r2"] == pytest.approx(plain["r2"])
    by_channel = outputs(table).groupby("channel")[["mse", "mean_mse"]].sum()
    assert plain["r2"] == pytest.approx(1 - (by_channel.mse / by_channel.mean_mse).mean(), abs=0.002)


def test_a_window_is_each_channels_mean(home, cli, tmp_path):
    (epochs := make_epochs()).save(tmp_path / "p-epo.fif", fmt="double")
    assert (
        cli(
            f"import cognitive-sources source=p path={tmp_path}/p-epo.fif window=[0.3,0.5] features=[pz,Cz]"
        ).status
        == 0
    )
    source = load_source(home, "eeg_p")
    assert source.columns == ["Pz@0.4", "Cz@0.4"]
    assert source.values == pytest.approx(epochs.get_data(["Pz", "Cz"])[:, :, 4:7].mean(2), rel=1e-6)


def test_bad_channels_and_dropped_epochs_are_respected_for_each_participant(home, tmp_path):
    for number in (1, 2, 3):
        epochs = make_epochs(number).drop(range(number), reason="blink", verbose="error")
        epochs.info["bads"] = ["Oz"] if number == 2 else []
        epochs.save(tmp_path / f"sub-0{number}-epo.fif")
    results = cognival.evaluate("column:cloze", tmp_path / "sub-*-epo.fif", **QUICK)
    assert [(row["participant"], row["words"]) for row in results] == [("01", 119), ("02", 118), ("03", 117)]
    assert all(
        row["significant"] and row["ceiling_r2"] > 0.01 and row["group_p_value"] < 1e-4 for row in results
    )
    assert any("3 epochs were dropped before (blink)" in note for note in results[0]["notes"])
    assert results.to_frame("outputs").groupby("source").channel.nunique().tolist() == [6, 5, 6]

    first, _, third, mean = (
        load_source(home, f"{results[0]['dataset']}-{who}") for who in ("01", "02", "03", "mean")
    )
    last = [source.column("Oz@0.0")[-1] for source in (first, third, mean)]
    assert last[2] == pytest.approx(np.mean(last[:2]))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda table: table, {"window": [300, 500]}, "in seconds.*from -0.1 to 0.7"),
        (lambda table: table, {"features": ["P3"]}, "Unknown channel 'P3'"),
        (lambda table: pd.concat([table, table]), {}, "the same epoch and time"),
        (
            lambda table: pd.concat([table.assign(subject=who) for who in "ab"]),
            {},
            "participant-column=subject",
        ),
        (lambda table: table.assign(Cz=table.Cz.mask(table.index % 50 == 0, -9999)), {}, "missing="),
    ],
)
def test_an_unclear_table_is_refused_with_its_cause(change, options, message):
    with pytest.raises(cognival.CognivalError, match=message):
        outputs(change(table_of(make_epochs())), **options)


def test_files_that_are_no_epochs_with_words_are_refused(tmp_path, monkeypatch):
    path, epochs = tmp_path / "p-epo.fif", make_epochs()
    epochs.metadata = None
    epochs.save(path)
    with pytest.raises(cognival.CognivalError, match="has no metadata"):
        outputs(path)
    make_epochs().save(path, overwrite=True)
    for size in (3, 500, path.stat().st_size // 2)[::-1]:
        path.write_bytes(path.read_bytes()[:size])
        with pytest.raises(cognival.CognivalError, match="cannot be read as MNE epochs"):
            outputs(path)
    monkeypatch.setitem(sys.modules, "mne", None)
    with pytest.raises(cognival.CognivalError, match="its `mne` extra"):
        outputs(path)


def test_the_real_n400_peaks_where_mnes_regression_does(shared):
    path = shared / "studies/n400-epochs/subject04-epo.fif"
    results = cognival.evaluate("column:FAS", path, word_column="association", language="nl", processes=1)
    found = results.to_frame("outputs")
    assert found.output[found.p_value.idxmin()] == "PO4@0.38"
    assert 0.3 <= found.groupby("time").r2_gain.mean().idxmax() <= 0.5
    assert found.significant.sum() > 10 and found.time[found.significant].between(0.3, 0.5).all()
    assert results[0]["significant"] and "of 32 channels, between 0.3" in str(results.answer())
    assert {"eeg-1-time-course", "eeg-1-scalp"} <= {figure.get_label() for figure in results.plot()}
    sensors = results.run.record(results.run.results[0]).details["sensors"]
    assert np.hypot(*sensors["Cz"]) < 0.1 and sensors["T7"][0] < -0.8 and sensors["Oz"][1] < -0.8


def cut_from_noise(step, count=400, **columns):
    """Epochs of ten samples, a step apart in slow noise, with their baselines subtracted."""
    generator = np.random.default_rng(0)
    raw = lfilter([1], [1, -0.97], generator.normal(size=(4, step * count + 10)))
    values = np.stack([raw[:, step * at : step * at + 10] for at in range(count)])
    metadata = pd.DataFrame({"word": generator.choice(WORDS, count), **columns})
    info = mne.create_info(4, 10, "eeg")
    return mne.EpochsArray(values, info, tmin=-0.2, metadata=metadata, baseline=(None, 0), verbose="error")


@pytest.mark.parametrize(
    "options", [{"story_order": False}, {"group_column": "story", "position_column": "place"}]
)
def test_no_overlap_is_sought_where_the_order_is_known(options, monkeypatch):
    monkeypatch.setattr("cognival.sources.build.epochs_overlap", lambda values: pytest.fail("sought"))
    epochs = cut_from_noise(3, count=40, story=1, place=np.arange(40))
    assert len(cognival.extract("lexical", epochs, **options)) == 40


@pytest.mark.parametrize(
    ("step", "options", "grouping"),
    [
        (3, {}, "block"),
        (7, {"window": [0.3, 0.5]}, "block"),
        (3, {"group_column": "story", "position_column": "place"}, "block"),
        (12, {}, "word"),
    ],
)
def test_overlapping_epochs_are_held_out_in_stretches(step, options, grouping):
    smooth = lfilter([1], [1, -0.8], np.random.default_rng(1).normal(size=(400, 100)), axis=0)
    epochs = cut_from_noise(step, story=1, place=np.arange(400))
    results = cognival.evaluate(smooth, epochs, **QUICK, **options)
    assert results[0]["grouping"] == grouping
    assert not results[0]["significant"] and abs(results[0]["r2_gain"]) < 0.05
    assert (np.count_nonzero(np.diff(results.to_frame("words").fold)) == 4) == (grouping == "block")
