"""Offsets and gains that make features comparable."""

import numpy as np

from mfcgpe_dist.compiled import Floats, Ints, Matrix
from mfcgpe_dist.gp.knn import varies


def scaled(values: np.ndarray, offset: Floats, gain: Floats) -> np.ndarray:
    with np.errstate(invalid="ignore", over="ignore"):
        return np.where(gain == 0, 0.0, (values - offset) * gain)


def unit_range(values: Matrix) -> tuple[Floats, Floats]:
    """The offsets and gains that put every feature within [0, 1]."""
    low, high = values.min(axis=0), values.max(axis=0)
    return low, _inverse(high - low, _varying(values))


def by_spread(
    values: Matrix, cells: Ints, allowance: float, one_unit: bool = False, emphasis: float = 0.0
) -> tuple[Floats, Floats]:
    """The offsets and gains that put a window about 1 from the mean of its cell, such as a class.

    `allowance` is the share of the variance between cells that counts as variance within them.
    `emphasis` favours the features whose cells lie furthest apart.
    """
    groups = [values[cells == cell] for cell in np.unique(cells)]
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        means = np.array([group.mean(axis=0) for group in groups])
        within = np.mean(
            [group.var(axis=0, ddof=1) for group in groups if len(group) > 1] or [0], 0
        )
        variance = within + allowance * means.var(axis=0)
        if one_unit:  # a few windows estimate each feature's own variance poorly
            variance = (variance + variance.mean()) / 2
        usable = _varying(values) & np.isfinite(variance) & (variance > 0)
        weights = np.where(usable, (1 + means.var(axis=0) / variance) ** emphasis, 0.0)
        spread = np.sqrt(variance * weights.sum() / weights)
        return np.where(usable, means.mean(axis=0), 0.0), _inverse(spread, usable)


def centre_and_spread(values: Matrix) -> tuple[Floats, Floats]:
    """Each feature's median, and a standard deviation that outliers and NaN do not move."""
    ordered, last = np.sort(values, axis=0), np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0)
    places, features = np.outer([0.16, 0.5, 0.84], last), np.arange(values.shape[1])
    below, above = (ordered[f(places).astype(int), features] for f in (np.floor, np.ceil))
    low, centre, high = below + places % 1 * (above - below)
    return centre, (high - low) / 2


def _varying(values: Matrix) -> np.ndarray:
    return np.array(list(map(varies, values.min(axis=0), values.max(axis=0))))


def _inverse(spread: Floats, usable: np.ndarray) -> Floats:
    usable = usable & (spread > np.finfo(float).tiny)
    return np.divide(1.0, spread, out=np.zeros_like(spread), where=usable)
