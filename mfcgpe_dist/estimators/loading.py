"""A model file as an estimator."""

from os import PathLike
from pathlib import Path

import numpy as np

from mfcgpe_dist.estimators.base import SEARCH_PARAMETERS
from mfcgpe_dist.estimators.tables import MultiViewGPClassifier
from mfcgpe_dist.estimators.windows import MFCGPEClassifier
from mfcgpe_dist.model.file import read_model
from mfcgpe_dist.presets import changes_in


def load_model(path: str | PathLike) -> MFCGPEClassifier | MultiViewGPClassifier:
    """The fitted estimator that `save` or `mfcgpe fit` wrote. No code from the file is run."""
    model = read_model(Path(path))
    search = {key: getattr(model.settings, name) for key, name in SEARCH_PARAMETERS.items()}
    kind = MFCGPEClassifier if model.frame else MultiViewGPClassifier
    left_out = {*SEARCH_PARAMETERS.values(), *kind._idle_settings, *model.settings.idle()}
    config = {name: v for name, v in changes_in(model.settings).items() if name not in left_out}
    estimator: MFCGPEClassifier | MultiViewGPClassifier
    if frame := model.frame:
        estimator = MFCGPEClassifier(frame.fs, rpm=frame.rpm, config=config, **search)
        estimator.set_params(**frame.orders)
        estimator.n_features_in_ = frame.window
    else:
        views = {view.name: view.columns for view in model.views}
        estimator = MultiViewGPClassifier(views, config=config, **search)
        estimator.n_features_in_ = len(model.features)
        if model.features != [f"x{column}" for column in range(len(model.features))]:
            estimator.feature_names_in_ = np.array(model.features, object)
    estimator.healthy = model.healthy_label
    estimator._adopt(model)
    return estimator
