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
def test_a_released_model_votes_as_it_did(name):
    model, expected = load_model(RELEASED / name), EXPECTED[name]
    assert (model.fingerprint_, model.formulas_) == (expected["fingerprint"], expected["formulas"])
    votes = model.predict_proba(np.load(RELEASED / "windows.npy").astype(float))
    np.testing.assert_allclose(votes, expected["votes"], atol=1e-9)


@pytest.mark.parametrize("name", ["v1.checkpoint"])
def test_a_released_checkpoint_resumes(name, tmp_path):
    shutil.copy(RELEASED / name, tmp_path / FILE_NAME)
    resumed = run_locally(small_problem(), tmp_path)
    assert resumed.resumed_from == 4
    assert outcome(resumed) == outcome(run_locally(small_problem()))
