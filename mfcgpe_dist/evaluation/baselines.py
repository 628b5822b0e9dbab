"""The classifiers that the presets are compared with. All scaling and tuning is part of the fit."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from mfcgpe_dist.compiled import Matrix

_FOLDS = 5
_BATCH = 512  # MiniRocket makes 10,000 features of each window


def build_classifier(kind: Any, classes: np.ndarray, seed: int) -> Any:
    """An unfitted classifier that suits training rows of these classes, or a copy of a user's."""
    seed %= 2**31  # aeon takes a signed 32-bit seed
    if not isinstance(kind, str):
        unset = [name for name, value in kind.get_params().items() if value is None]
        seeds = {name: seed for name in unset if name.split("__")[-1] == "random_state"}
        return clone(kind).set_params(**seeds)
    if kind == "minirocket":
        from aeon.classification.convolution_based import MiniRocketClassifier

        return MiniRocketClassifier(class_weight="balanced", random_state=seed)
    if kind == "trees":
        return ExtraTreesClassifier(300, class_weight="balanced", random_state=seed)
    if kind == "bayes":
        count = len(np.unique(classes))
        return GaussianNB(priors=np.full(count, 1 / count))
    if kind == "mlp":
        return _scaled(MLPClassifier(max_iter=500, random_state=seed), StandardScaler())
    model, scaler, grid = _tunable(kind, len(classes))
    folds = min(_FOLDS, np.unique(classes, return_counts=True)[1].min())
    return GridSearchCV(
        _scaled(model, scaler),
        {f"model__{name}": values for name, values in grid.items()},
        scoring="balanced_accuracy",
        cv=StratifiedKFold(folds, shuffle=True, random_state=seed),
        error_score="raise",
    )


def _tunable(kind: str, rows: int) -> tuple[Any, Any, dict[str, list]]:
    if kind == "knn":
        sizes = [k for k in (1, 3, 5) if k <= rows // 2]  # a training fold has half or more
        return KNeighborsClassifier(), MinMaxScaler(), {"n_neighbors": sizes}
    if kind == "svm":
        return SVC(class_weight="balanced"), StandardScaler(), {"C": [1, 10, 100]}
    model = LogisticRegression(class_weight="balanced", max_iter=500)
    return model, StandardScaler(), {"C": [1, 0.01, 100]}


def _scaled(model: Any, scaler: Any) -> Pipeline:
    return Pipeline([("scaler", scaler), ("model", model)])


def fit_and_predict(
    classifier: Any, train: Matrix, classes: np.ndarray, test: Matrix
) -> np.ndarray:
    if np.isnan(train).any() or np.isnan(test).any():  # as the features of a dead channel are
        imputer = SimpleImputer(keep_empty_features=True).fit(train)
        train, test = imputer.transform(train), imputer.transform(test)
    # One thread, as a search has, so that neither results nor times depend on the back end.
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        classifier.fit(train, classes)
        starts = range(0, len(test), _BATCH)
        return np.concatenate([classifier.predict(test[at : at + _BATCH]) for at in starts])
