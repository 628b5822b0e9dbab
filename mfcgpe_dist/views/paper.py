"""The paper's 16 time-domain and 13 frequency-domain features of one window."""

import math

from mfcgpe_dist.compiled import Floats, portable
from mfcgpe_dist.gp.primitives import divide
from mfcgpe_dist.views.loops import mean_of

TIME_FEATURES = 16
PAPER_FEATURES = 29


@portable
def mean_root(window: Floats, mean: float, roots: Floats) -> float:
    """The root of T3. `roots` is overwritten, and may be `window` itself."""
    for i in range(len(window)):  # with no sum in the loop, several roots are taken at a time
        roots[i] = math.sqrt(abs(window[i] - mean))
    return mean_of(roots)


@portable
def time_features(window: Floats, mean: float, root: float, centred: Floats, out: Floats) -> None:
    """Write T1 to T16 into `out`, and the window less its mean into `centred`, which may be it."""
    n = len(window)
    sizes = 0.0
    squares = 0.0
    cubes = 0.0
    fourths = 0.0
    peak = -math.inf
    trough = math.inf
    for i in range(n):
        z = window[i] - mean
        centred[i] = z
        square = z * z
        sizes += abs(z)
        squares += square
        cubes += square * z
        fourths += square * square
        peak = z if z > peak else peak
        trough = z if z < trough else trough
    variance = squares / (n - 1)
    out[0] = mean
    out[1] = math.sqrt(squares / n)
    out[2] = root * root
    out[3] = sizes / n
    out[4] = cubes / n
    out[5] = fourths / n
    out[6] = variance
    out[7] = peak
    out[8] = trough
    out[9] = peak - trough
    out[10] = divide(out[1], out[3])
    out[11] = divide(peak, out[1])
    out[12] = divide(peak, out[3])
    out[13] = divide(peak, out[2])
    out[14] = divide(out[4], variance * math.sqrt(variance))
    out[15] = divide(out[5], variance * variance)


@portable
def frequency_features(amplitudes: Floats, resolution: float, out: Floats) -> None:
    """Write F1 to F13 into `out`. The lines start above 0 Hz, and are `resolution` Hz apart."""
    lines = len(amplitudes)
    total = 0.0
    by_f = 0.0
    by_f2 = 0.0
    by_f4 = 0.0
    for line in range(lines):
        s = amplitudes[line]
        f = (line + 1) * resolution
        total += s
        by_f += f * s
        by_f2 += f * f * s
        by_f4 += f * f * (f * f * s)
    mean = total / lines
    centre = divide(by_f, total)
    e2 = 0.0
    e3 = 0.0
    e4 = 0.0
    by_d2 = 0.0
    by_d3 = 0.0
    by_d4 = 0.0
    by_root_d = 0.0
    for line in range(lines):
        s = amplitudes[line]
        e = s - mean
        d = (line + 1) * resolution - centre
        e2 += e * e
        e3 += e * e * e
        e4 += e * e * (e * e)
        by_d2 += d * d * s
        by_d3 += d * d * s * d
        by_d4 += d * d * s * (d * d)
        by_root_d += math.sqrt(abs(d)) * s
    variance = e2 / (lines - 1)
    spread = math.sqrt(by_d2 / lines)
    out[0] = mean
    out[1] = variance
    out[2] = divide(e3, lines * variance * math.sqrt(variance))
    out[3] = divide(e4, lines * variance * variance)
    out[4] = centre
    out[5] = spread
    out[6] = math.sqrt(divide(by_f2, total))
    out[7] = math.sqrt(divide(by_f4, by_f2))
    out[8] = divide(by_f2, math.sqrt(total * by_f4))
    out[9] = divide(spread, centre)
    out[10] = divide(by_d3, lines * spread * spread * spread)
    out[11] = divide(by_d4, lines * spread * spread * spread * spread)
    out[12] = divide(by_root_d, lines * math.sqrt(spread))
