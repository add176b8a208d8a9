"""This module names modalities, metrics and lists of models, as they stand in sentences and headings."""

from collections.abc import Sequence

from cognival.core.grouping import grouped
from cognival.core.scores import GAIN, Result
from cognival.results.ranking import ALL, Comparison

TITLES = {
    "reading-time": "Reading time",
    "rsa": "RSA",
    "eeg": "EEG",
    "meg": "MEG",
    "fmri": "fMRI",
    ALL: "All modalities",
}
METRICS = {
    "r2": "R²",
    GAIN: "gain in R²",
    "spearman": "Spearman's ρ",
    "rsa": "Spearman's ρ",
    "mean_d_kl": "KL divergence",
    "gap": "GAP",
    "gap_rat": "GAP",
    "lenient_a_f@10": "F@10",
}
CORRECTIONS = {
    "bonferroni": "Bonferroni correction",
    "holm": "Holm correction",
    "fdr": "Benjamini–Hochberg correction",
    "none": "no correction",
}


def metric_name(metric: str) -> str:
    return METRICS.get(metric, metric)


def contest_title(modality: str, metric: str, results: Sequence[Result | Comparison]) -> str:
    """Name a modality or task, with the metric where the scored `results` have several for it."""
    title = TITLES.get(modality, modality.capitalize())
    if any(result.modality == modality and result.metric != metric for result in results):
        return f"{title}, {metric_name(metric)}"
    return title


def joined(names: Sequence[object], most: int = 8, joint: str = "and") -> str:
    """Write `a, b and c`, in at most so many parts, of which the last may be `5 more`."""
    texts = [str(name) for name in names]
    if len(texts) > most:
        texts[most - 1 :] = [f"{len(texts) - most + 1} more"]
    return f" {joint} ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def system_names(systems: Sequence[Result]) -> list[str]:
    """Name the systems of these results, with the layers of one model together: `layers 0-3, 7 of NAME`."""
    names = []
    for own in grouped(systems, lambda result: (result.embedding, result.sweep)):
        layers = sorted({result.layer for result in own if result.sweep and result.layer is not None})
        names.append(f"layers {_ranges(layers)} of {own[0].embedding}" if len(layers) > 1 else own[0].system)
    return names


def _ranges(numbers: Sequence[int]) -> str:
    stretches = grouped(list(enumerate(numbers)), lambda each: each[1] - each[0])
    return ", ".join(f"{own[0][1]}-{own[-1][1]}" if len(own) > 1 else str(own[0][1]) for own in stretches)
