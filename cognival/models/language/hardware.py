"""This module says where a language model runs, and in what precision. Choosing that needs no torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cognival.core.errors import CognivalError


@dataclass(frozen=True)
class Hardware:
    """This is a device and a type of number, each by its name in torch."""

    device: str = "cpu"
    dtype: str = "float32"

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Hardware:
        """Take `device=` and `dtype=` from a call's options. `n-gpus=` implies a GPU."""
        device = options.get("device") or (cls.device if options.get("n_gpus") is None else "cuda")
        return cls(device, options.get("dtype") or cls.dtype)

    @property
    def torch_dtype(self) -> Any:
        import torch

        return getattr(torch, self.dtype)

    def check(self) -> None:
        """Refuse a GPU that is not there."""
        import torch

        if self.device == "cuda" and not torch.cuda.device_count():
            build = "" if torch.version.cuda else ": this torch was built without CUDA"
            raise CognivalError(f"CUDA was asked for, but no GPU is available{build}. Use device=cpu.")


ON_CPU = Hardware()
