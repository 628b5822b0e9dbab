import csv

import pytest

from mfcgpe_dist.cli.main import main
from mfcgpe_dist.recordings.simulation import FAULTS, write_simulated
from tests.cli.conftest import mfcgpe  # noqa: F401

_LABELS = (
    "<script>document.title='run'</script>",
    '"><img src=x onerror=alert(1)>',
    r"$\frac{1$ {{ 7 * 7 }} &amp; 外輪",
    "</svg>" + "long" * 30,
)


@pytest.fixture(scope="session")
def hostile_labels():
    return _LABELS


def _with_hostile_labels(manifest):
    rows = list(csv.DictReader(manifest.read_text().splitlines()))
    with manifest.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        writer.writerows(row | {"label": _LABELS[FAULTS.index(row["label"])]} for row in rows)
    return manifest


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """A model with migrations, and new recordings for it. Their labels are markup."""
    folder = tmp_path_factory.mktemp("hostile")
    train = _with_hostile_labels(write_simulated(folder / "train", seed=1))
    new = _with_hostile_labels(write_simulated(folder / "new", seed=2))
    model = folder / "<b>model.json"
    search = ["--islands", "3", "--generations", "12", "--backend", "local"]
    search += ["--healthy", _LABELS[0]]
    assert main(["fit", str(train), *search, "--out", str(model)]) == 0
    return model, new


@pytest.fixture(scope="session")
def models(rig, tmp_path_factory):
    """A model file for each preset, trained on windows of every recording of the rig."""
    folder = tmp_path_factory.mktemp("models")
    paths = {preset: folder / f"{preset}.json" for preset in ("paper", "robust")}
    for preset, path in paths.items():
        search = ["--preset", preset, "--generations", "5", "--backend", "local"]
        assert main(["fit", str(rig), *search, "--out", str(path)]) == 0
    return paths
