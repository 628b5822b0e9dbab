"""Fitting a model to labelled examples."""

from dataclasses import dataclass

import msgspec
import numpy as np

from mfcgpe_dist.data.augmentation import jittered
from mfcgpe_dist.data.examples import Examples
from mfcgpe_dist.distributed.search import run_search
from mfcgpe_dist.fitness.custom import CustomFitness, FitnessFunction
from mfcgpe_dist.fitness.grouped import GroupedKnnFitness
from mfcgpe_dist.fitness.objective import WORST, Objective
from mfcgpe_dist.fitness.paper import PaperFitness
from mfcgpe_dist.gp.grammar import Grammar
from mfcgpe_dist.gp.own_primitives import NO_PRIMITIVES, OwnPrimitives
from mfcgpe_dist.model.building import Training, assemble, prepare
from mfcgpe_dist.model.model import Curve, Model
from mfcgpe_dist.model.samples import Samples
from mfcgpe_dist.presets import refuse_idle
from mfcgpe_dist.search.best_trees import best_tree
from mfcgpe_dist.search.individuals import InitialTrees, extended
from mfcgpe_dist.search.island import Island
from mfcgpe_dist.search.problem import Problem, ViewProblem
from mfcgpe_dist.search.search import Callback, SearchResult
from mfcgpe_dist.settings import Execution, SearchSettings
from mfcgpe_dist.views.view import View

_FEW_ROWS = 160  # up to which each is jittered twice
_CURVE_POINTS = 200


@dataclass(frozen=True)
class Fit:
    model: Model
    search: SearchResult
    scored_rows: int  # how many of the examples the search's fitness saw


def fit(
    examples: Examples,
    settings: SearchSettings,
    execution: Execution,
    callback: Callback | None = None,
    fitness: FitnessFunction | None = None,
    initial: Model | None = None,
    *,
    initial_trees: InitialTrees | None = None,
    own: OwnPrimitives = NO_PRIMITIVES,
) -> Fit:
    """`initial` holds a model whose trees the search starts from, in the views that they fit.

    A model with primitives of the user's own is read within `own.in_use()`.
    """
    if fitness and settings.vote == "majority":
        refuse_idle(settings, dict.fromkeys(("objective", "folds"), "the fitness is your own"))
    if fitness and not settings.voters:  # or an experiment on the fitness would not measure it
        settings = msgspec.structs.replace(settings, voters="trees")
    training = prepare(examples, settings)
    problem = build_problem(training, fitness, initial)
    if own.members or initial_trees is not None:
        problem = extended(problem, own, {} if initial_trees is None else initial_trees)
    search = run_search(problem, execution, callback)
    curves = _convergence_curves(search.history, [view.name for view in problem.views])
    with own.in_use():
        trees = [_voting_trees(problem, view, search.islands) for view in range(len(problem.views))]
        model = assemble(training, trees, curves, search.evaluations)
    return Fit(model, search, len(training.classes if fitness else training.folds.rows))


def build_problem(
    training: Training, fitness: FitnessFunction | None = None, initial: Model | None = None
) -> Problem:
    views = (
        ViewProblem(
            view.name,
            Grammar(len(view.columns), training.settings).rules(),
            _objective(training, samples, fitness),
            _earlier_trees(initial, view, training.settings) if initial else (),
        )
        for view, samples in zip(training.views, training.samples, strict=True)
    )
    return Problem(tuple(views), training.settings)


def _earlier_trees(
    model: Model, view: View, settings: SearchSettings
) -> tuple[tuple[int, ...], ...]:
    """Those of the view of that name, if its inputs are still where they were."""
    for earlier in model.views:
        kept = list(view.columns[: len(earlier.columns)]) == earlier.columns
        if earlier.name == view.name and kept:
            trees = [tuple(earlier.codes(rank)) for rank in range(len(earlier.trees))]
            return tuple(t for t in trees[: settings.islands] if len(t) <= settings.max_nodes)
    return ()


def _objective(training: Training, samples: Samples, fitness: FitnessFunction | None) -> Objective:
    if fitness:
        return CustomFitness(fitness, samples.values[:, 0], training.labels[samples.classes])
    folds, settings = training.folds, training.settings
    has_view = np.isin(folds.rows, samples.rows)
    rows = np.searchsorted(samples.rows, folds.rows[has_view])
    table, classes = samples.values[rows, folds.versions[has_view]], samples.classes[rows]
    own = folds.folds[has_view]
    if settings.objective == "paper":
        return PaperFitness(table, classes, own, settings.neighbours)
    if folds.kind and settings.augmentation != "none" and training.examples.frame:
        twice = np.tile(np.arange(len(table)), 2 if len(table) <= _FEW_ROWS else 1)
        classes, own = classes[twice], own[twice]
        table = jittered(table[twice], classes, np.random.default_rng(settings.seed))
    return GroupedKnnFitness(table, classes, own)


def _voting_trees(
    problem: Problem, view: int, islands: list[Island]
) -> tuple[list[list[int]], float]:
    """The best trees of the view's best islands, each once and the best first, and its fitness."""
    own = [island for island in islands if island.view == view]
    if problem.settings.trees_per_view == 1:
        found = [best_tree(problem, view, own)]
    else:
        own.sort(key=lambda island: -island.fitness.max())
        finite = [island for island in own if island.fitness.max() > WORST] or own
        found = [
            best_tree(problem, view, [each]) for each in finite[: problem.settings.trees_per_view]
        ]
        found.sort(key=lambda entrant: -entrant[1])
    return list(map(list, dict.fromkeys(tuple(tree) for tree, _ in found))), found[0][1]


def _convergence_curves(history: np.ndarray, views: list[str]) -> list[Curve]:
    """Each island's fitness over the generations, thinned. Times are left out: they vary."""
    history = history[np.lexsort((history["generation"], history["island"], history["view"]))]
    curves = []
    starts = np.flatnonzero(history["generation"] == history["generation"][0])
    for records in np.split(history, starts[1:]):
        count = min(len(records), _CURVE_POINTS)
        kept = records[np.linspace(0, len(records) - 1, count).astype(int)]
        arrivals = records["generation"][records["immigrants"] > 0]
        curves.append(
            Curve(
                view=views[records["view"][0]],
                island=int(records["island"][0]),
                generations=kept["generation"].tolist(),
                best=_rounded(kept["best_fitness"]),
                mean=_rounded(kept["mean_fitness"]),
                arrivals=arrivals[:: max(1, len(arrivals) // _CURVE_POINTS)].tolist(),
            )
        )
    return curves


def _rounded(values: np.ndarray) -> list[float | None]:
    return [value if value > -np.inf else None for value in values.round(6).tolist()]
