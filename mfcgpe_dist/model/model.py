"""A fitted model, as the plain data that its file holds."""

import hashlib
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from mfcgpe_dist.data.examples import Examples, Label, Origin
from mfcgpe_dist.data.windowing import WindowSettings
from mfcgpe_dist.gp.trees import Node, formula, from_tokens, parse
from mfcgpe_dist.settings import MAX_NODES, SearchSettings, Share
from mfcgpe_dist.views.view import Role, View

Index = Annotated[int, Meta(ge=0, le=2**31)]
# In prefix order: a primitive's name, a position in the view's columns, or a constant.
Tree = Annotated[list[str | Index | float], Meta(min_length=1, max_length=MAX_NODES)]


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Scaling(Record, frozen=True):
    """A feature's coordinate is (value - offset) * gain. A gain of 0 leaves it out."""

    offset: np.ndarray
    gain: np.ndarray
    weight: Annotated[float, Meta(ge=0)] = 0.0  # in the vote, of the KNN on these coordinates


class SpeedTrend(Record, frozen=True):
    """How each feature moves with the log of the shaft speed, within one class on one machine."""

    slopes: np.ndarray
    centre: float
    reach: Annotated[float, Meta(ge=0)]  # how far from the centre it is followed


class FittedView(Record, frozen=True):
    name: str
    columns: Annotated[list[Index], Meta(min_length=1)]
    tree: Tree  # the best
    other_trees: list[Tree]  # that vote beside it
    fitness: float  # the best tree's
    evolved: Scaling  # of all the trees' formulas, one tree after another
    plain: Scaling
    # For each class, the squared distance in plain features up to which a window is familiar.
    limits: np.ndarray
    role: Role = Role()
    channel: str | None = None

    @property
    def trees(self) -> list[Tree]:
        return [self.tree, *self.other_trees]

    def codes(self, rank: int = 0) -> list[int]:
        return from_tokens(self.trees[rank], len(self.columns))

    def forest(self) -> list[int]:
        """All the trees' codes, end to end. They run as one program."""
        return [code for rank in range(len(self.trees)) for code in self.codes(rank)]

    def root(self, rank: int = 0) -> Node:
        return parse(self.codes(rank))


class Curve(Record, frozen=True):
    """One island's convergence. `arrivals` are the generations that began with immigrants."""

    view: str
    island: Index
    generations: list[Index]
    best: list[float | None]
    mean: list[float | None]
    arrivals: list[Index]


class Model(Record, frozen=True):
    settings: SearchSettings
    frame: WindowSettings | None  # None for a model of any table
    features: list[str]
    labels: Annotated[list[Label], Meta(min_length=2)]
    healthy: Index | None  # a position in `labels`
    views: Annotated[list[FittedView], Meta(min_length=1)]
    trend: SpeedTrend
    signs: list[Index]  # the columns of each channel's chances of the faults' signs
    signatures: np.ndarray  # by class, how often it shows each sign, and none
    levels: list[Index]  # the column of each channel's level
    table: np.ndarray  # the training windows' features, sorted by class
    copies: np.ndarray | None  # those of their altered copies, as (row, copy, feature)
    classes: list[Index]  # each row's position in `labels`
    groups: dict[str, list[str]]  # as in `Examples`
    origins: list[Origin]  # one a row, or none
    folds: str  # what the search held out, in words
    new_machine_accuracy: Share | None  # of the plain features, where machines could be held out
    curves: list[Curve]
    evaluations: Annotated[int, Meta(ge=0)]
    versions: dict[str, str]

    @property
    def fingerprint(self) -> str:
        """A hash of the trees."""
        trees = [(view.name, view.columns, *view.trees) for view in self.views]
        return hashlib.sha256(msgspec.json.encode(trees)).hexdigest()[:16]

    @property
    def healthy_label(self) -> Label | None:
        return None if self.healthy is None else self.labels[self.healthy]

    def formulas(self) -> dict[str, list[str]]:
        """The constructed features of each view's best tree."""
        return {view.name: self.formulas_of(view) for view in self.views}

    def formulas_of(self, view: FittedView, rank: int = 0) -> list[str]:
        return [formula(node, self.names_in(view)) for node in view.root(rank).features()]

    def names_in(self, view: FittedView) -> list[str]:
        return [self.features[column] for column in view.columns]

    def examples(self) -> Examples:
        """The examples that it was fitted on."""
        views = [
            View(view.name, role=view.role, channel=view.channel, columns=tuple(view.columns))
            for view in self.views
        ]
        return Examples(
            self.table,
            np.array(self.labels)[self.classes],
            self.features,
            views,
            self.frame,
            self.origins,
            self.copies,
            {kind: np.array(names) for kind, names in self.groups.items()},
            self.healthy_label,
        )
