import numpy as np
import pytest
from scipy import stats

from cognival.stats.corrections import adjust
from cognival.stats.estimates import mean_estimate
from cognival.stats.hypothesis import paper_test
from cognival.stats.paired import paired_p

TESTS = ["Wilcoxon", "t-test", "permutation"]


def differences(count, shift=0.2):
    return np.random.default_rng(count).normal(shift, size=count)


def test_the_papers_test_gives_its_authors_p_value(shared):
    baseline, glove = (
        np.loadtxt(shared / "original-tool" / f"zuco-eeg_{name}_errors.txt")
        for name in ("baseline", "glove50")
    )

    def outcome(own, other):
        errors = {"absolute_error": own, "baseline_absolute_error": other}
        return paper_test(errors | {"error": own**2, "baseline_error": other**2}, "Wilcoxon")

    assert outcome(glove, baseline) == (pytest.approx(9.85e-47, rel=1e-3, abs=0), True)
    assert outcome(baseline, glove) == (pytest.approx(9.85e-47, rel=1e-3, abs=0), False)


@pytest.mark.parametrize("count", [12, 50, 400])
def test_wilcoxon_equals_scipy(count):
    values = differences(count)
    expected = stats.wilcoxon(values, alternative="greater", method="exact" if count <= 50 else "asymptotic")
    assert paired_p(values, "Wilcoxon") == pytest.approx(expected.pvalue)
    tied = values.round(1)
    expected = stats.wilcoxon(tied, method="asymptotic", correction=False)
    assert paired_p(tied, "Wilcoxon", two_sided=True) == pytest.approx(expected.pvalue)


def test_exact_wilcoxon_counts_ties():
    values = np.array([1.0, 1, 1, 2, 2, -1, 3, -2, 3, 4])
    expected = stats.wilcoxon(values, alternative="greater", method=stats.PermutationMethod())
    assert paired_p(values, "Wilcoxon") == pytest.approx(expected.pvalue)


def test_t_test_and_interval_equal_scipy():
    values = differences(30)
    assert paired_p(values, "t-test") == pytest.approx(
        stats.ttest_1samp(values, 0, alternative="greater").pvalue
    )
    assert paired_p(values, "t-test", two_sided=True) == pytest.approx(stats.ttest_1samp(values, 0).pvalue)
    assert mean_estimate(values).interval() == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )


def test_permutation_equals_scipys_exact_one():
    values = differences(13, 0.4)
    exact = stats.permutation_test([values], np.sum, permutation_type="samples", alternative="greater")
    assert paired_p(values, "permutation") == pytest.approx(exact.pvalue, abs=0.01)


@pytest.mark.parametrize("test", TESTS)
def test_no_difference_is_one_and_worse_is_not_better(test):
    assert [paired_p(np.zeros(count), test) for count in (1, 13, 14)] == [1, 1, 1]
    lead = np.linspace(1, 2, 5000)
    assert 0 < paired_p(lead, test) < 1e-4
    assert paired_p(-lead, test) > 0.999


def test_copies_within_a_group_add_no_evidence():
    values = differences(20)
    copied = mean_estimate(np.repeat(values, 10), np.repeat(np.arange(20), 10))
    assert copied.interval() == pytest.approx(mean_estimate(values).interval())


def test_corrections():
    p_values = [0.04, 0.001, 0.03, 0.5]
    assert adjust(p_values, "bonferroni") == pytest.approx([0.16, 0.004, 0.12, 1])
    assert adjust(p_values, "holm") == pytest.approx([0.09, 0.004, 0.09, 0.5])
    assert adjust(p_values, "fdr") == pytest.approx(stats.false_discovery_control(p_values))
    assert adjust(p_values, "none") == p_values
