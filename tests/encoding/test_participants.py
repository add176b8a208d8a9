"""Participants who each lack other items are put side by side, and give a ceiling."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import mixedlm

import cognival
from cognival.evaluations.encoding.participants import ItemNumbers
from cognival.sources import sources_from_memory
from cognival.stats.ceiling import noise_ceiling
from cognival.stats.offsets import participant_offsets


def test_each_value_stands_under_its_item_for_every_reader():
    generator = np.random.default_rng(0)
    frame = pd.DataFrame([(f"r{reader}", f"w{word}") for reader in range(5) for word in range(40)])
    frame = frame.set_axis(["reader", "word"], axis=1).assign(
        a=generator.random(200), b=generator.random(200)
    )
    frame = frame.sample(frac=0.6, random_state=0).reset_index(drop=True)
    readers = sources_from_memory("lab", frame, modality="eye-tracking", participant_column="reader")
    table, numbers = frame.pivot(index="reader", columns="word", values="b"), ItemNumbers()
    for reader in readers:
        rows = np.arange(len(reader.items))[::2]
        wanted = table[[reader.items[row] for row in rows]]
        np.testing.assert_array_equal(numbers.aligned(readers, reader, rows, ["b"])[:, :, 0], wanted)


def design(kind, offset=3.0, items=600, seed=0):
    """The items' effects, and participants x items of values whose noise is 1.5 times as large."""
    generator = np.random.default_rng(seed)
    if kind == "scattered":
        seen = generator.random((180, items)).argsort(0) < 3
    else:
        seen = np.arange(24)[:, None] % 4 == np.arange(items) % 4
        seen[:, : {"lists": 0, "fillers": 20, "crossed": items}[kind]] = True
    truth = generator.normal(size=items)
    values = (
        50 + truth + offset * generator.normal(size=(len(seen), 1)) + generator.normal(0, 1.5, seen.shape)
    )
    return truth, np.where(seen, values, np.nan)


def long_table(values):
    reader, item = np.nonzero(~np.isnan(values))
    words = [f"w{number:04}" for number in item]
    return pd.DataFrame({"reader": [f"r{n}" for n in reader], "word": words, "RT": values[reader, item]})


def score_truth(truth, values, whose, folder):
    """The result of the true item effects on one source of the study."""
    long_table(values).to_csv(folder / "lab.csv", index=False)
    cognival.extract("lexical", folder / "lab.csv", modality="eye-tracking", participant_column="reader")
    vectors = {f"w{number:04}": [effect] for number, effect in enumerate(truth)}
    plain = {"standard_controls": "none", "baselines": False, "layers": []}
    return cognival.evaluate(vectors, f"eye-tracking_lab-{whose}", **plain)[0]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["lists", "fillers", "scattered"])
def test_the_means_ceiling_is_what_the_true_item_effects_explain(kind, seed):
    truth, values = design(kind, seed=seed)
    explained = np.corrcoef(truth, np.nanmean(values, axis=0))[0, 1] ** 2
    assert noise_ceiling(values[:, :, None], of_mean=True) == pytest.approx(explained, abs=0.07)


def test_the_true_item_effects_reach_the_ceiling_of_a_study_in_lists(tmp_path):
    row = score_truth(*design("lists"), "mean", tmp_path)
    assert row["r2"] == pytest.approx(row["ceiling_r2"], abs=0.04)


def test_the_offsets_leave_the_item_effects_of_a_mixed_model():
    values = design("fillers", items=60)[1]
    fitted = mixedlm("RT ~ 0 + word", long_table(values), groups="reader").fit()
    offsets = participant_offsets(values[:, :, None]).values
    np.testing.assert_allclose(np.nanmean(values - offsets, axis=0), fitted.fe_params, atol=0.05)
    assert np.abs(np.nanmean(values, axis=0) - fitted.fe_params).max() > 0.5


def test_there_are_no_offsets_where_they_explain_nothing():
    lists = design("lists", offset=1)[1]
    lists[::4] += 10
    for values in (design("crossed")[1], lists):
        np.testing.assert_allclose(
            participant_offsets(values[:, :, None]).values.reshape(-1, 4).mean(0), 0, atol=1e-9
        )


def test_a_participants_ceiling_holds_where_each_other_one_shares_few_items(tmp_path):
    generator = np.random.default_rng(0)
    truth, scales = generator.normal(size=4000), generator.lognormal(0, 0.4, (100, 1))
    values = scales * (20 + truth + generator.normal(0, 0.5, (100, 4000)))
    values[generator.random(values.shape).argsort(0) >= 4] = np.nan
    assert score_truth(truth, values, "r0", tmp_path)["ceiling_r2"] == pytest.approx(0.8, abs=0.06)
