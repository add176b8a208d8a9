"""The default protocol of a released revision beside today's, on the same inputs in empty user directories.

python -m benchmarks.released [sweep] [files] [--revision fdad224] [--small]
"""

import argparse
import compileall
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.harness import GLOVE, SHARED, measure, print_header, print_row

ROOT = Path(__file__).parents[1]
TARGET = 3
UCL = SHARED / "ucl-devarda" / "all_measures.csv"
UCL_MEASURES = (
    "ELAN,LAN,N400,EPNP,P600,PNP,RTfirstfix,RTfirstpass,RTrightbound,RTgopast,self_paced_reading_time"
)
HYPOTHESIS = ["source", "feature", "layer", "words"]


def sweep(small):
    """Give the title and the parameters of the sweep of a language model's layers."""
    title, model, measures = "GPT-2, 13 layers x 11 UCL measures", "openai-community/gpt2", UCL_MEASURES
    if small:
        title, model, measures = "Pythia-70M, 7 layers x the N400", "EleutherAI/pythia-70m", "N400"
    reading = ["modality=eeg", "joint=False", "word-column=word", "text-column=sentence"]
    reading += ["position-column=context_length", f"features=[{measures}]"]
    return title, [f"embeddings=hf:{model}", "layer=all", f"cognitive-sources={UCL}", *reading]


def files(small):
    """Give the title and the parameters of GloVe on the files of CogniVal."""
    title, origin = "GloVe-50, all 61 CogniVal files", SHARED / "cognival"
    if small:
        title, origin = "GloVe-50, one CogniVal file", next(origin.glob("eeg/n400*"))
    return title, [f"embeddings={GLOVE}", f"cognitive-sources={origin}"]


def install(revision, folder):
    """Install a revision without its libraries, so that it uses this environment's. Returns its folder."""
    source, site = folder / "source", folder / "site"
    source.mkdir()
    archive = subprocess.check_output(["git", "archive", revision], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=source, check=True)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "--no-deps", "--target", site, source], check=True)
    return site


def evaluate(site, parameters):
    """Time `evaluate` with the cognival that lies in a folder. Returns the measurement and the results."""
    python, environment = [sys.executable, "-P"], {"PYTHONPATH": str(site)}
    used = measure([*python, "-c", "import cognival; print(cognival.__file__)"], environment=environment).out
    assert Path(used.strip()).parents[1] == site, f"{used} was imported, and not the one in {site}"
    with tempfile.TemporaryDirectory() as home:
        run = measure([*python, "-m", "cognival", "evaluate", *parameters, "format=json"], home, environment)
    return run, pd.DataFrame(json.loads(run.out)).dropna(subset="mse")


def race(title, parameters, released):
    """Print one row, and say whether both sides scored the same hypotheses on the same number of words."""
    (old, before), (new, after) = (evaluate(site, parameters) for site in (released, ROOT))
    both = before.merge(after, on=HYPOTHESIS, suffixes=("_old", "_new"))
    gaps = (both.mse_new / both.mse_old - 1).abs(), (both.r2_new - both.r2_old).abs()
    print_row(
        title,
        *(f"{run.seconds:.1f} s ({run.cpu_seconds:.0f} CPU s, {run.gigabytes:.1f} GB)" for run in (old, new)),
        f"{old.seconds / new.seconds:.1f}",
        TARGET,
        f"{len(before)}; {len(after)}; {len(both)}",
        f"{gaps[0].median():.2%}; {gaps[0].max():.2%}",
        f"{gaps[1].median():.4f}; {gaps[1].max():.4f}",
    )
    return len(before) == len(after) == len(both)


def main():
    workloads = {workload.__name__: workload for workload in (sweep, files)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"from {', '.join(workloads)}; both by default")
    parser.add_argument("--revision", default="fdad224")
    parser.add_argument("--small", action="store_true", help="cut the inputs down, to try the benchmark")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        released = install(asked.revision, Path(folder))
        compileall.compile_dir(ROOT / "cognival", quiet=1)  # As pip has done for the other side.
        print_header(
            *("Workload", asked.revision, "Today", "Ratio", "Target", "Hypotheses: then; today; in both"),
            *("MSE differs by: median; most", "R² differs by: median; most"),
        )
        same = [race(*workloads[name](asked.small), released) for name in asked.workloads or workloads]
    if not all(same):
        sys.exit("The two sides did not score the same hypotheses.")


if __name__ == "__main__":
    main()
