import numpy as np
import pytest

from mfcgpe_dist import load_model
from mfcgpe_dist.model.ensemble import evolved_features
from tests.plain_fitness import FUNCTIONS


def test_the_printed_formulas_are_the_model(mfcgpe, model):
    document, fitted = mfcgpe("explain", model, "--json").json, load_model(model).model_
    scope = FUNCTIONS | dict(zip(fitted.features, fitted.table.T, strict=True))
    labels = np.array(fitted.labels)[fitted.classes]
    for shown, view in zip(document["views"], fitted.views, strict=True):
        values = np.column_stack([eval(text, scope) for text in shown["formulas"]])
        count = values.shape[1]
        points = evolved_features(fitted, view, fitted.table)
        np.testing.assert_array_equal(
            (values - view.evolved.offset[:count]) * view.evolved.gain[:count], points
        )
        assert shown["nodes"] == len(view.tree)
        assert sum(shown["importance"].values()) == pytest.approx(1)
        assert set(shown["importance"]) <= set(document["glossary"])
        for column, groups in zip(points.T, shown["separates"], strict=True):
            for low, high in zip(groups, groups[1:], strict=False):
                assert column[np.isin(labels, low)].max() < column[np.isin(labels, high)].min()


def test_the_trade_off_rises_in_size_and_fitness(mfcgpe, model):
    for view in mfcgpe("explain", model, "--trade-off", "--json").json["views"]:
        for measure in ("nodes", "fitness"):
            assert (np.diff([option[measure] for option in view["trade_off"]]) > 0).all()
        assert view["trade_off"][-1]["nodes"] <= view["nodes"]
    assert "Neither is an accuracy" in mfcgpe("explain", model, "--trade-off").out


def test_a_training_window_is_its_own_nearest(mfcgpe, model, rig, tmp_path):
    origin = load_model(model).model_.origins[7]
    start = round(origin.seconds * 12_000)
    np.save(path := tmp_path / "one.npy", np.load(rig.parent / origin.path)[start : start + 4096])
    (recording,) = mfcgpe("explain", model, path, "--fs", 12_000, "--json").json["recordings"]
    (nearest,) = recording["views"][0]["nearest"]
    assert (nearest["path"], nearest["seconds"]) == (origin.path, origin.seconds)
    assert "(not computed)" in mfcgpe("explain", model, path, "--fs", 12_000).out
