"""This module loads a transformers model onto its device, for inference. No code from its repository runs."""

import logging
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from functools import lru_cache, partial, wraps
from typing import Any, Literal

import torch
import transformers
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from cognival.core.errors import CognivalError, UnsuitedModel
from cognival.core.files import digest
from cognival.models.language.batches import is_out_of_memory, lacking_memory
from cognival.models.language.checkpoint import Checkpoint, first_line
from cognival.models.language.hardware import Hardware
from cognival.models.language.pairs import Pair

Head = Literal["none", "causal", "masked", "seq2seq", "image-text", "dual"]
LOADERS = {
    "none": ("AutoModel", "a text model"),
    "causal": ("AutoModelForCausalLM", "a causal language model"),
    "masked": ("AutoModelForMaskedLM", "a masked language model"),
    "seq2seq": ("AutoModelForSeq2SeqLM", "an encoder-decoder language model"),
    "image-text": ("AutoModelForImageTextToText", "a model that reads images and writes text"),
    "dual": ("AutoModelForZeroShotImageClassification", "a model that embeds images and texts"),
}
ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
"""Whether oneDNN multiplies. With AVX2 alone, torch's usual route is about a tenth faster."""
GELU_SCALE = -2 * math.sqrt(2 / math.pi) / math.log(2)
_in_memory: dict[tuple[Checkpoint, int | None, Head, str | None, Hardware], Any] = {}
"""The one network that is loaded."""


def _load_part(loader: str, checkpoint: Checkpoint, role: str = "a model", **options: Any) -> Any:
    """Call `from_pretrained` of the transformers class named `loader`."""
    try:
        with quiet():
            return getattr(transformers, loader).from_pretrained(
                checkpoint.location, revision=checkpoint.revision, trust_remote_code=False, **options
            )
    except Exception as error:  # Damaged files surface as almost any type, from several libraries.
        if "trust_remote_code" in str(error):
            raise CognivalError(
                f"{checkpoint.location} needs its own code, which cognival never runs."
            ) from None
        raise CognivalError(
            f"{checkpoint.location} cannot be loaded as {role}: {first_line(error)}"
        ) from None


@lru_cache(maxsize=1)
def load_config(checkpoint: Checkpoint) -> Any:
    return (
        deepcopy(checkpoint.pair.network.config) if checkpoint.pair else _load_part("AutoConfig", checkpoint)
    )


@lru_cache(maxsize=1)
def load_processor(checkpoint: Checkpoint) -> Any:
    return deepcopy(checkpoint.pair.tokenizer) if checkpoint.pair else _load_part("AutoProcessor", checkpoint)


@lru_cache(maxsize=1)
def load_tokenizer(checkpoint: Checkpoint) -> Any:
    """Load the tokenizer, and refuse a checkpoint that has none."""
    if pair := checkpoint.pair:
        return deepcopy(getattr(pair.tokenizer, "tokenizer", pair.tokenizer))  # A processor holds one.
    tokenizer = None if checkpoint.lacks_tokenizer else _load_part("AutoTokenizer", checkpoint)
    # Where a tokenizer's vocabulary is missing, transformers makes one that knows only its special tokens.
    if tokenizer is None or len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise CognivalError(
            f"{checkpoint.location} has no tokenizer. Name the one that it was trained with, as "
            "tokenizer=FOLDER or tokenizer=OWNER/MODEL."
        )
    return tokenizer


def load_network(
    checkpoint: Checkpoint, seed: int | None, head: Head, attention: str | None, hardware: Hardware
) -> Any:
    """Return a checkpoint's network under a head, ready to run. With a seed, its weights are random."""
    for other in ("causal", "masked"):
        if head == "none" and (checkpoint, seed, other, attention, hardware) in _in_memory:
            head = other  # Its body serves as well.
    if (key := (checkpoint, seed, head, attention, hardware)) not in _in_memory:
        hardware.check()
        _in_memory.clear()  # The network before this one frees its memory first.
        try:
            if seed is not None:
                network = _untrained(checkpoint, seed, head, attention, hardware.torch_dtype)
            elif checkpoint.pair:
                network = _copied(checkpoint.pair, head, attention, hardware)
            else:
                network = _trained(checkpoint, head, attention, hardware.torch_dtype)
            _in_memory[key] = _prepared(torch.nn.Module.to(network, hardware.device), head)
        except (RuntimeError, MemoryError) as error:
            if is_out_of_memory(error):
                raise lacking_memory(f"the weights of {checkpoint.location}") from None
            raise
    return _in_memory[key]


def on_device(network: Any, inputs: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """Put inputs where the network is. Those that are no whole numbers get its precision."""
    return {
        name: tensor.to(network.device, network.dtype if tensor.is_floating_point() else tensor.dtype)
        for name, tensor in inputs.items()
    }


def _copied(pair: Pair, head: Head, attention: str | None, hardware: Hardware) -> Any:
    """Copy a model in memory, and refuse one that lacks the head."""
    loader, role = LOADERS[head]
    if head not in ("none", "dual") and pair.network.get_output_embeddings() is None:
        raise UnsuitedModel(
            f"The {type(pair.network).__name__} in memory is not {role}: it has no output layer. "
            f"Load it with {loader}."
        )
    network = pair.copy_network(hardware.device, hardware.torch_dtype)
    with quiet():
        # A kernel for a GPU does not run on the copy.
        if attention or network.config._attn_implementation not in ("eager", "sdpa"):
            network.set_attn_implementation(attention or "eager")
    return network


def _trained(checkpoint: Checkpoint, head: Head, attention: str | None, dtype: torch.dtype) -> Any:
    """Load the weights under a head, and refuse a checkpoint that lacks some of them."""
    loader, role = LOADERS[head]
    # Naming the attention, even as None, overrides a config.json that asks for a kernel from the hub.
    network, report = _load_part(
        loader, checkpoint, role, dtype=dtype, attn_implementation=attention, output_loading_info=True
    )
    unused = ("pooler.", "decoder.") if head == "none" and network.config.is_encoder_decoder else ("pooler.",)
    if missing := sorted(key for key in report["missing_keys"] if not any(part in key for part in unused)):
        # Weights that the body lacks are damage. Those that only the head lacks were never trained.
        damaged = head == "none" or any(key.startswith(f"{network.base_model_prefix}.") for key in missing)
        refusal = CognivalError if damaged else UnsuitedModel
        raise refusal(f"{checkpoint.location} is not {role}: it has no weights for {missing[0]}.")
    return network


def _untrained(
    checkpoint: Checkpoint, seed: int, head: Head, attention: str | None, dtype: torch.dtype
) -> Any:
    """Draw the weights as `AutoModel.from_config` does after `torch.manual_seed`, and then a head's."""

    def draw(loader: str, role: str) -> Any:
        try:
            return getattr(transformers, loader).from_config(
                deepcopy(load_config(checkpoint)),
                dtype=dtype,
                attn_implementation=attention,
                trust_remote_code=False,
            )
        except ValueError as error:
            raise CognivalError(f"{checkpoint.location} is not {role}: {first_line(error)}") from None

    with torch.random.fork_rng(devices=[]), quiet():
        torch.default_generator.manual_seed(seed)
        body = draw(*LOADERS["none"])
        if head == "none":
            return body
        network = draw(*LOADERS[head])
    # Under some heads the body has no pooler.
    network.base_model.load_state_dict(body.state_dict(), strict=False)
    return network


def _prepared(network: Any, head: Head) -> Any:
    """Make a network fit for inference, in place."""
    if head == "causal" and network.config.model_type == "gpt2":
        # Its logits all lie near -100, which costs float32 two digits. A softmax ignores what they share.
        output = network.get_output_embeddings()
        output.weight = torch.nn.Parameter(output.weight - output.weight.mean(0))
    if head == "image-text":
        _encode_each_image_once(network.base_model)
    _speed_up(network.eval().requires_grad_(False))
    return network


@contextmanager
def quiet() -> Iterator[None]:
    """Hold back the bars and reports that transformers prints; what matters in them is checked here."""
    settings = transformers.logging
    level, bars = settings.get_verbosity(), settings.is_progress_bar_enabled()
    settings.set_verbosity(logging.ERROR)
    settings.disable_progress_bar()
    try:
        yield
    finally:
        settings.set_verbosity(level)
        if bars:
            settings.enable_progress_bar()


def _encode_each_image_once(model: Any) -> None:
    """Remember the last image's encoding. It costs far more than the several prompts shown with it."""
    if not hasattr(type(model), "get_image_features"):
        return
    encode = type(model).get_image_features.__get__(model)
    last: dict[str, Any] = {}

    @wraps(encode)
    def remembered(*arguments: Any, **named: Any) -> Any:
        values = (*arguments, *named.values())
        key = digest(
            list(named), *(v.cpu().double().numpy() if torch.is_tensor(v) else repr(v) for v in values)
        )
        if key not in last:
            last.clear()
            last[key] = encode(*arguments, **named)
        return deepcopy(last[key])

    model.get_image_features = remembered


def _speed_up(network: Any) -> None:
    """Give the network faster routes to the same arithmetic."""
    for module in network.modules():
        kind = type(module)
        if kind is NewGELUActivation:
            module.forward = _tanh_gelu
        elif kind is torch.nn.Linear and _suits_onednn(module.weight):
            module.forward = partial(_linear, module.weight, module.bias)
        elif kind is Conv1D and _suits_onednn(module.weight):
            module.weight.data = module.weight.T.contiguous().T
            module.forward = partial(_linear, module.weight.T, module.bias)


def _tanh_gelu(x: torch.Tensor) -> torch.Tensor:
    """Apply GPT-2's activation. A processor is twice as fast with (1 + tanh u) / 2 = 1 / (1 + exp(-2u))."""
    if x.device.type != "cpu" or x.dtype != torch.float32:
        return torch.nn.functional.gelu(x, approximate="tanh")
    exponent = torch.addcmul(x.new_tensor(GELU_SCALE), x, x, value=0.044715 * GELU_SCALE).mul_(x)
    return torch.div(x, exponent.exp2_().add_(1), out=exponent)


def linear(weight: torch.Tensor, bias: torch.Tensor | None, inputs: torch.Tensor) -> torch.Tensor:
    """Apply a linear layer as a loaded network does."""
    if _suits_onednn(weight):
        return _linear(weight, bias, inputs)
    return torch.nn.functional.linear(inputs, weight, bias)


def _suits_onednn(weight: torch.Tensor) -> bool:
    return ONEDNN and weight.device.type == "cpu" and weight.dtype == torch.float32


def _linear(weight: torch.Tensor, bias: torch.Tensor | None, inputs: torch.Tensor) -> torch.Tensor:
    """Apply a linear layer through oneDNN.

    The operator is private. The public route, `linear(inputs.to_mkldnn(), ...).to_dense()`, gives the same
    bits but copies its input and output. On one AVX-512 core of an AMD EPYC, distilgpt2 reads 1,024 tokens in
    0.54 s with this, in 0.60 s by the public route, and in 1.12 s without oneDNN. A test holds torch to its
    present form.
    """
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
