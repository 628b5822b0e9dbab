"""Builds and runs exported files, as their users would."""

import runpy
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from mfcgpe_dist import MFCGPEClassifier
from mfcgpe_dist.export.exporting import export_model
from mfcgpe_dist.model.verdict import REASONS
from mfcgpe_dist.recordings.simulation import FAULTS, Rig, simulate

STRICT = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
SANITIZED = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
ORDERS = {"bpfi": Rig.bpfi, "bpfo": Rig.bpfo, "bsf": Rig.bsf, "ftf": Rig.ftf}
QUICK = {"population_size": 20, "generations": 3, "backend": "local"}
NOT_FINITE, FLAT, BAD_SPEED = 1, 2, 3
HOSTILE = [
    'a"b\'c """ \\',
    "*/ #error /* ??/ %s %n py_abs(1) \\",
    "two\nlines\r\t<b>&amp;</b> {{ 1/0 }} << x >>",
    "[Wälzlager] 轴承 🙂 \u202e $x_1^2$ ~#% \\end{document} -- ^^5c",
]


def simulated(window, count, seed=0, **conditions):
    """`count` windows of each fault, and the fault's number."""
    seconds = (count * window + 1) / 12_000
    signals = [simulate(fault, seconds=seconds, seed=seed, **conditions) for fault in FAULTS]
    cuts = [
        signal[: count * window].reshape(count, window, *signal.shape[1:]) for signal in signals
    ]
    return np.concatenate(cuts).swapaxes(1, -1), np.repeat(range(len(FAULTS)), count)


def fitted(preset, window, labels=HOSTILE, **settings):
    windows, faults = simulated(window, 6)
    estimator = MFCGPEClassifier(12_000, preset=preset, **ORDERS, **QUICK, **settings)
    return estimator.fit(windows, np.array(labels)[faults], rpm=1800)


def as_python(model, folder):
    path = folder / "predictor.py"
    path.write_text(export_model(model, "python"), "ascii")
    return SimpleNamespace(**runpy.run_path(str(path)))


def gcc(*arguments):
    if not shutil.which("gcc"):
        pytest.skip("gcc is not installed")
    done = subprocess.run(["gcc", *STRICT, *map(str, arguments)], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


class Compiled:
    def __init__(self, model, folder, flags=SANITIZED):
        self.classes, self.program = len(model.labels), folder / "predictor"
        (folder / "model.c").write_text(export_model(model, "c"), "ascii")
        driver = Path(__file__).with_name("driver.c")
        gcc(*flags, "-I", folder, driver, folder / "model.c", "-o", self.program, "-lm")

    def __call__(self, inputs, rpm=None, machine=None, **orders):
        inputs = inputs.reshape(len(inputs), -1)
        records = np.zeros((len(inputs), 5 + inputs.shape[1]))
        records[:, 0], records[:, 5:] = 0 if rpm is None else rpm, inputs
        for column, name in enumerate(ORDERS, 1):
            records[:, column] = orders.get(name, 0)
        command = [self.program] if machine is None else [self.program, machine]
        done = subprocess.run(command, input=records.tobytes(), capture_output=True)
        assert (done.returncode, done.stderr.decode()) == (0, "")
        cells = np.array([line.split() for line in done.stdout.decode().splitlines()], object)
        assert len(cells) == len(inputs)
        labels, reasons = ([bytes.fromhex(x[1:]).decode() for x in cells[:, at]] for at in (3, 4))
        return SimpleNamespace(
            status=cells[:, 0].astype(int),
            index=cells[:, 1].astype(int),
            unfamiliar=cells[:, 2] == "1",
            labels=labels,
            reasons=reasons,
            probabilities=cells[:, 5 : 5 + self.classes].astype(float),
            features=cells[:, 5 + self.classes :].astype(float),
        )


def predictors(estimator, folder):
    return estimator, as_python(estimator.model_, folder), Compiled(estimator.model_, folder)


def assert_same_features(estimator, python, compiled, windows, rpm, **orders):
    """Of the views that vote: the exports need not compute the others."""
    read = sorted({column for view in estimator.model_.views for column in view.columns})
    table = estimator._table(windows, rpm=rpm, **orders)[0][:, read]
    kinematics = python._kinematics(len(windows), rpm, orders)
    in_python = python._feature_table(python._as_input(windows), kinematics)
    np.testing.assert_array_equal(in_python[:, read], table)
    in_c = compiled(windows, rpm, **orders).features
    np.testing.assert_allclose(in_c[:, read], table, rtol=1e-8, atol=1e-10)


def assert_same_verdicts(estimator, python, compiled, inputs, **kinematics):
    """Returns the labels and the flags, so that a test can check that they were varied."""
    judgement = estimator._judge(inputs, kinematics)
    labels, unfamiliar = (
        estimator.classes_[judgement.classes].tolist(),
        judgement.unfamiliar.tolist(),
    )
    probabilities, reasons = judgement.probabilities, [REASONS[each] for each in judgement.status]
    in_python, in_c = python.diagnose(inputs, **kinematics), compiled(inputs, **kinematics)
    assert in_python.labels.tolist() == labels
    assert in_c.labels == list(map(str, labels))
    assert not in_c.status.any()
    assert in_python.unfamiliar.tolist() == in_c.unfamiliar.tolist() == unfamiliar
    assert in_python.reasons == [reason or None for reason in in_c.reasons] == reasons
    np.testing.assert_allclose(in_python.probabilities, probabilities, atol=1e-12)
    np.testing.assert_allclose(in_c.probabilities, probabilities, atol=1e-8)
    return labels, unfamiliar
