"""The training windows that a recording is most like."""

from dataclasses import dataclass

import numpy as np

from mfcgpe_dist.compiled import Matrix
from mfcgpe_dist.explanation.formulas import rows_with
from mfcgpe_dist.model.ensemble import evolved_features
from mfcgpe_dist.model.model import Label, Model, View

_SHOWN = 3
_WINDOWS_ASKED = 500


@dataclass(frozen=True)
class Neighbour:
    label: Label
    path: str | None  # None for a model that was fitted on arrays
    seconds: float | None
    share: float  # of the recording's windows that have it as their nearest


def nearest_training_windows(model: Model, view: View, table: Matrix) -> list[Neighbour]:
    """In the view's constructed features, for the windows whose features `table` holds."""
    queries = evolved_features(view, table[:: -(-len(table) // _WINDOWS_ASKED)])
    if np.isnan(table[:, view.columns]).any():
        return []
    rows = rows_with(view, model)
    points = evolved_features(view, model.table[rows])
    with np.errstate(over="ignore", invalid="ignore"):
        nearest = [np.square(points - query).sum(axis=1).argmin() for query in queries]
    shares = np.bincount(rows[nearest], minlength=len(model.table)) / len(nearest)
    neighbours = []
    for row in np.argsort(-shares, kind="stable")[: min(_SHOWN, np.count_nonzero(shares))]:
        origin = model.origins[row] if model.origins else None
        path, seconds = (origin.path, origin.seconds) if origin else (None, None)
        neighbours.append(
            Neighbour(model.labels[model.classes[row]], path, seconds, float(shares[row]))
        )
    return neighbours
