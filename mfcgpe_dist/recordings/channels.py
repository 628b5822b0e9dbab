"""The series of numbers in a file, and which of them are the signal and its clock."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings import limits
from mfcgpe_dist.recordings.labels import label_key
from mfcgpe_dist.recordings.rates import Rate
from mfcgpe_dist.recordings.units import size_in, split_unit

HEAD = 512
_TIME = re.compile(
    r"(t|x_value|(elapsed|rel(ative)?|abs(olute)?)?[ _]?(time|date)[ _]?(time|stamps?|elapsed)?"
    r"|zeit(stempel)?|temps|tiempo|tempo|tijd|tid|czas|время|时间|時間|時刻|시간)( ?\d+)?"
)
_SPECTRUM = re.compile(r"f|fr[eé][qck]\w*|orders?|частота|频率|周波数")
_CONDITION = re.compile(
    r"(shaft|motor)?[ _]?(rpm|speed|drehzahl)|tacho?(meter)?|temp(erature?)?|load|torque|fs"
    r"|sampl(e|ing)[ _]?rate|label|class|fault|status|flag|marker|trigger"
)


@dataclass(eq=False)
class Channel:
    """A series that has been found in a file, and is read only on demand."""

    title: str | None
    number: int
    read: Callable[[], np.ndarray]
    peek: Callable[[], np.ndarray]  # its first `HEAD` values
    unit: str | None = None
    aliases: Sequence[str] = ()
    rates: Sequence[Rate] = ()
    # Channels can share a clock only within a group: a table, or arrays of one length.
    group: object = None
    length: int | None = None
    timestamps: bool = False
    locate: Callable[[int], str] = lambda row: f"sample {row + 1}"
    # Says that it will be read, so that a table can parse it in one pass with its clock.
    expect: Callable[[], object] = lambda: None
    remarks: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.name, unit = split_unit(self.title or "")
        self.unit = "s" if self.timestamps else self.unit or unit
        self._word = self.name.lower().rsplit(".", 1)[-1].rsplit("/", 1)[-1].strip()

    def __str__(self) -> str:
        return self.title or f"column {self.number}"

    @cached_property
    def head(self) -> np.ndarray:
        values = np.asarray(self.peek(), np.float64)
        return values[np.abs(values) < 1e300]

    @cached_property
    def rises(self) -> bool:
        """Whether it counts up, as no vibration does. A few steps back are left to be reported."""
        steps = np.diff(self.head)
        up, down = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
        return bool(up >= 4 and down <= up // 20)

    @property
    def is_time(self) -> bool:
        if self.timestamps:
            return True
        named = bool(_TIME.fullmatch(self._word) or size_in(self.unit, "time"))
        # T may be a tangential axis, so the name alone is not enough.
        return named and (self.rises or len(np.unique(self.head)) < 5)

    @property
    def is_index(self) -> bool:
        return self.rises and not self.is_time and np.median(np.diff(self.head)) == 1

    @property
    def is_frequency(self) -> bool:
        named = _SPECTRUM.fullmatch(self._word) or self.unit in ("Hz", "kHz")
        return bool(named) and self.rises

    @property
    def is_condition(self) -> bool:
        """Whether it is a speed, a temperature or the like, logged beside the vibration."""
        moves = size_in(self.unit, "acceleration") or size_in(self.unit, "velocity")
        return not moves and (bool(_CONDITION.fullmatch(self._word)) or self.unit in ("°C", "rpm"))


def in_memory(title: str | None, number: int, values: np.ndarray, **known: object) -> Channel:
    return Channel(title, number, lambda: values, lambda: values[:HEAD], **known)  # type: ignore


def choose_signal(channels: Sequence[Channel], wanted: str | None) -> Channel:
    """The channel asked for, or the only signal. Never one that is picked by its position."""
    limits.check(len(channels), limits.CHANNELS, "channels", "Save the signal on its own.")
    signals = list(channels)
    if len(channels) > 1 or channels and channels[0].timestamps:
        signals = [channel for channel in channels if not (channel.is_time or channel.rises)]
    if not signals:
        only = f", only the time or counter {_listed(channels)}" if channels else ""
        raise InputError(f"holds no signal{only}. Export the vibration as plain numbers.")
    if wanted is not None and wanted.strip():
        return _named(channels, signals, wanted.strip())
    longest = max(signal.length or 0 for signal in signals)
    likely = [
        signal
        for signal in signals
        if not signal.is_condition and (signal.length or longest) >= min(256, longest / 10)
    ]
    if not likely:
        raise InputError(
            f"holds no vibration, only {_listed(signals)}. Leave it out, or insist with --channel."
        )
    if len(likely) > 1:
        likely = _without_constants(likely)
    if len(likely) > 1:
        raise InputError(f"holds several signals: {_listed(likely)}. Choose one with --channel.")
    return likely[0]


def _without_constants(signals: list[Channel]) -> list[Channel]:
    """A fixed whole number beside decimals is a code. A fixed zero may be a dead sensor."""
    whole = [signal for signal in signals if not np.any(signal.head % 1)]
    if len(whole) == len(signals):
        return signals
    codes = [signal for signal in whole if len(set(signal.head)) == 1 and signal.head[0]]
    return [signal for signal in signals if signal not in codes]


def _named(channels: Sequence[Channel], signals: list[Channel], wanted: str) -> Channel:
    key = label_key(wanted)
    matches = (
        [c for c in channels if wanted in (c.title, c.name)]
        or [c for c in signals if key in (label_key(c.title or ""), label_key(c.name))]
        or [c for c in signals if key in label_key(c.name)]
        or [c for c in signals if key in map(label_key, c.aliases) and not key.isdecimal()]
    )
    if len(matches) != 1 and wanted.isdecimal():
        matches = [c for c in channels if str(c.number) == wanted.lstrip("0")] or matches
    elif not matches and len(signals) == 1 and signals[0].title is None:
        matches = signals
    if len(matches) > 1:
        raise InputError(
            f"has several channels that match '{wanted}': {_listed(matches)}. "
            "Give --channel a whole name or a column number."
        )
    if matches and matches[0] in signals:
        return matches[0]
    cause = f"has a time or counter as '{wanted}'" if matches else f"has no channel '{wanted}'"
    undecoded = any("\ufffd" in str(signal) for signal in signals)
    advice = " Some names did not decode: name the encoding with --encoding." if undecoded else ""
    raise InputError(f"{cause}. Give --channel one of: {_listed(signals)}.{advice}")


def choose_clock(channels: Sequence[Channel], signal: Channel) -> Channel | None:
    """The time column that goes with the signal, or else its index column."""
    group = [channel for channel in channels if channel.group == signal.group]
    others = [channel for channel in group if channel is not signal]
    times = [channel for channel in others if channel.is_time]
    if not times and (axis := next((c for c in others if c.is_frequency), None)):
        raise InputError(
            f"holds a spectrum against '{axis}', not a time signal. Export the waveform."
        )
    # An unnamed counter further in may be one field of a clock, such as its microseconds.
    leading = others if len(group) == 2 else _leading_counters(group)
    counters = [channel for channel in leading if channel.rises]
    for clocks in (
        [channel for channel in times if channel.rises],
        [channel for channel in counters if not channel.is_index],
        times,
        counters,
    ):
        if before := [clock for clock in clocks if clock.number < signal.number]:
            return before[-1]
        if clocks:
            return clocks[0]
    return None


def _leading_counters(group: list[Channel]) -> list[Channel]:
    count = next((at for at, c in enumerate(group) if not (c.is_time or c.rises)), len(group))
    return group[:count]


def _listed(channels: Sequence[Channel]) -> str:
    names = [f"{c.number} '{c.title[:60]}'" if c.title else str(c) for c in channels[:12]]
    more = f" and {len(channels) - 12} more" if len(channels) > 12 else ""
    return ", ".join(names) + more
