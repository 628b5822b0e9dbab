import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mfcgpe_dist.data.folds import stratified_folds
from mfcgpe_dist.fitness.cache import ScoreCache
from mfcgpe_dist.fitness.kernels.tiles import SIDE
from mfcgpe_dist.fitness.objective import WORST
from mfcgpe_dist.fitness.paper import PaperFitness
from mfcgpe_dist.gp.primitives import DIV, FC2, FCM_FEATURE, FIRST_INPUT, MUL, SUB
from mfcgpe_dist.gp.trees import Trees
from tests import oracles, plain_fitness

A, B = FIRST_INPUT, FIRST_INPUT + 1


def clusters(sizes, seed):
    generator = np.random.default_rng(seed)
    classes = generator.permutation(np.repeat(np.arange(len(sizes)), sizes))
    table = generator.normal(size=(len(sizes), 6))[classes]
    return table + 0.7 * generator.normal(size=table.shape), classes


def assert_matches(table, classes, k, seed, accuracy, count):
    folds = stratified_folds(classes, 5, seed)
    grammar, trees = oracles.random_trees(count, table.shape[1], seed)
    scores = PaperFitness(table, classes, folds, k).score(trees)
    for row, score in enumerate(scores):
        features = plain_fitness.deap_features(grammar, grammar.tree(trees.tree(row)), table)
        with np.errstate(all="ignore"):
            finite = np.isfinite(np.ptp(features, axis=0)).all()
        if not finite:
            assert score == WORST
            continue
        points = plain_fitness.unit_scaled(features)
        expected = (
            accuracy(points, classes, folds, k) + plain_fitness.separation(points, classes)
        ) / 2
        assert score == pytest.approx(expected, abs=1e-12)
    return scores


@pytest.mark.parametrize("k", [1, 2, 3, 5])
@pytest.mark.parametrize(
    "sizes", [[5] * 10, [4, 90, 17], [3] * 40, [64, 64]], ids=["paper", "unbalanced", "40", "two"]
)
def test_scores_match_deap_sklearn_and_scipy(sizes, k):
    assert_matches(*clusters(sizes, k), k, len(sizes), plain_fitness.sklearn_accuracy, count=12)


@given(
    st.lists(st.integers(2, 14), min_size=2, max_size=5), st.integers(1, 2), st.integers(0, 9999)
)
def test_ties_zero_divisors_and_constant_features(sizes, k, seed):
    table, classes = clusters(sizes, seed)
    table = np.round(table)
    table[:, 0], table[:, 1] = 0.0, 2.0
    assert_matches(table, classes, k, seed, oracles.accuracy_with_ties, count=6)


DISTORTIONS = {
    "none": lambda table: table,
    "ties": np.round,
    "heavy tails": lambda table: np.exp(6 * table),
    "below single precision": lambda table: np.round(table) + 1e-8 * table,
}


@pytest.mark.parametrize("distortion", DISTORTIONS)
@pytest.mark.parametrize(
    "sizes", [[41] * 10, [300, 2, 57], [3] * 90, [150, 151], [850] * 5], ids=len
)
def test_the_sieve_changes_no_score(sizes, distortion, monkeypatch):
    table, classes = clusters(sizes, 3)
    fitness = PaperFitness(
        DISTORTIONS[distortion](table), classes, stratified_folds(classes, 5, 0), 1
    )
    _, trees = oracles.random_trees(40_000 // len(table), 6, 1)
    sieved = fitness.score(trees)
    monkeypatch.setattr(
        "mfcgpe_dist.fitness.paper.tiles_to_visit",
        lambda padded: np.tile([0, len(padded) // SIDE], (len(padded) // SIDE, 1)),
    )
    assert sieved.tolist() == fitness.score(trees).tolist()


def test_sieved_scores_match_deap_sklearn_and_scipy():
    assert_matches(*clusters([70, 130, 9, 44], 0), 1, 0, plain_fitness.sklearn_accuracy, count=12)


def test_overflow_gets_the_worst_fitness():
    table, classes = clusters([6, 6, 6], 0)
    table[:, 0] *= 1e200
    scores = assert_matches(table, classes, 1, 0, oracles.accuracy_with_ties, count=300)
    assert 0 < np.count_nonzero(scores == WORST) < len(scores)
    not_a_number = Trees.of([[FC2, B, SUB, MUL, A, A, MUL, A, A]])
    assert PaperFitness(table, classes, classes * 0, 1).score(not_a_number)[0] == WORST


def test_a_constant_feature_changes_nothing():
    table, classes = clusters([7, 7], 1)
    nearly_one = [MUL, DIV, A, B, DIV, B, A]
    trees = [
        [FC2, A, B],
        [FCM_FEATURE, FC2, A, B, SUB, A, A],
        [FCM_FEATURE, FC2, A, B, *nearly_one],
    ]
    fitness = PaperFitness(table, classes, stratified_folds(classes, 5, 0), 1)
    assert len(set(fitness.score(Trees.of(trees)))) == 1


def test_a_score_does_not_depend_on_its_batch():
    table, classes = clusters([9, 9, 9], 2)
    fitness = PaperFitness(table, classes, stratified_folds(classes, 5, 0), 1)
    _, trees = oracles.random_trees(30, 6, 0)
    alone = [fitness.score(Trees.of([trees.tree(row)]))[0] for row in range(30)]
    assert fitness.score(trees).tolist() == alone


@given(st.lists(st.integers(2, 30), min_size=2, max_size=6), st.integers(0, 99))
def test_folds_are_stratified(sizes, seed):
    _, classes = clusters(sizes, seed)
    folds = stratified_folds(classes, 5, seed)
    assert folds.max() + 1 == min(5, *sizes)
    for label in range(len(sizes)):
        assert np.ptp(np.bincount(folds[classes == label], minlength=folds.max() + 1)) <= 1


@pytest.mark.parametrize("slots", [1, 7, 1 << 15])
def test_the_cache_returns_each_trees_own_score_and_holds_at_most_its_slots(slots):
    _, pool = oracles.random_trees(60, 3, 0)
    texts = [pool.tree(row).tobytes() for row in range(60)]
    truth = np.array([texts.index(text) for text in texts], float)
    cache, generator = ScoreCache(slots), np.random.default_rng(0)
    for rows in (*generator.integers(0, 60, (5, 40)), np.arange(60), np.arange(60)):
        lookup = cache.look_up(pool.take(rows))
        assert lookup.distinct == len(set(truth[rows]))
        assert len(set(truth[rows][lookup.missing])) == len(lookup.missing)
        assert cache.complete(lookup, truth[rows][lookup.missing]).tolist() == truth[rows].tolist()
    assert lookup.distinct - len(lookup.missing) == min(slots, lookup.distinct)
