"""Following one channel: learning its baseline, then raising and clearing its alarm."""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from mfcgpe_dist.compiled import Floats
from mfcgpe_dist.monitoring.baseline import Baseline, Comparison, Conditions, gain_step, shared_rise
from mfcgpe_dist.monitoring.indicators import FEATURES, LEVELS, describe, fault_of
from mfcgpe_dist.monitoring.measurement import Channel, Measurement

FEWEST_RECORDINGS = 3
NEAR_LIMIT = 0.7
CLEAR = 0.5
_CONFIRMING, _CLEARING = 3, 5  # recordings that are looked at, the present one included
_LARGE_STEP_DB = 23.0  # a little over ten times


@dataclass
class Outcome:
    """What one recording showed in one channel."""

    silent: str | None = None  # how far the level has fallen
    score: float | None = None
    change: str | None = None
    in_lines: bool = False  # whether that is a rise of fault lines, which all channels share
    lines: str | None = None  # the fault whose lines are over their limit
    comparison: Comparison | None = None
    events: dict[str, str] = field(default_factory=dict)


class ChannelWatch:
    def __init__(self, recordings: int) -> None:
        self.alarm = False
        self._wanted = recordings
        self._unit: str | None = None
        self._start_learning()

    def _start_learning(self) -> None:
        self.learning = True
        self._baseline = Baseline()
        self._healthy: list[bool] = []
        self._gain = 0.0
        self._rises = np.zeros(FEATURES)  # of the last few recordings, smoothed
        self._last_rise = 0.0  # that most of the last one's spectrum had
        self._recent: deque[Floats] = deque(maxlen=_CLEARING)

    def observe(self, channel: Channel, recording: Measurement, suspect: bool) -> Outcome:
        """`suspect`: the machine is in alarm, or a model sees a fault that its baseline lacked."""
        outcome = Outcome()
        if channel.unit and self._unit and channel.unit != self._unit:
            outcome.events["sensor"] = (
                f"the unit changed from {self._unit} to {channel.unit}, so the baseline starts anew"
            )
            self._start_learning()
        self._unit = channel.unit or self._unit
        speed = math.log10(recording.rpm) if recording.rpm else math.nan
        conditions, features = Conditions(speed, recording.fs, recording.seconds), channel.features
        features[LEVELS] -= self._gain
        if len(self._baseline) < FEWEST_RECORDINGS:
            return self._learn(features, conditions, suspect, outcome)
        now = self._baseline.compare(features, conditions)
        if step := self._gain_step(now, suspect):
            outcome.events["sensor"] = (
                f"every level moved by {step:+.0f} dB at once, as after a change of sensor, gain "
                "or unit; that is allowed for from here on"
            )
            self._gain += step
            features[LEVELS] -= step
            now = self._baseline.compare(features, conditions)
        if now.is_silent:
            outcome.silent = f"the level is {-now.level:.0f} dB below the baseline's"
            return outcome
        if not (self.learning or now.new_speed):
            self._rises += np.where(np.isnan(now.rises), 0.0, now.rises - self._rises) / 3
            self._last_rise = shared_rise(now.rises)
        if self.learning:
            return self._learn(features, conditions, suspect, outcome)
        self._judge(now, recording, outcome)
        settled = not (self.alarm or suspect) and now.excess.max() < NEAR_LIMIT
        if settled and (now.new_speed or now.new_rate):
            self._baseline.add(features, conditions)
        return outcome

    def _learn(
        self, features: Floats, conditions: Conditions, faulty: bool, outcome: Outcome
    ) -> Outcome:
        self._baseline.add(features, conditions)
        self._healthy.append(not faulty)
        if len(self._baseline) >= self._wanted:
            kept = self._baseline.drop_silent(self._healthy)
            self._healthy = np.array(self._healthy)[kept].tolist()
            self.learning = not kept.all()
            if self.learning:
                outcome.events["baseline"] = (
                    f"{(~kept).sum()} of the baseline's recordings were of a machine at rest, so "
                    "later ones take their place"
                )
        return outcome

    def _gain_step(self, now: Comparison, suspect: bool) -> float | None:
        step = gain_step(self._rises, now)
        if step is None or abs(shared_rise(now.rises) - self._last_rise) < 0.7 * abs(step):
            return None  # a level that creeps is no change of sensor
        if abs(self._gain + step) < abs(step) / 2:  # the first sensor is back
            return -self._gain
        # A stop lowers everything, and a start or a failing bearing can lift everything.
        if abs(step) > _LARGE_STEP_DB and (step < 0 or self.learning):
            return None
        return None if step > 0 and suspect else step

    def _judge(self, now: Comparison, recording: Measurement, outcome: Outcome) -> None:
        excess, recent = now.excess, self._recent
        worst = int(excess.argmax())
        outcome.score, outcome.comparison = math.floor(1000 * excess[worst]) / 1000, now
        if outcome.score >= 1 and not self.alarm:
            # One knock proves nothing: the same indicator must have been near its limit just now.
            earlier = list(recent)[1 - _CONFIRMING :]
            self.alarm = any((each[excess >= 1] >= NEAR_LIMIT).any() for each in earlier)
        recent.append(excess)
        if outcome.score < 1 and self.alarm:
            self.alarm = _stays_up(np.array(recent))
        if outcome.score >= (CLEAR if self.alarm else NEAR_LIMIT):
            outcome.change = describe(worst, now.rises, recording.fs)
            outcome.in_lines = bool(fault_of(worst))
            over = sorted(np.flatnonzero(excess >= 1).tolist(), key=lambda at: -excess[at])
            outcome.lines = next(filter(None, map(fault_of, over)), None)
        if now.new_speed:
            outcome.events["speed"] = (
                f"the baseline has few or no recordings near {recording.rpm:,.0f} rpm, so the "
                "limits are wider until that speed is learnt"
            )
        if now.new_rate:
            outcome.events["sensor"] = (
                f"the baseline has few or no recordings of {recording.seconds:.3g} s at "
                f"{recording.fs:,.0f} Hz, so fewer features are compared until those are learnt"
            )


def _stays_up(recent: np.ndarray) -> bool:
    return bool(recent.max() >= 1 or np.sort(recent, axis=0)[len(recent) // 2].max() >= CLEAR)
