"""The time of the commands and methods at three sizes.

    python benchmarks/interfaces.py [--sizes small usual large] [--preset paper] [--channels 1 3]

Commands are whole processes, with the default back end, on simulated recordings. The large input is
ten times the usual one, so a call that grows with its job takes at most ten times as long. A
prediction compares ten times the rows with up to ten times the training rows.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

from side_by_side import (
    FS,
    KINEMATICS,
    RIGS,
    duration,
    print_markdown,
    python,
    seconds_each,
    ten_classes,
)

from mfcgpe_dist import MFCGPEClassifier, MultiViewGPClassifier, ViewFeatures, diagnose, load_model
from mfcgpe_dist.presets import DEFAULT_PRESET, PRESETS
from mfcgpe_dist.recordings.simulation import simulate, write_simulated

# Recordings of each of four classes and their seconds; then windows of each of ten classes.
SIZES = {"small": (1, 3.0, 5), "usual": (3, 5.0, 20), "large": (30, 5.0, 200)}

Calls = dict[str, Callable[[], object]]


def commands(data: Path, preset: str) -> Calls:
    model, recordings = data.with_name("model.json"), (data, "--channel", "all")
    training = (*recordings, "--preset", preset)
    few = (*training, "--shots", 5, "--runs", 3)
    lines = {
        "inspect": ("inspect", *recordings),
        "diagnose": ("diagnose", *recordings),
        "monitor --no-cache": ("monitor", *recordings, "--no-cache", "--baseline", 3),
        "fit --shots 5": ("fit", *training, "--shots", 5, "--out", model),
        "fit": ("fit", *training, "--out", model),
        "predict": ("predict", model, data),
        "explain": ("explain", model),
        "report": ("report", model, data, "--out", data.with_name("report.html")),
        "export --to c": ("export", model, "--to", "c", "--out", data.with_name("model.c")),
        "evaluate --shots 5 --runs 3": ("evaluate", *few),
    }
    if preset == DEFAULT_PRESET:  # it runs every preset
        lines["compare --shots 5 --runs 3"] = ("compare", *few)
    return {f"mfcgpe {name}": python("-m", "mfcgpe_dist", *line) for name, line in lines.items()}


def methods(per_class: int, channels: int, preset: str, path: Path) -> Calls:
    windows, classes = ten_classes(per_class, 2048, channels=channels)
    signal = simulate("outer", seconds=windows.size / channels / FS, rig=RIGS[channels])
    model = MFCGPEClassifier(FS, preset=preset, **KINEMATICS)
    features = ViewFeatures(FS, preset=preset, **KINEMATICS)
    table = features.fit_transform(windows)
    on_table = MultiViewGPClassifier(features.views_, preset=preset)
    return {
        "diagnose": lambda: diagnose(signal, FS, **KINEMATICS),
        "ViewFeatures.transform": lambda: features.transform(windows),
        "MFCGPEClassifier.fit": lambda: model.fit(windows, classes),
        "MFCGPEClassifier.predict": lambda: model.predict(windows),
        "MFCGPEClassifier.predict, one window": lambda: model.predict(windows[:1]),
        "MFCGPEClassifier.save": lambda: model.save(path),
        "load_model": lambda: load_model(path),
        "MultiViewGPClassifier.fit": lambda: on_table.fit(table, classes),
        "MultiViewGPClassifier.predict": lambda: on_table.predict(table),
        "MultiViewGPClassifier.transform": lambda: on_table.transform(table),
    }


def measure(size: str, channels: int, preset: str, folder: Path) -> dict[str, float]:
    recordings, seconds, per_class = SIZES[size]
    speeds = [1800 + number for number in range(recordings)]
    data = write_simulated(folder / size, rpms=speeds, seconds=seconds, rig=RIGS[channels])
    calls = commands(data, preset) | methods(per_class, channels, preset, folder / "model.json")
    return {
        name: seconds_each(lambda call=call: [call()] and 1, rounds=1)[0]
        for name, call in calls.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--preset", choices=PRESETS, default=DEFAULT_PRESET)
    parser.add_argument("--channels", nargs="+", type=int, choices=RIGS, default=list(RIGS))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for call in methods(5, 1, arguments.preset, Path(folder) / "model.json").values():
            call()  # loads what is compiled
        columns = {
            f"{size}, {channels} ch.": measure(size, channels, arguments.preset, Path(folder))
            for channels in arguments.channels
            for size in arguments.sizes
        }
    rows = (
        [f"`{name}`", *(duration(times[name]) for times in columns.values())]
        for name in next(iter(columns.values()))
    )
    print_markdown(["call", *columns], rows)


if __name__ == "__main__":
    main()
