"""Whether two methods differ, from their scores on the same splits."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import wilcoxon

LEVEL = 0.05


def signed_rank_p(first: Sequence[float], second: Sequence[float]) -> float:
    """Wilcoxon's two-sided test. Runs that tie are left out."""
    differences = np.subtract(first, second).round(12)  # so that equal margins share a rank
    differences = differences[differences != 0]
    return float(wilcoxon(differences).pvalue) if len(differences) > 1 else 1.0


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values, corrected for being tested together."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1.0).tolist()


def runs_needed(comparisons: int) -> int:
    """The fewest runs at which a method that wins every one can be significantly better."""
    return int(np.log2(2 * comparisons / LEVEL)) + 1
