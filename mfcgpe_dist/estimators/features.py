"""The transformer from windows to their views' features."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from mfcgpe_dist.compiled import Matrix
from mfcgpe_dist.errors import InputError
from mfcgpe_dist.estimators.signals import as_windows, check_rate, checked_features, kinematics_for
from mfcgpe_dist.settings import DEFAULT_PRESET, search_settings
from mfcgpe_dist.views.catalog import computable_features, features_of, views_of


class ViewFeatures(TransformerMixin, BaseEstimator):
    """The named features of each window, one window a row.

    Parameters
    ----------
    fs : float
        The sampling rate in Hz.
    preset : {"robust", "paper"}
        `paper` gives T1..T16 and F1..F13.
    rpm, bpfi, bpfo, bsf, ftf : float, optional
        The shaft speed and the fault orders. Features that need a missing one are left out.

    Attributes
    ----------
    views_ : dict
        Each view's columns in the output, ready for `MultiViewGPClassifier`.
    """

    def __init__(
        self,
        fs: float | None = None,
        *,
        preset: str = DEFAULT_PRESET,
        rpm: float | None = None,
        bpfi: float | None = None,
        bpfo: float | None = None,
        bsf: float | None = None,
        ftf: float | None = None,
    ) -> None:
        self.fs = fs
        self.preset = preset
        self.rpm = rpm
        self.bpfi = bpfi
        self.bpfo = bpfo
        self.bsf = bsf
        self.ftf = ftf

    def fit(self, X: Any, y: Any = None, **kinematics: Any) -> Self:
        """Learn the windows' length, and which features the given kinematics allow."""
        X = as_windows(self, X, reset=True)
        check_rate(self.fs)
        preset = search_settings(self.preset).preset
        self._columns = computable_features(preset, kinematics_for(self, len(X), kinematics))
        self.views_ = {
            name: [self._columns.index(column) for column in columns]
            for name, columns in views_of(preset).items()
            if set(columns) <= set(self._columns)
        }
        return self

    def transform(self, X: Any, **kinematics: Any) -> Matrix:
        """The features. `rpm` and the orders may be given here, also one for each window."""
        check_is_fitted(self)
        windows = as_windows(self, X, reset=False)
        known = kinematics_for(self, len(windows), kinematics)
        table = checked_features(windows, check_rate(self.fs), self.preset, known)[:, self._columns]
        if np.isnan(table).any():
            raise InputError("Give rpm and the fault orders for every window, as `fit` had them.")
        return table

    def fit_transform(self, X: Any, y: Any = None, **kinematics: Any) -> Matrix:
        return self.fit(X, **kinematics).transform(X, **kinematics)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        features = features_of(self.preset)
        return np.array([features[column].code for column in self._columns], object)
