"""Training examples as a search and a vote see them, and the model that their trees complete."""

import platform
from dataclasses import dataclass, replace
from importlib.metadata import version

import numpy as np

from mfcgpe_dist import __version__
from mfcgpe_dist.compiled import Ints
from mfcgpe_dist.data.examples import Examples, check_classes
from mfcgpe_dist.data.folds import WITHIN_A_MACHINE, Folds, grouped_folds, stratified_folds
from mfcgpe_dist.errors import InputError
from mfcgpe_dist.gp.primitives import MAX_INPUTS
from mfcgpe_dist.model.calibration import (
    EvolvedView,
    for_separate_rows,
    scale_view,
    weigh_views,
    with_weights,
)
from mfcgpe_dist.model.model import Curve, FittedView, Model, SpeedTrend
from mfcgpe_dist.model.samples import (
    Samples,
    all_samples,
    cells_of,
    no_trend,
    speed_trend,
    usable_columns,
    view_samples,
)
from mfcgpe_dist.model.signatures import signatures
from mfcgpe_dist.model.weighted_vote import SIGNS
from mfcgpe_dist.settings import SearchSettings
from mfcgpe_dist.views.view import Role, View


@dataclass(frozen=True)
class Training:
    examples: Examples  # sorted by class
    settings: SearchSettings
    labels: np.ndarray
    classes: Ints
    trend: SpeedTrend
    folds: Folds
    views: list[View]  # those that every class has, with the columns that every class has
    samples: list[Samples]  # of each view


def prepare(examples: Examples, settings: SearchSettings) -> Training:
    check_classes(examples.labels)
    if len(examples.features) > MAX_INPUTS:
        raise InputError(f"A table may have at most {MAX_INPUTS:,} columns.")
    examples = examples.take(np.argsort(examples.labels, kind="stable"))
    labels, classes = np.unique(examples.labels, return_inverse=True)
    width, rows = len(examples.features), np.arange(len(classes))
    trend = speed_trend(examples, classes) if settings.vote == "weighted" else no_trend(width)
    if settings.objective == "grouped":
        folds = grouped_folds(examples, classes, settings.folds, settings.seed)
    else:
        folds = Folds(rows, 0 * rows, stratified_folds(classes, settings.folds, settings.seed))
    views = []
    for view in examples.views:
        # With whole speeds held out, the speed cannot stand in for the class.
        speed = (width - 1,) * (view.role.duty == "speed" and folds.kind == "speed")
        wanted = view.columns + (speed if width - 1 not in view.columns else ())
        if columns := usable_columns(examples.table, classes, wanted):
            views.append(replace(view, columns=tuple(columns)))
    if not views:
        raise InputError("No view can be computed. Give the shaft speed and the fault orders.")
    values = all_samples(examples, trend)
    samples = [view_samples(values, classes, view.columns) for view in views]
    return Training(examples, settings, labels, classes, trend, folds, views, samples)


def assemble(
    training: Training,
    trees: list[tuple[list[list[int]], float]],
    curves: list[Curve],
    evaluations: int,
) -> Model:
    """`trees` holds each view's trees, the best first, and that one's fitness."""
    examples, settings, labels = training.examples, training.settings, training.labels.tolist()
    cells = cells_of(training.classes, examples.machines)
    weighted = settings.vote == "weighted"
    evolved = [
        EvolvedView(view, samples, *found)
        for view, samples, found in zip(training.views, training.samples, trees, strict=True)
    ]
    views = [scale_view(each, cells, weighted, bool(training.folds.kind)) for each in evolved]
    across = None
    if weighted:
        views, across = _weighed(views, training)
    voters = settings.voters or ("both" if weighted else "trees")
    views = [
        with_weights(
            view, view.plain.weight * (voters != "trees"), view.evolved.weight * (voters != "plain")
        )
        for view in views
    ]
    healthy = labels.index(examples.healthy) if examples.healthy in labels else None
    signs = _columns_for(training, "signs", slice(SIGNS)) if voters != "trees" else []
    return Model(
        settings=settings,
        frame=examples.frame,
        features=examples.features,
        labels=labels,
        healthy=healthy,
        views=views,
        trend=training.trend,
        signs=signs,
        signatures=signatures(examples.table, signs, training.classes, cells, labels, healthy),
        levels=_columns_for(training, "spectrum", slice(-1, None)),
        table=examples.table,
        copies=examples.copies,
        classes=training.classes.tolist(),
        groups={kind: names.tolist() for kind, names in examples.groups.items()},
        origins=examples.origins,
        folds=training.folds.describe(labels),
        new_machine_accuracy=across,
        curves=curves,
        evaluations=evaluations,
        versions={
            "mfcgpe-dist": __version__,
            "python": platform.python_version(),
            **{name: version(name) for name in ("numpy", "numba", "deap")},
        },
    )


def _weighed(views: list[FittedView], training: Training) -> tuple[list[FittedView], float | None]:
    """With their accuracy on held-out machines, where there are any.

    The weights suit a trained machine, on which most verdicts are asked for.
    """
    examples, classes, settings = training.examples, training.classes, training.settings
    weighed, accuracy = weigh_views(views, training.samples, classes, training.folds)
    of_windows = examples.frame or any(view.role != Role() for view in views)
    if not (of_windows or training.folds.kind):
        return for_separate_rows(weighed, classes), None
    if training.folds.kind not in ("machine", "group") or len(set(examples.machines)) < 2:
        return weighed, None
    within = grouped_folds(examples, classes, settings.folds, settings.seed, WITHIN_A_MACHINE)
    if within.kind:
        weighed, _ = weigh_views(views, training.samples, classes, within)
    return weighed, accuracy


def _columns_for(training: Training, duty: str, part: slice) -> list[int]:
    """The same part of each channel's columns, in the view that has this duty, if it votes."""
    voting = {view.name for view in training.views}
    for view in training.examples.views:
        if view.role.duty == duty and view.name in voting and view.features:
            return np.reshape(view.columns, (-1, len(view.features)))[:, part].ravel().tolist()
    return []
