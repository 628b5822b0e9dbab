import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mfcgpe_dist import InputError, ViewFeatures, fault_orders
from tests.plain_features import plain_features


def features(windows, fs=12_000):
    return ViewFeatures(fs, preset="paper").fit_transform(windows)


@given(st.integers(32, 3000), st.integers(1, 20), st.integers(-6, 6), st.integers(0, 999))
def test_features_match_the_formulas(samples, count, decade, seed):
    windows = (np.random.default_rng(seed).exponential(size=(count, samples)) + 3) * 10.0**decade
    np.testing.assert_allclose(features(windows), plain_features(windows, 12_000), rtol=1e-7)


def test_moments_match_scipy_and_a_tone_is_found():
    tone = 2 * np.sin(2 * np.pi * 750 * np.arange(2048) / 12_000)
    noise = np.random.default_rng(0).gamma(2, size=2048)
    of_tone, of_noise = features(np.array([tone, noise]))
    assert of_tone[[1, 20, 24]] == pytest.approx([np.sqrt(2), 750, 1])
    assert of_noise[14] == pytest.approx(stats.skew(noise) * (2047 / 2048) ** 1.5)
    assert of_noise[15] == pytest.approx(stats.kurtosis(noise, fisher=False) * (2047 / 2048) ** 2)


def test_a_lone_impulse_has_finite_features():
    assert np.isfinite(features(np.eye(1, 64))).all()


def test_fault_orders_match_those_published_for_a_6205():
    published = {"bpfi": 5.4152, "bpfo": 3.5848, "bsf": 4.7135 / 2, "ftf": 0.39828}
    assert fault_orders(9, 0.3126, 1.537) == pytest.approx(published, rel=1e-3)
    assert fault_orders(9, 1, 5, contact_angle=90)["bpfo"] == pytest.approx(4.5)
    with pytest.raises(InputError, match="below the pitch"):
        fault_orders(9, 1.537, 0.3126)
