"""The stacked trainer against an ordinary torch loop, one network at a time, on the same device."""

import argparse
import time

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from cognival.regression.trainer import Lesson, Recipe, in_stacks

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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    parser.add_argument("--epochs", type=int, default=100)
    arguments = parser.parse_args()
    if arguments.device == "cuda" and not torch.cuda.is_available():
        parser.error("there is no CUDA GPU")
    torch.set_num_threads(1)
    threadpool_limits(1)
    generator = np.random.default_rng(0)
    x, y = generator.normal(size=(2 * ROWS, INPUTS)) / 2, generator.random((2 * ROWS, OUTPUTS))
    lessons = [Lesson(x, y, np.arange(ROWS), np.arange(ROWS, 2 * ROWS), (0, number)) for number in range(15)]
    seconds = []
    for train in (stacked, one_at_a_time):
        train(lessons[:1], 1, arguments.device)
        start = time.perf_counter()
        mse = train(lessons, arguments.epochs, arguments.device)
        seconds.append(time.perf_counter() - start)
        print(f"{train.__name__}: {seconds[-1]:.1f} s, MSE {mse:.4f}")
    print(f"Ratio on {arguments.device}: {seconds[1] / seconds[0]:.1f} (the target on a GPU is 10)")


if __name__ == "__main__":
    main()
