"""From a source to usable signals, or to the reason why there are none."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple

import numpy as np

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings import limits
from mfcgpe_dist.recordings.channels import HEAD, Channel, choose_clock
from mfcgpe_dist.recordings.clock import clock_rate
from mfcgpe_dist.recordings.formats.detection import blaming, detect, list_channels
from mfcgpe_dist.recordings.rates import Rate, settle
from mfcgpe_dist.recordings.recording import FlatSignalError, Recording, Source
from mfcgpe_dist.recordings.selection import Chosen, choose_signals
from mfcgpe_dist.recordings.times import time_in_name
from mfcgpe_dist.recordings.units import size_in

# Instruments write 9.9e37 for an overload, and loggers a row of nines for no reading.
_LARGEST = 1e30
_PLACEHOLDERS = {sign * (10**digits - 1) for sign in (-1, 1) for digits in range(3, 8)}
_EDGE = 4


def read_recording(source: Source, remembered: Sequence[str] = ()) -> Recording:
    """Read one recording. Safe to call from several threads.

    `remembered` are a model's channels. They are read where the source names none, and lend their
    names to the same channels where it does.
    """
    with blaming(source.path):
        kind = detect(source.path)
    with blaming(source.path, kind):
        channels = list_channels(source.path, kind, source.options.encoding)
        chosen = choose_signals(channels, source.options.channel, remembered)
        live, dead = _read_each(channels, chosen, source)
    rate = next(iter(live.values())).rate
    samples = min(len(each.values) for each in live.values())
    remarks = dict.fromkeys(remark for each in live.values() for remark in each.channel.remarks)
    return Recording(
        source,
        {name: each.values[:samples] for name, each in live.items()},
        float(rate.hz),
        # A name such as "accel_min" only seems to end in a unit.
        {name: None if size_in(c.unit, "time") else c.unit for name, (c, *_) in live.items()},
        tuple(chosen),
        dead,
        source.time or _own_time(source),
        source.options.rpm,
        "; ".join([kind, *remarks, f"rate {rate.origin}"]),
        {
            name: channel.title or str(channel.number)
            for name, channel in chosen.items()
            if channel and (channel.title or len(channels) > 1)
        },
    )


class _Signal(NamedTuple):
    channel: Channel
    rate: Rate
    values: np.ndarray


def _read_each(
    channels: Sequence[Channel], chosen: Chosen, source: Source
) -> tuple[dict[str, _Signal], dict[str, str]]:
    """The usable channels, and what is wrong with each of the others."""
    present = {name: channel for name, channel in chosen.items() if channel}
    for channel in present.values():
        limits.check(channel.length or 0, limits.SAMPLES, "samples")
        channel.expect()
    live, faults, all_flat = {}, {}, True
    measure = cache(clock_rate)
    for name, channel in present.items():
        rate = _rate(channel, choose_clock(channels, channel), source.options.fs, measure)
        values = channel.read()
        try:
            first, values = _span(values, rate.hz, source)
            live[name] = _Signal(channel, rate, _as_floats(values))
            _check_values(live[name].values, first, channel)
        except InputError as error:
            live.pop(name, None)
            faults[name] = str(error)
            all_flat &= isinstance(error, FlatSignalError)
    if not live:
        raise (FlatSignalError if all_flat else InputError)(_all_dead(faults))
    faults |= _misfits(live)
    faults |= dict.fromkeys(chosen.keys() - present.keys(), "is missing from the file.")
    live = {name: signal for name, signal in live.items() if name not in faults}
    return live, {name: faults[name] for name in chosen if name in faults}


def _all_dead(faults: dict[str, str]) -> str:
    if len(set(faults.values())) == 1:
        return next(iter(faults.values()))
    reasons = (f"Channel {name} {fault}" for name, fault in list(faults.items())[:4])
    return f"has no usable channel. {' '.join(reasons)}"


def _misfits(live: dict[str, _Signal]) -> dict[str, str]:
    """Those that are slower than the fastest, or so short that they would cost the others."""
    rate, samples = max(
        ((each.rate, len(each.values)) for each in live.values()), key=lambda x: (x[0].hz, x[1])
    )
    faults = {}
    for name, each in live.items():
        if not each.rate.agrees_with(rate):
            faults[name] = f"is sampled at {each.rate.hz:g} Hz, and others at {rate.hz:g} Hz."
        elif 2 * len(each.values) < samples:
            faults[name] = f"ends after {len(each.values):,} of the {samples:,} samples."
    return faults


def _own_time(source: Source) -> datetime | None:
    started = time_in_name(source.path)
    return started and started + timedelta(seconds=source.start or 0)


def _rate(
    channel: Channel,
    clock: Channel | None,
    given: float | None,
    measure: Callable[[Channel, float | None], Rate | None],
) -> Rate:
    stated = list(channel.rates)
    measured = clock and measure(clock, given or (stated[0].hz if stated else None))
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
