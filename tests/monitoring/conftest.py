import numpy as np
import pytest

from mfcgpe_dist.recordings.simulation import simulate
from tests.cli.conftest import mfcgpe  # noqa: F401


@pytest.fixture
def plant(tmp_path):
    """A folder for each of two machines. From its ninth day, the pump has an outer-race fault."""
    for seed, machine in enumerate(("fan", "pump")):
        (tmp_path / "plant" / machine).mkdir(parents=True)
        for day in range(1, 13):
            fault = "outer" if machine == "pump" and day > 8 else "normal"
            signal = simulate(fault, seconds=0.5, seed=100 * seed + day)
            np.save(tmp_path / "plant" / machine / f"2025-03-{day:02}.npy", signal)
    return tmp_path / "plant"
