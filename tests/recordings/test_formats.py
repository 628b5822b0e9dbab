import gc
import gzip
import pickle
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
import pyuff
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat

from mfcgpe_dist.recordings import limits
from mfcgpe_dist.recordings.formats import lvm, matlab, numpy_files, uff

FS = 25_600


def clock(signal):
    return np.arange(len(signal)) / FS


def write_mat(path, x, **options):
    rig = {"rate": 25, "header": {"Fs": FS}, "data": {"FE": -x, "DE": x[None], "unit": "g"}}
    savemat(path, {"rig": rig, "note": "text"}, **options)


def write_v73(path, x):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["rig/FE"], file["#refs#/a"], file["fs"] = -x[None], x[None], [[float(FS)]]
        file["rig/DE"] = np.array([[file["#refs#/a"].ref]], h5py.ref_dtype)
        file["rig/DE"].attrs["MATLAB_class"] = np.bytes_("cell")
        file["DE_note"] = np.full((300, 1), 65, np.uint16)
        file["DE_note"].attrs["MATLAB_class"] = np.bytes_("char")
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file")


def write_hdf5(path, x):
    with h5py.File(path, "w") as file:
        file["DE"], file["FE"] = x, -x
        file["DE"].attrs["sample_rate"] = FS


def write_tdms(path, x):
    facts = {"wf_increment": 1 / FS, "unit_string": "g"}
    with TdmsWriter(path) as writer:
        for part in np.array_split(x, 3):
            pair = (("FE", -part), ("DE", part))
            writer.write_segment([ChannelObject("run", name, data, facts) for name, data in pair])


def write_uff(path, x, binary=0, kind=1):
    for name, data in (("FE", -x), ("DE", x)):
        point = {"rsp_node": 1, "rsp_dir": 3, "ref_node": 1, "ref_dir": 3, "abscissa_spacing": 1}
        facts = {"type": 58, "binary": binary, "func_type": kind, "id1": name, "x": clock(x)}
        units = {
            "abscissa_spec_data_type": 17,
            "ordinate_spec_data_type": 12,
            "orddenom_spec_data_type": 0,
        }
        pyuff.UFF(str(path)).write_sets(point | facts | units | {"data": data}, mode="add")


def write_lvm(path, x, timed=True, segments=1):
    text = (
        "LabVIEW Measurement\t\nSeparator\tTab\nDecimal_Separator\t,\n"
        f"X_Columns\t{'One' if timed else 'No'}\n***End_of_Header***\t\n"
    )
    for part in np.array_split(np.arange(len(x)), segments):
        text += (
            f"\t\nChannels\t2\t\t\nSamples\t{len(part)}\t{len(part)}\t\nY_Unit_Label\tg\tg\t\n"
            f"X0\t{part[0] / FS}\t{part[0] / FS}\t\nDelta_X\t3.906250E-5\t3.906250E-5\t\n"
            "***End_of_Header***\t\t\t\nX_Value\tFE\tDE\tComment\n"
        )
        text += "".join(f"{f'{i / FS:.6f}' * timed}\t{-x[i]}\t{x[i]}\n" for i in part)
    path.write_text(text.replace(".", ","))


def write_xlsx(path, x):
    book = openpyxl.Workbook()
    for row in (["Gain", 10], ["Points", len(x)]):
        book.active.append(row)
    sheet = book.create_sheet("run")
    for row in (["Pump 3"], [], [None, "Time (ms)", "FE", "DE"]):
        sheet.append(row)
    for moment, value in zip(clock(x), x, strict=True):
        sheet.append([None, moment * 1e3, -value, value])
    book.save(path)


def write_parquet(path, x):
    times = pd.Timestamp("2024-03-01", tz="UTC") + pd.to_timedelta(clock(x), "s")
    pd.DataFrame({"FE": -x, "DE": x, "note": "ok"}, times).to_parquet(path)


def write_audio(path, x, subtype):
    soundfile.write(path, np.column_stack([-x, x]), FS, subtype)


# A file's name, its writer, the channel to ask for, and how exact the format is.
FORMATS = {
    "struct.mat": (write_mat, "DE", 0),
    "compressed.mat": (lambda p, x: write_mat(p, x, do_compression=True), "DE", 0),
    "v4.mat": (lambda p, x: savemat(p, {"t": clock(x), "x": x}, format="4"), None, 0),
    "matrix.mat": (lambda p, x: savemat(p, {"m": np.c_[clock(x), -x, x]}), "3", 0),
    "named.mat": (
        lambda p, x: savemat(
            p, {"fs": FS, "Y": np.array([("FE", -x), ("DE", x)], [("Name", "O"), ("Data", "O")])}
        ),
        "DE",
        0,
    ),
    "v73.mat": (write_v73, "DE", 0),
    "plain.h5": (write_hdf5, "DE", 0),
    "rows.npy": (lambda p, x: np.save(p, [clock(x), x]), None, 0),
    "records.npy": (
        lambda p, x: np.save(p, np.rec.fromarrays([clock(x), x], names="t,a")),
        None,
        0,
    ),
    "arrays.npz": (lambda p, x: np.savez_compressed(p, FE=-x, DE=x, fs=FS), "DE", 0),
    "short.wav": (lambda p, x: write_audio(p, x, "PCM_16"), "2", 1e-4),
    "double.wav": (lambda p, x: write_audio(p, x, "DOUBLE"), "2", 0),
    "deep.flac": (lambda p, x: write_audio(p, x, "PCM_24"), "2", 1e-6),
    "run.tdms": (write_tdms, "DE", 0),
    "text.uff": (write_uff, "DE", 1e-10),
    "binary.uff": (lambda p, x: write_uff(p, x, 1), "DE", 0),
    "timed.lvm": (write_lvm, "DE", 0),
    "segments.lvm": (lambda p, x: write_lvm(p, x, False, 3), "DE", 0),
    "book.xlsx": (write_xlsx, "DE", 1e-15),
    "frame.parquet": (write_parquet, "DE", 0),
}


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=4)
@given(seed=st.integers(0, 2**32), length=st.integers(200, 900))
def test_any_signal_reads_back_with_its_rate(tmp_path_factory, read, name, seed, length):
    write, channel, tolerance = FORMATS[name]
    path, values = (
        tmp_path_factory.mktemp("any") / name,
        np.random.default_rng(seed).uniform(-0.9, 0.9, length),
    )
    write(path, values)
    recording = read(path, channel=channel)
    np.testing.assert_allclose(recording.signal, values, rtol=0, atol=tolerance)
    assert recording.fs == FS
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("name", ["matrix.mat", "rows.npy", "text.uff", "timed.lvm", "arrays.npz"])
def test_the_way_for_large_files_reads_the_same(name, signal, tmp_path, read, monkeypatch):
    write, channel, _ = FORMATS[name]
    write(tmp_path / name, signal)
    monkeypatch.setattr(matlab, "_LOADED_WHOLE", 0)
    monkeypatch.setattr(matlab, "_BLOCK", 100)
    monkeypatch.setattr(numpy_files, "_LOADED_WHOLE", 1_000)
    monkeypatch.setattr(uff, "_LINES_AT_ONCE", 50)
    monkeypatch.setattr(lvm, "_LARGEST", 0)
    recording = read(tmp_path / name, channel=channel)
    np.testing.assert_allclose(recording.signal, signal, rtol=0, atol=1e-10)
    assert recording.fs == FS


@pytest.mark.parametrize("name", [name for name in FORMATS if not name.endswith(".lvm")])
def test_a_file_that_was_cut_short_is_refused(name, signal, tmp_path, refusal):
    write, channel, _ = FORMATS[name]
    write(path := tmp_path / name, signal / 2)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 4 // 5])
    assert any(word in refusal(path, channel=channel) for word in ("cut short", "incomplete"))


@pytest.mark.parametrize("name", ["struct.mat", "run.tdms", "timed.lvm"])
def test_stated_units(name, signal, tmp_path, read):
    FORMATS[name][0](tmp_path / name, signal)
    assert read(tmp_path / name, channel="DE").unit == "g"


def test_counts_do_not_overflow(tmp_path, read):
    counts = np.tile(np.array([32_767, -32_768, 5], np.int16), 99)
    savemat(tmp_path / "a.mat", {"counts": counts, "gains": np.ones(10)})
    np.testing.assert_array_equal(
        read(tmp_path / "a.mat", fs=FS).signal ** 2, counts.astype("f") ** 2
    )


def test_neither_a_shafts_rate_nor_a_position_is_taken(signal, tmp_path, refusal):
    savemat(path := tmp_path / "99.mat", {"X098_DE": -signal, "X099_DE": signal, "rate": 2_500})
    assert "X098_DE" in refusal(path, fs=FS, channel="DE")
    assert "--fs" in refusal(path, channel="X099")


def test_spectra_are_refused(signal, tmp_path, refusal):
    write_uff(tmp_path / "a.uff", signal, kind=9)
    savemat(tmp_path / "a.mat", {"X": np.fft.fft(signal)})
    assert "spectrum" in refusal(tmp_path / "a.uff")
    assert "real numbers" in refusal(tmp_path / "a.mat", fs=FS)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_pickles_are_never_loaded(tmp_path, save, refusal):
    trap = np.array([Trap(tmp_path / "sprung")])
    np.save(tmp_path / "a.npy", trap)
    np.savez(tmp_path / "a.npz", trap)
    for path in (tmp_path / "a.npy", tmp_path / "a.npz", save(pickle.dumps(trap), "b.npy")):
        assert "pickle" in refusal(path, fs=FS)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mat", "version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("a.mat", "<!DOCTYPE html>404", "web page"),
        ("a.wav", "0.1\n0.2\n", "not a WAV file"),
        ("a.csv.gz", gzip.compress(b"0.1\n0.2\n", mtime=0), "Unpack"),
        ("a.bin", np.arange(99.0).tobytes(), "neither text nor"),
    ],
    ids=range(5),
)
def test_impostors_are_named(name, content, cause, save, refusal):
    assert cause in refusal(save(content, name), fs=FS)


def test_limits_on_nesting(signal, tmp_path, refusal):
    tree = signal
    for _ in range(limits.NESTING + 2):
        tree = {"inner": tree}
    savemat(tmp_path / "a.mat", tree, do_compression=True)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["loop"] = file["/"]
    assert "levels of nesting" in refusal(tmp_path / "a.mat", fs=FS)
    assert "levels of nesting" in refusal(tmp_path / "a.h5", fs=FS)


@pytest.mark.parametrize("name", ["compressed.mat", "arrays.npz", "v73.mat", "book.xlsx"])
def test_limits_on_size(name, signal, tmp_path, refusal, monkeypatch):
    FORMATS[name][0](path := tmp_path / name, np.resize(signal[:8], 2_000))
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 10_000)
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 100_000)
    assert "bytes when unpacked" in refusal(path, fs=FS)
    monkeypatch.setattr(limits, "FILE_BYTES", 100)
    assert "limit of 100 bytes" in refusal(path, fs=FS)


def test_a_far_cell_is_refused_before_its_range_is_set_aside(tmp_path, refusal):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = 1
    book.save(tmp_path / "a.xlsx")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", "1")
    assert "cells in a sheet" in refusal(tmp_path / "a.xlsx", fs=FS)
    assert "Unpack" in refusal(tmp_path / "a.zip", fs=FS)


def test_the_common_formats_import_nothing_heavy(signal, tmp_path):
    np.save(tmp_path / "a.npy", signal)
    np.savetxt(tmp_path / "a.csv", np.c_[clock(signal), signal], delimiter=",")
    savemat(tmp_path / "a.mat", {"a": signal})
    script = """
import pathlib, sys
from mfcgpe_dist.recordings import reading, recording, sources
for source in sources.find_sources(pathlib.Path(sys.argv[1]), recording.ReadOptions(25600)):
    reading.read_recording(source)
print({"pandas", "h5py", "scipy.signal", "soundfile", "nptdms"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True) == "set()\n"


def test_npy_files_can_be_read_in_several_threads(signal, tmp_path, read):
    def samples(depth):
        return samples(depth - 1) if depth else len(read(tmp_path / "a.npy", fs=FS).signal)

    def switch_threads(*_):
        time.sleep(0)

    np.save(tmp_path / "a.npy", signal)
    thresholds = gc.get_threshold()
    gc.set_threshold(20, 10**6)
    gc.callbacks.append(switch_threads)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(samples, list(range(7)) * 30)) == {len(signal)}
    finally:
        gc.callbacks.remove(switch_threads)
        gc.set_threshold(*thresholds)


@pytest.mark.parametrize("container", ["RF64", "W64"])
def test_half_of_a_long_form_wav_is_refused(container, signal, save, read, refusal):
    soundfile.write(path := save("", "a.wav"), signal, FS, "FLOAT", format=container)
    assert len(read(path).signal) == len(signal)
    assert "cut short" in refusal(save(path.read_bytes()[: 2 * len(signal)], "a.wav"))


@pytest.mark.parametrize("size", ["zero", "the file's", "unknown"])
def test_a_whole_wav_with_a_wrong_size(size, signal, save, read):
    soundfile.write(path := save("", "a.wav"), signal / 9, FS, "PCM_16")
    content, clean = bytearray(path.read_bytes()), read(path).signal
    stated = {"zero": 0, "the file's": len(content), "unknown": 2**32 - 1}[size]
    content[40:44] = stated.to_bytes(4, "little")
    np.testing.assert_array_equal(read(save(content, "a.wav")).signal, clean)


def test_tdms_with_a_stale_index_or_left_open(signal, save, read, refusal):
    path = save("", "a.tdms")
    for part, index in ((signal[:500], True), (signal, False)):
        with TdmsWriter(str(path), index_file=index) as writer:
            writer.write_segment([ChannelObject("g", "a", part, {"wf_increment": 1 / FS})])
    np.testing.assert_array_equal(read(path).signal, signal)
    content = bytearray(path.read_bytes())
    content[12:20] = b"\xff" * 8
    np.testing.assert_array_equal(read(save(content, "b.tdms")).signal, signal)
    assert "cut short" in refusal(save(content[:-800], "b.tdms"))


@pytest.mark.parametrize(
    ("per_metre", "ordinate", "unit"),
    [(1e3, 12, "mm/s²"), (39.3700787, 11, "in/s"), (None, 11, "m/s"), (None, 12, None)],
)
def test_uffs_own_units_and_exponents(per_metre, ordinate, unit, signal, save, read):
    text = ""
    if per_metre:
        factors = f"{per_metre:25.17E}{1:25.17E}{1:25.17E}\n{273.15:25.17E}".replace("E", "D")
        text = f"    -1\n   164\n{5:10}{'own':20}{2:10}\n{factors}\n    -1\n"
    axes = (f"{kind:10}    0    0    0 {'NONE':20} {'NONE':20}" for kind in (17, ordinate, 0, 0))
    numbers = ("".join(f"{x:20.12E}" for x in four) for four in signal.reshape(-1, 4))
    lines = [
        *("    -1", "    58", "DE", "NONE", "04-Mar-25 10:00:00", "NONE", "NONE"),
        f"{1:5}{0:10}{0:5}{0:10} {'NONE':10}{1:10}{3:4} {'NONE':10}{0:10}{0:4}",
        f"{4:10}{len(signal):10}{1:10}{0:13.5E}{1 / FS:13.5E}{0:13.5E}".replace("E", "D"),
        *axes,
        *(line.replace("E", "D") for line in numbers),
        "    -1\n",
    ]
    recording = read(save(text + "\n".join(lines), "a.uff"))
    assert (recording.unit, recording.fs, str(recording.time)) == (unit, FS, "2025-03-04 10:00:00")
    np.testing.assert_array_equal(recording.signal, signal)
