"""Whole `evaluate` commands from files, in an empty home, beside their peers on the same cores."""

import argparse
import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import loky

from benchmarks.harness import COGNIVAL, SHARED, measure, print_header, print_row
from benchmarks.inputs import planted_signal, read_spaced, widened_glove, write_spaced
from cognival.home.directory import Home
from cognival.home.runs import load_run
from cognival.regression.runner import ONE_THREAD
from cognival.regression.settings import default_layers

SOURCES = SHARED / "cognival"
MSE_TOLERANCE = {"paper": 0.15, "ridge": 0.03}
PEAK = """
import timeit, numpy as np
a = np.ones((2048, 2048), np.float32)
print(2 * 2048**3 / min(timeit.repeat(lambda: a @ a, number=1, repeat=20)) / 1e9)
"""


@dataclass
class Workload:
    title: str
    target: float
    dimension: int
    files: str | None
    """A pattern under the CogniVal folder. None is a planted signal of the shape of ZuCo's EEG."""
    baselines: int = 10
    feature: str | None = None
    method: str = "paper"


WORKLOADS = {
    "speech": Workload("Paper, 50 inputs, EEG Natural Speech", 8, 50, "eeg/naturalspeech*"),
    "demo": Workload("Paper, 50 inputs, 4,384 x 105", 8, 50, None),
    "geco": Workload("Paper, 50 inputs, GECO, 7 features", 25, 50, "eye-tracking/geco*"),
    "gaze": Workload("Paper, 300 inputs, one GECO feature", 4, 300, "eye-tracking/geco*", 10, "WORD_SKIP"),
    "wide": Workload("Paper, 768 inputs, 4,384 x 105", 2.5, 768, None),
    "mitchell": Workload("Paper, 300 inputs, Mitchell, 9 x 1,000 voxels", 2.5, 300, "fmri/nouns/*/*", 2),
    "ridge": Workload("Ridge alone, 768 inputs, every source", 3, 768, "**/*.txt*", 1, method="ridge"),
}


def write_inputs(workload, folder):
    if workload.files:
        files = sorted(SOURCES.glob(workload.files))
        vectors = widened_glove(
            workload.dimension, {word for file in files for word in read_spaced(file).index}
        )
    else:
        vectors = widened_glove(workload.dimension)[:4384]
        files = [write_spaced(folder / "planted.txt", planted_signal(vectors, 105), header=True)]
    return write_spaced(folder / "vectors.txt", vectors, header=False), files


def training_flops(home):
    """Of the matrix products in training steps alone. Baselines count with the smallest refit."""
    run, total = load_run(Home(home), "evaluate"), 0
    for result in run.results:
        details = run.record(result).details
        grid = [shape[0] for shape in details["settings"]["layers"]]
        refit = fmean(fold["layers"][0] for fold in details["folds"])
        per_unit = 100 * 4 * 0.8 * result.words * (4 * details["dimension"] + 6 * len(details["outputs"]))
        total += per_unit * (
            2 * sum(grid) + refit + len(details["baseline_seeds"]) * (2 * sum(grid) + min(grid))
        )
    return total


def compare(workload, baselines, folder, peak, with_peer, with_calibrated):
    vectors, files = write_inputs(workload, folder)
    origin = files[0] if len(files) == 1 else SOURCES if workload.method == "ridge" else files[0].parent
    command = [COGNIVAL, "evaluate", f"embeddings={vectors}", f"cognitive-sources={origin}", "format=json"]
    command += [f"num-baselines={baselines}", *["modality=eeg"] * (not workload.files)]
    command += [f"cognitive-features={workload.feature}"] * bool(workload.feature)
    is_paper = workload.method == "paper"
    ours = measure([*command, "protocol=paper" if is_paper else "layers=[]"], folder / "home")
    mses = [row["mse"] for row in json.loads(ours.out)]

    def features(file):
        is_gaze = file.parent.name == "eye-tracking"
        return [workload.feature] if workload.feature else list(read_spaced(file)) if is_gaze else ["ALL_DIM"]

    job = {"vectors": str(vectors), "sources": [(str(file), features(file)) for file in files]}
    job |= {"baselines": baselines, "layers": default_layers(workload.dimension)}
    peers = {
        method: measure([sys.executable, "-m", "benchmarks.peers", json.dumps(job | {"method": method})])
        for method in (["paper"] if is_paper else ["scikit-learn", "himalaya"]) * with_peer
    }
    against, agrees = ["-"] * 3, True
    if peers:
        name, peer = min(peers.items(), key=lambda each: each[1].seconds)
        mse_ratio = sum(mses) / sum(json.loads(peer.out))
        agrees = (
            len(mses) == len(json.loads(peer.out)) and abs(mse_ratio - 1) <= MSE_TOLERANCE[workload.method]
        )
        against = [
            f"{peer.seconds:.1f}{'' if is_paper else f' ({name})'}",
            f"{peer.seconds / ours.seconds:.1f}",
        ]
        against.append(f"{mse_ratio:.3f}{'' if agrees else ' DIFFERS'}")
    speed = calibrated = "-"
    if is_paper:
        flops = training_flops(folder / "home") / ours.seconds / 1e9
        speed = f"{flops:.0f} ({flops / peak:.0%})"
    if is_paper and with_calibrated:
        calibrated = f"{measure(command, folder / 'calibrated').seconds / ours.seconds:.2f}"
    each = f"{ours.cpu_seconds / len(mses) / (baselines + 1):.2f}"
    cells = [
        f"{ours.seconds:.1f}",
        *against[:2],
        workload.target,
        against[2],
        speed,
        each,
        f"{ours.gigabytes:.1f}",
    ]
    print_row(workload.title, baselines, *cells, calibrated)
    return agrees


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"from {', '.join(WORKLOADS)}; all by default")
    parser.add_argument("--baselines", type=int, help="for both sides of every workload")
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--no-calibrated", action="store_true", help="do not time the default protocol too")
    arguments = parser.parse_args()
    cores = loky.cpu_count()
    peak = cores * float(measure([sys.executable, "-c", PEAK], environment=ONE_THREAD).out)
    print(f"Float32 matrix peak: {peak:.0f} GFLOP/s on {cores} cores.")
    print_header(
        *("Workload", "Baselines", "Seconds", "Peer", "Ratio", "Target", "MSE / peer's", "GFLOP/s (of peak)"),
        *("CPU s an experiment", "GB", "Calibrated / paper"),
    )
    agreed = []
    for name in arguments.workloads or WORKLOADS:
        with tempfile.TemporaryDirectory() as folder:
            baselines = arguments.baselines or WORKLOADS[name].baselines
            others = not arguments.no_peer, not arguments.no_calibrated
            agreed.append(compare(WORKLOADS[name], baselines, Path(folder), peak, *others))
    return int(not all(agreed))


if __name__ == "__main__":
    sys.exit(main())
