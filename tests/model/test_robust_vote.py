import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import NearestNeighbors

from benchmarks.plain_deap import deap_features
from mfcgpe_dist import MFCGPEClassifier, MultiViewGPClassifier, ViewFeatures, load_model
from mfcgpe_dist.gp.grammar import Grammar
from mfcgpe_dist.model.verdict import REASONS
from mfcgpe_dist.model.vote import OTHER_MACHINE, UNKNOWN

FS = 12_000
QUICK = {"generations": 5, "backend": "local"}
KNOWN = {"rpm": 1800, "bpfi": 5.415, "bpfo": 3.585, "bsf": 2.357}


@pytest.fixture(scope="module")
def fitted(simulated_windows):
    return MFCGPEClassifier(FS, **KNOWN, **QUICK).fit(*simulated_windows(0))


def class_distances(voter, queries, samples, classes):
    queries, samples = queries * voter.gain, samples * voter.gain
    nearest = []
    for label in np.unique(classes):
        points = samples[classes == label, 0]
        if voter.exemplars == "copies":
            points = np.vstack(samples[classes == label])
        if voter.exemplars == "smoothed":
            kin = NearestNeighbors(n_neighbors=5).fit(points).kneighbors(points)[1]
            points = (points + points[kin].mean(axis=1)) / 2
        nearest.append(cdist(queries, points, "sqeuclidean").min(axis=1))
    return np.transpose(nearest)


def test_the_vote_follows_its_formula(fitted, simulated_windows):
    model, windows = fitted.model_, simulated_windows(1, rpm=1500)[0]
    table = ViewFeatures(FS, **KNOWN).fit_transform(windows)
    samples = np.concatenate([model.table[:, None], model.copies], axis=1)
    classes, total, gate = np.array(model.classes), 0, None
    for view in model.views:
        grammar = Grammar(len(view.columns), model.settings)
        plain = table[:, view.columns], samples[..., view.columns]
        made = [
            deap_features(grammar, grammar.tree(view.codes()), rows)
            for rows in (plain[0], *plain[1])
        ]
        for voter, points in ((view.plain, plain), (view.evolved, (made[0], np.array(made[1:])))):
            distances = class_distances(voter, *points, classes)
            familiarity = np.minimum(1, voter.reach / distances.min(axis=1, keepdims=True))
            gate = familiarity if gate is None else gate  # the band view comes first
            trust = gate if voter is view.evolved else 1
            total = total - voter.weight * trust * familiarity * distances
    assert gate.min() < 0.9
    np.testing.assert_allclose(fitted.predict_proba(windows), softmax(5 * total, 1), rtol=1e-3)


def test_unseen_windows_of_known_classes_are_familiar(fitted, simulated_windows):
    for windows, labels in zip(*(np.split(part, 4) for part in simulated_windows(1)), strict=True):
        verdict = fitted.diagnose(windows)
        assert (verdict.label, verdict.reason) == (labels[0], None)
        assert sum(view.share for view in verdict.views) == pytest.approx(1)


def test_a_new_fault_a_wrong_gain_and_a_stopped_rig_are_flagged(fitted, simulated_windows):
    windows, labels = simulated_windows(0)
    partial = MFCGPEClassifier(FS, **KNOWN, **QUICK)
    partial.fit(windows[labels != "outer"], labels[labels != "outer"])
    assert partial.diagnose(windows[labels == "outer"]).unfamiliar
    hiss = np.random.default_rng(0).normal(0, 0.01 * windows[0].std(), (4, 4096))
    for odd in (4 * windows[:12], windows[:12] / 4, hiss):
        assert fitted.diagnose(odd).reason == REASONS[UNKNOWN]


def test_another_machine_is_judged_by_its_fault_frequencies(fitted, simulated_windows):
    windows, labels = simulated_windows(1)
    response = np.exp(2 * np.sin(np.linspace(0, 20, 2049)))
    foreign = np.fft.irfft(np.fft.rfft(windows) * response)
    for fault in ("inner", "outer"):
        verdict = fitted.diagnose(foreign[labels == fault])
        assert (verdict.label, verdict.reason) == (fault, REASONS[OTHER_MACHINE])


def test_a_view_is_fitted_on_the_windows_that_have_it(simulated_windows, tmp_path):
    windows, labels = simulated_windows(0)
    some = np.where(np.arange(48) % 2, 1800, np.nan)
    model = MFCGPEClassifier(FS, **QUICK).fit(windows, labels, rpm=some)
    assert "orders" in model.formulas_
    model.save(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json").predict_proba(windows, rpm=some)
    np.testing.assert_array_equal(loaded, model.predict_proba(windows, rpm=some))
    one_class = np.where(labels == "inner", 1800, np.nan)
    assert "orders" not in model.fit(windows, labels, rpm=one_class).formulas_


def test_on_any_table_a_useless_view_is_outvoted():
    generator = np.random.default_rng(0)
    labels = np.arange(330) % 3
    table = generator.normal(size=(330, 12)) * np.logspace(-6, 6, 12)
    table[:, :2] += 6e-6 * labels[:, None] * [1, 10]
    views = {"bands": range(2), "noise": range(2, 7), "more noise": range(7, 12)}
    model = MultiViewGPClassifier(views, **QUICK).fit(table[:30], labels[:30])
    assert balanced_accuracy_score(labels[30:], model.predict(table[30:])) > 0.97
    assert model.unfamiliar(table[30:]).mean() < 0.05
    assert model.unfamiliar(100 * table[30:]).all()


def test_overlapping_training_windows_do_not_make_new_ones_unfamiliar(simulated_windows):
    windows, labels = simulated_windows(0)
    spans = np.lib.stride_tricks.sliding_window_view(windows.reshape(4, -1), 4096, axis=1)
    overlapping = spans[:, ::512]
    model = MFCGPEClassifier(FS, **QUICK)
    model.fit(np.vstack(overlapping), np.repeat(labels[::12], overlapping.shape[1]))
    assert model.unfamiliar(simulated_windows(1)[0]).mean() < 0.1
