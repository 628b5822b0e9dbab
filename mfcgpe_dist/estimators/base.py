"""What the two classifiers share: the search's parameters and the fitted model's face."""

from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, Self

import cloudpickle
import numpy as np
from deap import gp, tools
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from mfcgpe_dist.compiled import Matrix
from mfcgpe_dist.data.examples import Examples
from mfcgpe_dist.errors import InputError
from mfcgpe_dist.files import EXPORTS, write_atomically
from mfcgpe_dist.gp.grammar import Grammar
from mfcgpe_dist.model.ensemble import Ensemble, Judgement, evolved_features
from mfcgpe_dist.model.file import save_model
from mfcgpe_dist.model.model import Model
from mfcgpe_dist.model.verdict import Verdict, verdict_on
from mfcgpe_dist.presets import search_settings
from mfcgpe_dist.settings import Execution, SearchSettings
from mfcgpe_dist.workflows.fit import fit

# Each parameter that is a search setting, with that setting's name.
SEARCH_PARAMETERS = {
    "preset": "preset",
    "population_size": "population",
    "generations": "generations",
    "islands": "islands",
    "topology": "topology",
    "migration_interval": "migration_interval",
    "migrants": "migrants",
    "time_limit": "time_limit",
    "extra_operators": "extra_operators",
    "random_state": "seed",
}


class EvolvedClassifier(ClassifierMixin, TransformerMixin, BaseEstimator):
    """A subclass says how its input becomes a table of features, in `_table`."""

    def _table(self, X: Any, **kinematics: Any) -> tuple[Matrix, Any]:
        """The features, and each row's machine or that of all."""
        raise NotImplementedError

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        for name in self._get_param_names():
            setattr(self, name, arguments[name])

    def predict(self, X: Any, **kinematics: Any) -> np.ndarray:
        """The label of each row."""
        winners = self._judge(X, kinematics).classes
        return self.classes_[winners]

    def predict_proba(self, X: Any, **kinematics: Any) -> Matrix:
        """Each class's chance, or under a majority vote its share, in the order of `classes_`."""
        return self._judge(X, kinematics).probabilities

    def unfamiliar(self, X: Any, **kinematics: Any) -> np.ndarray:
        """Whether the label of each row is not to be relied on."""
        return self._judge(X, kinematics).unfamiliar

    def diagnose(self, X: Any, **kinematics: Any) -> Verdict:
        """One verdict on all the rows together, as `mfcgpe predict` gives for a recording."""
        return verdict_on(self._judge(X, kinematics), self.model_)

    def transform(self, X: Any, **kinematics: Any) -> Matrix:
        """The constructed features of all views, scaled as their KNNs see them."""
        check_is_fitted(self)
        (table, _), model = self._table(X, **kinematics), self.model_
        return np.hstack([evolved_features(model, view, table) for view in model.views])

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of `transform`'s columns: the view, and the formula's number in it."""
        names = [
            f"{view}_{number}"
            for view, formulas in self.formulas_.items()
            for number in range(1, len(formulas) + 1)
        ]
        return np.array(names, object)

    def save(self, path: str | PathLike) -> None:
        """Write the model file that `load_model` and the commands read."""
        save_model(self._standalone_model(), Path(path))

    def export(self, path: str | PathLike, to: str) -> None:
        """Write a standalone predictor, `to` "python" or "c", or the formulas, `to` "latex"."""
        from mfcgpe_dist.export.exporting import export_model

        write_atomically(Path(path), export_model(self._standalone_model(), to), EXPORTS[to])

    @property
    def formulas_(self) -> dict[str, list[str]]:
        """Each view's constructed features, as text."""
        check_is_fitted(self)
        return self.model_.formulas()

    @property
    def trees_(self) -> dict[str, gp.PrimitiveTree]:
        """Each view's best tree, as DEAP's. Its terminal `x3` is the view's input number 3."""
        check_is_fitted(self)
        return {
            view.name: Grammar(len(view.columns), self.model_.settings).tree(view.codes())
            for view in self.model_.views
        }

    @property
    def logbook_(self) -> tools.Logbook:
        """`history_` as a DEAP logbook."""
        logbook = tools.Logbook()
        logbook.header = self.history_.dtype.names
        for record in self.history_.tolist():
            logbook.record(**dict(zip(logbook.header, record, strict=True)))
        return logbook

    def _standalone_model(self) -> Model:
        check_is_fitted(self)
        if self._own_views:
            raise InputError(
                f"The view {self._own_views[0].name!r} is your own code, which a model file "
                "or an export cannot hold. Pickle the estimator instead."
            )
        return self.model_

    def _judge(self, X: Any, kinematics: dict[str, Any]) -> Judgement:
        check_is_fitted(self)
        return self._ensemble.judge(*self._table(X, **kinematics))

    def _settings(self) -> SearchSettings:
        given = {name: getattr(self, parameter) for parameter, name in SEARCH_PARAMETERS.items()}
        if not isinstance(self.random_state, Integral):
            given["seed"] = check_random_state(self.random_state).randint(2**31 - 1)
        chosen = {name: value for name, value in given.items() if value is not None}
        return search_settings(**(self.config or {}) | chosen)

    def _evolve(self, examples: Examples, settings: SearchSettings) -> Self:
        checkpoint = Path(self.checkpoint) if self.checkpoint else None
        execution = Execution(self.backend, self.address, self.workers, self.scoring, checkpoint)
        fitted = fit(examples, settings, execution, self.callback, self.fitness)
        self._adopt(fitted.model)
        self.classes_ = np.unique(examples.labels)
        self.history_ = fitted.search.history
        self.cache_hits_ = fitted.search.cache_hits
        self.backend_ = fitted.search.backend
        return self

    def _adopt(self, model: Model) -> None:
        self.model_ = model
        self.classes_ = np.array(model.labels)
        self.evaluations_ = model.evaluations
        self.fingerprint_ = model.fingerprint
        self._ensemble = Ensemble(model)

    # Through cloudpickle, so that plain pickle takes lambdas and a notebook's functions too.
    def __getstate__(self) -> dict[str, bytes]:
        return {"state": cloudpickle.dumps(super().__getstate__())}

    def __setstate__(self, state: dict[str, bytes]) -> None:
        super().__setstate__(cloudpickle.loads(state["state"]))
