"""One fit and its test: the job that `evaluate` hands to a worker."""

from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from mfcgpe_dist.compiled import Ints
from mfcgpe_dist.data.examples import Examples
from mfcgpe_dist.model.ensemble import Ensemble
from mfcgpe_dist.settings import Execution, SearchSettings
from mfcgpe_dist.workflows.fit import fit


@dataclass(frozen=True)
class Material:
    """What all trials share."""

    examples: Examples  # the rows that any trial trains on
    test: Examples
    test_classes: Ints  # positions in `labels`
    labels: list[str]
    settings: SearchSettings


@dataclass(frozen=True)
class Trial:
    seed: int
    train: Ints  # rows of the material's examples
    test: Ints


def confusion_matrix(truth: Ints, predicted: Ints, classes: int) -> list[list[int]]:
    counts = np.bincount(truth * classes + predicted, minlength=classes**2)
    return counts.reshape(classes, classes).tolist()


def run_trial(material: Material, trial: Trial, execution: Execution) -> dict[str, Any]:
    settings = msgspec.structs.replace(material.settings, seed=trial.seed)
    model = fit(material.examples.take(trial.train), settings, execution).model
    judgement = Ensemble(model).judge(
        material.test.table[trial.test], material.test.machines[trial.test]
    )
    predicted = np.array([material.labels.index(str(label)) for label in model.labels])
    truth = material.test_classes[trial.test]
    return {
        "confusion": confusion_matrix(truth, predicted[judgement.classes], len(material.labels)),
        "fingerprint": model.fingerprint,
        "nodes": float(np.mean([len(view.tree) for view in model.views])),
        "unfamiliar": float(np.mean(judgement.unfamiliar)),
    }
