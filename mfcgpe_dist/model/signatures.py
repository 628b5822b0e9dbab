"""Which of the general model's signs each class shows."""

import re

import numpy as np

from mfcgpe_dist.compiled import Ints, Matrix
from mfcgpe_dist.data.examples import Label
from mfcgpe_dist.model.weighted_vote import SIGNS, read_signs

# A label that names the part says which sign to expect, even if its few examples are faint.
_NAMED = tuple(
    re.compile(rf"(?<![a-z])({words})(?![a-z])")
    for words in (
        "inner(race|ring)?|ir|irf|bpfi|innenring",
        "outer(race|ring)?|orf|bpfo|au(ss|ß)enring|^or",
        "(ball|roller|rolling)(?!.?bearing)(element)?|bsf|wälzkörper",
    )
)
_FROM_THE_NAME = 0.6
_ROUNDS = 3
# How often a class shows what its examples did not.
_STRAY_SIGN = 0.01
_MISSING_SIGN = 0.08
_SIGN_IF_HEALTHY = 0.005


def signatures(
    table: Matrix,
    columns: list[int],
    classes: Ints,
    cells: Ints,
    labels: list[Label],
    healthy: int | None,
) -> Matrix:
    """By class, the chance of each sign and then of none. Each machine's examples count alike."""
    shown, readable = np.zeros((len(table), SIGNS + 1)), np.zeros(len(table))
    for row, features in enumerate(np.array(table) if columns else ()):
        readable[row] = read_signs(np.array(columns), features, shown[row])
    counts, shares = readable / np.bincount(cells)[cells], np.ones((len(labels), SIGNS + 1))
    # Expectation-maximisation, so that many faint hints do not add up to a sign.
    for _ in range(_ROUNDS):
        likely = _normalised(shown * shares[classes])
        shares = np.zeros_like(shares)
        np.add.at(shares, classes, counts[:, None] * likely)
    shares = _normalised(shares)
    for number, label in enumerate(labels):
        named = [bool(part.search(str(label).lower())) for part in _NAMED]
        if number != healthy and any(named):
            shares[number] += _FROM_THE_NAME * (np.array([*named, 0]) / sum(named) - shares[number])
        shares[number] += (
            _SIGN_IF_HEALTHY if number == healthy else [*[_STRAY_SIGN] * SIGNS, _MISSING_SIGN]
        )
    return _normalised(shares).round(6)


def _normalised(rows: Matrix) -> Matrix:
    return (rows + 1e-12) / (rows + 1e-12).sum(axis=1, keepdims=True)
