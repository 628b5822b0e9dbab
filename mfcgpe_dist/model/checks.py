"""What must hold within a model. The compiled vote checks no bounds, so it relies on this."""

import numpy as np

from mfcgpe_dist.features.catalog import features_of
from mfcgpe_dist.features.windows import check_window
from mfcgpe_dist.gp.operators import CODES, MAX_INPUTS
from mfcgpe_dist.model.model import Model, Scaling, View


def check_model(model: Model) -> None:
    """Raise ValueError with the first inconsistency."""
    rows = len(model.classes)
    _require(model.table.shape == (rows, len(model.features)), "the table has the wrong shape")
    _require(len(model.features) <= MAX_INPUTS, "there are too many features")
    _require(len(set(model.labels)) == len(model.labels), "a label is repeated")
    _require(set(model.classes) == set(range(len(model.labels))), "classes and labels differ")
    _require(model.classes == sorted(model.classes), "the windows are not sorted by class")
    _require(len(model.origins) in (0, rows), "windows and their origins differ in number")
    names = {view.name for view in model.views}
    _require(len(names) == len(model.views), "a view is repeated")
    if model.frame:
        check_window(model.frame.window)
        expected = [feature.name for feature in features_of(model.settings.preset)]
        _require(model.features == expected, "the features are not those of its preset")
    for view in model.views:
        _check_view(view, model.table)
    for curve in model.curves:
        whole = len(curve.generations) == len(curve.best) == len(curve.mean)
        _require(whole and curve.view in names, "a convergence curve is broken")


def _check_view(view: View, table: np.ndarray) -> None:
    _require(max(view.columns) < table.shape[1], "a view names a column that is not there")
    _require(np.isfinite(table[:, view.columns]).all(), "a training value is missing")
    for node in view.tree:
        known = node in CODES if isinstance(node, str) else node < len(view.columns)
        _require(known, "a tree has an unknown node")
    _check_scaling(view.evolved, len(view.root().features()))
    _check_scaling(view.plain, len(view.columns))


def _check_scaling(scaling: Scaling, features: int) -> None:
    for values in (scaling.offset, scaling.gain):
        _require(values.shape == (features,) and np.isfinite(values).all(), "a scaling is broken")


def _require(holds: bool | np.bool_, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)
