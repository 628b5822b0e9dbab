"""The signs view: what the general model makes of a recording, at its own rate and length."""

import numpy as np

from mfcgpe_dist.compiled import Matrix
from mfcgpe_dist.lines.fault_lines import FAULTS
from mfcgpe_dist.lines.fault_signs import SIGN_NAMES, fault_signs
from mfcgpe_dist.views.view import Role, View, numbered
from mfcgpe_dist.views.windows import Windows


def sign_features(windows: Windows) -> Matrix:
    if windows.stretches is None:
        return fault_signs(windows.samples, windows.fs, windows.kinematics)
    stretches, stretch_of = windows.stretches
    needed, places = np.unique(stretch_of, return_inverse=True)
    whole = len(needed) == len(stretches.samples)
    return sign_features(stretches if whole else stretches.take(needed))[places]


_MEANINGS = (
    *(f"the general model's chance of a sign of an {fault} fault" for fault in FAULTS[:2]),
    "the general model's chance of a sign of a ball fault",
    *(f"the log height of the {fault} fault's lines" for fault in FAULTS),
)
VIEW = View(
    "signs",
    numbered("S", zip(SIGN_NAMES, _MEANINGS, strict=True)),
    sign_features,
    needs=("rpm",),
    role=Role(weight=0.05, carries=True, one_unit=True, duty="signs"),
    altered=False,
)
