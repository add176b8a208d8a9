"""`device=` and `dtype=` reach language models. A stand-in replaces the GPU."""

import numpy as np
import pytest
import torch
import transformers

import cognival
from cognival.core.errors import CognivalError
from cognival.evaluations.substitution.masked import MaskedGenerator
from cognival.models.base import Request
from cognival.models.language.hardware import Hardware
from cognival.models.language.passages import Span
from cognival.models.language.predictors import open_model, open_pair
from cognival.models.language.sentences import region_surprisals
from tests.models.test_embeddings import running
from tests.models.test_passes import WORDS, evaluate, reading_times, texts

GPU = Hardware("cuda")
SENTENCES = [(text[:60],) for text in texts(6)]


def states(model):
    return model.embed(
        running(*texts(2), *(" ".join(np.roll(WORDS * 2, turn)) for turn in range(6))), Request()
    ).values


def sentences(model):
    return region_surprisals(model.language_model, SENTENCES)


def answers(model):
    answerer, prompts = (
        model.language_model.answerer(),
        [f"one {word} ran" for word in ("red", "dog", "cat") * 6],
    )
    prompts = [f"{number} {prompt}" for number, prompt in enumerate(prompts)]
    written = [len(text) for text in answerer.write(prompts, 2)]
    letters, sums = (
        answerer.letter_scores(prompts, "AB"),
        answerer.log_likelihoods(prompts, [["a red dog"]] * 18),
    )
    return np.c_[written, letters[0], sums[0]]


def substitutes(model):
    (proposed,) = MaskedGenerator(model.language_model, "bert-ls", 0).propose(
        [Span("one red dog ran", 8, 11)]
    )
    return [score for _, score in proposed]


WORK = [
    ("hf", "gpt2", states),
    ("untrained:hf", "t5", states),
    ("surprisal", "gpt2", states),
    ("hf", "gpt2", sentences),
    ("hf", "bert", sentences),
    ("hf", "gpt2", answers),
    ("hf", "bert", substitutes),
]


def test_the_stand_in_refuses_what_a_gpu_would(gpu):
    with gpu():
        there, here = torch.ones(2).to("cuda"), torch.ones(2)
        assert (there * 2).device.type == "cuda" and there.cpu().numpy().tolist() == [1, 1]
        for wrong in (lambda: there + here, there.numpy, lambda: here[there.long()]):
            with pytest.raises((RuntimeError, TypeError)):
                wrong()


@pytest.mark.parametrize(("prefix", "kind", "work"), WORK)
def test_another_device_gives_the_same_also_in_halved_batches(prefix, kind, work, tiny_model, gpu, tmp_path):
    reference = f"{prefix}:{tiny_model(kind)}"
    wanted = work(open_model(reference, tmp_path / "cpu"))
    with gpu(room=64) as fake:
        given = work(open_model(reference, tmp_path / "gpu").on(GPU))
    np.testing.assert_allclose(given, wanted, atol=2e-4)
    assert fake.lookups and 1 <= fake.overflows <= 6


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize(("prefix", "kind", "work"), WORK)
def test_a_real_gpu_gives_the_same(prefix, kind, work, tiny_model, tmp_path):
    reference = f"{prefix}:{tiny_model(kind)}"
    wanted = work(open_model(reference, tmp_path / "cpu"))
    np.testing.assert_allclose(work(open_model(reference, tmp_path / "gpu").on(GPU)), wanted, atol=2e-4)


def test_a_model_in_memory_is_copied_to_the_device(tiny_model, gpu, home):
    network = transformers.AutoModelForCausalLM.from_pretrained(tiny_model("gpt2"))
    model = open_pair(
        "mine", network, transformers.AutoTokenizer.from_pretrained(tiny_model("gpt2")), home.cache
    )
    with gpu() as fake:
        given = sentences(model.on(GPU))
        assert fake.lookups and network.device.type == "cpu"
    np.testing.assert_allclose(
        given, sentences(open_model(f"hf:{tiny_model('gpt2')}", home.cache)), atol=2e-4
    )


def test_batches_grow_with_the_free_memory(tiny_model, gpu, tmp_path):
    largest = []
    for free in (2**24, 2**33):
        with gpu(free=free) as fake:
            states(open_model(f"hf:{tiny_model('gpt2')}", tmp_path / str(free)).on(GPU))
        largest.append(max(fake.lookups))
    assert largest[0] <= 32 < 100 < largest[1]


def test_a_text_that_does_not_fit_alone_is_refused(tiny_model, gpu, home):
    with gpu(room=8), pytest.raises(CognivalError, match=r"too little memory .* single text.*bfloat16"):
        states(open_model(f"hf:{tiny_model('gpt2')}", home.cache).on(GPU))


@pytest.fixture
def pairs(tmp_path):
    (tmp_path / "pairs.csv").write_text("good,bad\nThe dogs bark.,The dogs barks.\nIt runs.,It run.\n")
    return tmp_path / "pairs.csv"


def test_the_calls_pass_the_device_on(tiny_model, gpu, pairs):
    reference, columns = f"hf:{tiny_model('gpt2')}", {"text_column": "text", "position_column": "place"}
    for call in (
        lambda: cognival.task("minimal-pairs", items=pairs, model=reference, device="cuda"),
        lambda: cognival.extract(
            f"shuffled:{reference}+lexical", reading_times(1), modality="eeg", device="cuda", **columns
        ),
        lambda: states(cognival.load_model(reference, device="cuda")),
    ):
        with gpu() as fake:
            call()
        assert fake.lookups


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_missing_gpu_is_named(tiny_model, cli, pairs):
    outcome = cli(
        ["task", "minimal-pairs", f"items={pairs}", f"model=hf:{tiny_model('gpt2')}", "device=cuda"]
    )
    assert outcome.status == 1 and "no GPU is available" in outcome.err


@pytest.mark.parametrize(("prefix", "kind", "work"), [WORK[0], *WORK[2:5]])
def test_half_precision_is_close_and_is_stored_apart(prefix, kind, work, tiny_model, home):
    model = open_model(f"{prefix}:{tiny_model(kind)}", home.cache)
    full, half = np.array(work(model)), np.array(work(model.on(Hardware(dtype="bfloat16"))))
    assert 1e-5 < np.linalg.norm(half - full) / np.linalg.norm(full) < 0.05
    np.testing.assert_array_equal(work(model), full)


def test_a_result_records_its_precision_unless_it_is_float32(tiny_model):
    reference = f"hf:{tiny_model('gpt2')}"
    assert evaluate(reference, layer=1, dtype="bfloat16")[0]["dtype"] == "bfloat16"
    assert "dtype" not in evaluate(reference, layer=1)[0]
