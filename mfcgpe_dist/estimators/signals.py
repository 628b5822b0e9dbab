"""Checks on raw windows and their kinematics, for the estimators that take them."""

import math
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from mfcgpe_dist.compiled import Matrix
from mfcgpe_dist.errors import InputError
from mfcgpe_dist.views.bearing import KINEMATICS, kinematics_table
from mfcgpe_dist.views.extraction import extract, unusable_rows
from mfcgpe_dist.views.windows import check_window, flat_rows


def check_rate(fs: Any) -> float:
    if not isinstance(fs, Real) or not 0 < float(fs) < math.inf:
        raise InputError(f"fs must be the sampling rate in Hz, not {fs!r}.")
    return float(fs)


def kinematics_for(estimator: Any, windows: int, given: dict[str, Any]) -> Matrix:
    """The values given with the call, and else the estimator's own."""
    if unknown := given.keys() - set(KINEMATICS):
        raise TypeError(f"There is no argument {min(unknown)!r}, only {', '.join(KINEMATICS)}.")
    own = {name: getattr(estimator, name) for name in KINEMATICS}
    return kinematics_table(windows, **own | {n: v for n, v in given.items() if v is not None})


def as_windows(estimator: Any, X: Any, reset: bool) -> Matrix:
    # NaN shows in the features, which saves a pass over the samples.
    kinds = [np.float64, np.float32]
    windows = validate_data(estimator, X, reset=reset, dtype=kinds, ensure_all_finite=False)
    check_window(windows.shape[1])
    return windows


def checked_features(windows: Matrix, fs: float, preset: str, kinematics: Matrix) -> Matrix:
    if len(flat := np.flatnonzero(flat_rows(windows))):
        raise InputError(
            f"Window {flat[0]} is flat (constant), as are {len(flat) - 1} more, so it has no "
            "features. Leave such windows out."
        )
    table = extract(windows, fs, preset, kinematics)
    if len(broken := np.flatnonzero(unusable_rows(table))):
        raise InputError(
            f"Window {broken[0]} contains NaN, infinity or values too large to be vibration."
        )
    return table
