"""The part of a search's history that a model keeps."""

import numpy as np

from mfcgpe_dist.model.model import Curve

_POINTS = 200


def convergence_curves(history: np.ndarray, views: list[str]) -> list[Curve]:
    """Each island's fitness over the generations, thinned. Times are left out: they vary."""
    history = history[np.lexsort((history["generation"], history["island"], history["view"]))]
    curves = []
    starts = np.flatnonzero(history["generation"] == history["generation"][0])
    for records in np.split(history, starts[1:]):
        kept = records[np.linspace(0, len(records) - 1, min(len(records), _POINTS)).astype(int)]
        arrivals = records["generation"][records["immigrants"] > 0]
        curves.append(
            Curve(
                view=views[records["view"][0]],
                island=int(records["island"][0]),
                generations=kept["generation"].tolist(),
                best=_rounded(kept["best_fitness"]),
                mean=_rounded(kept["mean_fitness"]),
                arrivals=arrivals[:: max(1, len(arrivals) // _POINTS)].tolist(),
            )
        )
    return curves


def _rounded(values: np.ndarray) -> list[float | None]:
    return [value if value > -np.inf else None for value in values.round(6).tolist()]
