"""Windows of one channel, as the views get them."""

from dataclasses import dataclass, replace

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
