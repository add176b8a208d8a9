"""The one place where commands are known. Parsing, completion, help and the reference page read it."""

import inspect
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

from cognival import commands
from cognival.parameters import Parameter, parameters_of

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Command:
    name: str
    """One word, or two: `run`, `config open`."""
    function: Callable[..., None]
    """Takes the `Context`, then the parameters."""
    aliases: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()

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


def command(name: str, *, aliases: Sequence[str] = (), examples: Sequence[str] = ()) -> Callable[[F], F]:
    """Declare a command. Its docstring is its help, and its signature gives its parameters."""

    def declare(function: F) -> F:
        _declared[name] = Command(name, function, tuple(aliases), tuple(examples))
        return function

    return declare


@cache
def all_commands() -> dict[str, Command]:
    """Every module of this package is imported here, so each keeps heavy imports inside its functions."""
    for module in pkgutil.iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}")
    return dict(sorted(_declared.items()))
