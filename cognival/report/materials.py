"""The part of the methods that says which data and models a run used, and how each was read."""

from collections.abc import Iterator, Mapping
from typing import Any

from cognival.core.grouping import grouped
from cognival.core.names import counted
from cognival.core.options import ALL_COLUMNS, SourceOptions, VectorOptions
from cognival.core.scores import Result
from cognival.report.findings import Findings
from cognival.report.provenance import assignments
from cognival.report.references import about_data, bracketed
from cognival.report.scopes import named, scoped

EXCLUSIONS = {
    "first": "the first word of each sentence",
    "last": "the last word of each sentence",
    "punctuation": "words with punctuation",
}
CONTEXTS = {
    "word": {"word": "alone", "sentence": "in its sentence", "text": "in its whole text"},
    "sentence": {"sentence": "alone", "text": "in its passage"},
}
"""By a source's unit and the recorded context, where a language model read each row."""
POOLINGS = {
    "mean": "its vector is the mean of its tokens' hidden states",
    "first": "its vector is the hidden state of its first token",
    "last": "its vector is the hidden state of its last token",
}
CORRECTED = "corrected for the word boundary after Pimentel and Meister (2024) and Oh and Schuler (2024)"
UNCORRECTED = "with no correction for the word boundary"
HASH_DIGITS = 12


def data_sentences(findings: Findings) -> Iterator[str]:
    """Say what was predicted in each data set, and which of its rows were scored."""
    scored = findings.scored
    for own in grouped(scored, lambda result: result.dataset):
        about = about_data(findings, own[0])
        facts = [bracketed(about), _size(own, findings.unit(own[0]))]
        if options := _given(about, SourceOptions):
            facts.append(f"read with {options}")
        yield f"In {own[0].dataset} ({'; '.join(filter(None, facts))}) we predicted {_features(own)}."
    yield "Rows without a vector or a measurement were left out."
    yield from scoped(scored, lambda result: _transform(findings, result))
    yield from scoped(scored, lambda result: _exclusions(findings, result))


def model_sentences(findings: Findings) -> Iterator[str]:
    """Say what each model is, and what was taken from those that are language models."""
    scored, known = findings.scored, findings.run.provenance.embeddings
    examples = {result.embedding: result for result in scored}
    controls = [name for each in findings.experiments for name in each.controls if name in known]
    for name in dict.fromkeys([*examples, *controls]):
        read = examples[name].extras if name in examples else {}
        if facts := _identity(name, known.get(name, {}), read):
            yield f"The {'model' if name in examples else 'control'} {name} is {facts}."
    layers = {
        (own[0].embedding, own[0].source): sorted({each.layer for each in own if each.layer is not None})
        for own in grouped(scored, lambda result: (result.embedding, result.source))
    }

    def reading(result: Result) -> str | None:
        clauses = [
            *_context(result, findings.unit(result)),
            *_values(result),
            *_layer(findings, result, layers[result.embedding, result.source]),
        ]
        text = "; ".join(clauses)
        return f"{text[0].upper()}{text[1:]}." if clauses else None

    yield from scoped(scored, reading)
    yield from scoped(scored, lambda result: _control_models(findings, result))


def _size(results: list[Result], unit: str) -> str:
    counts = sorted({result.words for result in results})
    rows = f"{counts[0]:,} to {counts[-1]:,} {unit}s" if len(counts) > 1 else counted(counts[0], unit)
    if not (people := {result.participant for result in results} - {None}):
        return rows
    with_mean = " and their mean" if any(result.participant is None for result in results) else ""
    return f"{rows}; {counted(len(people), 'participant')}{with_mean}, each fitted separately"


def _features(results: list[Result]) -> str:
    features = list(dict.fromkeys(result.feature for result in results))
    return named(["all columns together" if each == ALL_COLUMNS else each for each in features])


def _given(about: Mapping[str, Any], options: type) -> str:
    """Write the options of this group that an import recorded, as they are typed."""
    return assignments({name: about.get(name) for name in options.__annotations__})


def _transform(findings: Findings, result: Result) -> str | None:
    if findings.experiment(result).transform == "log":
        return "Each measure was replaced by its logarithm, and zeros were left out."
    return None


def _exclusions(findings: Findings, result: Result) -> str | None:
    """Name what `exclude=` left out. Only running text has sentences."""
    asked = findings.experiment(result).exclude
    # Only running text stores `items`. Its grouping does not tell, since a single text is cut into blocks.
    kinds = [
        EXCLUSIONS[kind] for kind in asked if kind == "punctuation" or "items" in findings.fitting(result)
    ]
    return f"These were read but not scored: {named(kinds)}." if kinds else None


def _identity(name: str, about: Mapping[str, Any], read: Mapping[str, Any]) -> str:
    """Say where a model comes from. A result knows of a tokenizer that only its experiment named."""
    if not about.get("origin"):
        return ""
    facts = [bracketed(about)]
    if revision := about.get("revision") or read.get("revision"):
        facts.append(f"revision {revision}")
    if "sha256" in about:
        facts.append(f"checksum {named([each[:HASH_DIGITS] for each in about['sha256'].split('; ')])}")
    if "step" in about:
        facts.append(f"training step {about['step']}")
    if "weights_seed" in about:
        facts.append(f"untrained, with random weights from seed {about['weights_seed']}")
    if "dtype" in about:
        facts.append(f"run in {about['dtype']}")
    if tokenizer := read.get("tokenizer") or about.get("tokenizer"):
        facts.append(f"with the tokenizer of {tokenizer}")
    if options := _given(about, VectorOptions):
        facts.append(f"read with {options}")
    origin = "a model of that name" if about["origin"] == name else about["origin"]
    details = "; ".join(filter(None, facts))
    return f"{origin} ({details})" if details else origin


def _context(result: Result, unit: str) -> Iterator[str]:
    """Say what a language model read around each row."""
    read = result.extras
    if "window" not in read or not (
        place := CONTEXTS.get(unit, CONTEXTS["word"]).get(read.get("context", ""))
    ):
        return
    parts = [f"each {unit if unit in CONTEXTS else 'word'} was read {place}"]
    if read.get("start_token"):
        parts.append(f"after the start token {read['start_token']}")
    if read.get("leading_space"):
        parts.append("with a space before it")
    if read["context"] != "word":
        parts.append(f"in windows of at most {read['window']} tokens")
    yield ", ".join(parts)


def _values(result: Result) -> Iterator[str]:
    """Say how a word's tokens became its value. Models that are joined list their poolings with `; `."""
    is_entropy = "entropy:" in result.embedding or (result.layer is None and "unit" in result.extras)
    for pooling in dict.fromkeys(str(result.extras.get("pooling")).split("; ")):
        if pooling == "sum":
            boundary = CORRECTED if result.extras.get("word_boundary") is True else UNCORRECTED
            yield f"its surprisal is the sum over its tokens, in nats, {boundary}"
        elif pooling == "first" and is_entropy:
            yield "its entropy is that of the prediction of its first token, in nats"
        elif pooling == "mean" and "window" not in result.extras:
            yield "a sentence's vector is the mean of those of its words that have one"
        elif pooling in POOLINGS:
            yield POOLINGS[pooling]


def _layer(findings: Findings, result: Result, layers: list[int]) -> Iterator[str]:
    if result.sweep:
        yield f"each of the layers {layers[0]} to {layers[-1]} was scored separately, 0 being the input"
    elif layers and findings.protocol == "calibrated" and findings.experiment(result).layer == "best":
        yield "the layer was chosen inside each training fold"
    elif layers:
        yield f"layer {named(layers, 'or')} was used, 0 being the input"


def _control_models(findings: Findings, result: Result) -> str | None:
    """Say how the language models among the controls were read, which no result records."""
    known = findings.run.provenance.embeddings
    if findings.task or not any(
        "revision" in known.get(each, {}) for each in findings.experiment(result).controls
    ):
        return None
    asked = findings.experiment(result)
    options = assignments({name: getattr(asked, name) for name in ("context", "pooling", "word_boundary")})
    return (
        f"Language models among the controls were read with {options}, and hidden states at the last layer."
    )
