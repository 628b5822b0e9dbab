import re

import numpy as np

from mfcgpe_dist import MultiViewGPClassifier, load_model
from mfcgpe_dist.export.exporting import export_model
from tests.export.harness import QUICK, Compiled, as_python, assert_same_verdicts


def test_evolved_constants_pass_through_the_file_and_every_export(tmp_path):
    table = np.random.default_rng(0).normal(size=(120, 2))
    labels = np.hypot(table[:, 0] - 0.7, table[:, 1] + 0.4) > 1.2
    config = {"constants": (-1, 1), "single_feature": True}
    settings = QUICK | {"population_size": 100, "generations": 20}
    fitted = MultiViewGPClassifier(preset="paper", config=config, **settings).fit(table, labels)
    fitted.save(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    assert (loaded.fingerprint_, loaded.formulas_) == (fitted.fingerprint_, fitted.formulas_)
    constants = re.findall(r"0\.\d+", loaded.formulas_["all"][0])
    assert constants and all(each in export_model(loaded.model_, "latex") for each in constants)
    python, compiled = as_python(loaded.model_, tmp_path), Compiled(loaded.model_, tmp_path)
    assert_same_verdicts(loaded, python, compiled, table[:40] * 1.1)
