"""Balanced accuracy, and whether two methods differ, from their scores on the same splits."""

from collections.abc import Sequence

import numpy as np

from mfcgpe_dist.compiled import Ints

LEVEL = 0.05


def confusion_matrix(truth: Ints, predicted: Ints, classes: int) -> list[list[int]]:
    """True classes down, predicted ones across."""
    counts = np.bincount(truth * classes + predicted, minlength=classes**2)
    return counts.reshape(classes, classes).tolist()


def balanced_accuracy(confusion: np.ndarray) -> float:
    """The mean recall of the classes that were tested."""
    totals = confusion.sum(axis=1)
    return float((confusion.diagonal()[totals > 0] / totals[totals > 0]).mean())


def signed_rank_p(first: Sequence[float], second: Sequence[float]) -> float:
    """Wilcoxon's two-sided test. Runs that tie are left out."""
    from scipy.stats import wilcoxon  # slow to import, and one method alone needs no test

    differences = np.subtract(first, second).round(12)  # so that equal margins share a rank
    differences = differences[differences != 0]
    return float(wilcoxon(differences).pvalue) if len(differences) > 1 else 1.0


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values, corrected for being tested together."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1.0).tolist()


def against_first(scores: dict[str, list[float]]) -> dict[str, float]:
    """The corrected p-value of each but the first, against the first."""
    names, runs = list(scores), list(scores.values())
    return dict(zip(names[1:], holm([signed_rank_p(runs[0], r) for r in runs[1:]]), strict=True))


def runs_needed(comparisons: int) -> int:
    """The fewest runs at which a method that wins every one can be significantly better."""
    return int(np.log2(2 * comparisons / LEVEL)) + 1
