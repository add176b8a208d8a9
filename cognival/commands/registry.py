"""The one place where commands are known. Parsing, completion, help and the reference page read it."""

import inspect
import pkgutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache
from importlib import import_module
from typing import Any

from cognival import commands
from cognival.core.errors import CognivalError, unknown_name
from cognival.core.grouping import by_key
from cognival.core.parameters import Parameter, parameters_of

FIRST = (
    *("demo", "evaluate", "benchmark", "leaderboard", "results", "compare", "report", "import embeddings"),
    *("import cognitive-sources", "config open", "config experiment", "run", "list tasks"),
)
"""Within their groups, these commands come first. The others follow by name."""


class Group(Enum):
    """A group is what a user wants to do. `help` lists the commands under these headings, in this order."""

    START = "Start here"
    SCORE = "Score models"
    READ = "Read the results"
    DATA = "Bring in models and data"
    STUDY = "Set up a study and run it"
    TASKS = "Run a behavioural task"
    SHELL = "Use the shell"


@dataclass(frozen=True)
class Command:
    """A command is a function, with the names that call it and its examples."""

    name: str
    """One word, or two: `run`, `config open`."""
    function: Callable[..., None]
    """Takes the `Context`, then the parameters."""
    aliases: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()
    group: Group = Group.SCORE

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or ""

    @property
    def summary(self) -> str:
        return self.description.partition("\n")[0]

    @property
    def parameters(self) -> dict[str, Parameter]:
        return parameters_of(self.function)


_declared: dict[str, Command] = {}


def register(declared: Command) -> None:
    _declared[declared.name] = declared


def command[F: Callable[..., Any]](
    name: str, *, group: Group = Group.SCORE, aliases: Sequence[str] = (), examples: Sequence[str] = ()
) -> Callable[[F], F]:
    """Declare a command. Its docstring is its help, and its signature gives its parameters."""

    def declare(function: F) -> F:
        register(Command(name, function, tuple(aliases), tuple(examples), group))
        return function

    return declare


@cache
def all_commands() -> dict[str, Command]:
    """Import every module of this package, and return the commands. So modules import nothing heavy."""
    for module in pkgutil.iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}")
    return dict(sorted(_declared.items()))


def by_group(chosen: Iterable[Command]) -> dict[Group, list[Command]]:
    """Sort commands into their groups, with those that a new user needs first at the top."""
    places = {name: place for place, name in enumerate(FIRST)}
    ordered = sorted(chosen, key=lambda known: places.get(known.name, len(places)))
    groups = by_key(ordered, lambda known: known.group)
    return {group: groups[group] for group in Group if group in groups}


def spellings() -> dict[str, Command]:
    """Return each command under its name and under each alias."""
    return {name: known for known in all_commands().values() for name in (known.name, *known.aliases)}


def subcommands(group: str) -> list[Command]:
    return [known for name, known in all_commands().items() if name.startswith(f"{group.lower()} ")]


def find_command(words: Sequence[str]) -> tuple[Command, int]:
    """Return the command that the words begin with, and how many of them name it."""
    known = spellings()
    typed = [word.lower().replace("_", "-") for word in words[:2]]
    for length in range(len(typed), 0, -1):
        if found := known.get(" ".join(typed[:length])):
            return found, length
    group = [member.name for member in subcommands(typed[0])]
    if not group:
        first_words = {name.split()[0] for name in known}
        raise unknown_name("command", words[0], first_words, "`help` lists the commands.")
    choices = [name.split()[1] for name in group]
    if len(typed) == 1:
        raise CognivalError(f"`{typed[0]}` needs one of: {', '.join(choices)}.")
    raise unknown_name(f"`{typed[0]}` command", words[1], choices)
