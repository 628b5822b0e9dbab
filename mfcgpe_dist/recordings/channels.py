"""The series of numbers in a file, and what each is: a signal, a clock or a condition."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings.rates import Rate
from mfcgpe_dist.recordings.units import size_in, split_unit

HEAD = 512
_TIME = re.compile(
    r"(t|x_value|(elapsed|rel(ative)?|abs(olute)?)?[ _]?(time|date)[ _]?(time|stamps?|elapsed)?"
    r"|zeit(stempel)?|temps|tiempo|tempo|tijd|tid|czas|время|时间|時間|時刻|시간)( ?\d+)?"
)
_TIME_WORDS = {"time", "timestamp", "stamp", "ts", "epoch", "elapsed", "clock", "uptime", "zeit"}
_ANONYMOUS = re.compile(
    r"(x([ _-]?(axis|values?))?|col(umn)?|var|unnamed)?\W*\d*|.*(:\d+|\ufffd.*)"
)
_SPECTRUM = re.compile(r"f|fr[eé][qck]\w*|orders?|частота|频率|周波数")
_SPEED_OR_HEAT = (
    "rpm|speed|drehzahl|vitesse|velocidad|转速|te?mp|temperature?|température|temperatura|温度"
)
_ALWAYS_CONDITION = re.compile(
    rf"(shaft|motor)? ?({_SPEED_OR_HEAT})( \d+)?|fs|sampl(e|ing) ?rate"
    r"|(.* )?(tacho?(meter)?|key ?phasor|encoder|trigger)( .*)?"
)
_LEVEL = re.compile(
    rf"\b({_SPEED_OR_HEAT}|load|torque|humidity|battery|rssi|angle|position|distance|flow|power)\b"
)
_CODE = re.compile(r"label|class|fault|status|flag|marker")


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
    facts: Mapping[str, Any] = field(default_factory=dict)  # named single values that go with it
    # What must be said of a channel that is read only when it is asked for by name.
    caveat: str | None = None

    def __post_init__(self) -> None:
        self.name, unit = split_unit(self.title or "")
        self.unit = "s" if self.timestamps else self.unit or unit
        self._last_name = self.name.rsplit(".", 1)[-1].rsplit("/", 1)[-1].strip()
        self._word = self._last_name.lower()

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
        return bool(up >= 4 and (down <= up // 20 or self._climbs))

    @property
    def _climbs(self) -> bool:
        """Whether it is a clock whose jitter is as large as its step."""
        if len(self.head) < HEAD or not _TIME.fullmatch(self._word):
            return False
        return bool(np.all(self.head[HEAD // 8 :] > self.head[: -HEAD // 8]))

    @property
    def is_time(self) -> bool:
        if self.timestamps:
            return True
        if self.unit and not size_in(self.unit, "time"):
            return False
        # T may be a tangential axis, and DE_time a signal, so the name alone is not enough.
        if self.unit or _TIME.fullmatch(self._word):
            return self.rises or len(np.unique(self.head)) < 5
        return bool(_TIME_WORDS & {*words_of(self._last_name)}) and self.rises

    @property
    def is_anonymous(self) -> bool:
        """Whether its name, if it has one, says nothing of what it holds."""
        return not self.unit and bool(_ANONYMOUS.fullmatch(self._word))

    @property
    def is_index(self) -> bool:
        return self.rises and not self.is_time and np.median(np.diff(self.head)) == 1

    @property
    def is_frequency(self) -> bool:
        named = _SPECTRUM.fullmatch(self._word) or self.unit in ("Hz", "kHz")
        return bool(named) and self.rises and not _LEVEL.search(" ".join(words_of(self.name)))

    @property
    def is_condition(self) -> bool:
        """Whether it is a speed, a temperature or the like, logged beside the vibration."""
        if size_in(self.unit, "acceleration") or size_in(self.unit, "velocity"):
            return False
        words = " ".join(words_of(self._last_name))
        if _ALWAYS_CONDITION.fullmatch(words) or self.unit == "°C":
            return True
        level = _LEVEL.search(words) or self.unit in ("rpm", "Hz")
        if not (level or _CODE.fullmatch(words)):
            return False
        # A vibration may be named for its class or its duty, so here the values decide.
        if len(np.unique(self.head)) <= 16:
            return True
        mean = abs(self.head.mean())
        gravity = not self.unit and (0.9 < mean < 1.1 or 9 < mean < 10.5)
        return bool(level and (self.rises or mean > 5 * self.head.std() and not gravity))


def words_of(name: str) -> list[str]:
    """In lower case: "accX_2" has the words acc, x and 2."""
    return re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def in_memory(title: str | None, number: int, values: np.ndarray, **known: object) -> Channel:
    return Channel(title, number, lambda: values, lambda: values[:HEAD], **known)  # type: ignore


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
    counters = [channel for channel in leading if channel.rises and not channel.is_condition]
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


def listed(channels: Sequence[Channel]) -> str:
    """Each with the number that selects it. Names that are numbers select instead."""
    counted = not any(channel.name.isdecimal() for channel in channels)
    names = [
        f"{c.number} " * counted + f"'{c.title[:60]}'" if c.title else str(c) for c in channels[:12]
    ]
    more = f" and {len(channels) - 12} more" if len(channels) > 12 else ""
    return ", ".join(names) + more
