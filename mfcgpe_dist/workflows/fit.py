"""Fitting a model to labelled examples."""

import platform
from dataclasses import dataclass

import deap
import numba
import numpy as np

from mfcgpe_dist import __version__
from mfcgpe_dist.compiled import Ints
from mfcgpe_dist.data.examples import Examples, check_classes
from mfcgpe_dist.distributed.search import run_search
from mfcgpe_dist.errors import InputError
from mfcgpe_dist.fitness.custom import CustomFitness, FitnessFunction
from mfcgpe_dist.fitness.folds import stratified_folds
from mfcgpe_dist.fitness.objective import Objective
from mfcgpe_dist.fitness.paper import PaperFitness
from mfcgpe_dist.fitness.robust import RobustFitness
from mfcgpe_dist.gp.grammar import Grammar
from mfcgpe_dist.gp.primitives import MAX_INPUTS
from mfcgpe_dist.model.calibration import calibrate
from mfcgpe_dist.model.exemplars import view_samples
from mfcgpe_dist.model.model import Model
from mfcgpe_dist.model.roles import role_of
from mfcgpe_dist.search.best_trees import best_tree
from mfcgpe_dist.search.problem import Problem, ViewProblem
from mfcgpe_dist.search.search import Callback, SearchResult
from mfcgpe_dist.settings import Execution, SearchSettings
from mfcgpe_dist.workflows.curves import convergence_curves

_VERSIONS = {
    "mfcgpe-dist": __version__,
    "python": platform.python_version(),
    "numpy": np.__version__,
    "numba": numba.__version__,
    "deap": deap.__revision__,
}


@dataclass(frozen=True)
class Fit:
    model: Model
    search: SearchResult


def fit(
    examples: Examples,
    settings: SearchSettings,
    execution: Execution,
    callback: Callback | None = None,
    fitness: FitnessFunction | None = None,
) -> Fit:
    examples = examples.take(np.argsort(examples.labels, kind="stable"))
    labels, classes = np.unique(examples.labels, return_inverse=True)
    problem = pose(examples, settings, fitness)
    search = run_search(problem, execution, callback)
    views = []
    for number, view in enumerate(problem.views):
        columns = examples.views[view.name]
        tree, score = best_tree(problem, number, search.islands)
        role = role_of(columns, settings.preset, examples.frame)
        samples = view_samples(examples.table, examples.copies, classes, columns)
        views.append(calibrate(view.name, columns, tree, score, role, *samples))
    model = Model(
        settings=settings,
        frame=examples.frame,
        features=examples.features,
        labels=labels.tolist(),
        views=views,
        table=examples.table,
        copies=examples.copies,
        classes=classes.tolist(),
        origins=examples.origins,
        curves=convergence_curves(search.history, [view.name for view in views]),
        evaluations=search.evaluations,
        versions=_VERSIONS,
    )
    return Fit(model, search)


def pose(
    examples: Examples, settings: SearchSettings, fitness: FitnessFunction | None = None
) -> Problem:
    """The search for each view that two examples of every class have."""
    check_classes(examples.labels)
    if len(examples.features) > MAX_INPUTS:
        raise InputError(f"A table may have at most {MAX_INPUTS:,} columns.")
    labels, classes = np.unique(examples.labels, return_inverse=True)
    views = []
    for name, columns in examples.views.items():
        samples, known = view_samples(examples.table, examples.copies, classes, columns)
        if np.bincount(known, minlength=len(labels)).min() < 2:
            continue
        objective = (
            CustomFitness(fitness, samples[:, 0], labels[known])
            if fitness
            else _objective(samples, known, settings)
        )
        views.append(ViewProblem(name, Grammar(len(columns), settings).rules(), objective))
    if not views:
        raise InputError("No view can be computed. Give the shaft speed and the fault orders.")
    return Problem(tuple(views), settings)


def _objective(samples: np.ndarray, classes: Ints, settings: SearchSettings) -> Objective:
    if settings.preset == "robust":
        return RobustFitness(samples, classes)
    folds = stratified_folds(classes, settings.folds, settings.seed)
    return PaperFitness(samples[:, 0], classes, folds, settings.neighbours)
