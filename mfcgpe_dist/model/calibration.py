"""A view's scalings, weights and limits of familiarity, from training windows alone."""

import numpy as np

from mfcgpe_dist.compiled import Floats, Ints, Matrix
from mfcgpe_dist.gp.knn import varies
from mfcgpe_dist.gp.trees import to_tokens
from mfcgpe_dist.model.exemplars import constructed, exemplars, scaled
from mfcgpe_dist.model.model import Scaling, View, Voter
from mfcgpe_dist.model.roles import PAPER_ROLE, TREE_REACH, Role

# Shares of the variance between classes that count as variance within them. A tree was chosen for
# its tight classes, so it needs the larger allowance.
_PLAIN_ALLOWANCE = 0.01
_TREE_ALLOWANCE = 0.25
_RELIABILITY_POWER = 2
_PROBES = 32  # windows of each class on which distances are tried
_LEAST_DISTANCE = 1e-3


def calibrate(
    name: str,
    columns: list[int],
    tree: list[int],
    fitness: float,
    role: Role,
    samples: np.ndarray,
    classes: Ints,
) -> View:
    """`samples` and `classes` are those of `view_samples`, sorted by class."""
    scaling = _by_class_spread(samples[:, :1], classes, _PLAIN_ALLOWANCE, role.one_unit)
    points = scaled(samples[:, :1], scaling)
    trust = _accuracy(points[:, 0], classes) ** _RELIABILITY_POWER
    plain = Voter(scaling.offset, scaling.gain, trust * role.weight, role.reach, role.exemplars)
    kept, _ = exemplars(points, classes, role.exemplars)
    limits = role.limit**2 * _usual_distances(points[:, 0], kept, classes)
    evolved = _tree_voter(constructed(tree, samples), classes, role, trust)
    return View(name, columns, to_tokens(tree), fitness, evolved, plain, limits)


def unit_range(values: Matrix) -> Scaling:
    low, high = values.min(axis=0), values.max(axis=0)
    return _scaling(_varying(values), low, high - low)


def _tree_voter(values: np.ndarray, classes: Ints, role: Role, trust: float) -> Voter:
    if role is PAPER_ROLE:
        scaling = unit_range(values[:, 0])
        return Voter(scaling.offset, scaling.gain, role.tree_weight, TREE_REACH, "windows")
    scaling = _by_class_spread(values, classes, _TREE_ALLOWANCE, one_unit=False)
    return Voter(scaling.offset, scaling.gain, trust * role.tree_weight, TREE_REACH, "smoothed")


def _by_class_spread(
    samples: np.ndarray, classes: Ints, allowance: float, one_unit: bool
) -> Scaling:
    """Puts a sample about 1 from its class's mean. Every class counts alike."""
    width = samples.shape[2]
    groups = [samples[classes == label].reshape(-1, width) for label in range(classes[-1] + 1)]
    with np.errstate(over="ignore", invalid="ignore"):
        means = np.array([group.mean(axis=0) for group in groups])
        variance = np.mean([group.var(axis=0, ddof=1) for group in groups], axis=0)
        variance += allowance * means.var(axis=0)
        if one_unit:  # a few windows estimate each feature's own variance poorly
            variance = (variance + variance.mean()) / 2
        usable = _varying(samples.reshape(-1, width)) & np.isfinite(variance)
        offset = np.where(usable, means.mean(axis=0), 0.0)
        return _scaling(usable, offset, np.sqrt(variance) * np.sqrt(usable.sum()))


def _varying(values: Matrix) -> np.ndarray:
    return np.array(list(map(varies, values.min(axis=0), values.max(axis=0))))


def _scaling(usable: np.ndarray, offset: Floats, spread: Floats) -> Scaling:
    usable = usable & (spread > np.finfo(float).tiny)
    return Scaling(offset, np.divide(1.0, spread, out=np.zeros_like(spread), where=usable))


def _probes(rows: Ints) -> Ints:
    return rows[:: -(-len(rows) // _PROBES)]


def _to_the_others(windows: Matrix, row: int, points: Matrix) -> Floats:
    distances = np.square(points - windows[row]).sum(axis=1)
    distances[row] = np.inf
    return distances


def _accuracy(windows: Matrix, classes: Ints) -> float:
    """Leave-one-out, balanced, and with one free hit, so that no view is silenced outright."""
    hits = [
        [
            classes[_to_the_others(windows, row, windows).argmin()] == label
            for row in _probes(np.flatnonzero(classes == label))
        ]
        for label in range(classes[-1] + 1)
    ]
    count = sum(map(len, hits))
    return float((np.mean([np.mean(own) for own in hits]) * count + 1) / (count + 1))


def _usual_distances(windows: Matrix, points: Matrix, classes: Ints) -> Floats:
    """How far each class's windows lie from its points, drawn half-way to the median class's."""
    usual = []
    for label in range(classes[-1] + 1):
        own, kin = windows[classes == label], points[classes == label]
        # The nearest tenth are passed over, as they may overlap the window or repeat it.
        rank = len(own) // 10
        probes = _probes(np.arange(len(own)))
        usual.append(np.mean([np.sort(_to_the_others(own, row, kin))[rank] for row in probes]))
    return np.maximum((np.array(usual) + np.median(usual)) / 2, _LEAST_DISTANCE)
