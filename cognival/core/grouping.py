"""Sorting things into groups, in the order in which they come."""

from collections import defaultdict
from collections.abc import Callable, Iterable


def by_key[T, Key](things: Iterable[T], key: Callable[[T], Key]) -> dict[Key, list[T]]:
    groups = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return dict(groups)


def grouped[T](things: Iterable[T], key: Callable[[T], object]) -> list[list[T]]:
    return list(by_key(things, key).values())
