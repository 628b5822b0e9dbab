import pytest

from mfcgpe_dist.recordings.simulation import write_simulated
from tests.cli.conftest import mfcgpe  # noqa: F401


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    return write_simulated(tmp_path_factory.mktemp("small"), rpms=(1800, 1770), seconds=0.7)
