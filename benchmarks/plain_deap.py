"""A search as one would write it with plain DEAP and scikit-learn: the speed baseline."""

import operator
import random
from functools import partial

import numpy as np
import side_by_side  # noqa: F401 (finds tests/)
from deap import algorithms, base, gp, tools

from mfcgpe_dist.gp.breeding import first_generation
from mfcgpe_dist.gp.grammar import Feature, Grammar
from mfcgpe_dist.gp.rng import rng_for
from mfcgpe_dist.settings import SearchSettings
from tests.plain_fitness import deap_features, separation, sklearn_accuracy, unit_scaled


class Fitness(base.Fitness):
    weights = (1.0,)


def plain_search(
    table: np.ndarray,
    classes: np.ndarray,
    folds: np.ndarray,
    settings: SearchSettings,
    generations: int,
) -> int:
    """Evolve one population with DEAP's own operators. Returns the number of trees scored."""
    grammar = Grammar(table.shape[1], settings)

    def score(tree: gp.PrimitiveTree) -> tuple[float]:
        features = deap_features(grammar, tree, table)
        if not np.isfinite(features).all() or not (points := unit_scaled(features)).size:
            return (0.0,)
        accuracy = sklearn_accuracy(points, classes, folds, 1)
        if settings.objective == "grouped":
            return (accuracy,)
        return ((accuracy + separation(points, classes)) / 2,)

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
