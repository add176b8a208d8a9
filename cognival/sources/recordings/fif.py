"""Reads MNE's epochs, from a .fif file or from memory."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from cognival.core.errors import CognivalError, listed
from cognival.core.extras import import_extra
from cognival.core.options import Modality, SourceOptions
from cognival.core.progress import remark
from cognival.io.tables import frame_table
from cognival.sources.recordings.signals import Epoched, check_size

CHANNEL_TYPES: dict[Modality, tuple[str, ...]] = {
    "meg": ("mag", "grad"),
    "eeg": ("eeg", "csd", "ecog", "seeg", "dbs"),
}
CONDITION = "condition"
"""The column with each epoch's event name, as MNE's own tables call it."""


def read_fif(path: Path, origin: str, options: SourceOptions) -> Epoched:
    """Read a file of epochs, with its projections applied."""
    mne = import_extra("mne", "mne", f"Reading {path.name}")
    try:
        return from_epochs(mne.read_epochs(path, preload=False, verbose="error"), origin, options)
    except CognivalError, MemoryError:
        raise
    except Exception as error:  # A damaged file fails wherever MNE happens to be.
        raise CognivalError(
            f"{origin} cannot be read as MNE epochs ({str(error) or type(error).__name__}). "
            "A continuous recording must be cut into epochs first."
        ) from None


def from_epochs(epochs: Any, origin: str, options: SourceOptions) -> Epoched:
    """Take the good channels of the epochs that were kept, with their metadata."""
    import pandas as pd

    if epochs.metadata is None and options.get("word_column", "").lower() != CONDITION:
        raise CognivalError(
            f"{origin} has no metadata, which must hold each epoch's word. If its events are named after the "
            f"words, add word-column={CONDITION}."
        )
    modality, picks = _picked(epochs, origin, options)
    check_size(origin, (len(epochs.events), len(picks), len(epochs.times)))
    values = epochs.get_data(picks=picks, verbose="error")  # This first: it drops what is to be rejected.
    if not len(values):
        raise CognivalError(f"{origin}: every epoch was dropped.")
    if reasons := Counter(log[0] for log in epochs.drop_log if log and log[0] != "IGNORED"):
        remark(f"  {origin}: {reasons.total():,} epochs were dropped before ({listed(list(reasons), 6)}).")
    frame = pd.DataFrame(index=range(len(values))) if epochs.metadata is None else epochs.metadata
    frame = frame.reset_index(drop=True)
    if CONDITION not in map(str.lower, map(str, frame.columns)):
        names = {code: name for name, code in epochs.event_id.items()}
        frame[CONDITION] = [names[code] for code in epochs.events[:, 2]]
    channels = [epochs.info["chs"][pick] for pick in picks]
    positions = {
        each["ch_name"]: each["loc"][:3] for each in channels if np.nan_to_num(each["loc"][:3]).any()
    }
    names_of_channels = [each["ch_name"] for each in channels]
    table = frame_table(frame, origin)
    if len(table) < len(values):  # A table keeps no blank rows.
        remark(f"  {origin}: epochs without any metadata, and left out: {len(values) - len(table):,}.")
        values = values[table.lines - 1]
    trials = list(map(str, epochs.selection[table.lines - 1]))
    return Epoched(
        table, values, names_of_channels, epochs.times, positions, modality, trials, epochs.info["bads"]
    )


def _picked(epochs: Any, origin: str, options: SourceOptions) -> tuple[Modality, list[int]]:
    """Choose the channels that measure the brain in one way, without those that are marked as bad."""
    kinds = epochs.get_channel_types()
    present = [modality for modality, own in CHANNEL_TYPES.items() if set(own) & set(kinds)]
    modality = options.get("modality") or next(iter(present), "eeg")
    if modality not in present:
        raise CognivalError(
            f"{origin} has no {modality} channels, only: {listed(list(dict.fromkeys(kinds)))}."
        )
    picks = [place for place, kind in enumerate(kinds) if kind in CHANNEL_TYPES[modality]]
    if others := [
        name for name, kind in zip(epochs.ch_names, kinds, strict=True) if kind not in CHANNEL_TYPES[modality]
    ]:
        remark(f"  Channels that are not {modality}, and left out: {listed(others, 6)}.")
    if bad := [epochs.ch_names[pick] for pick in picks if epochs.ch_names[pick] in epochs.info["bads"]]:
        remark(f"  {origin}: channels marked as bad, and left out: {listed(bad)}.")
    if len(bad) == len(picks):
        raise CognivalError(f"{origin}: every {modality} channel is marked as bad.")
    return modality, [pick for pick in picks if epochs.ch_names[pick] not in bad]
