"""A GPU's results against the CPU's, and its speed against peers on the same GPU.

Extraction is in `python -m benchmarks.extraction --device cuda`.
"""

import argparse
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import torch

import cognival
from benchmarks.extraction import UCL, timed
from benchmarks.harness import GLOVE, SHARED, print_header, print_row
from benchmarks.voxels import FOLDS, against_himalaya, write_scan
from cognival.home.directory import Home
from cognival.regression.trainer import Lesson, Recipe, in_stacks

SCORES = ("score", "score_low", "score_high", "baseline_score", "r2", "control_r2", "r")
ROWS, INPUTS, OUTPUTS, WIDTHS = 1_870, 50, 105, (26, 30, 20, 5)


def stacked(lessons, epochs, device):
    def train(stack):
        for _ in range(epochs):
            stack.train_epoch()
        return list(stack.check_loss())

    return np.mean(
        in_stacks(lessons, Recipe(tuple((width,) for width in WIDTHS), "relu", 128, device), train)
    )


def one_at_a_time(lessons, epochs, device):
    losses = []
    for lesson in lessons:
        x, y = (torch.tensor(each, dtype=torch.float32, device=device) for each in (lesson.x, lesson.y))
        for width in WIDTHS:
            layers = torch.nn.Linear(INPUTS, width), torch.nn.ReLU(), torch.nn.Linear(width, OUTPUTS)
            network = torch.nn.Sequential(*layers).to(device)
            optimiser = torch.optim.Adam(network.parameters(), eps=1e-7, fused=True)
            for _ in range(epochs):
                for batch in torch.randperm(ROWS, device=device).split(128):
                    optimiser.zero_grad()
                    torch.nn.functional.mse_loss(network(x[batch]), y[batch]).backward()
                    optimiser.step()
            losses.append(torch.nn.functional.mse_loss(network(x[ROWS:]), y[ROWS:]).item())
    return np.mean(losses)


def networks(arguments):
    """The stacked trainer against an ordinary torch loop, which trains one network at a time."""
    generator = np.random.default_rng(0)
    x, y = generator.normal(size=(2 * ROWS, INPUTS)) / 2, generator.random((2 * ROWS, OUTPUTS))
    lessons = [Lesson(x, y, np.arange(ROWS), np.arange(ROWS, 2 * ROWS), (0, number)) for number in range(15)]
    print_header(f"60 networks, {arguments.epochs} epochs", "Seconds", "MSE")
    times = []
    for train in (stacked, one_at_a_time):
        train(lessons[:1], 1, "cuda")
        mse, seconds = timed(train, lessons, arguments.epochs, "cuda")
        print_row(train.__name__, f"{seconds:.2f}", f"{mse:.4f}")
        times.append(seconds)
    print_row("Ratio; the target is 10", f"{times[1] / times[0]:.1f}", "")


def ridge(arguments):
    """Voxel-scale ridge against himalaya's CUDA backend, from and to the main memory, on all five folds."""
    print_header("Volumes x inputs x voxels", "cognival", "himalaya", "Times the faster", "Mean r of each")
    # The first is only there to load the GPU's libraries for both sides.
    for shape in [(1_000, 600, 1_000), (5_000, 768, 10_000), (5_000, 3_072, 10_000)]:
        against_himalaya(*shape, FOLDS, "cuda")


def differences(cpu, gpu):
    """Find the largest difference between two runs in any score, and in the logarithm of any p-value."""
    tables = [(cpu.to_frame(), gpu.to_frame())]
    if cpu[0]["protocol"] == "calibrated":
        tables.append((cpu.to_frame("outputs"), gpu.to_frame("outputs")))
    found = {"score": [], "log p": []}
    for one, other in tables:
        for name in one:
            if name in SCORES or name in ("p_value", "group_p_value"):
                sides = np.array([one[name], other[name]], float)
                sides = sides[:, ~np.isnan(sides).all(0)]
                kind, sides = ("score", sides) if name in SCORES else ("log p", np.log(sides))
                found[kind].append(np.abs(sides[0] - sides[1]).max(initial=0))
    return {kind: float(np.max(each)) for kind, each in found.items()}


def evaluations(arguments):
    """Whole `evaluate` calls on all cores and on the GPU, each in an empty user directory."""
    print_header(
        "Evaluation", "CPU, s", "GPU, s", "Largest difference in a score", "In log p", "Verdicts that differ"
    )
    running = {"word_column": "word", "text_column": "sentence", "position_column": "context_length"}
    sweep = {"layer": "all", "modality": "eeg", "features": ["N400", "P600", "RTfirstpass"], "joint": False}
    speech = next((SHARED / "cognival/eeg").glob("naturalspeech*"))
    with tempfile.TemporaryDirectory() as folder:
        scan = dict(each.split("=") for each in write_scan(Path(folder), 5_000, 768, 10_000))
        workloads = {
            "GloVe, Natural Speech": (GLOVE, speech, {}),
            "The same by the paper protocol": (GLOVE, speech, {"protocol": "paper"}),
            "All layers, 3 UCL measures": (f"hf:{arguments.model}", UCL, running | sweep),
            "5,000 x 768 x 10,000": (scan.pop("embeddings"), scan.pop("cognitive-sources"), scan),
        }
        for number, (title, (embeddings, source, options)) in enumerate(workloads.items()):
            runs, times = [], []
            for device in ("cpu", "cuda"):
                start, home = time.perf_counter(), Home(Path(folder) / f"{device}{number}")
                runs.append(cognival.evaluate(embeddings, source, device=device, home=home, **options))
                times.append(f"{time.perf_counter() - start:.1f}")
            changed = sum(a["significant"] != b["significant"] for a, b in zip(*runs, strict=True))
            print_row(title, *times, *(f"{each:.0e}" for each in differences(*runs).values()), changed)


def main():
    parts = {part.__name__: part for part in (networks, ridge, evaluations)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"from {', '.join(parts)}; all by default")
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--model", default="openai-community/gpt2")
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("there is no CUDA GPU")
    print(torch.cuda.get_device_name())
    warnings.simplefilter("ignore", cognival.CognivalWarning)
    for name in arguments.parts or parts:
        parts[name](arguments)


if __name__ == "__main__":
    main()
