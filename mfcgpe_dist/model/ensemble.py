"""A model made ready to judge windows."""

from dataclasses import dataclass

import numpy as np

from mfcgpe_dist.compiled import Floats, Ints, Matrix, kernel
from mfcgpe_dist.data.dataset import UNNAMED
from mfcgpe_dist.gp.primitives import FIRST_INPUT
from mfcgpe_dist.gp.running import construct
from mfcgpe_dist.model.model import FittedView, Model, Scaling
from mfcgpe_dist.model.reference import FAR, Reference, exemplars
from mfcgpe_dist.model.samples import Samples, all_samples, at_one_speed, cells_of, view_samples
from mfcgpe_dist.model.scaling import scaled
from mfcgpe_dist.model.vote import (
    FAMILIAR,
    KNNS,
    UNSTATED,
    UNTRAINED,
    Rules,
    Tally,
    Voter,
    Workspace,
    consult,
    load_window,
    majority_vote,
)
from mfcgpe_dist.model.weighted_vote import SIGNS, weighted_vote
from mfcgpe_dist.views.view import Exemplars

_RUNAWAY = 2.0  # a formula's coordinate is held within this many times its range in training
_TIE_BREAK = 1e-6
_USUAL_TRANSFER = 0.5  # where no machine could be held out to measure it


@dataclass(frozen=True)
class Judgement:
    """The fields of a `Tally`, for many windows."""

    nearest: np.ndarray
    closest: np.ndarray
    evidence: np.ndarray
    strangeness: Matrix
    signs: Matrix
    by_signs: Matrix
    probabilities: Matrix
    status: Ints

    @property
    def classes(self) -> Ints:
        return self.probabilities.argmax(axis=1)

    def choices(self, view: int) -> Ints:
        """The class that one view gives each window. Without a say, it names the nearest."""
        evidence, plain = self.evidence[:, view], self.nearest[:, KNNS * view]
        return np.where(np.ptp(evidence, axis=1) > 0, evidence.argmax(axis=1), plain.argmin(axis=1))

    @property
    def unfamiliar(self) -> np.ndarray:
        return self.status != FAMILIAR


def evolved_features(model: Model, view: FittedView, table: Matrix) -> Matrix:
    """The constructed features of the view's best tree for each row, scaled as its KNN has them."""
    values = construct(np.array(view.codes()), at_one_speed(table, model.trend)[:, view.columns])
    count = values.shape[1]
    return scaled(values, view.evolved.offset[:count], view.evolved.gain[:count])


class Ensemble:
    """The voters and the rules of a model. The exports write out the same values."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.weighted = model.settings.vote == "weighted"
        examples, self._classes = model.examples(), np.array(model.classes)
        names, self._machine_of = np.unique(examples.machines, return_inverse=True)
        self.machines: list[str] = names.tolist()
        self._cells = cells_of(self._classes, examples.machines)
        self._samples = all_samples(examples, model.trend)
        voters = [voter for view in model.views for voter in self._voters_of(view)]
        self.voters: list[Voter] = [voter for voter, _ in voters]
        self.exemplar_rows: list[Ints] = [rows for _, rows in voters]
        self.rules = self._rules(examples.log_speeds)
        del self._samples

    def machine_number(self, name: str) -> int:
        """An unknown name means a new machine only if the trained ones were named alike."""
        if name and name in self.machines:
            return self.machines.index(name)
        alike = [
            each and each.startswith(UNNAMED) == name.startswith(UNNAMED) for each in self.machines
        ]
        return UNTRAINED if name and all(alike) else UNSTATED

    def workspace(self) -> Workspace:
        longest = max(len(voter.program) for voter in self.voters)
        return Workspace(
            np.zeros((len(self.model.features) + longest, 1)),
            np.zeros(longest, np.int64),
            np.zeros(longest),
            np.zeros(max(len(voter.reference.classes) for voter in self.voters)),
        )

    def tallies(self, *windows: int) -> Tally:
        """Blank, with a first axis for the windows if their number is given."""
        views, labels = len(self.model.views), len(self.model.labels)
        return Tally(
            np.zeros((*windows, KNNS * views, labels)),
            np.zeros((*windows, KNNS * views), np.int64),
            np.zeros((*windows, views, labels)),
            np.zeros((*windows, views)),
            np.zeros((*windows, SIGNS + 1)),
            np.zeros((*windows, labels)),
            np.zeros((*windows, labels)),
        )

    def judge(self, table: Matrix, machines: np.ndarray | str = "") -> Judgement:
        """`machines` names the machine of all the rows, or of each; "" where it is not known."""
        names, name_of = np.unique(np.broadcast_to(machines, len(table)), return_inverse=True)
        numbers = np.array(list(map(self.machine_number, names.tolist())), np.int64)[name_of]
        rows, trend = np.require(table, np.float64, ["C", "W"]), self.model.trend
        tallies, space, status = self.tallies(len(rows)), self.workspace(), np.empty_like(numbers)
        # Unpickled arrays can be read-only, for which numba would compile again.
        loaded, slopes = np.empty_like(rows), np.array(trend.slopes)
        _load_rows(rows, slopes, trend.centre, trend.reach, loaded)
        for number, voter in enumerate(self.voters):
            _consult_rows(voter, loaded, space, number, tallies.nearest, tallies.closest)
        _vote_rows(self.weighted or None, self.rules, rows, numbers, tallies, status)
        return Judgement(*tallies, status)

    def _voters_of(self, view: FittedView) -> list[tuple[Voter, Ints]]:
        inputs = [FIRST_INPUT + column for column in view.columns]
        forest = view.forest()
        program = [code if code < FIRST_INPUT else inputs[code - FIRST_INPUT] for code in forest]
        samples = view_samples(self._samples, self._classes, view.columns)
        formulas = Samples(samples.values[:, :1], samples.rows, samples.classes).constructed(forest)
        if not self.weighted:
            k = self.model.settings.neighbours
            return [
                self._voter(inputs, samples, view.plain, "windows"),
                self._voter(program, formulas, view.evolved, "windows", neighbours=k),
            ]
        return [
            self._voter(inputs, samples, view.plain, view.role.exemplars),
            self._voter(program, formulas, view.evolved, "smoothed", bounded=True),
        ]

    def _voter(
        self,
        program: list[int],
        samples: Samples,
        scaling: Scaling,
        kind: Exemplars,
        neighbours: int = 0,
        bounded: bool = False,
    ) -> tuple[Voter, Ints]:
        """And the training row of each of its exemplars."""
        values = samples.values if kind == "copies" else samples.values[:, :1]
        offset, gain = np.array(scaling.offset), np.array(scaling.gain)
        points, windows = exemplars(scaled(values, offset, gain), self._cells[samples.rows], kind)
        bound = _RUNAWAY * float(np.abs(points).max()) if bounded else FAR
        reference = Reference(offset, gain, bound, points.T.copy(), samples.classes[windows])
        return Voter(np.array(program, np.int64), reference, neighbours), samples.rows[windows]

    def _rules(self, log_speeds: Floats) -> Rules:
        model, views = self.model, self.model.views
        duty = {view.role.duty: number for number, view in enumerate(views)}
        spectrum = duty.get("spectrum", -1)
        # When the views disagree evenly, the fittest one decides.
        ranks = np.argsort(np.argsort([-view.fitness for view in views], kind="stable"))
        weights = np.array([(view.plain.weight, view.evolved.weight) for view in views])
        trained = np.zeros((len(self.machines) + 1, len(model.labels)))
        trained[self._machine_of, self._classes] = trained[-1] = 1.0
        speeds = np.column_stack([self._machine_of, log_speeds])[~np.isnan(log_speeds)]
        signs, levels = (np.array(each, np.int64) for each in (model.signs, model.levels))
        accuracy = model.new_machine_accuracy
        return Rules(
            weights=weights * (1 + _TIE_BREAK / 2.0 ** ranks[:, None]),
            limits=np.array([view.limits for view in views]),
            carries=np.array([view.role.carries for view in views], np.int64),
            spectrum_view=spectrum,
            signs_view=duty.get("signs", -1),
            healthy=-1 if model.healthy is None else model.healthy,
            machines=self._machine_of[self.exemplar_rows[KNNS * max(spectrum, 0)]],
            trained=trained,
            speeds=np.ascontiguousarray(np.unique(speeds, axis=0)),
            signatures=np.array(model.signatures),
            sign_columns=signs,
            level_columns=levels,
            quietest=np.fmin.reduce(model.table[:, levels], axis=0),
            transfer=_USUAL_TRANSFER if accuracy is None else accuracy,
        )


@kernel
def _load_rows(table: Matrix, slopes: Floats, centre: float, reach: float, out: Matrix) -> None:
    for row in range(len(table)):
        load_window(table[row], slopes, centre, reach, out[row])


@kernel
def _consult_rows(
    voter: Voter, table: Matrix, space: Workspace, number: int, nearest: np.ndarray, closest: Matrix
) -> None:
    for row in range(len(table)):
        closest[row, number] = consult(voter, table[row], space, nearest[row, number])


@kernel
def _vote_rows(
    weighted: bool | None, rules: Rules, table: Matrix, machines: Ints, many: Tally, status: Ints
) -> None:
    """None for `weighted` is known when compiling, so a majority never waits for the other."""
    for row in range(len(table)):
        tally = Tally(
            many.nearest[row],
            many.closest[row],
            many.evidence[row],
            many.strangeness[row],
            many.signs[row],
            many.by_signs[row],
            many.probabilities[row],
        )
        if weighted is None:
            status[row] = majority_vote(rules, table[row], machines[row], tally)
        else:
            status[row] = weighted_vote(rules, table[row], machines[row], tally)
