from sklearn.utils.estimator_checks import parametrize_with_checks

from mfcgpe_dist import MultiViewGPClassifier


@parametrize_with_checks(
    [
        MultiViewGPClassifier(preset=preset, population_size=20, generations=4, backend="local")
        for preset in ("paper", "robust")
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
