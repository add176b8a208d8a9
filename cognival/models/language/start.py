"""The start token stands before a text, so that a causal model can predict the first word from it."""

from typing import Any

END_OF_DOCUMENT = "<|endoftext|>"
"""Chat models that name a turn marker as their start and end were pretrained on documents parted by this."""


def start_token(tokenizer: Any, config: Any) -> list[int]:
    """Find what stood before a document in training: the beginning token, else the end of the one before.

    The tokenizer's word is taken unless the model has no such token, or it marks the turns of a chat.
    """
    named = [token for token in (tokenizer.bos_token_id, tokenizer.eos_token_id) if token is not None]
    if not named:
        return []
    own_start, own_end = (getattr(config, name, None) for name in ("bos_token_id", "eos_token_id"))
    candidates = [named[0], own_start, *named, tokenizer.get_added_vocab().get(END_OF_DOCUMENT), own_end]
    known = [token for token in candidates if isinstance(token, int) and is_known(token, config)]
    markers = _turn_markers(tokenizer)
    return [token for token in known if token not in markers][:1] or known[:1]


def is_known(token: int, config: Any) -> bool:
    """Say whether the model has a vector for this token."""
    return 0 <= token < (getattr(config, "vocab_size", None) or token + 1)


def _turn_markers(tokenizer: Any) -> set[int]:
    """Find the tokens that the chat template repeats with each turn, and that no plain text starts with."""
    from jinja2 import TemplateError

    if not tokenizer.chat_template:
        return set()
    turns = [{"role": role, "content": "word"} for role in ("user", "assistant", "user", "assistant")]
    try:
        chat = tokenizer.apply_chat_template(turns, tokenize=False)
    except TemplateError, TypeError, ValueError:  # The template asks for more than plain messages.
        return set()
    ids = tokenizer.encode(chat, add_special_tokens=False, verbose=False)
    in_plain_text = {*tokenizer.encode("word"), tokenizer.get_added_vocab().get(END_OF_DOCUMENT)}
    return {token for token in ids if ids.count(token) > 1} - in_plain_text
