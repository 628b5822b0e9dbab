"""The impact view: how impulsive and how rhythmic a window is. It needs no shaft speed."""

import math

from mfcgpe_dist.compiled import Floats, Matrix, portable
from mfcgpe_dist.views.bands import used_lines
from mfcgpe_dist.views.loops import clear, copy_scaled, magnitudes, mean_of

SUBBANDS = 8
ENVELOPES = 2  # of the whitened signal, and of its upper three quarters
IMPACT_FEATURES = 2 * SUBBANDS + 2 * ENVELOPES
FIRST_RHYTHM_LINE = 3


@portable
def split_subbands(spectrum: Floats, size: int, subbands: Matrix) -> None:
    """Move each sub-band down to 0 Hz. Its inverse FFT is then its complex envelope."""
    width = 2 * (used_lines(size) // SUBBANDS)
    for band in range(SUBBANDS):
        copy_scaled(spectrum[2 + band * width : 2 + (band + 1) * width], 1.0, subbands[band])
        clear(subbands[band][width:])


@portable
def subband_features(subbands: Matrix, sizes: Floats, out: Floats) -> None:
    """Each complex envelope's log kurtosis, then its log squared variation.

    `sizes` is scratch, as long as the part of an envelope that is not padding.
    """
    for band in range(SUBBANDS):
        magnitudes(subbands[band], 1.0, sizes)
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
