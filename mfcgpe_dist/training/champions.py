"""From a finished search to one tree a view."""

from deap import base, gp, tools

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.fitness.objective import WORST, Objective
from mfcgpe_dist.gp.breeding import Trees, ranking
from mfcgpe_dist.gp.formulas import Node, parse, without_feature
from mfcgpe_dist.gp.grammar import Grammar
from mfcgpe_dist.islands.island import Island
from mfcgpe_dist.islands.problem import Problem


class _FitterThenSmaller(base.Fitness):
    weights = (1.0, -1.0)


def champion(
    problem: Problem, view: int, grammar: Grammar, islands: list[Island]
) -> tuple[list[int], float]:
    """The best tree of a view's islands, less the features that add nothing, and its fitness."""
    entrants = [_best_of(island, grammar) for island in islands if island.view == view]
    (best,) = tools.selBest(entrants, 1)
    fitness = best.fitness.values[0]
    if fitness == WORST:
        raise InputError(
            f"No tree of the view {problem.views[view].name!r} has a finite fitness. Check that "
            "its features vary, and that a fitness function of your own returns a number."
        )
    root = parse(best.codes)
    while len(root.features()) > 1:
        smaller, its_fitness = drop_weakest(problem, problem.views[view].objective, root)
        if its_fitness < fitness:
            break
        root, fitness = smaller, its_fitness
    return root.codes(), fitness


def drop_weakest(problem: Problem, objective: Objective, root: Node) -> tuple[Node, float]:
    """The fittest of the trees that lack one constructed feature, and its fitness."""
    candidates = [without_feature(root, index) for index in range(len(root.features()))]
    trees = Trees.of([candidate.codes() for candidate in candidates])
    fitness = problem.fitness(objective.score(trees), trees.lengths)
    best = ranking(trees.lengths, fitness)[0]
    return candidates[best], float(fitness[best])


def _best_of(island: Island, grammar: Grammar) -> gp.PrimitiveTree:
    row = island.ranking()[0]
    codes = island.trees.tree(row).tolist()
    tree = grammar.tree(codes)
    tree.codes = codes
    tree.fitness = _FitterThenSmaller((float(island.fitness[row]), len(tree)))
    return tree
