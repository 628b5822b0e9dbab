"""Small searches, and a way to tell two outcomes apart."""

import hashlib

import numpy as np

from mfcgpe_dist.data.folds import stratified_folds
from mfcgpe_dist.distributed.search import run_search
from mfcgpe_dist.fitness.paper import PaperFitness
from mfcgpe_dist.gp.grammar import Grammar
from mfcgpe_dist.presets import search_settings
from mfcgpe_dist.search.problem import Problem, ViewProblem
from mfcgpe_dist.settings import Execution


def small_problem(rows=40, data_seed=0, inputs=(4, 7), **changes):
    generator = np.random.default_rng(data_seed)
    classes = np.arange(rows) % 4
    folds = stratified_folds(classes, 5, 0)
    defaults = {"population": 20, "generations": 12, "islands": 3, "migration_interval": 4}
    settings = search_settings("paper", **defaults | changes)
    views = []
    for count in inputs:
        table = generator.normal(size=(4, count))[classes] + generator.normal(size=(rows, count))
        rules = Grammar(count, settings).rules()
        views.append(ViewProblem(f"of {count}", rules, PaperFitness(table, classes, folds, 1)))
    return Problem(tuple(views), settings)


def trees_of(island):
    return [tuple(island.trees.tree(row).tolist()) for row in range(len(island.fitness))]


def outcome(result):
    """A hash of every final tree and of the whole history: stricter than a model's fingerprint."""
    fields = ["view", "island", "generation", "mean_fitness", "diversity", "immigrants"]
    islands = [(trees_of(island), island.fitness.tolist()) for island in result.islands]
    return hashlib.sha256(repr((islands, result.history[fields].tolist())).encode()).hexdigest()


def run_locally(problem, checkpoint=None, callback=None):
    return run_search(problem, Execution("local", checkpoint=checkpoint), callback)
