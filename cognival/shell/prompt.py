"""The interactive prompt."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.completion import CompleteEvent, get_common_complete_suffix
from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.lexers import Lexer

from cognival import __version__
from cognival.commands.context import Context
from cognival.commands.help import WELCOME
from cognival.commands.output import printable
from cognival.core.errors import CognivalError
from cognival.core.names import counted
from cognival.home.configs import REFERENCE, load_config
from cognival.home.directory import Home
from cognival.shell.completion import ExpectationCompleter
from cognival.shell.execution import execute
from cognival.shell.expectation import expect
from cognival.shell.grammar import parse_line
from cognival.shell.style import STYLE


def run_prompt(context: Context, welcome: bool) -> int:
    context.at_prompt = True
    if welcome:
        first_start = not context.home.history.exists()
        print(WELCOME if first_start else f"cognival {__version__}. `help` lists the commands.", end="\n\n")
    home, session = context.home, _session(context)
    while True:
        if context.home != home:
            home, session = context.home, _session(context)
        try:
            text = session.prompt(bottom_toolbar=printable(status(context)))
            # Pasted text may hold several commands.
            for line in text.splitlines():
                if execute(context, partial(parse_line, line)):
                    break
        except KeyboardInterrupt:
            continue
        except EOFError:
            return 0


def status(context: Context) -> str:
    """Write the text of the status bar."""
    try:
        name = context.opened
    except CognivalError, OSError:
        name = None
    if name is None:
        return " No configuration is open | config open NAME"
    if name == REFERENCE:
        return f" Configuration: {name} | read-only"
    try:
        config = load_config(context.home, name)
    except CognivalError, OSError:
        return f" Configuration: {name} | cannot be read; `config show` says why"
    return f" Configuration: {name} | {config.protocol} | {counted(len(config.experiments), 'experiment')}"


def _session(context: Context) -> PromptSession[str]:
    return PromptSession(
        [("class:prompt", "cognival> ")],
        history=_history(context.home),
        auto_suggest=AutoSuggestFromHistory(),
        completer=ExpectationCompleter(context, expect),
        complete_in_thread=True,
        key_bindings=_keys(),
        lexer=_Colours(),
        style=STYLE,
    )


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("tab")
    def complete(event: KeyPressEvent) -> None:
        # The standard binding loses a Tab that comes while the menu for the last letter is being made.
        buffer = event.current_buffer
        if buffer.complete_state and buffer.complete_state.current_completion:
            buffer.complete_next()
            return
        found = list(buffer.completer.get_completions(buffer.document, CompleteEvent()))
        if len(found) == 1:
            buffer.apply_completion(found[0])
        elif common := get_common_complete_suffix(buffer.document, found):
            buffer.insert_text(common)
        elif buffer.complete_state:
            buffer.complete_next()
        else:
            buffer.start_completion()

    return keys


def _history(home: Home) -> History:
    try:
        home.root.mkdir(parents=True, exist_ok=True)
        home.history.open("ab").close()
    except OSError:
        return InMemoryHistory()
    return _History(home.history)


class _History(FileHistory):
    """This history goes on where its file cannot be written."""

    def store_string(self, string: str) -> None:
        # On a full disk the shell must still take the command that frees some space.
        with suppress(OSError):
            super().store_string(string)


class _Colours(Lexer):
    """This lexer colours the command and the parameters' names."""

    PARTS = re.compile(r"(?P<command>^\s*\S+)|(?P<parameter>(?<=\s)[\w-]+=)|\S+|\s+")

    def lex_document(self, document: Document) -> Callable[[int], StyleAndTextTuples]:
        return lambda number: [
            (f"class:{part.lastgroup or 'value'}", part[0])
            for part in self.PARTS.finditer(document.lines[number])
        ]
