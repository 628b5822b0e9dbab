"""Loggers' layouts: windows in rows, long tables, serial monitors and JSON."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from scipy.signal import lfilter

from mfcgpe_dist.recordings.problems import notes
from mfcgpe_dist.recordings.simulation import simulate

FS = 1_000
X, Y, Z = (simulate(state, seconds=0.1).round(4) for state in ("inner", "outer", "normal"))
TIME = np.arange(len(X)) / FS
STAMPS = pd.Timestamp("2025-03-04 09:14") + pd.to_timedelta(TIME, "s")
LONG = simulate("inner", seconds=2).round(4)


def same(recording, *signals):
    np.testing.assert_array_equal(list(recording.signals.values()), signals)


def lines(pattern, *columns):
    return "".join(pattern.format(*row) + "\n" for row in zip(*columns, strict=True))


@pytest.mark.parametrize("width", [48, 128])
@pytest.mark.parametrize("form", ["bare", "numbered", "facts", "class", "cell", "npy", "mat"])
def test_a_window_in_each_row(form, width, save, tmp_path, read, refusal):
    windows = LONG[: 150 * width].reshape(-1, width)
    frame, path = pd.DataFrame(windows), tmp_path / f"windows.{form}"
    if form == "npy":
        np.save(path, windows)
    elif form == "mat":
        savemat(path, {"X": windows, "y": np.zeros(150)}, appendmat=False)
    else:
        texts = {
            "bare": lambda: frame.to_csv(header=False, index=False),
            "numbered": frame.to_csv,
            "facts": lambda: frame.add_prefix("v").assign(rpm=1480.5 + TIME[:150]).to_csv(sep=";"),
            "class": lambda: frame.assign(label=2).to_csv(header=False),
            "cell": lambda: "id,data\n" + lines('{},"{}"', range(150), windows.tolist()),
        }
        save(texts[form](), path.name)
    assert "each row" in refusal(path, fs=FS) and "each row" in refusal(path, fs=FS, channel="1")
    same(read(path, fs=FS, channel="rows"), windows.ravel())


@pytest.mark.parametrize("header", [True, False])
def test_the_rows_of_several_classes_are_not_joined(header, save, refusal):
    frame = pd.DataFrame(LONG[:12_800].reshape(100, -1)).assign(label=np.arange(100) // 50)
    assert "several classes" in refusal(save(frame.to_csv(header=header)), fs=FS, channel="rows")


@pytest.mark.parametrize("sensors", [40, 96])
def test_many_sensors_are_not_windows(sensors, save, read):
    table = lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=(sensors, 400))).T.round(4)
    path = save(pd.DataFrame(table).to_csv(header=False, index=False))
    same(read(path, fs=FS, channel="3"), table[:, 2])


def test_facts_beside_a_waveform_in_a_row(save, read, refusal):
    names, cells = ",".join(f"v{n}" for n in range(len(X))), ",".join(map(str, X))
    for header, waveform in ((names, cells), ("data", f'"{cells}"')):
        text = f"time,speed_hz,unit,fs,{header}\n2025-03-04T10:00:00Z,24.7,g,1000,{waveform}\n"
        recording = read(save(text), rpm_from="speed_hz")
        same(recording, X)
        assert (recording.fs, recording.unit, recording.rpm) == (FS, "g", pytest.approx(1_482))
        assert str(recording.time) == "2025-03-04 10:00:00"
    quoted = f"time,speed,{names}\n2025-03-04,24.7,{cells}".replace(",", '","').replace(
        "\n", '"\n"'
    )
    same(read(save(f'"{quoted}"\n' + "," * 99), fs=FS), X)
    assert "cell 2" in refusal(save(f"P-101,24.7,{cells}\n"), fs=FS)


def test_a_row_of_totals_under_waveforms_is_no_channel(save, read):
    rows = [["axis", *(f"v{n}" for n in range(len(X)))], ["x", *X], ["y", *Y], ["Total", *(X + Y)]]
    text = "".join(",".join(map(str, row)) + "\n" for row in rows)
    assert read(save(text), fs=FS, channel="all").channels == ("x", "y")


@pytest.mark.parametrize("form", ["csv", "parquet", "jsonl"])
@pytest.mark.parametrize("order", ["stacked", "alternating"])
@pytest.mark.parametrize("names", [("x", "y", "z"), (1, 2, 3)])
@pytest.mark.parametrize("timed", [True, False])
def test_a_long_table(timed, names, order, form, tmp_path, read, refusal):
    wide = pd.DataFrame(dict(zip(names, (X, Y, Z), strict=True))).assign(time=TIME)
    frame = wide.melt("time", var_name="sensor").infer_objects()
    frame = frame.sort_values("time", kind="stable") if order == "alternating" else frame
    frame, path = frame if timed else frame.drop(columns="time"), tmp_path / f"long.{form}"
    if form == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        getattr(frame, f"to_{form}")(path, index=False)
    assert "several signals" in refusal(path, fs=FS)
    same(read(path, fs=None if timed else FS, channel="all"), X, Y, Z)
    same(read(path, fs=FS, channel=str(names[1])), Y)


def test_a_misspelt_name_loses_no_sample(save, read, refusal):
    text = "value,axis\n" + lines("{},radial", X) + "value,axis\n" + lines("{},axial", Y)
    same(read(save(text.replace("radial", "RADIAL", 1)), fs=FS, channel="all"), X, Y)
    assert "'radial.', at line 2" in refusal(save(text.replace("radial", "radial.", 1)), fs=FS)


def test_a_note_that_changes_does_not_split_a_recording(save, read):
    states = np.where(TIME < 0.6, "idle", "run")
    same(read(save("t,a,state\n" + lines("{},{},{}", TIME, X, states))), X)
    same(read(save("a,quality\n" + lines("{},{}", X, states)), fs=FS), X)


@pytest.mark.parametrize("name", ["fault", "Load"])
def test_a_signal_named_like_a_condition(name, save, read, refusal):
    for gravity in (0, 9.81):
        text = f"normal,{name}\n" + lines("{},{}", X + gravity, Y + gravity)
        assert "several" in refusal(save(text), fs=FS)
    same(read(save(f"a,{name}\n" + lines("{},{}", X, TIME > 0.5).replace("False", "0")), fs=FS), X)


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("names", [[4], [4, 6]])
def test_numbers_as_the_header(names, index, save, read):
    path = save(pd.DataFrame(dict(zip(names, (X, Y), strict=False))).to_csv(index=index))
    same(read(path, fs=FS, channel="all"), *(X, Y)[: len(names)])


def test_extra_cells_on_the_first_row(save, read):
    first, rest = lines("{};{} ;{} ", TIME, X, Y).split("\n", 1)
    same(read(save(f"{first};0.89;0.9\n{rest}"), channel="all"), X, Y)


@pytest.mark.parametrize(
    "row",
    [
        "{0:%H:%M:%S.%f} -> {1},{2}",
        "[{0:%H:%M:%S.%f}] {1} {2}",
        "{0:%H:%M:%S.%f} -> X:{1}\tY:{2}",
        "X:{1},Y:{2}",
        "Accel X: {1} \tY: {2} m/s^2",
        "ax={1}; ay={2};",
    ],
)
def test_a_serial_monitor(row, save, read, refusal):
    path = save("Sensor found\n" + lines(row, STAMPS, X, Y))
    assert "several signals" in refusal(path, fs=FS)
    same(read(path, fs=FS, channel="all"), X, Y)
    same(read(path, fs=FS, channel="2"), Y)


def test_a_serial_monitors_counts_are_not_decimals(save, read):
    counts = (900 * X).astype(int), (16_000 + 900 * Y).astype(int)
    same(read(save(lines("{:%H:%M:%S.%f} -> {},{}", STAMPS, *counts)), channel="all"), *counts)


def test_a_class_after_a_few_windows_is_no_sample(save, read):
    text = pd.DataFrame(X.reshape(6, -1)).assign(label=2).to_csv(header=False, index=False)
    same(read(save(text), fs=FS, channel="1"), X[:200])


def test_a_capture_that_starts_and_ends_inside_a_value(save, read):
    counts = (16_000 + 500 * X).astype(int)
    text = lines("{},{}", counts, counts[::-1])
    same(read(save(text[2:-3]), fs=FS, channel="1"), counts[1:-1])
    same(read(save(text[:-1]), fs=FS, channel="1"), counts)


@pytest.mark.parametrize("bits", [12, 16, 32])
def test_signed_counts_logged_as_unsigned(bits, save, read):
    counts = (300 * X).astype(int)
    recording = read(save(lines("{}", counts % 2**bits)), fs=FS)
    same(recording, counts)
    assert "unsigned" in notes(recording)[0]
    offset = (2**bits * (0.5 + X / np.abs(X).max() * 0.499)).astype(int)
    same(read(save(lines("{}", offset)), fs=FS), offset)


XS, YS = X.tolist(), Y.tolist()
PAIRS = np.c_[X, Y].tolist()
JSON = {
    "arrays": {"sampleRateHz": FS, "x": XS, "y": YS},
    "pairs": {"payload": {"interval_ms": 1, "values": PAIRS}},
    "named pairs": {"fs": FS, "sensors": [{"name": "x"}, {"name": "y"}], "values": PAIRS},
    "waveforms": [{"axis": a, "fs": "1 kHz", "data": v} for a, v in (("x", XS), ("y", YS))],
    "objects": [{"t": t, "a": {"x": x, "y": y}} for t, x, y in zip(TIME, X, Y, strict=True)],
    "stamped": [{"at": str(t), "a": pair} for t, pair in zip(STAMPS, PAIRS, strict=True)],
    "columns": {"time": list(map(str, STAMPS)), "x": XS, "y": YS},
    "a data frame": json.loads(pd.DataFrame({"t": TIME, "x": X, "y": Y}).to_json()),
    "packed": {"fs": FS, "x": ",".join(map(str, XS)), "y": " ".join(map(str, YS))},
    "rows": [[str(t), *pair] for t, pair in zip(STAMPS, PAIRS, strict=True)],
}


@pytest.mark.parametrize("kind", JSON)
def test_json(kind, save, read, refusal):
    document = JSON[kind]
    texts = [json.dumps(document), json.dumps(document, indent=2)]
    texts += ["\n".join(map(json.dumps, document))] * isinstance(document, list)
    for text in texts:
        recording = read(save(text, "message"), channel="all")
        same(recording, X, Y)
        assert recording.fs == FS
        assert "cut short" in refusal(save(text[:-9], "message"), channel="all")


def test_json_packets_are_joined_only_on_request(save, read, refusal):
    packets = ({"n": n, "data": part.tolist()} for n, part in enumerate(X.reshape(-1, 20)))
    path = save("\n".join(map(json.dumps, packets)))
    assert "each row" in refusal(path, fs=FS)
    same(read(path, fs=FS, channel="rows"), X)
