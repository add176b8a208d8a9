"""The whole `import cognitive-sources` command against a pandas script that only reads, averages and saves.

python -m benchmarks.import_sources [--long 1000000x60] [--wide 1000x50000]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

DISTINCT_ROWS = 200
WORDS = 10_000
PANDAS = """
import sys, numpy, pandas
frame = pandas.read_csv(sys.argv[1], keep_default_na=False, na_values=["", "NA", "."])
numpy.save(sys.argv[1] + ".npy", frame.groupby("word", sort=False).mean().to_numpy())
"""


def write_table(path: Path, size: str) -> None:
    rows, columns = map(int, size.split("x"))
    values = np.random.default_rng(0).normal(250, 60, (min(DISTINCT_ROWS, 2_000_000 // columns), columns))
    cells = [",".join(f"{value:.2f}" for value in row) for row in values]
    with path.open("w", encoding="utf-8") as file:
        file.write(",".join(["word", *(f"v{column}" for column in range(columns))]) + "\n")
        file.writelines(f"w{row % WORDS},{cells[row % len(cells)]}\n" for row in range(rows))


def measure(arguments: list[str], home: Path) -> tuple[float, float]:
    """Seconds, and peak memory in GB as Linux reports it."""
    start = time.perf_counter()
    environment = os.environ | {"COGNIVAL_HOME": str(home)}
    process = subprocess.Popen([sys.executable, *arguments], env=environment, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {arguments}")
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", default="1000000x60")
    parser.add_argument("--wide", default="1000x50000")
    for size in vars(parser.parse_args()).values():
        with tempfile.TemporaryDirectory() as folder:
            path, home = Path(folder, "table.csv"), Path(folder, "home")
            write_table(path, size)
            ours = measure(["-m", "cognival", "import", "cognitive", f"path={path}", "modality=fmri"], home)
            theirs = measure(["-c", PANDAS, str(path)], home)
        print(
            f"{size}: cognival {ours[0]:.1f} s, {ours[1]:.1f} GB; "
            f"pandas {theirs[0]:.1f} s, {theirs[1]:.1f} GB; {theirs[0] / ours[0]:.1f} times as fast"
        )


if __name__ == "__main__":
    main()
