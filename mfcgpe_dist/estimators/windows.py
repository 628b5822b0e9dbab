"""The classifier for raw windows of vibration."""

import warnings
from collections.abc import Mapping, Sequence
from numbers import Real
from os import PathLike
from typing import Any, Self

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, column_or_1d

from mfcgpe_dist.compiled import Matrix
from mfcgpe_dist.data.examples import Examples, thinned_rows
from mfcgpe_dist.errors import InputError
from mfcgpe_dist.estimators.base import EvolvedClassifier
from mfcgpe_dist.estimators.own_views import own_views, with_own_columns, with_own_views
from mfcgpe_dist.estimators.signals import as_windows, check_rate, checked_features, kinematics_for
from mfcgpe_dist.fitness.custom import FitnessFunction
from mfcgpe_dist.model.model import Frame
from mfcgpe_dist.search.search import Callback
from mfcgpe_dist.settings import DEFAULT_PRESET
from mfcgpe_dist.views.bearing import shared_orders, with_default_orders
from mfcgpe_dist.views.catalog import features_of, views_of
from mfcgpe_dist.views.copies import features_of_copies
from mfcgpe_dist.views.windows import flat_rows
from mfcgpe_dist.workflows.predict import frame_of


class MFCGPEClassifier(EvolvedClassifier):
    """Diagnoses windows of vibration, one window a row.

    Parameters
    ----------
    fs : float
        The sampling rate in Hz.
    rpm, bpfi, bpfo, bsf, ftf : float, optional
        The shaft speed, and the fault frequencies as its multiples (see `fault_orders`). Every
        method also takes them as keywords, as one value or one for each window.
    views : dict, optional
        Changes to the preset's views. For a name: a function from the windows to one row of
        features for each, or None to drop the preset's view of that name.

    The other parameters, and the attributes, are those of `MultiViewGPClassifier`.
    """

    def __init__(
        self,
        fs: float | None = None,
        *,
        rpm: float | None = None,
        bpfi: float | None = None,
        bpfo: float | None = None,
        bsf: float | None = None,
        ftf: float | None = None,
        views: Mapping[str, Any] | None = None,
        preset: str = DEFAULT_PRESET,
        population_size: int | None = None,
        generations: int | None = None,
        islands: int | None = None,
        topology: str | None = None,
        migration_interval: int | None = None,
        migrants: int | None = None,
        time_limit: float | None = None,
        extra_operators: Sequence[str] | None = None,
        config: dict[str, Any] | None = None,
        fitness: FitnessFunction | None = None,
        callback: Callback | None = None,
        backend: str = "auto",
        address: str | None = None,
        workers: int | None = None,
        scoring: str = "auto",
        checkpoint: str | PathLike | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Any, y: Any, **kinematics: Any) -> Self:
        """Evolve the model. `kinematics` may give each window its own speed and fault orders."""
        settings, fs = self._settings(), check_rate(self.fs)
        windows, labels = as_windows(self, X, reset=True), column_or_1d(y, warn=True)
        check_consistent_length(windows, labels)
        check_classification_targets(labels)
        known = kinematics_for(self, len(windows), kinematics)
        if (flat := flat_rows(windows)).any():
            warnings.warn(f"{flat.sum()} windows are flat, and were left out.", stacklevel=2)
        rows = np.flatnonzero(~flat)[thinned_rows(labels[~flat], settings.max_per_class)]
        if len(rows) < len(windows):
            windows, labels, known = windows[rows], labels[rows], known[rows]
        self._own_views = own_views(self.views)
        rpm = float(self.rpm) if isinstance(self.rpm, Real) else None
        examples = Examples(
            table=checked_features(windows, fs, settings.preset, known),
            labels=labels,
            features=[feature.name for feature in features_of(settings.preset)],
            views=self._preset_views(settings.preset),
            frame=Frame(fs, windows.shape[1], None, rpm, **shared_orders(known)),
            copies=None if settings.preset == "paper" else features_of_copies(windows, fs, known),
        )
        return self._evolve(with_own_views(examples, self._own_views, windows), settings)

    def _preset_views(self, preset: str) -> dict[str, list[int]]:
        views = views_of(preset)
        for name, view in (self.views or {}).items():
            if views.pop(name, None) is None and view is None:
                raise InputError(f"The {preset} preset has no view {name!r} to drop.")
            if view is not None and not callable(view):
                raise InputError(f"The view {name!r} must be a function of the windows, or None.")
        return views

    def _table(self, X: Any, **kinematics: Any) -> Matrix:
        model, frame = self.model_, frame_of(self.model_)
        if self.fs != frame.fs:
            raise InputError(f"The model was fitted at {frame.fs:g} Hz. Resample to that rate.")
        windows = as_windows(self, X, reset=False)
        known = with_default_orders(kinematics_for(self, len(windows), kinematics), frame.orders)
        table = checked_features(windows, frame.fs, model.settings.preset, known)
        return with_own_columns(table, self._own_views, windows, len(model.features))
