"""A preset's feature table for many windows."""

import numpy as np

from mfcgpe_dist.compiled import Floats, Matrix, kernel
from mfcgpe_dist.features.catalog import features_of
from mfcgpe_dist.features.paper import (
    PAPER_FEATURES,
    TIME_FEATURES,
    amplitude_spectrum,
    frequency_features,
    time_features,
)

_BATCH_SAMPLES = 1 << 15  # a batch and its spectra stay in the processor's cache


def extract(windows: Matrix, fs: float, preset: str, kinematics: Matrix) -> Matrix:
    """One row of features a window. A feature is NaN where it needs kinematics that are NaN."""
    count, samples = windows.shape
    table = np.empty((count, len(features_of(preset))))
    step = max(4, _BATCH_SAMPLES // samples)
    centred = np.empty((step, samples))
    spectra = np.empty((step, samples // 2 + 1), complex)
    amplitudes = np.empty(samples // 2)
    for start in range(0, count, step):
        batch = np.require(windows[start : start + step], np.float64, ["C", "W"])
        rows, size = table[start : start + step], len(batch)
        _time_rows(batch, centred, rows)
        with np.errstate(all="ignore"):  # `unusable_rows` finds what NaN or overflow spoiled
            np.fft.rfft(centred[:size], out=spectra[:size])
        _frequency_rows(spectra.view(np.float64), samples, float(fs), amplitudes, rows)
    return table


def unusable_rows(table: Matrix) -> np.ndarray:
    """Which windows held NaN, or values whose powers overflow."""
    return ~np.isfinite(table[:, :PAPER_FEATURES]).all(axis=1)


@kernel
def _time_rows(windows: Matrix, centred: Matrix, table: Matrix) -> None:
    for row in range(len(table)):
        time_features(windows[row], centred[row], table[row])


@kernel
def _frequency_rows(
    spectra: Matrix, samples: int, fs: float, amplitudes: Floats, table: Matrix
) -> None:
    for row in range(len(table)):
        amplitude_spectrum(spectra[row], samples, amplitudes)
        frequency_features(amplitudes, fs / samples, table[row, TIME_FEATURES:PAPER_FEATURES])
