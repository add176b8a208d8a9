"""This module parses SyntaxGym's formulas, like `(6;%match%) < (6;%mismatch%)`. They never run as code."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cognival.core.errors import CognivalError
from cognival.evaluations.grammar.sentence_task import TIE

TOKEN = re.compile(
    r"\(\s*(?P<region>[0-9]{1,9}|\*)\s*;\s*%(?P<condition>[^%]+)%\s*\)|(?P<number>[0-9]+\.?[0-9]*|\.[0-9]+)|\S"
)
MOST_TOKENS = 120
"""This limit also keeps brackets from going deeper than Python's recursion."""
CLOSING = {"(": ")", "[": "]"}
OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "|": np.logical_or,
    "&": np.logical_and,
    "<": lambda left, right: left < right - TIE,
    ">": lambda left, right: left > right + TIE,
    "=": lambda left, right: np.isclose(left, right, rtol=1e-5, atol=1e-3),  # These are SyntaxGym's limits.
    "+": np.add,
    "-": np.subtract,
}
LOGICAL, COMPARING, ARITHMETIC = LEVELS = (("&", "|"), ("<", ">", "="), ("+", "-"))
"""The operators, the loosest first. As in SyntaxGym, those of one level are taken from left to right."""


class Region(NamedTuple):
    """A region is one numbered stretch of a condition's sentence. Without a number, it is all of it."""

    condition: str
    number: int | None


@dataclass(frozen=True)
class Operation:
    """An operation joins two formulas."""

    operator: str
    left: Formula
    right: Formula


Formula = Region | Operation | float


def parse_formula(text: str, where: object) -> Formula:
    """Parse a formula that is either true or false, or raise an error that starts with `where`."""
    tokens = list(TOKEN.finditer(text))
    try:
        if len(tokens) > MOST_TOKENS:
            raise ValueError(f"it has more than {MOST_TOKENS} parts")
        tokens.reverse()
        formula = _expression(tokens, 0)
        if tokens:
            raise ValueError(f"'{tokens[-1][0]}' is not expected at character {tokens[-1].start() + 1}")
        if not _is_truth(formula):
            raise ValueError("it compares nothing")
    except ValueError as error:
        raise CognivalError(f"{where}: the formula '{text[:200]}' cannot be read: {error}.") from None
    return formula


def _expression(tokens: list[re.Match[str]], level: int) -> Formula:
    """Take an expression whose operators are of this level or tighter from the end of the reversed tokens."""
    if level == len(LEVELS):
        return _operand(tokens)
    formula = _expression(tokens, level + 1)
    while tokens and tokens[-1][0] in LEVELS[level]:
        operator = tokens.pop()[0]
        formula = Operation(operator, formula, _expression(tokens, level + 1))
        if {_is_truth(formula.left), _is_truth(formula.right)} != {operator in LOGICAL}:
            raise ValueError(
                f"{operator} must stand between two {'comparisons' if operator in LOGICAL else 'values'}"
            )
    return formula


def _operand(tokens: list[re.Match[str]]) -> Formula:
    """Take a region, a number, or an expression in brackets."""
    if not tokens:
        raise ValueError("it ends too early")
    token = tokens.pop()
    if token["region"]:
        return Region(token["condition"], None if token["region"] == "*" else int(token["region"]))
    if token["number"]:
        return float(token["number"])
    if token[0] == "-" and tokens and tokens[-1]["number"]:
        return -float(tokens.pop()["number"])
    if token[0] not in CLOSING:
        raise ValueError(f"'{token[0]}' is not expected at character {token.start() + 1}")
    formula = _expression(tokens, 0)
    if not tokens or tokens.pop()[0] != CLOSING[token[0]]:
        raise ValueError(f"the bracket at character {token.start() + 1} is not closed")
    return formula


def _is_truth(formula: Formula) -> bool:
    return isinstance(formula, Operation) and formula.operator not in ARITHMETIC


def regions_in(formula: Formula) -> list[Region]:
    """List the regions that a formula names, in its order and with repeats."""
    if isinstance(formula, Operation):
        return regions_in(formula.left) + regions_in(formula.right)
    return [formula] if isinstance(formula, Region) else []


def value_of(formula: Formula, surprisals: Mapping[Region, np.ndarray]) -> Any:
    """Work a formula out for all items at once."""
    if isinstance(formula, Operation):
        return OPERATORS[formula.operator](
            value_of(formula.left, surprisals), value_of(formula.right, surprisals)
        )
    return surprisals[formula] if isinstance(formula, Region) else formula
