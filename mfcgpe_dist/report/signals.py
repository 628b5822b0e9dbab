"""What one recording looks like: a stretch of its waveform, and its envelope spectrum."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mfcgpe_dist.lines.fault_lines import FAULTS, FEWEST_TURNS
from mfcgpe_dist.lines.sightings import EnvelopeSpectrum, clearest_band, find_signs
from mfcgpe_dist.recordings.problems import notes
from mfcgpe_dist.recordings.recording import Recording
from mfcgpe_dist.report.charts import Axis, Chart, extremes
from mfcgpe_dist.views.kinematics import KINEMATICS, kinematics_table
from mfcgpe_dist.views.windows import cut

_HARMONICS = 3
_SHOWN_ORDERS = 18
_WAVEFORM_TURNS = 6
_USUAL_RPM, _USUAL_ORDER = 1_800, 4.0  # only frame the picture, where the true ones are not known
_LONGEST_STRETCH = 1 << 21
_COLUMNS = 300
# Each order's fault, its name, and its strikes a turn: a ball's defect meets both races.
_FAULT_LINES = {
    "bpfo": ("outer", "outer race", 1),
    "bsf": ("ball", "ball", 2),
    "bpfi": ("inner", "inner race", 1),
}


class Mark(NamedTuple):
    fault: str
    name: str
    hertz: float


class Envelope(NamedTuple):
    """An envelope spectrum, and where it was read."""

    spectrum: EnvelopeSpectrum
    rpm: float  # that its orders are multiples of
    channel: str | None
    searched_for_faults: bool = True  # else the band is only that of the tallest line


@dataclass(frozen=True)
class Picture:
    waveform: Chart | None
    spectrum: Chart
    envelope: Envelope
    marks: list[Mark]
    notes: list[str]


def picture_of(
    recording: Recording,
    envelope: Envelope,
    kinematics: dict[str, float],
    label: object,
    span: slice | None,
) -> Picture:
    """The waveform is the loudest stretch of `span`, if one is given."""
    marks = fault_marks(kinematics)
    waveform = _waveform(recording, envelope, span) if span else None
    return Picture(waveform, _spectrum(envelope, marks, label), envelope, marks, notes(recording))


def fault_marks(kinematics: dict[str, float]) -> list[Mark]:
    """The shaft's frequency, then each fault's, as far as they are known."""
    shaft = kinematics["rpm"] / 60
    marks = [Mark("shaft", "shaft", shaft)] + [
        Mark(fault, name, strikes * kinematics.get(order, math.nan) * shaft)
        for order, (fault, name, strikes) in _FAULT_LINES.items()
    ]
    return [mark for mark in marks if not math.isnan(mark.hertz)]


def envelope_of(recording: Recording, kinematics: dict[str, float], span: slice) -> Envelope:
    """As the signs view reads it: in the channel and band where a fault is likeliest.

    Where no fault can be looked for, it is the band with the tallest line.
    """
    fs, signals = recording.fs, recording.signals.items()
    channels = [(recording.titles.get(name), own[span][:_LONGEST_STRETCH]) for name, own in signals]
    signs = find_signs(channels, fs, np.array([kinematics[name] for name in KINEMATICS]))
    if signs.evidence and signs.spectrum:
        return Envelope(signs.spectrum, kinematics["rpm"], signs.evidence.channel)
    slowest = 2 * FEWEST_TURNS * 60 * fs / len(channels[0][1])
    rpm = max(slowest, min(np.nan_to_num(kinematics["rpm"], nan=_USUAL_RPM), fs))
    (reach,) = kinematics_table(1, rpm=rpm, bpfo=_USUAL_ORDER)
    found = [Envelope(clearest_band(own, fs, reach), rpm, name, False) for name, own in channels]
    return max(found, key=lambda each: each.spectrum.heights.max())


def _waveform(recording: Recording, envelope: Envelope, span: slice) -> Chart:
    named = (name for name, title in recording.titles.items() if title == envelope.channel)
    name = next(
        (name for name in named if name in recording.signals), next(iter(recording.signals))
    )
    signal, fs = recording.signals[name][span], recording.fs
    stretches = cut(
        signal, min(len(signal), max(64, round(_WAVEFORM_TURNS * 60 * fs / envelope.rpm)))
    )
    loudest, length = int(stretches.std(axis=1).argmax()), stretches.shape[1]
    samples = stretches[loudest] - stretches[loudest].mean()
    start = (recording.source.start or 0) + ((span.start or 0) + loudest * length) / fs
    times, kept = 1000 * np.arange(length) / fs, extremes(samples, _COLUMNS)
    unit = recording.units.get(name)
    chart = Chart(
        Axis(f"ms, from {start:.2f} s into the recording", 0, times[-1]),
        Axis.around(f"Waveform ({unit})" if unit else "Waveform", samples),
    )
    chart.line(times[kept], samples[kept], "signal")
    return chart


def _spectrum(envelope: Envelope, marks: list[Mark], label: object) -> Chart:
    shaft = envelope.rpm / 60
    hertz, heights = envelope.spectrum.orders * shaft, envelope.spectrum.heights
    wanted = max([_SHOWN_ORDERS * shaft, *((_HARMONICS + 0.3) * mark.hertz for mark in marks)])
    top = min(max(wanted, 1.1 * hertz[heights.argmax()]), hertz[-1])
    shown = heights[hertz <= top]
    kept = extremes(shown, _COLUMNS)
    # Headroom over the floor, so that mere noise does not look like a row of peaks.
    height = max(1.08 * shown.max(), 8.0)
    chart = Chart(Axis("Hz", 0, top), Axis("Envelope spectrum (times its floor)", 0, float(height)))
    chart.line(hertz[kept], shown[kept], "signal")
    for mark in marks:
        style = "mark faulty" if mark.fault == label else "mark"
        chart.rule(mark.hertz, style, mark.fault[0].upper())
        if mark.fault == label or mark.fault != "shaft" and label not in FAULTS:
            for multiple in range(2, _HARMONICS + 1):
                chart.rule(multiple * mark.hertz, f"{style} harmonic")
    return chart
