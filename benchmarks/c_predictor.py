"""The exported C predictor's size, memory and CPU time, beside the exported Python and the package.

python benchmarks/c_predictor.py [DATA] [--shots 5] [--window N] [--seconds 1]

Without DATA it uses the simulated rig. Sizes are for a Cortex-M4F if arm-none-eabi-gcc is
installed, and otherwise for this machine.
"""

import argparse
import ctypes
import runpy
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from io import StringIO
from itertools import product
from pathlib import Path

import numpy as np

from mfcgpe_dist import load_model
from mfcgpe_dist.cli.main import main as mfcgpe
from mfcgpe_dist.recordings.simulation import simulate, write_simulated

CROSS = "arm-none-eabi-" if shutil.which("arm-none-eabi-gcc") else ""
TARGET = ["-mcpu=cortex-m4", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"] if CROSS else ["-fno-pie"]
RPM = 1800.0
WINDOWS = 64
CALLER = """
#define MFCGPE_HEADER_ONLY
#include "model.c"
mfcgpe_workspace work;
int run(const double *windows, int count, double rpm)
{
    mfcgpe_result result;
    int failed = 0;
    const int samples = MFCGPE_CHANNELS * MFCGPE_WINDOW;
    for (int i = 0; i < count; i++)
        failed |= mfcgpe_predict(windows + i * samples, rpm, NULL, &work, &result);
    return failed;
}
"""


def sizes(folder: Path) -> list[int]:
    """Bytes of code, constants, workspace and stack. The C library's share is not counted."""
    options = ["-std=c99", "-Os", "-fstack-usage", *TARGET]
    subprocess.run([f"{CROSS}gcc", *options, "-c", "model.c", "caller.c"], cwd=folder, check=True)

    def section(file: str, prefix: str) -> int:
        listing = subprocess.check_output([f"{CROSS}size", "-A", folder / file], text=True)
        return sum(int(row.split()[1]) for row in listing.splitlines() if row.startswith(prefix))

    # Nothing recurses, so all the frames together bound the stack.
    frames = [int(row.split("\t")[1]) for row in (folder / "model.su").read_text().splitlines()]
    code, constants = section("model.o", ".text"), section("model.o", ".rodata")
    return [code, constants, section("caller.o", ".bss"), sum(frames)]


def compiled(folder: Path) -> Callable[[np.ndarray, float], None]:
    options = ["-std=c99", "-O2", "-shared", "-fPIC", "-o", "model.so"]
    subprocess.run(["gcc", *options, "model.c", "caller.c", "-lm"], cwd=folder, check=True)
    run = ctypes.CDLL(str(folder / "model.so")).run
    run.argtypes = [ctypes.c_void_p, ctypes.c_int, ctypes.c_double]

    def predict(windows: np.ndarray, rpm: float) -> None:
        if run(windows.ctypes.data, len(windows), rpm):
            raise RuntimeError("The C predictor refused a window.")

    return predict


def cpu_milliseconds(predict: Callable, windows: np.ndarray, seconds: float) -> float:
    """For one window, in the quickest of the passes that fit in `seconds`."""
    predict(windows, rpm=RPM)
    passes: list[float] = []
    while sum(passes) < seconds:
        start = time.process_time()
        predict(windows, rpm=RPM)
        passes.append(time.process_time() - start)
    return 1e3 * min(passes) / len(windows)


def measure(folder: Path, seconds: float) -> list[str]:
    estimator = load_model(folder / "model.json")
    estimator.export(folder / "model.c", "c")
    estimator.export(folder / "predictor.py", "python")
    (folder / "caller.c").write_text(CALLER)
    model = estimator.model_
    fs, shape = model.frame.fs, (WINDOWS, len(model.frame.channels), model.frame.window)
    windows = simulate("inner", seconds=(np.prod(shape) + 1) / fs, fs=fs)
    windows = windows[: np.prod(shape)].reshape(shape)
    in_python = runpy.run_path(str(folder / "predictor.py"))["predict"]
    predictors = (compiled(folder), in_python, estimator.predict) if seconds else ()
    return [
        f"{shape[1]} x {shape[2]:,}",
        f"{len(model.classes):,}",
        *(f"{size / 1024:,.1f}" for size in sizes(folder)),
        *(f"{cpu_milliseconds(predict, windows, seconds):.3f}" for predict in predictors),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--shots", nargs="+", default=["5"], help="one or more counts")
    parser.add_argument("--window")
    parser.add_argument("--seconds", type=float, default=1.0, help="of CPU time a figure; 0: none")
    args = parser.parse_args()
    headers = ["Preset", "Window", "Training windows", "Code", "Constants", "Workspace", "Stack"]
    headers += ["C", "Python file", "Package"] if args.seconds else []
    print(f"Sizes in KiB, by {CROSS}gcc -Os. CPU time in ms a window, the C by gcc -O2.\n")
    print(f"| {' | '.join(headers)} |\n|---{'|--:' * (len(headers) - 1)}|")
    with tempfile.TemporaryDirectory() as scratch:
        data = args.data or write_simulated(Path(scratch) / "rig", seconds=10)
        for preset, shots in product(("paper", "robust"), args.shots):
            folder = Path(tempfile.mkdtemp(dir=scratch))
            options = ["--preset", preset, "--shots", shots, "--backend", "local"]
            options += ["--window", args.window] if args.window else []
            with redirect_stdout(StringIO()):
                if status := mfcgpe(["fit", str(data), f"--out={folder}/model.json", *options]):
                    raise SystemExit(status)
            print(f"| {' | '.join([f'`{preset}`', *measure(folder, args.seconds)])} |")


if __name__ == "__main__":
    main()
