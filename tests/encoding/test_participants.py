"""Participants who each lack other items are put side by side, and averaged."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import mixedlm

import cognival
from cognival.evaluations.encoding.participants import ItemNumbers
from cognival.sources import sources_from_memory
from cognival.sources.averaging import mean_source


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


def design(kind, offset=3.0, items=600):
    """The items' effects, and participants x items of values whose noise is 1.5 times as large."""
    generator = np.random.default_rng(0)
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


def mean_of(table, column="RT"):
    options = {"modality": "eye-tracking", "participant_column": "reader", "features": list(table)[2:]}
    mean = mean_source(sources_from_memory("lab", table, **options))
    return mean.column(column)[np.argsort(mean.items)]


def score_truth(truth, values, whose, folder):
    """The result of the true item effects on one source of the study."""
    long_table(values).to_csv(folder / "lab.csv", index=False)
    cognival.extract("lexical", folder / "lab.csv", modality="eye-tracking", participant_column="reader")
    vectors = {f"w{number:04}": [effect] for number, effect in enumerate(truth)}
    plain = {"standard_controls": "none", "baselines": False, "layers": []}
    return cognival.evaluate(vectors, f"eye-tracking_lab-{whose}", **plain)[0]


@pytest.mark.parametrize(("kind", "share"), [("lists", 6 / 8.25), ("fillers", 6 / 8.25), ("scattered", 0.53)])
def test_the_mean_and_its_ceiling_are_free_of_who_saw_an_item(kind, share, tmp_path):
    row = score_truth(*design(kind), "mean", tmp_path)
    assert (row["r2"], row["ceiling_r2"]) == pytest.approx((share, share), abs=0.04)


def test_the_mean_has_the_item_effects_of_a_mixed_model():
    values = design("fillers", items=60)[1]
    table = long_table(values)
    fitted = mixedlm("RT ~ 0 + word", table, groups="reader").fit()
    np.testing.assert_allclose(mean_of(table), fitted.fe_params, atol=0.05)
    assert np.abs(np.nanmean(values, axis=0) - fitted.fe_params).max() > 0.5


def test_the_mean_is_plain_where_offsets_explain_nothing():
    crossed, (truth, lists) = design("crossed")[1], design("lists", offset=1)
    np.testing.assert_allclose(mean_of(long_table(crossed)), crossed.mean(0), rtol=1e-14)
    table = long_table(lists).assign(surp=truth[np.nonzero(~np.isnan(lists))[1]])
    np.testing.assert_allclose(mean_of(table, "surp"), truth, rtol=1e-14)
    lists[::4] += 10
    np.testing.assert_allclose(mean_of(long_table(lists)), np.nanmean(lists, axis=0), rtol=1e-14)


def test_a_mean_of_durations_keeps_its_zeros_and_its_sign():
    values = design("lists")[1]
    values[:, :4] *= 0
    values[:, 4:8] *= 1e-3
    mean = mean_of(long_table(values))
    assert not mean[:4].any() and (mean[4:] > 0).all()


def test_a_participants_ceiling_holds_where_each_other_one_shares_few_items(tmp_path):
    generator = np.random.default_rng(0)
    truth, scales = generator.normal(size=4000), generator.lognormal(0, 0.4, (100, 1))
    values = scales * (20 + truth + generator.normal(0, 0.5, (100, 4000)))
    values[generator.random(values.shape).argsort(0) >= 4] = np.nan
    assert score_truth(truth, values, "r0", tmp_path)["ceiling_r2"] == pytest.approx(0.8, abs=0.06)
