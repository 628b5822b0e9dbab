"""What goes wrong around a command ends in a message, not a traceback."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mfcgpe_dist.recordings.simulation import simulate

QUICK = ("--fs", 12_000, "--generations", 1, "--population", 8, "--backend", "local")
# A command whose module, as it is imported, does what the test asks.
STAND_IN = """
import os, signal, sys, time
from mfcgpe_dist.cli import main
def press():
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(0.05)
class Dropping:
    def __del__(self):
        press()
def load(name):
{}
main.import_module = load
status = main.main()
press()
sys.exit(status)
"""


@pytest.mark.parametrize(
    "lines",
    [
        ["try: press()", "finally: press(); print('tidied')"],
        ["try: press()", "except KeyboardInterrupt: print('tidied'); raise ImportError"],
        ["try: Dropping(); time.sleep(20)", "finally: print('tidied')"],
    ],
    ids=["repeated", "turned into another error", "in a destructor"],
)
def test_ctrl_c(lines):
    script = STAND_IN.format("\n".join(f"    {line}" for line in lines))
    done = subprocess.run(
        [sys.executable, "-c", script, "fit"],
        capture_output=True,
        text=True,
        timeout=15,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (done.returncode, done.stdout, done.stderr) == (130, "tidied\n", "error: interrupted\n")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_standard_output(rig):
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "mfcgpe_dist", "inspect", rig]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert "No space left" in done.stderr and "Traceback" not in done.stderr


def test_overlong_names(rig, mfcgpe, tmp_path):
    long = tmp_path / ("n" * 300)
    (manifest := tmp_path / "list.csv").write_text(f"path\n{long}\n")
    for command in (("predict", long, rig), ("inspect", long), ("inspect", manifest)):
        assert mfcgpe(*command).status == 2


@pytest.fixture
def folder(tmp_path):
    for label, state in (("normal", "normal"), ("~ball", "ball"), ("inner", "inner")):
        (tmp_path / "data" / label).mkdir(parents=True)
        np.save(tmp_path / "data" / label / os.fsdecode(b"M\xe4rz.npy"), simulate(state, seconds=3))
    return tmp_path / "data"


def test_odd_names_are_trained_on(folder, mfcgpe, tmp_path):
    (folder / "lost+found").mkdir()
    (folder / "lost+found/#12").write_text("remains")
    assert mfcgpe("fit", folder, *QUICK, "--out", model := tmp_path / "m.json").status == 0
    verdicts = mfcgpe("predict", model, folder, "--fs", 12_000, "--json").json["recordings"]
    assert [each["label"] for each in verdicts] == ["inner", "normal", "~ball"]


def test_an_unreadable_folder_costs_only_itself(folder, mfcgpe, monkeypatch):
    def listdir(path, real=os.listdir):
        if Path(path).name == "inner":  # Permissions would not stop the superuser.
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(os, "listdir", listdir)
    outcome = mfcgpe("inspect", folder, "--fs", 12_000, "--json")
    assert [each["usable"] for each in outcome.json["recordings"]] == [False, True, True]
    assert "inner: cannot be read (Permission denied)" in outcome.err
