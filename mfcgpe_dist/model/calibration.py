"""A view's scalings and its threshold of familiarity, from training windows alone."""

import numpy as np

from mfcgpe_dist.compiled import Ints, Matrix
from mfcgpe_dist.gp.running import construct
from mfcgpe_dist.gp.scaling import varies
from mfcgpe_dist.model.ensemble import scaled
from mfcgpe_dist.model.model import Scaling, View, tree_tokens

_OVERALL_SHARE = 0.05
_REACH = 3.0
_PROBES = 256


def calibrate(
    name: str, columns: list[int], tree: list[int], fitness: float, table: Matrix, classes: Ints
) -> View:
    inputs = table[:, columns]
    plain = _by_class_spread(inputs, classes)
    reach = _REACH * _usual_distance(scaled(inputs, plain), classes)
    evolved = unit_range(construct(np.array(tree), inputs))
    return View(name, columns, tree_tokens(tree), fitness, evolved, plain, reach)


def unit_range(values: Matrix) -> Scaling:
    low, high = values.min(axis=0), values.max(axis=0)
    return _scaling(values, low, high - low)


def _by_class_spread(values: Matrix, classes: Ints) -> Scaling:
    within = np.mean([values[classes == c].var(axis=0) for c in range(classes.max() + 1)], axis=0)
    spread = np.sqrt(within) + _OVERALL_SHARE * values.std(axis=0)
    return _scaling(values, values.mean(axis=0), spread)


def _scaling(values: Matrix, offset: np.ndarray, spread: np.ndarray) -> Scaling:
    usable = np.array(list(map(varies, values.min(axis=0), values.max(axis=0))))
    usable &= spread > np.finfo(float).tiny
    return Scaling(offset, np.divide(1.0, spread, out=np.zeros_like(spread), where=usable))


def _usual_distance(points: Matrix, classes: Ints) -> float:
    nearest = []
    for row in range(0, len(points), -(-len(points) // _PROBES)):
        kin = classes == classes[row]
        kin[row] = False
        nearest.append(np.sqrt(np.square(points[kin] - points[row]).sum(axis=1).min()))
    return float(np.mean(nearest)) or 1.0
