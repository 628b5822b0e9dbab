"""Timing rivals in turns, so that a noisy machine treats them alike."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from mfcgpe_dist.recordings.simulation import AXES, Rig, simulate

sys.path.insert(1, str(Path(__file__).parents[1]))  # for the oracles in tests/

FS = 12_000
KINEMATICS = {"rpm": 1800, "bpfi": 5.415, "bpfo": 3.585, "bsf": 2.357}
STATES = [("normal", 1.0)]
STATES += [(fault, size) for fault in ("inner", "outer", "ball") for size in (0.4, 0.7, 1.2)]
RIGS = {1: Rig(), 3: Rig(axes=AXES)}  # by their number of channels


def seconds_each(*rivals: Callable[[], float], rounds: int) -> list[float]:
    """Each rival returns how many items it did. Gives each one's median seconds an item."""
    times: list[list[float]] = [[] for _ in rivals]
    for _ in range(rounds):
        for own, rival in zip(times, rivals, strict=True):
            started = time.perf_counter()
            items = rival()
            own.append((time.perf_counter() - started) / items)
    return [statistics.median(own) for own in times]


def python(*arguments: object) -> Callable[[], int]:
    """A whole process, as a rival."""

    def run() -> int:
        subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
        return 1

    return run


def ten_classes(
    per_class: int, window: int, seed: int = 0, channels: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Simulated windows: a healthy bearing, and three faults of three sizes."""
    seconds, rig = (per_class * window + 1) / FS, RIGS[channels]
    signals = [
        simulate(fault, seconds=seconds, severity=size, seed=10 * seed + number, rig=rig)
        for number, (fault, size) in enumerate(STATES)
    ]
    windows = np.vstack([s[: per_class * window].reshape(per_class, window, -1) for s in signals])
    windows = windows[:, :, 0] if channels == 1 else windows.transpose(0, 2, 1)
    return np.ascontiguousarray(windows), np.repeat(np.arange(len(STATES)), per_class)


def duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * size:.3g} {unit}"


def print_markdown(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"| {' | '.join(headers)} |\n|{' --- |' * len(headers)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
