import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cognival.core.errors import CognivalError
from cognival.io import delimited
from cognival.io.tables import read_table
from cognival.io.text import decode
from cognival.sources import sources_from_memory

CLEAN = "word,FFD,TRT\nrømme,201.5,1234.25\nfür,187,987\nnull,,0.5\n"
EXPECTED = {"rømme": [201.5, 1234.25], "für": [187, 987], "null": [None, 0.5]}
SAVED = {
    "clean": CLEAN,
    "R's table": '"word" "FFD" "TRT"\n"1" "rømme" 201.5 1234.25\n"2" "für" 187 987\n"3" "null" NA 0.5\n',
    "R's with tabs": "word\tFFD\tTRT\n1\trømme\t201.5\t1234.25\n2\tfür\t187\t987\n3\tnull\tNA\t0.5\n",
    "right-aligned": " word FFD TRT\nrømme  201.5 1234.25\n  für 187 987\n null NaN 0.5\n",
    "aligned, numbered": "   word FFD TRT\n0 rømme 201.5 1234.25\n1   für 187 987\n2  null NaN 0.5\n",
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas between spaces": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": 'word,FFD,TRT\nrømme,"201,5","1234,25"\nfür,187,987\nnull,,"0,5"\n',
    "thousands": CLEAN.replace("1234.25", '"1,234.25"'),
    "European thousands": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "title": "Word data, study 3\n\n" + CLEAN,
    "padded title": "Exported,2024-01-01,\n,,\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "capital": CLEAN.replace("word", "Word"),
    "another word column": CLEAN.replace("word", "Wort"),
    "padded cells": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "single spaces": CLEAN.replace(",", " "),
    "trailing spaces": CLEAN.replace(",", " ").replace("\n", " \n"),
    "some trailing and doubled spaces": "word FFD TRT\nrømme  201.5 1234.25\nfür 187 987 \nnull  0.5\n",
    "R": '"","word","FFD","TRT"\n"1","rømme",201.5,1234.25\n"2","für",187,987\n"3","null",NA,0.5\n',
    "R with spaces": '"word" "FFD" "TRT"\n"rømme" 201.5 1234.25\n"für" 187 987\n"null" NA 0.5\n',
    "decomposed accent": CLEAN.replace("ü", "u\u0308"),
    "total row": CLEAN + "Total,388.5,2221.75\n",
    "no last line end": CLEAN.strip(),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_saved_another_way_gives_the_same_numbers(way, by_word):
    assert by_word(SAVED[way]) == EXPECTED


def test_workbooks_parquet_and_frames_give_the_same_numbers(by_word):
    frame = pd.read_csv(io.StringIO(CLEAN), keep_default_na=False, na_values=[""])
    workbook = io.BytesIO()
    with pd.ExcelWriter(workbook) as writer:
        pd.DataFrame({"About": ["A pilot study"]}).to_excel(writer, sheet_name="notes")
        frame.to_excel(writer, sheet_name="data", startrow=2, startcol=1, index=False)
    assert by_word(workbook.getvalue()) == by_word(frame.to_parquet()) == EXPECTED
    for given_frame in (frame, frame.set_index("word"), frame.set_index("word").rename_axis(None)):
        (source,) = sources_from_memory("lab", given_frame, modality="eeg")
        assert (source.name, source.words.words, source.joint) == ("eeg_lab", list(EXPECTED), True)
        np.testing.assert_array_equal(source.values, frame[["FFD", "TRT"]])


@pytest.mark.parametrize("text", ["å", "så,1\nrømme,2", "Straße;für", "“Ä” – 5 €", "a,1\n" * 9000 + "æ"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_samples_are_decoded(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("separator", " \t,")
def test_words_are_opaque(separator, by_word):
    words = [
        "null",
        "nan",
        "NA",
        "n/a",
        "N/A",
        "None",
        "007",
        "1e3",
        '"',
        '"The',
        'end."',
        ".",
        "word",
        "total",
    ]
    lines = [f"word{separator}x", *(f"{word}{separator}{place}" for place, word in enumerate(words))]
    assert by_word("\n".join(lines)) == {word: [place] for place, word in enumerate(words)}


@pytest.mark.parametrize("missing", ["", "NA", "na", ".", "inf", "-inf", "NaN", "#N/A", "#", "#NULL!"])
def test_a_missing_cell_costs_only_its_feature(missing, by_word):
    assert by_word(f"word\ta\tb\ncat\t{missing}\t1\ndog\t2\t0\n") == {"cat": [None, 1], "dog": [2, 0]}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("1.234;0.5|987;1", [1.234, 987]),
        ("1.234;0,5|987;1", [1234, 987]),
        ("1,234;0,5|987;1", [1.234, 987]),
        ("1,234;0.5|987;1", [1234, 987]),
        ("-1.234;1|2;1", [-1.234, 2]),
        ("1,234;1|987;1", None),
        ("1.234;1|987;1", None),
        ("201.333;3,4|187.250;1", None),
    ],
)
def test_the_rest_of_the_file_says_what_a_mark_means(cells, expected, by_word):
    table = "word;a;b\ncat;{}\ndog;{}\n".format(*cells.split("|"))
    if expected:
        assert [values[0] for values in by_word(table).values()] == expected
    else:
        with pytest.raises(
            CognivalError, match=r"line 2, column a: .* decimal mark or a thousands separator"
        ):
            by_word(table)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("word a b\ncat 1 2\n\ndog 1\nhen 1 2\n", "lab.csv, line 4: this row has 2 fields, but line 1 has 3"),
        ("word,a\ncat,1,2\ndog,1,2\n", "line 2: this row has 3 fields"),
        ('word,note,a\ncat,"two\nlines",1\ndog,x,1,2\n', "line 4: this row has 4 fields"),
        ('word,a\n"cat,1\n"dog,",2\nhen,3\n', "line 2: a quotation mark is not closed"),
        ("Title\nword,a\ncat,1\ndog,about 2\nhen,3\n", "line 4, column a: 'about 2' is not a number"),
        ("word,a\ncat,12 ms\ndog,20 ms\n", "line 2, column a: '12 ms' is not a number"),
        ("word;a\ncat;1,5\ndog;2.5\nhen;3,5\n", "line 3, column a: '2.5' has another decimal mark"),
        ("word,a\ncat,1e300\n", "line 2: a is too large"),
        ("word,a\ncat,(0.3)\ndog,(1.5)\nhen,2\n", r"line 2, column a: '\(0.3\)' is not a number"),
        ("word,a\ncat,0.3-\ndog,1.5-\nhen,2\n", "line 2, column a: '0.3-' is not a number"),
        ('word,a,b,note\ncat,1,2,x\ndog,1,2,"see\nitems,3,and,4"\n', "line 3: a quotation mark may open"),
        ('word,note\ncat,"It rained\nso, we left"\ndog,fine\n', "line 2: a quotation mark may open"),
        ("cat 0.1 0.2\ndog 0.3 0.4\n", "has no header"),
        ("word,a,a\ncat,1,2\n", "two columns named 'a'"),
        ("left,right,a\ncat,dog,1\n", "word-column="),
        ("word,trial\ncat,1\n", "no column of measures"),
        ("word,a\n", "no rows"),
        (" \n", "is empty"),
        (b"\x00\x01\x02", "not a table"),
        (b"PAR1 cut PAR1", "damaged Parquet"),
    ],
)
def test_a_fault_is_named_with_its_place(content, message, sources):
    with pytest.raises(CognivalError, match=message):
        sources(content)


def test_input_past_a_limit_is_refused(write, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_COLUMNS", 3)
    with pytest.raises(CognivalError, match="limit of 3 columns"):
        read_table(write("word,a,b,c\ncat,1,2,3\n"))
    with pytest.raises(CognivalError, match="line 1 is longer than the limit"):
        read_table(write(b"a" * delimited.MAX_LINE))


def test_the_cognival_files_equal_pandas(shared, sources):
    for name in ("eeg/n400_scaled.txt", "eye-tracking/geco_scaled.txt"):
        path = shared / "cognival" / name
        frame = pd.read_csv(path, sep=" ", quoting=3, keep_default_na=False)
        (source,) = sources(path)
        assert source.words.words == frame["word"].tolist()
        np.testing.assert_allclose(source.values, frame.iloc[:, 1:], atol=1e-15)


CELLS = st.text('ab", ;\t\n1.é', max_size=5)


@given(
    st.lists(st.tuples(CELLS.filter(str.strip), CELLS, st.floats(-1e9, 1e9)), min_size=1),
    st.sampled_from(",;\t"),
)
def test_what_the_csv_module_writes_is_read_back(write, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("word", "note", "x"), *rows])
    table = read_table(write(text.getvalue()), expect=["word"])
    assert table.text("word") == [row[0].strip() for row in rows]
    assert table.numbers("x").tolist() == [row[2] for row in rows]


PIECES = [
    "word",
    "a",
    "t",
    "p",
    "1",
    "2",
    "0.5",
    "1,234",
    "NA",
    "é",
    '"',
    ",",
    ",",
    ";",
    " ",
    "\t",
    "\n",
    "\n",
    "\r",
]
OPTIONS = [
    {},
    {"text_column": "t"},
    {"group_column": ["t"], "position_column": "p"},
    {"participant_column": "p"},
]


@given(
    st.sampled_from([b"", b"word,t,p,a\na,a,1,1\n", b"word t p a\n", b"PK\x03\x04", b"\xff\xfe"]),
    st.lists(st.sampled_from(PIECES), max_size=40).map(lambda pieces: "".join(pieces).encode()) | st.binary(),
    st.sampled_from(OPTIONS),
)
def test_any_file_gives_sources_or_a_clear_error(sources, start, rest, options):
    try:
        found = sources(start + rest, **options)
    except CognivalError as error:
        assert str(error)
    else:
        assert all(source.values.shape == (len(source.words), len(source.columns)) for source in found)


def test_a_table_of_many_blocks_keeps_its_order_and_line_numbers(write, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_LINE", 1000)
    text = "word,a\n" + "".join(f"w{row},{row}\n" for row in range(9000))
    assert read_table(write(text)).numbers("a").tolist() == list(range(9000))
    with pytest.raises(CognivalError, match="line 8002: this row has 3 fields"):
        read_table(write(text.replace("w8000,", "w8000,1,")))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "rows",
    [
        [["word", "a", "note"], ["cat", "1", "slow\nblinked, coughed, went on"], ["dog", "2", "fine"]],
        [["note", "word", "a"], ["one, two, three\n\nfour", "cat", "1"], ["fine", "dog", "2"]],
        [["word", "note", "a"], ["cat", 'well, "no"\nbut, then, yes\nor, not', "1"]],
    ],
)
def test_a_cell_may_span_lines_that_are_each_as_wide_as_a_row(write, rows, newline):
    text = io.StringIO()
    csv.writer(text, lineterminator=newline).writerows(rows)
    assert {line.count(",") for line in text.getvalue().splitlines() if line} == {2}
    table = read_table(write(text.getvalue()), expect=["word"])
    assert list(map(list, zip(*map(table.text, table.columns), strict=True))) == rows[1:]


@pytest.mark.parametrize(
    "text",
    [
        'word,a\n"Go,1\nhome,NA\nnow",3\nhe,4\n',
        'a,word\n1,"Go\n2,home\n3,now"\n4,he\n',
        'word\ttag\n"Go\tmain verb\nhome\tnoun\nnow"\tadverb\nhe\tpronoun\n',
        'word,a,tag\n"Go,1,x\nhome,2,y\nnow",3,8\nhe,4,z\n',
        'word\n"Go\nhome\nnow"\nhe\n',
    ],
)
def test_the_quotation_marks_of_running_text_join_no_rows(write, text):
    assert read_table(write(text), expect=["word"]).text("word") == ['"Go', "home", 'now"', "he"]


@pytest.mark.parametrize("separator", " \t,")
@pytest.mark.parametrize("speech", ['"Stop," she said, "now."', "Stop, she said, now."])
def test_what_r_writes_by_default_is_read_back(write, separator, speech):
    rows = [("a b", word, speech) for word in speech.split()]
    lines = [separator.join(['"list"', '"word"', '"text"', '"RT"'])]
    for number, row in enumerate(rows, 1):
        cells = ['"' + cell.replace('"', '\\"') + '"' for cell in (str(number), *row)]
        lines.append(separator.join([*cells, "300"]))
    table = read_table(write("\n".join(lines)))
    assert list(zip(*map(table.text, ["list", "word", "text"]), strict=True)) == rows


def test_a_backslash_may_end_a_quoted_cell(write):
    table = read_table(write('"word","folder"\n"cat","C:\\"\n"say \\""hi","D:\\"\n'))
    assert (table.text("word"), table.text("folder")) == (["cat", 'say \\"hi'], ["C:\\", "D:\\"])


@pytest.mark.parametrize(
    ("cell", "word"), [('"hello"', '"hello"'), ('"well,"', "well,"), ('"NA"', "NA"), ('"""hi"""', '"hi"')]
)
def test_quotes_between_tabs_are_the_texts_unless_a_program_would_add_them(cell, word, by_word):
    assert list(by_word(f"word\tRT\nHe\t1\nsaid\t5\n{cell}\t2\n")) == ["He", "said", word]


@pytest.mark.parametrize("missing", ["NA", ""])
def test_a_row_without_numbers_is_not_taken_for_the_header(write, missing):
    content = f"spelling,kind,rt\ncat,word,500\nblick,nonword,700\ndog,word,{missing}\nhen,word,520\n"
    assert read_table(write(content), expect=["word"]).text("spelling") == ["cat", "blick", "dog", "hen"]


def test_numbers_under_the_name_word_give_way_to_the_words(by_word):
    rows = "1,the,300\n2,cat,350\n1,a,280\n2,dog,340\n"
    assert list(by_word("word,token,RT\n" + rows)) == ["the", "cat", "a", "dog"]
    with pytest.raises(CognivalError, match="word holds numbers, and shown text"):
        by_word("word,shown,RT\n" + rows)
    assert list(by_word("word,kind,RT\n7,odd,300\n8,even,350\n9,odd,280\n")) == ["7", "8", "9"]


def test_words_lose_the_markup_of_browser_experiments(by_word):
    shown = {
        "<p style='font-size: 40px; color: red'>cat</p>": "cat",
        "<div class='big text'><b>it&#39;s</b></div>": "it's",
        "<span style='font-size: 40px; color: red'>R&amp;D</span>": "R&D",
        "<h1 style='font-size: 40px; color: red'>dog</h1>": "dog",
        "said%2C": "said,",
        "<unk>": "<unk>",
        "20%": "20%",
    }
    content = "stimulus,rt\n" + "".join(f"{cell},{300 + len(cell)}\n" for cell in shown)
    assert list(by_word(content)) == list(shown.values())


def test_a_header_that_comes_again_is_no_row(tmp_path):
    (tmp_path / "joined.csv").write_text("good,bad\nIt runs.,It run.\ngood,better\ngood, bad\nA,B\n")
    with pytest.raises(CognivalError, match="line 4 repeats the header"):
        read_table(tmp_path / "joined.csv")


def test_row_numbers_without_quotes_need_no_name(tmp_path):
    (tmp_path / "events.tsv").write_text("onset\tduration\n1\t0.5\t2\n2\t3\t2\n3\t7\t1\n")
    assert read_table(tmp_path / "events.tsv", expect=["onset"]).numbers("onset").tolist() == [0.5, 3, 7]


def test_one_column_with_decimal_commas_stays_one(tmp_path):
    (tmp_path / "region.csv").write_text("L_IFG\n0,377\n-1,25\n\n2\n0,05\n")
    assert read_table(tmp_path / "region.csv").numbers("L_IFG").tolist() == [0.377, -1.25, 2, 0.05]


@pytest.mark.parametrize("separator", " \t,;")
@pytest.mark.parametrize("large", [2**19, 0], ids=["small", "large"])
def test_the_bare_na_of_r_is_no_word(by_word, notes, monkeypatch, separator, large):
    monkeypatch.setattr("cognival.io.tables.LARGE_FILE", large)
    text = '"note"|"word"|"TRT"\n"a, b; c"|"cat"|210\n"NA"|NA|900\nNA|"NA"|250\n"x"|"dog"|NA\nNA|"dog"|305\n'
    assert by_word(text.replace("|", separator)) == {"cat": [210], "NA": [250], "dog": [305]}
    assert "Rows dropped for having no word: 1." in notes.text


@pytest.mark.parametrize("header", ["word,TRT", '"word","TRT"'])
def test_na_is_a_word_among_words_without_quotes(by_word, header):
    assert list(by_word(f'{header}\n"so,",210\nNA,900\ndog,305\n')) == ["so,", "NA", "dog"]


@pytest.mark.parametrize("column", ["IA_LABEL", "word"])
@pytest.mark.parametrize(
    ("labels", "words"),
    [
        ("The_ old_man_ slept,_ ____ too.", ["The", "old man", "slept,", "____", "too."]),
        ("The _old _man _slept _too.", ["The", "old", "man", "slept", "too."]),
        ("He _never_ typed file_name ___", ["He", "_never_", "typed", "file_name", "___"]),
    ],
)
def test_eyelink_labels_lose_underscores_that_stand_for_spaces(sources, column, labels, words):
    rows = [f"1\t{at}\t{label}\t{200 + at**3}\n" for at, label in enumerate(labels.split(), 1)]
    text = f"TRIAL_INDEX\tIA_ID\t{column}\tIA_DWELL_TIME\n" + "".join(rows)
    assert sources(text)[0].words.words == words
    (running,) = sources(text, group_column=["TRIAL_INDEX"], position_column="IA_ID")
    assert running.words.context.texts == [" ".join(words)]


def test_fragments_keep_their_underscores_outside_eyelink_reports(by_word):
    assert list(by_word("word,RT\nca_,510\ndo_,620\n")) == ["ca_", "do_"]
