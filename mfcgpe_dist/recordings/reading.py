"""From a source to a usable signal, or to the reason why there is none."""

import numpy as np

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings import limits
from mfcgpe_dist.recordings.channels import HEAD, Channel, choose_clock, choose_signal
from mfcgpe_dist.recordings.clock import clock_rate
from mfcgpe_dist.recordings.formats.detection import blaming, detect, list_channels
from mfcgpe_dist.recordings.rates import Rate, settle
from mfcgpe_dist.recordings.recording import Recording, Source
from mfcgpe_dist.recordings.units import size_in

# Instruments write 9.9e37 for an overload, and loggers a row of nines for no reading.
_LARGEST = 1e30
_PLACEHOLDERS = {sign * (10**digits - 1) for sign in (-1, 1) for digits in range(3, 8)}
_EDGE = 4


def read_recording(source: Source) -> Recording:
    """Read one recording. Safe to call from several threads."""
    with blaming(source.path):
        kind = detect(source.path)
    with blaming(source.path, kind):
        channels = list_channels(source.path, kind, source.options.encoding)
        channel = choose_signal(channels, source.options.channel)
        limits.check(channel.length or 0, limits.SAMPLES, "samples")
        rate = _rate(channel, choose_clock(channels, channel), source.options.fs)
        first, signal = _span(channel.read(), rate.hz, source)
        signal = _as_floats(signal)
        _check_values(signal, first, channel)
    how = [kind, *channel.remarks, f"rate {rate.origin}"]
    name = channel.title or (str(channel.number) if len(channels) > 1 else None)
    # A name such as "accel_min" only seems to end in a unit.
    unit = None if size_in(channel.unit, "time") else channel.unit
    return Recording(source, signal, float(rate.hz), name, unit, "; ".join(how))


def _rate(channel: Channel, clock: Channel | None, given: float | None) -> Rate:
    stated = list(channel.rates)
    channel.expect()
    measured = clock and clock_rate(clock, given or (stated[0].hz if stated else None))
    if measured:
        stated.append(measured)
    if clock and not stated and given is None and not clock.is_index:
        raise InputError(
            f"gives no sampling rate: '{clock}' has no stated unit or is too coarse. "
            "Give --fs HZ, or put the unit in the header, as in 'time (ms)'."
        )
    return settle(stated, given)


def _span(values: np.ndarray, fs: float, source: Source) -> tuple[int, np.ndarray]:
    if source.start is None and source.stop is None:
        return 0, values
    seconds = len(values) / fs
    start, stop = source.start or 0.0, seconds if source.stop is None else source.stop
    # A stop that is the length rounded up is meant as the end.
    if not 0 <= start < min(stop, seconds) or stop > 1.05 * seconds:
        raise InputError(
            f"lasts {seconds:.6g} s, so it has no span from {start:g} to {stop:g} s. "
            "Correct start and stop, which are in seconds."
        )
    first = round(start * fs)
    span = values[first : round(stop * fs)]
    return first, span.copy() if 2 * len(span) < len(values) else span


def _as_floats(values: np.ndarray) -> np.ndarray:
    exact_in_single = np.can_cast(values.dtype, np.float32)
    return np.require(values, np.float32 if exact_in_single else np.float64, ["C", "W", "A", "E"])


def _check_values(signal: np.ndarray, first: int, channel: Channel) -> None:
    if len(signal) < 2:
        raise InputError("holds fewer than two samples. Give a longer recording.")
    low, high = float(signal.min()), float(signal.max())
    row = _missing_row(signal, low, high)
    if row is not None:
        raise InputError(
            f"has a missing or unreadable value at {channel.locate(first + row)}. "
            "Repair it, or choose a span without it by start and stop in a manifest."
        )
    if high - low < 1 / _LARGEST:
        raise InputError(
            f"is flat: the signal is constant at {low:g}. Check the sensor and --channel."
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
