import json
from functools import reduce
from operator import getitem

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mfcgpe_dist import InputError, MFCGPEClassifier, load_model


@pytest.fixture(scope="module", params=["paper", "robust"])
def saved(request, simulated_windows, tmp_path_factory):
    windows, labels = simulated_windows(0)
    orders = {"rpm": 1800, "bpfi": 5.415, "bpfo": 3.585, "bsf": 2.357}
    model = MFCGPEClassifier(12_000, preset=request.param, generations=3, backend="local", **orders)
    path = tmp_path_factory.mktemp("model") / "model.json"
    model.fit(windows[::4], labels[::4]).save(path)
    return model, path, windows


def test_a_loaded_model_is_the_saved_one(saved, tmp_path):
    model, path, windows = saved
    loaded = load_model(path)
    np.testing.assert_array_equal(loaded.predict_proba(windows), model.predict_proba(windows))
    assert (loaded.formulas_, loaded.evaluations_) == (model.formulas_, model.evaluations_)
    loaded.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_bytes() == path.read_bytes()


def test_reformatting_does_no_harm(saved, tmp_path):
    model, path, _ = saved
    text = json.dumps(json.loads(path.read_text()), indent=1, sort_keys=True)
    (tmp_path / "pretty.json").write_text(text, "utf-8-sig", newline="\r\n")
    assert load_model(tmp_path / "pretty.json").fingerprint_ == model.fingerprint_


def changed(path, keys, value):
    document = json.loads(path.read_text())
    reduce(getitem, keys[:-1], document)[keys[-1]] = value
    damaged = path.with_name("damaged.json")
    damaged.write_text(json.dumps(document))
    return damaged


@pytest.mark.parametrize(
    ("keys", "value", "cause"),
    [
        (["version"], 99, "Upgrade"),
        (["format"], "other", "not a model"),
        (["model", "table", 0, 3], 0.125, "checksum"),
        (["model", "table", 0], [1.0], "damaged"),
        (["model", "views", 0, "tree", 0], "__import__('os').abort()", "unknown node"),
        (["model", "views", 0, "tree"], ["FC2", 0], "ends too early"),
        (["model", "views", 0, "columns", 0], 9999, "not there"),
        (["model", "classes", 0], 77, "damaged"),
        (["model", "frame", "window"], 0, "window"),
    ],
)
def test_damage_is_named(saved, keys, value, cause):
    with pytest.raises(InputError, match=f"damaged.json.*{cause}"):
        load_model(changed(saved[1], keys, value))


@pytest.mark.parametrize("content", [b"", b"\x80\x04K\x01.", b"[" * 100_000, b"{}"], ids=len)
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "model.json").write_bytes(content)
    with pytest.raises(InputError, match="not a model"):
        load_model(tmp_path / "model.json")


@settings(max_examples=100)
@given(st.data())
def test_any_one_change_is_refused_or_leaves_the_votes_alone(saved, data):
    model, path, windows = saved
    node, keys = json.loads(path.read_text())["model"], ["model"]
    while (
        isinstance(node, dict | list) and node and (len(keys) < 2 or data.draw(st.integers(0, 5)))
    ):
        keys.append(
            data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        )
        node = node[keys[-1]]
    value = data.draw(st.sampled_from([None, -1, 0, 3, 1e308, 10**400, "FC2", [], [[0]], {}, True]))
    try:
        loaded = load_model(changed(path, keys, value))
    except InputError:
        return
    expected = model.predict_proba(windows[:3])
    np.testing.assert_array_equal(loaded.predict_proba(windows[:3]), expected)
