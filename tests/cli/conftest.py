import json
import shutil
from typing import NamedTuple

import pytest

from mfcgpe_dist.cli.main import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def mfcgpe(capsys):
    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def folder(rig, tmp_path):
    """A copy of the rig's recordings that a test may damage, without its manifest."""
    return shutil.copytree(rig.parent, tmp_path / "rig", ignore=shutil.ignore_patterns("*.csv"))


@pytest.fixture(scope="session")
def model(rig, tmp_path_factory):
    path = tmp_path_factory.mktemp("fitted") / "model.json"
    assert main(["fit", str(rig), "--shots", "5", "--backend", "local", "--out", str(path)]) == 0
    return path
