import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.plain_features import plain_features
from mfcgpe_dist import InputError, ViewFeatures, fault_orders
from mfcgpe_dist.views.windows import default_window, flat_windows, with_noise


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


def test_the_default_window_follows_the_rate_the_speed_and_the_room():
    assert default_window("paper", 51_200, 600, bool) == 2048
    assert default_window("robust", 12_000, 1797, bool) == 4096
    assert default_window("robust", 12_000, 600, bool) == 16_384
    assert default_window("robust", 12_000, None, bool) == 8192
    assert default_window("robust", 25_600, 1800, lambda window: window <= 2560) == 2048


def test_flat_windows_are_found_at_another_rate():
    signal = np.random.default_rng(0).normal(size=1000)
    signal[251:502] = signal[760:] = 1.0
    assert flat_windows(signal, 4, 250.5).tolist() == [False, True, False, False]


def test_noise_is_relative_to_each_windows_own_power():
    generator = np.random.default_rng(0)
    windows = generator.normal(size=(2, 50_000)) * [[1], [100]] + 7
    added = with_noise(windows, 10, generator) - windows
    assert added.var(axis=1) / windows.var(axis=1) == pytest.approx([0.1, 0.1], rel=0.03)
