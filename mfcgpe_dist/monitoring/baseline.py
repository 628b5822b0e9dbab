"""One channel's usual state, by speed, and how far a recording has risen above it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mfcgpe_dist.compiled import Floats, Matrix
from mfcgpe_dist.model.scaling import centre_and_spread
from mfcgpe_dist.monitoring.indicators import (
    FEATURES,
    HALF_OCTAVES,
    LEAST_LINE,
    LEAST_RISE,
    LEVELS,
    LINES,
    RMS,
    SPECTRUM,
    TONES,
    indicators,
)

SPREADS = 3.0
NEIGHBOURS = 5  # recordings that make a speed known
SAME_SPEED = math.log10(1.05)
LOAD_DB = 3.0  # of a rise that the whole spectrum shares, this much is put down to the load
STOPPED_DB = 15.0

# Vibration grows with the square of the speed at most, and less predictably the farther it is.
_DB_A_DECADE = 40.0
_DOUBT_DB_A_DECADE = 50.0
_MOST_DOUBT_DB = 6.0
_DOUBTED = np.ones(FEATURES)
_DOUBTED[LINES] = 1 / 3  # lines are measured against their own floor, which moves with them

_LEAST_GAIN_DB = 5.0
_SAME_SHAPE_DB = 3.0


class Conditions(NamedTuple):
    speed: float  # log10 of the rpm, or NaN
    fs: float
    seconds: float


@dataclass(frozen=True)
class Usual:
    """The baseline's recordings that are most like one that is judged."""

    rows: Matrix
    speed: float
    centre: Floats
    margin: Floats  # from the centre to the limit


@dataclass(frozen=True)
class Comparison:
    usual: Usual
    rises: Floats  # dB above the usual, for each feature
    excess: Floats  # for each indicator; 1 is its limit
    faster_db: float  # what the speed may have added to the levels, or taken from them
    doubt_db: float
    new_speed: bool
    new_rate: bool

    @property
    def level(self) -> float:
        """How far the overall level lies above the usual, in dB."""
        return shared_rise(self.rises) if self.new_rate else self.rises[RMS]

    @property
    def is_silent(self) -> bool:
        return self.level < min(self.faster_db, 0.0) - STOPPED_DB


class Baseline:
    def __init__(self) -> None:
        self.rows = np.empty((0, FEATURES))
        self._conditions = np.empty((0, len(Conditions._fields)))
        self._forget()

    def __len__(self) -> int:
        return len(self.rows)

    def add(self, features: Floats, conditions: Conditions) -> None:
        self.rows = np.vstack([self.rows, features])
        self._conditions = np.vstack([self._conditions, conditions])
        self._forget()

    def drop_silent(self, healthy: list[bool]) -> np.ndarray:
        """Drop recordings of a machine that had not yet started. Returns which were kept."""
        speeds = self._conditions[:, 0]
        slower = np.nan_to_num(speeds - np.fmax.reduce(speeds))
        most = self.rows[:, RMS] - _DB_A_DECADE * slower  # that each could reach at the top speed
        running = np.quantile(self.rows[healthy if any(healthy) else slice(None), RMS], 0.75)
        kept = most > running - STOPPED_DB
        self.rows, self._conditions = self.rows[kept], self._conditions[kept]
        self._forget()
        return kept

    def compare(self, features: Floats, conditions: Conditions) -> Comparison:
        if conditions not in self._nearest:
            self._nearest[conditions] = self._find_nearest(conditions)
        usual, gap, new_rate = self._nearest[conditions]
        faster = _DB_A_DECADE * (conditions.speed - usual.speed)
        faster = 0.0 if math.isnan(faster) else faster
        doubt = min(_DOUBT_DB_A_DECADE * gap, _MOST_DOUBT_DB) + max(faster, 0.0) / 4
        rises = features - usual.centre
        if new_rate:
            rises[SPECTRUM] = rises[RMS:] = np.nan
        unexplained = rises.copy()
        if gap > SAME_SPEED:
            unexplained[TONES] = np.nan  # a tone may have moved, or run into a resonance
        unexplained[LEVELS] -= min(max(shared_rise(rises), faster, 0.0), max(faster, 0.0) + LOAD_DB)
        excess = indicators(np.fmax(unexplained / (usual.margin + doubt * _DOUBTED), 0.0))
        return Comparison(usual, rises, excess, faster, doubt, gap > SAME_SPEED, new_rate)

    def _find_nearest(self, conditions: Conditions) -> tuple[Usual, float, bool]:
        speeds, rates, lengths = self._conditions.T
        wanted = min(NEIGHBOURS, len(self))
        alike = abs(rates / conditions.fs - 1) < 0.01
        alike &= (lengths < 2 * conditions.seconds) & (conditions.seconds < 2 * lengths)
        new_rate = bool(alike.sum() < wanted)
        gaps = np.fmax(abs(speeds - conditions.speed), 0.0)
        if not new_rate:
            gaps[~alike] = np.inf
        gap = float(np.sort(gaps)[wanted - 1])
        near = gaps <= max(gap, SAME_SPEED)
        usual = self._usual_of(near)
        beyond = (speeds - conditions.speed) * (usual.speed - conditions.speed) < 0
        beyond &= np.isfinite(gaps)
        if gap > SAME_SPEED and beyond.sum() >= wanted and not (beyond & near).any():
            other = self._usual_of(beyond & (gaps <= np.sort(gaps[beyond])[wanted - 1]))
            usual = _between(usual, other, conditions.speed)
        return usual, gap, new_rate

    def _usual_of(self, chosen: np.ndarray) -> Usual:
        if (key := chosen.tobytes()) not in self._usual:
            rows = self.rows[chosen]
            centre, spread = centre_and_spread(rows)
            # The spread of a few recordings is often too small.
            margin = np.fmax(LEAST_RISE, SPREADS * (1 + 2 / len(rows)) * spread)
            margin[LINES] = np.fmax(margin[LINES], LEAST_LINE - centre[LINES])
            self._usual[key] = Usual(rows, _middle(self._conditions[chosen, 0]), centre, margin)
        return self._usual[key]

    def _forget(self) -> None:
        self._usual: dict[bytes, Usual] = {}
        self._nearest: dict[Conditions, tuple[Usual, float, bool]] = {}


def gain_step(before: Floats, now: Comparison) -> float | None:
    """The dB by which all levels have left the rises `before` while nothing else changed."""
    changes = now.rises - before
    step = shared_rise(changes)
    if not abs(step) > _LEAST_GAIN_DB + now.doubt_db + abs(now.faster_db):
        return None
    if abs(shared_rise(now.rises)) < abs(step) / 2:  # back to the usual, as after a repair
        return None
    rows = now.usual.rows.copy()
    levels = np.median(rows[:, SPECTRUM], axis=1, keepdims=True)
    if abs(step) < (SPREADS + 1) * centre_and_spread(levels)[1][0]:
        return None
    changes[LEVELS] -= step
    rows[:, LEVELS] -= levels
    tolerance = _SAME_SHAPE_DB + SPREADS * centre_and_spread(rows)[1] + now.doubt_db / 2
    moved = np.fmax(abs(changes) / tolerance, 0.0)
    return step if indicators(moved).max() < 1 and moved[SPECTRUM].mean() < 0.25 else None


def shared_rise(rises: Floats) -> float:
    """The rise that most of the spectrum has."""
    return _middle(rises[HALF_OCTAVES if np.isnan(rises[SPECTRUM.start]) else SPECTRUM])


def _between(one: Usual, other: Usual, speed: float) -> Usual:
    share = (speed - one.speed) / (other.speed - one.speed)
    centre = one.centre + share * (other.centre - one.centre)
    return Usual(one.rows, speed, centre, one.margin + share * (other.margin - one.margin))


def _middle(values: Floats) -> float:
    """A middle one of the known values. numpy's median takes longer than all the rest."""
    known = np.sort(values[~np.isnan(values)])
    return float(known[len(known) // 2]) if len(known) else math.nan
