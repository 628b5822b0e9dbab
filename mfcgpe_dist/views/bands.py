"""The band view: the shape of one window's spectrum, apart from its level.

Spectra here are FFTs of the tapered window, padded to `size`, a power of two. Their real and
imaginary parts alternate.
"""

import math

from mfcgpe_dist.compiled import Floats, portable
from mfcgpe_dist.views.loops import clear, mean_of

BANDS = 64
BAND_FEATURES = BANDS + 1


@portable
def used_lines(size: int) -> int:
    """Lines above 0 Hz up to 7/16 of the rate. Anti-alias filters differ too much beyond it."""
    return size * 7 // 16


@portable
def band_start(band: int, size: int) -> int:
    """The first line of a band."""
    return 1 + band * used_lines(size) // BANDS


@portable
def fill_taper(taper: Floats) -> None:
    """Cosine ramps over a sixteenth at each end."""
    n = len(taper)
    for i in range(n):
        edge = (min(i, n - 1 - i) + 0.5) * 16.0 / n
        ramp = math.sin(math.pi / 2.0 * edge) if edge < 1.0 else 1.0
        taper[i] = ramp * ramp


@portable
def apply_taper(window: Floats, taper: Floats, padded: Floats) -> None:
    mean = mean_of(window)
    for i in range(len(window)):
        padded[i] = (window[i] - mean) * taper[i]
    clear(padded[len(window) :])


@portable
def band_features(spectrum: Floats, samples: int, size: int, power: Floats, out: Floats) -> None:
    """Write each band's log amplitude less the level, then the level; `power` gets the bands'."""
    for band in range(BANDS):
        lines = spectrum[2 * band_start(band, size) : 2 * band_start(band + 1, size)]
        total = 0.0
        for i in range(len(lines)):
            total += lines[i] * lines[i]
        power[band] = 2.0 * total / len(lines)
    floor = 1e-8 * mean_of(power) + 1e-300
    for band in range(BANDS):
        power[band] += floor
        out[band] = 0.5 * math.log(power[band] / samples)
    level = mean_of(out[:BANDS])
    for band in range(BANDS):
        out[band] -= level
    out[BANDS] = level
