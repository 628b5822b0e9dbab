"""The methods that a comparison can run."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec

from mfcgpe_dist.errors import InputError


@dataclass(frozen=True)
class Evolved:
    """A preset, or one view of it alone."""

    name: str
    description: str
    preset: str
    view: str | None = None
    single_feature: bool = False


@dataclass(frozen=True)
class Learner:
    """A classifier of `baselines.py`, on raw windows, a view of the paper's, or an entropy."""

    name: str
    description: str
    classifier: str
    inputs: str


Method = Evolved | Learner

RAW = "raw"
_VIEWS = {"time": "time view", "frequency": "frequency view", "both": "joint view"}
_ON_RAW = {
    "knn": "KNN",
    "logistic": "logistic regression",
    "svm": "SVM",
    "bayes": "naive Bayes",
    "mlp": "MLP",
}
_MINIROCKET = Learner("minirocket", "MiniRocket on raw amplitudes", "minirocket", RAW)
_ALWAYS: tuple[Method, ...] = (
    Evolved("robust", "the robust preset", "robust"),
    Evolved("paper", "the paper preset", "paper"),
    *(
        Learner(f"{key}-raw", f"{words} on raw amplitudes", key, RAW)
        for key, words in _ON_RAW.items()
    ),
    *(Learner(f"knn-{view}", f"KNN on the {words}", "knn", view) for view, words in _VIEWS.items()),
    *(
        Learner(f"{kind}-entropy", f"KNN on multiscale {kind} entropy", "knn", kind)
        for kind in ("sample", "permutation")
    ),
    *(
        Evolved(f"{key}-{view}", f"GP, {built} from the {words}", "paper", view, key == "gps")
        for key, built in (("gps", "one feature"), ("gpm", "several features"))
        for view, words in _VIEWS.items()
    ),
    Learner("extra-trees", "extra trees on the joint view", "trees", "both"),
)


def choose_methods(reference: str, names: Sequence[str] | None = None) -> list[Method]:
    """The reference preset, then the named methods, or else all that are installed."""
    known = {method.name: method for method in _ALWAYS}
    if find_spec("aeon"):
        known[_MINIROCKET.name] = _MINIROCKET
    for name in names or ():
        if name == _MINIROCKET.name and name not in known:
            raise InputError("MiniRocket needs aeon. Install it with `pip install aeon`.")
        if name not in known:
            raise InputError(f"There is no method {name!r}. Choose from {', '.join(known)}.")
    return [known[name] for name in dict.fromkeys([reference, *(names or known)])]
