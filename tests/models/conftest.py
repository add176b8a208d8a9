import pytest
import torch
import transformers

TINY = {
    "gpt2": (
        "distilbert/distilgpt2",
        "GPT2LMHeadModel",
        {"n_embd": 16, "n_layer": 3, "n_head": 2, "n_positions": 32},
    ),
    "bert": (
        "sentence-transformers/all-MiniLM-L6-v2",
        "BertForMaskedLM",
        {
            "hidden_size": 16,
            "num_hidden_layers": 3,
            "num_attention_heads": 2,
            "intermediate_size": 32,
            "max_position_embeddings": 32,
        },
    ),
    "t5": (
        "google-t5/t5-small",
        "T5ForConditionalGeneration",
        {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 3, "num_decoder_layers": 1, "num_heads": 2},
    ),
}


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """Makes the folder of a small random model with a real tokenizer: byte-level, WordPiece or unigram."""
    made = {}

    def make(kind, **changes):
        key = (kind, *changes.items())
        if key not in made:
            original, architecture, sizes = TINY[kind]
            config = transformers.AutoConfig.from_pretrained(original, **sizes | changes)
            config.initializer_range = 0.3
            made[key] = tmp_path_factory.mktemp(kind)
            torch.manual_seed(0)
            getattr(transformers, architecture)(config).save_pretrained(made[key])
            transformers.AutoTokenizer.from_pretrained(original).save_pretrained(made[key])
        return made[key]

    return make
