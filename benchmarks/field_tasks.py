"""What the benchmarks of whole recordings share: tasks, and figures of verdicts.

A task is a pair of manifests, NAME.train.csv and NAME.test.csv, with one verdict a test recording.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mfcgpe_dist.model.model import Model
from mfcgpe_dist.model.verdict import VOUCHED, Verdict
from mfcgpe_dist.recordings.recording import ReadOptions, Source
from mfcgpe_dist.recordings.sources import find_sources
from mfcgpe_dist.workflows.predict import predict


@dataclass(frozen=True)
class Answer:
    source: Source
    verdict: Verdict | None  # None if the recording was refused

    @property
    def right(self) -> bool:
        return bool(self.verdict and self.verdict.label == self.source.label)

    @property
    def confidence(self) -> float:
        return self.verdict.confidence if self.verdict else 0.0

    @property
    def vouched(self) -> bool:
        return bool(self.verdict and self.verdict.vouched)


def tasks_in(folder: Path) -> dict[str, tuple[Path, list[Source]]]:
    """Each task's training manifest and test recordings."""
    names = sorted(path.name.removesuffix(".train.csv") for path in folder.glob("*.train.csv"))
    return {
        name: (
            folder / f"{name}.train.csv",
            find_sources(folder / f"{name}.test.csv", ReadOptions()),
        )
        for name in names
    }


def answers_of(model: Model, sources: list[Source]) -> list[Answer]:
    outcomes = predict(model, sources).in_order
    return [Answer(each.source, getattr(each, "verdict", None)) for each in outcomes]


def weights_of(answers: Sequence[Answer]) -> np.ndarray:
    """They add up to 1, with each class of each machine counting alike."""
    cells = [(each.source.machine, each.source.label) for each in answers]
    sizes = Counter(cells)
    return np.array([1 / sizes[cell] for cell in cells]) / len(sizes)


def figures_of(answers: Sequence[Answer]) -> dict[str, float]:
    right, vouched, sure = np.array(
        [(each.right, each.vouched, each.confidence >= VOUCHED) for each in answers]
    ).T
    weights = weights_of(answers)
    return {
        "right": weights @ right,
        "right, vouched": weights @ (right & vouched),
        "wrong, vouched": weights @ (~right & vouched),
        "wrong at 90 %": weights @ (~right & sure),
    }
