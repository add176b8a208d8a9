"""Voxel-scale ridge beside himalaya, and the time and memory of a whole `evaluate` on large recordings."""

import argparse
import json
import os
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks.harness import COGNIVAL, measure, print_header, print_row
from benchmarks.scans import spoken, write_events
from cognival.core.arrays import fetched, placed
from cognival.regression.fold_ridge import FoldRidge

FOLDS, DELAYS, TR = 5, 4, 2.0


def smooth(values):
    return lfilter([np.sqrt(0.75)], [1, -0.5], values, axis=0).astype(np.float32)


def mixed(generator, rows, width):
    """Draw vectors whose variance falls off from direction to direction, as a language model's does."""
    rotation = np.linalg.qr(generator.normal(size=(width, width)))[0]
    return (generator.normal(size=(rows, width)) / np.sqrt(np.arange(1, width + 1)) @ rotation).astype(
        np.float32
    )


def voxels_of(generator, x, count):
    """Draw voxels that follow the inputs, most of them weakly, with autocorrelated noise."""
    signal = x @ generator.standard_normal((x.shape[1], count), np.float32)
    signal *= generator.random(count, np.float32) ** 3 / signal.std(0)
    return signal + smooth(generator.standard_normal(signal.shape, np.float32))


def mean_r(predicted, observed):
    predicted, observed = predicted - predicted.mean(0), observed - observed.mean(0)
    spreads = np.sqrt(np.square(predicted).sum(0) * np.square(observed).sum(0))
    return float(np.mean((predicted * observed).sum(0) / np.where(spreads > 1e-9, spreads, np.inf)))


def against_himalaya(volumes, inputs, voxels, peer_folds, device="cpu"):
    """Time five nested folds of ours. The peer's folds cost the same each, so it may run only some."""
    from himalaya.backend import set_backend
    from himalaya.kernel_ridge import KernelRidgeCV
    from himalaya.ridge import RidgeCV
    from sklearn.model_selection import KFold

    warnings.filterwarnings("ignore", "Solving linear kernel ridge is slower")
    backend = set_backend("torch_cuda" if device == "cuda" else "numpy")
    generator = np.random.default_rng(1)
    words = smooth(mixed(generator, volumes + DELAYS, inputs // DELAYS))
    x = np.hstack([words[delay : delay + volumes] for delay in range(DELAYS)])
    x = (x - x.mean(0)) / x.std(0)
    y, fold = voxels_of(generator, x, voxels), np.arange(volumes) * FOLDS // volumes
    start = time.perf_counter()
    solver = FoldRidge(placed(x, device), np.ones((volumes, 1)), fold)
    predictions = [fetched(each.prediction) for each in solver.fit(placed(y, device), range(FOLDS))]
    seconds = time.perf_counter() - start
    ours = np.mean([mean_r(predictions[number], y[fold == number]) for number in range(peer_folds)])
    peers = []
    for kind in (RidgeCV, KernelRidgeCV):
        took, scores = 0, []
        for number in range(peer_folds):
            training, tested = (x[fold != number], y[fold != number]), x[fold == number]
            start = time.perf_counter()
            peer = kind(
                solver.alphas,
                fit_intercept=True,
                cv=KFold(FOLDS - 1),
                solver_params={"n_targets_batch": 1_000 if device == "cpu" else None},
            )
            predicted = backend.to_numpy(peer.fit(*training).predict(tested))
            took += time.perf_counter() - start
            scores.append(mean_r(predicted, y[fold == number]))
        peers.append((took * FOLDS / peer_folds, kind.__name__, np.mean(scores)))
    best, name, theirs = min(peers)
    both = ", ".join(f"{kind} {took:.1f} s" for took, kind, _ in peers)
    shape = f"{volumes:,} x {inputs:,} x {voxels:,}"
    print_row(shape, f"{seconds:.2f} s", both, f"{best / seconds:.1f} ({name})", f"{ours:.4f}, {theirs:.4f}")
    return best


def write_scan(folder, volumes, inputs, voxels, seed=2):
    """Write an array of volumes, its events and a vector for each word. Returns `evaluate`'s parameters."""
    generator = np.random.default_rng(seed)
    events = spoken(generator, volumes * TR)
    vectors = mixed(generator, len(events), inputs // DELAYS)
    binned = np.zeros((volumes + 2, vectors.shape[1]), np.float32)
    np.add.at(binned, (events.onset // TR).astype(int) + 2, vectors)
    bold = np.lib.format.open_memmap(folder / "bold.npy", "w+", np.float32, (volumes, voxels))
    for start in range(0, voxels, 5_000):
        bold[:, start : start + 5_000] = voxels_of(generator, binned[:volumes], min(5_000, voxels - start))
    bold.flush()
    np.save(folder / "vectors.npy", vectors)
    write_events(folder / "words.tsv", events)
    reading = [f"cognitive-sources={folder}/bold.npy", f"events={folder}/words.tsv", f"tr={TR}"]
    return [f"embeddings=rows:{folder}/vectors.npy", *reading]


def write_table(folder, words, inputs, voxels, seed=3):
    """Write a table of words x voxels and a vector for each word. Returns `evaluate`'s parameters."""
    import pyarrow as pa
    from pyarrow import csv

    generator = np.random.default_rng(seed)
    vectors = mixed(generator, words, inputs)
    values = voxels_of(generator, vectors, voxels).astype(float).round(4)
    frame = pd.DataFrame(values, columns=[f"v{number}" for number in range(voxels)])
    frame.insert(0, "word", [f"w{number}" for number in range(words)])
    csv.write_csv(pa.Table.from_pandas(frame), folder / "voxels.csv", csv.WriteOptions(quoting_style="none"))
    np.save(folder / "vectors.npy", vectors)
    return [
        f"embeddings=rows:{folder}/vectors.npy",
        f"cognitive-sources={folder}/voxels.csv",
        "modality=fmri",
        "story-order=False",
    ]


def whole_evaluate(write, shape, peer_seconds=None, kill=False):
    """Time `evaluate` with every default, from the files. With `kill`, it is first stopped early."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = [COGNIVAL, "evaluate", *write(folder, *shape), "format=json"]
        resumed = ""
        if kill:
            first, stored = _killed(command, folder / "home")
            resumed = f", after a kill at {first:.0f} s with {stored} batches stored"
        run = measure(command, folder / "home")
        (result,) = json.loads(run.out)
    ratio = f"{peer_seconds / run.seconds:.1f}" if peer_seconds else ""
    cells = f"{run.seconds:.0f} s{resumed}", f"{run.gigabytes:.1f} GB", ratio, f"{result['r2_gain']:.4f}"
    print_row(" x ".join(f"{size:,}" for size in shape), *cells)


def _killed(command, home):
    """Kill a run once it has stored ten pieces of work. Returns its seconds, and how many it had stored."""
    start, environment = time.perf_counter(), os.environ | {"COGNIVAL_HOME": str(home)}
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while (stored := len(list(home.glob("cache/fits/*.npz")))) < 10 and process.poll() is None:
        time.sleep(0.5)
    process.kill()
    process.wait()
    return time.perf_counter() - start, stored


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["768", "3072", "scan", "table", "largest"])
    parser.add_argument("--peer-folds", type=int, default=1, help="of the five, how many himalaya runs")
    asked = parser.parse_args()
    print_header("Volumes x inputs x voxels", "cognival", "himalaya", "Times the faster", "Mean r of each")
    sizes = [inputs for inputs in (768, 3_072) if str(inputs) in asked.parts]
    peer = {inputs: against_himalaya(5_000, inputs, 10_000, asked.peer_folds) for inputs in sizes}
    print_header("Rows x inputs x voxels", "`evaluate`", "Memory", "Times himalaya's bare fits", "Gain")
    if "scan" in asked.parts:
        whole_evaluate(write_scan, (5_000, 768, 10_000), peer.get(768))
    if "table" in asked.parts:
        whole_evaluate(write_table, (1_000, 300, 50_000))
    if "largest" in asked.parts:
        whole_evaluate(write_scan, (10_000, 3_072, 80_000), kill=True)


if __name__ == "__main__":
    main()
