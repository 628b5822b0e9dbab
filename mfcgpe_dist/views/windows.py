"""Windows of one channel, as the views get them."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from mfcgpe_dist.compiled import Ints, Matrix
from mfcgpe_dist.errors import InputError

MIN_WINDOW = 32
MAX_WINDOW = 1 << 22


@dataclass(frozen=True)
class Windows:
    samples: Matrix  # a window a row
    fs: float
    kinematics: Matrix  # a row of rpm and fault orders for each window; NaN is unknown
    lacks: tuple[str, ...] = ()  # "rate" or "length", where they fall short of the model's
    # The same signal at its recorded rate, in longer stretches, and each window's stretch.
    stretches: "tuple[Windows, Ints] | None" = None

    def take(self, rows: Ints | slice) -> "Windows":
        stretches = self.stretches and (self.stretches[0], self.stretches[1][rows])
        samples, kinematics = self.samples[rows], self.kinematics[rows]
        return replace(self, samples=samples, kinematics=kinematics, stretches=stretches)


def check_rate(fs: Any) -> float:
    if not isinstance(fs, Real) or not 0 < float(fs) < math.inf:
        raise InputError(f"fs must be the sampling rate in Hz, not {fs!r}.")
    return float(fs)


def check_window(window: int) -> None:
    if not MIN_WINDOW <= window <= MAX_WINDOW:
        raise InputError(f"A window has {MIN_WINDOW} to {MAX_WINDOW:,} samples, not {window:,}.")


def cut(signal: np.ndarray, window: int) -> Matrix:
    """Whole windows that do not overlap, one a row."""
    return signal[: len(signal) // window * window].reshape(-1, window)


def flat_rows(windows: Matrix) -> np.ndarray:
    flat = windows[:, 0] == windows[:, -1]
    flat[flat] = (windows[flat] == windows[flat, :1]).all(axis=1)
    return flat


def dead_rows(channels: np.ndarray) -> np.ndarray:
    """By channel and window: whether it is flat or, among several channels, nothing but NaN."""
    dead = np.array([flat_rows(each) for each in channels])
    if len(channels) > 1:
        missing = np.isnan(channels[:, :, 0])
        missing[missing] = np.isnan(channels[missing]).all(axis=1)
        dead |= missing
    return dead
