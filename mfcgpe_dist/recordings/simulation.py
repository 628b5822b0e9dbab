"""A simulated test rig.

A defect is struck once each time that a rolling element passes it. Each strike rings the
housing's resonances; slip makes the strikes slightly irregular; and a defect that moves through
the load zone is struck harder there.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.files import write_atomically

FAULTS = ("normal", "inner", "outer", "ball")
DEFAULT_FS = 12_000.0

# A strike's peak in g at 1,800 rpm. The outer race is nearest to the sensor.
_STRENGTH = {"inner": 1.0, "outer": 1.2, "ball": 0.6}
_SHAFT_HARMONICS = (0.05, 0.025, 0.012)


@dataclass(frozen=True)
class Rig:
    """A bearing in its housing. Fault frequencies are multiples of the shaft speed (a 6205's)."""

    bpfi: float = 5.415
    bpfo: float = 3.585
    bsf: float = 2.357
    ftf: float = 0.398
    resonances: tuple[float, ...] = (2_900.0, 4_100.0)  # Hz
    damping: float = 0.04  # as a fraction of critical damping
    slip: float = 0.01  # spread of the time between strikes, as a fraction of it
    noise: float = 0.08  # rms in g
    gain: float = 1.0


def simulate(
    fault: str,
    *,
    seconds: float = 2.0,
    fs: float = DEFAULT_FS,
    rpm: float = 1_800.0,
    seed: int = 0,
    rig: Rig = Rig(),
    severity: float = 1.0,
) -> np.ndarray:
    """The housing's acceleration in g, with one of `FAULTS`."""
    if fault not in FAULTS:
        raise InputError(f"'{fault}' cannot be simulated. Choose from {', '.join(FAULTS)}.")
    rng = np.random.default_rng([seed, FAULTS.index(fault), round(rpm)])
    time = np.arange(round(seconds * fs)) / fs
    signal = rig.noise * rng.standard_normal(len(time))
    for order, level in enumerate(_SHAFT_HARMONICS, 1):
        signal += level * np.sin(2 * np.pi * (order * rpm / 60 * time + rng.random()))
    if fault != "normal":
        moments, strengths = _strikes(fault, seconds, rpm / 60, rig, rng)
        _ring(signal, fs, moments, severity * rpm / 1_800 * strengths, rig)
    return rig.gain * signal


def _strikes(
    fault: str, seconds: float, shaft: float, rig: Rig, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    # A ball's defect meets both races in each spin, and travels with the cage.
    orders = {"inner": (rig.bpfi, 1.0), "outer": (rig.bpfo, 0.0), "ball": (2 * rig.bsf, rig.ftf)}
    rate, travel = (shaft * order for order in orders[fault])
    count = int(1.1 * seconds * rate) + 3
    moments = (np.cumsum(1 + rig.slip * rng.standard_normal(count)) - 1 - rng.random()) / rate
    angle = 2 * np.pi * (travel * moments + rng.random()) if travel else np.zeros(count)
    load = 0.25 + 0.75 * np.clip(0.4 + 0.6 * np.cos(angle), 0, None) ** 1.5
    return moments, _STRENGTH[fault] * load * rng.lognormal(0, 0.1, count)


def _ring(
    signal: np.ndarray, fs: float, moments: np.ndarray, strengths: np.ndarray, rig: Rig
) -> None:
    # A recorder's anti-alias filter removes the resonances above half its rate.
    for rank, resonance in enumerate((f for f in rig.resonances if f < fs / 2), 1):
        angular = 2 * np.pi * resonance
        decay = rig.damping * angular
        at = np.ceil(moments * fs).astype(int)[:, None] + np.arange(int(8 / decay * fs) + 1)
        since = at / fs - moments[:, None]
        response = strengths[:, None] / rank * np.exp(-decay * since) * np.sin(angular * since)
        inside = (at >= 0) & (at < len(signal))
        signal += np.bincount(at[inside], response[inside], len(signal))


def write_simulated(
    folder: Path,
    *,
    rpms: Sequence[float] = (1_800,),
    seconds: float = 2.0,
    seed: int = 0,
    rig: Rig = Rig(),
) -> Path:
    """Write a recording for each fault and speed, and return their manifest."""
    rows = ["path,label,fs,rpm,bpfi,bpfo,bsf,ftf,bearing"]
    for fault in FAULTS:
        (folder / fault).mkdir(parents=True, exist_ok=True)
        for number, rpm in enumerate(rpms, 1):
            content = io.BytesIO()
            own_seed = seed * len(rpms) + number
            np.save(content, simulate(fault, seconds=seconds, rpm=rpm, seed=own_seed, rig=rig))
            write_atomically(folder / fault / f"{number}.npy", content.getvalue())
            rows.append(
                f"{fault}/{number}.npy,{fault},{DEFAULT_FS:g},{rpm:g},"
                f"{rig.bpfi},{rig.bpfo},{rig.bsf},{rig.ftf},simulated-{fault}-{seed}"
            )
    manifest = folder / "manifest.csv"
    write_atomically(manifest, "\n".join(rows) + "\n")
    return manifest
