"""Verdicts against the data's own labels, and whether those data were new to the model."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mfcgpe_dist.compiled import Matrix
from mfcgpe_dist.evaluation.statistics import balanced_accuracy
from mfcgpe_dist.model.model import Model
from mfcgpe_dist.recordings.labels import label_key
from mfcgpe_dist.workflows.predict import Diagnosis

_SIGNATURE = slice(1, 16)  # features of either preset that need neither the speed nor the offset


@dataclass(frozen=True)
class Confusion:
    labels: list[str]
    counts: list[list[int]]  # of windows: true classes down, predicted across
    split: str
    accuracy: float | None  # None where the counts are no test


def training_detector(model: Model) -> Callable[[Matrix, object], bool]:
    """Tells whether a feature table holds a training window, whatever its file is now called."""

    def signatures(table: Matrix) -> set[bytes]:
        with np.errstate(over="ignore"):
            return {row.tobytes() for row in table[:, _SIGNATURE].astype(np.float32)}

    trained = signatures(model.table)
    return lambda table, _: not trained.isdisjoint(signatures(table))


def true_class(diagnosis: Diagnosis, model: Model) -> int | None:
    """The model's class for the label that the data give, if they give one that it knows."""
    keys, label = [label_key(str(label)) for label in model.labels], diagnosis.source.label
    return keys.index(label_key(label)) if label and label_key(label) in keys else None


def confusion_of(recordings: list[Diagnosis], model: Model) -> Confusion | None:
    """Each diagnosis's `detail` must be the `training_detector`'s answer."""
    known = [each for each in recordings if true_class(each, model) is not None]
    if not known:
        return None
    new = [each for each in known if not each.detail]
    counts = np.zeros((len(model.labels),) * 2, int)
    for each in new or known:
        said = Counter(each.windows)
        counts[true_class(each, model)] += [said[label] for label in model.labels]
    split = _new_split(new, len(known) - len(new), model) if new else _TRAINING_SPLIT
    if others := len(recordings) - len(known):
        split += f" Left out, for want of a label that the model knows: {others:,}."
    accuracy = balanced_accuracy(counts) if new else None
    return Confusion(list(map(str, model.labels)), counts.tolist(), split, accuracy)


_TRAINING_SPLIT = (
    "None: these are the training recordings. The model has seen windows of each, so agreement "
    "here is not an accuracy."
)


def _new_split(new: list[Diagnosis], trained: int, model: Model) -> str:
    words = (
        f"Recordings in which no training window was found: {len(new):,}. The score proves as much "
        "as they differ from the training ones: if they are of the same bearings, it may overstate "
        "the accuracy on another bearing or machine."
    )
    if trained:
        words += f" Left out, as the model was trained on them: {trained:,}."
    names = {origin.path for origin in model.origins}
    if alike := sum(each.source.short_name in names for each in new):
        words += (
            f" Named like a training file: {alike:,}. If those are the same files, with another "
            "span or channel or without added noise, this is no test of new recordings."
        )
    return words
