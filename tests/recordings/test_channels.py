"""Several channels, and the machine and time of a recording."""

from datetime import datetime

import numpy as np
import pytest
from scipy.io import savemat

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings.reading import read_recording
from mfcgpe_dist.recordings.recording import ReadOptions, Source
from mfcgpe_dist.recordings.sources import find_sources

FS = 1_000
X, Y, Z = np.random.default_rng(0).normal(size=(3, 600)).round(4)
TIME = np.arange(600) / FS


@pytest.fixture
def table(save):
    def table(columns, name="table.csv"):
        rows = (",".join(map(str, row)) for row in zip(*columns.values(), strict=True))
        return save("\n".join([",".join(columns), *rows, ""]), name)

    return table


def holds(recording, **signals):
    assert list(recording.signals) == list(signals)
    np.testing.assert_array_equal(list(recording.signals.values()), list(signals.values()))


def test_all_leaves_out_clocks_speeds_and_temperatures(table, read, refusal):
    path = table(
        {
            "time": TIME,
            "x (g)": X,
            "MotorSpeed": 1_480 + Y,
            "y [m/s2]": Y,
            "Bearing temp 2": 40 + Z / 10,
            "tacho_in": 5.0 * (np.arange(600) % 40 < 3) + X / 100,
            "z": Z,
        }
    )
    recording = read(path, channel="ALL")
    holds(recording, x=X, y=Y, z=Z)
    assert recording.units == {"x": "g", "y": "m/s²", "z": None}
    holds(read(path, channel="z, x"), z=Z, x=X)
    assert "several signals" in refusal(path)


def test_dead_and_missing_channels_are_listed(table, read, refusal):
    path = table({"t": TIME, "x": 0 * X, "y": Y, "z": np.where(TIME == 0.3, np.nan, Z)})
    recording = read(path, channel="x,y,z,w")
    holds(recording, y=Y)
    assert recording.channels == ("x", "y", "z", "w")
    assert "flat" in recording.dead["x"] and "line 302" in recording.dead["z"]
    assert "missing" in recording.dead["w"]
    assert "no usable channel" in refusal(path, channel="x,z")


def test_a_channel_that_stops_early_does_not_shorten_the_others(table, read):
    recording = read(table({"t": TIME, "x": X, "y": [*Y[:99], *[""] * 501]}), channel="all")
    holds(recording, x=X)
    assert "after 99 of the 600" in recording.dead["y"]


@pytest.mark.parametrize(
    ("columns", "asked", "remembered", "wanted"),
    [
        ({"accZ": Z, "accX": X, "accY": Y}, None, "xz", {"x": X, "z": Z}),
        ({"accZ": Z, "accX": X}, "all", "xz", {"z": Z, "x": X}),
        ({"x": X, "z": Z}, None, "xyz", {"x": X, "z": Z}),
        ({"a": X, "b": Y}, None, "xy", {"x": X, "y": Y}),
        ({"a": X}, None, "y", {"y": X}),
        ({"x": X, "y": Y}, "y", "x", {"x": Y}),
        ({"t": TIME, "a": X, "b": Y, "c": Z}, None, "123", {"1": X, "2": Y, "3": Z}),
        ({"t": TIME, "a": X, "b": Y, "c": Z}, "all", "123", {"1": X, "2": Y, "3": Z}),
    ],
)
def test_a_models_channels(columns, asked, remembered, wanted, table):
    source = Source(table(columns), options=ReadOptions(FS, asked))
    holds(read_recording(source, tuple(remembered)), **wanted)


def test_channels_unlike_the_models_are_refused(table):
    source = Source(table({"a": X, "b": Y, "c": Z}), options=ReadOptions(FS))
    with pytest.raises(InputError, match="none is the model's x, y"):
        read_recording(source, ("x", "y"))


def test_names_are_those_that_other_files_share(tmp_path, read):
    savemat(tmp_path / "a.mat", {"X105_DE_time": X, "X105_FE_time": Y, "X105RPM": 1_797})
    holds(read(tmp_path / "a.mat", fs=FS, channel="all"), DE_time=X, FE_time=Y)
    holds(read(tmp_path / "a.mat", fs=FS, channel="FE"), FE=Y)
    np.save(tmp_path / "b.npy", np.c_[X, Y])
    holds(read(tmp_path / "b.npy", fs=FS, channel="all"), **{"1": X, "2": Y})


def test_a_number_never_picks_another_channel_than_the_one_listed(table, read, refusal):
    path = table({"left": X, "x105": Y})
    assert "1 'left'" in refusal(path, fs=FS)
    np.testing.assert_array_equal(read(path, fs=FS, channel="1").signal, X)
    assert "ambiguous" in refusal(table({"ai0": X, "ai1": Y}), fs=FS, channel="1")


def times_of(save, *cells):
    rows = "".join(f'{n}.csv;"{cell}"\n' for n, cell in enumerate(cells))
    return [s.time for s in find_sources(save("path;Time\n" + rows, "list.csv"), ReadOptions())]


@pytest.mark.parametrize(
    "cells",
    [
        ["2025-03-04T15:30:00"],
        ["2025-03-04 17:30+02:00"],
        ["2025/3/4 15:30"],
        ["04.03.2025 15:30"],
        ["04/03/2025 15:30", "25/03/2025"],
        ["3/4/25 3:30 PM", "3/25/25"],
        ["Tue, 4 Mar 2025 16:30:00 GMT+1"],
        ["March 4, 2025 3:30pm"],
        ["45720,6458333"],
        ["1741102200"],
        ["1741102200000"],
        ["20250304_153000"],
    ],
)
def test_times_as_people_write_them(cells, save):
    assert times_of(save, *cells)[0] == datetime(2025, 3, 4, 15, 30)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["04/03/2025", "05/03/2025"], "'04/03/2025' is ambiguous"),
        (["2025-03-04", "soon"], "'soon' is not a date"),
        (["2025-13-04"], "not a date"),
        (["4 March"], "not a date"),
    ],
)
def test_unclear_times_are_refused(cells, cause, save):
    with pytest.raises(InputError, match=cause):
        times_of(save, *cells)


def test_inspect_shows_channels_machine_and_time(table, save, command, tmp_path):
    for name in ("a.csv", "2004.02.12.10.32.39"):
        table({"t": TIME, "x": X, "y": 0 * Y}, name)
    rows = "path,machine,time\na.csv,Pump 1,2025-03-04\n2004.02.12.10.32.39,pump1,\na.csv,,\n"
    options = ("--channel", "all", "--machine", "fan", "--write-manifest", tmp_path / "new.csv")
    first = command("inspect", save(rows, "list.csv"), *options)[1]["recordings"]
    again = command("inspect", tmp_path / "new.csv")[1]["recordings"]
    assert [each | {"how_read": ""} for each in first] == [e | {"how_read": ""} for e in again]
    assert [(each["machine"], each["time"]) for each in first] == [
        ("Pump 1", "2025-03-04T00:00:00"),
        ("Pump 1", "2004-02-12T10:32:39"),
        ("fan", None),
    ]
    assert [each["rms"] for each in first[0]["channels"]] == [pytest.approx(X.std()), None]
