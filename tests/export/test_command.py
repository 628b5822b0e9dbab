import json

import pytest

from mfcgpe_dist.cli.main import main
from mfcgpe_dist.errors import InputError
from tests.export.harness import fitted


@pytest.fixture(scope="module")
def estimator():
    return fitted("paper", 256)


@pytest.fixture
def saved(estimator, tmp_path):
    estimator.save(tmp_path / "model.json")
    return tmp_path / "model.json"


@pytest.mark.parametrize("to", ["python", "c", "latex"])
def test_the_command_and_the_estimator_write_the_same_file(estimator, saved, to, capsys):
    out, own = saved.with_name("out"), saved.with_name("own")
    assert main(["export", str(saved), "--to", to, "--out", str(out), "--json"]) == 0
    estimator.export(own, to)
    assert out.read_bytes() == own.read_bytes()
    facts = json.loads(capsys.readouterr().out)
    assert (facts["bytes"], facts["window"]) == (out.stat().st_size, 256)


def test_the_model_is_never_overwritten(saved, capsys):
    before = saved.read_bytes()
    assert main(["export", str(saved), "--to", "c", "--out", str(saved)]) == 2
    assert "is one of the inputs" in capsys.readouterr().err
    assert saved.read_bytes() == before


def test_a_damaged_model_leaves_an_earlier_export_alone(saved, capsys):
    out = saved.with_name("out.c")
    assert main(["export", str(saved), "--to", "c", "--out", str(out)]) == 0
    assert "256 samples at 12000 Hz" in capsys.readouterr().out
    before = out.read_bytes()
    saved.write_bytes(saved.read_bytes()[:-50])
    assert main(["export", str(saved), "--to", "c", "--out", str(out)]) == 2
    assert out.read_bytes() == before


def test_unknown_formats_and_own_views_are_refused(estimator, tmp_path):
    with pytest.raises(InputError, match="Choose python, c, latex"):
        estimator.export(tmp_path / "out", "rust")
    own = fitted("paper", 256, views={"ends": lambda windows: windows[:, :2]})
    with pytest.raises(InputError, match="your own code"):
        own.export(tmp_path / "out", "c")
    assert not list(tmp_path.iterdir())
