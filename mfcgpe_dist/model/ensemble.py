"""A model made ready to judge windows."""

from dataclasses import dataclass

import numpy as np

from mfcgpe_dist.compiled import Floats, Ints, Matrix, kernel
from mfcgpe_dist.gp.operators import FIRST_INPUT
from mfcgpe_dist.gp.running import construct
from mfcgpe_dist.model.model import Model, Scaling, View
from mfcgpe_dist.model.vote import FAMILIAR, RECORD, judge

_TIE_BREAK = 1e-6


@dataclass(frozen=True)
class Judgement:
    votes: np.ndarray  # window, view, class; a window's votes add up to 1
    strangeness: Matrix  # window, view; above 1 is unlike the training windows, NaN is no view
    standing: Ints  # each window's vote.FAMILIAR, UNKNOWN or OTHER_MACHINE

    @property
    def probabilities(self) -> Matrix:
        return self.votes.sum(axis=1)

    @property
    def classes(self) -> Ints:
        return self.probabilities.argmax(axis=1)

    @property
    def unfamiliar(self) -> np.ndarray:
        return self.standing != FAMILIAR


def scaled(values: Matrix, scaling: Scaling) -> Matrix:
    return np.where(scaling.gain == 0, 0.0, (values - scaling.offset) * scaling.gain)


def evolved_features(view: View, table: Matrix) -> Matrix:
    """The view's constructed features of each row, scaled as its KNN sees them."""
    return scaled(construct(np.array(view.codes()), table[:, view.columns]), view.evolved)


class Ensemble:
    """`plan` and `numbers` are the packed arrays that `vote.judge` reads."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.classes = np.array(model.classes, np.int64)
        self.longest_program = max(max(len(view.tree), len(view.columns)) for view in model.views)
        self.plan, self.numbers = _pack(model)

    def judge(self, table: Matrix) -> Judgement:
        model = self.model
        votes = np.empty((len(table), len(model.views), len(model.labels)))
        strangeness = np.empty(votes.shape[:2])
        standing = np.empty(len(table), np.int64)
        _judge_rows(
            np.require(table, np.float64, ["C", "W"]),
            self.plan,
            self.numbers,
            self.classes,
            model.settings.neighbours,
            np.empty((len(model.features) + self.longest_program, 1)),
            np.empty(self.longest_program, np.int64),
            np.empty(len(self.classes)),
            votes,
            strangeness,
            standing,
        )
        votes /= votes.sum(axis=(1, 2), keepdims=True)
        return Judgement(votes, strangeness, standing)


def _pack(model: Model) -> tuple[Ints, Floats]:
    records: list[int] = []
    programs: list[int] = []
    numbers: list[Floats] = []
    ranks = np.argsort(np.argsort([-view.fitness for view in model.views], kind="stable"))
    for view, rank in zip(model.views, ranks, strict=True):
        inputs = [FIRST_INPUT + column for column in view.columns]
        tree = [code if code < FIRST_INPUT else inputs[code - FIRST_INPUT] for code in view.codes()]
        for program, scaling, points in (
            (inputs, view.plain, scaled(model.table[:, view.columns], view.plain)),
            (tree, view.evolved, evolved_features(view, model.table)),
        ):
            start = RECORD * len(model.views) + len(programs)
            records += [start, start + len(program), sum(map(len, numbers))]
            programs += program
            numbers += [scaling.offset, scaling.gain, points.T.ravel()]
        records.append(sum(map(len, numbers)))
        # When the views disagree evenly, the fittest one decides.
        numbers.append(np.array([1 + _TIE_BREAK / 2.0**rank, view.reach]))
    return np.array(records + programs, np.int64), np.concatenate(numbers)


@kernel
def _judge_rows(
    table: Matrix,
    plan: Ints,
    numbers: Floats,
    classes: Ints,
    k: int,
    work: Matrix,
    stack: Ints,
    distances: Floats,
    votes: np.ndarray,
    strangeness: Matrix,
    standing: Ints,
) -> None:
    for row in range(len(table)):
        standing[row] = judge(
            table[row],
            plan,
            numbers,
            classes,
            k,
            work,
            stack,
            distances,
            votes[row],
            strangeness[row],
        )
