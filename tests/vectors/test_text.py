import gzip
import os
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cognival.core.errors import CognivalError
from cognival.home.embeddings import load_embedding
from cognival.models.static import storage, text
from cognival.models.static.layout import TextLayout
from cognival.models.static.rows import MAX_DIMENSIONS, MAX_LINE

CLEAN = "the 0.5 -1.25 2\ncafé 0.125 3e-0 -0.75\ndog -0.5 0.25 1.5\n"
VECTORS = {"the": [0.5, -1.25, 2], "café": [0.125, 3, -0.75], "dog": [-0.5, 0.25, 1.5]}
FRAME = pd.DataFrame(VECTORS).T
SEMICOLONS = CLEAN.replace(" ", ";").replace(".", ",")

SAVED_ANOTHER_WAY = {
    "clean": CLEAN,
    "no final line feed": CLEAN.strip(),
    "header": "3 3\n" + CLEAN,
    "header after a title": "My vectors\n\n3 3\n" + CLEAN,
    "fastText": ("3 3\n" + CLEAN).replace("\n", " \n"),
    "fastText with CRLF": ("3 3\n" + CLEAN).replace("\n", " \r\n"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "BOM and header": ("3 3\n" + CLEAN).encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff3 3\n" + CLEAN).encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "Windows-1252 with header": ("3 3\n" + CLEAN).encode("cp1252"),
    "tabs": CLEAN.replace(" ", "\t"),
    "a tab, then spaces": "".join(line.replace(" ", "\t", 1) for line in CLEAN.splitlines(True)),
    "aligned": "  " + CLEAN.replace(" ", "   "),
    "trailing spaces": CLEAN.replace("\n", "   \n", 2),
    "blank rows": "\n" + CLEAN.replace("\n", "\n \n\f\n\n"),
    "form feeds": CLEAN.replace("dog", "\fdog\v"),
    "title": "Vectors from the lab, trained in 2024\n\n" + CLEAN,
    "decimal commas": CLEAN.replace(".", ","),
    "commas": CLEAN.replace(" ", ","),
    "commas and spaces": CLEAN.replace(" ", ", "),
    "semicolons": SEMICOLONS,
    "a spreadsheet's export": "Vectors;;;\n;;;\nWord;d1;d2;d3\n" + SEMICOLONS + ";;;\n",
    "closing separators": SEMICOLONS.replace("\n", ";\n"),
    "named columns": "Word d1 d2 d3\n" + CLEAN,
    "pandas": FRAME.to_csv(),
    "pandas, tabs": FRAME.to_csv(sep="\t"),
    "pandas, named index": FRAME.to_csv(index_label="Word"),
    "pandas, row numbers": FRAME.reset_index(names="word").to_csv(),
    "pandas, row numbers and spaces": FRAME.reset_index(names="word").to_csv(sep=" "),
    "pandas, all quoted": FRAME.to_csv(quoting=1),
    "pandas, quoted decimal commas": FRAME.to_csv(decimal=","),
    "R": '"V1" "V2" "V3"\n' + "".join('"' + line.replace(" ", '" ', 1) for line in CLEAN.splitlines(True)),
}


@pytest.mark.parametrize("way", SAVED_ANOTHER_WAY)
def test_a_file_saved_another_way_gives_the_clean_numbers(read, way):
    content = SAVED_ANOTHER_WAY[way]
    assert read(content if isinstance(content, bytes) else content.encode()) == VECTORS


UNUSUAL_WORDS = [
    *(
        ". . .",
        ".\xa0.\xa0.",
        "at name@domain.com",
        "windows 7",
        "\x85",
        "\xa0",
        "\u2028",
        "a\u2009b",
        "\x1c",
    ),
    *("null", "nan", "NA", "n/a", "N/A", "NULL", "NaN", "None", "007", "1.5", "1,000", '"', '"a"', 'a"b'),
    *(",", ";", "#", "\\", "”", "\ufeffthe", "<html>", "word"),
]


@pytest.mark.parametrize("word", UNUSUAL_WORDS, ids=ascii)
@pytest.mark.parametrize("separator", [" ", "\t"], ids=["space", "tab"])
def test_words_are_opaque(read, word, separator):
    rows = [["a", "0.5", "1.5"], [word, "0.25", "0.75"], ["b", "2.5", "3.5"]]
    content = "".join(separator.join(row) + "\n" for row in rows)
    assert read(content.encode()) == {"a": [0.5, 1.5], word: [0.25, 0.75], "b": [2.5, 3.5]}


@pytest.mark.parametrize("word", [". . .", "007", "nan", ",", '"', "word", "\x85"], ids=ascii)
def test_an_unusual_first_word_is_no_heading(read, word):
    assert read(f"{word} 0.25 0.75\nb 2.5 3.5\n".encode()) == {word: [0.25, 0.75], "b": [2.5, 3.5]}


@pytest.mark.parametrize("separator", ",;\t")
def test_tables_follow_their_quoting_rules(read, separator):
    vectors = {word: [place + 0.5, 1.5] for place, word in enumerate(["a", ",", '"', "x, y", "null", "b 2"])}
    assert read(pd.DataFrame(vectors).T.to_csv(sep=separator).encode()) == vectors


def test_between_tabs_a_word_may_end_in_a_number(read):
    assert read(b"web 2.0\t1.5\nb\t2.5\nc\t3.5\n") == {"web 2.0": [1.5], "b": [2.5], "c": [3.5]}


@pytest.mark.parametrize(
    ("content", "options", "vectors"),
    [
        (b"3 0.5\nb 1.5\n", {}, {"3": [0.5], "b": [1.5]}),
        (b"3 7\nb 1.5\n", {}, {"3": [7], "b": [1.5]}),
        (b"7 1\nb 1.5\nc 2.5\n", {}, {"7": [1], "b": [1.5], "c": [2.5]}),
        (b"2 1\nb 1.5\nc 2.5\n", {}, {"b": [1.5], "c": [2.5]}),
        (b"2 1\nb 1.5\nc 2.5\n", {"header": False}, {"2": [1], "b": [1.5], "c": [2.5]}),
        (b"2 1\n10 4\n20 5\n", {}, {"10": [4], "20": [5]}),
        (b"5 2\n10 4\n20 5\n", {}, {"5": [2], "10": [4], "20": [5]}),
        (b"a 1 2\nb 0.5 1.5\n", {}, {"a": [1, 2], "b": [0.5, 1.5]}),
        (b"a 1 2\nb 0.5 1.5\n", {"header": True}, {"b": [0.5, 1.5]}),
        (b"word 1 2\nb 0.5 1.5\n", {"header": False}, {"word": [1, 2], "b": [0.5, 1.5]}),
    ],
)
def test_a_header_is_taken_only_if_the_rows_agree(read, content, options, vectors):
    assert read(content, **options) == vectors


def test_sizes_are_not_taken_from_the_name(load):
    assert load(CLEAN.encode(), "wiki-news-300d-1M.vec").matrix.shape == (3, 3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "cat 0.5 0.25", "line 4: expected 3 values after the word, found 2"),
        ("cat 0.5 0.25\n" + CLEAN, "line 1: expected 3 values after the word, found 2"),
        ("cat 5 2\n" + CLEAN, "line 1: expected 3 values"),
        ("4 3\n\ncat 0.5 0.25\n" + CLEAN, "line 3: expected 3 values"),
        (CLEAN + "2010 0.5 0.25\n", "line 4: expected 3 values"),
        (CLEAN + " 0.5\n", "line 4: expected 3 values"),
        (CLEAN + "cat\n", "line 4: expected 3 values after the word, found 0"),
        (CLEAN + "cat 0.5 0.25 0.1 0.2\n", "line 4: expected 3 values after the word, found 4"),
        (CLEAN + "cat 0.5  0.25\n", "line 4: expected 3 values after the word, found 2"),
        (CLEAN + "cat 0.5 x 0.25\n", "line 4: .* 'x': it is not a number"),
        (CLEAN + "cat 0.5 1_0 0.25\n", "line 4: .* '1_0'"),
        (CLEAN + "cat 0.5 0,5 0.25\n", "line 4: .* '0,5': this file has a decimal point"),
        (SEMICOLONS + "cat;0,5;1.234;0,25\n", "line 4: .* '1.234': this file has a decimal comma"),
        (SEMICOLONS + "cat;0,5;;0,25\n", "line 4: .* '': it is not a number"),
        ("a;1,234;2\nb;5,678;3\n", "decimals or thousands"),
        ("5 3\n" + CLEAN, "cut short: it ends at line 4 after 3 vectors, but its header announces 5"),
        ("3 4\n" + CLEAN, "line 1: the header announces 4 dimensions, but the rows have 3"),
        ("a\t0.5,0.25,1.5\nb\t1.5,2.5,3.5\n", "one kind of separator"),
        ("a,noun,0.5,1.5\nb,verb,2.5,3.5\n", "line 1: only numbers may follow the word, but found 'noun'"),
        ("a 0.5 −0.25 1.5\nb 2.5 −3.5 0.5\n", "line 1: only numbers may follow the word, but found '−0.25'"),
        ("a 0.5 n/a 1.5\nb 2.5 n/a 0.5\n", "line 1: only numbers may follow the word, but found 'n/a'"),
        ('word,x\n"two\nlines",0.5\nb,1.5\n', "line 2: expected 1 values"),
        ("0.5 1.5 2.5\n0.1 0.2 0.3\n", "needs a word and then numbers"),
        ("Dear reader,\nthis is prose.\n", "not a file of vectors"),
        ("", "holds no vectors"),
        ("400 50\n", "cut short"),
        ("a nan 1\n", "no usable vectors"),
        ("<!DOCTYPE html><title>Quota exceeded</title>", "web page"),
        ("version https://git-lfs.github.com/spec/v1\nsize 171350079\n", "Git LFS"),
    ],
)
def test_a_fault_is_named(load, content, message):
    with pytest.raises(CognivalError, match=f"vectors.txt.*{message}"):
        load(content.encode())


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_unusable_rows_are_counted_and_shift_nothing(read, caplog):
    content = b"a 1 2\nb nan 1\n\xc3\xa9 3 4\nc 1e99 1\nd\xc3 5 6\na 7 8\n 9 9\nb 1 -inf\ne 0.5 1\n"
    assert read(content) == {"a": [1, 2], "é": [3, 4], "e": [0.5, 1]}
    assert (
        "left out 6 of 9 rows: 1 with a word that is not valid UTF-8; 1 with no word; "
        "3 with a value that is missing, NaN or infinite (first: 'b'); 1 with a repeated word"
    ) in caplog.text


def test_more_rows_than_announced_are_all_kept(read, caplog):
    assert read(f"2 3\n{CLEAN}".encode()) == VECTORS
    assert "has 3 vectors, though its header announces 2" in caplog.text


@pytest.mark.parametrize("block", [16, 37, 100])
def test_blocks_lose_and_shift_nothing(read, load, monkeypatch, block):
    monkeypatch.setattr(text, "BLOCK", block)
    vectors = {f"w{n}" if n % 9 != 8 else f"w {n}x": [n + 0.5, -n] for n in range(47)}
    lines = [f"{word} {a} {b}" for word, (a, b) in vectors.items()]
    lines.insert(30, "w3 9.5 9.5")
    assert read("\n".join(lines).encode()) == vectors
    lines[40] = "short 1.5"
    with pytest.raises(CognivalError, match="line 41:"):
        load("\n".join(lines).encode())


@pytest.mark.parametrize("way", ["clean", "fastText with CRLF", "tabs", "semicolons", "pandas, row numbers"])
def test_ordinary_files_never_take_the_slow_path(read, monkeypatch, way):
    monkeypatch.delattr(text, "_parse_by_line")
    assert read(SAVED_ANOTHER_WAY[way].encode()) == VECTORS


def test_limits(load, monkeypatch):
    with pytest.raises(CognivalError, match="line longer than the limit of 4 MiB"):
        load(gzip.compress(CLEAN.encode() + b"x" * (MAX_LINE + 1), 1))
    with pytest.raises(CognivalError, match="65,537 dimensions"):
        load(b"a" + b" 1" * (MAX_DIMENSIONS + 1))
    assert load(b"a" + b" 1" * 8192).matrix.shape == (1, 8192)
    monkeypatch.setattr(storage, "MAX_ROWS", 2)
    with pytest.raises(CognivalError, match="limit of 2 vectors"):
        load(CLEAN.encode())


def test_the_locale_does_not_matter(tmp_path, home, look_up):
    (tmp_path / "quotes.txt").write_bytes("” 0.5 1.5\n".encode())
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "cognival", "import", "embeddings", tmp_path / "quotes.txt"]
    subprocess.run(command, env=ascii_only, check=True)
    assert look_up(load_embedding(home, "quotes")) == {"”": [0.5, 1.5]}


def test_glove_equals_gensim(load, glove_file):
    theirs = pytest.importorskip("gensim.models").KeyedVectors.load_word2vec_format(
        glove_file, no_header=True
    )
    ours = load(glove_file)
    assert ours.vocabulary.rows(theirs.index_to_key, exact=True).tolist() == list(range(27_422))
    np.testing.assert_array_equal(ours.matrix[:], theirs.vectors)


PIECES = [*b'a 1 2 0.5 -1e3 0,5 nan NA " "" . word \xc3\xa9 \xff \xef\xbb\xbf \xff\xfe \0 _ +'.split()]
PIECES += [b" ", b" ", b" ", b"\n", b"\n", b"\r", b"\t", b",", b";", b"\x0c"]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map(b"".join), st.sampled_from([{}, {"header": True}]))
def test_any_text_gives_finite_vectors_or_an_error(read, content, options):
    with suppress(CognivalError):
        assert np.isfinite(list(read(content, **options).values())).all()


@given(
    st.lists(st.lists(st.sampled_from(PIECES), max_size=3).map(b"".join), min_size=1, max_size=3),
    st.sampled_from([b" ", b"\t", b",", b";"]),
    st.sampled_from([b"", b"\r", b" "]),
    st.booleans(),
)
def test_the_fast_path_agrees_with_the_exact_one(words, separator, ending, all_quoted):
    layout = TextLayout(separator, 2, quoted=all_quoted or separator in b",;", all_quoted=all_quoted)
    block = b"".join(separator.join([word, b"0.5", b"-2"]) + ending + b"\n" for word in words)
    if fast := text._parse_at_once(block, layout):
        exact = text._parse_by_line(block, layout, "file", 0)
        assert fast.words.equals(exact.words)
        np.testing.assert_array_equal(fast.values, exact.values)


def test_numbered_rows_whose_words_are_numbers(read):
    assert read(b",word,a,b\n0,7,0.5,1\n1,8,0.25,2\n") == {"7": [0.5, 1], "8": [0.25, 2]}


@pytest.mark.parametrize("number", [b"new", b'"5', b""])
def test_both_parsers_refuse_a_row_number_that_is_none(read, number):
    rows = [b"%d,w%d,0.5,1\n" % (row, row) for row in range(60)]
    with pytest.raises(CognivalError, match="line 61: the other rows start with their number"):
        read(b"".join(rows) + number + b"x,york,0.5,1\n")


def test_a_count_beside_the_dimensions_is_never_taken_for_one(read):
    frame = pd.DataFrame({"word": ["the", "cat"], "count": [900, 7], "v0": [0.5, 1], "v1": [0.25, 2]})
    assert read(frame.to_parquet()) == {"the": [0.5, 0.25], "cat": [1, 2]}
    assert read(frame.to_csv(index=False).encode()) == {"the": [0.5, 0.25], "cat": [1, 2]}
    assert read(b"word,size,frequency\nthe,0.5,1\n") == {"the": [0.5, 1]}


@pytest.mark.filterwarnings("ignore:.*1 with no word")
@pytest.mark.parametrize("separator", " \t,;")
@pytest.mark.parametrize("escape", ['\\"', '""'], ids=["write.table", "write.csv"])
@pytest.mark.parametrize("numbered", [False, True])
@pytest.mark.parametrize(
    "words",
    [["a", None, "b"], [None, "a", "NA"], ["a", "", "b"], ["a", '"', 'a"b', "\\", "x, y", None, "NA"]],
)
def test_words_lose_the_quotes_of_r_and_its_na_is_no_word(read, separator, escape, numbered, words):
    lines = [['"word"', '"V1"', '"V2"']]
    for row, word in enumerate(words, 1):
        cell = "NA" if word is None else '"' + word.replace('"', escape) + '"'
        lines.append([f'"{row}"'] * numbered + [cell, f"{row}.5", "-0.25"])
    vectors = {word: [row + 0.5, -0.25] for row, word in enumerate(words, 1) if word}
    assert read("\n".join(map(separator.join, lines)).encode()) == vectors


def test_na_is_a_word_where_only_some_words_are_quoted(read):
    assert list(read(b'",",0.5,1\nNA,1.5,2\nb,2.5,3\n')) == [",", "NA", "b"]


def test_two_quoted_columns_are_not_one_word(read):
    lines = [f'"{word}" "{word}" 0.5 {row}.5\n' for row, word in enumerate("abc")]
    with pytest.raises(CognivalError, match="a word first and then only numbers"):
        read("".join(['"word" "V1" "V2"\n', *lines]).encode())
