"""This module reads minimal pairs, from BLiMP's lines of JSON or from a table, and people's agreement."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cognival.core import progress
from cognival.core.errors import CognivalError, listed
from cognival.core.grouping import by_key
from cognival.core.names import counted, plain_name
from cognival.evaluations.cells import without_na
from cognival.evaluations.grammar.sentence_task import files_in, words_of
from cognival.io.delimited import NUMBER, spelling
from cognival.io.json_files import TABLE_ENDINGS, load_json_objects
from cognival.io.numerals import TRUTH
from cognival.io.tables import read_table

GOOD = ("sentence_good", "good_sentence", "good", "grammatical", "acceptable", "sen")
BAD = ("sentence_bad", "bad_sentence", "bad", "ungrammatical", "unacceptable", "wrong_sen")
PARADIGM = ("UID", "paradigm")
JSON_ENDINGS = (".jsonl", ".ndjson", ".json")
AGREEMENT_FILE = "human_validation_summary.csv"
BLIMP_SUMMARIES = (AGREEMENT_FILE, "models_summary.jsonl")
JUDGEMENT = re.compile(r"[*?#]{1,2} ?(?=[^*?#])")
"""How linguists mark a sentence as bad."""


class NoPairs(CognivalError):
    """A file has no columns of good and bad sentences."""


@dataclass(frozen=True)
class Paradigm:
    """A paradigm is a set of minimal pairs that test one contrast."""

    name: str
    pairs: list[tuple[str, str]]
    """Each good sentence, and its bad one."""
    path: Path
    uid: str = ""
    """What the rows of its file call it."""


def read_paradigms(paths: Sequence[Path], columns: Sequence[str] | None, first: int | None) -> list[Paradigm]:
    """Read files and folders into paradigms, in order of name. Each keeps its `first` pairs."""
    if columns and (len(columns) != 2 or columns[0] == columns[1]):
        raise CognivalError("columns= takes two names: the good sentences' column, then the bad ones'.")
    found = [
        each for path in paths for each in (_read_folder if path.is_dir() else _read_file)(path, columns)
    ]
    paradigms = []
    for name, namesakes in by_key(found, lambda paradigm: paradigm.name).items():
        distinct = list({tuple(each.pairs): each for each in reversed(namesakes)}.values())
        if len(distinct) < len(namesakes):
            progress.remark(f"Several files hold the same pairs of {name}, which count once.")
        for each in distinct:
            own = name if len(distinct) == 1 else f"{name} ({each.path})"
            paradigms.append(replace(each, name=own, pairs=each.pairs[:first]))
    return sorted(paradigms, key=lambda paradigm: paradigm.name)


def _read_folder(folder: Path, columns: Sequence[str] | None) -> list[Paradigm]:
    """Read each file of pairs in a folder, and name the files that hold something else."""
    paradigms, others = [], {}
    for path in files_in(folder, JSON_ENDINGS + TABLE_ENDINGS):
        try:
            if plain_name(path) not in BLIMP_SUMMARIES:
                paradigms += _read_file(path, columns)
        except CognivalError as refusal:
            # A text file that is no table is a note. Any other file that cannot be read is damaged.
            if not (isinstance(refusal, NoPairs) or path.suffix.lower() == ".txt"):
                raise
            others[path.name] = refusal
    if not paradigms:
        raise next(iter(others.values()), CognivalError(f"{folder} holds no file of minimal pairs."))
    if others:
        progress.remark(
            f"Left out {listed(list(others))}, in which no table of good and bad sentences was found.",
            warning=True,
        )
    return paradigms


def _read_file(path: Path, columns: Sequence[str] | None) -> list[Paradigm]:
    """Read a file as one paradigm, named after it, unless a column divides it into several."""
    choices = [columns[:1], columns[1:]] if columns else [GOOD, BAD]
    names, cells = _columns(path, [*choices[0], *choices[1]])
    by_spelling = {spelling(name): name for name in names}
    good, bad, uid = (
        next((by_spelling[spelling(name)] for name in own if spelling(name) in by_spelling), None)
        for own in (*choices, PARADIGM)
    )
    if not (good and bad):
        raise NoPairs(
            f"{path} has no columns {choices[0][0]} and {choices[1][0]}, but {listed(names) or 'none'}. "
            "Name those of the good and the bad sentences, as columns=[GOOD,BAD]."
        )
    goods, bads, uids = (
        [" ".join(words_of(cell)) for cell in without_na(cells(name))] if name else []
        for name in (good, bad, uid)
    )
    if any(goods) and all(NUMBER.fullmatch(cell) or cell.lower() in TRUTH for cell in goods if cell):
        raise NoPairs(f"{path}: {good} holds no sentences. Name their columns, as columns=[GOOD,BAD].")
    bads = _unmarked(path, goods, bads)
    rows = [row for row in zip(uids or [""] * len(goods), goods, bads, strict=True) if all(row[1:])]
    if not rows:
        raise CognivalError(f"{path} has no row with both a good and a bad sentence.")
    if lacking := len(goods) - len(rows):
        progress.remark(
            f"Left out {counted(lacking, 'row')} of {path.name} without both sentences.", warning=True
        )
    by_uid, stem = by_key(rows, lambda row: row[0].casefold()), Path(plain_name(path)).stem
    if "" in by_uid and len(by_uid) > 1 and all(len(some) == 1 for own, some in by_uid.items() if own):
        raise CognivalError(
            f"{path} gives each {uid} in one row only, as merged cells do. Write it in every row."
        )
    return [
        Paradigm(some[0][0] if own and len(by_uid) > 1 else stem, [row[1:] for row in some], path, some[0][0])
        for own, some in by_uid.items()
    ]


def _unmarked(path: Path, goods: list[str], bads: list[str]) -> list[str]:
    """Take the asterisk off bad sentences, since it alone would make them unlikely."""
    plain = [
        bad[mark.end() :] if (mark := JUDGEMENT.match(bad)) and good[:1] != bad[0] else bad
        for good, bad in zip(goods, bads, strict=True)
    ]
    if marked := sum(map(str.__ne__, plain, bads, strict=True)):
        progress.remark(f"Took the mark *, ? or # off {counted(marked, 'bad sentence')} of {path.name}.")
    return plain


def _columns(path: Path, expected: Sequence[str]) -> tuple[list[str], Callable[[str], list[str]]]:
    """Return the names of a file's columns, and what reads one of them as text."""
    if not plain_name(path).lower().endswith(JSON_ENDINGS):
        table = read_table(path, expect=expected)
        return table.columns, table.text
    objects = load_json_objects(path)

    def cells(name: str) -> list[str]:
        values = [each.get(name) for each in objects]
        if any(isinstance(value, list | dict) for value in values):
            raise CognivalError(f"{path}: the field {name} must hold text.")
        return ["" if value is None or value != value else str(value) for value in values]

    return list(dict.fromkeys(name for each in objects for name in each)), cells


def read_agreement(path: Path) -> dict[str, float]:
    """Read, by paradigm, the share of people's choices that were for the good sentence."""
    table = read_table(path)
    names = table.text(table.column("Condition", *PARADIGM))
    shares = table.numbers(table.column("total_mean", "agreement"))
    if len(outside := np.flatnonzero((shares < 0) | (shares > 1))):
        raise CognivalError(f"{table.where(outside[0])}: people's agreement must be a share from 0 to 1.")
    if len(set(names)) < len(names):
        raise CognivalError(f"{path} must have one row for each paradigm, and has some twice.")
    return {name: share for name, share in zip(names, shares.tolist(), strict=True) if not np.isnan(share)}
