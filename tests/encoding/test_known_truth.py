"""Simulations in which the right answer is known."""

import numpy as np
import pandas as pd
import pytest
import wordfreq
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

import cognival
from cognival.core.stimuli import Stimuli
from cognival.models.controls import lexical_features

RIDGE = {"modality": "eye-tracking", "layers": [], "baselines": False}


def test_stored_errors_equal_scikit_learn_on_the_stored_folds(study):
    table = study.table()
    results = cognival.evaluate(study.vectors, table, **RIDGE)
    words = results.to_frame("words").set_index("word").loc[study.words]
    x, y = study.x.astype(np.float32).astype(float), table.TRT.to_numpy()
    for number, choice in enumerate(results.run.record(results.run.results[0]).details["folds"]):
        test = (words.fold == number).to_numpy()
        scaler = StandardScaler().fit(x[~test])
        prediction = (
            Ridge(choice["alpha"])
            .fit(scaler.transform(x[~test]), y[~test])
            .predict(scaler.transform(x[test]))
        )
        np.testing.assert_allclose(words.predicted[test], prediction, atol=1e-9)
        np.testing.assert_allclose(words.mean_error[test], (y[test] - y[~test].mean()) ** 2)
    assert results[0]["r2"] == pytest.approx(1 - words.error.sum() / words.mean_error.sum())


def test_a_network_finds_what_ridge_cannot(make_study):
    study = make_study(words=1500)
    table = study.table(TRT=study.x[:, 0] * study.x[:, 1] + 0.3 * study.noise())
    assert cognival.evaluate(study.vectors, table, **RIDGE)[0]["r2"] < 0.05
    assert cognival.evaluate(study.vectors, table, modality="eye-tracking", baselines=False)[0]["r2"] > 0.75


def test_the_papers_grid_search_picks_what_learns(make_study):
    study = make_study(words=400)
    table = study.table(TRT=abs(study.x[:, 0]))
    grid = {
        "layers": [[1], [16, 8]],
        "activations": ["linear", "relu"],
        "epochs": [40, 1],
        "batch_size": [400, 16],
    }
    results = cognival.evaluate(
        study.vectors, table, modality="eye-tracking", protocol="paper", baselines=False, **grid
    )
    for fold in results.run.record(results.run.results[0]).details["folds"]:
        assert [fold[name] for name in ("layers", "activation", "epochs", "batch_size")] == [
            [16, 8],
            "relu",
            40,
            16,
        ]
        assert len(fold["loss"]) == len(fold["validation_loss"]) == 40
    order = np.random.RandomState(42).permutation(400)
    assert results.to_frame("words").fold[order].tolist() == np.repeat(range(5), 80).tolist()


def test_worse_than_the_baselines_is_never_a_win(study):
    loud = study.embedding(study.noise(6) * 50)
    (row,) = cognival.evaluate(loud, study.table(), modality="eye-tracking", protocol="paper", epochs=3)
    assert row["mse"] > row["baseline_mse"]
    assert row["p_value"] < 1e-10
    assert row["significant"] is False


def test_intervals_cover_and_compare_holds_its_error_rate(make_study):
    """Each feature is a new draw. Both embeddings see the signal through equal noise of their own."""
    study, draws = make_study(words=400, dimension=3), 200
    table = study.table(**{f"f{n}": study.x[:, 0] + study.noise() for n in range(draws)})
    results = cognival.evaluate(study.vectors, table, **RIDGE).to_frame()
    truth = study.x[:, 0].var() / (1 + study.x[:, 0].var())
    assert ((results.r2_low < truth) & (truth < results.r2_high)).mean() >= 0.9

    p_values = []
    for seed in range(100):
        study = make_study(words=300, dimension=3, seed=seed)
        seen = {name: study.embedding(study.x + study.noise(3)) for name in "ab"}
        p_values.append(cognival.evaluate(seen, study.table(), processes=1, **RIDGE).compare().p_value[0])
    assert np.mean(np.array(p_values) < 0.05) <= 0.09


def test_compare_finds_the_better_one_on_shared_words(make_study):
    study = make_study(words=600)
    embeddings = {
        "good": study.embedding(study.x[:500]),
        "poor": study.embedding(study.x + 2 * study.noise(6)),
    }
    results = cognival.evaluate(embeddings, study.table(), **RIDGE)
    (row,) = results.compare("poor", "good").to_dict("records")
    words = results.to_frame("words")
    words = words[words.word.isin(study.words[:500])].groupby("embedding")
    shared = (words.control_error.sum() - words.combined_error.sum()) / words.mean_error.sum().mean()
    assert (row["words"], row["better"]) == (500, "good")
    assert row["difference"] == pytest.approx(shared["poor"] - shared["good"])
    assert row["difference_low"] < row["difference"] < row["difference_high"] < 0


def test_the_leaderboard_counts_each_data_set_once_and_names_ties(study):
    many = study.table(**{f"f{n}": study.x[:, 0] + 0.3 * study.noise() for n in range(6)})
    sources = {"many": many, "one": study.table(g=study.x[:, 1] + 2 * study.noise())}
    embeddings = {"noise": study.embedding(study.noise(6)), "real": study.vectors, "copy": study.vectors}
    results = cognival.evaluate(embeddings, sources, modality="eye-tracking", layers=[], num_baselines=2)
    board = results.aggregate().set_index("embedding")
    frame = results.to_frame().query("embedding == 'real'")
    assert board.r2["real"] == pytest.approx(frame.groupby("dataset").r2.mean().mean())
    assert board.mse["real"] is None  # The features' units may differ.
    assert board.significance["real"] == f"{frame.significant.sum()}/7"
    assert (board["rank"]["noise"], board.tied_with["noise"], board.tied_with["real"]) == (3, [], ["copy"])


def test_an_embedding_of_only_the_controls_gains_nothing(study):
    import wordfreq

    study.words = [word for word in wordfreq.top_n_list("en", 6000)[::25] if word.isalpha()][:200]
    controls = StandardScaler().fit_transform(lexical_features(Stimuli(study.words)))
    mixed = controls @ study.generator.normal(size=(2, 300))
    embeddings = {
        "exact": study.embedding(mixed),
        "noisy": study.embedding(mixed + 10 * study.noise(300)),
        "more": study.embedding(np.hstack([mixed[:, :2], study.x])),
    }
    table = study.table(**{f"f{n}": controls.sum(1) + study.x[:, 0] + study.noise() for n in range(5)})
    frame = cognival.evaluate(embeddings, table, **RIDGE).to_frame().set_index("embedding")
    assert (frame.control_r2 > 0.1).all()
    assert frame.r2_gain["exact"].abs().max() < 1e-6
    assert frame.r2_gain["noisy"].abs().max() < 0.04, "300 dimensions must not drown two controls"
    assert frame.gain_p_value[["exact", "noisy"]].min() > 0.01
    assert frame.gain_p_value["more"].max() < 1e-3


def test_a_named_control_takes_the_gain_and_costs_no_row(study):
    control = np.where(np.arange(200) < 3, np.nan, study.x[:, 0])
    table = study.table(TRT=study.x[:, 0] + 0.5 * study.noise(), cloze=control)
    (row,) = cognival.evaluate(study.vectors, table, controls=["cloze"], **RIDGE)
    assert (row["feature"], row["words"]) == ("TRT", 200)
    assert row["control_r2"] > 0.6
    assert row["r2_gain"] < 0.03


def test_the_ceiling_and_the_group_test(make_study):
    study = make_study(words=800)
    table = pd.concat(study.table(TRT=study.x[:, 0] + study.noise(), reader=f"p{n}") for n in range(6))
    options = {"modality": "eye-tracking", "participant_column": "reader", "layers": [], "num_baselines": 2}
    embeddings = {"real": study.vectors, "noise": study.embedding(study.noise(6))}
    frame = cognival.evaluate(embeddings, table, **options).to_frame().set_index("embedding")
    assert frame.ceiling_r2.tolist() == pytest.approx([0.5] * 12, abs=0.04)
    assert frame.group_p_value["real"].max() < 1e-5
    assert frame.group_p_value["noise"].min() > 0.05


def test_regions_get_their_ceilings_though_the_table_was_scored_as_eeg_before(study):
    table = pd.concat(
        study.table(a=study.x[:, 0] + study.noise(), b=study.noise(), reader=f"p{n}") for n in range(4)
    )
    options = {"participant_column": "reader", "story_order": False, "layers": [], "baselines": False}
    cognival.evaluate(study.vectors, table, modality="eeg", **options)
    outputs = cognival.evaluate(study.vectors, table, modality="fmri", **options).to_frame("outputs")
    assert outputs.ceiling_r2[0] == pytest.approx(0.5, abs=0.1)


class Given(cognival.Model):
    """Vectors for each row of a source, as a language model gives them."""

    def __init__(self, values):
        self.values = values

    def represent(self, stimuli):
        return self.values


def run_given(values, table, reading, **options):
    options = {"modality": "eye-tracking", "layers": [], "num_baselines": 2} | reading | options
    return cognival.evaluate(Given(values), table, **options)


def test_nearness_in_the_text_gains_nothing_from_the_folds(make_study):
    study = make_study(words=600)
    sentence, place = np.divmod(np.arange(600), 20)
    drift = study.generator.normal(size=30)[sentence] + 0.5 * study.noise()
    table = study.table(TRT=drift, sentence=[f"s{n:02}" for n in sentence], place=place)
    nearness = np.eye(30)[sentence][None]
    leaking = run_given(nearness, table[["word", "TRT"]], {"story_order": False})[0]
    assert leaking["r2"] > 0.5, "shuffled folds reward it"
    in_text = run_given(nearness, table, {"group_column": ["sentence"], "position_column": "place"})[0]
    in_story = run_given(nearness, table[["word", "TRT"]], {"story_order": True})[0]
    for row in (in_text, in_story):
        assert (row["groups"], row["significant"]) == (30, False)
        assert row["r2"] < 0.01


def test_the_best_layer_is_chosen_in_the_training_folds(study):
    layers = study.generator.normal(size=(30, 200, 6))
    table = study.table(TRT=layers[7, :, 0] + study.noise(), noise=study.noise())
    best, swept = (run_given(layers, table, {}, layer=layer).to_frame() for layer in ("best", "all"))
    signal = swept.query("feature == 'TRT'")
    assert signal.layer.tolist() == list(range(30))
    assert (best.layer[0], best.r2[0]) == (7, pytest.approx(signal.r2.max()))
    assert best.r2[1] < swept.query("feature == 'noise'").r2.max(), (
        "choosing on the held-out rows would flatter"
    )


def test_spellings_of_one_word_share_a_fold(study):
    table = pd.concat(
        [study.table(), study.table().assign(word=[f"{word.upper()}," for word in study.words])]
    )
    results = cognival.evaluate(study.vectors, table, **RIDGE)
    folds = results.to_frame("words").fold.to_numpy()
    assert (results[0]["words"], results[0]["groups"]) == (400, 200)
    np.testing.assert_array_equal(folds[:200], folds[200:])


@pytest.mark.parametrize("outputs", [3, 1_001])
@pytest.mark.parametrize("kind", ["nearly constant", "sparse"])
def test_columns_that_hardly_vary_do_not_destroy_the_gain(make_study, kind, outputs):
    study = make_study(words=400, dimension=10)
    table = study.table(**{f"v{number}": study.x[:, 0] + study.noise() for number in range(outputs)})
    more = 1e-4 * study.noise(1) + (np.arange(400) == 7)[:, None]
    if kind == "sparse":
        more = (study.noise(30) > 2.5) * np.exp(2 * study.noise(30))
    embeddings = {"plain": study.vectors, "more": study.embedding(np.c_[study.x, more])}
    options = {"modality": "fmri", "story_order": False, "layers": [], "baselines": False}
    gains = {row["embedding"]: row["r2_gain"] for row in cognival.evaluate(embeddings, table, **options)}
    assert gains["more"] == pytest.approx(gains["plain"], abs=0.15)


@pytest.mark.parametrize("outputs", [6, 1_002])
def test_two_versus_two_does_not_depend_on_the_outputs_units(study, outputs):
    values = np.tile(study.x[:, :6], outputs // 6) + 2 * study.noise(outputs)
    options = {"modality": "fmri", "story_order": False, "layers": [], "baselines": False}

    def accuracy(columns):
        table = study.table(**{f"v{number}": column for number, column in enumerate(columns.T)})
        return cognival.evaluate(study.vectors, table, **options)[0]["two_vs_two"]

    assert accuracy(values * np.r_[500, np.ones(outputs - 1)]) == pytest.approx(accuracy(values), abs=2e-3)


def test_two_versus_two_and_scores_for_each_output(study):
    values = {f"e{n}": study.x[:, n] + 0.3 * study.noise() for n in range(6)}
    table = study.table(**values, flat=np.ones(200), useless=study.noise())
    embeddings = {
        "real": study.vectors,
        "noise": study.embedding(study.noise(6)),
        "zero": study.embedding(study.x * 0),
    }
    results = cognival.evaluate(embeddings, table, modality="eeg", layers=[], baselines=False)
    assert results.to_frame().two_vs_two.tolist() == [
        pytest.approx(1, abs=0.02),
        pytest.approx(0.5, abs=0.13),
        0.5,
    ]
    outputs = results.to_frame("outputs").query("embedding == 'real'").set_index("output")
    assert outputs.r2["e3"] > 0.85 > 0.05 > outputs.r2["useless"]
    assert np.isnan(outputs.r2["flat"])
    assert outputs.mse.mean() == pytest.approx(results[0]["mse"])


def test_drift_through_a_story_is_not_credited_to_vectors_that_drift_too(make_study):
    study = make_study(words=600)
    walks = study.table(**{f"f{n}": study.noise().cumsum() + study.noise() for n in range(60)})
    drifting = (np.linspace(0, 3, 600)[:, None] + study.noise(2))[None]
    frame = run_given(drifting, walks, {"story_order": True}).to_frame()
    assert frame.r2.abs().max() < 0.1
    assert (frame.p_value < 0.05).sum() <= 6  # 3 are expected by chance
    real = study.table(TRT=study.noise().cumsum() / 10 + 2 * study.x[:, 0])
    assert run_given(study.x[None], real, {"story_order": True})[0]["significant"]


def test_the_overall_ranking_does_not_depend_on_the_order_of_embeddings(cli, study, tmp_path):
    line = study.write(tmp_path).split()
    first = f"evaluate {line[0]},lexical {line[1]} modality=eye-tracking layers=[] configuration=s"
    second = f"evaluate embeddings=lexical,vectors {line[1]} modality=eeg layers=[] configuration=s"
    assert cli(f"{first}\n{second}\nrun").status == 0
    rows = cli("aggregate format=json").json
    overall = {row["embedding"]: row["r2"] for row in rows if row["modality"] == "all"}
    assert overall == pytest.approx({row["embedding"]: row["r2"] for row in rows[:2]})


def test_a_ranking_on_few_shared_words_says_so(study, caplog):
    results = cognival.evaluate(
        {"all": study.vectors, "few": study.embedding(study.x[:20])}, study.table(), **RIDGE
    )
    assert results.aggregate().words.tolist() == [20, 20]
    assert "only 10% of the words" in caplog.text


def test_objects_in_memory_follow_a_stored_configuration_and_keep_their_names(cli, study):
    cli("config open mine folds=3 seed=7")
    embeddings = {"lexical": study.vectors, "base": "lexical", "control": "shuffled:lexical"}
    results = cognival.evaluate(embeddings, study.table(), configuration="mine", **RIDGE)
    assert (results.run.settings.folds, results.run.settings.seed) == (3, 7)
    assert [row["r2"] > 0.3 for row in results] == [True, False, False]
    with pytest.raises(cognival.CognivalError, match="DataFrame"):
        cognival.evaluate("lexical", None)


@pytest.mark.parametrize("outputs", [1, 1_001])
@pytest.mark.parametrize("stray", ["word", "control"])
def test_one_row_with_far_controls_does_not_decide_the_gain(stray, outputs):
    generator = np.random.default_rng(1)
    common = [word for word in wordfreq.top_n_list("en", 9_000) if word.isalpha()]
    words, x = list(generator.choice(common, 400, replace=False)), generator.normal(size=(400, 10))
    names = [f"v{number}" for number in range(outputs)]
    table = pd.DataFrame(x[:, :1] + generator.normal(size=(400, outputs)), columns=names)
    table = table.assign(word=words, count=generator.normal(size=400))

    def scored():
        options = {"features": names, "controls": "count", "layers": [], "baselines": False, "processes": 1}
        vectors = dict(zip(table.word, x, strict=True))
        return cognival.evaluate(vectors, table, modality="fmri", story_order=False, **options)[0]

    plain = scored()
    if stray == "word":
        table.loc[0, "word"] = "www.example.org/an-address-that-stood-in-the-text-as-one-long-word.html"
    else:
        table.loc[0, "count"] = 800.5
    far = scored()
    for name in ("score", "score_low", "score_high", "control_r2"):
        assert far[name] == pytest.approx(plain[name], abs=0.05), name
