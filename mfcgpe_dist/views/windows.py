"""Cutting signals into windows."""

import math
from collections.abc import Callable

import numpy as np

from mfcgpe_dist.compiled import Matrix
from mfcgpe_dist.errors import InputError

MIN_WINDOW = 32
MAX_WINDOW = 1 << 22
_PAPER_WINDOW = 2048
_SHORTEST_DEFAULT = 256
_REVOLUTIONS = 10  # that resolve the fault frequencies from the shaft's harmonics
_ASSUMED_RPM = 1200


def check_window(window: int) -> None:
    if not MIN_WINDOW <= window <= MAX_WINDOW:
        raise InputError(f"A window has {MIN_WINDOW} to {MAX_WINDOW:,} samples, not {window:,}.")


def default_window(
    preset: str, fs: float, slowest_rpm: float | None, fits: Callable[[int], bool]
) -> int:
    """A power of two that holds ten turns of the shaft, or the longest below it that `fits`."""
    if preset == "paper":
        return _PAPER_WINDOW
    wanted = min(_REVOLUTIONS * fs * 60 / (slowest_rpm or _ASSUMED_RPM), MAX_WINDOW)
    window = 2 ** math.ceil(math.log2(max(wanted, _SHORTEST_DEFAULT)))
    while window > _SHORTEST_DEFAULT and not fits(window):
        window //= 2
    return window


def cut(signal: np.ndarray, window: int) -> Matrix:
    """Whole windows that do not overlap, one a row."""
    return signal[: len(signal) // window * window].reshape(-1, window)


def flat_windows(signal: np.ndarray, count: int, length: float) -> np.ndarray:
    """Which of the first `count` stretches of `length` samples hold one value throughout."""
    edges = np.minimum(np.arange(count + 1) * length, len(signal))
    starts, stops = np.ceil(edges[:-1]).astype(int), edges[1:].astype(int)
    flat = signal[starts] == signal[stops - 1]
    for row in np.flatnonzero(flat):
        flat[row] = (signal[starts[row] : stops[row]] == signal[starts[row]]).all()
    return flat


def flat_rows(windows: Matrix) -> np.ndarray:
    flat = windows[:, 0] == windows[:, -1]
    flat[flat] = (windows[flat] == windows[flat, :1]).all(axis=1)
    return flat


def with_noise(windows: Matrix, snr_db: float | Matrix, generator: np.random.Generator) -> Matrix:
    """The windows plus white noise, at `snr_db` below each one's own power."""
    level = windows.std(axis=1, keepdims=True) * 10 ** (-snr_db / 20)
    return windows + level * generator.standard_normal(windows.shape)
