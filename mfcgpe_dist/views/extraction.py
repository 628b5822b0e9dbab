"""A preset's feature table for many windows: compiled loops between numpy's batched FFTs."""

from collections.abc import Iterator

import numpy as np

from mfcgpe_dist.compiled import Floats, Matrix, kernel
from mfcgpe_dist.views.bands import BAND_FEATURES, apply_taper, fill_taper
from mfcgpe_dist.views.impacts import ENVELOPES, SUBBANDS
from mfcgpe_dist.views.loops import magnitudes, mean_of
from mfcgpe_dist.views.paper import (
    PAPER_FEATURES,
    TIME_FEATURES,
    frequency_features,
    mean_root,
    time_features,
)
from mfcgpe_dist.views.robust import (
    ROBUST_FEATURES,
    fft_size,
    from_envelope_spectra,
    from_envelopes,
    from_spectrum,
)

_BATCH_SAMPLES = 1 << 17  # enough to share the cost of planning an FFT, and still in the cache


def extract(windows: Matrix, fs: float, preset: str, kinematics: Matrix) -> Matrix:
    """One row of features a window. A feature is NaN where it needs kinematics that are NaN."""
    with np.errstate(all="ignore"):  # `unusable_rows` finds what NaN or overflow spoiled
        if preset == "paper":
            return paper_table(windows, float(fs))
        return robust_table(windows, float(fs), kinematics)


def unusable_rows(table: Matrix) -> np.ndarray:
    """Which windows held NaN, or values whose powers overflow."""
    return ~np.isfinite(table[:, :BAND_FEATURES]).all(axis=1)


def paper_table(windows: Matrix, fs: float) -> Matrix:
    samples, step = windows.shape[1], _batch_size(windows)
    table = np.empty((len(windows), PAPER_FEATURES))
    centred = np.empty((step, samples))
    spectra = np.empty((step, samples // 2 + 1), complex)
    amplitudes = np.empty(samples // 2)
    for rows, batch in _batches(windows):
        _time_rows(batch, centred, table[rows])
        np.fft.rfft(centred[: len(batch)], out=spectra[: len(batch)])
        _frequency_rows(spectra.view(float), samples, fs, amplitudes, table[rows])
    return table


def robust_table(windows: Matrix, fs: float, kinematics: Matrix) -> Matrix:
    samples, step = windows.shape[1], _batch_size(windows)
    size = fft_size(samples)
    table = np.empty((len(windows), ROBUST_FEATURES))
    taper, scratch = np.empty(samples), np.empty(size // 4 + 1)
    fill_taper(taper)
    buffers: tuple[np.ndarray, ...] = (
        np.empty((step, size)),
        np.empty((step, size // 2 + 1), complex),
        np.empty((step, SUBBANDS, size // 16), complex),
        np.empty((step, ENVELOPES, size // 2), complex),
        np.empty((step, ENVELOPES, size // 2)),
        np.empty((step, ENVELOPES, size // 4 + 1), complex),
    )
    for rows, batch in _batches(windows):
        padded, spectra, subbands, carriers, modulations, lines = (b[: len(batch)] for b in buffers)
        envelopes, out = (subbands.view(float), carriers.view(float)), table[rows]
        _taper_rows(batch, taper, padded)
        np.fft.rfft(padded, out=spectra)
        _spectrum_rows(spectra.view(float), samples, scratch, *envelopes, out)
        np.fft.ifft(subbands, norm="forward", out=subbands)
        np.fft.ifft(carriers, norm="forward", out=carriers)
        _envelope_rows(*envelopes, taper, scratch, modulations, out)
        np.fft.rfft(modulations, out=lines)
        _line_rows(lines.view(float), fs, np.array(kinematics[rows], order="C"), scratch, out)
    return table


def _batch_size(windows: Matrix) -> int:
    return max(1, min(len(windows), max(2, _BATCH_SAMPLES // windows.shape[1])))


def _batches(windows: Matrix) -> Iterator[tuple[slice, Matrix]]:
    step = _batch_size(windows)
    for start in range(0, len(windows), step):
        rows = slice(start, start + step)
        yield rows, np.require(windows[rows], float, ["C", "W", "A"])


@kernel
def _time_rows(windows: Matrix, centred: Matrix, table: Matrix) -> None:
    for row in range(len(table)):
        mean = mean_of(windows[row])
        root = mean_root(windows[row], mean, centred[row])
        time_features(windows[row], mean, root, centred[row], table[row])


@kernel
def _frequency_rows(
    spectra: Matrix, samples: int, fs: float, amplitudes: Floats, table: Matrix
) -> None:
    for row in range(len(table)):
        magnitudes(spectra[row][2:], 2.0 / samples, amplitudes)
        frequency_features(amplitudes, fs / samples, table[row][TIME_FEATURES:])


@kernel
def _taper_rows(windows: Matrix, taper: Floats, padded: Matrix) -> None:
    for row in range(len(windows)):
        apply_taper(windows[row], taper, padded[row])


@kernel
def _spectrum_rows(
    spectra: Matrix,
    samples: int,
    scratch: Floats,
    subbands: np.ndarray,
    carriers: np.ndarray,
    table: Matrix,
) -> None:
    for row in range(len(table)):
        from_spectrum(spectra[row], samples, scratch, subbands[row], carriers[row], table[row])


@kernel
def _envelope_rows(
    subbands: np.ndarray,
    carriers: np.ndarray,
    taper: Floats,
    scratch: Floats,
    modulations: np.ndarray,
    table: Matrix,
) -> None:
    for row in range(len(table)):
        from_envelopes(subbands[row], carriers[row], taper, scratch, modulations[row], table[row])


@kernel
def _line_rows(
    spectra: np.ndarray, fs: float, kinematics: Matrix, scratch: Floats, table: Matrix
) -> None:
    for row in range(len(table)):
        from_envelope_spectra(spectra[row], fs, kinematics[row], scratch, table[row])
