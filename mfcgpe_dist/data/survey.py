"""A first look at labelled recordings, and the working rate and window that follow from it."""

from collections import Counter
from dataclasses import asdict, dataclass, replace
from itertools import accumulate
from statistics import median_low

import numpy as np

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.model.model import Frame
from mfcgpe_dist.recordings.duplicates import Landmarks, landmarks_of
from mfcgpe_dist.recordings.each_file import Tick, all_files
from mfcgpe_dist.recordings.reading import read_recording
from mfcgpe_dist.recordings.recording import Recording, Source
from mfcgpe_dist.views.bearing import kinematics_table, shared_orders
from mfcgpe_dist.views.windows import check_window, default_window

_KEPT_BYTES = 64 << 20  # files up to this total stay in memory; the rest are read again
_WINDOWS_A_CLASS = 4  # that the default window leaves room for


@dataclass(frozen=True)
class Entry:
    source: Source
    label: str
    fs: float
    seconds: float
    unit: str | None
    landmarks: Landmarks
    kept: Recording | None

    def read(self) -> Recording:
        return self.kept or read_recording(self.source)

    def relabelled(self, label: str) -> "Entry":
        return replace(self, label=label)


def survey(sources: list[Source], tick: Tick | None = None) -> list[Entry]:
    """Read every recording once. Raises one error that lists all the unusable ones."""
    paths = [source.path for source in sources]
    totals = accumulate(path.stat().st_size if path.is_file() else 0 for path in paths)
    keep = [total <= _KEPT_BYTES for total in totals]
    return all_files(_entry, list(zip(sources, keep, strict=True)), paths, tick)


def _entry(job: tuple[Source, bool]) -> Entry:
    source, keep = job
    if source.label is None:
        raise InputError(
            f"{source.path}: has no label. Put each class's files in a subfolder of its own, or "
            "give a manifest with a `label` column."
        )
    recording = read_recording(source)
    seconds = len(recording.signal) / recording.fs
    landmarks = landmarks_of(recording.signal)
    kept = recording if keep else None
    return Entry(source, source.label, recording.fs, seconds, recording.unit, landmarks, kept)


def choose_frame(
    entries: list[Entry], preset: str, fs: float | None, window: int | None, shots: int | None
) -> Frame:
    """The frame for these training recordings, with defaults for `fs` and `window`."""
    fs = fs or min(entry.fs for entry in entries)

    def fits(length: int) -> bool:
        counts = [round(entry.seconds * fs) // length for entry in entries]
        by_class: Counter[str] = Counter()
        for entry, count in zip(entries, counts, strict=True):
            by_class[entry.label] += count
        # One short file is more likely a mistake than a reason to blunt every window.
        wanted = max(_WINDOWS_A_CLASS, (shots or 0) + 1)
        return median_low(counts) >= 1 and min(by_class.values()) >= wanted

    speeds = [rpm for entry in entries if (rpm := entry.source.options.rpm)]
    window = window or default_window(preset, fs, min(speeds, default=None), fits)
    check_window(window)
    unit = next((entry.unit for entry in entries if entry.unit), None)
    known = np.vstack([kinematics_table(1, **asdict(entry.source.options)) for entry in entries])
    return Frame(float(fs), window, unit, **shared_orders(known))
