"""Places each row in its sentence or text, alike for all participants and any order of rows."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, chain, combinations, pairwise, repeat
from typing import NamedTuple

import numpy as np

from cognival.core.errors import CognivalError
from cognival.core.grouping import by_key
from cognival.core.stimuli import strip_punctuation, word_type
from cognival.io.contents import number_distinct
from cognival.sources.rows import TableRows

CLOSING = ")]}”»%,;:.!?"
OPENING = "([{“«"
UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff\uff01-\uff9f\U00020000-\U0003ffff]"
)
"""Thai, Lao, Khmer, kana and Chinese characters, with their punctuation."""


class Slot(NamedTuple):
    """A slot is what a row says about its place. All participants' rows for one token make one slot."""

    group: str
    text: str
    position: int
    word: str


class Token(NamedTuple):
    """A token is a stretch of a text, with its place among that text's words."""

    start: int
    end: int
    position: int
    text: str


@dataclass(frozen=True)
class Placed:
    """These are the distinct tokens in reading order. `spans` has text, start, end and position for each."""

    texts: list[str]
    spans: np.ndarray
    words: list[str]
    groups: list[str]
    items: list[str]


Where = Callable[[Slot], str]


def place_rows(tables: list[TableRows], counts: Counter[str]) -> tuple[Placed, list[np.ndarray]]:
    """Find the tokens, and for each table the number of each row's token, or -1 for bare punctuation."""
    slot_of_row, distinct = number_distinct(chain.from_iterable(map(_slot_fields, tables)))
    slots = [Slot(*fields) for fields in distinct]

    def where(slot: Slot) -> str:
        row = int((slot_of_row == slots.index(slot)).argmax())
        for rows in tables:
            if row < len(rows.words):
                break
            row -= len(rows.words)
        return rows.where(row)

    if tables[0].texts:
        tokens = _find_in_texts(slots, where)
    else:
        tokens = _rebuild_texts(
            slots, Counter(dict(zip(slots, np.bincount(slot_of_row), strict=True))), where, counts
        )
        if all(rows.conditions for rows in tables):
            conditions = chain.from_iterable(rows.conditions or () for rows in tables)
            _refuse_conditions(slots, set(zip(slot_of_row.tolist(), conditions, strict=True)), tokens, where)
    placed, number_of = _in_reading_order(tokens, counts)
    numbers = np.array([number_of.get(slot, -1) for slot in slots])[slot_of_row]
    counts["rows of bare punctuation kept only as text"] += int((numbers < 0).sum())
    return placed, np.split(numbers, np.cumsum([len(rows.words) for rows in tables])[:-1])


def _slot_fields(rows: TableRows) -> Iterable[tuple[str, str, int, str]]:
    positions = rows.positions or _positions_by_order(rows)
    return zip(rows.groups or repeat(""), rows.texts or repeat(""), positions, rows.words, strict=False)


def _split(text: str) -> list[Token]:
    return [Token(*found.span(), place, text) for place, found in enumerate(re.finditer(r"\S+", text))]


def _find_in_texts(slots: list[Slot], where: Where) -> dict[Slot, Token]:
    """Find each slot in its text. Positions count words from 0 or from 1, whichever agrees."""
    split = cache(_split)

    def find(slot: Slot, first: int) -> Token | None:
        tokens = split(slot.text)
        if not 0 <= slot.position - first < len(tokens):
            return None
        token = tokens[slot.position - first]
        shown = slot.text[token.start : token.end]
        if word_type(shown) != word_type(slot.word):
            return None
        word = slot.word if slot.word in shown else strip_punctuation(shown)
        start = token.start + shown.index(word)
        return token._replace(start=start, end=start + len(word))

    attempts = []
    for first in (0, 1):
        found = {slot: token for slot in slots if (token := find(slot, first))}
        if len(found) == len(slots):
            return found
        attempts.append((len(found), first, next(slot for slot in slots if slot not in found)))
    if spelled := _spell_out(slots):
        return spelled
    _, first, slot = max(attempts)
    tokens = slot.text.split()
    place = slot.position - first
    there = f"has '{tokens[place]}'" if 0 <= place < len(tokens) else "has no word"
    raise CognivalError(
        f"{where(slot)}: the word is '{slot.word}', but its text {there} at position {slot.position}, "
        f"counting from {first} as fits most rows. Are the rows shifted against their text? "
        f"It begins: {slot.text[:80]}"
    )


def _spell_out(slots: list[Slot]) -> dict[Slot, Token] | None:
    """Place words that, in their order, make up each whole text. Positions may then count anything.

    This covers punctuation in rows of its own, scripts without spaces, and counts that run through a story.
    """
    tokens = {}
    for (_, text), members in by_key(sorted(slots), lambda slot: (slot.group, slot.text)).items():
        end = 0
        for place, slot in enumerate(members):
            start = text.find(slot.word, end)
            if start < 0 or text[end:start].strip():
                return None
            end = start + len(slot.word)
            tokens[slot] = Token(start, end, place, text)
        if text[end:].strip():
            return None
    return tokens


def _positions_by_order(rows: TableRows) -> list[int]:
    """Work out positions where no column has them. The rows' order places a repeated word."""
    keys = list(
        zip(rows.participants or repeat(""), rows.groups or repeat(""), rows.texts or [], strict=False)
    )
    positions = [0] * len(keys)
    for (_, _, text), members in by_key(range(len(keys)), keys.__getitem__).items():
        shown = [word_type(word) for word in text.split()]
        words = [word_type(rows.words[row]) for row in members]
        readings = len(words) // max(len(shown), 1)
        if words == shown * readings:  # The whole text, for one reader after the other.
            for count, row in enumerate(members):
                positions[row] = count % len(shown)
            continue
        places = by_key(range(len(shown)), shown.__getitem__)
        # The earliest and the latest way to fit the rows into the text agree where only one is possible.
        ahead, behind = iter(enumerate(shown)), iter(list(enumerate(shown))[::-1])
        earliest = [next((place for place, there in ahead if there == word), None) for word in words]
        latest = [next((place for place, there in behind if there == word), None) for word in words[::-1]][
            ::-1
        ]
        for row, word, early, late in zip(members, words, earliest, latest, strict=True):
            if word not in places:
                raise CognivalError(
                    f"{rows.where(row)}: '{rows.words[row]}' is not a word of its text: {text[:80]}"
                )
            if len(places[word]) == 1:
                positions[row] = places[word][0]
            elif early is not None and early == late and None not in earliest:
                positions[row] = early
            else:
                raise CognivalError(
                    f"{rows.where(row)}: its text has '{rows.words[row]}' more than once, "
                    "and the order of the rows does not say which is meant. Add position-column=."
                )
    return positions


def _rebuild_texts(
    slots: list[Slot], sizes: Counter[Slot], where: Where, counts: Counter[str]
) -> dict[Slot, Token]:
    """Rebuild each group's text. Punctuation that shares a word's position is text but no token."""
    groups = {
        group: list(by_key(members, lambda slot: slot.position).values())
        for group, members in by_key(sorted(slots), lambda slot: slot.group).items()
    }

    def shares(place: list[Slot]) -> bool:
        return len({_is_mark(slot.word) for slot in place}) == 2

    marks_share = any(shares(place) for places in groups.values() for place in places)
    # A mark has the position of the word before it or of the word after it. Full stops show which.
    last = [places[-1] for places in groups.values() if any(_is_mark(slot.word) for slot in places[-1])]
    marks_follow = 2 * sum(map(shares, last)) >= len(last)
    tokens: dict[Slot, Token] = {}
    for places in groups.values():
        counts["positions that no row has, so the rebuilt texts lack their words"] += (
            places[-1][0].position - places[0][0].position + 1 - len(places)
        )
        pieces: list[tuple[str, list[Slot]]] = []
        for place in places:
            marks = {slot.word for slot in place if marks_share and _is_mark(slot.word)}
            signs = sorted(marks, key=lambda mark: ((CLOSING + OPENING).find(mark[0]), mark))
            pieces += [(mark, []) for mark in signs if not marks_follow or mark[0] in OPENING]
            if words := [slot for slot in place if slot.word not in marks]:
                pieces.append((usual := _agreed(words, sizes, where), words))
                counts["rows averaged with others that differ in case or punctuation"] += sum(
                    int(sizes[slot]) for slot in words if slot.word != usual
                )
            pieces += [(mark, []) for mark in signs if marks_follow and mark[0] not in OPENING]
        tokens |= _written(pieces)
    return tokens


def _refuse_conditions(
    slots: list[Slot], seen: set[tuple[int, str]], tokens: dict[Slot, Token], where: Where
) -> None:
    """Stop if a token is spelt one way in each condition, as where a comma is what the study varies.

    `seen` pairs the numbers of the slots with the conditions that they have rows in.
    """
    spellings: dict[tuple[str, int], dict[Slot, set[str]]] = defaultdict(lambda: defaultdict(set))
    for number, condition in sorted(seen):
        if (slot := slots[number]) in tokens:
            spellings[slot.group, slot.position][slot].add(condition)
    for conditions in spellings.values():
        for one, other in combinations(conditions, 2):
            if conditions[one].isdisjoint(conditions[other]):
                raise CognivalError(
                    f"{where(one)} has '{one.word}' in the condition {min(conditions[one])}, but "
                    f"{where(other)} has '{other.word}' in {min(conditions[other])}, at position "
                    f"{one.position} of group {one.group}. These are two texts: add text-column=, or the "
                    "column of conditions to group-column=, or choose one with where=."
                )


def _is_mark(word: str) -> bool:
    return not any(map(str.isalnum, word))


def _written(pieces: list[tuple[str, list[Slot]]]) -> dict[Slot, Token]:
    """Join words and marks into a text."""
    unspaced = 2 * sum(bool(UNSPACED.search(piece)) for piece, _ in pieces) > len(pieces)
    spaced = [pieces[0][0]] + [
        piece if _joins(before, piece, unspaced) else f" {piece}"
        for (before, _), (piece, _) in pairwise(pieces)
    ]
    text = "".join(spaced)
    ends = accumulate(map(len, spaced))
    words = [
        (end - len(piece), end, slots) for (piece, slots), end in zip(pieces, ends, strict=True) if slots
    ]
    return {
        slot: Token(start, end, place, text)
        for place, (start, end, slots) in enumerate(words)
        for slot in slots
    }


def _joins(before: str, piece: str, unspaced: bool) -> bool:
    """Say whether no space is written here: inside brackets, before a comma, or in an `unspaced` script."""
    if unspaced and not (before[-1] + piece[0]).isascii():
        return True
    return before in ("(", "[", "{") or not piece.strip(CLOSING)


def _agreed(slots: list[Slot], sizes: Counter[Slot], where: Where) -> str:
    """Choose a token's commonest spelling. Rows may differ in case and punctuation, but not in the word."""
    usual = max(slots, key=sizes.__getitem__)
    for slot in slots:
        if slot is not usual and word_type(slot.word) != word_type(usual.word):
            raise CognivalError(
                f"{where(slot)} has '{slot.word}' at position {slot.position} of group {slot.group}, but "
                f"{where(usual)} has '{usual.word}'. "
                "Are rows shifted, or does group-column= not identify a text?"
            )
    return usual.word


def _in_reading_order(tokens: dict[Slot, Token], counts: Counter[str]) -> tuple[Placed, dict[Slot, int]]:
    """Order the tokens. Groups with the same text become one, so none is trained and tested on."""
    texts_of: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for slot in sorted(tokens, key=lambda slot: (slot.position, slot.text)):
        texts_of[slot.group, "" if slot.group else slot.text][tokens[slot].text] = None
    label_of: dict[frozenset[str], str] = {}
    group_of: dict[tuple[str, str], str] = {}
    units: dict[tuple[str, str], int] = {}
    for key in sorted(texts_of, key=lambda key: (natural_order(key[0]), key[1])):
        group = group_of[key] = label_of.setdefault(
            frozenset(texts_of[key]), key[0] or str(len(label_of) + 1)
        )
        for text in texts_of[key]:
            units.setdefault((group, text), len(units))
    counts["groups merged with another that has the same text"] += len(group_of) - len(label_of)

    # Rows that differ only in the punctuation around a word are one token, at its widest.
    key_of = {
        slot: (units[group_of[slot.group, "" if slot.group else slot.text], token.text], token.position)
        for slot, token in tokens.items()
    }
    widest = {
        key_of[slot]: token
        for slot, token in sorted(
            tokens.items(), key=lambda pair: (pair[1].end - pair[1].start, pair[1].start)
        )
    }
    numbers = {key: number for number, key in enumerate(sorted(widest))}
    groups = [group for group, _ in units]
    sizes = Counter(groups)
    names = [group if sizes[group] == 1 else f"{group}/{unit}" for unit, group in enumerate(groups)]
    placed = Placed(
        texts=[text for _, text in units],
        spans=np.array([(key[0], *widest[key][:3]) for key in numbers]),
        words=[widest[key].text[widest[key].start : widest[key].end] for key in numbers],
        groups=[groups[unit] for unit, _ in numbers],
        items=[f"{names[unit]}:{position}" for unit, position in numbers],
    )
    return placed, {slot: numbers[key] for slot, key in key_of.items()}


def natural_order(label: str) -> list[tuple[int, str]]:
    """Make a key that sorts 2 before 10."""
    return [(len(part) if part.isdecimal() else 0, part) for part in re.split(r"(\d+)", label)]
