"""The classifier for any table."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Self

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from mfcgpe_dist.compiled import Matrix
from mfcgpe_dist.data.examples import Examples, thinned_rows
from mfcgpe_dist.errors import InputError
from mfcgpe_dist.estimators.base import EvolvedClassifier
from mfcgpe_dist.estimators.own_views import own_views, with_own_columns, with_own_views
from mfcgpe_dist.fitness.custom import FitnessFunction
from mfcgpe_dist.search.search import Callback
from mfcgpe_dist.settings import DEFAULT_PRESET


class MultiViewGPClassifier(EvolvedClassifier):
    """Evolves features for each view of a table; one KNN a view classifies, and the views vote.

    Parameters
    ----------
    views : dict, optional
        For each view's name: its columns, by number or by name, or a function from the table to
        one row of features for each of its rows. By default all columns form one view.
    preset : {"robust", "paper"}
    population_size, generations, islands, topology, migration_interval, migrants, time_limit, \
extra_operators
        Search settings. None takes the preset's value.
    config : dict, optional
        Any other search setting, by its name in a `--config` file.
    fitness : callable, optional
        `fitness(features, labels) -> float`, to be maximised. Features are scaled to [0, 1].
    callback : callable, optional
        Called with the search's `Progress` for each generation.
    backend, address, workers, scoring, checkpoint
        Where the search runs. They never change the model.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_, formulas_, trees_, fingerprint_, evaluations_, cache_hits_, history_, logbook_
    """

    def __init__(
        self,
        views: Mapping[str, Any] | None = None,
        *,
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

    def fit(self, X: Any, y: Any) -> Self:
        """Evolve the model on a table with one example a row."""
        settings = self._settings()
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self._own_views = own_views(self.views)
        names = [f"x{column}" for column in range(X.shape[1])]
        names = list(getattr(self, "feature_names_in_", names))
        views = {
            str(name): _columns(name, view, names)
            for name, view in (self.views or {"all": slice(None)}).items()
            if not callable(view)
        }
        examples = with_own_views(Examples(X, y, names, views), self._own_views, X)
        return self._evolve(examples.take(thinned_rows(y, settings.max_per_class)), settings)

    def _table(self, X: Any, **kinematics: Any) -> Matrix:
        if kinematics:
            raise TypeError(f"A model of a table takes no {', '.join(kinematics)}.")
        X = validate_data(self, X, reset=False, dtype=np.float64)
        return with_own_columns(X, self._own_views, X, len(self.model_.features))


def _columns(name: str, view: Any, names: list[str]) -> list[int]:
    try:
        if not isinstance(view, slice):
            view = [names.index(each) if isinstance(each, str) else each for each in view]
        if columns := np.arange(len(names))[view].tolist():
            return columns
    except (ValueError, IndexError, TypeError) as error:
        raise InputError(
            f"The view {name!r} must list some of the table's {len(names)} columns ({error})."
        ) from error
    raise InputError(f"The view {name!r} has no columns.")
