import json

import pytest

from mfcgpe_dist.cli.main import main


@pytest.fixture
def in_process(capsys):
    """What a command prints when it runs here."""

    def run(*arguments):
        capsys.readouterr()
        assert main([*map(str, arguments), "--backend", "local", "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run
