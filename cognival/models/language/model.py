"""A language model is the one way to a checkpoint's weights, tokenizer, processor and configuration."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cognival.core.errors import CognivalError
from cognival.core.files import digest
from cognival.io.json_files import load_json
from cognival.models.language.checkpoint import Checkpoint, locate_tokenizer
from cognival.models.language.hardware import ON_CPU, Hardware
from cognival.models.language.start import is_known

if TYPE_CHECKING:
    from cognival.models.language.answerer import Answerer
    from cognival.models.language.loading import Head

RECIPE = 2
"""Raise this when new code changes a model's vectors or answers, so that stored ones are not used."""
WINDOW_NAMES = (
    "max_position_embeddings",
    "max_seq_len",
    "max_sequence_length",
    "max_seq_length",
    "seq_length",
)
"""What the configurations of different families call the most tokens that a model reads."""
_version = cache(version)


@dataclass(frozen=True)
class LanguageModel:
    """A language model serves one checkpoint's parts to whatever needs hidden states, surprisal or answers.

    Each part is loaded when it is first asked for, so making one and reading what it stored need no torch.
    """

    checkpoint: Checkpoint
    cache: Path
    """The folder of all models' stored vectors and answers."""
    seed: int | None = None
    """The seed of random weights that stand in for the trained ones, which are then never fetched."""
    borrowed_tokenizer: Checkpoint | None = None
    hardware: Hardware = ON_CPU
    """Its dtype is part of the key of what is stored. Its device is not: that changes only the rounding."""

    def with_tokenizer(self, name: str | None) -> LanguageModel:
        """Give it the tokenizer of this folder or hub model, unless it has its own."""
        if not name or not self.checkpoint.lacks_tokenizer:
            return self
        return replace(self, borrowed_tokenizer=locate_tokenizer(name, self.cache))

    def current(self) -> LanguageModel:
        """Return it with the revision that its weights have now, which changes only for those in memory."""
        return replace(self, checkpoint=pair.checkpoint()) if (pair := self.checkpoint.pair) else self

    @property
    def name(self) -> str:
        return self.checkpoint.location

    @property
    def revision(self) -> str:
        return self.checkpoint.revision

    @property
    def is_dual(self) -> bool:
        """Say whether it embeds images and texts apart, like CLIPModel, and has no head that writes."""
        if not self.checkpoint.config_file:
            return hasattr(self.checkpoint.pair and self.checkpoint.pair.network, "get_text_features")
        match load_json(self.checkpoint.config_file):
            case {"vision_config": _, "architectures": [str(architecture)]}:
                return architecture.endswith("Model")
        return False

    @property
    def config(self) -> Any:
        from cognival.models.language.loading import load_config

        return load_config(self.checkpoint)

    @property
    def text_config(self) -> Any:
        """Return the configuration of the part that reads text."""
        return self.config.get_text_config()

    @property
    def window(self) -> int | None:
        """Return the most tokens that the model reads at once, if its configuration sets a limit."""
        limits = (getattr(self.text_config, name, None) for name in WINDOW_NAMES)
        return next((limit for limit in limits if isinstance(limit, int) and limit > 0), None)

    @property
    def tokenizer(self) -> Any:
        from cognival.models.language.loading import load_tokenizer

        return load_tokenizer(self.borrowed_tokenizer or self.checkpoint)

    @property
    def processor(self) -> Any:
        """Return what prepares both images and texts, for a model that sees."""
        from cognival.models.language.loading import load_processor

        return load_processor(self.checkpoint)

    def network(self, head: Head, attention: str | None = None) -> Any:
        """Return the weights under this head. They take the place of any other network in memory."""
        from cognival.models.language.loading import load_network

        return load_network(self.checkpoint, self.seed, head, attention, self.hardware)

    def check_tokens(self, ids: Iterable[int]) -> None:
        """Refuse tokens that the tokenizer gives and the weights lack."""
        if not is_known(highest := max(ids, default=0), self.text_config):
            raise CognivalError(
                f"The tokenizer of {self.name} gives the token {self.tokenizer.decode([highest])!r}, which "
                f"is beyond the model's {self.text_config.vocab_size:,} tokens. Save the tokenizer that it "
                "was trained with beside it."
            )

    def answerer(self, split_images: bool | None = None) -> Answerer:
        """Return what puts questions to this model."""
        from cognival.models.language.answerer import latest_answerer

        return latest_answerer(self, split_images)

    def provenance(self) -> dict[str, Any]:
        """Say which weights these are, for the record of a result."""
        record = {"revision": self.revision, "weights_seed": self.seed, "step": self.checkpoint.step}
        if self.hardware.dtype != ON_CPU.dtype:
            record["dtype"] = self.hardware.dtype
        if tokenizer := self.borrowed_tokenizer:
            record |= {"tokenizer": tokenizer.location, "tokenizer_revision": tokenizer.revision}
        return {key: value for key, value in record.items() if value is not None}

    def key(self, *settings: Any) -> str:
        """Return a name for what these weights give under these settings."""
        return digest(RECIPE, _version("transformers"), self.provenance(), *settings)

    def answers_folder(self, *settings: Any) -> Path:
        """Return the folder that keeps the answers given under these settings."""
        return self.cache / self.key(*settings)
