"""A default `evaluate` on 10 and on 100 readers, who each skip other words of the same texts.

python -m benchmarks.readers [--words 1000] [--readers 10 100]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import COGNIVAL, measure, print_header, print_row
from benchmarks.inputs import write_spaced

SENTENCE, DIMENSIONS, SKIPPED = 20, 50, 0.3
COLUMNS = ["participant-column=reader", "group-column=sentence", "position-column=position"]


def write_study(folder, words, readers, seed=0):
    """Write vectors, and reading times that depend on them. A skipped word has no row."""
    generator = np.random.default_rng(seed)
    types = ["".join(generator.choice(list("aeioubdklmnst"), 4 + place % 6)) for place in range(words // 2)]
    types = list(dict.fromkeys(types))
    vectors = pd.DataFrame(generator.normal(size=(len(types), DIMENSIONS)), types)
    text = generator.integers(len(types), size=words)
    tokens = pd.DataFrame({"sentence": np.arange(words) // SENTENCE, "position": np.arange(words) % SENTENCE})
    tokens["word"] = vectors.index[text]
    usual = 250 + 20 * vectors.to_numpy()[text, 0]
    tables = [
        tokens.assign(reader=f"r{reader}", time=generator.normal(usual, 50).round(1))[
            generator.random(words) > SKIPPED
        ]
        for reader in range(readers)
    ]
    pd.concat(tables).to_csv(folder / "times.csv", index=False)
    write_spaced(folder / "vectors.txt", vectors, header=False)
    return [f"embeddings={folder / 'vectors.txt'}", f"cognitive-sources={folder / 'times.csv'}", *COLUMNS]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--words", type=int, default=1000)
    parser.add_argument("--readers", type=int, nargs="+", default=[10, 100])
    options = parser.parse_args()
    print_header("Readers", "Seconds", "Times the first", "CPU seconds", "GB")
    runs = []
    for readers in options.readers:
        with tempfile.TemporaryDirectory() as folder:
            inputs = write_study(Path(folder), options.words, readers)
            runs.append(
                measure([COGNIVAL, "evaluate", *inputs, "modality=eye-tracking"], Path(folder, "home"))
            )
        run = runs[-1]
        figures = run.seconds, run.seconds / runs[0].seconds, run.cpu_seconds, run.gigabytes
        print_row(readers, *(f"{figure:.1f}" for figure in figures))


if __name__ == "__main__":
    main()
