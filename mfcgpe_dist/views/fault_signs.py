"""How likely a signal is to show an inner, an outer or a ball fault, on any machine."""

import numpy as np

from mfcgpe_dist.compiled import Matrix
from mfcgpe_dist.views.fault_lines import COMB, CONTEXT, FAULTS, READINGS, line_inputs

SIGN_NAMES = (*(f"{fault}_sign" for fault in FAULTS), *(f"{fault}_strength" for fault in FAULTS))


def fault_signs(signals: Matrix, fs: float, kinematics: Matrix) -> Matrix:
    """For each row, the chance of each fault's sign, then the log height of each fault's lines.

    The chances sum to at most 1; the rest is "no sign". A fault's two columns are NaN where the
    speed or its order is NaN, or where the signal holds too few turns.
    """
    strengths = line_inputs(signals, fs, kinematics)[:, :, COMB:CONTEXT:READINGS].mean(axis=2)
    odds = np.exp(7.0 * (strengths - 1.5))
    return np.hstack([odds / (1 + np.nansum(odds, axis=1, keepdims=True)), strengths])
