"""Recognises the tables that MNE makes of epochs: a row for each epoch and time, or for each channel too."""

import re
from contextlib import suppress
from importlib.util import find_spec

import numpy as np

from cognival.core.errors import CognivalError, listed
from cognival.core.options import NONE, SourceOptions
from cognival.core.progress import remark
from cognival.io.contents import combined, number_distinct
from cognival.io.tables import INDEX_STARTS, Table, TextColumn
from cognival.sources.columns import WORD_COLUMNS, holds_text, participant_hint
from cognival.sources.missing import screened
from cognival.sources.recordings.fif import CHANNEL_TYPES
from cognival.sources.recordings.signals import Epoched, check_size

NOT_BRAIN = re.compile(
    r"[hvlr]?(eog|ecg|ekg|emg).*|(sti|misc|gsr|erg)[ _]?\d*|stim|status|trigger|resp|plet|gfp", re.I
)
LONGEST_EPOCH = 30
"""Seconds. Times beyond it are milliseconds."""
NUMBERED = ("", "_id", "_index", "_nr", "_number")
EPOCH = [f"epoch{ending}" for ending in NUMBERED]
TRIAL = [f"trial{ending}" for ending in NUMBERED]
SECONDS, MILLISECONDS = ("time_s", "time_sec", "time (s)"), ("time_ms", "time_msec", "time (ms)")
CHANNEL = ("channel", "electrode", "sensor", "ch_name")
VALUE = ("value", "amplitude", "voltage")
TIMEDELTA = re.compile(r"-?\d+ days \+?\d\d:\d\d:\d\d(\.\d+)?")


def epochs_in(table: Table, options: SourceOptions) -> Epoched | None:
    """Fold a table into epochs, if its rows are the times of epochs."""
    time = table.find("time", "times", *SECONDS, *MILLISECONDS)
    # Any experiment has trials, so only EEG and MEG make epochs of them.
    epoch = table.find(*EPOCH, *(TRIAL if options.get("modality") in CHANNEL_TYPES else ()))
    if not (time and epoch) or (times := _times(table, time)) is None:
        return None
    if not table.find(*EPOCH) and np.isin(times[~np.isnan(times)], range(LONGEST_EPOCH + 1)).all():
        return None  # The first and the second time that something was measured.
    if table.text(epoch, 2)[1:] == [""] and table.text(epoch, 1) != [""]:
        raise CognivalError(f"{table.where(1)}: {epoch} is empty, as below a merged cell. Fill in every row.")
    given = options.get("participant_column", NONE)
    people = table.column(given) if given != NONE else participant_hint(table)
    in_recording = [name for name in (table.find("session"), table.find("run"), epoch) if name]
    keys = [people, *in_recording] if people else in_recording
    number = combined(*map(table.codes, keys))
    first = np.unique(number, return_index=True)[1]
    moments, moment = np.unique(times.round(6), return_inverse=True)
    stacked = list(filter(None, (table.find(*CHANNEL), table.find(*VALUE))))
    is_stacked = len(stacked) == 2
    of_rows = {time, *(filter(None, (*stacked, table.find("ch_type"))) if is_stacked else ())}
    texts = [name for name in table.columns if name not in of_rows and holds_text(table, name)]
    # Epochs share their times, which time stamps do not, and each has one word.
    if not 1 < len(moments) <= 1.5 * np.median(np.bincount(number)) or any(
        _varies(table.codes(name), first[number]) for name in texts
    ):
        return None
    if np.isnan(moments[-1]):
        raise CognivalError(f"{table.where(int(moment.argmax()))}: {time} is empty.")
    if people and "participant_column" not in options and len(set(table.text(people))) > 1:
        raise CognivalError(
            f"{table.origin} has the epochs of several people. Add participant-column={people}, or "
            f"participant-column={NONE} to take them all as one source."
        )
    if is_stacked and not (
        texts or table.find(*WORD_COLUMNS) or {"word_column", "text_column"} & set(options)
    ):
        raise CognivalError(f"{table.origin} has no column of words. Join the epochs' metadata to it.")
    moments = _in_seconds(table, time, moments)
    epoch_of_row = first.argsort().argsort()[number]  # In the order of the file.
    if is_stacked:
        channel, channels = number_distinct(table.text(stacked[0]))
        signals = {stacked[1]: table.numbers(stacked[1])}
    else:
        signals = _varying_columns(table, {*of_rows, *texts}, first[number], times)
        channel, channels = np.zeros(len(table), int), list(signals)
    _refuse_repeats(table, combined(number, moment, channel), epoch)
    check_size(table.origin, shape := (len(first), len(channels), len(moments)))
    values = np.full(shape, np.nan)
    for place, column in enumerate(screened(table.origin, signals, options) if signals else ()):
        values[epoch_of_row, channel + place, moment] = column
    kinds = _channel_types(table, channel, len(channels)) if is_stacked else None
    modality = options.get("modality") or ("meg" if set(kinds or ()) & set(CHANNEL_TYPES["meg"]) else "eeg")
    good = _good_channels(table, channels, values, kinds, CHANNEL_TYPES.get(modality), "features" in options)
    is_first = np.zeros(len(table), bool)
    is_first[first] = True
    names = [channels[place] for place in good]
    epochs = table.only(is_first)
    return Epoched(
        epochs,
        values[:, good],
        names,
        moments,
        _standard_positions(names),
        modality,
        trials=list(map("/".join, zip(*map(epochs.text, in_recording), strict=True))),
        bad=[name for name in channels if name not in names],
        others=[*of_rows, *signals],
    )


def _times(table: Table, column: str) -> np.ndarray | None:
    """Read a column of numbers, or of pandas' spans of time as seconds. Other text gives None."""
    if not holds_text(table, column):
        return table.numbers(column)
    numbers, cells = number_distinct(table.text(column))
    if not all(map(TIMEDELTA.fullmatch, filter(None, cells))):
        return None
    import pandas as pd

    return pd.to_timedelta(cells).total_seconds().to_numpy()[numbers]


def _in_seconds(table: Table, column: str, times: np.ndarray) -> np.ndarray:
    """Convert times from the unit in their column's name or, without one, the unit that their size shows."""
    longest, says_ms = np.abs(times).max(), column == table.find(*MILLISECONDS)
    if column == table.find(*SECONDS) or (not says_ms and longest <= LONGEST_EPOCH):
        return times
    if longest <= LONGEST_EPOCH or (not says_ms and longest > 1000 * LONGEST_EPOCH):
        raise CognivalError(
            f"{table.origin}: {column} reaches {longest:g}, so its unit is unclear. Give seconds in a column "
            "`time_s`, or milliseconds in `time_ms`."
        )
    remark(f"  The column {column} is read as milliseconds.")
    return times / 1000


def _varies(column: np.ndarray, first_of_epoch: np.ndarray) -> bool:
    return not np.array_equal(column, column[first_of_epoch], equal_nan=True)


def _varying_columns(
    table: Table, taken: set[str], first_of_epoch: np.ndarray, times: np.ndarray
) -> dict[str, np.ndarray]:
    """Read the channels: the numbers that change within an epoch, but do not just count rows or time."""
    columns, elapsed = {}, times - times[first_of_epoch]
    for name in table.columns:
        if name not in taken and not name.startswith(INDEX_STARTS):
            with suppress(TextColumn):
                values = table.numbers(name)
                counts = np.isin(np.diff(values), 1).mean() > 0.5
                if not _varies(values, first_of_epoch) or counts:
                    continue
                if _keeps_pace(values - values[first_of_epoch], elapsed):
                    remark(f"  The column {name} advances with the time, and is no channel.")
                else:
                    columns[name] = values
    return columns


def _keeps_pace(change: np.ndarray, elapsed: np.ndarray) -> bool:
    """Say whether a change is a multiple of the time that has passed, but for rounding."""
    return bool(change @ elapsed > 0.9999 * np.linalg.norm(change) * np.linalg.norm(elapsed))


def _refuse_repeats(table: Table, cell: np.ndarray, epoch: str) -> None:
    first = np.unique(cell, return_index=True)[1][cell]
    if len(repeats := np.flatnonzero(first != np.arange(len(cell)))):
        raise CognivalError(
            f"{table.where(repeats[0])} has the same {epoch} and time as {table.place(first[repeats[0]])}. "
            "Name the column that tells them apart with participant-column=, or choose with where=."
        )


def _channel_types(table: Table, channel: np.ndarray, count: int) -> list[str] | None:
    if not (column := table.find("ch_type")):
        return None
    by_channel = dict(zip(channel.tolist(), table.text(column), strict=True))
    return [by_channel[number].lower() for number in range(count)]


def _good_channels(
    table: Table,
    channels: list[str],
    values: np.ndarray,
    kinds: list[str] | None,
    wanted: tuple[str, ...] | None,
    are_named: bool,
) -> list[int]:
    """Leave out the channels that are empty or, unless the user names some, do not measure the brain."""
    good = []
    for place, name in enumerate(channels):
        is_brain = not wanted or (kinds[place] in wanted if kinds else not NOT_BRAIN.fullmatch(name))
        if (is_brain or are_named) and not np.isnan(values[:, place]).all():
            good.append(place)
    if not good:
        raise CognivalError(f"{table.origin} has epochs and times, but no channel with values.")
    if left_out := [name for place, name in enumerate(channels) if place not in good]:
        remark(f"  Channels that are empty or of another kind, and left out: {listed(left_out)}.")
    return good


def _standard_positions(channels: list[str]) -> dict[str, np.ndarray]:
    """Place the electrodes that have names of the 10-05 system, if MNE is there to say where those lie."""
    if not find_spec("mne"):
        return {}
    from mne.channels import make_standard_montage

    known = make_standard_montage("spherical_1005").get_positions()["ch_pos"]
    by_lower_case = {name.lower(): position for name, position in known.items()}
    return {name: by_lower_case[name.lower()] for name in channels if name.lower() in by_lower_case}
