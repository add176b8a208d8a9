import weakref

import pytest
import torch
from transformers import AutoModel
from transformers.activations import NewGELUActivation

from cognival.models.language import loading
from cognival.models.language.predictors import open_model


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")
@pytest.mark.parametrize("shape", [(5, 7), (2, 5, 7)])
@pytest.mark.parametrize("has_bias", [True, False])
def test_torchs_private_linear_operator_is_still_a_linear_layer(shape, has_bias):
    torch.manual_seed(0)
    inputs, weight, bias = torch.randn(shape), torch.randn(3, 7), torch.randn(3) if has_bias else None
    torch.testing.assert_close(
        loading._linear(weight, bias, inputs), torch.nn.functional.linear(inputs, weight, bias)
    )


@pytest.mark.parametrize("kind", ["gpt2", "bert"])
@pytest.mark.parametrize("onednn", sorted({False, torch.backends.mkldnn.is_available()}))
def test_either_processors_route_gives_the_networks_own_states(kind, onednn, tiny_model, monkeypatch):
    monkeypatch.setattr(loading, "ONEDNN", onednn)
    network, ids = AutoModel.from_pretrained(tiny_model(kind)).requires_grad_(False), torch.arange(20)[None]
    wanted = network(ids).last_hidden_state
    loading._speed_up(network)
    torch.testing.assert_close(network(ids).last_hidden_state, wanted, rtol=1e-4, atol=1e-4)


def test_the_quick_gelu_is_transformers_own():
    x = torch.cat([torch.linspace(-12, 12, 4001), torch.tensor([-1e15, -300, 300, 1e15])])
    wanted = NewGELUActivation()(x.double())
    torch.testing.assert_close(loading._tanh_gelu(x).double(), wanted, rtol=3e-7, atol=1e-7)


def test_one_network_serves_every_use_and_makes_way_for_the_next(tiny_model, home):
    states, surprisal, other = (
        open_model(reference, home.cache).language_model
        for reference in (
            f"hf:{tiny_model('gpt2')}",
            f"surprisal:{tiny_model('gpt2')}",
            f"hf:{tiny_model('bert')}",
        )
    )
    answerer = states.answerer()
    assert answerer.network is surprisal.network("causal")
    weights = weakref.ref(answerer.network.get_input_embeddings().weight)
    other.network("none")
    assert weights() is None
