"""A machine's history. Each recording's result rests on itself and on earlier ones alone."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import takewhile

from mfcgpe_dist.monitoring.baseline import Comparison
from mfcgpe_dist.monitoring.channel import FEWEST_RECORDINGS, ChannelWatch, Outcome
from mfcgpe_dist.monitoring.measurement import UNPLACED, Measurement, NamedFault
from mfcgpe_dist.recordings.recording import Source

UNKNOWN = "unknown"  # something got worse, and no model can say what
CONCERNS = ("alarm", "baseline", "rising", "stopped", "learning", "ok")  # most urgent first
_NAMING = 10  # recordings whose findings name a fault
_SURE = 0.9


@dataclass(frozen=True)
class Result:
    """What monitoring makes of one recording."""

    source: Source
    time: datetime | None
    rpm: float | None
    status: str  # learning, ok, alarm or stopped
    label: str  # normal, stopped, a fault's name, or unknown
    score: float | None = None  # the largest rise, as a share of its limit
    change: str | None = None
    events: dict[str, str] = field(default_factory=dict)  # what else happened, by its kind

    @property
    def path(self) -> str:
        return str(self.source.path)

    @property
    def alarm(self) -> bool:
        return self.status == "alarm"


@dataclass(frozen=True)
class Latest:
    """The worst channel of the last recording that was judged."""

    result: Result
    channel: str
    fs: float
    comparison: Comparison


@dataclass(frozen=True)
class History:
    machine: str
    status: str
    since: Result | None  # the recording with which the status began
    fault: str | None  # of an alarm that stands, even if the machine has stopped since
    alarm_since: Result | None
    baseline_fault: str | None
    recordings: list[Result]
    latest: Latest | None

    @property
    def score(self) -> float:
        return (self.latest and self.latest.result.score) or 0.0

    @property
    def concern(self) -> str:
        """One of `CONCERNS`: the status, or what is more pressing than that."""
        if self.fault:
            return "alarm"
        if self.baseline_fault:
            return "baseline"
        return "rising" if self.status == "ok" and self.score >= 1 else self.status


def follow(
    machine: str,
    recordings: Sequence[tuple[Source, Measurement]],
    baseline: int,
    restarts: set[int],
) -> History:
    """`recordings` are in time order. A new baseline begins at each position in `restarts`."""
    watch, results = _MachineWatch(baseline), []
    for position, (source, measurement) in enumerate(recordings):
        events = {}
        if position in restarts:
            watch, events = _MachineWatch(baseline), {"restart": "the baseline was restarted"}
        results.append(watch.observe(source, measurement, events))
    if len(recordings) in restarts:
        return History(machine, "learning", None, None, None, None, results, None)
    # One of several channels that come in rows of their own may be the one in alarm.
    status = "alarm" if watch.fault and results[-1].status != "stopped" else results[-1].status
    current = results[max(restarts, default=0) :]
    alike = list(takewhile(lambda result: result.status == status, reversed(current)))
    since = watch.alarm_since if status == "alarm" else alike[-1]
    return History(
        machine,
        status,
        since,
        watch.fault,
        watch.alarm_since,
        watch.baseline_fault,
        results,
        watch.latest,
    )


class _MachineWatch:
    """One life of a machine, from a start or a restart."""

    def __init__(self, baseline: int) -> None:
        self.fault: str | None = None
        self.alarm_since: Result | None = None
        self.baseline_fault: str | None = None
        self.latest: Latest | None = None
        self._baseline = baseline
        self._channels: dict[str, ChannelWatch] = {}
        self._baseline_findings: list[str | None] = []
        self._findings: deque[NamedFault | None] = deque(maxlen=_NAMING)

    def observe(self, source: Source, recording: Measurement, events: dict[str, str]) -> Result:
        known = (source, recording.time, recording.rpm)
        if recording.stopped:
            return Result(*known, "stopped", "stopped", change=recording.stopped, events=events)
        finding = recording.finding
        sure = finding.fault if finding and finding.confidence >= _SURE else None
        watches = self._watches(recording, events)
        suspect = bool(self.fault) or sure not in (None, self.baseline_fault)
        outcomes = [
            watch.observe(channel, recording, suspect)
            for watch, channel in zip(watches, recording.channels, strict=True)
        ]
        if all(outcome.silent for outcome in outcomes):
            return Result(*known, "stopped", "stopped", change=outcomes[0].silent, events=events)
        events |= _events(recording, outcomes)
        label = sure if sure and sure == self.baseline_fault else "normal"
        judged = [at for at, outcome in enumerate(outcomes) if outcome.comparison]
        if not judged:
            self._check_baseline(sure)
            return Result(*known, "learning", sure or "normal", events=events)
        at = max(judged, key=lambda at: outcomes[at].score or 0.0)
        worst, channel = outcomes[at], recording.channels[at]
        alarm = any(watch.alarm for watch in watches)
        self._findings.append(finding)
        if alarm:
            label = self.fault = self._name(
                UNPLACED if worst.lines and recording.doubted else worst.lines
            )
        own = worst.change and not worst.in_lines
        change = _in_channel(str(worst.change), at, recording) if own else worst.change
        result = Result(*known, "alarm" if alarm else "ok", label, worst.score, change, events)
        if alarm:
            self.alarm_since = self.alarm_since or result
        elif not any(watch.alarm for watch in self._channels.values()):
            self.fault = self.alarm_since = None
        if worst.comparison and (alarm or not self.fault):
            self.latest = Latest(result, channel.name, recording.fs, worst.comparison)
        return result

    def _watches(self, recording: Measurement, events: dict[str, str]) -> list[ChannelWatch]:
        names = [channel.name for channel in recording.channels]
        # Some loggers put the record's number into every channel's name.
        if len(names) == len(self._channels) > 1 and self._channels.keys().isdisjoint(names):
            return list(self._channels.values())
        for name in names:
            if name not in self._channels:
                if not all(watch.learning for watch in self._channels.values()):
                    events["sensor"] = f"channel {name or 1} is new, and learns its own baseline"
                self._channels[name] = ChannelWatch(self._baseline)
        return [self._channels[name] for name in names]

    def _check_baseline(self, fault: str | None) -> None:
        seen = self._baseline_findings
        seen.append(fault)
        faults = Counter(filter(None, seen))
        # A fifth is enough to widen the limits so far that the fault would raise no alarm.
        common = faults.total() >= max(FEWEST_RECORDINGS, len(seen) / 5)
        self.baseline_fault = faults.most_common(1)[0][0] if common else None

    def _name(self, lines: str | None) -> str:
        """A name, once given, stands until the recent recordings agree on another."""
        weights: dict[str, float] = {}
        for finding in filter(None, self._findings):
            weights[finding.fault] = weights.get(finding.fault, 0.0) + finding.confidence
        agreed = [fault for fault, weight in weights.items() if weight > 1]
        if placed := [fault for fault in agreed if fault != UNPLACED]:
            return max(placed, key=weights.__getitem__)
        if self.fault not in (None, UNKNOWN, UNPLACED):
            return self.fault
        return lines or next(iter(agreed), self.fault or UNKNOWN)


def _events(recording: Measurement, outcomes: list[Outcome]) -> dict[str, str]:
    events = {"signal": "; ".join(recording.notes)} if recording.notes else {}
    for at, outcome in enumerate(outcomes):
        if outcome.silent:
            events["sensor"] = _in_channel(f"{outcome.silent}: is the sensor loose?", at, recording)
        for kind, text in outcome.events.items():
            events[kind] = _in_channel(text, at, recording) if kind == "sensor" else text
    return events


def _in_channel(text: str, at: int, recording: Measurement) -> str:
    several = len(recording.channels) > 1
    return f"channel {recording.channels[at].name}: {text}" if several else text
