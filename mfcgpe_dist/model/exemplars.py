"""The points that a voter compares a window with."""

import numpy as np

from mfcgpe_dist.compiled import Ints, Matrix
from mfcgpe_dist.gp.running import construct
from mfcgpe_dist.model.model import Exemplars, Scaling

_KIN = 5
_BLOCK = 32


def scaled(values: np.ndarray, scaling: Scaling) -> np.ndarray:
    with np.errstate(invalid="ignore", over="ignore"):
        return np.where(scaling.gain == 0, 0.0, (values - scaling.offset) * scaling.gain)


def view_samples(
    table: Matrix, copies: np.ndarray | None, classes: Ints, columns: list[int]
) -> tuple[np.ndarray, Ints]:
    """The windows that have a view, as (window, itself then its copies, feature), and classes."""
    samples = table[:, None, columns]
    if copies is not None:
        samples = np.concatenate([samples, copies[:, :, columns]], axis=1)
    whole = ~np.isnan(samples[:, 0]).any(axis=1)
    return samples[whole], classes[whole]


def constructed(tree: list[int], samples: np.ndarray) -> np.ndarray:
    """A tree's features of `view_samples`, in the same layout."""
    values = construct(np.array(tree), samples.reshape(-1, samples.shape[2]))
    return values.reshape(*samples.shape[:2], -1)


def exemplars(points: np.ndarray, classes: Ints, kind: Exemplars) -> tuple[Matrix, Ints]:
    """From scaled samples that are sorted by class, to a voter's points and their classes."""
    if kind == "copies":
        return points.reshape(-1, points.shape[2]), np.repeat(classes, points.shape[1])
    if kind == "smoothed":
        groups = np.split(points[:, 0], np.flatnonzero(np.diff(classes)) + 1)
        return np.concatenate([_smoothed(group) for group in groups]), classes
    return points[:, 0], classes


def _smoothed(points: Matrix) -> Matrix:
    """Each point moved half-way to the mean of those nearest it, which averages out its noise."""
    means = []
    for start in range(0, len(points), _BLOCK):
        distances = np.square(points[start : start + _BLOCK, None] - points).sum(axis=2)
        means.append(points[np.argsort(distances, axis=1, kind="stable")[:, :_KIN]].mean(axis=1))
    return (points + np.concatenate(means)) / 2
