"""How long a person waits: starting up, and the commands on a finished run of 1,000 hypotheses."""

import os
import sys
import tempfile
import time
from pathlib import Path

import pexpect

from benchmarks.harness import COGNIVAL, SHARED, fastest, measure, print_header, print_row
from benchmarks.inputs import widened_glove, write_spaced

EMBEDDINGS = 13


def first_prompt(home):
    start = time.perf_counter()
    shell = pexpect.spawn(
        COGNIVAL, ["--no-welcome"], env=os.environ | {"COGNIVAL_HOME": str(home), "TERM": "xterm"}
    )
    shell.expect("cognival.{0,30}>")
    seconds = time.perf_counter() - start
    shell.close(force=True)
    return seconds


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        home = folder / "home"
        files = [
            write_spaced(folder / f"v{n}.txt", widened_glove(50, seed=n), False) for n in range(EMBEDDINGS)
        ]
        embeddings = f"embeddings=[{','.join(map(str, files))}]"
        measure(
            [COGNIVAL, "evaluate", embeddings, f"cognitive-sources={SHARED / 'cognival'}", "layers=[]"], home
        )

        torch = fastest([sys.executable, "-c", "import torch"])
        print_header("Command", "Seconds", f"Share of `import torch` ({torch:.2f} s); target 0.25")
        starts = {line: fastest([COGNIVAL, *line.split()], home) for line in ("list configs", "--help")}
        starts["first prompt"] = min(first_prompt(home) for _ in range(5))
        for line, seconds in starts.items():
            print_row(line, f"{seconds:.2f}", f"{seconds / torch:.2f}")

        count = measure([COGNIVAL, "results", "format=csv"], home).out.count("\n") - 1
        print_header(f"Command, on {count:,} hypotheses", "Seconds; target 3")
        for line in ("run", "significance", "aggregate", "results", "results format=json"):
            print_row(line, f"{fastest([COGNIVAL, *line.split()], home, repeats=3):.2f}")


if __name__ == "__main__":
    main()
