"""The band view: the shape of one window's spectrum, apart from its level."""

import math

from mfcgpe_dist.compiled import Matrix, portable
from mfcgpe_dist.loops import mean_of
from mfcgpe_dist.views.spectra import BANDS, FromSpectra, Spectra
from mfcgpe_dist.views.view import Role, View, numbered

LEVEL = "level"


@portable
def band_features(spectra: Spectra, out: Matrix) -> None:
    """Each band's log amplitude less the level, then the level."""
    samples = len(spectra.windows[0])
    for row in range(len(out)):
        for band in range(BANDS):
            out[row, band] = 0.5 * math.log(spectra.band_power[row, band] / samples)
        level = mean_of(out[row][:BANDS])
        for band in range(BANDS):
            out[row, band] -= level
        out[row, BANDS] = level


_FEATURES = (
    *(
        (f"band_{k}", f"the log amplitude of band {k} of {BANDS}, less the level")
        for k in range(1, BANDS + 1)
    ),
    (LEVEL, "the overall level, as the mean log amplitude of the bands", "log u"),
)
VIEW = View(
    "bands",
    numbered("B", _FEATURES),
    FromSpectra(band_features, ("tapered",), len(_FEATURES)),
    needs=("rate",),
    role=Role(weight=1.5, one_unit=True, duty="spectrum"),
)
