"""The checks that a channel's values are samples of a signal."""

import numpy as np

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings.channels import HEAD, Channel
from mfcgpe_dist.recordings.recording import FlatSignalError

# Instruments write 9.9e37 for an overload, and loggers a row of nines for no reading.
_LARGEST = 1e30
_PLACEHOLDERS = {sign * (10**digits - 1) for sign in (-1, 1) for digits in range(3, 8)}
_EDGE = 4
_WORD_BITS = (8, 10, 12, 13, 14, 16, 18, 20, 24, 32)


def usable_samples(
    values: np.ndarray, first: int, channel: Channel
) -> tuple[np.ndarray, str | None]:
    """The values from row `first` as floats, and what had to be put right in them."""
    if len(values) < 2:
        raise InputError("holds fewer than two samples. Give a longer recording.")
    exact_in_single = np.can_cast(values.dtype, np.float32)
    signal = np.require(values, np.float32 if exact_in_single else np.float64, ["C", "W", "A", "E"])
    low, high = float(signal.min()), float(signal.max())
    repair = None
    if wrap := _unsigned_range(signal, low, high):
        signal = np.where(signal >= wrap / 2, signal - wrap, signal)
        low, high = float(signal.min()), float(signal.max())
        repair = (
            f"signed counts logged as unsigned: those that wrap at {wrap:,} are read as negative"
        )
    _check_values(signal, low, high, first, channel)
    return signal, repair


def _unsigned_range(signal: np.ndarray, low: float, high: float) -> int | None:
    """Such counts leap from one end of a word's range to the other, and shun its middle."""
    wrap = next((2**bits for bits in _WORD_BITS if 0.9 * 2**bits <= high < 2**bits), None)
    if not wrap or not 0 <= low <= wrap / 10 or np.any(signal % 1):
        return None
    if len(np.unique(signal[: 8 * HEAD])) <= 16:  # a square wave
        return None
    signed = np.where(signal >= wrap / 2, signal - wrap, signal)
    middle = np.mean(np.abs(signal - wrap / 2) < wrap / 8)
    return wrap if middle < 0.02 and np.diff(signed).std() < np.diff(signal).std() else None


def _check_values(
    signal: np.ndarray, low: float, high: float, first: int, channel: Channel
) -> None:
    row = _missing_row(signal, low, high)
    if row is not None:
        raise InputError(
            f"has a missing or unreadable value at {channel.locate(first + row)}. "
            "Repair it, or choose a span without it by start and stop in a manifest."
        )
    if high - low < 1 / _LARGEST:
        raise FlatSignalError(
            f"is flat: the signal is constant at {low + 0:g}. Check the sensor and --channel."
        )
    if all(np.all(part[1:] >= part[:-1]) for part in (signal[:HEAD], signal)):
        raise InputError("holds no vibration: its values only rise, as a time or counter does.")
    row = _stray_row(signal)
    if row is not None:
        raise InputError(
            f"has {signal[row]:g} at {channel.locate(first + row)}, far outside the signal: "
            "a rate, a count or a total? Remove it, or skip it by start or stop in a manifest."
        )


def _missing_row(signal: np.ndarray, low: float, high: float) -> int | None:
    if not -_LARGEST < low <= high < _LARGEST:
        return int(np.argmin((signal > -_LARGEST) & (signal < _LARGEST)))
    for value in {low, high} & _PLACEHOLDERS:
        limit = abs(value) / 4
        marked = signal == value
        if low < high and np.all(marked | (signal > -limit) & (signal < limit)):
            return int(marked.argmax())
    return None


def _stray_row(signal: np.ndarray) -> int | None:
    """A bare number above or below the samples would pass for a violent impact."""
    if len(signal) < 32 * _EDGE:
        return None
    body = signal[_EDGE:-_EDGE]
    low, high = float(body.min()), float(body.max())
    reach = 20 * (high - low)
    edges = (*range(_EDGE), *range(len(signal) - _EDGE, len(signal)))
    return next((row for row in edges if not low - reach <= signal[row] <= high + reach), None)
