"""Balanced accuracy over a study's runs."""

from dataclasses import dataclass

import numpy as np

from mfcgpe_dist.evaluation.study import Split


@dataclass(frozen=True)
class Scores:
    runs: list[float]
    confusion: list[list[int]]  # true classes down, predicted across, summed over the runs
    held_out: dict[str, float]  # for each value, where values were held out in turn

    @property
    def summary(self) -> dict[str, float]:
        spread = float(np.std(self.runs, ddof=1)) if len(self.runs) > 1 else 0.0
        return {"mean": float(np.mean(self.runs)), "std": spread, "max": max(self.runs)}


def balanced_accuracy(confusion: np.ndarray) -> float:
    """The mean recall of the classes that were tested."""
    totals = confusion.sum(axis=1)
    return float((confusion.diagonal()[totals > 0] / totals[totals > 0]).mean())


def pool_scores(splits: list[Split], confusions: list[list[list[int]]]) -> Scores:
    """From one confusion matrix a split. A run with several splits is scored on them together."""
    matrices = np.array(confusions)

    def pooled(keys: list) -> dict:
        wanted = (key for key in dict.fromkeys(keys) if key is not None)
        return {k: balanced_accuracy(matrices[np.array(keys) == k].sum(axis=0)) for k in wanted}

    runs = list(pooled([split.run for split in splits]).values())
    return Scores(runs, matrices.sum(axis=0).tolist(), pooled([s.held_out for s in splits]))
