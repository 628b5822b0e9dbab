"""Random trees, and the KNN rule with its ties spelled out."""

import numpy as np
from scipy.spatial.distance import cdist

from mfcgpe_dist.gp.breeding import first_generation
from mfcgpe_dist.gp.chance import generator_for
from mfcgpe_dist.gp.grammar import Grammar
from mfcgpe_dist.settings import search_settings

EXTRAS = ("sqrt", "log", "abs", "min", "max")


def random_trees(count, inputs, seed, **changes):
    grammar = Grammar(inputs, search_settings("paper", **changes))
    return grammar, first_generation(count, grammar.rules(), generator_for(seed))


def accuracy_with_ties(points, classes, folds, k):
    """scikit-learn leaves ties in distance open. Here the earlier class, then row, wins them."""
    distances = np.where(folds[:, None] == folds, np.inf, cdist(points, points, "sqeuclidean"))
    right = np.array(
        [
            np.bincount(classes[np.lexsort((classes, row))[:k]]).argmax() == own
            for row, own in zip(distances, classes, strict=True)
        ]
    )
    return np.mean([right[folds == fold].mean() for fold in np.unique(folds)])
