"""The paper's method in plain DEAP, scikit-learn and scipy: a speed baseline, and a test oracle."""

import operator
import random
from functools import partial

import numpy as np
from deap import algorithms, base, gp, tools
from scipy.spatial.distance import cdist
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from mfcgpe_dist.data.folds import stratified_folds
from mfcgpe_dist.gp.breeding import first_generation
from mfcgpe_dist.gp.grammar import Feature, Grammar
from mfcgpe_dist.gp.rng import rng_for
from mfcgpe_dist.presets import search_settings

FUNCTIONS = {
    "FC2": lambda a, b: [a, b],
    "FCm": lambda vector, a: [*vector, a],
    "FCmv": operator.add,
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": lambda a, b: np.where(b == 0, 0.0, a / b),
    "min": np.minimum,
    "max": np.maximum,
    "sqrt": lambda a: np.sqrt(np.abs(a)),
    "log": lambda a: np.where(a == 0, 0.0, np.log(np.abs(a))),
    "abs": np.abs,
}


class Fitness(base.Fitness):
    weights = (1.0,)


def deap_features(grammar: Grammar, tree: gp.PrimitiveTree, table: np.ndarray) -> np.ndarray:
    grammar.primitives.context.update(FUNCTIONS)
    with np.errstate(all="ignore"):
        return np.column_stack(gp.compile(tree, grammar.primitives)(*table.T))


def unit_scaled(features: np.ndarray) -> np.ndarray:
    low, high = features.min(axis=0), features.max(axis=0)
    varying = high - low > 1e-12 * np.maximum(abs(low), abs(high))
    return (features - low)[:, varying] / (high - low)[varying]


def separation(points: np.ndarray, classes: np.ndarray) -> float:
    distances = cdist(points, points)
    same = classes[:, None] == classes
    between = distances.min(axis=1, where=~same, initial=np.inf).mean()
    within = distances.max(axis=1, where=same, initial=0).mean()
    return 1 / (1 + np.exp(-5 * (between - within) / np.sqrt(max(points.shape[1], 1))))


def sklearn_accuracy(points: np.ndarray, classes: np.ndarray, folds: np.ndarray, k: int) -> float:
    splits = PredefinedSplit(folds)
    return cross_val_score(KNeighborsClassifier(k), points, classes, cv=splits).mean()


def plain_search(table: np.ndarray, classes: np.ndarray, generations: int) -> int:
    """Evolve one view with DEAP's own operators. Returns the number of trees scored."""
    settings = search_settings("paper")
    grammar = Grammar(table.shape[1], settings)
    folds = stratified_folds(classes, settings.folds, 0)

    def score(tree: gp.PrimitiveTree) -> tuple[float]:
        features = deap_features(grammar, tree, table)
        if not np.isfinite(features).all() or not (points := unit_scaled(features)).size:
            return (0.0,)
        return ((sklearn_accuracy(points, classes, folds, 1) + separation(points, classes)) / 2,)

    def subtree(pset: gp.PrimitiveSetTyped, type_: type) -> list:
        # DEAP's generator cannot end a vector, which has no terminal.
        pair = [] if type_ is Feature else [pset.mapping["FC2"], *subtree(pset, Feature)]
        return pair + gp.genGrow(pset, 0, 2, Feature)

    random.seed(0)
    limit = gp.staticLimit(operator.attrgetter("height"), settings.max_depth)
    toolbox = base.Toolbox()
    toolbox.register("evaluate", score)
    toolbox.register("select", tools.selTournament, tournsize=settings.tournament)
    toolbox.register("mate", limit(gp.cxOnePoint))
    toolbox.register("mutate", partial(gp.mutUniform, expr=subtree, pset=grammar.primitives))
    toolbox.decorate("mutate", limit)
    first = first_generation(settings.population, grammar.rules(), rng_for(0))
    population = [grammar.tree(first.tree(row)) for row in range(settings.population)]
    for tree in population:
        tree.fitness = Fitness()
    rates = (settings.crossover, settings.mutation)
    _, log = algorithms.eaSimple(population, toolbox, *rates, generations, verbose=False)
    return sum(log.select("nevals"))
