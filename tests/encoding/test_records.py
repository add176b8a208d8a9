"""A record's arrays come back from its file as they went in."""

import numpy as np
import pytest

from cognival.core.records import read_record, write_record
from cognival.core.scores import Record

TABLE = np.arange(12.0).reshape(3, 4)


@pytest.mark.parametrize(
    "array",
    [
        TABLE,
        TABLE.T,
        TABLE[:, ::2],
        TABLE[:0],
        TABLE.astype(">f4"),
        TABLE > 5,
        np.array(7),
        np.array(["é", ""]),
    ],
)
def test_an_array_keeps_its_shape_type_and_values(array, tmp_path):
    write_record(tmp_path / "record.npz", Record({"array": array, "other": np.flip(array)}, {}))
    arrays = read_record(tmp_path / "record.npz").arrays
    np.testing.assert_array_equal(arrays["array"], array, strict=True)
    np.testing.assert_array_equal(arrays["other"], np.flip(array), strict=True)
