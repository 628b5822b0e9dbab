"""A view's scalings, weights and limits of familiarity, from training windows alone."""

import numpy as np

from mfcgpe_dist.compiled import Floats, Ints, Matrix
from mfcgpe_dist.gp.scaling import varies
from mfcgpe_dist.model.exemplars import constructed, exemplars, scaled
from mfcgpe_dist.model.model import Scaling, View, Voter, tree_tokens
from mfcgpe_dist.model.roles import PAPER_ROLE, TREE_REACH, Role

# Shares of the variance between classes that count as variance within them. A tree was chosen for
# its tight classes, so it needs the larger allowance.
_PLAIN_ALLOWANCE = 0.01
_TREE_ALLOWANCE = 0.25
_RELIABILITY_POWER = 3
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
    probes = _probes(classes)
    distances = _to_each_class(points[:, 0], points[:, 0], classes, probes)
    trust = _accuracy(distances, classes[probes]) ** _RELIABILITY_POWER
    plain = Voter(scaling.offset, scaling.gain, trust * role.weight, role.reach, role.exemplars)
    if role.exemplars == "smoothed":
        smoothed, _ = exemplars(points, classes, role.exemplars)
        distances = _to_each_class(points[:, 0], smoothed, classes, probes)
    limits = role.limit**2 * _usual_distances(distances, classes[probes])
    evolved = _tree_voter(constructed(tree, samples), classes, role, trust)
    return View(name, columns, tree_tokens(tree), fitness, evolved, plain, limits)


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


def _probes(classes: Ints) -> Ints:
    groups = (np.flatnonzero(classes == label) for label in range(classes[-1] + 1))
    return np.concatenate([rows[:: -(-len(rows) // _PROBES)] for rows in groups])


def _to_each_class(windows: Matrix, points: Matrix, classes: Ints, probes: Ints) -> Matrix:
    """Each probe's squared distance to the nearest point of each class, its own point aside."""
    starts = np.searchsorted(classes, np.arange(classes[-1] + 1))
    nearest = np.empty((len(probes), len(starts)))
    for at, row in enumerate(probes):
        distances = np.square(points - windows[row]).sum(axis=1)
        distances[row] = np.inf
        nearest[at] = np.minimum.reduceat(distances, starts)
    return nearest


def _accuracy(distances: Matrix, classes: Ints) -> float:
    """Balanced, and as if one more probe had been right, so that no view is silenced outright."""
    right = np.bincount(classes, distances.argmin(axis=1) == classes) / np.bincount(classes)
    return float((right.mean() * len(classes) + 1) / (len(classes) + 1))


def _usual_distances(distances: Matrix, classes: Ints) -> Floats:
    own = np.bincount(classes, distances[np.arange(len(classes)), classes]) / np.bincount(classes)
    return np.maximum((own + np.median(own)) / 2, _LEAST_DISTANCE)
