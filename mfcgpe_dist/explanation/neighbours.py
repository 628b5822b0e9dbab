"""The training windows that a recording is most like."""

from dataclasses import dataclass

import numpy as np

from mfcgpe_dist.compiled import Matrix
from mfcgpe_dist.data.examples import Label
from mfcgpe_dist.model.ensemble import Judgement
from mfcgpe_dist.model.model import Model
from mfcgpe_dist.model.samples import at_one_speed
from mfcgpe_dist.model.scaling import scaled

_SHOWN = 3
_WINDOWS_ASKED = 500


@dataclass(frozen=True)
class Neighbour:
    label: Label
    path: str | None  # None for a model that was fitted on arrays
    seconds: float | None
    share: float  # of the recording's windows that have it as their nearest


def nearest_training_windows(
    model: Model, table: Matrix, judgement: Judgement
) -> list[list[Neighbour]]:
    """For each view: each window's nearest, of the class that the view gave it.

    Those of the class that it gave most windows come first.
    """
    known, asked = at_one_speed(model.table, model.trend), at_one_speed(table, model.trend)
    classes, found = np.array(model.classes), []
    for number, view in enumerate(model.views):
        rows = np.flatnonzero(~np.isnan(judgement.strangeness[:, number]))
        choices, scaling = judgement.choices(number), (view.plain.offset, view.plain.gain)
        points, nearest = scaled(known[:, view.columns], *scaling), []
        for row in rows[:: max(1, len(rows) // _WINDOWS_ASKED)]:
            own = np.flatnonzero(classes == choices[row])
            with np.errstate(over="ignore", invalid="ignore"):
                gaps = np.square(points[own] - scaled(asked[row, view.columns], *scaling))
            # A training window that lacks the view is never the nearest.
            nearest.append(
                own[np.where(np.isnan(gaps).all(1), np.inf, np.nansum(gaps, 1)).argmin()]
            )
        voted = np.bincount(choices[rows], minlength=1).argmax()
        found.append(_commonest(model, nearest, voted))
    return found


def _commonest(model: Model, nearest: list[int], voted: np.intp) -> list[Neighbour]:
    rows, counts = np.unique(np.array(nearest, int), return_counts=True)
    order = np.lexsort((-counts, np.array(model.classes)[rows] != voted))[:_SHOWN]
    neighbours = []
    for row, count in zip(rows[order], counts[order], strict=True):
        origin = model.origins[row] if model.origins else None
        path, seconds = (origin.path, origin.seconds) if origin else (None, None)
        label = model.labels[model.classes[row]]
        neighbours.append(Neighbour(label, path, seconds, float(count / len(nearest))))
    return neighbours
