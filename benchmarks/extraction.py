"""Extraction against a batched transformers loop, both in float32 with the model already loaded.

python -m benchmarks.extraction [--sentences N] [--device cuda] [MODEL ...]
"""

import argparse
import csv
import re
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import torch
import transformers

from cognival.core.stimuli import Placement, Stimuli
from cognival.models.base import Request
from cognival.models.language.hardware import Hardware
from cognival.models.language.predictors import open_model

UCL = Path(__file__).parents[2] / "shared" / "data" / "ucl-devarda" / "all_measures.csv"
BATCH_SIZES = {"cpu": (8, 32), "cuda": (32, 128, 512)}


def ucl_words(sentences: int | None) -> Stimuli:
    """Take the corpus's sentences. Any beyond its own are those again, with their words shuffled."""
    with UCL.open(encoding="utf-8") as file:
        texts = list(dict.fromkeys(row["sentence"] for row in csv.DictReader(file)))[:sentences]
    generator = np.random.default_rng(0)
    more = islice(cycle(texts.copy()), (sentences or len(texts)) - len(texts))
    texts += [" ".join(generator.permutation(text.split())) for text in more]
    return running_words(texts)


def running_words(texts: list[str]) -> Stimuli:
    rows = [
        (match.group(), number, match.start(), match.end(), place)
        for number, text in enumerate(texts)
        for place, match in enumerate(re.finditer(r"\S+", text))
    ]
    words, *columns = map(list, zip(*rows, strict=True))
    return Stimuli(words, context=Placement(texts, *columns))


@torch.inference_mode()
def loop(model, tokenizer, texts: list[str], layers: slice, batch: int, output: Path) -> np.ndarray:
    """What a careful user writes: no head, no gradients, padded batches, and all layers from one pass."""
    start = "" if tokenizer.cls_token else tokenizer.bos_token
    vectors = []
    for first in range(0, len(texts), batch):
        some = texts[first : first + batch]
        inputs = tokenizer([start + text for text in some], padding=True, return_tensors="pt")
        states = model(**inputs.to(model.device), output_hidden_states=True).hidden_states
        states = torch.stack(states[layers]).cpu()
        for number, text in enumerate(some):
            for word in re.finditer(r"\S+", text):
                begin, end = (
                    inputs.char_to_token(number, len(start) + place)
                    for place in (word.start(), word.end() - 1)
                )
                vectors.append(states[:, number, begin : end + 1].mean(1))
    stacked = torch.stack(vectors, 1).numpy()
    np.save(output, stacked)
    return stacked


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return result, time.perf_counter() - start


def compare(name: str, words: Stimuli, cache: Path, device: str) -> None:
    model = transformers.AutoModel.from_pretrained(name, dtype=torch.float32).to(device)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    embedding = open_model(f"hf:{name}", cache).on(Hardware(device))
    texts, output, middle = words.context.texts, cache / "peer.npy", model.config.num_hidden_layers // 2
    loop(model, tokenizer, texts[:8], slice(None), 8, output)
    embedding.embed(running_words(texts[:8]), Request())

    print(f"{name}, {len(words):,} words, on {device}")
    for label, layer, layers in [
        ("all layers", None, slice(None)),
        ("the middle layer", middle, slice(middle, middle + 1)),
    ]:
        times = {}
        for batch in BATCH_SIZES[device]:
            wanted, times[batch] = timed(loop, model, tokenizer, texts, layers, batch, output)
        best = min(times, key=times.get)
        vectors, seconds = timed(embedding.embed, words, Request(layer=layer))
        error = np.abs(vectors.values - wanted).max() / np.abs(wanted).max()
        print(
            f"  {label}: {seconds:.2f} s, {times[best] / seconds:.1f} times as fast as the loop at its best "
            f"batch size, {best}; relative difference {error:.0e}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "models", nargs="*", default=["openai-community/gpt2", "google-bert/bert-base-uncased"]
    )
    parser.add_argument("--sentences", type=int)
    parser.add_argument("--device", default="cpu", choices=BATCH_SIZES)
    options = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as cache:
        for name in options.models:
            compare(name, ucl_words(options.sentences), Path(cache), options.device)


if __name__ == "__main__":
    main()
