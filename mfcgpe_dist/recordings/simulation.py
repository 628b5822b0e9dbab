"""A simulated test rig.

A defect is struck once each time that a rolling element passes it. Each strike rings the
housing's resonances; slip makes the strikes slightly irregular; and a defect that moves through
the load zone is struck harder there. Rotor faults raise the shaft's harmonics instead. The rest of
a machine, which a plain `Rig()` lacks, adds what is most often mistaken for a bearing fault.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.files import write_atomically

FAULTS = ("normal", "inner", "outer", "ball")
ROTOR_FAULTS = ("unbalance", "misalignment", "bent")
AXES = ("x", "y", "z")  # horizontal, vertical, along the shaft
DEFAULT_FS = 12_000.0

# A strike's peak in g at 1,800 rpm. The outer race is nearest to the sensor.
_STRENGTH = {"inner": 1.0, "outer": 1.2, "ball": 0.6}
_AXIS_GAIN = {"x": 1.0, "y": 0.7, "z": 0.35}
_RUMBLE_HZ = 300.0  # below which every housing rumbles
_SHAFT_HARMONICS = (0.05, 0.025, 0.012)
# What a rotor fault adds to those harmonics at 1,800 rpm: across the shaft, and along it.
_ROTOR_HARMONICS = {
    "unbalance": ((0.3, 0.0, 0.0), (0.02, 0.0, 0.0)),
    "misalignment": ((0.04, 0.2, 0.07), (0.1, 0.15, 0.05)),
    "bent": ((0.12, 0.04, 0.0), (0.25, 0.05, 0.0)),
}


@dataclass(frozen=True)
class Rig:
    """A bearing in its machine. Fault frequencies are multiples of the shaft speed (a 6205's)."""

    bpfi: float = 5.415
    bpfo: float = 3.585
    bsf: float = 2.357
    ftf: float = 0.398
    resonances: tuple[float, ...] = (2_900.0, 4_100.0)  # Hz
    damping: float = 0.04  # as a fraction of critical damping
    slip: float = 0.01  # spread of the time between strikes, as a fraction of it
    noise: float = 0.08  # rms in g
    gain: float = 1.0
    axes: tuple[str, ...] = ("x",)  # of `AXES`; with several, a signal has a column for each

    # How a defect is struck.
    scatter: float = 0.1  # spread of the logarithm of a strike's strength
    load_zone: float = 0.75  # the share of a moving defect's strength that needs load
    wobble: float = 0.0  # the same for an outer-race defect, under a load that turns
    spall: float = 0.0  # the share of the time between strikes for which a long defect rattles
    tumbling: float = 0.0  # the share of the time for which a ball's defect misses the races
    skid: float = 0.0  # what a damaged ball adds to the slip

    # The rest of the machine. Levels are in g.
    drift: float = 0.0  # of the speed, as a fraction
    rumble: float = 0.0  # rms of the noise of rolling, which rings the resonances too
    other_resonances: tuple[float, ...] = ()  # rung by the rest, and not by the bearing
    other_gain: float = 1.0  # of the rumble's power in those
    swells: tuple[tuple[float, float], ...] = ()  # (order, depth) of smooth swings in the rumble
    gusts: float = 0.0  # spread of random swings in it, as of a flow
    tones: tuple[tuple[float, float], ...] = ()  # (order, level), such as a gear mesh's
    rattles: tuple[tuple[float, float], ...] = ()  # (order, level) of regular impacts, as of a rub
    mains: float = 50.0  # Hz
    hum: float = 0.0  # level of a drive's spikes, at twice the mains frequency
    knocks: float = 0.0  # level of a few impacts a second, at random

    @property
    def orders(self) -> dict[str, float]:
        return {"bpfi": self.bpfi, "bpfo": self.bpfo, "bsf": self.bsf, "ftf": self.ftf}


def gear_mesh(teeth: int, level: float) -> tuple[tuple[float, float], ...]:
    """`Rig.tones` for a gear on the shaft: two harmonics of the mesh, each with sidebands."""
    return tuple(
        (harmonic * teeth + side, level / harmonic * (0.3 if side else 1.0))
        for harmonic in (1, 2)
        for side in (-1, 0, 1)
    )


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
    """The housing's acceleration in g, with one of `FAULTS` or `ROTOR_FAULTS`."""
    states = (*FAULTS, *ROTOR_FAULTS)
    if fault not in states:
        raise InputError(f"'{fault}' cannot be simulated. Choose from {', '.join(states)}.")
    key = [seed, states.index(fault), round(rpm)]
    signals = [_on_axis(axis, fault, seconds, fs, rpm, key, rig, severity) for axis in rig.axes]
    return rig.gain * (signals[0] if len(signals) == 1 else np.column_stack(signals))


def severity_of_background(fault: str, rpm: float, fs: float, rig: Rig) -> float:
    """That at which a bearing fault is about as loud as the noise, at the first resonance."""
    _, strengths = _strikes(fault, 200 * 60 / rpm, rpm / 60, rig, np.random.default_rng(0))
    decay = 2 * np.pi * rig.damping * rig.resonances[0]
    strikes = np.square(strengths).sum() * rpm / 60 / 220 / (2 * decay**2)
    width = np.pi * (_RUMBLE_HZ / 2 + rig.damping * sum(hz * g for hz, g in _rumbling(rig)))
    background = rig.noise**2 * 2 / fs + rig.rumble**2 / width
    return float(np.sqrt(background / strikes) * 1_800 / rpm)


def _on_axis(
    axis: str,
    fault: str,
    seconds: float,
    fs: float,
    rpm: float,
    key: list[int],
    rig: Rig,
    severity: float,
) -> np.ndarray:
    # Every axis draws the same events from `rng`, and its own noise from `own`.
    rng, own = np.random.default_rng(key), np.random.default_rng([*key, 1 + AXES.index(axis)])
    time = np.arange(round(seconds * fs)) / fs
    noise = rng.standard_normal(len(time))
    signal = rig.noise * (noise if axis == "x" else own.standard_normal(len(time)))
    shaft_time = time + _lead(time, seconds, rig)
    added = _ROTOR_HARMONICS.get(fault, ((0.0,) * 3,) * 2)[axis == "z"]
    for order, (level, more) in enumerate(zip(_SHAFT_HARMONICS, added, strict=True), 1):
        level = _AXIS_GAIN[axis] * level + severity * (rpm / 1_800) ** 2 * more
        phase = rng.random() + (axis == "y") * order / 4
        signal += level * np.sin(2 * np.pi * (order * rpm / 60 * shaft_time + phase))
    if fault in _STRENGTH:
        moments, strengths = _strikes(fault, seconds, rpm / 60, rig, rng)
        strengths = _AXIS_GAIN[axis] * severity * rpm / 1_800 * strengths
        moments = moments - _lead(moments, seconds, rig)
        _ring(signal, fs, moments, strengths, rig.resonances, rig.damping)
    turns = rpm / 60 * shaft_time
    _add_steady_sources(signal, fs, rpm / 60, turns, rig, own)
    _add_impacts(signal, fs, turns, rig, rng)
    return signal


def _lead(time: np.ndarray, seconds: float, rig: Rig) -> np.ndarray | float:
    """How far the shaft is ahead of a steady one, in seconds, as it slows by twice its drift."""
    return rig.drift * time * (1 - time / seconds)


def _orders(fault: str, rig: Rig) -> tuple[float, float]:
    """Of the strikes, and of the defect's travel through the load zone."""
    # A ball's defect meets both races in each spin, and travels with the cage.
    orders = {"inner": (rig.bpfi, 1.0), "outer": (rig.bpfo, 0.0), "ball": (2 * rig.bsf, rig.ftf)}
    return orders[fault]


def _strikes(
    fault: str, seconds: float, shaft: float, rig: Rig, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    rate, travel = (shaft * order for order in _orders(fault, rig))
    count = int(1.1 * seconds * rate) + 3
    slip = rig.slip + (rig.skid if fault == "ball" else 0.0)
    moments = (np.cumsum(1 + slip * rng.standard_normal(count)) - 1 - rng.random()) / rate
    angle = 2 * np.pi * (travel * moments + rng.random()) if travel else np.zeros(count)
    load = 1 - rig.load_zone + rig.load_zone * np.clip(0.4 + 0.6 * np.cos(angle), 0, None) ** 1.5
    strengths = _STRENGTH[fault] * load * rng.lognormal(0, rig.scatter, count)
    if fault == "outer":
        strengths *= 1 - rig.wobble * np.sin(np.pi * shaft * moments) ** 2
    if fault == "ball" and rig.tumbling:
        spells = np.cumsum(rng.random(count) < 0.05)
        strengths *= rng.random(count + 1)[spells] >= rig.tumbling
    if rig.spall:
        moments = (moments[:, None] + rig.spall / rate * rng.random((count, 4))).ravel()
        strengths = (strengths[:, None] * rng.normal(0, 0.5, (count, 4))).ravel()
    return moments, strengths


def _add_steady_sources(
    signal: np.ndarray,
    fs: float,
    shaft: float,
    turns: np.ndarray,
    rig: Rig,
    rng: np.random.Generator,
) -> None:
    def wave(order: float) -> np.ndarray:
        return np.sin(2 * np.pi * (order * turns + rng.random()))

    for order, level in rig.tones:
        if order * shaft < fs / 2:
            signal += level * wave(order)
    if rig.rumble:
        size = 1 << len(signal).bit_length()
        frequencies = np.fft.rfftfreq(size, 1 / fs)
        power = 1 / (1 + (frequencies / _RUMBLE_HZ) ** 2)
        for resonance, gain in _rumbling(rig):
            power += gain / (1 + ((frequencies - resonance) / (rig.damping * resonance)) ** 2)
        lines = rng.standard_normal(2 * len(power)).view(complex) * np.sqrt(power)
        rumble = np.fft.irfft(lines)[: len(signal)]
        rumble *= rig.rumble / rumble.std()
        for order, depth in rig.swells:
            rumble *= 1 + depth * wave(order)
        if rig.gusts:
            swings = rng.lognormal(0, rig.gusts, int(12 * turns[-1]) + 2)
            rumble *= np.interp(12 * turns, np.arange(len(swings)), swings)
        signal += rumble


def _rumbling(rig: Rig) -> list[tuple[float, float]]:
    own = [(resonance, 1.0) for resonance in rig.resonances]
    return own + [(resonance, rig.other_gain) for resonance in rig.other_resonances]


def _add_impacts(
    signal: np.ndarray, fs: float, turns: np.ndarray, rig: Rig, rng: np.random.Generator
) -> None:
    seconds, path = len(signal) / fs, rig.other_resonances or rig.resonances
    trains = []
    for order, level in rig.rattles:
        at = np.arange(rng.random() / order, turns[-1], 1 / order)
        trains.append((np.interp(at, turns, np.arange(len(turns)) / fs), level, 0.2, path))
    if rig.hum:
        spikes = np.arange(rng.random(), 2 * rig.mains * seconds) / (2 * rig.mains)
        trains.append((spikes, rig.hum, 0.05, (0.35 * fs,)))
    if rig.knocks:
        trains.append((seconds * rng.random(1 + rng.poisson(3 * seconds)), rig.knocks, 0.7, path))
    for moments, level, scatter, resonances in trains:
        strengths = level * rng.lognormal(0, scatter, len(moments))
        _ring(signal, fs, moments, strengths, resonances, rig.damping)


def _ring(
    signal: np.ndarray,
    fs: float,
    moments: np.ndarray,
    strengths: np.ndarray,
    resonances: tuple[float, ...],
    damping: float,
) -> None:
    # A recorder's anti-alias filter removes the resonances above half its rate.
    for rank, resonance in enumerate((f for f in resonances if f < fs / 2), 1):
        angular = 2 * np.pi * resonance
        decay = damping * angular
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
