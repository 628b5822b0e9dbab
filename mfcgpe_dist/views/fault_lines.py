"""What an analyst reads from envelope spectra, for an inner, an outer and a ball fault in turn.

Each fault gets the same inputs, so that one formula can judge all three. A height is the natural
logarithm of a line's amplitude over the floor around it. `turn` is the lines to one shaft order.
"""

import math
from collections.abc import Iterator

import numpy as np

from mfcgpe_dist.compiled import Floats, Matrix, kernel, portable
from mfcgpe_dist.views.carrier_bands import (
    DIRECT,
    FIRST_BAND,
    RESONANT,
    SPECTRA,
    WHITE,
    Segments,
    envelope_spectra,
    level_of,
)

FAULTS = ("inner", "outer", "ball")
INNER, OUTER, BALL = 0, 1, 2
FEWEST_TURNS = 2.5
HARMONICS = 5
SHAFT_HARMONICS = 10
SPEED_ERROR = 0.03  # how far from its stated place a line may lie, slip included
USUAL_CAGE = 0.4  # order, where none is given

# Read in the whitened signal, in the resonant one, and in the band where the fault shows best.
_READINGS = {
    "comb": "the weighted mean height of the first harmonics",
    "line1": "the height of the fault's own line",
    "line2": "of its second harmonic",
    "line3": "of its third",
    "upper": "the mean of the fourth's and fifth's",
    "sidebands": "the mean height of the sidebands of the first two harmonics",
    "rival": "the taller comb of the other two faults in the same band",
    "shaft": "the mean height of the shaft's first harmonics",
    "depth": "the logarithm of how deeply the first two harmonics modulate the band",
    "offset": "how far the comb lies from its stated place, in per cent",
    "apart": "how well it is resolved from the shaft's harmonics, from 0 to 1",
    "cage": "the mean height of the cage's first harmonics",
    "roughness": "the logarithm of the floor, which impacts raise",
}
COMB, LINE1, UPPER, SIDEBANDS, RIVAL, SHAFT = 0, 1, 4, 5, 6, 7
DEPTH, OFFSET, APART, CAGE, ROUGHNESS = 8, 9, 10, 11, 12
READINGS = len(_READINGS)
CONTEXT = 3 * READINGS
INPUT_NAMES = (
    *(f"{band}_{name}" for band in ("white", "resonant", "band") for name in _READINGS),
    *("band_level", "turns", "segments", "is_inner", "is_ball"),
)
INPUTS = len(INPUT_NAMES)

_BATCH_LINES = 1 << 12


def line_inputs(signals: Matrix, fs: float, kinematics: Matrix) -> np.ndarray:
    """(rows, faults, `INPUTS`). NaN where a fault cannot be looked for."""
    inputs = np.full((len(signals), len(FAULTS), INPUTS), np.nan)
    for rows, segments, lines in _batches(signals.shape[1], fs, kinematics):
        chosen = signals[rows[0]][None] if len(rows) == 1 else signals[rows]  # one may be huge
        spectra = envelope_spectra(chosen, segments, lines)
        inputs[rows] = read_spectra(spectra, segments, fs, kinematics[rows])[0]
    return inputs


def read_spectra(
    spectra: np.ndarray, segments: Segments, fs: float, kinematics: Matrix
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's inputs, and for each of its spectra and faults the comb's score and place."""
    inputs = np.empty((len(spectra), len(FAULTS), INPUTS))
    combs = np.empty((len(spectra), SPECTRA, 2 * len(FAULTS)))
    roots = np.empty((SPECTRA + 1, spectra.shape[2]))
    _read_rows(spectra, *segments, float(fs), np.array(kinematics, float), roots, combs, inputs)
    return inputs, combs


def _batches(
    samples: int, fs: float, kinematics: Matrix
) -> Iterator[tuple[list[int], Segments, int]]:
    """The rows that can be read, in batches that are cut alike and need as many lines."""
    alike: dict[tuple[Segments, int], list[int]] = {}
    for row, numbers in enumerate(np.array(kinematics, float)):
        if samples * numbers[0] / 60 / fs >= FEWEST_TURNS and (numbers[1:4] > 0).any():
            segments = Segments.of(samples, 60 * fs / numbers[0])
            lines = lines_needed(segments.size, float(fs), numbers)
            alike.setdefault((segments, 1 << (lines - 1).bit_length()), []).append(row)
    for (segments, lines), rows in alike.items():
        step = max(1, _BATCH_LINES // lines)
        for start in range(0, len(rows), step):
            yield rows[start : start + step], segments, lines


@portable
def fault_order(kinematics: Floats, fault: int) -> float:
    # A fault on a ball strikes both races in each turn of the ball.
    return 2.0 * kinematics[3] if fault == BALL else kinematics[1 + fault]


@portable
def lines_needed(size: int, fs: float, kinematics: Floats) -> int:
    highest = 1.0 * SHAFT_HARMONICS
    for fault in range(3):
        if fault_order(kinematics, fault) > 0.0:
            highest = max(highest, HARMONICS * fault_order(kinematics, fault))
    turn = kinematics[0] / 30.0 / fs * size
    return int(min(1.0 * size, (highest * (1.0 + SPEED_ERROR) + 3.0) * turn + 32.0))


@portable
def read_lines(
    spectra: Matrix,
    number: int,
    length: int,
    size: int,
    fs: float,
    kinematics: Floats,
    roots: Matrix,
    combs: Matrix,
    inputs: Matrix,
) -> None:
    """Fill a row of `inputs` for each fault. `roots` is scratch, a row larger than `spectra`."""
    lines = lines_needed(size, fs, kinematics)
    turn = kinematics[0] / 30.0 / fs * size
    resolution = 2.0 * size / length
    for row in range(SPECTRA):
        held = min(lines, int(size / 2.0 ** (level_of(row) + 1)) if row > DIRECT else size)
        over_floor(spectra[row][:held], turn, resolution, roots[SPECTRA], roots[row][:lines])
    shaft = find_shaft(roots[DIRECT][:lines], roots[WHITE][:lines], turn, SPEED_ERROR)
    for row in range(WHITE, SPECTRA):
        combs[row][0] = 0.0
        _discount_shaft(roots[row][:lines], shaft, resolution, roots[SPECTRA])
        for fault in range(3):
            _find_comb(
                roots[row][:lines], fault_order(kinematics, fault) * turn, combs[row][2 * fault :]
            )
    cage = kinematics[4] if kinematics[4] > 0.0 else USUAL_CAGE
    for fault in range(3):
        out = inputs[fault]
        stated = fault_order(kinematics, fault) * turn
        if not 0.0 < stated < 0.5 * size:
            for column in range(INPUTS):
                out[column] = math.nan
            continue
        best = FIRST_BAND
        for row in range(FIRST_BAND, SPECTRA):
            if combs[row][2 * fault] > combs[best][2 * fault]:
                best = row
        for view in range(3):
            row = WHITE if view == 0 else RESONANT if view == 1 else best
            readings = out[view * READINGS :]
            held = min(lines, int(size / 2.0 ** (level_of(row) + 1)))
            at = combs[row][2 * fault + 1]
            _read_comb(roots[row][:lines], at, cage * shaft if fault == BALL else shaft, readings)
            _read_power(spectra[row][:held], at, shaft, readings)
            readings[DEPTH] += 0.5 * (level_of(row) + 1) * math.log(2.0) - 0.5 * math.log(
                length / 1e4
            )
            rival = max(combs[row][2 * ((fault + 1) % 3)], combs[row][2 * ((fault + 2) % 3)])
            readings[COMB] = _height(combs[row][2 * fault])
            readings[RIVAL] = _height(rival)
            readings[OFFSET] = 100.0 * abs(at / stated - 1.0)
            gap = abs(at - shaft * int(at / shaft + 0.5))
            readings[APART] = min(1.0, 2.0 * gap / resolution)
            readings[CAGE] = _cage_height(roots[row][:lines], cage * shaft)
        out[CONTEXT] = level_of(best) / 4.0
        out[CONTEXT + 1] = math.log(turn / resolution / 30.0)
        out[CONTEXT + 2] = math.log(min(1.0 * number, 16.0))
        out[CONTEXT + 3] = 1.0 if fault == INNER else 0.0
        out[CONTEXT + 4] = 1.0 if fault == BALL else 0.0


@portable
def over_floor(power: Floats, turn: float, resolution: float, sums: Floats, roots: Floats) -> None:
    """The root of each amplitude, over the mean root around it; 1 beyond the end of `power`.

    Roots let neither one tall line lift the floor, nor one tall harmonic make a comb.
    """
    count = len(power)
    for line in range(count):
        roots[line] = math.sqrt(math.sqrt(power[line]))
    total = 0.0
    for line in range(count):
        total += roots[line]
        sums[line] = total
    reach = int(max(1.5 * turn, 8.0 * resolution))
    for line in range(count):
        low = max(0, line - reach)
        high = min(count - 1, line + reach)
        roots[line] = roots[line] * (high - low) / (sums[high] - sums[low] + 1e-30)
    for line in range(count, len(roots)):
        roots[line] = 1.0


@portable
def root_at(roots: Floats, at: float) -> float:
    """By a parabola through the three nearest lines."""
    line = int(at + 0.5)
    if not 1 <= line < len(roots) - 1:
        return 1.0
    slope = 0.5 * (roots[line + 1] - roots[line - 1])
    bend = 0.5 * (roots[line + 1] + roots[line - 1]) - roots[line]
    return roots[line] + (at - line) * (slope + (at - line) * bend)


@portable
def find_shaft(direct: Floats, white: Floats, turn: float, error: float) -> float:
    """The spacing, within `error` of `turn`, at which the shaft's harmonics stand tallest."""
    steps = int(4.0 * error * turn * SHAFT_HARMONICS) + 2
    best = 0.0
    shaft = turn
    for step in range(-steps, steps + 1):
        spacing = turn * (1.0 + error * step / steps)
        total = 0.0
        for harmonic in range(1, SHAFT_HARMONICS + 1):
            at = harmonic * spacing
            total += root_at(direct, at) + root_at(white, at) / harmonic
        total *= 1.0 - 0.05 * abs(step) / steps
        if total > best:
            best = total
            shaft = spacing
    return shaft


@portable
def _discount_shaft(roots: Floats, shaft: float, resolution: float, heights: Floats) -> None:
    """Lower each harmonic of the shaft by what the harmonics beside it lead one to expect."""
    count = min(int(len(roots) / shaft), len(heights) - 3)
    heights[0] = 1.0
    for harmonic in range(1, count + 3):
        heights[harmonic] = root_at(roots, harmonic * shaft)
    reach = min(resolution, 0.25 * shaft)
    for harmonic in range(2, count + 1):
        below = max(heights[harmonic - 1], heights[harmonic - 2])
        above = max(heights[harmonic + 1], heights[harmonic + 2])
        excess = min(below, above) - 1.3
        if excess > 0.0:
            at = harmonic * shaft
            for line in range(int(at - reach) + 1, min(len(roots), int(at + reach) + 1)):
                near = 1.0 - ((line - at) / reach) * ((line - at) / reach)
                roots[line] /= 1.0 + excess * near


@portable
def _find_comb(roots: Floats, stated: float, out: Floats) -> None:
    """Fill `out` with the best weighted mean root of harmonics near `stated`, and their spacing."""
    out[0] = 1.0
    out[1] = stated
    if not 0.0 < stated < len(roots):
        return
    out[0] = 0.0
    steps = int(SPEED_ERROR * stated * (HARMONICS - 1)) + 1
    for step in range(-steps, steps + 1):
        error = step / steps
        spacing = stated * (1.0 + SPEED_ERROR * error)
        total = 0.0
        for harmonic in range(1, HARMONICS + 1):
            line = int(harmonic * spacing + 0.5)
            total += (HARMONICS + 2 - harmonic) * (roots[line] if line < len(roots) else 1.0)
        total *= (1.0 - 0.08 * error * error) / (HARMONICS * (HARMONICS + 3) // 2)
        if total > out[0]:
            out[0] = total
            out[1] = spacing


@portable
def _height(root: float) -> float:
    return 2.0 * math.log(max(root, 1.0))


@portable
def _read_comb(roots: Floats, at: float, modulation: float, out: Floats) -> None:
    for harmonic in range(3):
        out[LINE1 + harmonic] = _height(root_at(roots, (harmonic + 1) * at))
    out[UPPER] = 0.5 * (_height(root_at(roots, 4.0 * at)) + _height(root_at(roots, 5.0 * at)))
    out[SIDEBANDS] = 0.0
    for harmonic in range(1, 3):
        for side in range(-2, 3):
            if side != 0:
                out[SIDEBANDS] += _height(root_at(roots, harmonic * at + side * modulation)) / 8.0


@portable
def _read_power(power: Floats, at: float, shaft: float, out: Floats) -> None:
    """The readings that need the spectrum as it was, before the floor and the shaft came off."""
    count = min(len(power), int(SHAFT_HARMONICS * shaft) + 8)
    floor = 1e-6
    for line in range(count):
        floor += math.sqrt(math.sqrt(power[line])) / count
    out[ROUGHNESS] = 2.0 * math.log(floor)
    out[SHAFT] = 0.0
    for harmonic in range(1, 5):
        line = min(len(power) - 1, int(harmonic * shaft + 0.5))
        out[SHAFT] += _height(math.sqrt(math.sqrt(power[line])) / floor) / 4.0
    both = 1e-6
    for harmonic in range(1, 3):
        both += power[min(len(power) - 1, int(harmonic * at + 0.5))]
    out[DEPTH] = 0.5 * math.log(both)


@portable
def _cage_height(roots: Floats, stated: float) -> float:
    best = 1.0
    for step in range(-6, 7):
        spacing = stated * (1.0 + SPEED_ERROR * step / 6.0)
        total = 0.0
        for harmonic in range(1, 5):
            total += root_at(roots, harmonic * spacing) * (2.0 if harmonic < 3 else 1.0) / 6.0
        best = max(best, total)
    return _height(best)


@kernel
def _read_rows(
    spectra: np.ndarray,
    number: int,
    length: int,
    size: int,
    fs: float,
    kinematics: Matrix,
    roots: Matrix,
    combs: np.ndarray,
    inputs: np.ndarray,
) -> None:
    for row in range(len(spectra)):
        read_lines(
            spectra[row], number, length, size, fs, kinematics[row], roots, combs[row], inputs[row]
        )
