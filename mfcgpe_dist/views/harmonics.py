"""The harmonics view: the shaft's lines in the plain spectrum, and levels in bands fixed in Hz.

Unbalance, misalignment and a bent shaft show here. It reads any rate and any length.
"""

import math

from mfcgpe_dist.compiled import Floats, Matrix, portable
from mfcgpe_dist.views.spectra import FromSpectra, Spectra, used_lines
from mfcgpe_dist.views.view import Role, View, numbered

HARMONICS = 8
HARMONIC_SLACK = 0.02  # how far off a stated speed may be
FEWEST_TURNS = 3.0  # that keep one harmonic apart from the next
HALF_OCTAVES = 20
LOWEST_HZ = 25.0


@portable
def half_octave_edge(band: int) -> float:
    """Where a band starts, in Hz."""
    return LOWEST_HZ * 2.0 ** (0.5 * band)


@portable
def log_amplitude(spectra: Spectra, spectrum: Floats, low: float, high: float) -> float:
    """The log rms between two frequencies in Hz, or NaN if the spectrum does not hold them."""
    # Line i stands for the frequencies from i - 1/2 to i + 1/2.
    start = low * spectra.size / spectra.fs + 0.5
    stop = high * spectra.size / spectra.fs + 0.5
    if not (start >= 1.0 and stop <= used_lines(spectra.size) + 1.0):
        return math.nan
    total = 0.0
    for i in range(int(start), int(stop) + 1):
        inside = min(i + 1.0, stop) - max(1.0 * i, start)
        total += inside * (spectrum[2 * i] ** 2.0 + spectrum[2 * i + 1] ** 2.0)
    return 0.5 * math.log(2.0 * total / spectra.size / len(spectra.windows[0]) + 1e-300)


@portable
def harmonic_features(spectra: Spectra, out: Matrix) -> None:
    resolution = spectra.fs / len(spectra.windows[0])
    for row in range(len(out)):
        spectrum = spectra.tapered[row]
        shaft = spectra.kinematics[row, 0] / 60.0
        for harmonic in range(HARMONICS + 1):
            hertz = max(0.5, 1.0 * harmonic) * shaft
            reach = min(0.3 * shaft, HARMONIC_SLACK * hertz + 1.5 * resolution)
            out[row, harmonic] = math.nan
            if shaft >= FEWEST_TURNS * resolution:
                out[row, harmonic] = log_amplitude(spectra, spectrum, hertz - reach, hertz + reach)
        for band in range(HALF_OCTAVES):
            low = half_octave_edge(band)
            high = half_octave_edge(band + 1)
            level = log_amplitude(spectra, spectrum, low, high)
            out[row, HARMONICS + 1 + band] = level if high - low >= resolution else math.nan


_FEATURES = (
    ("shaft_half", "the log amplitude at half the shaft speed", "log u"),
    *(
        (f"shaft_{k}x", f"the log amplitude at {k} times the shaft speed", "log u")
        for k in range(1, HARMONICS + 1)
    ),
    *(
        (f"hz_{low:.0f}", f"the log amplitude from {low:.0f} to {low * 2**0.5:.0f} Hz", "log u")
        for low in map(half_octave_edge.__wrapped__, range(HALF_OCTAVES))  # type: ignore[attr-defined]
    ),
)
VIEW = View(
    "harmonics",
    numbered("H", _FEATURES),
    FromSpectra(harmonic_features, ("tapered",), len(_FEATURES)),
    role=Role(weight=0.05, one_unit=True),
)
