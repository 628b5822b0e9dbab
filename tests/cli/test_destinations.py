"""No command replaces anything but an earlier output of the same kind."""

import os
import subprocess
import sys

import pytest

from mfcgpe_dist import InputError, load_model

QUICK = ("--generations", 1, "--population", 8, "--backend", "local", "--shots", 3)
COMPARE = ("compare", "{rig}", *QUICK, "--runs", 2, "--preset", "paper", "--methods", "knn-raw")
OUTPUTS = {
    "model.json": ("fit", "{rig}", *QUICK, "--out"),
    "history.csv": ("fit", "{rig}", *QUICK, "--out", "other.json", "--history"),
    "verdicts.csv": ("predict", "{model}", "{rig}", "--out"),
    "findings.csv": ("diagnose", "{rig}", "--out"),
    "diagnosis.html": ("diagnose", "{rig}", "--report"),
    "alarms.csv": ("monitor", "{rig}", "--out"),
    "fleet.html": ("monitor", "{rig}", "--report"),
    "page.html": ("report", "{model}", "--out"),
    "predictor.py": ("export", "{model}", "--to", "python", "--out"),
    "predictor.c": ("export", "{model}", "--to", "c", "--out"),
    "formulas.tex": ("export", "{model}", "--to", "latex", "--out"),
    **{f"table.{suffix}": (*COMPARE, "--out") for suffix in ("csv", "md", "tex")},
    **{f"plot.{s}": (*COMPARE, "--shots-curve", "2,3", "--plot") for s in ("png", "svg", "pdf")},
}


@pytest.mark.parametrize("name", OUTPUTS)
def test_only_an_earlier_output_is_replaced(name, rig, model, mfcgpe, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = [str(word).format(rig=rig, model=model) for word in OUTPUTS[name]]
    (out := tmp_path / name).write_bytes(rig.read_bytes())
    assert "is not replaced" in mfcgpe(*command, out).err
    assert out.read_bytes() == rig.read_bytes()
    out.write_text("")
    for _ in range(2):
        os.utime(out, (0, 0))
        assert mfcgpe(*command, out).status == 0
        assert out.stat().st_mtime and out.stat().st_size


def test_bad_destinations_are_refused_before_the_data_are_read(model, mfcgpe, tmp_path):
    (protected := tmp_path / "kept.json").write_bytes(model.read_bytes())
    protected.chmod(0o444)
    (loop := tmp_path / "loop").symlink_to(loop)
    for out in (protected, loop, tmp_path / ("n" * 300), tmp_path / "no/m.json", os.devnull):
        assert mfcgpe("fit", tmp_path / "absent", "--out", out).err.startswith(f"error: {out}: ")


def test_a_log_behind_standard_output_is_kept(rig, model, mfcgpe, tmp_path):
    mfcgpe("predict", model, rig, "--out", log := tmp_path / "log.csv")
    before = log.read_bytes()
    with log.open("ab") as stream:
        command = ["-m", "mfcgpe_dist", "predict", model, rig, "--out", "/dev/stdout"]
        assert subprocess.run([sys.executable, *command], stdout=stream).returncode == 2
    assert log.read_bytes() == before


def test_an_estimator_keeps_a_users_file(model, tmp_path):
    (own := tmp_path / "main.c").write_text("int main;")
    estimator = load_model(model)
    for write in (estimator.save, lambda path: estimator.export(path, "c")):
        with pytest.raises(InputError, match="not replaced"):
            write(own)
    assert own.read_text() == "int main;"
