import csv
import re
import shlex

import numpy as np
import pytest
import soundfile

from mfcgpe_dist.cli.main import main
from mfcgpe_dist.recordings.simulation import FAULTS, simulate, write_simulated


@pytest.mark.parametrize("folder", ["inputs", "inputs/exports"])
def test_every_example_input(folder, shared, command, subtests):
    with (shared / folder / "expected.csv").open() as stream:
        examples = list(csv.DictReader(stream))
    assert examples
    for row in examples:
        with subtests.test(row["file"]):
            path = shared / folder / row["file"]
            status, document, _ = command("inspect", path, *shlex.split(row["args"]))
            (found,) = document["recordings"]
            problems = " ".join(found["problems"]).replace(str(path), "")
            if row["samples"]:
                assert (status, found["samples"]) == (0, int(row["samples"])), problems
                assert found["fs"] == pytest.approx(float(row["fs"]), rel=1e-3)
                assert found["rms"] == pytest.approx(float(row["rms"]), rel=1e-3)
            else:
                assert status == 2 or "a note will do" in row["about"]
                assert re.search(row["refusal_names"], problems), problems


def test_windows_for_each_class(tmp_path, command):
    manifest = write_simulated(tmp_path, rpms=(1_500, 1_800), seconds=1)
    status, document, _ = command("inspect", manifest, "--window", 1_000, "--resample", 6_000)
    assert status == 0
    assert document["classes"] == [{"label": f, "recordings": 2, "windows": 12} for f in FAULTS]
    assert not any(found["problems"] for found in document["recordings"])


def test_problems_are_noted_and_only_unusable_files_fail(tmp_path, command, capsys):
    values = simulate("inner") / 4
    for name, signal, fs in [
        ("a", values, 12_000),
        ("b", values, 12_000),
        ("c", simulate("ball") / 4, 24_000),
        ("d", simulate("outer") / 1e3, 12_000),
        ("e", simulate("normal")[:99], 12_000),
    ]:
        soundfile.write(tmp_path / f"{name}.wav", signal, fs, "FLOAT")
    status, document, _ = command("inspect", tmp_path)
    kinds = [[text.split(":")[0] for text in found["problems"]] for found in document["recordings"]]
    assert status == 0
    assert kinds == [[], ["duplicate"], ["mixed rates"], ["very low level"], ["gives no windows"]]
    soundfile.write(tmp_path / "[red]f.wav", np.zeros(999), 12_000)
    assert main(["inspect", str(tmp_path)]) == 2
    out, err = capsys.readouterr()
    assert re.search(r"\[red\]f.wav +UNUSABLE", out)
    assert "f.wav: is flat" in err


def test_a_starter_manifest_can_be_filled_in(signal, tmp_path, command):
    (folder := tmp_path / "data/=Wälzkörper, [1]").mkdir(parents=True)
    np.save(folder / "1.npy", signal)
    manifest = tmp_path / "data/start.csv"
    assert command("inspect", folder.parent, "--write-manifest", manifest)[0] == 2
    assert '"=' not in manifest.read_text("utf-8")
    status, document, _ = command("inspect", manifest, "--fs", 25_600)
    assert (status, document["recordings"][0]["label"]) == (0, folder.name)
    manifest.write_text("filled in")
    assert "exists" in command("inspect", folder.parent, "--write-manifest", manifest)[2]
    assert manifest.read_text() == "filled in"
