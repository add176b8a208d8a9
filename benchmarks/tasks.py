"""The similarity, responses and objects-game tasks, small and large, against what a user would write.

python -m benchmarks.tasks [similarity] [responses] [objects-game] [calibration] [--small] [--data FOLDER]

cognival's time is a whole `cognival.task` call: reading, the interval and test, and storing the run.
The peers compute the score alone. Libraries are imported, and vectors loaded, before the clock starts.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy.optimize import minimize_scalar
from scipy.special import rel_entr, softmax

import cognival
from cognival.evaluations.objects_game.agents import Agents, seeded
from cognival.evaluations.objects_game.options import GameOptions

DATA = Path(__file__).parents[2] / "shared" / "data"
GLOVE = "glove/glove.6B.50d.subset.txt.gz"
SHUFFLES = 1_000


def race(title: str, ours: Callable[[], float], peer: str, theirs: Callable[[], float], repeats: int) -> None:
    seconds, scores = [], []
    for work in (ours, theirs):
        times = []
        for _ in range(repeats):
            start, score = time.perf_counter(), work()
            times.append(time.perf_counter() - start)
        seconds.append(min(times))
        scores.append(score)
    print(
        f"{title}: {seconds[0]:.3f} s; {peer}: {seconds[1]:.3f} s; ratio {seconds[1] / seconds[0]:.1f} "
        f"(scores {scores[0]:.4f} and {scores[1]:.4f})"
    )


def stored_score(name: str, **parameters: object) -> float:
    return cognival.task(name, **parameters)[0]["score"]


def write_pairs(folder: Path, vocabulary: Sequence[str], count: int, seed: int = 0) -> Path:
    generator = np.random.default_rng(seed)
    words = generator.choice(vocabulary, (count, 2))
    ratings = generator.uniform(0, 10, count).round(2)
    path = folder / "pairs.txt"
    path.write_text("".join(f"{a}\t{b}\t{r}\n" for (a, b), r in zip(words, ratings, strict=True)), "utf-8")
    return path


def similarity(folder: Path, data: Path, count: int) -> None:
    from gensim.models import KeyedVectors

    keyed = KeyedVectors.load_word2vec_format(data / GLOVE, no_header=True)
    path = write_pairs(folder, [word for word in keyed.index_to_key if word.isalpha()], count)
    name = cognival.task("similarity", pairs=path, embeddings=data / GLOVE)[0]["embedding"]
    race(
        f"similarity, {count:,} pairs",
        lambda: stored_score("similarity", pairs=path, embeddings=name),
        "gensim",
        lambda: keyed.evaluate_word_pairs(path)[1][0],
        repeats=15 if count <= 1_000 else 3,
    )


def write_responses(folder: Path, count: int, seed: int = 0) -> list[str]:
    """Write human.csv and model.npy, and return the columns of the options."""
    generator, options = np.random.default_rng(seed), [f"image{n}" for n in range(1, 5)]
    scores, trials = generator.normal(size=(count, 4)), np.repeat(np.arange(count), 8)
    human = pd.DataFrame(
        softmax(scores[trials] + generator.normal(size=(len(trials), 4)), 1), columns=options
    )
    human.assign(trial=trials + 1, age_bin=np.tile(range(8), count)).to_csv(folder / "human.csv", index=False)
    np.save(folder / "model.npy", scores)
    return options


def responses(folder: Path, data: Path, count: int) -> None:
    options = write_responses(folder, count)

    def with_scipy() -> float:
        table = pd.read_csv(folder / "human.csv")
        people, model = table[options].to_numpy(), np.load(folder / "model.npy")[table["trial"] - 1]

        def rows(beta: float) -> np.ndarray:
            return rel_entr(people, softmax(beta * model, axis=1)).sum(axis=1)

        fit = minimize_scalar(lambda beta: rows(beta).mean(), bounds=(0.025, 40))
        table[["trial", "age_bin"]].assign(task="task", model="model", D_KL=rows(fit.x)).to_csv(
            folder / "d.csv"
        )
        table.assign(correct=model.argmax(1) == 0).groupby("trial")["correct"].first().to_csv(
            folder / "a.csv"
        )
        return fit.fun

    race(
        f"responses, {count:,} items in 8 bins",
        lambda: stored_score("responses", human=folder / "human.csv", scores=folder / "model.npy"),
        "pandas and SciPy",
        with_scipy,
        repeats=15 if count <= 1_000 else 3,
    )


def objects_game(folder: Path, data: Path, count: int) -> None:
    settings = {"train_samples": count, "n_epochs": 2, "max_len": 3, "validation_freq": 0}
    cognival.task("objects-game", train_samples=32, n_epochs=1)
    torch.optim.Adam([torch.zeros(1)])
    race(
        f"objects-game, {count:,} line-ups for 2 epochs",
        lambda: stored_score("objects-game", **settings),
        "DataLoader and Adam",
        lambda: plain_game(settings),
        repeats=1,
    )


def plain_game(settings: dict) -> float:
    """The same networks, in the loop of a PyTorch tutorial."""
    generator = np.random.RandomState(0)
    world = np.indices([4] * 5).reshape(5, -1).T + 1

    def loader(size: int) -> torch.utils.data.DataLoader:
        lineups = world[[generator.choice(len(world), 4, replace=False) for _ in range(size)]]
        tensors = torch.tensor(lineups, dtype=torch.float32), torch.tensor(generator.choice(4, size))
        return torch.utils.data.DataLoader(torch.utils.data.TensorDataset(*tensors), 32, drop_last=True)

    def step(lineups: torch.Tensor, labels: torch.Tensor, temperature: float | None) -> tuple:
        message = agents.send(lineups[range(32), labels], temperature)
        logits, loss, correct, going = agents.receive(message, lineups), 0, 0, 1
        for at, symbol in enumerate(message):
            weight, going = going * symbol[:, 0], going * (1 - symbol[:, 0])
            loss += weight * torch.nn.functional.cross_entropy(logits[:, :, at], labels, reduction="none")
            correct += weight.detach() * (logits[:, :, at].argmax(1) == labels)
        return loss.mean(), correct.mean()

    with seeded(111):
        agents, train = Agents(5, GameOptions(**settings)), loader(settings["train_samples"])
        optimiser = torch.optim.Adam(agents.parameters(), 0.003)
        for epoch in range(settings["n_epochs"]):
            for batch in train:
                optimiser.zero_grad()
                step(*batch, 0.9**epoch)[0].backward()
                optimiser.step()
        return float(np.mean([step(*batch, None)[1] for batch in loader(1_000)]))


def calibration(data: Path) -> None:
    """How often GloVe's vectors, dealt to the wrong words, seem to predict the real ratings."""
    from cognival.evaluations.base import Question
    from cognival.evaluations.cosines import word_vectors
    from cognival.evaluations.pairs import read_pairs
    from cognival.evaluations.similarity import score_pairs
    from cognival.home.directory import Home
    from cognival.home.embeddings import load_embedding, resolve_embedding

    home, generator = Home.locate(), np.random.default_rng(0)
    glove = load_embedding(home, resolve_embedding(home, str(data / GLOVE)))
    for path in sorted((data / "tasks" / "word-similarity").glob("*.txt")):
        pairs = read_pairs(path)
        vectors, results = word_vectors(glove, pairs.words, -1), []
        for _ in range(SHUFFLES):
            dealt = generator.permutation(len(pairs.words))
            cosines = vectors.cosines(dealt[pairs.first], dealt[pairs.second])
            results.append(score_pairs(Question("similarity", path.stem, ""), "shuffled", pairs, cosines)[0])
        p_values = np.array([result.p_value for result in results])
        covered = np.mean(
            [result.score_low <= result.baseline_score <= result.score_high for result in results]
        )
        print(
            f"{path.stem}: p < 0.05 in {np.mean(p_values < 0.05):.1%}, p < 0.01 in "
            f"{np.mean(p_values < 0.01):.1%}; the interval holds the baseline in {covered:.1%}"
        )


RACES = {
    "similarity": (similarity, 1_000, 200_000),
    "responses": (responses, 100, 25_000),
    "objects-game": (objects_game, 5_000, 100_000),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(RACES))
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--data", type=Path, default=DATA)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["COGNIVAL_HOME"] = f"{folder}/home"
        for part in arguments.parts:
            if part == "calibration":
                calibration(arguments.data)
                continue
            run, *sizes = RACES[part]
            for size in sizes[: 1 if arguments.small else 2]:
                run(Path(folder), arguments.data, size)


if __name__ == "__main__":
    main()
