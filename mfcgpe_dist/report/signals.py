"""What one recording looks like: its waveform, its envelope spectrum, and what it resembles."""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from mfcgpe_dist.compiled import Floats
from mfcgpe_dist.data.windowing import cut_recording
from mfcgpe_dist.explanation.neighbours import Neighbour, nearest_training_windows
from mfcgpe_dist.model.model import Model
from mfcgpe_dist.recordings.problems import notes
from mfcgpe_dist.report.charts import Axis, Chart, extremes
from mfcgpe_dist.views.kinematics import KINEMATICS
from mfcgpe_dist.views.windows import Windows
from mfcgpe_dist.workflows.predict import Diagnosis, Predictor

_TURNS = 40  # of the shaft in one stretch, which sets the spectrum's resolution
_MOST_STRETCHES = 16
_HARMONICS = 3
_SHOWN_ORDERS = 18
_USUAL_SHAFT_HZ = 30  # only frames the picture, where the speed is not known
_WINDOWS_ASKED = 200
# A ball's defect strikes both races in each spin.
_FAULT_LINES = {
    "bpfo": ("outer race", 1),
    "bsf": ("ball", 2),
    "bpfi": ("inner race", 1),
    "ftf": ("cage", 1),
}


class Mark(NamedTuple):
    style: str
    name: str
    hertz: float


@dataclass(frozen=True)
class Evidence:
    waveform: Chart
    spectrum: Chart
    marks: list[Mark]
    nearest: list[list[Neighbour]]  # for each view
    notes: list[str]


def evidence_for(diagnosis: Diagnosis, model: Model) -> Evidence:
    predictor = Predictor(model)
    recording = predictor.read(diagnosis.source)
    windows = cut_recording(recording, predictor.frame, predictor.layout).first
    unit = predictor.frame.unit or recording.unit or "signal unit"
    marks = fault_marks(dict(zip(KINEMATICS, windows.kinematics[0].tolist(), strict=True)))
    return Evidence(
        waveform=_waveform(windows, diagnosis, unit),
        spectrum=_spectrum(windows, marks, unit),
        marks=marks,
        nearest=predictor.judge(recording, partial(nearest_training_windows, model)).detail,
        notes=notes(recording),
    )


def fault_marks(kinematics: dict[str, float]) -> list[Mark]:
    """The shaft's frequency, then each fault's, as far as they are known."""
    shaft = kinematics["rpm"] / 60
    marks = [Mark("shaft", "shaft", shaft)] + [
        Mark(order, name, strikes * kinematics[order] * shaft)
        for order, (name, strikes) in _FAULT_LINES.items()
    ]
    return [mark for mark in marks if not math.isnan(mark.hertz)]


def envelope_spectrum(signal: Floats, fs: float, length: int) -> tuple[Floats, Floats]:
    """Frequencies and amplitudes for the band above fs / 8, averaged over spaced stretches."""
    length = min(length, len(signal))
    count = min(_MOST_STRETCHES, 2 * len(signal) // length - 1)
    taper, power = np.hanning(length), np.zeros(2 * length + 1)
    for start in np.linspace(0, len(signal) - length, count).astype(int):
        band = np.fft.rfft(signal[start : start + length].astype(float))
        band[: length // 8] = 0
        envelope = np.abs(np.fft.ifft(2 * band, length))
        # Padded, so that a line between two bins keeps its height.
        power += np.abs(np.fft.rfft((envelope - envelope.mean()) * taper, 4 * length)) ** 2
    return np.fft.rfftfreq(4 * length, 1 / fs), 2 * np.sqrt(power / count) / taper.sum()


def _waveform(windows: Windows, diagnosis: Diagnosis, unit: str) -> Chart:
    label, length = diagnosis.verdict.label, windows.samples.shape[1]
    agreeing = [at for at, own in enumerate(diagnosis.windows) if own == label]
    chosen = agreeing[len(agreeing) // 2]
    samples = windows.samples[chosen] - windows.samples[chosen].mean()
    start = (diagnosis.source.start or 0) + chosen * length / windows.fs
    times, kept = 1000 * np.arange(length) / windows.fs, extremes(samples)
    chart = Chart(
        Axis(f"ms, from {start:.2f} s into the recording", 0, times[-1]),
        Axis.around(f"Waveform ({unit})", samples),
    )
    chart.line(times[kept], samples[kept], "signal")
    return chart


def _spectrum(windows: Windows, marks: list[Mark], unit: str) -> Chart:
    fs, shaft = windows.fs, marks[0].hertz if marks else _USUAL_SHAFT_HZ
    length = int(np.clip(_TURNS * fs / shaft, 256, 1 << 20))
    hertz, amplitudes = envelope_spectrum(windows.samples.ravel(), fs, length)
    wanted = max([_SHOWN_ORDERS * shaft, *((_HARMONICS + 0.3) * mark.hertz for mark in marks)])
    top = min(wanted, fs / 2)
    shown = amplitudes[hertz <= top]
    kept = extremes(shown)
    # Headroom over the floor, so that mere noise does not look like a row of peaks.
    height = max(1.08 * shown.max(), 6 * np.median(shown)) or 1.0
    chart = Chart(Axis("Hz", 0, top), Axis(f"Envelope spectrum ({unit})", 0, float(height)))
    chart.line(hertz[kept], shown[kept], "signal")
    for mark in marks:
        chart.rule(mark.hertz, mark.style)
        for multiple in range(2, 2 if mark.style in ("shaft", "ftf") else _HARMONICS + 1):
            chart.rule(multiple * mark.hertz, f"{mark.style} harmonic")
    return chart
