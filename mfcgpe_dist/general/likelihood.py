"""How well signs explain labels, and the weights that explain them best.

Some real faults leave no sign. The likelihood allows for that, or those examples would drag the
limit down to where sound bearings lie.
"""

import hashlib
from itertools import pairwise

import numpy as np
from scipy.optimize import minimize

from mfcgpe_dist.compiled import Floats, Ints, Matrix
from mfcgpe_dist.fitness.objective import WORST
from mfcgpe_dist.general.corpus import LABELS, NORMAL, Corpus
from mfcgpe_dist.gp.running import run_tree
from mfcgpe_dist.gp.trees import Trees

HEALTHY_WEIGHT = 4.0  # sound bearings are the rule, and a false alarm costs trust
_UNSEEN = 0.03  # the chance of each fault where there is no sign, while weights are sought
_MISLABELLED = 0.0025
_RIDGE = 5e-4


def chances(odds: Matrix) -> Matrix:
    """From log odds by fault and example: the chance of each fault's sign, and then of none."""
    scaled = np.vstack([np.exp(np.minimum(odds, 200.0)), np.ones(odds.shape[1])])
    return scaled / scaled.sum(axis=0)


class Likelihood:
    def __init__(self, classes: Ints) -> None:
        given_sign = np.full((len(LABELS),) * 2, _MISLABELLED)
        given_sign[:, NORMAL] = _UNSEEN
        np.fill_diagonal(given_sign, given_sign.diagonal() + 1 - given_sign.sum(axis=0))
        self._given_sign = np.ascontiguousarray(given_sign[classes].T)
        weights = np.where(classes == NORMAL, HEALTHY_WEIGHT, 1.0)
        self.weights = weights / weights.sum()

    def mean_log(self, odds: Matrix) -> float:
        return float(np.log((chances(odds) * self._given_sign).sum(axis=0)) @ self.weights)

    def slopes(self, odds: Matrix) -> Matrix:
        signs = chances(odds)
        joint = signs * self._given_sign
        return ((joint / joint.sum(axis=0) - signs) * self.weights)[:NORMAL]

    def best_weights(self, terms: np.ndarray) -> tuple[Floats, float]:
        """For `terms` by term, fault and example: weights that are not negative, and a bias."""
        mean, spread = terms.mean(axis=(1, 2)), terms.std(axis=(1, 2)) + 1e-9
        table = (terms.reshape(len(terms), -1) - mean[:, None]) / spread[:, None]

        def loss(values: Floats) -> tuple[float, Floats]:
            odds = (values[1:] @ table + values[0]).reshape(terms.shape[1:])
            slopes = self.slopes(odds).ravel()
            penalty = _RIDGE * values[1:] @ values[1:] / 2
            gradient = np.r_[-slopes.sum(), _RIDGE * values[1:] - table @ slopes]
            return penalty - self.mean_log(odds), gradient

        bounds = [(None, None)] + [(0, None)] * len(terms)
        exact = {"ftol": 1e-14, "gtol": 1e-9, "maxiter": 2_000}
        best = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds, options=exact).x
        return best[1:] / spread, float(best[0] - best[1:] / spread @ mean)


def unseen_faults(signs: Matrix, classes: Ints) -> Floats:
    """The share of each fault among the examples that show no sign."""
    return np.bincount(classes, signs[NORMAL], len(LABELS))[:NORMAL] / signs[NORMAL].sum()


class HeldOutLikelihood:
    """A tree's fitness: the likelihood on each fold, with its formulas weighted on the others.

    The weights come from one Newton step, taken from the best weighting of the plain inputs. That
    is a least-squares problem, and a fold is left out of it by a subtraction.
    """

    def __init__(self, corpus: Corpus, folds: Ints) -> None:
        order = np.argsort(folds, kind="stable")
        self.rows = len(order)
        self._edges = np.r_[0, np.cumsum(np.unique(folds, return_counts=True)[1])].tolist()
        self._likelihood = Likelihood(corpus.classes[order])
        inputs = corpus.inputs[order].transpose(2, 1, 0)
        weights, bias = self._likelihood.best_weights(inputs)
        odds = np.tensordot(weights, inputs, 1) + bias
        signs = chances(odds)[:NORMAL]
        curvature = (signs * (1 - signs) + 1e-3) * self._likelihood.weights
        # From here on the three faults of an example lie together, so a fold is one stretch.
        self._inputs = corpus.inputs[order].reshape(-1, len(inputs)).T.copy()
        self._curvature = curvature.T.ravel().round(12)
        self._target = (odds + self._likelihood.slopes(odds) / curvature).T.ravel().round(4)

    def score(self, trees: Trees) -> Floats:
        inputs, nodes = len(self._inputs), trees.codes.shape[1]
        work, stack = np.empty((inputs + nodes + 2, self._inputs.shape[1])), np.empty(nodes, int)
        work[:inputs], work[-2], work[-1] = self._inputs, 1.0, self._target
        scores = np.empty(len(trees.lengths))
        for row in range(len(scores)):
            count = run_tree(np.array(trees.tree(row)), work, inputs, stack)
            scores[row] = self._held_out(work[[*stack[:count], -2, -1]])
        return np.where(np.isfinite(scores), scores.round(7), WORST)

    def _held_out(self, table: Matrix) -> float:
        """The rows of `table` are the formulas, then ones, then the target."""
        folds = [slice(3 * start, 3 * stop) for start, stop in pairwise(self._edges)]
        weighted = table * self._curvature
        own = np.array([weighted[:-1, fold] @ table[:, fold].T for fold in folds])
        others = own.sum(axis=0) - own
        normal = others[:, :, :-1] * (1 + 1e-4 * np.eye(len(table) - 1))
        normal += 1e-9 * np.eye(len(table) - 1)
        weights = np.maximum(np.linalg.solve(normal, others[:, :, -1:])[:, :, 0], 0.0)
        sums = others[:, -1]
        weights[:, -1] = (sums[:, -1] - (weights[:, :-1] * sums[:, :-2]).sum(axis=1)) / sums[:, -2]
        odds = np.concatenate([w @ table[:-1, f] for w, f in zip(weights, folds, strict=True)])
        return self._likelihood.mean_log(np.ascontiguousarray(odds.reshape(-1, 3).T))

    def digest(self) -> str:
        parts = (self._inputs, self._target, np.array(self._edges))
        return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()
