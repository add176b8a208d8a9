"""Where a report goes, and what it leaves alone."""

from pathlib import Path

import pytest


@pytest.fixture
def report(evaluate, gaze, cli, tmp_path, monkeypatch):
    evaluate(table=gaze[["word", "FFD"]])
    monkeypatch.chdir(tmp_path)
    return lambda options="": cli(f"report configuration=study {options}")


def test_by_default_one_page_goes_to_the_user_directory_with_its_figures(report, home, read_page):
    assert report().out == f"{home.reports / 'study-run1.html'}\n"
    names = read_page(home.reports / "study-run1.html").figures
    figures = {path.name for path in (home.reports / "study-run1-figures").glob("[!.]*")}
    assert figures == {name + suffix for name in names for suffix in (".svg", ".pdf")}
    assert "eye-tracking-scores.pdf" in figures


def test_a_report_replaces_its_own_files_and_no_others(report, tmp_path):
    first = Path(report("output=out").out.strip())
    assert first == tmp_path / "out" / "study-run1.html"
    assert report("output=out alpha=0.123").out.strip() == str(first)
    assert "0.123" in first.read_text()

    first.write_text("edited by hand")
    mine = tmp_path / "out" / "study-run1-2.pdf"
    mine.write_text("my paper")
    assert [Path(line).name for line in report("output=out pdf=True").out.splitlines()] == [
        "study-run1-3.html",
        "study-run1-3.pdf",
    ]
    assert (first.read_text(), mine.read_text()) == ("edited by hand", "my paper")


def test_opening_a_file_writes_it(report, home, monkeypatch):
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    outcome = report("html=False open-pdf=True")
    assert opened == [(home.reports / "study-run1.pdf").as_uri()]
    assert not list(home.reports.glob("*.html"))
    assert (outcome.status, "No program was found" in outcome.err) == (0, True)
    report("open-html=True")
    assert opened[1].endswith("study-run1.html")


def test_bad_options_get_one_message(report, tmp_path, home):
    (tmp_path / "taken").write_text("mine")
    for options, message in {
        "output=taken": "is a file",
        "html=False": "nothing to write",
        "modalities=eeg": "no results for eeg",
        "precision=-1": "at least 0",
    }.items():
        outcome = report(options)
        assert (outcome.status, outcome.out) == (1, "")
        assert message in outcome.err
    assert not home.reports.exists()
