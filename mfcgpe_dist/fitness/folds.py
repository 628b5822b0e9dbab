"""Stratified folds, fixed for a run."""

import numpy as np

from mfcgpe_dist.compiled import Ints


def stratified_folds(classes: Ints, wanted: int, seed: int) -> Ints:
    """Each sample's fold. There are fewer than `wanted` when a class is smaller than that."""
    count = max(2, min(wanted, int(np.bincount(classes).min())))
    order = np.lexsort((np.random.default_rng(seed).random(len(classes)), classes))
    folds = np.empty(len(classes), np.int64)
    folds[order] = np.arange(len(classes)) % count
    return folds
