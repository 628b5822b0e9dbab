"""A model made ready to judge windows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mfcgpe_dist.compiled import Floats, Ints, Matrix, kernel
from mfcgpe_dist.gp.primitives import FIRST_INPUT
from mfcgpe_dist.gp.running import construct
from mfcgpe_dist.model.exemplars import constructed, exemplars, scaled, view_samples
from mfcgpe_dist.model.model import Model, View
from mfcgpe_dist.model.roles import BAND_ROLE, FAULT_ROLE, role_of
from mfcgpe_dist.model.vote import FAMILIAR, HEADER, RECORD, judge

_TIE_BREAK = 1e-6


@dataclass(frozen=True)
class Judgement:
    evidence: np.ndarray  # window, view, class; only differences between classes count
    probabilities: Matrix  # window, class
    strangeness: Matrix  # window, view; above 1 is unlike the training windows, NaN is no view
    standing: Ints  # each window's vote.FAMILIAR, UNKNOWN or OTHER_MACHINE

    @property
    def classes(self) -> Ints:
        return self.probabilities.argmax(axis=1)

    @property
    def unfamiliar(self) -> np.ndarray:
        return self.standing != FAMILIAR


def evolved_features(view: View, table: Matrix) -> Matrix:
    """The view's constructed features of each row, scaled as its KNN sees them."""
    return scaled(construct(np.array(view.codes()), table[:, view.columns]), view.evolved)


class Ensemble:
    """`constants` and `buffers` hold the arguments of `vote.judge`, by name and in order."""

    def __init__(self, model: Model) -> None:
        self.model = model
        plan, numbers, self._most_exemplars = _pack(model)
        k = model.settings.neighbours if model.settings.preset == "paper" else 0
        self.constants: dict[str, Any] = {"plan": plan, "numbers": numbers, "k": k}

    def buffers(self) -> dict[str, np.ndarray]:
        """Scratch and outputs for one window."""
        views, labels = self.model.views, len(self.model.labels)
        longest_program = max(max(len(view.tree), len(view.columns)) for view in views)
        return {
            "work": np.zeros((len(self.model.features) + longest_program, 1)),
            "stack": np.zeros(longest_program, np.int64),
            "distances": np.zeros(self._most_exemplars),
            "nearest": np.zeros(labels),
            "evidence": np.zeros((len(views), labels)),
            "probabilities": np.zeros(labels),
            "strangeness": np.zeros(len(views)),
        }

    def judge(self, table: Matrix) -> Judgement:
        buffers = self.buffers()
        outputs = {
            name: np.empty((len(table), *buffers.pop(name).shape))
            for name in ("evidence", "probabilities", "strangeness")
        }
        standing = np.empty(len(table), np.int64)
        # Unpickled arrays can be read-only, for which numba would compile again.
        plan, numbers = (np.require(self.constants[n], None, "W") for n in ("plan", "numbers"))
        rows, k = np.require(table, np.float64, ["C", "W"]), self.constants["k"]
        _judge_rows(rows, plan, numbers, k, **buffers, **outputs, standing=standing)
        return Judgement(**outputs, standing=standing)


def _pack(model: Model) -> tuple[Ints, Floats, int]:
    header, numbers = _header(model)
    records: list[int] = []
    lists: list[int] = []
    most = 0
    for view, boost in zip(model.views, _tie_breaks(model), strict=True):
        inputs = [FIRST_INPUT + column for column in view.columns]
        tree = [code if code < FIRST_INPUT else inputs[code - FIRST_INPUT] for code in view.codes()]
        samples, classes = view_samples(
            model.table, model.copies, np.array(model.classes), view.columns
        )
        for program, voter, values in (
            (inputs, view.plain, samples),
            (tree, view.evolved, constructed(view.codes(), samples)),
        ):
            points, owners = exemplars(scaled(values, voter), classes, voter.exemplars)
            start = HEADER + RECORD * len(model.views) + len(lists)
            stop = start + len(program)
            records += [start, stop, stop + len(owners), sum(map(len, numbers))]
            lists += program + owners.tolist()
            strength = np.array([boost * voter.weight, voter.reach])
            numbers += [strength, voter.offset, voter.gain, points.T.ravel()]
            most = max(most, len(owners))
        records.append(sum(map(len, numbers)))
        numbers.append(view.limits)
    return np.array(header + records + lists, np.int64), np.concatenate(numbers), most


def _header(model: Model) -> tuple[list[int], list[Floats]]:
    roles = [role_of(view.columns, model.settings.preset, model.frame) for view in model.views]
    if BAND_ROLE not in roles:
        return [-1, -1, 0, 0], []
    bands = roles.index(BAND_ROLE)
    faults = roles.index(FAULT_ROLE) if FAULT_ROLE in roles else -1
    column, classes = model.features.index("level"), np.array(model.classes)
    levels = [model.table[classes == label, column] for label in range(len(model.labels))]
    return [bands, faults, column, 0], [np.ravel([(own.min(), own.max()) for own in levels])]


def _tie_breaks(model: Model) -> Floats:
    """When the views disagree evenly, the fittest one decides."""
    ranks = np.argsort(np.argsort([-view.fitness for view in model.views], kind="stable"))
    return 1 + _TIE_BREAK / 2.0**ranks


@kernel
def _judge_rows(
    table: Matrix,
    plan: Ints,
    numbers: Floats,
    k: int,
    work: Matrix,
    stack: Ints,
    distances: Floats,
    nearest: Floats,
    evidence: np.ndarray,
    probabilities: Matrix,
    strangeness: Matrix,
    standing: Ints,
) -> None:
    for row in range(len(table)):
        standing[row] = judge(
            table[row],
            plan,
            numbers,
            k,
            work,
            stack,
            distances,
            nearest,
            evidence[row],
            probabilities[row],
            strangeness[row],
        )
