"""The impact view: how impulsive and how rhythmic a window is. It needs no shaft speed."""

import math

from mfcgpe_dist.compiled import Floats, Matrix, portable
from mfcgpe_dist.loops import magnitudes, mean_of
from mfcgpe_dist.views.envelope import ENVELOPE_NAMES, FIRST_RHYTHM_LINE
from mfcgpe_dist.views.spectra import ENVELOPES, SUBBANDS, FromSpectra, Spectra
from mfcgpe_dist.views.view import Role, View, numbered


@portable
def subband_features(subbands: Floats, sizes: Floats, out: Floats) -> None:
    """Each complex envelope's log kurtosis, then its log squared variation.

    `sizes` is scratch, as long as the part of an envelope that is not padding.
    """
    for band in range(SUBBANDS):
        magnitudes(subbands[band * len(subbands) // SUBBANDS :], 1.0, sizes)
        gain = 1.0 / (mean_of(sizes) + 1e-150)
        squares = 0.0
        fourths = 0.0
        for i in range(len(sizes)):
            size = (sizes[i] + 1e-150) * gain
            squares += size * size
            fourths += size * size * (size * size)
        out[band] = math.log(fourths * len(sizes) / (squares * squares))
        out[SUBBANDS + band] = math.log(squares / len(sizes) - 1.0 + 1e-6)


@portable
def rhythm_features(lines: Floats, out: Floats) -> None:
    """How far an envelope spectrum's tallest line stands out, and how much its lines vary."""
    gain = 1.0 / mean_of(lines)
    tallest = 0.0
    squares = 0.0
    for i in range(len(lines)):
        height = lines[i] * gain
        tallest = height if not height <= tallest else tallest
        squares += height * height
    out[0] = math.log(tallest)
    out[1] = math.log(squares / len(lines) - 1.0 + 1e-6)


@portable
def impact_rows(spectra: Spectra, out: Matrix) -> None:
    sizes = spectra.scratch[: len(spectra.windows[0]) // 16]
    for row in range(len(out)):
        subband_features(spectra.subbands[row], sizes, out[row])
        for kind in range(ENVELOPES):
            lines = spectra.envelopes[row][kind * (spectra.size // 4 + 1) :]
            at = 2 * SUBBANDS + 2 * kind
            rhythm_features(lines[FIRST_RHYTHM_LINE : spectra.size // 16], out[row][at:])


_FEATURES = (
    *(
        (f"{name}_{k}", f"how {quality} the envelope of sub-band {k} of {SUBBANDS} is")
        for name, quality in (("kurtosis", "spiky"), ("modulation", "uneven"))
        for k in range(1, SUBBANDS + 1)
    ),
    *(
        (f"{name}_{kind}", f"{meaning} in the spectrum of {envelope}")
        for kind, envelope in ENVELOPE_NAMES.items()
        for name, meaning in (
            ("rhythm", "how far the tallest line stands out"),
            ("lines", "how much the lines differ in height"),
        )
    ),
)
VIEW = View(
    "impacts",
    numbered("I", _FEATURES),
    FromSpectra(impact_rows, ("subbands", "envelopes"), len(_FEATURES)),
    needs=("rate", "length"),
    role=Role(weight=0.25, exemplars="copies", one_unit=True),
)
