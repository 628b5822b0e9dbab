"""Altered copies of training windows: the same fault through another sensor and mounting."""

import zlib

import numpy as np

from mfcgpe_dist.compiled import Matrix
from mfcgpe_dist.views.extraction import extract
from mfcgpe_dist.views.windows import with_noise

_ALTERATIONS = ((26, 6), (19, -6), (11, -3), (4, 3))  # signal-to-noise ratio and gain, in dB
_FILTER_DB = 2.0
_RIPPLES = 4


def features_of_copies(windows: Matrix, fs: float, kinematics: Matrix) -> np.ndarray:
    """The robust preset's features, as (window, copy, feature)."""
    orders = np.arange(1, _RIPPLES + 1)[:, None]
    ripples = np.cos(orders * np.linspace(0, np.pi, windows.shape[1] // 2 + 1)) / np.sqrt(orders)
    return np.array(
        [
            extract(_altered(window, ripples), fs, "robust", np.tile(own, (len(_ALTERATIONS), 1)))
            for window, own in zip(windows, kinematics, strict=True)
        ]
    )


def _altered(window: np.ndarray, ripples: Matrix) -> Matrix:
    centred = window - window.mean(dtype=np.float64)
    # Seeded by the signs alone, so a window has the same copies in any run and any unit.
    generator = np.random.default_rng(zlib.crc32(np.packbits(centred > 0).tobytes()))
    snr, gain = np.array(_ALTERATIONS, float).T[:, :, None]
    depths = generator.normal(0, _FILTER_DB, (len(_ALTERATIONS), _RIPPLES, 1))
    response = np.exp(np.log(10) / 20 * (gain + (depths * ripples).sum(axis=1)))
    return with_noise(np.fft.irfft(np.fft.rfft(centred) * response, len(window)), snr, generator)
