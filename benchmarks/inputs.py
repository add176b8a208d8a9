"""Inputs of the sizes that are benchmarked, where no real file of that size is at hand."""

import numpy as np
import pandas as pd

from benchmarks.harness import GLOVE


def read_spaced(path, **options):
    return pd.read_csv(path, sep=" ", quoting=3, keep_default_na=False, index_col=0, **options)


def write_spaced(path, frame, header):
    frame.to_csv(path, sep=" ", quoting=3, header=header, float_format="%.6g", index_label="word")
    return path


def widened_glove(dimension, words=None, seed=0):
    """GloVe-50 spread over more dimensions, with noise of the same size."""
    glove = read_spaced(GLOVE, header=None)
    if words is not None:
        glove = glove[glove.index.isin(words)]
    if dimension == 50 and not seed:
        return glove
    generator = np.random.default_rng(seed)
    spread = glove.to_numpy() @ generator.normal(size=(50, dimension)) / 50**0.5
    return pd.DataFrame(0.4 * (spread + generator.normal(size=spread.shape) * spread.std()), glove.index)


def planted_signal(vectors, outputs):
    """Values around 0.5 with a weak linear signal, like the scaled EEG sources."""
    generator = np.random.default_rng(1)
    signal = vectors.to_numpy()[:, :50] @ generator.normal(size=(50, outputs))
    values = 0.5 + 0.025 * signal / signal.std() + 0.082 * generator.normal(size=signal.shape)
    return pd.DataFrame(values, vectors.index, [f"e{number}" for number in range(1, outputs + 1)])
