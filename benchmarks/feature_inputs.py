"""The inputs of `interfaces.py`. Each maker writes into the working folder, and returns the parameters."""

import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import import_sources, import_vectors
from benchmarks.harness import COGNIVAL, GLOVE, SHARED, measure
from benchmarks.inputs import planted_signal, widened_glove, write_spaced
from benchmarks.readers import write_study
from benchmarks.tasks import write_pairs, write_responses
from benchmarks.voxels import write_scan, write_table

SEED = 613
HERE, HOME = Path(), Path("home")
STUDIES, TASKS = SHARED / "studies", SHARED / "tasks"
DISTILGPT2 = "distilbert/distilgpt2"
SENTENCE = 14


def _glove(words, inputs, name="vectors.txt", seed=SEED):
    """Write GloVe at another width for some of its words, and return them with GloVe's own vectors."""
    glove = _real_glove().sample(words, random_state=SEED)
    write_spaced(name, widened_glove(inputs, glove.index, seed), header=False)
    return glove


@cache
def _real_glove():
    glove = widened_glove(50)
    return glove[glove.index.str.isalpha()]


def _tiny_model(folder="tiny", seed=SEED):
    """Save a random GPT-2 that computes next to nothing, so that all other costs show."""
    import torch
    import transformers

    transformers.logging.disable_progress_bar()
    torch.manual_seed(seed)
    config = transformers.AutoConfig.from_pretrained(DISTILGPT2, n_embd=32, n_layer=2, n_head=2)
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(DISTILGPT2).save_pretrained(folder)
    return f"hf:{folder}"


def _running_text(words):
    """Write reading times of frequent words in sentences."""
    generator, row = np.random.default_rng(SEED), np.arange(words)
    table = pd.DataFrame({"sentence": row // SENTENCE, "position": row % SENTENCE})
    table["word"] = generator.choice(_real_glove().index[:2_000], words)
    table["time"] = generator.normal(240 + 6 * table.word.str.len(), 30).round(1)
    table.to_csv("times.csv", index=False)
    return ["sources=times.csv", "modality=reading-time", "group-column=sentence", "position-column=position"]


def words(count, inputs, measures):
    write_spaced("gaze.txt", planted_signal(_glove(count, inputs), measures), header=True)
    return ["embeddings=vectors.txt", "sources=gaze.txt", "modality=eye-tracking"]


def reading_times(count):
    return [f"embeddings=surprisal:{_tiny_model()}", *_running_text(count), "spillover=2"]


def predictors(count):
    model = _tiny_model()
    return [f"embeddings=[surprisal:{model},{model}]", *_running_text(count), "output=out.csv", "force=True"]


def checkpoints(count, words):
    for step in range(1, count + 1):
        _tiny_model(f"run/checkpoint-{step}00", SEED + step)
    return ["embeddings=hf:run/checkpoint-*", *_running_text(words)]


def readers(words, count):
    return [*write_study(HERE, words, count, SEED), "modality=eye-tracking"]


def epochs(count, channels, times):
    import mne

    glove = _glove(count, 40)
    values = 1e-5 * planted_signal(glove, channels * times).to_numpy().reshape(count, channels, times)
    info, metadata = mne.create_info(channels, 125, "eeg"), pd.DataFrame({"word": glove.index})
    mne.EpochsArray(values, info, metadata=metadata, verbose="error").save("sub-1-epo.fif")
    return ["embeddings=vectors.txt", "sources=sub-1-epo.fif"]


def scan(*shape):
    return write_scan(HERE, *shape, SEED)


def voxels(*shape):
    return write_table(HERE, *shape, SEED)


def suite(part):
    return [f"models={GLOVE}", f"data={SHARED}", *([] if part == "the suite" else [f"only={part}"])]


def minimal_pairs(first):
    return [f"model={_tiny_model()}", f"items={STUDIES / 'blimp'}", f"first={first}"]


def syntaxgym(count):
    Path("suites").mkdir()
    for file in sorted(STUDIES.glob("syntaxgym/*.json.gz"))[-count:]:
        shutil.copy(file, "suites")
    return [f"model={_tiny_model()}", "suites=suites"]


def garden_paths(model):
    return [f"model={_tiny_model() if model == 'tiny' else f'hf:{DISTILGPT2}'}", f"items={STUDIES / 'sap'}"]


def rated_pairs(count):
    return [f"embeddings={GLOVE}", f"pairs={write_pairs(HERE, _real_glove().index, count, SEED)}"]


def responses(count):
    write_responses(HERE, count, SEED)
    return ["human=human.csv", "scores=model.npy"]


def captions(count):
    return [f"model={_tiny_model()}", f"items={TASKS / 'forced-choice/sugarcrepe'}", f"num-samples={count}"]


def substitutes(count):
    swords = TASKS / "swords/swords-v1.1_dev.json.gz"
    return [f"embeddings={GLOVE}", f"benchmark={swords}", f"num-samples={count}", f"data={SHARED}"]


def line_ups(count):
    return [f"train-samples={count}", "n-epochs=2", "max-len=2", f"data-seed={SEED}"]


def vectors(words, dimensions):
    return [f"path={import_vectors.write_vectors(Path('vectors.txt'), f'{words}x{dimensions}')}"]


def table(rows, columns):
    import_sources.write_table(Path("table.csv"), f"{rows}x{columns}")
    return ["path=table.csv", "modality=eeg"]


def stored_run(count, measures):
    """Store a run of two embeddings."""
    _, *source = words(count, 20, measures)
    _glove(count, 10, "narrow.txt", SEED + 1)
    measure([COGNIVAL, "evaluate", "embeddings=[vectors.txt,narrow.txt]", *source, "layers=[]"], HOME)
    return []


def scored_models(count):
    """Store the scores of one model on the suite's domain of meaning under many names."""
    measure(
        [COGNIVAL, "benchmark", shutil.copy(GLOVE, "mine.txt.gz"), "only=meaning", f"data={SHARED}"], HOME
    )
    (run,) = HOME.glob("runs/*/1.json")
    for number in range(2, count + 1):
        run.with_stem(str(number)).write_text(run.read_text().replace('"mine"', f'"mine-{number}"'))
    return []
