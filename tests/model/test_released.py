"""Files as each format version wrote them. Add to `released/`; never write its files anew."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from mfcgpe_dist import load_model
from mfcgpe_dist.search.checkpoint import FILE_NAME
from tests.search.problems import outcome, run_locally, small_problem

RELEASED = Path(__file__).with_name("released")
EXPECTED = json.loads((RELEASED / "expected.json").read_text("utf-8"))


@pytest.mark.parametrize("name", EXPECTED)
def test_a_released_model_keeps_its_formulas_settings_and_features(name, tmp_path):
    load_model(RELEASED / name).save(tmp_path / "again.json")
    model, expected = load_model(tmp_path / "again.json"), EXPECTED[name]
    assert (model.fingerprint_, model.formulas_) == (expected["fingerprint"], expected["formulas"])
    old, new = (
        json.loads(p.read_text())["model"] for p in (RELEASED / name, tmp_path / "again.json")
    )
    assert old["settings"].items() <= new["settings"].items()
    assert [row[: len(old["features"])] for row in new["table"]] == old["table"]
    votes = model.predict_proba(np.load(RELEASED / "windows.npy").astype(float))
    assert votes.argmax(axis=1).tolist() == np.argmax(expected["votes"], axis=1).tolist()
    if model.model_.settings.vote == "majority":
        np.testing.assert_allclose(votes, expected["votes"], atol=1e-9)


@pytest.mark.parametrize("name", ["v1.checkpoint", "v2.checkpoint"])
def test_a_released_checkpoint_resumes(name, tmp_path):
    shutil.copy(RELEASED / name, tmp_path / FILE_NAME)
    resumed = run_locally(small_problem(), tmp_path)
    assert resumed.resumed_from == 4
    assert outcome(resumed) == outcome(run_locally(small_problem()))
