"""Reads the tier of words in a Praat TextGrid."""

import re
from pathlib import Path

from cognival.core.errors import CognivalError, listed, unknown_name
from cognival.core.extras import import_extra
from cognival.io.archives import unpacked_text
from cognival.io.tables import Table, frame_table

WORD_TIER = re.compile(r"(.*\W)?words?", re.I)
TIME = re.compile(r"^([ \t]*(?:xmin|xmax|number) ?= ?)(-?\d+\.?\d*(?:e[-+]?\d+)?)(?=\s*$)", re.I | re.M)


def read_text_grid(path: Path, tier: str | None) -> Table:
    """Make a table of a TextGrid's tier of words: the one that is named, is called so, or is alone."""
    import pandas as pd

    parser = import_extra("praatio.utilities.textgrid_io", "fmri", f"Reading {path.name}")
    text = _with_plain_times(unpacked_text(path), path)
    try:
        tiers = [
            (each["name"], [(float(entry[0]), float(entry[-2]), entry[-1]) for entry in each["entries"]])
            for each in parser.parseTextgridStr(text)["tiers"]
        ]
    except Exception as error:  # The parser has no error of its own for what is no TextGrid.
        raise CognivalError(
            f"{path} cannot be read as a TextGrid ({str(error) or type(error).__name__})."
        ) from None
    names = [name for name, _ in tiers]
    if tier and tier.lower() not in map(str.lower, names):
        raise unknown_name("tier", tier, names, f"(In {path}.)")
    wanted = re.compile(re.escape(tier), re.I) if tier else WORD_TIER
    found = [(name, entries) for name, entries in tiers if wanted.fullmatch(name)] or tiers
    if len(found) != 1:
        raise CognivalError(
            f"{path} has the tiers {listed(names)}. That of the words needs a name of its own, "
            "which word-column= takes."
        )
    name, entries = found[0]
    if not entries:
        raise CognivalError(f"{path}: the tier {name} has no words.")
    rows = [(start, end - start, word) for start, end, word in entries]
    return frame_table(pd.DataFrame(rows, columns=["onset", "duration", "word"]), str(path))


def _with_plain_times(text: str, path: Path) -> str:
    """Write the times out in full. In the long form, praatio reads no exponent and drops a minus."""

    def plain(found: re.Match[str]) -> str:
        if (seconds := round(float(found[2]), 9)) < 0:
            raise CognivalError(
                f"{path} has the negative time {found[2]}, which cannot be read from this form of "
                "TextGrid. Save it from Praat as a short text file, or as a table."
            )
        return f"{found[1]}{abs(seconds):.9f}"

    return TIME.sub(plain, text)
