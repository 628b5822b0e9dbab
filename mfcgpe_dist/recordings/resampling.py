"""Changing a signal's sampling rate, behind an anti-alias filter."""

import math
from fractions import Fraction

import numpy as np

_BLOCK = 1 << 20
# Longer than the filter's reach, in samples at the lower of the two rates.
_MARGIN = 256


def resample(signal: np.ndarray, fs: float, target: float) -> np.ndarray:
    """`signal` at `target` Hz: float32 stays float32, anything else becomes float64."""
    if math.isclose(fs, target, rel_tol=1e-9):
        return signal
    import soxr

    dtype = np.float32 if signal.dtype == np.float32 else np.float64
    ratio = target / fs
    result: np.ndarray = np.empty(round(len(signal) * ratio), dtype)
    if not len(result):
        return result
    # The filter takes the signal to be zero past its ends and works in single precision, so an
    # offset would ring at the ends and cost digits. It is taken out, and the ends are mirrored.
    offset = signal.mean(dtype=np.float64)
    margin = _margin(ratio, len(signal))
    blocks = [
        signal[margin:0:-1],
        *(signal[at : at + _BLOCK] for at in range(0, len(signal), _BLOCK)),
        signal[-2 : -2 - margin : -1],
    ]
    stream = soxr.ResampleStream(fs, target, 1, dtype=dtype)
    at = -round(margin * ratio)
    for block in blocks:
        piece = stream.resample_chunk((block - offset).astype(dtype), last=block is blocks[-1])
        kept = piece[max(-at, 0) : max(len(result) - at, 0)]
        result[max(at, 0) :][: len(kept)] = kept
        at += len(piece)
    result = result[:at]
    result += offset
    return result


def _margin(ratio: float, length: int) -> int:
    """Samples to mirror: a whole number at both rates where possible, so that nothing shifts."""
    wanted = math.ceil(_MARGIN / min(ratio, 1))
    step = Fraction(ratio).limit_denominator(4 * wanted).denominator
    return min(math.ceil(wanted / step), (length - 1) // step) * step
