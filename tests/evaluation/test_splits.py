import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score

from mfcgpe_dist.evaluation.splits import BEARINGS, RECORDINGS, UNKNOWN, WINDOWS, describe, divide
from mfcgpe_dist.evaluation.statistics import balanced_accuracy, confusion_matrix


def divided(recordings, shots=None, seed=0):
    """Each recording is (label, bearing), and has eight windows."""
    labels, bearings = (np.repeat(column, 8) for column in zip(*recordings, strict=True))
    units = {BEARINGS: bearings, RECORDINGS: np.arange(len(labels)) // 8}
    return divide(labels, units, shots, np.random.default_rng(seed)), labels, units


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.integers(UNKNOWN, 4)), min_size=1, max_size=12),
    st.sampled_from([None, 2, 5]),
    st.integers(0, 99),
)
def test_the_unit_that_is_said_to_be_held_out_is(recordings, shots, seed):
    division, labels, units = divided(recordings, shots, seed)
    assert not set(division.train) & set(division.test)
    for label, strength in division.strengths.items():
        train, test = (rows[labels[rows] == label] for rows in (division.train, division.test))
        assert len(test) and (len(train) == shots if shots else len(train) >= 2)
        if strength != WINDOWS:
            assert not set(units[strength][test]) & set(units[strength][division.train])
            assert UNKNOWN not in units[strength][labels == label]


def test_each_class_gets_the_strongest_unit_that_it_allows():
    division, _, _ = divided([("a", 0), ("a", 1), ("b", 2), ("b", 2), ("c", 3)])
    assert division.strengths == {"a": BEARINGS, "b": RECORDINGS, "c": WINDOWS}
    words = describe([division])
    assert "For a: whole bearings" in words and "For c: windows" in words


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=2))
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_balanced_accuracy_matches_scikit_learn(pairs):
    truth, predicted = np.array(pairs).T
    ours = balanced_accuracy(np.array(confusion_matrix(truth, predicted, 4)))
    assert ours == pytest.approx(balanced_accuracy_score(truth, predicted))
