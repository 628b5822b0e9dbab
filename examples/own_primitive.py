"""Add a primitive, trade fitness against size with NSGA-II on Ray, and plot the fronts.

python examples/own_primitive.py

Writes front.png here.
"""

import numpy as np
from deap import gp
from matplotlib.figure import Figure

from mfcgpe_dist import MFCGPEClassifier
from mfcgpe_dist.recordings.simulation import simulate

FS, WINDOW, EACH = 12_000, 2_048, 10
FAULTS = ["normal", "inner", "outer", "ball"]

signals = [simulate(fault, fs=FS)[: EACH * WINDOW] for fault in FAULTS]
windows, labels = np.reshape(signals, (-1, WINDOW)), np.repeat(FAULTS, EACH)

primitives = gp.PrimitiveSet("mine", 0)
primitives.addPrimitive(lambda a, b: (a - b) / (abs(a) + abs(b) + 1e-12), 2, name="contrast")

model = MFCGPEClassifier(
    fs=FS,
    preset="paper",
    primitives=primitives,
    islands=2,
    config={"selection": "nsga2", "max_evaluations": 20_000},
)
for backend in ("local", "ray"):
    model.set_params(backend=backend).fit(windows, labels)
    print(f"{model.backend_}: fingerprint {model.fingerprint_}")

figure = Figure(layout="constrained")
axes = figure.subplots()
for view, front in model.pareto_front_.items():
    fitness, nodes = zip(*(tree.fitness.values for tree in front), strict=True)
    axes.plot(nodes, fitness, "o-", drawstyle="steps-pre", label=view)
    print(f"{view}: {len(front)} trees on the front; the fittest is {front[0]}")
axes.set(xlabel="nodes", ylabel="fitness")
axes.legend(title="view")
figure.savefig("front.png")
