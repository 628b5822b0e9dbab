"""What must hold within a model. The compiled vote checks no bounds, so it relies on this."""

import numpy as np

from mfcgpe_dist.gp.primitives import MAX_INPUTS
from mfcgpe_dist.model.exemplars import view_samples
from mfcgpe_dist.model.model import Model, Scaling, View
from mfcgpe_dist.views.catalog import features_of
from mfcgpe_dist.views.windows import check_window


def check_model(model: Model) -> None:
    """Raise ValueError with the first inconsistency."""
    rows = len(model.classes)
    _require(model.table.shape == (rows, len(model.features)), "the table has the wrong shape")
    if model.copies is not None:
        _require(model.copies.shape[::2] == model.table.shape, "the copies have the wrong shape")
        _require(model.copies.ndim == 3, "the copies have the wrong shape")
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
        _check_view(view, model)
    for curve in model.curves:
        whole = len(curve.generations) == len(curve.best) == len(curve.mean)
        _require(whole and curve.view in names, "a convergence curve is broken")


def _check_view(view: View, model: Model) -> None:
    _require(max(view.columns) < len(model.features), "a view names a column that is not there")
    samples, classes = view_samples(
        model.table, model.copies, np.array(model.classes), view.columns
    )
    whole = np.isfinite(samples).all() and len(set(classes)) == len(model.labels)
    _require(whole, "a training value is missing")
    sound = view.limits.shape == (len(model.labels),) and (view.limits > 0).all()
    _require(sound, "a view's limits are broken")
    _check_scaling(view.evolved, len(view.root().features()))
    _check_scaling(view.plain, len(view.columns))


def _check_scaling(scaling: Scaling, features: int) -> None:
    for values in (scaling.offset, scaling.gain):
        _require(values.shape == (features,) and np.isfinite(values).all(), "a scaling is broken")


def _require(holds: bool | np.bool_, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)
