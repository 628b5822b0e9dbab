"""Which of a file's channels are the signals that were asked for."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings import limits
from mfcgpe_dist.recordings.channels import Channel, listed, words_of
from mfcgpe_dist.recordings.labels import label_key
from mfcgpe_dist.recordings.shapes import ROWS

Chosen = dict[str, Channel | None]  # by name; None for one that the file lacks


def choose_signals(
    channels: Sequence[Channel], wanted: str | None, remembered: Sequence[str] = ()
) -> Chosen:
    """The channels asked for, or else a model's, or else the only signal."""
    limits.check(len(channels), limits.CHANNELS, "channels", "Save the signal on its own.")
    if on_request := [channel for channel in channels if channel.caveat]:
        names = _split(wanted) if wanted else remembered
        if names and all(ROWS in name for name in names):
            channels = on_request
        elif not (channels := [c for c in channels if not c.caveat]) or _are_no_signals(channels):
            raise InputError(on_request[0].caveat)
    signals = list(channels)
    if len(channels) > 1 or channels and channels[0].timestamps:
        signals = [channel for channel in channels if not (channel.is_time or channel.rises)]
    if not signals:
        only = f", only the time or counter {listed(channels)}" if channels else ""
        raise InputError(f"holds no signal{only}. Export the vibration as plain numbers.")
    wanted = (wanted or "").strip()
    if not wanted:
        return _unasked(channels, signals, remembered)
    is_name = any(wanted in (signal.title, signal.name) for signal in signals)
    if wanted.lower() == "all" and not is_name:
        chosen = _under_own_names(_vibrations(channels, signals))
    else:
        names = [wanted] if is_name else _split(wanted)
        chosen = _look_up(channels, signals, names)
        if len(names) == len(signals) == 1 and signals[0].title is None and not wanted.isdecimal():
            chosen = {wanted: signals[0]}
        if not any(chosen.values()):
            raise _absent(channels, signals, wanted)
    return _renamed(chosen, channels, signals, remembered) if remembered else chosen


def _are_no_signals(channels: Sequence[Channel]) -> bool:
    """Beside a matrix of windows lie vectors of their labels, speeds and times."""
    return all(
        c.is_time or c.rises or c.is_condition or len(np.unique(c.head)) <= 16 for c in channels
    )


def find_channel(
    channels: Sequence[Channel], among: Sequence[Channel], wanted: str
) -> Channel | None:
    """By its name, its number, or a part of just one name."""
    key = label_key(wanted)
    matches = [c for c in channels if wanted in (c.title, c.name)]
    if not matches and wanted.isdecimal():
        matches = _numbered(among, wanted)
    elif not matches:
        matches = (
            [c for c in among if key in (label_key(c.title or ""), label_key(c.name))]
            or [c for c in among if key in words_of(c.name)]
            or [c for c in among if key in label_key(c.name)]
            or [c for c in among if key in map(label_key, c.aliases)]
        )
    if len(matches) > 1:
        raise InputError(
            f"has several channels that match '{wanted}': {listed(matches)}. "
            "Give --channel a whole name or a column number."
        )
    return matches[0] if matches and matches[0] in among else None


def _numbered(signals: Sequence[Channel], digits: str) -> list[Channel]:
    counted = [c for c in signals if str(c.number) == digits.lstrip("0")]
    named = [c for c in signals if digits in words_of(c.name)]
    if counted and len(named) == 1 and named != counted:
        raise InputError(
            f"has several channels that match '{digits}', which is ambiguous: '{counted[0]}' by "
            f"its column number, and '{named[0]}' by its name. Give --channel the whole name."
        )
    return counted or named or [c for c in signals if len(digits) > 2 and digits in c.name]


def _split(wanted: str) -> list[str]:
    names = [name.strip() for name in re.split("[,;]", wanted)]
    return list(dict.fromkeys(filter(None, names))) or [wanted]


def _look_up(channels: Sequence[Channel], signals: list[Channel], names: Sequence[str]) -> Chosen:
    chosen = {name: find_channel(channels, signals, name) for name in names}
    first_name: dict[Channel, str] = {}
    for name, channel in chosen.items():
        if channel and first_name.setdefault(channel, name) != name:
            raise InputError(
                f"has one channel, '{channel}', for both '{first_name[channel]}' and '{name}'. "
                "Give --channel whole names."
            )
    return chosen


def _absent(channels: Sequence[Channel], signals: list[Channel], wanted: str) -> InputError:
    clock = any(wanted in (c.title, c.name, str(c.number)) for c in channels)
    cause = f"has a time or counter as '{wanted}'" if clock else f"has no channel '{wanted}'"
    undecoded = any("\ufffd" in str(signal) for signal in signals)
    advice = " Some names did not decode: name the encoding with --encoding." if undecoded else ""
    return InputError(f"{cause}. Give --channel one of: {listed(signals)}.{advice}")


def _unasked(
    channels: Sequence[Channel], signals: list[Channel], remembered: Sequence[str]
) -> Chosen:
    # Column numbers shift where one file has a time column and another has none.
    by_number = all(name.isdecimal() for name in remembered)
    chosen = {} if by_number else _look_up(channels, signals, remembered)
    if any(chosen.values()):
        return chosen
    likely = _vibrations(channels, signals)
    if len(likely) == len(remembered):
        return dict(zip(remembered, likely, strict=True))
    if by_number and len(likely) > 1:
        chosen = _look_up(channels, signals, remembered)
    if any(chosen.values()):
        return chosen
    if len(likely) > 1:
        lacking = f", and none is the model's {', '.join(remembered)}" if remembered else ""
        raise InputError(
            f"holds several signals: {listed(likely)}{lacking}. "
            "Choose with --channel: one, a list, or all."
        )
    if remembered:
        return dict.fromkeys(remembered) | {remembered[0]: likely[0]}
    return _under_own_names(likely)


def _renamed(
    chosen: Chosen, channels: Sequence[Channel], signals: list[Channel], remembered: Sequence[str]
) -> Chosen:
    """What the user chose, under the model's names for the same channels."""
    if set(chosen) <= set(remembered):
        return chosen
    known: dict[Channel | None, str] = {}
    with suppress(InputError):
        known = {c: name for name, c in _look_up(channels, signals, remembered).items() if c}
    matched = [channel in known for channel in chosen.values()]
    shifted = not all(matched) and all(name.isdecimal() for name in remembered)
    if len(chosen) == len(remembered) and (shifted or not any(matched)):
        return dict(zip(remembered, chosen.values(), strict=True))
    renamed = {known.get(channel, name): channel for name, channel in chosen.items()}
    return renamed if len(renamed) == len(chosen) else chosen


def _vibrations(channels: Sequence[Channel], signals: list[Channel]) -> list[Channel]:
    """The signals but for speeds, temperatures, codes and the fields of a clock."""
    longest = max(signal.length or 0 for signal in signals)
    likely = [
        signal
        for signal in signals
        if not signal.is_condition and (signal.length or longest) >= min(256, longest / 10)
    ]
    if not likely:
        raise InputError(
            f"holds no vibration, only {listed(signals)}. Leave it out, or insist with --channel."
        )
    if len(likely) == 1:
        return likely
    whole = [signal for signal in likely if not np.any(signal.head % 1)]
    counter = max((c.number for c in channels if c.rises), default=0)
    codes = set()
    for signal in whole:
        levels = len(set(signal.head))
        # A fixed whole number beside decimals is a code, but a fixed zero may be a dead sensor.
        code = levels == 1 and signal.head[0] and len(whole) < len(likely)
        if code or 0 < levels < 5 and signal.title is None and signal.number < counter:
            codes.add(signal)
    return [signal for signal in likely if signal not in codes] or likely


def _under_own_names(signals: list[Channel]) -> Chosen:
    names = [signal.name or str(signal.number) for signal in signals]
    # What `X105_DE` and `X105_FE` share names the record, and differs in the next file.
    record = re.match(r".*\d.*[_./ ]", os.path.commonprefix(names)) if len(names) > 1 else None
    if record and not any(name[record.end() :].isdecimal() or name == record[0] for name in names):
        names = [name[record.end() :] for name in names]
    if len(set(names)) < len(names):
        names = [str(signal.number) for signal in signals]
    if len(set(names)) < len(names):
        raise InputError(f"has channels of one name: {listed(signals)}. Rename them.")
    return dict(zip(names, signals, strict=True))
