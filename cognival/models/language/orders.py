"""An order names something to extract from a language model, and where it is stored. It needs no torch."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from cognival.core.errors import CognivalError
from cognival.core.files import read_json, write_json
from cognival.core.options import Pooling
from cognival.core.stimuli import Stimuli
from cognival.io.checksums import file_crc32
from cognival.models.base import Vectors
from cognival.models.language.model import LanguageModel

PLAIN, CORRECTED, ENTROPY = range(3)
"""The columns of stored word probabilities: surprisal without and with the correction, and entropy."""


class Receipt(msgspec.Struct):
    """A receipt is stored beside the vectors. It names the words without one, and how the text was read."""

    missing: list[int]
    layers: tuple[int, ...] | None
    method: dict[str, Any]
    checksum: int | None = None
    """The CRC-32 of the vectors' file, once it is complete."""


@dataclass(frozen=True)
class Order:
    """An order asks for some words' hidden states or, without a `pooling`, for their probabilities."""

    model: LanguageModel
    words: Stimuli
    context: str
    pooling: Pooling | None = None
    layer: int | None = None

    @cached_property
    def reading(self) -> str:
        """Return a name that orders share if the model reads the same texts for them."""
        context = f"sentences: {self.context}" if self.words.are_sentences else self.context
        return self.model.key(context, self.words.words, self.words.context)

    def path(self, suffix: str) -> Path:
        return self.model.cache / (self.model.key(self.reading, self.pooling, self.layer) + suffix)

    def read(self) -> Vectors:
        """Map the stored vectors."""
        receipt, values = read_json(self.path(".json"), Receipt), np.load(self.path(".npy"), mmap_mode="r")
        found = np.ones(values.shape[1], bool)
        found[receipt.missing] = False
        method = self.model.provenance() | {"context": self.context} | receipt.method
        return Vectors(values, found, receipt.layers, method)

    def is_stored(self) -> bool:
        """Say whether the vectors are there and unchanged. If not, they are made anew."""
        try:
            return read_json(self.path(".json"), Receipt).checksum == file_crc32(self.path(".npy"))
        except OSError, CognivalError:
            return False

    def seal(self, receipt: Receipt) -> None:
        """Store the receipt of vectors that are in their place."""
        receipt.checksum = file_crc32(self.path(".npy"))
        write_json(self.path(".json"), receipt)
