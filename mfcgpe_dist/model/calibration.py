"""A view's scalings and limits, and the weights of all views, from training windows alone."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from mfcgpe_dist.compiled import Floats, Ints
from mfcgpe_dist.data.folds import Folds
from mfcgpe_dist.gp.trees import to_tokens
from mfcgpe_dist.model.model import FittedView, Scaling
from mfcgpe_dist.model.reference import exemplars, limits_of, squared_distances
from mfcgpe_dist.model.samples import Samples
from mfcgpe_dist.model.scaling import by_spread, scaled, unit_range
from mfcgpe_dist.model.weighted_vote import weigh
from mfcgpe_dist.views.view import Exemplars, View

# Shares of the variance between classes that count as variance within them. A tree was chosen for
# its tight classes, so it needs the larger allowance.
_PLAIN_ALLOWANCE = 0.01
_TREE_ALLOWANCE = 0.25
_EMPHASIS = 0.5  # on the features that part the classes best, where held-out groups back that up
_SHARPNESS = 5.0  # from a role's weight to log odds
_DOUBT = 1.0  # how far the folds may move the log of a weight, as a standard deviation
# The trees' weight, as a multiple of that of the plain features. It rises, up to 1, with the share
# of held-out windows that those get wrong: with no errors to mend, trees can only overfit.
_TREES_BRED_ON_GROUPS = 0.2
_TREES_BY_ERROR = 2.0
_TREES_BRED_ON_STAND_INS = 0.1
# A plain table's rows are separate examples, unlike a recording's windows. From so many in each
# class, its trees count as much as its columns.
_ENOUGH_ROWS = 20


@dataclass(frozen=True)
class EvolvedView:
    view: View
    samples: Samples
    trees: list[list[int]]  # the best first
    fitness: float


def scale_view(evolved: EvolvedView, cells: Ints, weighted: bool, held_out: bool) -> FittedView:
    """`cells` numbers each training row's class and machine. Every KNN gets a weight of 1."""
    view, samples = evolved.view, evolved.samples
    own, windows = cells[samples.rows], samples.values[:, 0]
    plain = by_spread(windows, own, _PLAIN_ALLOWANCE, view.role.one_unit, _EMPHASIS * held_out)
    points = scaled(samples.values[:, :1], *plain)
    kind: Exemplars = "smoothed" if weighted and view.role.exemplars == "smoothed" else "windows"
    limits = limits_of(points[:, 0], exemplars(points, own, kind)[0], samples.classes, own)
    values = samples.constructed([code for tree in evolved.trees for code in tree]).values
    if weighted:
        versions = values[:, :1] if held_out else values
        rows = versions.reshape(-1, values.shape[2]), np.repeat(own, versions.shape[1])
        trees = by_spread(*rows, _TREE_ALLOWANCE)
    else:
        trees = unit_range(values[:, 0])
    return FittedView(
        view.name,
        list(view.columns),
        to_tokens(evolved.trees[0]),
        list(map(to_tokens, evolved.trees[1:])),
        evolved.fitness,
        Scaling(*trees, 1.0),
        Scaling(*plain, 1.0),
        limits,
        view.role,
        view.channel,
    )


def weigh_views(
    views: list[FittedView], samples: list[Samples], classes: Ints, folds: Folds
) -> tuple[list[FittedView], float | None]:
    """The views with their weights, and the accuracy of their plain features on held-out groups.

    Trees were bred on those groups, so their weights follow from their fitness instead.
    """
    plain, accuracy = _SHARPNESS * np.array([view.role.weight for view in views]), None
    if folds.grouped is not None:
        evidence = np.array(list(map(_held_out_evidence, views, samples, [folds] * len(views))))
        truth = classes[folds.rows]
        tested = folds.grouped[truth]
        plain, accuracy = _likeliest_weights(evidence[:, tested], truth[tested], plain)
    fitness = np.array([view.fitness for view in views])
    skill = np.maximum(fitness - (classes.max() + 1) ** -0.5, 1e-3) ** 4
    share = _TREES_BRED_ON_STAND_INS
    if accuracy is not None:
        share = min(1.0, _TREES_BRED_ON_GROUPS + _TREES_BY_ERROR * (1 - accuracy))
    evolved = share * plain.sum() * skill / skill.sum()
    return list(map(with_weights, views, plain.tolist(), evolved.tolist())), accuracy


def for_separate_rows(views: list[FittedView], classes: Ints) -> list[FittedView]:
    """The same total weight, with more of it on the trees the more rows they were bred on."""
    share = min(1.0, np.bincount(classes).min() / _ENOUGH_ROWS)
    plain, trees = np.sum([(view.plain.weight, view.evolved.weight) for view in views], axis=0)
    unit = (plain + trees) / (1 + share)
    return [
        with_weights(
            view,
            float(view.plain.weight / plain * unit),
            float(view.evolved.weight / trees * unit * share),
        )
        for view in views
    ]


def with_weights(view: FittedView, plain: float, evolved: float) -> FittedView:
    return replace(
        view, plain=replace(view.plain, weight=plain), evolved=replace(view.evolved, weight=evolved)
    )


def _held_out_evidence(view: FittedView, samples: Samples, folds: Folds) -> np.ndarray:
    """By row of the folds and class, with neighbours from other folds alone."""
    labels = len(view.limits)
    evidence, has_view = np.zeros((len(folds.rows), labels)), np.isin(folds.rows, samples.rows)
    rows, own = np.searchsorted(samples.rows, folds.rows[has_view]), folds.folds[has_view]
    points = scaled(samples.values[rows, 0], view.plain.offset, view.plain.gain)
    distances = np.where(own[:, None] == own, np.inf, squared_distances(points, points))
    nearest = np.full((labels, len(rows)), np.inf)
    np.minimum.at(nearest, samples.classes[rows], distances)
    for row, found in zip(np.flatnonzero(has_view), nearest.T.copy(), strict=True):
        if np.isfinite(found).all():
            weigh(found, np.ones(labels), 1.0, evidence[row])
    return evidence


def _likeliest_weights(evidence: np.ndarray, truth: Ints, usual: Floats) -> tuple[Floats, float]:
    """The weights under which held-out windows get their own class, drawn toward the usual ones.

    Each class counts as a few windows, however many it has, since they are much alike.
    """
    counts = 4.0 / np.bincount(truth)[truth]
    own = evidence[:, np.arange(len(truth)), truth]
    logs = np.zeros(len(usual))
    for step in np.geomspace(0.3, 0.003, 150):
        weights = usual * np.exp(logs)
        totals = np.einsum("v,vic->ic", weights, evidence)
        shares = np.exp(totals - totals.max(axis=1, keepdims=True))
        expected = (evidence * (shares / shares.sum(axis=1, keepdims=True))).sum(axis=2)
        slope = weights * ((own - expected) * counts).sum(axis=1) - logs / _DOUBT**2
        logs += step * np.tanh(slope)
    return weights.round(4), float(np.average(totals.argmax(axis=1) == truth, weights=counts))
