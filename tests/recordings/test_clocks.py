"""Clocks as loggers keep them, and the rates that instruments state."""

import numpy as np
import pytest
from scipy.io import savemat

ROWS = 4_000
VALUES = np.random.default_rng(0).normal(size=ROWS).round(4)


def even(fs):
    return np.arange(ROWS) / fs


def batched(rng, size=32, jitter=0.002, fs=1_000):
    arrivals = (np.arange(ROWS // size + 1) + 1) * size / fs
    arrivals += rng.exponential(jitter, len(arrivals)).clip(max=0.8 * size / fs)
    return arrivals.repeat(size)[:ROWS] + np.arange(ROWS) % size * 2e-5


def stalled(rng):
    times = even(500) + rng.uniform(0, 2e-4, ROWS)
    times[1_000:1_150] = times[1_150] - 1e-5 * np.arange(150, 0, -1)
    return times


# The rate, the times, and how many samples must be lost for it to show.
CLOCKS = {
    "late": (500, lambda rng: even(500) + rng.uniform(0, 0.0019, ROWS), 3),
    "a little late": (500, lambda rng: even(500) + rng.uniform(0, 0.0004, ROWS), 1),
    "late in milliseconds": (400, lambda rng: (even(400) + rng.uniform(0, 1e-3, ROWS)).round(3), 2),
    "out of order": (500, lambda rng: even(500) + rng.normal(0, 0.001, ROWS), 8),
    "batches": (1_000, batched, 32),
    "large batches": (1_000, lambda rng: batched(rng, 250, 0.005), 250),
    "one stamp a batch": (1_000, lambda rng: batched(rng)[::32].repeat(32), 32),
    "a stalled host": (500, stalled, 2),
    "three digits": (833, lambda rng: np.array([float(f"{t:.2e}") for t in even(833)]), 30),
    "single precision": (6_400, lambda rng: (even(6_400) + 3_000).astype("f4").astype(float), 8),
    "milliseconds at 995 Hz": (995, lambda rng: even(995).round(3), 2),
    "milliseconds at 1,024 Hz": (1_024, lambda rng: even(1_024).round(3), 3),
    "milliseconds on the edge": (1_000, lambda rng: (even(1_000) + 0.0005).round(3), 4),
    "a slow start": (400, lambda rng: even(400) + 0.1 * (np.arange(ROWS) > 0), 1),
}


@pytest.fixture
def table(save):
    def table(header, *columns):
        rows = (",".join(map(str, row)) + "\n" for row in zip(*columns, strict=True))
        return save(header + "\n" * bool(header) + "".join(rows))

    return table


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", CLOCKS)
def test_a_rough_clock_is_read_and_a_loss_still_shows(kind, seed, table, read, refusal):
    fs, clock, visible = CLOCKS[kind]
    rng = np.random.default_rng(seed)
    times = clock(rng)
    recording = read(table("time (s),a", times, VALUES), fs=fs)
    assert recording.fs == pytest.approx(fs, rel=1e-3)
    np.testing.assert_array_equal(recording.signal, VALUES)
    assert refusal(table("time (s),a", times, VALUES), fs=1.1 * fs)
    at = rng.integers(1_500, 3_300)
    lost = np.s_[at : at + visible]
    assert refusal(table("time (s),a", np.delete(times, lost), np.delete(VALUES, lost)), fs=fs)


def test_bursts_with_pauses_are_not_batches(table, refusal):
    path = table("time (s),a", even(1_000) + np.arange(ROWS) // 100, VALUES)
    assert "gap" in refusal(path) and "gap" in refusal(path, fs=1_000)


@pytest.mark.parametrize("header", ["speed (rpm),a", "Speed (Hz),a", "load,a", "setpoint,a", ""])
def test_a_ramp_is_no_clock(header, table, read, refusal):
    path = table(header, (1_480 + even(500)).round(4), VALUES)
    assert read(path, fs=5_000).fs == 5_000
    assert "--fs" in refusal(path)


@pytest.mark.parametrize(
    ("header", "start"), [("Time", 45_720.4), ("t", 739_680.4), ("t (days)", 0.4)]
)
def test_time_in_days(header, start, table, read):
    recording = read(table(f"{header},a", start + even(100) / 86_400, VALUES))
    assert recording.fs == 100
    assert start < 1 or str(recording.time) == "2025-03-04 09:36:00"


@pytest.mark.parametrize("step", ["m", "h", "D"])
def test_a_trend_is_no_waveform(step, table, refusal):
    stamps = np.datetime64("2025-03-04T00:00:00") + np.arange(ROWS).astype(f"m8[{step}]")
    assert "trend" in refusal(table("time,level", stamps, 5 + VALUES), fs=1_000)
    assert "trend" in refusal(table("time,level", stamps.astype(int), 5 + VALUES), fs=1_000)


@pytest.mark.parametrize(
    "variables",
    [
        {"Tinterval": 1 / 200, "A": VALUES},
        {"Signal": {"x_values": {"increment": 1 / 200}, "y_values": {"values": VALUES}}},
        {"File_Header": {"SampleFrequency": "200"}, "Channel_1_Data": VALUES},
    ],
)
def test_the_step_that_an_analyser_states(variables, tmp_path, read, refusal):
    savemat(path := tmp_path / "a.mat", variables)
    assert read(path).fs == 200
    assert "conflicts" in refusal(path, fs=1_000)


def test_the_step_that_an_oscilloscope_states(table, read):
    rigol = table("X,CH1,Start,Increment,\nSequence,Volt,-1.2e-02,2.0e-05", range(ROWS), VALUES)
    assert read(rigol).fs == 50_000
    notes = ["Record Length,4.0e+03", "Sample Interval,1.0e-02", *[","] * (ROWS - 2)]
    assert read(table("", notes, [""] * ROWS, even(100), VALUES)).fs == 100


@pytest.mark.parametrize(("fs", "settled"), [(6_400, True), (25_600, True), (51_200, False)])
def test_labviews_rounded_step(fs, settled, save, read, refusal):
    text = (
        "LabVIEW Measurement\t\nSeparator\tTab\nDecimal_Separator\t.\nX_Columns\tNo\n"
        f"Date\t2025/03/04\nTime\t10:00:00\n***End_of_Header***\t\n\t\nChannels\t1\t\nSamples\t{ROWS}"
        f"\t\nX0\t0\t\nDelta_X\t{1 / fs:.6f}\t\n***End_of_Header***\t\t\nX_Value\ta\tComment\n"
    )
    path = save(text + "".join(f"\t{value}\n" for value in VALUES), "a.lvm")
    assert read(path).fs == fs if settled else "--fs" in refusal(path)
    recording = read(path, fs=fs)
    assert (recording.fs, str(recording.time)) == (fs, "2025-03-04 10:00:00")
