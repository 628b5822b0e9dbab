"""Dividing one set of windows into training and test rows, by the strongest unit it allows."""

from dataclasses import dataclass

import numpy as np

from mfcgpe_dist.compiled import Ints
from mfcgpe_dist.data.examples import draw_shots
from mfcgpe_dist.errors import InputError

BEARINGS, RECORDINGS, WINDOWS = range(3)
UNKNOWN = -1
_TEST_SHARE = 0.3

_HELD_OUT = (
    "whole bearings held out",
    "whole recordings held out",
    "windows held out that do not overlap the training windows, but come from the same recordings",
)
_MEANING = (
    "This tests bearings that the model has not seen. It says nothing of other machines.",
    "This tests new recordings, but perhaps of the same bearings, so it may overstate the accuracy "
    "on another bearing or machine.",
    "This shows that the recordings can be told apart. It does not show that the model will "
    "recognise another bearing, load, speed or machine.",
)


@dataclass(frozen=True)
class Division:
    train: Ints
    test: Ints
    strengths: dict[str, int]  # the unit held out for each class


def divide(
    labels: np.ndarray,
    units: dict[int, Ints],
    shots: int | None,
    generator: np.random.Generator,
) -> Division:
    """`units` numbers each row's bearing and recording, with `UNKNOWN` where there is none."""
    names, classes = np.unique(labels, return_inverse=True)
    tested = np.zeros(len(labels), bool)
    withheld = np.zeros(len(labels), bool)
    strengths = np.full(len(names), WINDOWS)
    for strength in (BEARINGS, RECORDINGS):
        waiting = strengths == WINDOWS
        # A row of unknown bearing might be of the bearing that is held out.
        waiting[classes[units[strength] == UNKNOWN]] = False
        held = _whole_units(classes, units[strength], ~withheld, waiting, shots or 2, generator)
        withheld |= held
        tested |= held & waiting[classes]
        strengths[classes[held & waiting[classes]]] = strength
    for label in np.flatnonzero(strengths == WINDOWS):
        rows = generator.permutation(np.flatnonzero((classes == label) & ~withheld))
        kept = shots or max(2, round((1 - _TEST_SHARE) * len(rows)))
        if len(rows) <= kept:
            raise InputError(
                f"Class {names[label].item()!r} has {len(rows)} windows: too few to train on "
                f"{kept} and test on the rest. Choose a shorter --window, or fewer --shots."
            )
        withheld[rows[kept:]] = tested[rows[kept:]] = True
    train = training_rows(np.flatnonzero(~withheld), labels, shots, generator)
    by_class = dict(zip(names.tolist(), strengths.tolist(), strict=True))
    return Division(train, np.flatnonzero(tested), by_class)


def training_rows(
    allowed: Ints, labels: np.ndarray, shots: int | None, generator: np.random.Generator
) -> Ints:
    return allowed[draw_shots(labels[allowed], shots, generator)] if shots else allowed


def _whole_units(
    classes: Ints,
    units: Ints,
    available: np.ndarray,
    waiting: np.ndarray,
    needed: int,
    generator: np.random.Generator,
) -> np.ndarray:
    """Hold out units at random, while every class keeps `needed` rows to train on."""
    counts = np.zeros((units.max() + 2, len(waiting)), int)  # the last row takes UNKNOWN
    np.add.at(counts, (units[available], classes[available]), 1)
    left = counts.sum(axis=0)
    wanted = np.maximum(1, np.round(_TEST_SHARE * np.count_nonzero(counts, axis=0))) * waiting
    held = []
    for unit in generator.permutation(units.max() + 1):
        present = counts[unit] > 0
        if (wanted[present] > 0).any() and (left - counts[unit] >= needed)[present].all():
            held.append(unit)
            left -= counts[unit]
            wanted -= present
    return available & np.isin(units, held)


def describe(divisions: list[Division]) -> str:
    """Which unit was held out, and what that proves. The weakest of the runs counts."""
    weakest = {
        label: max(division.strengths[label] for division in divisions)
        for label in divisions[0].strengths
    }
    used = sorted(set(weakest.values()))
    if len(used) == 1:
        return f"{_HELD_OUT[used[0]].capitalize()}. {_MEANING[used[0]]}"
    return " ".join(
        f"For {', '.join(label for label, own in weakest.items() if own == strength)}: "
        f"{_HELD_OUT[strength]}. {_MEANING[strength]}"
        for strength in used
    )
