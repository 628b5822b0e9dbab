"""What a set of recordings holds, and what is wrong with it, without training on it."""

import os
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from mfcgpe_dist.data.scan import Scan, choose_window_settings
from mfcgpe_dist.data.windowing import WindowSettings, cut_recording, layout_of
from mfcgpe_dist.errors import InputError
from mfcgpe_dist.presets import search_settings
from mfcgpe_dist.recordings.duplicates import shared_signals
from mfcgpe_dist.recordings.each_file import Tick, each_file
from mfcgpe_dist.recordings.problems import Summary, notes, notes_across, rms, summarise
from mfcgpe_dist.recordings.reading import read_recording
from mfcgpe_dist.recordings.recording import Source
from mfcgpe_dist.spreadsheet import csv_bytes
from mfcgpe_dist.views.kinematics import ORDERS
from mfcgpe_dist.views.table import Layout


@dataclass(frozen=True)
class InspectedChannel:
    name: str
    title: str | None
    rms: float | None
    unit: str | None
    dead: str | None  # why it is of no use


@dataclass
class Inspected:
    """One recording. If it is unusable, its only problem is the reason why."""

    source: Source
    problems: list[str] = field(default_factory=list)
    summary: Summary | None = None
    channel: str | None = None
    how_read: str | None = None
    windows: int | None = None
    channels: list[InspectedChannel] = field(default_factory=list)
    time: datetime | None = None
    rpm: float | None = None


@dataclass(frozen=True)
class Inspection:
    findings: list[Inspected]
    frame: WindowSettings | None  # the one that `fit` would choose

    def classes(self) -> list[tuple[str | None, int, int]]:
        """Each label, with its usable recordings and their windows."""
        recordings = Counter(each.source.label for each in self.findings if each.summary)
        windows: Counter[str | None] = Counter()
        for each in self.findings:
            windows[each.source.label] += each.windows or 0
        return [(label, recordings[label], count) for label, count in windows.items()]


def inspect_sources(
    sources: list[Source],
    preset: str,
    fs: float | None = None,
    window: int | None = None,
    tick: Tick | None = None,
) -> Inspection:
    findings, usable, scans = [], [], []
    results = each_file(_first_look, sources, [source.path for source in sources], tick)
    for source, result in zip(sources, results, strict=True):
        if isinstance(result, InputError):
            findings.append(Inspected(source, [str(result)], time=source.time))
        else:
            findings.append(result[0])
            usable.append(result[0])
            scans.append(result[1])
    if not usable:
        return Inspection(findings, None)
    settings = search_settings(preset)
    frame = choose_window_settings(scans, settings.window_turns, fs, window, None)
    _compare(usable, scans)
    _count_windows(usable, frame, layout_of(settings, list(frame.channels)))
    return Inspection(findings, frame)


def _first_look(source: Source) -> tuple[Inspected, Scan]:
    recording = read_recording(source)
    summary = summarise(recording)
    finding = Inspected(source, notes(recording), summary, recording.channel, recording.how_read)
    finding.time, finding.rpm = recording.time, recording.rpm
    for name in recording.channels:
        level = rms(recording.signals[name]) if name in recording.signals else None
        title, unit = recording.titles.get(name), recording.units.get(name)
        finding.channels.append(
            InspectedChannel(name, title, level, unit, recording.dead.get(name))
        )
    return finding, Scan.of(recording)


def _compare(findings: list[Inspected], scans: list[Scan]) -> None:
    summaries = [finding.summary for finding in findings if finding.summary]
    for finding, found in zip(findings, notes_across(summaries), strict=True):
        finding.problems += found
    originals: dict[int, int] = {}
    for pair in shared_signals([scan.landmarks for scan in scans]):
        originals.setdefault(max(pair), min(pair))
    for copy, original in originals.items():
        path = findings[original].source.path
        findings[copy].problems.append(f"duplicate: holds the same signal as {path}")


def _count_windows(findings: list[Inspected], frame: WindowSettings, layout: Layout) -> None:
    """By the code that `fit` uses, so that the counts and the objections are the same."""

    def count(finding: Inspected) -> int:
        return len(cut_recording(read_recording(finding.source), frame, layout).usable)

    counts = each_file(count, findings, [finding.source.path for finding in findings])
    for finding, result in zip(findings, counts, strict=True):
        if isinstance(result, InputError):
            reason = str(result).removeprefix(f"{finding.source.path}: ")
            finding.problems.append(f"gives no windows: {reason}")
        finding.windows = 0 if isinstance(result, InputError) else result


def starter_manifest(findings: list[Inspected], folder: Path) -> bytes:
    """A manifest to be saved in `folder`, with what is known filled in."""
    options = ("channel", "rpm", *ORDERS)
    rows = [
        (
            Path(
                os.path.relpath(source.path.parent.resolve() / source.path.name, folder.resolve())
            ).as_posix(),
            source.label,
            source.machine,
            finding.time and finding.time.isoformat(" "),
            _plain(finding.summary.fs if finding.summary else source.options.fs),
            source.options.channel,
            _plain(source.options.rpm if finding.rpm is None else finding.rpm),
            *(_plain(getattr(source.options, name)) for name in ORDERS),
            source.bearing,
            _plain(source.start),
            _plain(source.stop),
        )
        for finding in findings
        for source in [finding.source]
    ]
    return csv_bytes(
        ["path", "label", "machine", "time", "fs", *options, "bearing", "start", "stop"], rows
    )


def _plain(cell: float | str | None) -> str | None:
    return f"{cell:.12g}" if isinstance(cell, float | int) else cell
