"""Evolve features under a fitness of your own, on a view of your own.

python examples/custom_fitness.py

Both reach Ray's workers through cloudpickle, so lambdas and a notebook's functions will do.
"""

import numpy as np

from mfcgpe_dist import MultiViewGPClassifier, ViewFeatures
from mfcgpe_dist.recordings.simulation import simulate

FS, WINDOW, EACH = 12_000, 2_048, 10
FAULTS = ["normal", "inner", "outer", "ball"]


def fisher_ratio(features: np.ndarray, labels: np.ndarray) -> float:
    """The share of the features' variance that lies between the classes. Higher is better."""
    within = np.mean([features[labels == label].var(axis=0).sum() for label in FAULTS])
    return 1 - within / features.var(axis=0).sum()


def table(seed: int) -> np.ndarray:
    signals = [simulate(fault, fs=FS, seed=seed)[: EACH * WINDOW] for fault in FAULTS]
    return ViewFeatures(fs=FS, preset="paper").fit_transform(np.reshape(signals, (-1, WINDOW)))


labels = np.repeat(FAULTS, EACH)
model = MultiViewGPClassifier(
    views={"time": range(16), "log spectrum": lambda rows: np.log1p(np.abs(rows[:, 16:]))},
    fitness=fisher_ratio,
    preset="paper",
    population_size=50,
    generations=10,
    backend="ray",
    random_state=0,
).fit(table(seed=1), labels)

for view, formulas in model.formulas_.items():
    print(f"{view}: {'; '.join(formulas)}")
print(f"accuracy on new simulated recordings: {model.score(table(seed=2), labels):.2f}")
