"""A large table's numbers are parsed directly, with the result that its text would give."""

import csv
import gzip
import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cognival.core.errors import CognivalError
from cognival.io import delimited, regular, tables
from cognival.io.parsed_table import ParsedTable
from cognival.io.tables import read_table, read_tables
from cognival.sources.averaging import average

pytestmark = pytest.mark.filterwarnings("ignore::cognival.core.errors.CognivalWarning")

ROWS = 120
VALUES = np.random.default_rng(0).normal(0, 300, (ROWS, 3)).round(2)
LINES = ["word,a,b,c", *(f"w{row},{a},{b},{c}" for row, (a, b, c) in enumerate(VALUES))]
CLEAN = "\n".join(LINES) + "\n"


@pytest.fixture(scope="module", autouse=True)
def every_file_is_large():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tables, "LARGE_FILE", 0)
        patch.setattr(regular, "BLOCK_BYTES", 200)
        for module in (tables, regular):
            patch.setattr(module, "MARK_CELLS", 40)
        yield


def parsed(path):
    return read_tables(path, ["word"], str(path))[0]


def outcome(read, *arguments):
    try:
        return read(*arguments)
    except CognivalError as error:
        return str(error)


def everything(table):
    numbers = [outcome(lambda name: table.numbers(name).tobytes(), name) for name in table.columns]
    return table.columns, table.lines.tolist(), numbers, list(map(table.text, table.columns))


def assert_as_text(path):
    as_text = outcome(lambda: everything(read_table(path, expect=["word"])))
    assert outcome(lambda: everything(parsed(path))) == as_text


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        "\ufeffA title\n\n" + CLEAN,
        CLEAN.replace("w90,", "\n" * 500 + ",,,\nw90,") + "\n",
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " ").replace("w90", '"w'),
        CLEAN.replace("w90", '"a ""b"", é"'),
        gzip.compress(CLEAN.encode()),
    ],
    ids=["clean", "no-end", "crlf", "title", "blank", "decimal-comma", "spaces", "quotes", "gzip"],
)
def test_regular_files_are_parsed_directly(write, content):
    table = parsed(path := write(content))
    assert isinstance(table, ParsedTable) and table.known_numbers() == {"a", "b", "c"}
    np.testing.assert_array_equal(table.take_numbers(["c", "a"], {}), VALUES.T[[2, 0]])
    np.testing.assert_array_equal(table.numbers("b"), VALUES[:, 1])
    np.testing.assert_array_equal(table.numbers("a"), VALUES[:, 0])
    assert_as_text(path)


ODD_CELLS = [
    *("", "NA", " n/a ", ".", "-", "inf", "1e999", "-0", ".5", "-.5", "5.", "+5", " 5", "5 ", "−5", "e5"),
    *("-e5", ".e5", "--5", "5-", "0x10", "1_0", "1.2.3", "5 ms", "true", '"5"', '""', '"1,234"', '"', 'a"b'),
    *("1,2", '"a\nb"', "\r", "\0", "123456789012345678901234567890.5", "2.2250738585072011e-308"),
]


@pytest.mark.parametrize("cell", ODD_CELLS)
def test_an_odd_cell_far_down_is_read_as_its_text_would_be(write, cell):
    text = "\n".join([*LINES, f"w,1,{cell},2", f"x,1,2,{cell}"])
    assert_as_text(write(text))
    assert_as_text(write(text.replace(",", ";").replace(".", ",")))


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.text('ab", ;\t1é', max_size=5), st.floats(), st.text("1.-e", max_size=4))),
    st.sampled_from(",;\t"),
)
def test_what_the_csv_module_writes_is_read_as_its_text_would_be(write, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("word", "x", "y"), *[("w", 0.5, 1.5)] * 20, *rows])
    assert_as_text(write(text.getvalue()))


def test_another_encoding_far_down_is_still_found(write):
    assert parsed(write((CLEAN + "für,1,2,3\n").encode("cp1252"))).text("word")[-1] == "für"


def test_words_that_look_like_numbers_stay_as_written(sources):
    words = [f"{number * 7:03}" for number in range(ROWS - 3)] + ["1e5", "NA", "null"]
    (source,) = sources(pd.DataFrame({"word": words, "a": VALUES[:, 0]}).to_csv(index=False))
    assert source.words.words == words


def test_a_fault_far_down_names_its_line(sources):
    with pytest.raises(CognivalError, match="line 123, column b: '5 ms' is not a number"):
        sources(CLEAN + "\nlast,1,5 ms,2\n")


def test_some_rows_keep_their_text_and_numbers(sources):
    frame = pd.DataFrame({"word": [f"w{row // 2}" for row in range(ROWS)], "time": [0.1, 0.25] * (ROWS // 2)})
    frame = frame.assign(length=VALUES[:, 1], a=VALUES[:, 0], late=np.where(frame["time"] > 0.2, np.nan, 1.5))
    (source,) = sources(frame.to_csv(index=False), where=["time:0.25"])
    assert (source.columns, list(source.covariates)) == (["a"], ["length"])
    np.testing.assert_array_equal(np.c_[source.values, source.covariates["length"]], VALUES[1::2, :2])


def test_text_is_not_taken_from_a_file_that_has_changed(write):
    table = parsed(path := write(CLEAN))
    path.write_text("word,a,b,c\nw,1,2,3\n")
    with pytest.raises(CognivalError, match="changed while it was read"):
        table.text("a")


@pytest.mark.parametrize("read", [parsed, read_table])
def test_a_line_just_over_the_limit_is_refused_wherever_it_stands(write, monkeypatch, read):
    for module in (delimited, regular):
        monkeypatch.setattr(module, "MAX_LINE", 1000)
    for rows in range(250, 400, 30):
        start = "word,a\n" + "w,1.5\n" * rows
        assert len(read(write(f"{start}{'w' * 990},1\nw,1\n"))) == rows + 2
        with pytest.raises(CognivalError, match="longer than the limit"):
            read(write(f"{start}{'w' * 1000},1\nw,1\n"))


def test_the_numbers_are_held_once(write, sources, monkeypatch):
    monkeypatch.setattr(regular, "BLOCK_BYTES", 2**15)
    values = np.random.default_rng(0).normal(size=(2000, 500)).round(3)
    frame = pd.DataFrame(values, pd.Index([f"w{row}" for row in range(2000)], name="word")).add_prefix("v")
    path = write(frame.to_csv())
    sources(CLEAN)
    tracemalloc.start()
    (source,) = sources(path, modality="norms")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(source.values, values)
    # This counts the spare room, half as much again, which is never touched.
    assert peak < 2.2 * values.nbytes


def test_means_over_many_blocks_are_those_of_pandas_in_any_order():
    generator = np.random.default_rng(0)
    keys, rows = generator.integers(0, 700, 20_000) * 3, generator.normal(size=(20_000, 50))
    rows[generator.random(rows.shape) < 0.3] = np.nan
    found, means = average(keys, rows.T)
    wanted = pd.DataFrame(rows).groupby(keys).mean()
    assert found.tolist() == wanted.index.tolist()
    np.testing.assert_allclose(means.T, wanted, atol=1e-14)
    np.testing.assert_array_equal(average(keys[::-1], rows[::-1].T.copy())[1], means)


@pytest.mark.parametrize(
    ("content", "word"),
    [
        (CLEAN.replace(",", "\t").replace("w90", '"hello"'), '"hello"'),
        (CLEAN.replace("w90", '"\\"hello\\""'), '"hello"'),
    ],
)
def test_the_quotation_marks_of_a_late_word_are_kept(write, content, word):
    assert parsed(write(content)).text("word")[90] == word
