"""The whole `import embeddings` command on text vectors: its time against gensim, and its memory.

python -m benchmarks.import_vectors [--speed 400000x50] [--memory 2000000x300] [--folder DIR]

The memory run needs about 8 GB of disk. It counts anonymous memory, as Linux reports it.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

DISTINCT_ROWS = 5_000
REPEATS = 3
GENSIM = """
import sys, time
from gensim.models import KeyedVectors
start = time.perf_counter()
KeyedVectors.load_word2vec_format(sys.argv[1])
print(time.perf_counter() - start)
"""


def write_vectors(path: Path, size: str) -> Path:
    """With a header, which spares gensim a pass over the file, and five digits, as in GloVe."""
    words, dimensions = map(int, size.split("x"))
    values = np.random.default_rng(0).normal(0, 0.6, (DISTINCT_ROWS, dimensions))
    rows = [" ".join(f"{value:.5g}" for value in row) for row in values]
    with path.open("w", encoding="utf-8") as file:
        file.write(f"{words} {dimensions}\n")
        file.writelines(f"word{number} {rows[number % DISTINCT_ROWS]}\n" for number in range(words))
        file.flush()
        os.fsync(file.fileno())
    return path


def start_import(path: Path) -> psutil.Popen:
    """Into an empty user directory, so that nothing is remembered."""
    home = path.with_name("home")
    command = [sys.executable, "-m", "cognival", "import", "embeddings", str(path)]
    return psutil.Popen(command, env=os.environ | {"COGNIVAL_HOME": str(home)}, stderr=subprocess.PIPE)


def finish(process: psutil.Popen) -> None:
    _, messages = process.communicate()
    if process.returncode:
        sys.exit(messages.decode())


def speed(folder: Path, size: str) -> None:
    path = write_vectors(folder / "speed.txt", size)
    ours, loader, script = [], [], []
    for _ in range(REPEATS):
        start = time.perf_counter()
        finish(start_import(path))
        ours.append(time.perf_counter() - start)
        shutil.rmtree(folder / "home")
        start = time.perf_counter()
        loader.append(float(subprocess.check_output([sys.executable, "-c", GENSIM, path])))
        script.append(time.perf_counter() - start)
    print(f"{size}: the whole command takes {min(ours):.2f} s (best of {REPEATS})")
    for label, seconds in [("gensim's loader alone", min(loader)), ("gensim's whole script", min(script))]:
        print(f"  {label}: {seconds:.2f} s, so cognival is {seconds / min(ours):.1f}x as fast")


def memory(folder: Path, size: str) -> None:
    path = write_vectors(folder / "memory.txt", size)
    start, peak = time.perf_counter(), 0
    process = start_import(path)
    while process.poll() is None:
        usage = process.memory_info()
        peak = max(peak, usage.rss - getattr(usage, "shared", 0))
        time.sleep(0.005)
    finish(process)
    print(f"{size}: {time.perf_counter() - start:.1f} s, at most {peak / 1e9:.2f} GB of anonymous memory")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speed", default="400000x50", help="WORDSxDIMENSIONS, or '' to skip")
    parser.add_argument("--memory", default="2000000x300", help="WORDSxDIMENSIONS, or '' to skip")
    parser.add_argument("--folder", help="where to write the files")
    options = parser.parse_args()
    for measure, size in [(speed, options.speed), (memory, options.memory)]:
        if size:
            with tempfile.TemporaryDirectory(dir=options.folder) as folder:
                measure(Path(folder), size)


if __name__ == "__main__":
    main()
