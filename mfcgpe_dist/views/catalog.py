"""Every feature's code, name, meaning and unit, and the views that each preset forms of them."""

import math
from typing import NamedTuple

import numpy as np

from mfcgpe_dist.views.bands import BANDS
from mfcgpe_dist.views.bearing import KINEMATICS
from mfcgpe_dist.views.envelope import (
    BEAT_STEP,
    BEAT_STEPS,
    FIRST_BEAT,
    FIRST_ORDER,
    ORDER_STEP,
    ORDER_STEPS,
)
from mfcgpe_dist.views.impacts import SUBBANDS


class Feature(NamedTuple):
    code: str
    name: str
    meaning: str
    unit: str = ""  # "u" stands for the signal's own unit
    needs: tuple[str, ...] = ()  # of bearing.KINEMATICS


_TIME = (
    ("mean", "the window's average, which is mostly the sensor's offset", "u"),
    ("rms", "the overall level, as the root mean square about the mean", "u"),
    ("root_amplitude", "the level with peaks played down", "u"),
    ("mean_abs", "the average size of a sample", "u"),
    ("third_moment", "how far the signal leans to one side", "u³"),
    ("fourth_moment", "the level with peaks played up", "u⁴"),
    ("variance", "the signal's power", "u²"),
    ("peak", "the highest sample", "u"),
    ("minimum", "the lowest sample", "u"),
    ("peak_to_peak", "the span from the lowest sample to the highest", "u"),
    ("shape_factor", "rms over mean_abs; 1.25 for noise", ""),
    ("crest_factor", "peak over rms; impacts raise it", ""),
    ("impulse_factor", "peak over mean_abs; impacts raise it", ""),
    ("clearance_factor", "peak over root_amplitude; impacts raise it", ""),
    ("skewness", "the lean to one side, whatever the level", ""),
    ("kurtosis", "how spiky the signal is; 3 for noise", ""),
)
_FREQUENCY = (
    ("spectrum_mean", "the average height of the spectrum", "u"),
    ("spectrum_variance", "how much the spectrum's lines differ in height", "u²"),
    ("spectrum_skewness", "how far a few lines stand above the rest", ""),
    ("spectrum_kurtosis", "how far the tallest lines stand out", ""),
    ("frequency_centre", "the spectrum's centre of gravity", "Hz"),
    ("frequency_spread", "the spectrum's width about its centre, weighted by its height", "Hz·√u"),
    ("rms_frequency", "the spectrum's centre, leaning to high frequencies", "Hz"),
    ("peak_rate", "the spectrum's centre, leaning far to high frequencies", "Hz"),
    ("regularity", "1 for a pure tone, and less for a broad spectrum", ""),
    ("relative_spread", "frequency_spread over frequency_centre", "√u"),
    ("frequency_skewness", "whether the spectrum trails off above or below its centre", "1/√u"),
    ("frequency_kurtosis", "how much of the spectrum lies far from its centre", "1/u"),
    ("root_spread", "the spectrum's width, with far lines played down", "u^¾"),
)


def _numbered(letter: str, rows: tuple, needs: tuple[str, ...] = ()) -> tuple[Feature, ...]:
    numbered = (Feature(f"{letter}{number}", *row) for number, row in enumerate(rows, 1))
    return tuple(feature._replace(needs=needs) for feature in numbered)


TIME = _numbered("T", _TIME)
FREQUENCY = _numbered("F", _FREQUENCY)

_ENVELOPES = {"white": "the whitened signal's envelope", "high": "the upper band's envelope"}
_FAULTS = {"inner": "inner-race", "outer": "outer-race", "ball": "doubled ball-spin"}
_ORDERS = [FIRST_ORDER * math.exp(ORDER_STEP * step) for step in range(ORDER_STEPS)]

_BANDS = (
    *(
        (f"band_{k}", f"the log amplitude of band {k} of {BANDS}, less the level")
        for k in range(1, BANDS + 1)
    ),
    ("level", "the overall level, as the mean log amplitude of the bands", "log u"),
)
_IMPACTS = (
    *(
        (f"{name}_{k}", f"how {quality} the envelope of sub-band {k} of {SUBBANDS} is")
        for name, quality in (("kurtosis", "spiky"), ("modulation", "uneven"))
        for k in range(1, SUBBANDS + 1)
    ),
    *(
        (f"{name}_{kind}", f"{meaning} in the spectrum of {envelope}")
        for kind, envelope in _ENVELOPES.items()
        for name, meaning in (
            ("rhythm", "how far the tallest line stands out"),
            ("lines", "how much the lines differ in height"),
        )
    ),
)
_BY_BEAT = tuple(
    (
        f"beat_{ratio:.2f}".replace(".", "_"),
        f"the strength of a beat near {ratio:.2f} times the envelope's main beat",
    )
    for ratio in (FIRST_BEAT * math.exp(BEAT_STEP * step) for step in range(BEAT_STEPS))
)
_BY_ORDER = tuple(
    (
        f"{kind}_order_{order:.2f}".replace(".", "_"),
        f"the strength of a beat near {order:.2f} times the shaft speed in {envelope}",
    )
    for kind, envelope in _ENVELOPES.items()
    for order in _ORDERS
)
_BY_FAULT = tuple(
    (f"{fault}_{kind}", f"the strength of the {frequency} frequency in {envelope}")
    for kind, envelope in _ENVELOPES.items()
    for fault, frequency in _FAULTS.items()
)

_VIEWS = {
    "paper": {"time": TIME, "frequency": FREQUENCY, "both": TIME + FREQUENCY},
    "robust": {
        "bands": _numbered("B", _BANDS),
        "impacts": _numbered("I", _IMPACTS),
        "rhythm": _numbered("R", _BY_BEAT),
        "orders": _numbered("O", _BY_ORDER, ("rpm",)),
        "envelope": _numbered("E", _BY_FAULT, ("rpm", "bpfi", "bpfo", "bsf")),
    },
}


def features_of(preset: str) -> tuple[Feature, ...]:
    """The columns of a preset's feature table, in order."""
    return tuple(dict.fromkeys(feature for view in _VIEWS[preset].values() for feature in view))


def views_of(preset: str) -> dict[str, list[int]]:
    """Each view's columns in the preset's feature table."""
    columns = {feature: column for column, feature in enumerate(features_of(preset))}
    return {name: [columns[feature] for feature in view] for name, view in _VIEWS[preset].items()}


def computable_features(preset: str, kinematics: np.ndarray) -> list[int]:
    """The columns that every window's kinematics allow."""
    known = {name for name, cells in zip(KINEMATICS, kinematics.T, strict=True) if all(cells > 0)}
    return [at for at, feature in enumerate(features_of(preset)) if known.issuperset(feature.needs)]
