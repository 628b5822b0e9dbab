"""Labelled rows of features: all that a fit sees."""

from dataclasses import dataclass, field

import numpy as np

from mfcgpe_dist.compiled import Ints, Matrix
from mfcgpe_dist.errors import InputError
from mfcgpe_dist.model.model import Frame, Model, Origin


@dataclass(frozen=True)
class Examples:
    table: Matrix
    labels: np.ndarray
    features: list[str]
    views: dict[str, list[int]]
    frame: Frame | None = None
    origins: list[Origin] = field(default_factory=list)
    # Altered copies of each row's window, as (row, copy, feature); None where there are none.
    copies: np.ndarray | None = None

    def take(self, rows: Ints) -> "Examples":
        return Examples(
            self.table[rows],
            self.labels[rows],
            self.features,
            self.views,
            self.frame,
            [self.origins[row] for row in rows] if self.origins else [],
            None if self.copies is None else self.copies[rows],
        )


def examples_of(model: Model) -> Examples:
    """The examples that a model was fitted on."""
    labels = np.array(model.labels)[model.classes]
    views = {view.name: view.columns for view in model.views}
    return Examples(
        model.table, labels, model.features, views, model.frame, model.origins, model.copies
    )


def check_classes(labels: np.ndarray) -> None:
    names, counts = np.unique(labels, return_counts=True)
    if len(names) < 2:
        found = f"only one class, {names.tolist()[0]!r}" if len(names) else "no windows"
        raise InputError(f"The training data hold {found}. Give examples of two classes or more.")
    if single := names[counts < 2].tolist():
        raise InputError(
            f"Only one window (1 sample) to train on for {', '.join(map(repr, single[:10]))}. Each "
            "class needs two or more: give longer recordings, or choose a shorter window."
        )


def thinned_rows(labels: np.ndarray, limit: int | None) -> Ints:
    """At most `limit` rows of each class, evenly spaced, so a large class drowns no small one."""
    if limit is None or not len(labels):
        return np.arange(len(labels))
    kept = []
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        count = min(limit, len(rows))
        kept.append(rows[(2 * np.arange(count) + 1) * len(rows) // (2 * count)])
    return np.sort(np.concatenate(kept))


def draw_shots(labels: np.ndarray, shots: int, generator: np.random.Generator) -> Ints:
    """`shots` rows of each class, in their original order."""
    drawn = []
    for label in np.unique(labels).tolist():
        rows = np.flatnonzero(labels == label)
        if len(rows) < shots:
            raise InputError(
                f"Class {label!r} has {len(rows)} windows to train on, and --shots asks for "
                f"{shots}. Ask for fewer, or choose a shorter --window."
            )
        drawn.append(generator.choice(rows, shots, replace=False))
    return np.sort(np.concatenate(drawn))
