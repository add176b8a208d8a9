"""The score card and the leaderboard, as text for a terminal of 80 columns."""

import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from functools import partial

from cognival.core.suite_scores import OVERALL, UNSUITED
from cognival.report.cells import cut, printable
from cognival.results.board import Board, Place
from cognival.results.wording import joined

WIDTH = 80
MOST_COLUMNS = 5
OWNER = re.compile(r"hf:(?:[^+]*/)?")
LEGEND = "Scaled: 0 is controls or chance, 1 is people or perfect. (1-3) are tied ranks."
MOST_NAMED = 3


def score_card(board: Board, model: str) -> str:
    """Lay out one model's scores, with its rank among all known models."""
    rows = [["", "metric", "score", "95% interval", "controls", "people", "rank"]]
    problems = {}
    for title, places in board.places.items():
        place = places[model]
        if title == OVERALL and len(board.suite.slots) == 1:
            continue
        name = cut(f"  {title}" if place.benchmark else title, 19)
        if place.score is None:
            problems[len(rows)] = UNSUITED if str(place.problem).startswith(UNSUITED) else str(place.problem)
            rows.append([name, *[""] * 6])
            continue
        digits = 1 if max(abs(place.score), abs(place.controls or 0)) >= 10 else 3
        score, low, high, controls, people = (
            "-" if value is None else f"{value:z.{digits}f}"
            for value in (place.score, place.score_low, place.score_high, place.controls, place.people)
        )
        rank = f"{place.rank}/{place.ranked}{_ties(place)}" if place.rank else f"has {place.coverage:.0%}"
        rows.append([name, cut(place.metric or "", 9), score, f"{low} {high:>6}", controls, people, rank])
    lines = _aligned(rows, "<<>>>><")
    for row, problem in problems.items():
        start = lines[row].ljust(lines[0].index("metric"))
        lines[row] = start + textwrap.shorten(printable(problem), WIDTH - len(start), placeholder=" ...")
    suite, answer = f" on {cut(board.suite.title, 45)}", _filled(standing(board, model))
    return "\n".join([cut(model, WIDTH - len(suite)) + suite, *lines, LEGEND, answer])


def standing(board: Board, model: str) -> str:
    """Say in words where a model stands: over all or, if it lacks a benchmark, wherever it has a rank."""
    names, places = short_names(board.models), board.places[OVERALL]
    own, name = places[model], printable(names[model])
    if not own.rank:
        ranked = [place for title in headline_titles(board) if (place := board.places[title][model]).rank]
        ranks = joined([f"{rank_range(place)} of {place.ranked} in {place.title}" for place in ranked])
        return f"{name} lacks a benchmark, so it has no overall rank." + (f" It is {ranks}." if ranks else "")
    if own.ranked == 1:
        return f"{name} is the only model that has all these scores."
    apart = [each for each in board.models if places[each].rank and each not in (model, *own.tied_with)]
    relations = {
        "behind": [each for each in apart if (places[each].rank or 0) < own.rank],
        "ahead of": [each for each in apart if (places[each].rank or 0) > own.rank],
        "tied with": own.tied_with,
    }
    parts = [
        f"{relation} {joined([printable(names[each]) for each in others], MOST_NAMED)}"
        for relation, others in relations.items()
        if others
    ]
    return f"{name} ranks {own.rank} of {own.ranked} overall: {'; '.join(parts)}."


def _filled(text: str) -> str:
    return textwrap.fill(text, WIDTH, break_on_hyphens=False)


def leaderboard_text(board: Board) -> str:
    """Lay out a row for each model, with its scaled score and its rank over all and in each domain."""
    titles, names = headline_titles(board), short_names(board.models)
    tables = []
    for start in range(0, len(titles), MOST_COLUMNS):
        columns = [
            _column(title, [board.places[title][name] for name in board.models])
            for title in titles[start : start + MOST_COLUMNS]
        ]
        room = WIDTH - sum(len(column[0]) + 2 for column in columns)
        first = ["model"]
        first += [cut(names[name], max(room, 16)) for name in board.models]
        rows = [list(row) for row in zip(first, *columns, strict=True)]
        tables.append("\n".join(_aligned(rows, "<" * len(rows[0]))))
    legend = (
        "Scores run from 0 (controls or chance) to 1 (people, or else a perfect score). Beside each "
        "is its rank, or the ranks that cannot be told from it. A model with a dash lacks a benchmark there, "
        "and is not ranked."
    )
    best = board.models[0]
    answer = standing(board, best) if board.places[OVERALL][best].rank else "No model has all these scores."
    return cut(board.suite.title, WIDTH) + "\n" + "\n\n".join([*tables, _filled(legend), _filled(answer)])


def headline_titles(board: Board) -> list[str]:
    """Choose what a leaderboard shows: the whole and its domains or, of a single domain, its benchmarks."""
    slots, whole = board.suite.slots, board.suite.whole_domains
    if len({slot.domain for slot in slots}) > 1:
        return [OVERALL, *dict.fromkeys(slot.domain if slot.domain in whole else slot.name for slot in slots)]
    return [*([OVERALL] if len(slots) > 1 else []), *(slot.name for slot in slots)]


def short_names(models: Sequence[str]) -> dict[str, str]:
    """Drop each model's owner or folders, but for as many as tell it from the others."""
    short: dict[str, str] = {}
    for kept in range(1, max(name.count("/") for name in models) + 2):
        tried = {name: OWNER.sub(partial(_last_folders, kept), name) for name in models}
        uses = Counter(tried.values())
        short = {name: own for name, own in tried.items() if uses[own] == 1} | short
    return {name: short.get(name) or name for name in models}


def _last_folders(kept: int, owner: re.Match[str]) -> str:
    return "/".join(owner[0].removeprefix("hf:").split("/")[-kept:])


def rank_range(place: Place) -> str:
    """Write the ranks that a place cannot be told from, as in `2` or `1-3`."""
    if place.rank_best == place.rank_worst:
        return str(place.rank or "")
    return f"{place.rank_best}-{place.rank_worst}"


def _ties(place: Place) -> str:
    return f" ({rank_range(place)})" if place.rank_best != place.rank_worst else ""


def _column(title: str, places: Sequence[Place]) -> list[str]:
    scores = [f"{p.scaled:z.3f}" if p.rank and p.scaled is not None else "-" for p in places]
    width = max(map(len, scores))
    cells = [cut(title, 17), *(f"{s:>{width}} {rank_range(p)}" for s, p in zip(scores, places, strict=True))]
    return [cell.ljust(max(map(len, cells))) for cell in cells]


def _aligned(rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    gap = "  " if sum(widths) + 2 * (len(widths) - 1) <= WIDTH else " "
    cells = (zip(row, sides, widths, strict=True) for row in rows)
    return [gap.join(f"{cell:{side}{width}}" for cell, side, width in row).rstrip() for row in cells]
