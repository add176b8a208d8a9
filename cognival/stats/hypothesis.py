"""Each protocol's test, from the held-out errors of one embedding on one feature."""

from collections.abc import Mapping

import numpy as np

from cognival.options import Test
from cognival.stats.estimates import ratio_estimate
from cognival.stats.groups import group_sums
from cognival.stats.paired import paired_p

Errors = Mapping[str, np.ndarray]


def calibrated_test(errors: Errors, test: Test) -> tuple[float, bool]:
    """The p-value for beating both the baselines and the training mean, and whether the baselines did worse."""
    error, mean_error, groups = errors["error"], errors["mean_error"], errors["group"]
    lead = group_sums(errors["baseline_error"] - error, groups)
    against_mean = ratio_estimate(mean_error - error, mean_error, groups).p_value()
    return max(paired_p(lead, test), against_mean), bool(lead.sum() > 0)


def paper_test(errors: Errors, test: Test) -> tuple[float, bool]:
    """The two-sided p-value on absolute errors, and whether the test and the MSE both favour the embedding."""
    lead = errors["baseline_absolute_error"] - errors["absolute_error"]
    better = errors["error"].sum() < errors["baseline_error"].sum() and paired_p(lead, test) < 0.5
    return paired_p(lead, test, two_sided=True), bool(better)


PROTOCOL_TESTS = {"calibrated": calibrated_test, "paper": paper_test}
