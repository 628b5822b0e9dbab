"""Finding one signal under two names, even when one is trimmed, rescaled or saved with rounding."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mfcgpe_dist.compiled import Ints, Matrix
from mfcgpe_dist.views.windows import cut

_BLOCK = 1024
_STEPS = 32
_KEY_STEPS = 24
_TOLERANCE = 0.02


@dataclass(frozen=True)
class Landmarks:
    """The signal's steps just after the highest and the lowest sample of each block."""

    positions: Ints
    shapes: Matrix  # of length 1, and with a first step down, so that gain and polarity drop out


def landmarks_of(signal: np.ndarray) -> Landmarks:
    blocks = cut(signal, min(_BLOCK, len(signal)))
    starts = np.arange(len(blocks)) * _BLOCK
    positions = np.concatenate([starts + blocks.argmax(axis=1), starts + blocks.argmin(axis=1)])
    positions = positions[positions + _STEPS < len(signal)]
    steps = np.diff(signal[positions[:, None] + np.arange(_STEPS + 1)].astype(float), axis=1)
    lively = np.count_nonzero(steps, axis=1) > _STEPS // 2
    steps = steps[lively] / np.abs(steps[lively]).max(axis=1, keepdims=True)
    steps /= np.linalg.norm(steps, axis=1, keepdims=True) * np.where(steps[:, :1] > 0, -1, 1)
    return Landmarks(positions[lively], steps.astype(np.float16))


def shared_signals(recordings: Sequence[Landmarks]) -> list[tuple[int, int]]:
    """The pairs (earlier, later) of recordings that have a stretch of signal in common."""
    owners = np.repeat(np.arange(len(recordings)), [len(each.positions) for each in recordings])
    positions = np.concatenate([each.positions for each in recordings])
    shapes = np.concatenate([each.shapes for each in recordings])
    # Only landmarks with the same ups and downs need comparing.
    keys = (shapes[:, :_KEY_STEPS] > 0) @ (1 << np.arange(_KEY_STEPS))
    alike = defaultdict(list)
    for landmark, key in enumerate(keys.tolist()):
        alike[key].append(landmark)
    shifts: Counter[tuple[int, int, int]] = Counter()
    for group in alike.values():
        if owners[group[0]] != owners[group[-1]]:
            for a, b in _matches(np.array(group), shapes):
                if owners[a] != owners[b]:
                    shifts[int(owners[a]), int(owners[b]), positions[a] - positions[b]] += 1
    # One match can be chance in a clean periodic signal. Several at one shift are a copy.
    return sorted({(a, b) for (a, b, _), count in shifts.items() if count >= 2})


def _matches(group: Ints, shapes: Matrix) -> list[tuple[int, int]]:
    from scipy.spatial import KDTree

    pairs = KDTree(shapes[group].astype(float)).query_pairs(_TOLERANCE, output_type="ndarray")
    return group[pairs].tolist()
