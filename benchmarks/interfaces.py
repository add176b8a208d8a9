"""Every feature through the shell, the command line and the library, on a small and a large input.

python -m benchmarks.interfaces [FEATURE ...] [--only small]

Each cell has the seconds that a person waits and, in brackets, the CPU seconds of all its processes.
"""

import argparse
import compileall
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pexpect

import cognival
from benchmarks import feature_inputs as inputs
from benchmarks.harness import COGNIVAL, keywords, print_header, print_row

PATIENCE = 600
SIZES = ("small", "large")
LEAVING_PROMPT, ENTERING_PROMPT = "\x1b[?2004l", "\x1b[?2004h"
"""The prompt switches bracketed paste on while it waits for a line."""
TIMED_CALL = """
import time, cognival
given, start = {given}, time.perf_counter()
print(cognival.{call})
print(time.perf_counter() - start)
"""


@dataclass
class Feature:
    """A feature is a command and its library call, with a maker of inputs and two sizes for it."""

    command: str
    call: str | None
    """The command's parameters are `given`. None where the library has no call for this alone."""
    write: Callable[..., list[str]]
    """Writes inputs into the working folder, and any stored runs into `home`. Returns the parameters."""
    unit: str
    small: tuple
    large: tuple


EVALUATE = "evaluate", "evaluate(**given)"
STORED = "load_results('evaluate')"
STORED_RUNS = inputs.stored_run, "words x measures", (300, 2), (2_500, 30)


def task(name):
    """Give a task's command and its library call."""
    return f"task {name}", f"task('{name}', **given)"


FEATURES = {
    "gain": Feature(*EVALUATE, inputs.words, "words x inputs x measures", (700, 24, 1), (9_000, 96, 2)),
    "reading-times": Feature(*EVALUATE, inputs.reading_times, "words", (400,), (5_000,)),
    "extract": Feature("extract", "extract(**given)", inputs.predictors, "words", (300,), (3_000,)),
    "checkpoints": Feature(*EVALUATE, inputs.checkpoints, "checkpoints x words", (2, 400), (6, 1_200)),
    "participants": Feature(*EVALUATE, inputs.readers, "words x readers", (500, 4), (1_400, 11)),
    "epochs": Feature(*EVALUATE, inputs.epochs, "epochs x channels x times", (150, 8, 20), (900, 48, 120)),
    "time-series": Feature(
        *EVALUATE, inputs.scan, "volumes x inputs x voxels", (200, 40, 300), (1_100, 160, 9_000)
    ),
    "voxels": Feature(
        *EVALUATE, inputs.voxels, "words x inputs x voxels", (120, 20, 1_100), (450, 90, 16_000)
    ),
    "benchmark": Feature(
        "benchmark", "benchmark(**given)", inputs.suite, "GloVe on", ("simlex-999",), ("the suite",)
    ),
    "minimal-pairs": Feature(*task("minimal-pairs"), inputs.minimal_pairs, "pairs a paradigm", (2,), (30,)),
    "syntaxgym": Feature(*task("syntaxgym"), inputs.syntaxgym, "suites", (1,), (20,)),
    "garden-paths": Feature(
        *task("garden-paths"), inputs.garden_paths, "SAP with", ("tiny",), ("distilgpt2",)
    ),
    "similarity": Feature(*task("similarity"), inputs.rated_pairs, "pairs", (300,), (120_000,)),
    "responses": Feature(*task("responses"), inputs.responses, "items", (60,), (40_000,)),
    "forced-choice": Feature(*task("forced-choice"), inputs.captions, "items a partition", (4,), (50,)),
    "substitution": Feature(*task("substitution"), inputs.substitutes, "targets", (15,), (370,)),
    "objects-game": Feature(*task("objects-game"), inputs.line_ups, "line-ups", (600,), (12_000,)),
    "import-vectors": Feature(
        "import embeddings",
        "load_model(given['path'])",
        inputs.vectors,
        "words x dimensions",
        (3_000, 40),
        (150_000, 120),
    ),
    "import-source": Feature(
        "import cognitive-sources", None, inputs.table, "rows x columns", (2_000, 6), (350_000, 35)
    ),
    "results": Feature("results", STORED, *STORED_RUNS),
    "results-words": Feature("results level=words", f"{STORED}.to_frame('words')", *STORED_RUNS),
    "compare": Feature("compare", f"{STORED}.compare()", *STORED_RUNS),
    "report": Feature("report", f"{STORED}.report()", *STORED_RUNS),
    "leaderboard": Feature(
        "leaderboard", "leaderboard(**given)", inputs.scored_models, "models", (1,), (60,)
    ),
}


def in_shell(feature, parameters, environment):
    """Time the real prompt, from Enter to the next prompt."""
    terminal = {"TERM": "xterm", "PAGER": "cat", "MANPAGER": "cat", "PROMPT_TOOLKIT_NO_CPR": "1"}
    options = {"env": environment | terminal, "dimensions": (40, 120), "timeout": PATIENCE, "maxread": 2**16}
    with pexpect.spawn(COGNIVAL, ["--no-welcome"], **options) as shell:
        shell.delaybeforesend = shell.delayafterread = None
        shell.expect_exact("cognival>")
        shell.send(" ".join([feature.command, *parameters]))
        with suppress(pexpect.TIMEOUT):  # The line is drawn before a person presses Enter.
            while True:
                shell.read_nonblocking(2**16, timeout=0.1)
        start = time.perf_counter()
        shell.send("\r")
        shell.expect_exact(LEAVING_PROMPT)
        shell.expect_exact(ENTERING_PROMPT)
        seconds, shown = time.perf_counter() - start, shell.before.decode()
        shell.sendline("quit")
        shell.expect(pexpect.EOF)
    if "Error: " in shown:
        sys.exit(f"{feature.command} failed in the shell:\n{shown}")
    return seconds


def on_command_line(feature, parameters, environment):
    """Time the whole process."""
    start = time.perf_counter()
    output_of([COGNIVAL, *feature.command.split(), *parameters], environment)
    return time.perf_counter() - start


def in_library(feature, parameters, environment):
    """Time the call and the printing of what it returns, in a fresh Python after `import cognival`."""
    code = TIMED_CALL.format(given=keywords(parameters), call=feature.call)
    return float(output_of([sys.executable, "-c", code], environment).splitlines()[-1])


def output_of(command, environment):
    process = subprocess.run(command, env=environment, capture_output=True, text=True)
    if process.returncode:
        sys.exit(f"{command} failed:\n{process.stderr}")
    return process.stdout


def cell(interface, feature, parameters):
    """Time one interface in a user directory of its own, which holds only what the feature reads."""
    if interface is in_library and not feature.call:
        return "-"
    with tempfile.TemporaryDirectory() as home:
        shutil.copytree(inputs.HOME, home, dirs_exist_ok=True)
        before = sum(os.times()[2:4])
        seconds = interface(feature, parameters, os.environ | {"COGNIVAL_HOME": home})
        return f"{seconds:.1f} ({sum(os.times()[2:4]) - before:.1f})"


@cache
def written(write, size, scratch):
    """Write one input, for all the features that read it. Returns its folder and its parameters."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    (folder / inputs.HOME).mkdir()
    with chdir(folder):
        return folder, write(*size)


def time_feature(name, size, scratch):
    """Print the row of one feature on one input."""
    feature = FEATURES[name]
    folder, parameters = written(feature.write, size, scratch)
    with chdir(folder):
        cells = [cell(each, feature, parameters) for each in (in_shell, on_command_line, in_library)]
    shape = " x ".join(each if isinstance(each, str) else f"{each:,}" for each in size)
    print_row(name, f"{feature.unit}: {shape}", *cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", help=f"from {', '.join(FEATURES)}; all by default")
    parser.add_argument("--only", choices=SIZES)
    asked = parser.parse_args()
    compileall.compile_dir(Path(cognival.__file__).parent, quiet=1)  # As pip does when it installs.
    print_header("Feature", "Input", "Shell", "Command line", "Library")
    with tempfile.TemporaryDirectory() as scratch:
        for name in asked.features or FEATURES:
            for size in [asked.only] if asked.only else SIZES:
                time_feature(name, getattr(FEATURES[name], size), scratch)


if __name__ == "__main__":
    main()
