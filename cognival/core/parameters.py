"""Parameters, read from a function's signature, and the conversion of their values.

Commands, tasks and the library all declare a parameter as `name: Annotated[type, Help(...)] = default`.
A `**options: Unpack[Group]` or `**options: Annotated[Any, Group, ...]` adds the fields of those groups.
"""

import inspect
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import msgspec

from cognival.core.errors import CognivalError, unknown_name

TRUTH = {"true": True, "yes": True, "y": True, "1": True, "false": False, "no": False, "n": False, "0": False}
TYPE_NAMES = {int: "whole number", float: "number", bool: "True|False", Path: "path"}


@dataclass(frozen=True)
class Help:
    """What a user is told about a parameter, and the limits of its value."""

    text: str
    default: str | None = None
    """What happens when the parameter is left out, where the signature cannot say."""
    complete: str | None = None
    """The kind of name that the shell offers: embeddings, sources, features, configurations, paths ..."""
    aliases: tuple[str, ...] = ()
    minimum: float | None = None
    maximum: float | None = None


@dataclass(frozen=True)
class Parameter:
    """A parameter with its type, which converts the values given for it."""

    name: str
    kind: Any
    help: Help
    default: Any = None
    required: bool = False
    positional: bool = False

    @property
    def label(self) -> str:
        return self.name.replace("_", "-")

    @property
    def is_list(self) -> bool:
        return get_origin(self.kind) is list

    @property
    def item_kind(self) -> Any:
        """The type of a single value, inside any lists."""
        kind = self.kind
        while get_origin(kind) is list:
            (kind,) = get_args(kind)
        return kind

    def convert(self, value: Any) -> Any:
        """Convert typed text, nested lists of it, or a Python value to the declared type."""
        return None if value is None else self._convert(value, self.kind)

    def _convert(self, value: Any, kind: Any) -> Any:
        if get_origin(kind) is list:
            items = value if isinstance(value, list | tuple) else [value]
            if get_origin(get_args(kind)[0]) is Literal and "all" in items:
                return list(get_args(get_args(kind)[0]))
            return [self._convert(item, get_args(kind)[0]) for item in items]
        if get_origin(kind) is Literal:
            choices = {_spelling(choice): choice for choice in get_args(kind)}
            if _spelling(str(value)) not in choices:
                raise unknown_name(self.label, str(value), choices.values())
            return choices[_spelling(str(value))]
        if kind not in (str, *TYPE_NAMES):
            return value
        if self.help.complete == "paths" and hasattr(value, "shape"):
            raise CognivalError(f"{self.label} takes a path. Save the {type(value).__name__} to a file.")
        try:
            converted = _scalar(value, kind)
        except ValueError, KeyError, TypeError, RuntimeError:
            raise CognivalError(f"{self.label} takes {type_name(self.kind)}, not {value!r}.") from None
        if self.help.minimum is not None and converted < self.help.minimum:
            raise CognivalError(f"{self.label} must be at least {self.help.minimum:,}, not {value}.")
        if self.help.maximum is not None and converted > self.help.maximum:
            raise CognivalError(f"{self.label} must be at most {self.help.maximum:,}, not {value}.")
        return converted


def type_name(kind: Any) -> str:
    """Spell a type as help texts and messages do."""
    if get_origin(kind) is list:
        return f"[{type_name(get_args(kind)[0])}, ...]"
    if get_origin(kind) is Literal:
        return "|".join(get_args(kind))
    return TYPE_NAMES.get(kind, "text")


@cache
def parameters_of(function: Callable[..., Any]) -> dict[str, Parameter]:
    """List the parameters that carry a `Help`. Those before the `*` may be given without a name."""
    hints = get_type_hints(function.__init__ if inspect.isclass(function) else function, include_extras=True)
    found: dict[str, Parameter] = {}
    for name, declared in inspect.signature(function).parameters.items():
        if declared.kind is declared.VAR_KEYWORD:
            found |= options_of(hints[name])
        elif get_origin(hints.get(name)) is Annotated:
            required = declared.default is declared.empty
            found[name] = Parameter(
                name,
                *_unwrap(hints[name]),
                default=None if required else declared.default,
                required=required,
                positional=declared.kind is not declared.KEYWORD_ONLY,
            )
    return found


@cache
def options_of(group: Any) -> dict[str, Parameter]:
    """List the fields of a TypedDict or a struct, or of the groups that a `**options` annotation names."""
    if get_origin(group):
        members = (member for member in get_args(group) if member is not Any)
        return {name: parameter for member in members for name, parameter in options_of(member).items()}
    defaults = msgspec.structs.asdict(group()) if issubclass(group, msgspec.Struct) else {}
    hints = get_type_hints(group, include_extras=True)
    return {name: Parameter(name, *_unwrap(hint), default=defaults.get(name)) for name, hint in hints.items()}


def find_parameter(parameters: Mapping[str, Parameter], name: str) -> Parameter:
    """Find a parameter by its name or an alias, whatever the case, hyphens and underscores."""
    for parameter in parameters.values():
        if _spelling(name) in map(_spelling, (parameter.name, *parameter.help.aliases)):
            return parameter
    raise unknown_name("parameter", name, (parameter.label for parameter in parameters.values()))


def bind(parameters: Mapping[str, Parameter], given: Mapping[str, Any]) -> dict[str, Any]:
    """Check and convert values given by name, under any spelling. A `None` counts as left out."""
    bound = {}
    for name, value in given.items():
        parameter = find_parameter(parameters, name)
        if parameter.name in bound:
            raise CognivalError(f"{parameter.label} is given twice.")
        if value is not None:
            bound[parameter.name] = parameter.convert(value)
    for parameter in parameters.values():
        if parameter.required and parameter.name not in bound:
            raise CognivalError(f"{parameter.label}= is needed. {parameter.help.text}")
    return bound


def checked_options(options: Mapping[str, Any], group: Any) -> Any:
    """Check and convert a Python caller's options, as the shell does those that are typed."""
    return bind(options_of(group), options)


def pick(options: Mapping[str, Any], group: Any) -> Any:
    """Keep the options that belong to one group."""
    return {name: value for name, value in options.items() if name in options_of(group)}


def _unwrap(hint: Any) -> tuple[Any, Help]:
    kind, description = get_args(hint)
    if get_origin(kind) in (Union, UnionType):
        (kind,) = (member for member in get_args(kind) if member is not NoneType)
    return kind, description


def _spelling(name: str) -> str:
    return name.lower().replace("_", "-")


def _scalar(value: Any, kind: type) -> Any:
    if isinstance(value, list | tuple | dict):
        raise TypeError
    text = os.fspath(value) if isinstance(value, os.PathLike) else str(value)
    if "\0" in text:
        raise ValueError
    if kind is bool:
        return TRUTH[text.lower()]
    if kind is Path:
        return Path(text).expanduser()
    if kind is str:
        return text
    number = float(text)
    if not math.isfinite(number) or (kind is int and not number.is_integer()):
        raise ValueError
    return kind(number)
