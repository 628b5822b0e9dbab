from pathlib import Path

import numpy as np
import pytest
from scipy.signal import hilbert

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings.problems import notes
from mfcgpe_dist.recordings.recording import Recording, Source
from mfcgpe_dist.recordings.resampling import resample
from mfcgpe_dist.recordings.simulation import FAULTS, Rig, simulate
from mfcgpe_dist.recordings.units import canonical_unit, convert


def tone(hz, fs, count):
    return np.sin(2 * np.pi * hz * np.arange(count) / fs + 1)


@pytest.mark.parametrize(("fs", "count"), [(48_000, 1_100_000), (51_200, 9_999), (11_025, 5_000)])
def test_resampling_keeps_a_tone_and_an_offset(fs, count):
    result = resample(1_000 + tone(300, fs, count), fs, 12_000)
    error = np.abs(result - 1_000 - tone(300, 12_000, round(count * 12_000 / fs)))
    assert error[300:-300].max() < 1e-4
    assert error.max() < 0.1


def test_resampling_does_not_alias(signal):
    assert np.abs(resample(tone(9_000, 48_000, 48_000), 48_000, 12_000)[300:-300]).max() < 1e-4
    assert resample(signal, 12_000, 12_000.0) is signal


@pytest.mark.parametrize("spelling", ["m/s^2", "M/S2", "m/s²", "m s-2", "m/s/s", "[m/sec^2]"])
def test_units_are_converted(spelling):
    assert convert(np.array([9.80665]), canonical_unit(spelling), "g") == pytest.approx([1])


def test_other_quantities_are_not_converted(signal):
    assert convert(signal, None, "g") is signal
    with pytest.raises(InputError, match="velocity"):
        convert(signal, "mm/s", "g")


@pytest.mark.parametrize(
    ("change", "unit", "wanted"),
    [
        (lambda x: x, "g", []),
        (lambda x: (x * 100).round(), None, []),
        (lambda x: tone(30.1, 25_600, 25_600).round(3), None, []),
        (lambda x: x.clip(None, 0.3), None, ["clipping"]),
        (lambda x: np.r_[x[:77], np.zeros(300), x], None, ["flat stretch: 300 equal"]),
        (lambda x: x / 1_000, "m/s²", ["very low level"]),
        (lambda x: (x * 5).round(), None, ["very low level"]),
    ],
)
def test_notes(change, unit, wanted, signal):
    found = notes(Recording(Source(Path("a")), {"1": change(signal)}, 25_600, {"1": unit}))
    assert len(found) == len(wanted)
    assert all(map(str.startswith, found, wanted))


@pytest.mark.parametrize(
    ("fault", "order", "sideband"),
    [("inner", Rig.bpfi, 1), ("outer", Rig.bpfo, 0), ("ball", 2 * Rig.bsf, Rig.ftf)],
)
def test_a_simulated_fault_shows_in_the_envelope(fault, order, sideband):
    envelope = np.abs(hilbert(np.diff(simulate(fault, seconds=4, rpm=1_500))))
    spectrum = np.abs(np.fft.rfft(envelope - envelope.mean()))
    orders = np.fft.rfftfreq(len(envelope), 1 / 12_000) / 25
    assert orders[orders > 2][spectrum[orders > 2].argmax()] == pytest.approx(order, rel=0.01)
    assert spectrum[np.abs(orders - order - sideband) < 0.03].max() > 5 * np.median(spectrum[:900])


def test_a_seed_fixes_the_simulation():
    for fault in FAULTS:
        np.testing.assert_array_equal(simulate(fault, seed=1), simulate(fault, seed=1))
        assert not np.array_equal(simulate(fault, seed=1), simulate(fault, seed=2))
