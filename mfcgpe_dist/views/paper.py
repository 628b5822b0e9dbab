"""The paper's views: 16 time-domain features, 13 frequency-domain features, and both."""

import math

from mfcgpe_dist.compiled import Floats, Matrix, portable
from mfcgpe_dist.gp.primitives import divide
from mfcgpe_dist.loops import magnitudes, mean_of
from mfcgpe_dist.views.spectra import FromSpectra, Spectra
from mfcgpe_dist.views.view import View, numbered

_TIME = (
    ("mean", "the window's average, which is mostly the sensor's offset", "u"),
    ("rms", "the overall level, as the root mean square about the mean", "u"),
    ("root_amplitude", "the level with peaks played down", "u"),
    ("mean_abs", "the average size of a sample", "u"),
    ("third_moment", "how far the signal leans to one side", "u³"),
    ("fourth_moment", "the level with peaks played up", "u⁴"),
    ("variance", "the signal's power", "u²"),
    ("peak", "the highest sample", "u"),
    ("minimum", "the lowest sample", "u"),
    ("peak_to_peak", "the span from the lowest sample to the highest", "u"),
    ("shape_factor", "rms over mean_abs; 1.25 for noise", ""),
    ("crest_factor", "peak over rms; impacts raise it", ""),
    ("impulse_factor", "peak over mean_abs; impacts raise it", ""),
    ("clearance_factor", "peak over root_amplitude; impacts raise it", ""),
    ("skewness", "the lean to one side, whatever the level", ""),
    ("kurtosis", "how spiky the signal is; 3 for noise", ""),
)
_FREQUENCY = (
    ("spectrum_mean", "the average height of the spectrum", "u"),
    ("spectrum_variance", "how much the spectrum's lines differ in height", "u²"),
    ("spectrum_skewness", "how far a few lines stand above the rest", ""),
    ("spectrum_kurtosis", "how far the tallest lines stand out", ""),
    ("frequency_centre", "the spectrum's centre of gravity", "Hz"),
    ("frequency_spread", "the spectrum's width about its centre, weighted by its height", "Hz·√u"),
    ("rms_frequency", "the spectrum's centre, leaning to high frequencies", "Hz"),
    ("peak_rate", "the spectrum's centre, leaning far to high frequencies", "Hz"),
    ("regularity", "1 for a pure tone, and less for a broad spectrum", ""),
    ("relative_spread", "frequency_spread over frequency_centre", "√u"),
    ("frequency_skewness", "whether the spectrum trails off above or below its centre", "1/√u"),
    ("frequency_kurtosis", "how much of the spectrum lies far from its centre", "1/u"),
    ("root_spread", "the spectrum's width, with far lines played down", "u^¾"),
)


@portable
def mean_root(window: Floats, mean: float, roots: Floats) -> float:
    """The root of T3. `roots` is overwritten."""
    for i in range(len(window)):  # with no sum in the loop, several roots are taken at a time
        roots[i] = math.sqrt(abs(window[i] - mean))
    return mean_of(roots)


@portable
def time_features(window: Floats, scratch: Floats, out: Floats) -> None:
    """Write T1 to T16 into `out`. `scratch` is written last, so it may be the window."""
    n = len(window)
    mean = mean_of(window)
    sizes = 0.0
    squares = 0.0
    cubes = 0.0
    fourths = 0.0
    peak = -math.inf
    trough = math.inf
    for i in range(n):
        z = window[i] - mean
        square = z * z
        sizes += abs(z)
        squares += square
        cubes += square * z
        fourths += square * square
        peak = z if z > peak else peak
        trough = z if z < trough else trough
    variance = squares / (n - 1)
    root = mean_root(window, mean, scratch[:n])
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


@portable
def time_rows(spectra: Spectra, out: Matrix) -> None:
    for row in range(len(out)):
        time_features(spectra.windows[row], spectra.scratch, out[row])


@portable
def frequency_rows(spectra: Spectra, out: Matrix) -> None:
    samples = len(spectra.windows[0])
    amplitudes = spectra.scratch[: samples // 2]
    for row in range(len(out)):
        magnitudes(spectra.plain[row][2:], 2.0 / samples, amplitudes)
        frequency_features(amplitudes, spectra.fs / samples, out[row])


_NEEDS = ("rate", "length")
TIME = View(
    "time", numbered("T", _TIME), FromSpectra(time_rows, (), len(_TIME), in_place=True), _NEEDS
)
FREQUENCY = View(
    "frequency",
    numbered("F", _FREQUENCY),
    FromSpectra(frequency_rows, ("plain",), len(_FREQUENCY), in_place=True),
    _NEEDS,
)
BOTH = View("both", parts=("time", "frequency"))
