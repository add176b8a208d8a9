import numpy as np
import pytest

from cognival.stats.groups import merged_rows

PLACES = np.arange(50)


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-6, 0), (1e-13, 0), (1, 1e5)])
def test_participants_differ_in_any_unit(unit, offset):
    first, second = offset + unit * np.random.default_rng(0).normal(size=(2, 50, 1))
    assert merged_rows([(PLACES, first), (PLACES, second)], 50) is None
    parts = [(PLACES[:30], first[:30]), (PLACES[20:], first[20:])]
    np.testing.assert_array_equal(merged_rows(parts, 50), first)


def test_rounding_and_gaps_are_no_difference():
    generator = np.random.default_rng(0)
    first = generator.normal(size=(50, 2, 4)).astype(np.float32)
    second = first + 1e-5 * generator.normal(size=first.shape).astype(np.float32)
    first[..., 0], second[..., 0] = 0.7, np.nextafter(np.float32(0.7), 1)
    first[3] = np.nan
    np.testing.assert_allclose(merged_rows([(PLACES, first), (PLACES, second)], 50), second, atol=1e-4)
