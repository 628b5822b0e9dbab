"""What is watched in a channel: one row of features in dB, and the indicators made of their rises.

Damage lifts a stretch of the spectrum, while a change of load or speed moves single tones. So a
band counts only together with its neighbours.
"""

import numpy as np

from mfcgpe_dist.compiled import Floats
from mfcgpe_dist.lines.fault_lines import FAULTS
from mfcgpe_dist.views import harmonics
from mfcgpe_dist.views.spectra import BANDS, top_hz

HALF_OCTAVE_EDGES = harmonics.LOWEST_HZ * 2 ** (np.arange(harmonics.HALF_OCTAVES + 1) / 2)
SHAFT_HARMONICS = 2

# The columns of a row. All before KURTOSIS move with the sensor's gain.
SPECTRUM = slice(0, BANDS)
HALF_OCTAVES = slice(SPECTRUM.stop, SPECTRUM.stop + len(HALF_OCTAVE_EDGES) - 1)
HARMONICS = slice(HALF_OCTAVES.stop, HALF_OCTAVES.stop + SHAFT_HARMONICS)
RMS = HARMONICS.stop
KURTOSIS = RMS + 1
LINES = slice(KURTOSIS + 1, KURTOSIS + 1 + len(FAULTS))
FEATURES = LINES.stop
LEVELS = slice(0, KURTOSIS)
TONES = np.r_[HALF_OCTAVES.start + np.flatnonzero(HALF_OCTAVE_EDGES < 200), HARMONICS]

# The least rise that matters: twice the amplitude, and more of a tone, which the load moves.
LEAST_RISE = np.full(FEATURES, 6.0)
LEAST_RISE[TONES] = 10.0
LEAST_RISE[LINES] = 3.0
LEAST_LINE = 12.0  # over the envelope spectrum's floor; sound bearings often reach 10

_SPECTRUM_SPAN, _HALF_OCTAVE_SPAN = 5, 3
_SPANS = np.lib.stride_tricks.sliding_window_view
_SPECTRUM_COLUMNS = _SPANS(np.arange(FEATURES)[SPECTRUM], _SPECTRUM_SPAN)
_HALF_OCTAVE_COLUMNS = _SPANS(np.arange(FEATURES)[HALF_OCTAVES], _HALF_OCTAVE_SPAN)
_FIRST_HALF_OCTAVE = len(_SPECTRUM_COLUMNS)
_FIRST_SINGLE = _FIRST_HALF_OCTAVE + len(_HALF_OCTAVE_COLUMNS)
_LINE_NAMES = {"inner": "inner-race", "outer": "outer-race", "ball": "ball"}


def indicators(values: Floats) -> Floats:
    """Of a value for each feature: the median of each span of the spectrum, the least of each span
    of half octaves, and the rest singly."""
    spans = np.sort(values[_SPECTRUM_COLUMNS])[:, _SPECTRUM_SPAN // 2]
    half_octaves = values[_HALF_OCTAVE_COLUMNS].min(axis=1)
    return np.concatenate([spans, half_octaves, values[HARMONICS.start :]])


def spectrum_edges(fs: float) -> Floats:
    return np.linspace(0, top_hz(fs), BANDS + 1)


def fault_of(indicator: int) -> str | None:
    """The fault whose lines the indicator measures, if any."""
    column = _column(indicator)
    return FAULTS[column - LINES.start] if column >= LINES.start else None


def describe(indicator: int, rises: Floats, fs: float) -> str:
    """The rise of an indicator in words, from each feature's rise in dB."""
    column, rise = _column(indicator), indicators(np.nan_to_num(rises))[indicator]
    if indicator < _FIRST_HALF_OCTAVE:
        what = _stretch(spectrum_edges(fs), indicator, _SPECTRUM_SPAN)
    elif indicator < _FIRST_SINGLE:
        what = _stretch(HALF_OCTAVE_EDGES, indicator - _FIRST_HALF_OCTAVE, _HALF_OCTAVE_SPAN)
    elif fault := fault_of(indicator):
        what = f"{_LINE_NAMES[fault]} lines"
    elif column == KURTOSIS:
        return f"kurtosis (impacts) up {10 ** (rise / 10):.1f} times"
    elif column == RMS:
        what = "overall level"
    else:
        what = f"vibration at {column - HARMONICS.start + 1}x the shaft speed"
    return f"{what} up {rise:.0f} dB"


def _column(indicator: int) -> int:
    return indicator - _FIRST_SINGLE + HARMONICS.start


def _stretch(edges: Floats, first: int, span: int) -> str:
    low, high = (float(f"{edge:.3g}") for edge in (edges[first], edges[first + span]))
    return f"{low:,.0f} to {high:,.0f} Hz"
