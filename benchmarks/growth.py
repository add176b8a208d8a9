"""Ten times the words, outputs, embeddings or stored runs; and the most words."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import cognival
from benchmarks.harness import COGNIVAL, GLOVE, SHARED, cpu_seconds, measure, print_header, print_row
from cognival.home.directory import Home

BASE = {"words": 2_000, "inputs": 100, "outputs": 30, "embeddings": 2}
LARGEST = {"words": 50_000, "inputs": 1_024, "outputs": 1}
RUNS = (30, 300, 3_000)


def evaluate_made_up(words, inputs, outputs, embeddings=1):
    """Through the library, with default settings."""
    generator = np.random.default_rng(0)
    names = [f"w{number}" for number in range(words)]
    tables = [generator.standard_normal((words, inputs), np.float32) for _ in range(embeddings)]
    values = tables[0][:, :5] @ generator.normal(size=(5, outputs)) / 5 + generator.normal(
        size=(words, outputs)
    )
    source = pd.DataFrame(values, columns=[f"v{number}" for number in range(outputs)]).assign(word=names)
    del values
    results = cognival.evaluate(
        [dict(zip(names, each, strict=True)) for each in tables], source, modality="fmri"
    )
    assert results[0]["significant"]


def timed(shape):
    with tempfile.TemporaryDirectory() as home:
        code = f"from benchmarks.growth import evaluate_made_up; evaluate_made_up(**{shape})"
        return measure([sys.executable, "-c", code], home)


def tenfold():
    base = timed(BASE)
    print_header(f"Ten times the ... of {BASE} ({base.seconds:.1f} s)", "Times as long")
    for name in ("words", "outputs", "embeddings"):
        print_row(name, f"{timed(BASE | {name: 10 * BASE[name]}).seconds / base.seconds:.1f}")


def largest():
    print_header("Shape", "Seconds", "Peak GB; limit 8")
    measured = timed(LARGEST)
    print_row(LARGEST, f"{measured.seconds:.0f}", f"{measured.gigabytes:.1f}")


def runs():
    """Every tenth run is a `benchmark` of a new model, and the others are an `evaluate`."""
    commands = (["list", "runs"], ["results"], ["leaderboard"])
    print_header("Stored runs", *(f"`{' '.join(command)}`, CPU s" for command in commands))
    with tempfile.TemporaryDirectory() as folder:
        options = {"home": Home(Path(folder)), "configuration": "study"}
        scored = cognival.benchmark({"model": GLOVE}, only="meaning", data=SHARED, **options).results.run.path
        plain = cognival.evaluate("lexical", "eye-tracking_onestop", layers=[], **options).run.path
        for count in RUNS:
            for number in range(3, count + 1):
                path = plain.with_stem(str(number))
                if number % 10 == 1:
                    path.write_text(scored.read_text().replace('"model"', f'"model-{number}"'))
                else:
                    shutil.copy(plain, path)
            print_row(f"{count:,}", *(f"{cpu_seconds([COGNIVAL, *each], folder):.2f}" for each in commands))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tenfold, runs, largest)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"from {', '.join(parts)}; all by default")
    for name in parser.parse_args().parts or parts:
        parts[name]()
