import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.preprocessing import StandardScaler

from mfcgpe_dist.fitness.objective import WORST
from mfcgpe_dist.fitness.robust import RobustFitness
from mfcgpe_dist.gp.breeding import first_generation
from mfcgpe_dist.gp.grammar import Grammar
from mfcgpe_dist.gp.primitives import ADD, FC2, FCM_FEATURE, FIRST_INPUT, MUL, SUB
from mfcgpe_dist.gp.rng import rng_for
from mfcgpe_dist.gp.running import construct
from mfcgpe_dist.gp.trees import Trees
from mfcgpe_dist.settings import search_settings

X0, X1, X2 = range(FIRST_INPUT, FIRST_INPUT + 3)


def windows_without_copies(classes, features=3):
    rng = np.random.default_rng(0)
    means = rng.normal(size=(classes.max() + 1, 1, features))
    return means[classes] + 0.5 * rng.normal(size=(len(classes), 1, features))


def test_scores_follow_the_formula():
    labels = np.arange(30) % 3
    table = windows_without_copies(labels, 6)
    trees = first_generation(60, Grammar(6, search_settings("robust")).rules(), rng_for(1))
    for row, score in enumerate(RobustFitness(table, labels).score(trees)):
        points = StandardScaler().fit_transform(construct(trees.tree(row), table[:, 0]))
        repeats = np.triu(np.abs(points.T @ points) / len(points) > 1 - 1e-12, 1).any(axis=0)
        points = points[:, ~repeats]
        means = [points[labels == label].mean(axis=0) for label in range(3)]
        weights = (1 + cdist(points, means, "sqeuclidean")) ** -2.0
        shares = weights[np.arange(len(labels)), labels] / weights.sum(axis=1)
        assert score == pytest.approx(np.sqrt(shares).mean(), abs=1e-5)


def test_repeating_a_formula_gains_nothing():
    classes = np.arange(12) % 2
    trees = Trees.of([[FC2, X0, X1], [FCM_FEATURE, FC2, X0, X1, ADD, X0, X0]])
    once, twice = RobustFitness(windows_without_copies(classes), classes).score(trees)
    assert twice == pytest.approx(once)


def test_with_copies_a_sum_of_like_inputs_beats_one_of_them():
    classes = np.arange(20) % 2
    table = np.tile(classes[:, None, None], (1, 5, 3)).astype(float)
    trees = Trees.of([[FC2, X0, X0], [FC2, ADD, X0, ADD, X1, X2, SUB, X0, X0]])
    one, three = RobustFitness(table, classes).score(trees)
    assert three > one + 0.02


def test_repeating_one_class_changes_no_score():
    classes = np.arange(6) % 2
    table = windows_without_copies(classes)
    lopsided = np.r_[np.arange(6), np.tile(np.flatnonzero(classes == 0), 9)]
    trees = Trees.of([[FC2, X0, MUL, X1, X2]])
    balanced = RobustFitness(table, classes).score(trees)
    assert RobustFitness(table[lopsided], classes[lopsided]).score(trees) == pytest.approx(balanced)


def test_an_overflowing_tree_is_the_worst():
    classes = np.arange(6) % 2
    fitness = RobustFitness(windows_without_copies(classes) * 1e100, classes)
    plain, overflowing = fitness.score(Trees.of([[FC2, X0, X1], [FC2, X0, MUL, X1, X2]]))
    assert plain > 0.5
    assert overflowing == WORST
