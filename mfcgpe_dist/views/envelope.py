"""Envelope spectra, and the views that read them: by main beat, shaft order and fault frequency.

Line b of an envelope spectrum lies at b * fs / (2 * size) Hz.
"""

import math

from mfcgpe_dist.compiled import Floats, Matrix, portable
from mfcgpe_dist.views.bands import BANDS, band_start, used_lines
from mfcgpe_dist.views.loops import clear, copy_scaled, mean_of

RUNG_REACH = 0.75  # of a step, so that neighbours overlap

# From 0.09 to 3.3 times the main beat, which needs no shaft speed and moves with it.
BEAT_STEPS = 25
BEAT_STEP = 0.15
FIRST_BEAT = math.exp(-16 * BEAT_STEP)
FIRST_BEAT_LINE = 4

# Shaft orders from 0.7 to 9.4.
ORDER_STEPS = 27
FIRST_ORDER = 0.7
ORDER_STEP = 0.1

FAULTS = 3  # inner race, outer race, ball
SPEED_ERROR = 0.03  # how far off a stated speed may be, slip included
SPEED_STEPS = 13


@portable
def select_carriers(spectrum: Floats, size: int, power: Floats, carriers: Matrix) -> None:
    """The spectrum made white, and its upper three quarters. Inverse FFTs give their envelopes."""
    end = 2 * used_lines(size)
    white = carriers[0]
    for pair in range(BANDS // 2):
        start = 2 * band_start(2 * pair, size)
        stop = 2 * band_start(2 * pair + 2, size)
        gain = 1.0 / math.sqrt(power[2 * pair] + power[2 * pair + 1])
        copy_scaled(spectrum[start:stop], gain, white[start - 2 :])
    clear(white[end:])
    high = carriers[1]
    clear(high)
    copy_scaled(spectrum[2 + end // 4 : 2 + end], 1.0, high[end // 4 :])


@portable
def modulation(carrier: Floats, taper: Floats, out: Floats) -> None:
    """A complex envelope's size at a quarter of the rate, relative to its mean, less the taper."""
    count = len(taper) // 4
    for i in range(count):
        a = carrier[4 * i] * carrier[4 * i] + carrier[4 * i + 1] * carrier[4 * i + 1]
        b = carrier[4 * i + 2] * carrier[4 * i + 2] + carrier[4 * i + 3] * carrier[4 * i + 3]
        out[i] = math.sqrt(a) + math.sqrt(b)
    gain = 1.0 / max(mean_of(out[:count]), 1e-300)
    weight = 0.0
    for i in range(count):
        weight += taper[4 * i + 1]
    for i in range(count):
        out[i] = out[i] * gain - taper[4 * i + 1] * (count / weight)
    clear(out[count:])


@portable
def noise_floor(lines: Floats, shaft: float) -> float:
    """The usual height from order 0.5 to 16. `shaft` is the lines to one order."""
    first = max(2, int(min(0.5 * shaft, len(lines) - 8.0)))
    last = max(first + 8, int(min(16.0 * shaft + 2.0, 1.0 * len(lines))))
    roots = 0.0
    for line in range(first, last):
        roots += math.sqrt(lines[line])
    return (roots / (last - first)) * (roots / (last - first))


@portable
def _height(lines: Floats, at: float) -> float:
    if at >= len(lines) - 1:
        return lines[len(lines) - 1]
    line = int(at)
    return lines[line] + (at - line) * (lines[line + 1] - lines[line])


@portable
def ladder_features(lines: Floats, first: float, step: float, floor: float, out: Floats) -> None:
    """How far the tallest line near each rung stands above the floor.

    The rungs start at line `first` and are `step` apart in their logarithm.
    """
    reach = math.exp(RUNG_REACH * step)
    rise = math.exp(step)
    centre = first
    for rung in range(len(out)):
        low = min(centre / reach, len(lines) - 1.0)
        high = min(centre * reach, len(lines) - 1.0)
        peak = max(_height(lines, low), _height(lines, high))
        for line in range(int(low) + 1, int(high) + 1):
            peak = max(peak, lines[line])
        out[rung] = 0.5 * math.log(1.0 + (peak / floor) * (peak / floor))
        centre *= rise


@portable
def main_beat(lines: Floats, stop: int) -> float:
    """The tallest line below `stop`, with a slight lean against slow drifts of the level."""
    beat = FIRST_BEAT_LINE
    tallest = 0.0
    for line in range(FIRST_BEAT_LINE, stop):
        height = (lines[line] * lines[line]) * (lines[line] * lines[line]) * line
        if height > tallest:
            tallest = height
            beat = line
    return 1.0 * beat


@portable
def fault_feature(lines: Floats, at: float, floor: float) -> float:
    """The same at a fault's line and, counting half, at its double, for one common speed error."""
    best = 1.0
    for step in range(SPEED_STEPS):
        line = at * (1.0 + SPEED_ERROR * (2.0 * step / (SPEED_STEPS - 1) - 1.0))
        one = _height(lines, line) / floor
        two = _height(lines, 2.0 * line) / floor
        best = max(best, (1.0 + one * one) * (1.0 + one * one) * (1.0 + two * two))
    return math.log(best) / 6.0
