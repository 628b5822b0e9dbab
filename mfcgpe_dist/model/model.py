"""A fitted model, as the plain data that its file holds."""

import hashlib
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta

from mfcgpe_dist.gp.trees import Node, formula, from_tokens, parse
from mfcgpe_dist.settings import MAX_NODES, SearchSettings
from mfcgpe_dist.views.bearing import ORDERS

Label = str | int | float | bool
Positive = Annotated[float, Meta(gt=0)]
Exemplars = Literal["windows", "smoothed", "copies"]
Index = Annotated[int, Meta(ge=0, le=2**31)]


class _Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Frame(_Record, frozen=True):
    """How signals become windows, and the fault orders that all training windows shared.

    `rpm` is an estimator's own parameter. A recording's speed is never assumed from it.
    """

    fs: Positive
    window: int
    unit: str | None = None
    rpm: Positive | None = None
    bpfi: Positive | None = None
    bpfo: Positive | None = None
    bsf: Positive | None = None
    ftf: Positive | None = None

    @property
    def orders(self) -> dict[str, float | None]:
        return {name: getattr(self, name) for name in ORDERS}


class Origin(_Record, frozen=True):
    """Where a training window was cut from."""

    path: str
    seconds: float


class Scaling(_Record, frozen=True):
    """A feature's coordinate is (value - offset) * gain. A gain of 0 leaves it out."""

    offset: np.ndarray
    gain: np.ndarray


class Voter(Scaling, frozen=True):
    """A KNN. Its weight falls once the squared distance to its nearest exemplar passes `reach`."""

    weight: Annotated[float, Meta(ge=0)]
    reach: Positive
    exemplars: Exemplars


class View(_Record, frozen=True):
    name: str
    columns: Annotated[list[Index], Meta(min_length=1)]
    # In prefix order: an operator's name, a position in `columns`, or a constant.
    tree: Annotated[list[str | Index | float], Meta(min_length=1, max_length=MAX_NODES)]
    fitness: float
    evolved: Voter
    plain: Voter
    # For each class, the squared distance in plain features up to which a window is familiar.
    limits: np.ndarray

    def codes(self) -> list[int]:
        return from_tokens(self.tree, len(self.columns))

    def root(self) -> Node:
        return parse(self.codes())


class Curve(_Record, frozen=True):
    """One island's convergence. `arrivals` are the generations that began with immigrants."""

    view: str
    island: Index
    generations: list[Index]
    best: list[float | None]
    mean: list[float | None]
    arrivals: list[Index]


class Model(_Record, frozen=True):
    settings: SearchSettings
    frame: Frame | None  # None for a model of any table
    features: list[str]
    labels: Annotated[list[Label], Meta(min_length=2)]
    views: Annotated[list[View], Meta(min_length=1)]
    table: np.ndarray  # the training windows' features, sorted by class
    copies: np.ndarray | None  # those of their altered copies, as (row, copy, feature)
    classes: list[Index]  # each row's position in `labels`
    origins: list[Origin]  # one a row, or none
    curves: list[Curve]
    evaluations: Annotated[int, Meta(ge=0)]
    versions: dict[str, str]

    @property
    def fingerprint(self) -> str:
        """A hash of the trees."""
        trees = [(view.name, view.columns, view.tree) for view in self.views]
        return hashlib.sha256(msgspec.json.encode(trees)).hexdigest()[:16]

    def formulas(self) -> dict[str, list[str]]:
        """Each view's constructed features."""
        return {
            view.name: [formula(node, self.names_in(view)) for node in view.root().features()]
            for view in self.views
        }

    def names_in(self, view: View) -> list[str]:
        return [self.features[column] for column in view.columns]
