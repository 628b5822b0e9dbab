"""The speed and the start time that a file holds."""

import json

import numpy as np
import pandas as pd
import pytest
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat

from mfcgpe_dist.recordings.reading import read_recording
from mfcgpe_dist.recordings.recording import ReadOptions
from mfcgpe_dist.recordings.sources import find_sources

FS = 5_000
TIME = np.arange(2 * FS) / FS
X, NOISE = np.random.default_rng(0).normal(size=(2, len(TIME))).round(4)
HERTZ = np.where(TIME < 1, 24.0, 26.0)
TURNS = np.cumsum(HERTZ) / FS
PULSES = np.interp(np.arange(1, 2 * TURNS[-1]) / 2, TURNS, TIME)  # two a turn


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("tach", 5.0 * (2 * TURNS % 1 < 0.1) + NOISE / 10),
        ("tach", -18 + 8.0 * (2 * TURNS % 1 > 0.05)),
        ("ai3", np.sin(4 * np.pi * TURNS)),
        ("speed", 60 * HERTZ + NOISE),
        ("speed_Hz", HERTZ[::100]),
        ("tach", PULSES),
        ("pulses", 1e3 * PULSES),
        ("pulses", (FS * PULSES).round()),
        ("tach", np.delete(PULSES, [10, 70])),
    ],
)
def test_speed_from_a_channel(name, values, tmp_path, save):
    savemat(tmp_path / "a.mat", {"vibration": X, name: values, "fs": FS})
    manifest = save(f"path,rpm,stop,start\na.mat,{name},1,\na.mat,{name},,1\na.mat,900,,\n")
    sources = find_sources(manifest, ReadOptions(channel="vib", pulses_per_turn=2, rpm=1))
    speeds = [read_recording(source).rpm for source in sources]
    assert speeds == pytest.approx([1_440, 1_560, 900], rel=2e-3)


def test_the_tacho_is_not_a_signal(save, command):
    path = save(
        pd.DataFrame([X, TURNS % 1 < 0.5]).T.astype(float).to_csv(header=False, index=False)
    )
    for option in ("--rpm-from", "2"), ("--rpm", "1500"):
        status, document, _ = command("inspect", path, "--fs", FS, *option)
        assert status == (0 if option[1] == "2" else 2)
        assert status or document["recordings"][0]["rpm"] == pytest.approx(1_500, rel=2e-3)


@pytest.mark.parametrize(
    ("title", "name"),
    [("Speed: 1500 rpm", "speed"), ("fs=5000, RPM=1500", "rpm"), ("Drehzahl;25,0;Hz", "Drehzahl")],
)
def test_speed_from_a_title(title, name, save, read):
    path = save(f"{title}\na\n" + "\n".join(map(str, X)))
    assert read(path, fs=FS, rpm_from=name).rpm == pytest.approx(1_500)


def test_what_gives_no_sure_speed_is_refused(tmp_path, read, refusal):
    fields = {"gs": X, "sr": FS, "rate": 25, "X1RPM": np.uint16(1_797), "tach": 0 * X}
    savemat(path := tmp_path / "a.mat", {"bearing": fields, "tacho2": NOISE})
    assert read(path, rpm_from="RPM").rpm == 1_797
    assert read(path, rpm_from="rate (Hz)").rpm == pytest.approx(1_500)
    for name, cause in {"rate": "Hz or in rpm", "tach": "pulses", "tacho2": "regular"}.items():
        assert cause in refusal(path, rpm_from=name)
    assert "no channel or field" in refusal(path, rpm_from="speed")


def test_a_files_own_start_time_outranks_its_name(tmp_path, save, read):
    name, start = "2020-01-01_08-00.data", pd.Timestamp("2025-03-04 09:14")
    frame = pd.DataFrame({"time": start + pd.to_timedelta(TIME, "s"), "a": X})
    column = "a\n" + "\n".join(map(str, X))
    texts = [
        frame.to_csv(index=False),
        frame.assign(time=(start.timestamp() + TIME) * 1e3).to_csv(index=False),
        f"Date;04.03.2025\nTime;09:14:00\n{column}",
        f"# Start time: 2025-03-04T10:14:00+01:00\n{column}",
        json.dumps({"timestamp": start.timestamp(), "data": X.tolist()}),
    ]
    for text in texts:
        assert read(save(text, name), fs=FS).time == start
    frame.to_parquet(tmp_path / name)
    assert read(tmp_path / name).time == start
    with TdmsWriter(tmp_path / name) as writer:
        writer.write_segment([ChannelObject("g", "a", X, {"wf_start_time": start.to_pydatetime()})])
    assert read(tmp_path / name, fs=FS).time == start
    since_power_on = frame.assign(time=1.5e9 + TIME * 1e6).to_csv(index=False)
    for text in (column, since_power_on, f"Date: 04/03/2025\n{column}"):
        assert str(read(save(text, name), fs=FS).time) == "2020-01-01 08:00:00"
