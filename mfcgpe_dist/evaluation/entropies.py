"""Multiscale entropies: an entropy of the signal after averaging it in blocks of 1, 2, 3..."""

import math
from time import perf_counter

import antropy
import numpy as np

from mfcgpe_dist.compiled import Floats, Matrix
from mfcgpe_dist.evaluation.methods import ENTROPIES
from mfcgpe_dist.recordings.each_file import Tick
from mfcgpe_dist.views.windows import cut, flat_rows

_SCALES = 20
_FEWEST_POINTS = 100  # that a scale needs for a usable estimate
_MOST_POINTS = 2048  # for sample entropy, whose cost grows with their square
_TOLERANCE = 0.15  # of the window's standard deviation, the same at every scale


def _coarse_grained(window: Floats) -> list[Floats]:
    scales = max(1, min(_SCALES, len(window) // _FEWEST_POINTS))
    return [cut(window, scale).mean(axis=1) for scale in range(1, scales + 1)]


def sample_entropies(window: Floats) -> list[float]:
    tolerance, entropies = _TOLERANCE * float(window.std()), []
    for series in _coarse_grained(window):
        points = series[:_MOST_POINTS]
        entropy = antropy.sample_entropy(points, order=2, tolerance=tolerance)
        # Where no pair of templates matches, take the most that this many points can show.
        entropies.append(entropy if math.isfinite(entropy) else math.log(math.comb(len(points), 2)))
    return entropies


def permutation_entropies(window: Floats) -> list[float]:
    return [antropy.perm_entropy(each, order=4, normalize=True) for each in _coarse_grained(window)]


_MEASURES = dict(zip(ENTROPIES, (sample_entropies, permutation_entropies), strict=True))


def entropy_table(kind: str, windows: np.ndarray, tick: Tick | None = None) -> tuple[Matrix, float]:
    """A row for each (channel, sample) window, and the seconds that one takes. Flat gives NaN."""
    rows, seconds = [], []
    blank = [math.nan] * len(_coarse_grained(windows[0, 0]))
    for channels in windows:
        started = perf_counter()
        pairs = zip(channels, flat_rows(channels), strict=True)
        rows.append(np.hstack([blank if flat else _MEASURES[kind](each) for each, flat in pairs]))
        seconds.append(perf_counter() - started)
        if tick:
            tick(len(rows), len(windows))
    return np.array(rows), float(np.median(seconds))
