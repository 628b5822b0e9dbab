"""Speeds, orders, groups, channels and views on their way through scikit-learn."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline

from mfcgpe_dist import InputError, MFCGPEClassifier, MultiViewGPClassifier, ViewFeatures
from mfcgpe_dist.recordings.simulation import FAULTS, simulate

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

QUICK = {"population_size": 10, "generations": 1, "islands": 1, "backend": "local"}
ORDERS = {"bpfi": 5.415, "bpfo": 3.585, "bsf": 2.357}
SPEEDS = (1400, 1800, 2300)
RPM, LABELS = np.repeat(SPEEDS, 12), np.tile(np.repeat(FAULTS, 3), 3)
GROUPS = np.repeat(["pump", "fan", "mill"], 12)
FOLDS = list(GroupKFold(3).split(RPM, groups=GROUPS))
# Only views that are blind without the speed, so that any score shows whether they had it.
BLIND = {"config": {"views": ["orders", "envelope", "signs"]}, **QUICK}


@pytest.fixture(scope="module")
def X():
    pairs = [(fault, rpm) for rpm in SPEEDS for fault in FAULTS]
    signals = [simulate(f, rpm=rpm, seconds=1.1, seed=i) for i, (f, rpm) in enumerate(pairs)]
    return np.reshape([signal[: 3 * 4096] for signal in signals], (-1, 4096))


@pytest.fixture(scope="module")
def by_hand(X):
    """Each fold's model and score."""
    models = [
        MFCGPEClassifier(12_000, **ORDERS, **BLIND).fit(X[a], LABELS[a], GROUPS[a], rpm=RPM[a])
        for a, _ in FOLDS
    ]
    scores = [m.score(X[b], LABELS[b], rpm=RPM[b]) for m, (_, b) in zip(models, FOLDS, strict=True)]
    assert np.mean(scores) > 0.7
    return models, scores


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def test_fit_transform_has_the_speed_in_both_steps(X):
    model = MFCGPEClassifier(12_000, **QUICK)
    made = model.fit_transform(X, LABELS, groups=GROUPS, rpm=RPM, **ORDERS)
    assert np.isfinite(made).all() and "envelope" in model.formulas_
    assert (made == model.transform(X, rpm=RPM)).all()
    assert "whole groups (3)" in model.folds_


def test_routing_brings_speeds_orders_and_groups_unasked(X, by_hand, routing):
    model, (models, scores) = MFCGPEClassifier(12_000, **BLIND), by_hand
    metadata = {"rpm": RPM, "groups": GROUPS, **ORDERS}
    done = cross_validate(
        model, X, LABELS, cv=GroupKFold(3), params=metadata, return_estimator=True
    )
    assert done["test_score"].tolist() == scores
    assert [each.fingerprint_ for each in done["estimator"]] == [m.fingerprint_ for m in models]
    assert all("whole groups (2)" in each.folds_ for each in done["estimator"])
    grid = GridSearchCV(model, {"random_state": [0]}, cv=GroupKFold(3)).fit(X, LABELS, **metadata)
    assert grid.best_score_ == pytest.approx(np.mean(scores))


def test_routing_brings_them_through_a_pipeline(X, routing):
    pipeline = make_pipeline(ViewFeatures(12_000, **ORDERS), MultiViewGPClassifier(**QUICK))
    pipeline.fit(X, LABELS, rpm=RPM, groups=GROUPS)
    assert "whole groups (3)" in pipeline[-1].folds_ and "envelope" in pipeline[-1].formulas_
    assert pipeline.score(X, LABELS, rpm=RPM) == np.mean(pipeline.predict(X, rpm=RPM) == LABELS)


def test_columns_bring_them_to_any_scorer_without_routing(X, by_hand):
    frame, model = pd.DataFrame(X).assign(rpm=RPM, **ORDERS), MFCGPEClassifier(12_000, **BLIND)
    scores = cross_val_score(
        model, frame, LABELS, cv=FOLDS, scoring="accuracy", params={"groups": GROUPS}
    )
    assert scores.tolist() == by_hand[1]
    with pytest.raises(InputError, match="both a column"):
        model.fit(frame, LABELS, rpm=RPM)


def test_a_speed_that_reaches_only_fit_never_passes_in_silence(X, by_hand):
    model = by_hand[0][0]
    with pytest.raises(InputError, match="its own rpm.*routing"):
        cross_val_score(model, X, LABELS, cv=FOLDS, params={"rpm": RPM}, error_score="raise")
    with pytest.warns(UserWarning, match="`fit` was given rpm") as caught:
        blind = model.predict(X)
    assert caught[0].filename == __file__
    assert (blind == model.predict(X, rpm=np.nan)).all()
    paper = MFCGPEClassifier(12_000, preset="paper", **QUICK).fit(X, LABELS, rpm=RPM)
    assert paper.score(X, LABELS) == paper.score(X, LABELS, rpm=RPM)


def test_the_views_of_view_features_reach_the_classifier_by_any_road(X):
    features = ViewFeatures(12_000, **ORDERS)
    table = features.fit_transform(X, rpm=RPM)
    frame = clone(features).set_output(transform="pandas").fit_transform(X, rpm=RPM)
    told = MultiViewGPClassifier(features.views_, **QUICK).fit(np.array(table), LABELS)
    for given in (table, frame, pickle.loads(pickle.dumps(table)), table[np.arange(36)]):
        model = MultiViewGPClassifier(**QUICK).fit(given, LABELS)
        assert (model.predict_proba(given) == told.predict_proba(np.array(table))).all()
    assert "whole speeds (3)" in told.folds_
    paper = ViewFeatures(12_000, preset="paper").fit_transform(X)
    assert list(MultiViewGPClassifier(preset="paper", **QUICK).fit(paper, LABELS).trees_) == ["all"]


@pytest.mark.parametrize("preset", ["paper", "robust"])
def test_a_fault_that_shows_in_one_channel_is_found_and_a_dead_one_does_no_harm(X, preset):
    noise = np.random.default_rng(0).normal(0, 0.1, X.shape)
    channels = np.stack([noise, X, X[:, ::-1]], axis=1)
    model = MFCGPEClassifier(12_000, preset=preset, **QUICK).fit(channels[::2], LABELS[::2])
    new = channels[1::2].copy()
    assert model.score(new, LABELS[1::2]) > 0.8
    new[:, 0] = np.nan
    assert model.score(new, LABELS[1::2]) > 0.8
    with pytest.raises(InputError, match="3 channel"):
        model.predict(X)


def test_the_healthy_class_and_the_machines_reach_the_model(X):
    labels = np.where(LABELS == "normal", "as new", LABELS)
    model = MFCGPEClassifier(12_000, healthy="as new", **QUICK).fit(X, labels, GROUPS)
    assert model.model_.labels[model.model_.healthy] == "as new"
    assert model.model_.groups["machine"] == model.model_.groups["group"]
    assert (model.predict(X, machine=GROUPS) == labels).mean() > 0.9
    with pytest.raises(InputError, match="machine must be one name"):
        model.predict(X, machine=["pump", "fan"])


@pytest.mark.parametrize("container", [list, pd.Series, lambda rows: np.array(rows, object)])
def test_ragged_windows_are_refused(X, by_hand, container):
    ragged = container([*X[:-1], X[-1, :-1]])
    for call in (MFCGPEClassifier(12_000).fit, ViewFeatures(12_000).fit):
        with pytest.raises(InputError, match="differ in length"):
            call(ragged, LABELS)
    with pytest.raises(InputError, match="4096"):
        by_hand[0][0].predict(container(list(X[:, :4000])), rpm=RPM)
