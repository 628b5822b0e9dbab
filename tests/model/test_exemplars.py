import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from mfcgpe_dist.model.reference import exemplars


@settings(deadline=None, max_examples=25)
@given(st.sampled_from([1, 4, 40, 700]), st.sampled_from([0, 2**30]), st.integers(0, 99))
def test_a_smoothed_exemplar_moves_toward_its_five_nearest_with_ties_in_order(rows, offset, seed):
    points = offset + np.random.default_rng(seed).integers(0, 3, (rows, 12)).astype(float)
    nearest = np.argsort(cdist(points, points, "sqeuclidean"), kind="stable")[:, :5]
    found, _ = exemplars(points[:, None], np.zeros(rows, int), "smoothed")
    assert np.array_equal(found, (points + points[nearest].mean(axis=1)) / 2)
