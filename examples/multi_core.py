"""Fit on all the cores of this machine, and get the model that one core gives.

python examples/multi_core.py
"""

import numpy as np

from mfcgpe_dist import MFCGPEClassifier
from mfcgpe_dist.recordings.simulation import simulate
from mfcgpe_dist.search.search import Progress

FS, WINDOW, EACH = 12_000, 2_048, 10
FAULTS = ["normal", "inner", "outer", "ball"]


def show(progress: Progress) -> None:
    if progress.generation % 10 == 0:
        best = ", ".join(f"{view} {value:.4f}" for view, value in progress.best_fitness.items())
        print(f"generation {progress.generation}: {best}")


signals = [simulate(fault, fs=FS)[: EACH * WINDOW] for fault in FAULTS]
windows, labels = np.reshape(signals, (-1, WINDOW)), np.repeat(FAULTS, EACH)

model = MFCGPEClassifier(fs=FS, preset="paper", islands=4, generations=30, random_state=0)
# The default, "auto", would keep a job this small in process.
for backend in ("local", "ray"):
    model.set_params(backend=backend, callback=show).fit(windows, labels)
    print(f"{model.backend_}: fingerprint {model.fingerprint_}")
