"""Reading speed beside pandas, and the peak memory of `mfcgpe predict` on large input.

python benchmarks/reading.py [--rows 10000000] [--seconds 3600] [--files 5000] [--only speed|memory]

The files are written to the temporary folder one at a time; the largest is about 2 GB.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyuff
import soundfile
from nptdms import ChannelObject, TdmsWriter
from pyarrow import csv, parquet
from scipy.io import savemat

from mfcgpe_dist.recordings.reading import read_recording
from mfcgpe_dist.recordings.recording import ReadOptions, Source
from mfcgpe_dist.recordings.simulation import FAULTS, simulate

FS = 25_600
BLOCK = 1_200_000
MFCGPE = [sys.executable, "-c", "from mfcgpe_dist.cli.main import main; raise SystemExit(main())"]
# Linux starts a child's peak memory at its parent's, so a small process stands in between.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (sys.platform == "darwin" or 1024))
"""


def vibration(count: int) -> np.ndarray:
    return np.resize(simulate("inner", seconds=47, fs=FS).round(6), count)


def write_text(
    path: Path, signal: np.ndarray, *, timed: bool = True, marks: bytes = b",.", header: str = ""
) -> None:
    with path.open("wb") as stream:
        stream.write(header.encode() or (b"time" + marks[:1] if timed else b"") + b"accel\n")
        for at in range(0, len(signal), BLOCK):
            part, text = signal[at : at + BLOCK], pa.BufferOutputStream()
            columns = {"time": ((at + np.arange(len(part))) / FS).round(6)} if timed else {}
            table = pa.table(columns | {"accel": part})
            csv.write_csv(table, text, csv.WriteOptions(include_header=False))
            stream.write(text.getvalue().to_pybytes().translate(bytes.maketrans(b",.", marks)))


def write_hdf5(path: Path, signal: np.ndarray) -> None:
    with h5py.File(path, "w", userblock_size=512) as file:
        file["accel"] = signal[None]
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file")


def write_tdms(path: Path, signal: np.ndarray) -> None:
    with TdmsWriter(path) as writer:
        for at in range(0, len(signal), FS):
            writer.write_segment([ChannelObject("run", "accel", signal[at : at + FS])])


def write_uff(path: Path, signal: np.ndarray, binary: int) -> None:
    """pyuff writes one block, which is then repeated: it is too slow for the whole."""
    count = min(BLOCK, len(signal) // 12 * 12)
    repeats = -(-len(signal) // count)
    facts = {"type": 58, "binary": binary, "func_type": 1, "x": np.arange(count) / FS}
    facts |= dict.fromkeys(["rsp_node", "rsp_dir", "ref_node", "ref_dir", "abscissa_spacing"], 1)
    facts |= {f"{axis}_spec_data_type": 0 for axis in ("abscissa", "ordinate", "orddenom")}
    pyuff.UFF(str(path)).write_sets(facts | {"data": signal[:count]}, mode="add")
    *header, rest = path.read_bytes().split(b"\n", 13)
    header[8] = header[8].replace(b"%10d" % count, b"%10d" % (count * repeats))
    end = rest.rindex(b"    -1")
    with path.open("wb") as stream:
        stream.writelines([b"\n".join(header), b"\n", *[rest[:end]] * repeats, rest[end:]])


LVM_HEADER = "LabVIEW Measurement\n\nChannels\t1\nX_Value\taccel\tComment\n"
WRITERS: dict[str, Callable[[Path, np.ndarray], object]] = {
    "one-column.csv": partial(write_text, timed=False),
    "time-and-decimal-commas.csv": partial(write_text, marks=b";,"),
    "double.npy": np.save,
    "double.npz": np.savez,
    "v5.mat": lambda path, signal: savemat(path, {"accel": signal}),
    "v7-compressed.mat": lambda path, signal: savemat(path, {"a": signal}, do_compression=True),
    "v7.3.mat": write_hdf5,
    "24-bit.wav": lambda path, signal: soundfile.write(path, signal / 4, FS, "PCM_24"),
    "24-bit.flac": lambda path, signal: soundfile.write(path, signal / 4, FS, "PCM_24"),
    "double.tdms": write_tdms,
    "58.uff": partial(write_uff, binary=0),
    "58b.uff": partial(write_uff, binary=1),
    "time.lvm": partial(write_text, marks=b"\t.", header=LVM_HEADER),
    "double.parquet": lambda path, signal: parquet.write_table(pa.table({"a": signal}), path),
}


def best_seconds(*jobs: Callable[[], object]) -> np.ndarray:
    """Each job's best of three, taken in turns."""

    def timed(job: Callable[[], object]) -> float:
        start = time.perf_counter()
        job()
        return time.perf_counter() - start

    return np.min([[timed(job) for job in jobs] for _ in range(3)], axis=0)


def speed(folder: Path, rows: int) -> None:
    print(
        f"| CSV of {rows:,} rows | seconds | / pandas on the clean form | / a tenth of the rows |"
    )
    print("|---|--:|--:|--:|")
    signal = vibration(rows)
    clean, whole, tenth = (folder / name for name in ("clean.csv", "whole.csv", "tenth.csv"))
    for timed, shape in ((False, "one column"), (True, "time and signal")):
        write_text(clean, signal, timed=timed)
        for marks, form in ((b",.", "clean"), (b";,", "semicolons and decimal commas")):
            write_text(whole, signal, timed=timed, marks=marks)
            write_text(tenth, signal[: rows // 10], timed=timed, marks=marks)
            reads = [
                partial(read_recording, Source(p, options=ReadOptions(FS))) for p in (whole, tenth)
            ]
            np.testing.assert_array_equal(reads[0]().signal, signal)
            ours, small, pandas = best_seconds(*reads, partial(pd.read_csv, clean))
            print(f"| {shape}, {form} | {ours:.2f} | {ours / pandas:.2f} | {ours / small:.1f} |")


def memory(folder: Path, seconds: int, files: int) -> None:
    model = folder / "model.json"
    for fault in FAULTS:
        (folder / "train" / fault).mkdir(parents=True)
        np.save(folder / "train" / fault / "1.npy", simulate(fault, seconds=4, fs=FS))
    rig = f"--fs {FS} --rpm 1800 --bpfi 5.415 --bpfo 3.585 --bsf 2.357 --ftf 0.398".split()
    fit = [*MFCGPE, "fit", folder / "train", *rig, "--shots", "5", "--out", model]
    subprocess.run(fit, check=True, stdout=subprocess.DEVNULL)

    def predict(name: str, data: Path) -> None:
        start = time.perf_counter()
        command = [sys.executable, "-c", MEASURE, *MFCGPE, "predict", model, data, *rig]
        peak = int(subprocess.check_output(command))
        print(f"| {name} | {peak / 1e9:.2f} | {time.perf_counter() - start:.1f} |", flush=True)

    print("\n| input to `predict`, at 25.6 kHz | peak GB | seconds |\n|---|--:|--:|")
    predict("four small files", folder / "train")
    (many := folder / "many").mkdir()
    write_text(many / "0.csv", vibration(32_768), timed=False)
    for count in (files // 10, files):
        for number in range(len(list(many.iterdir())), count):
            (many / f"{number}.csv").hardlink_to(many / "0.csv")
        predict(f"{count:,} CSV files of 32,768 rows", many)
    signal = vibration(seconds * FS)
    np.save(folder / "tenth.npy", signal[: len(signal) // 10])
    predict(f"{seconds // 10:,} s, double.npy", folder / "tenth.npy")
    for name, write in WRITERS.items():
        write(folder / name, signal)
        predict(f"{seconds:,} s, {name}", folder / name)
        (folder / name).unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--seconds", type=int, default=3_600)
    parser.add_argument("--files", type=int, default=5_000)
    parser.add_argument("--only", choices=["speed", "memory"])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if args.only != "memory":
            speed(Path(folder), args.rows)
        if args.only != "speed":
            memory(Path(folder), args.seconds, args.files)


if __name__ == "__main__":
    main()
