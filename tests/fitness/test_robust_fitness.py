import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.preprocessing import StandardScaler

from mfcgpe_dist.fitness.objective import WORST
from mfcgpe_dist.fitness.robust import RobustFitness
from mfcgpe_dist.gp.breeding import Trees, first_generation
from mfcgpe_dist.gp.chance import generator_for
from mfcgpe_dist.gp.grammar import Grammar
from mfcgpe_dist.gp.operators import FC2, FIRST_INPUT, MUL, SUB
from mfcgpe_dist.gp.running import construct
from mfcgpe_dist.settings import search_settings

X0, X1, X2 = range(FIRST_INPUT, FIRST_INPUT + 3)


def windows_with_copies(classes, features=3):
    rng = np.random.default_rng(0)
    means = rng.normal(size=(classes.max() + 1, 1, features))
    return means[classes] + 0.5 * rng.normal(size=(len(classes), 5, features))


def test_scores_follow_the_formula():
    classes = np.arange(12) % 3
    table = windows_with_copies(classes, 6)
    trees = first_generation(60, Grammar(6, search_settings("robust")).rules(), generator_for(1))
    labels = np.repeat(classes, 5)
    for row, score in enumerate(RobustFitness(table, classes).score(trees)):
        points = StandardScaler().fit_transform(construct(trees.tree(row), table.reshape(-1, 6)))
        means = [points[labels == label].mean(axis=0) for label in range(3)]
        weights = (1 + cdist(points, means, "sqeuclidean")) ** -2.0
        shares = weights[np.arange(len(labels)), labels] / weights.sum(axis=1)
        assert score == pytest.approx(np.sqrt(shares).mean(), abs=1e-5)


def test_a_formula_that_cancels_the_alteration_beats_its_inputs():
    classes = np.arange(10) % 2
    gain = np.random.default_rng(0).normal(0, 3, (10, 5))
    gain[:, 0] = 0
    table = np.stack([gain + classes[:, None], gain], axis=2)
    trees = Trees.of([[FC2, X0, X1], [FC2, SUB, X0, X1, X1]])
    inputs, difference = RobustFitness(table, classes).score(trees)
    assert difference > inputs + 0.15


def test_repeating_one_class_changes_no_score():
    classes = np.arange(6) % 2
    table = windows_with_copies(classes)
    lopsided = np.r_[np.arange(6), np.tile(np.flatnonzero(classes == 0), 9)]
    trees = Trees.of([[FC2, X0, MUL, X1, X2]])
    balanced = RobustFitness(table, classes).score(trees)
    assert RobustFitness(table[lopsided], classes[lopsided]).score(trees) == pytest.approx(balanced)


def test_an_overflowing_tree_is_the_worst():
    classes = np.arange(6) % 2
    fitness = RobustFitness(windows_with_copies(classes) * 1e100, classes)
    plain, overflowing = fitness.score(Trees.of([[FC2, X0, X1], [FC2, X0, MUL, X1, X2]]))
    assert plain > 0.5
    assert overflowing == WORST
