"""The time of everything that users call, with both presets, at three sizes.

    python benchmarks/interfaces.py [--sizes small usual large]

Commands are whole processes, with the default back end, on simulated recordings.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

from side_by_side import FS, KINEMATICS, duration, print_markdown, python, seconds_each, ten_classes

from mfcgpe_dist import MFCGPEClassifier, MultiViewGPClassifier, ViewFeatures, load_model
from mfcgpe_dist.recordings.simulation import write_simulated

# Recordings of each of four classes and their seconds; then windows of each of ten classes.
SIZES = {"small": (1, 3.0, 5), "usual": (3, 10.0, 20), "large": (30, 10.0, 200)}
PRESETS = ("paper", "robust")


def commands(data: Path, preset: str) -> dict[str, Callable[[], object]]:
    model, chosen = data.with_name("model.json"), ("--preset", preset)
    few = ("--shots", 5, "--runs", 10)
    lines = {
        "inspect": ("inspect", data),
        "fit --shots 5": ("fit", data, "--shots", 5, "--out", model, *chosen),
        "fit": ("fit", data, "--out", model, *chosen),
        "predict": ("predict", model, data),
        "explain": ("explain", model),
        "report": ("report", model, data, "--out", data.with_name("report.html")),
        "export --to c": ("export", model, "--to", "c", "--out", data.with_name("model.c")),
        "evaluate --shots 5": ("evaluate", data, *few, *chosen),
    }
    if preset == PRESETS[-1]:  # it runs both presets
        lines["compare --shots 5"] = ("compare", data, *few)
    return {f"mfcgpe {name}": python("-m", "mfcgpe_dist", *line) for name, line in lines.items()}


def methods(per_class: int, preset: str, path: Path) -> dict[str, Callable[[], object]]:
    windows, classes = ten_classes(per_class, 2048)
    model = MFCGPEClassifier(FS, preset=preset, **KINEMATICS)
    features = ViewFeatures(FS, preset=preset, **KINEMATICS)
    table = features.fit_transform(windows)
    on_table = MultiViewGPClassifier(features.views_, preset=preset)
    return {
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


def measure(size: str, preset: str, folder: Path) -> dict[str, float]:
    recordings, seconds, per_class = SIZES[size]
    speeds = [1800 + number for number in range(recordings)]
    data = write_simulated(folder / size, rpms=speeds, seconds=seconds)
    calls = commands(data, preset) | methods(per_class, preset, folder / "model.json")
    return {
        name: seconds_each(lambda call=call: [call()] and 1, rounds=1)[0]
        for name, call in calls.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    sizes = parser.parse_args().sizes
    with tempfile.TemporaryDirectory() as folder:
        for preset in PRESETS:  # loads what is compiled
            for call in methods(5, preset, Path(folder) / "model.json").values():
                call()
        columns = {f"{p}, {s}": measure(s, p, Path(folder)) for p in PRESETS for s in sizes}
    rows = (
        [
            f"`{name}`",
            *(duration(times[name]) if name in times else "" for times in columns.values()),
        ]
        for name in list(columns.values())[-1]
    )
    print_markdown(["call", *columns], rows)


if __name__ == "__main__":
    main()
