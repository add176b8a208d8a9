"""Skewed predictors and measures, such as cloze values, rare classes of words, and zero-inflated times."""

import numpy as np
import pytest
import statsmodels.api as sm

from cognival.stats.gain import GainTest
from cognival.stats.related import Related
from cognival.stats.slopes import slopes

KINDS = {
    "rare": lambda generator, shape: 1.0 * (generator.random(shape) < 0.03),
    "zero-inflated": lambda generator, shape: (
        generator.lognormal(5, 0.6, shape) * (generator.random(shape) < 0.1)
    ),
    "log-normal": lambda generator, shape: generator.lognormal(0, 1.5, shape),
}


def table(rows):
    row = np.arange(rows)
    return Related(row, row * 0, row)


@pytest.mark.parametrize(
    ("predictor", "measure"), [("rare", "rare"), ("rare", "zero-inflated"), ("log-normal", "zero-inflated")]
)
@pytest.mark.parametrize("in_text", [False, True])
def test_two_skewed_sides_that_are_independent_give_few_false_alarms(predictor, measure, in_text):
    generator, row, p_values = np.random.default_rng(0), np.arange(400), []
    related = Related(row // 50, row % 50, generator.zipf(1.2, 400) % 1500) if in_text else table(400)
    for _ in range(15):
        x, y = KINDS[predictor](generator, (400, 1)), KINDS[measure](generator, (400, 20))
        controls = generator.normal(size=(400, 4))
        test = GainTest(x[None], controls, related)
        for own, of_output in zip(y.T, test.output_p_values(y), strict=True):
            (slope,) = slopes(x, controls, own, related)
            p_values.append([test.p_value(own[:, None]), of_output, slope.p_value(two_sided=True)])
    assert (np.array(p_values) < 0.05).mean(0).max() < 0.05


def test_a_slope_is_no_surer_than_the_classical_interval():
    generator = np.random.default_rng(0)
    x, y, controls = np.zeros(300), KINDS["zero-inflated"](generator, 300), generator.normal(size=(300, 2))
    x[np.flatnonzero(y == 0)[:8]] = 1
    fit = sm.OLS(y, np.c_[x, np.ones(300), controls]).fit()
    (slope,) = slopes(x[:, None], controls, y, table(300))
    assert slope.error == pytest.approx(fit.bse[0])
    assert fit.HC1_se[0] < slope.error / 3


def test_rare_events_are_not_fenced_off_as_outliers():
    generator = np.random.default_rng(0)
    x = generator.normal(size=(4000, 1))
    events = 1.0 * (x >= np.sort(x, axis=0)[-20])
    test = GainTest(x[None], generator.normal(size=(4000, 2)), table(4000))
    assert test.p_value(events) < 0.001
    assert test.output_p_values(np.hstack([events, 1 - events])).max() < 0.001
