from functools import partial

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr

from cognival.evaluations.base import Question
from cognival.evaluations.rsa.scoring import score_matrices
from cognival.stats.ceiling import noise_ceiling
from cognival.stats.rsa import cosine_similarities, shuffles


def panel(participants, noise, missing=0.0, outputs=1):
    generator = np.random.default_rng(participants)
    truth = generator.normal(size=(3000, outputs))
    values = truth + generator.normal(scale=noise, size=(participants, 3000, outputs))
    values[1:][generator.random((participants - 1, 3000)) < missing] = np.nan
    return truth, values


@pytest.mark.parametrize(
    ("participants", "noise", "missing"), [(2, 1, 0), (3, 1, 0), (12, 2, 0), (12, 2, 0.4)]
)
def test_the_ceiling_is_the_r2_of_the_true_signal(participants, noise, missing):
    truth, values = panel(participants, noise, missing, outputs=2)
    mean = np.nanmean(values, axis=0)
    assert noise_ceiling(values, of_mean=True) == pytest.approx(
        1 - (mean - truth).var() / mean.var(), abs=0.03
    )
    levels = np.arange(participants)[:, None, None] * 5
    assert noise_ceiling(values + levels, of_mean=False) == pytest.approx(1 / (1 + noise**2), abs=0.03)


def test_participants_with_nothing_in_common():
    values = np.random.default_rng(0).normal(size=(8, 2000, 1))
    assert noise_ceiling(values, of_mean=False) < 0.02
    values[:4, :1000] = values[4:, 1000:] = np.nan
    assert noise_ceiling(values[[0, 7]], of_mean=False) is None


def test_rsa_equals_scipy_and_finds_only_real_structure():
    generator = np.random.default_rng(0)
    a, unrelated = generator.normal(size=(2, 40, 6))
    related = a + generator.normal(size=a.shape)
    orders = partial(shuffles, permutations=199, seed=0)

    def rsa(other):
        matrices = cosine_similarities(a), cosine_similarities(other)
        return score_matrices(Question("rsa", "made", ""), "a", *matrices, list(map(str, range(40))), orders)

    result = rsa(related).result
    distances = [pdist(each - each.mean(0), "cosine") for each in (a, related)]
    assert (result.score, result.p_value) == (pytest.approx(spearmanr(*distances).statistic), 1 / 200)
    assert rsa(unrelated).result.p_value > 0.05
    assert rsa(a * 0) is None


def test_a_participants_scale_is_not_noise_and_a_constant_one_is_left_out():
    _, values = panel(4, 0.5)
    uneven = np.concatenate([values * np.array([0.5, 1, 2, 10])[:, None, None], np.full((1, 3000, 1), 0.3)])
    assert noise_ceiling(uneven, of_mean=False) == pytest.approx(0.8, abs=0.02)


def test_in_a_story_drift_is_no_part_of_the_ceiling():
    _, values = panel(6, 1)
    places = np.arange(3000)
    drifting = values + 5 * np.sin(places / 400)[:, None]
    assert noise_ceiling(drifting, of_mean=False) > 0.9
    assert noise_ceiling(drifting, of_mean=False, stretches=places // 20) == pytest.approx(0.5, abs=0.03)


def test_outputs_weigh_the_same_in_the_ceiling_whatever_their_units():
    _, values = panel(6, 1)
    noise = 1000 * np.random.default_rng(0).normal(size=values.shape)
    joint = np.concatenate([values, noise, values * 0 + 3], axis=2)
    assert noise_ceiling(joint, of_mean=False, equal_outputs=True) == pytest.approx(0.25, abs=0.03)


def test_the_ceiling_of_a_storys_mean_holds_where_each_has_few_of_its_words():
    generator, places = np.random.default_rng(0), np.arange(3000)
    truth, values = panel(24, 1)
    values = values + 5 * np.sin(places / 900)[:, None] + generator.normal(0, 1, (24, 1, 1))
    values[generator.random((24, 3000)).argsort(0) >= 4] = np.nan
    stretches = [each.reshape(-1, 20) for each in (truth, np.nanmean(values, axis=0))]
    explained = np.corrcoef([(each - each.mean(1, keepdims=True)).ravel() for each in stretches])[0, 1] ** 2
    assert noise_ceiling(values, of_mean=True, stretches=places // 20) == pytest.approx(explained, abs=0.03)
