"""From tables of human data to sources."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Unpack

from cognival.errors import CognivalError
from cognival.options import SourceOptions

if TYPE_CHECKING:
    from cognival.data.source import Source


class ModalityNeeded(CognivalError):
    """Neither the user nor the table says what was measured."""


def sources_from_frame(name: str, frame: Any, **options: Unpack[SourceOptions]) -> list[Source]:
    """The source in a pandas DataFrame, or one for each participant. Nothing is stored."""
    # Imported here, so that the shell can read the catalogue without NumPy.
    from cognival.data.sources.build import Input, build_sources
    from cognival.data.tables import frame_table

    table = frame_table(frame, f"The data frame '{name}'")
    return build_sources(name, [Input(lambda: table, {"origin": "a data frame"})], options)
