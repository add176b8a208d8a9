"""The methods text follows every setting. An option that is neither changed nor exempt here fails."""

import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import cognival
from cognival.core import options
from cognival.core.parameters import options_of
from cognival.report.findings import Findings
from cognival.report.folders import without_folders
from cognival.report.methods import methods_section

DECLARED = {
    name
    for group in vars(options).values()
    if isinstance(group, type) and group.__module__ == options.__name__
    for name in options_of(group)
}
CHANGE_NO_NUMBER = {
    "cpu_count",
    "processes",
    "scheduler",
    "n_gpus",
    "force",
    "trust_pickle",
    "level",
    "sort",
    "significant",
    "data",
}

pytestmark = pytest.mark.filterwarnings("ignore::cognival.CognivalWarning")

WORDS = [a + b + c for a in "bdfg" for b in "aeiou" for c in ("l", "mp", "st")]
NETWORK = {"layers": [[3]], "epochs": [1]}
PAPER = NETWORK | {"protocol": "paper"}
TEXT = {"group_column": "sentence", "position_column": "place"}
STATES, SURPRISAL = TEXT | {"embeddings": "hf:{model}"}, TEXT | {"embeddings": "surprisal:{model}"}

CHANGES = {
    # option: (a value, what the methods must then say, the other options of both runs)
    "protocol": ("paper", "paper protocol", NETWORK),
    "folds": (3, "3-fold cross-validation", {}),
    "seed": (7, "(seed 7)", {}),
    "layers": ([[5, 2]], "hidden sizes 5–2;", NETWORK),
    "activations": (["tanh", "elu"], "tanh or elu activation", NETWORK),
    "batch_size": ([16], "batches of 16;", NETWORK),
    "epochs": ([2], "at most 2 epochs", NETWORK),
    "cv_split": (4, "4-fold cross-validation inside", PAPER),
    "validation_split": (0.25, "stopped early on 25%", NETWORK),
    "cognitive_features": (["TRT"], "we predicted TRT.", {}),
    "baselines": (True, "1 baseline of uniform random vectors", {}),
    "num_baselines": (2, "2 baselines", {"baselines": True}),
    "standard_controls": ("basic", "The controls were length and frequency.", {}),
    "controls": (["TRT"], "inner punctuation and column TRT.", {}),
    "spillover": (2, "the 2 words before", TEXT),
    "previous_word": (True, "the word before", TEXT),
    "transform": ("log", "its logarithm", {}),
    "exclude": (["last"], "not scored: the last word of each sentence.", TEXT),
    "layer": ("2", "layer 2 was used", STATES),
    "context": ("word", "Each word was read alone", STATES),
    "pooling": ("last", "the hidden state of its last token", STATES),
    "dtype": ("bfloat16", "run in bfloat16", STATES),
    "word_boundary": (False, "no correction for the word boundary", SURPRISAL),
    "alpha": (0.2, "level was 0.2,", {}),
    "test": ("permutation", "sign-flip permutation test", {"baselines": True}),
    "correction": ("holm", "Holm correction", {}),
    "member": ("b.txt", "member=b.txt", {"embeddings": "vectors.zip", "member": "a.txt"}),
    "header": (False, "header=False", {}),
    "all_columns": (True, "all-columns=True", {}),
    "modality": ("reading-time", "In reading-time_lab", {}),
    "word_column": ("lemma", "word-column=lemma", {}),
    "features": (["FFD"], "we predicted FFD.", {}),
    "joint": (True, "all columns together", {}),
    "text_column": ("text", "the words of one sentence or text", {}),
    "group_column": (["sentence"], "group-column=[sentence]", {"text_column": "text"}),
    "position_column": ("place", "position-column=place", {"text_column": "text"}),
    "participant_column": ("who", "2 participants", {}),
    "missing": (["9999"], "missing=[9999]", {}),
    "where": (["who:ann"], "where=[who:ann]", {}),
    "sheet": (["second"], "sheet=[second]", {"sources": "lab.xlsx", "sheet": ["first"]}),
    "language": ("de", "language=de", {}),
    "story_order": (True, "contiguous blocks of a story", {}),
}
TESTED_APART = {"tokenizer", "device", "permutations", "embeddings", "cognitive_sources", "modalities"}
TESTED_APART |= {"window", "events", "mask", "tr", "delays"}
CHOOSE_BENCHMARKS = {"suite", "only"}


def methods(results, **view):
    section = methods_section(Findings.of(without_folders(results.verdicts(**view)), 3))
    return " ".join(paragraph.text for paragraph in section.blocks)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Sixty words in twelve sentences, in the forms that the options need."""
    folder, generator = tmp_path_factory.mktemp("methods"), np.random.default_rng(0)
    table = pd.DataFrame({"word": WORDS, "lemma": WORDS[::-1], "who": ["ann"] * 30 + ["bob"] * 30})
    table = table.assign(sentence=table.index // 5, place=table.index % 5)
    table["text"] = table.groupby("sentence")["word"].transform(" ".join)
    table[["FFD", "TRT"]] = generator.uniform(150, 400, (len(WORDS), 2))
    table.to_csv(folder / "lab.csv", index=False)
    with pd.ExcelWriter(folder / "lab.xlsx") as workbook:
        table.to_excel(workbook, sheet_name="first", index=False)
        table.assign(FFD=table["TRT"], TRT=table["FFD"]).to_excel(workbook, sheet_name="second", index=False)
    lines = [f"{word} {' '.join(map(str, generator.normal(size=3)))}\n" for word in WORDS]
    (folder / "vectors.txt").write_text("".join(lines))
    with zipfile.ZipFile(folder / "vectors.zip", "w") as archive:
        archive.writestr("a.txt", "".join(lines))
        archive.writestr("b.txt", "".join(lines[1:]))
    return folder


@pytest.fixture
def run(files, tiny_model, monkeypatch):
    """Scores the table by ridge in two folds, which takes a few hundredths of a second."""
    monkeypatch.chdir(files)
    monkeypatch.setenv("COGNIVAL_HOME", str(files / "home"))
    plain = {"embeddings": "vectors.txt", "sources": "lab.csv", "modality": "eye-tracking", "folds": 2}
    plain |= {"word_column": "word", "features": ["FFD", "TRT"], "participant_column": "none"}
    plain |= {"layers": [], "baselines": False, "num_baselines": 1, "processes": 1}

    def evaluate(**changes):
        given = {
            name: value.format(model=tiny_model("gpt2")) if "{model}" in str(value) else value
            for name, value in (plain | changes).items()
        }
        return cognival.evaluate(given.pop("embeddings"), given.pop("sources"), **given)

    return evaluate


def test_every_declared_option_is_tested():
    assert set(CHANGES) | TESTED_APART | CHANGE_NO_NUMBER | CHOOSE_BENCHMARKS == DECLARED


@pytest.mark.parametrize("option", CHANGES)
def test_a_changed_option_changes_the_methods(run, option):
    value, phrase, others = CHANGES[option]
    assert phrase not in methods(run(**others))
    assert phrase in methods(run(**others | {option: value}))


def test_a_language_model_is_named_with_its_revision_tokenizer_and_layer(run, tiny_model, tmp_path):
    bare = tmp_path / "checkpoint-500"
    bare.mkdir()
    for name in ("config.json", "model.safetensors"):
        (bare / name).write_bytes((tiny_model("gpt2") / name).read_bytes())
    results = run(**TEXT, embeddings=[f"hf:{bare}", f"untrained:entropy:{bare}"], tokenizer="{model}")
    text = methods(results)
    for phrase in (
        f"revision {results[0]['revision']}; training step 500; with the tokenizer of gpt2",
        "untrained, with random weights from seed 0",
        "For hf:checkpoint-500, each word was read in its whole text, after the start token <|endoftext|>, "
        "in windows of at most 32 tokens; its vector is the mean of its tokens' hidden states; the layer was "
        "chosen inside each training fold.",
        "its entropy is that of the prediction of its first token",
        "Simes' rule",
    ):
        assert phrase in text
    assert str(tmp_path) not in text

    text = methods(run(**STATES, layer="all"))
    assert "each of the layers 0 to 3 was scored separately" in text
    assert "the layer was chosen" not in text.lower()


def test_a_table_of_sentences_is_described_as_one(tiny_model):
    generator = np.random.default_rng(0)
    sentences = [" ".join(generator.choice(WORDS, 4)) for _ in range(40)]
    table = pd.DataFrame({"sentence": sentences, "bold": generator.normal(size=40)})
    models = {"static": dict(zip(WORDS, generator.normal(size=(60, 3)), strict=True))}
    models["deep"] = f"hf:{tiny_model('gpt2')}"
    text = methods(
        cognival.evaluate(
            models, table, modality="fmri", text_column="sentence", layers=[], baselines=False, processes=1
        )
    )
    for phrase in (
        "(40 sentences;",
        "For static, a sentence's vector is the mean of those of its words",
        "For deep, each sentence was read alone",
        "the rows of one sentence.",
        "if they have the same sentence.",
    ):
        assert phrase in text
    assert "each word" not in text


def test_recordings_are_described_with_their_own_options(shared, planted_study):
    scan = {"sources": planted_study / "run-*_bold.nii.gz", "baselines": False, "processes": 1}
    plain = methods(cognival.evaluate("lexical", **scan))
    assert "(352 volumes)" in plain and "delayed by 2, 4, 6 and 8 s" in plain and "10 s left out" in plain
    given = {"events": planted_study / "run-*_events.tsv", "mask": planted_study / "mask.nii.gz"}
    changed = methods(cognival.evaluate("lexical", **scan, **given, tr=2, delays=[3, 5.5]))
    for phrase in ("events=[run-*_events.tsv]", "mask=mask.nii.gz", "tr=2", "delayed by 3 and 5.5 s"):
        assert phrase in changed and phrase not in plain

    path = shared / "studies/n400-epochs/subject04-epo.fif"
    epochs = cognival.evaluate(
        "column:FAS", path, word_column="association", window=[0.3, 0.5], baselines=False
    )
    assert "(200 epochs; read with word-column=association window=[0.3, 0.5])" in methods(epochs)


def test_words_left_out_of_a_single_text_are_named(run):
    times = np.random.default_rng(0).uniform(150, 400, len(WORDS))
    table = pd.DataFrame({"word": WORDS, "sentence": 1, "place": range(len(WORDS)), "FFD": times})
    results = run(embeddings="lexical", sources=table, features=["FFD"], exclude=["first"], **TEXT)
    assert (results[0]["grouping"], results[0]["words"]) == ("block", len(WORDS) - 1)
    assert "not scored: the first word of each sentence." in methods(results)


def test_an_option_that_has_no_effect_is_not_claimed(run):
    """A table of single words has no sentences, and static vectors have no layers."""
    with pytest.warns(match="no running text"):
        asked = methods(run(spillover=1, exclude=["first"], pooling="last", layer="2", epochs=[7]))
    assert asked == methods(run())


def test_experiments_that_differ_are_told_apart(run):
    run(configuration="mixed", embeddings="lexical", standard_controls="none")
    run(configuration="mixed", transform="log")
    run(configuration="mixed", modality="eeg")
    results = cognival.run("mixed", processes=1)
    text = methods(results)
    assert "For vectors on eye-tracking_lab, each measure was replaced by its logarithm" in text
    assert "For lexical, the only control was the training mean" in text
    assert "For vectors, the controls were length" in text

    for narrowed in (
        methods(results, modalities="eeg"),
        methods(cognival.run("mixed", cognitive_sources="eeg_lab", processes=1)),
    ):
        assert ("eeg_lab" in narrowed, "eye-tracking" in narrowed) == (True, False)
    assert "1 model (lexical)" in methods(cognival.run("mixed", embeddings="lexical", processes=1))
    assert "permutations=9 " in methods(cognival.rsa("mixed", permutations=9))


def test_a_gpu_is_named(run, monkeypatch):
    """Only the stored record is changed, since the test must run without one."""
    results = run(**NETWORK)
    assert "GPU" not in methods(results)
    stored = results.run.record(results.run.results[0])
    details = {**stored.details, "settings": stored.details["settings"] | {"device": "cuda"}}
    monkeypatch.setattr(type(results.run), "record", lambda *_: replace(stored, details=details))
    assert "on a GPU" in methods(results)
