"""The page on a plant: its machines by urgency, each with its trend and its spectrum."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

import numpy as np

from mfcgpe_dist.compiled import Floats
from mfcgpe_dist.monitoring.history import History, Latest, Result
from mfcgpe_dist.monitoring.indicators import (
    HALF_OCTAVE_EDGES,
    HALF_OCTAVES,
    SPECTRUM,
    spectrum_edges,
)
from mfcgpe_dist.report.charts import Axis, Chart, TimeAxis, extremes
from mfcgpe_dist.report.rendering import render
from mfcgpe_dist.workflows.monitor import Fleet

MOST_HEALTHY_CHARTS = 50
_TONES = {"alarm": "faulty", "learning": "learning", "stopped": "idle"}
_MARKED = ("restart", "sensor")
_MOST_MARKS = 6


@dataclass(frozen=True)
class Machine:
    history: History
    anchor: str | None  # of its own section, if it has one
    trend: Chart
    spectrum: Chart | None
    events: list[tuple[Result, str, int]]  # the last of each kind, and how many there were


def fleet_page(fleet: Fleet, subject: str, banner: str | None = None) -> str:
    machines, healthy = [], 0
    for number, history in enumerate(fleet.by_urgency(), 1):
        healthy += history.concern == "ok"
        shown = history.concern != "ok" or healthy <= MOST_HEALTHY_CHARTS
        machines.append(
            Machine(
                history,
                f"machine-{number}" if shown else None,
                _trend(history.recordings),
                _spectrum(history.latest) if shown and history.latest else None,
                _events(history.recordings),
            )
        )
    times = [each.time for history in fleet.machines for each in history.recordings if each.time]
    daily = all(time.time() == datetime.min.time() for time in times)

    def when(result: Result) -> str:
        if result.time is None:
            return result.source.path.name
        return f"{result.time.day} {result.time:%b %Y}{'' if daily else f', {result.time:%H:%M}'}"

    counts = Counter(history.concern for history in fleet.machines)
    return render(
        "fleet.html.j2",
        subject=subject,
        banner=banner,
        fleet=fleet,
        machines=machines,
        counts=counts,
        when=when,
    )


def _trend(results: list[Result]) -> Chart:
    x, axis = _places(results)
    scores = np.array([each.score for each in results], float)
    top = max(1.25, 1.06 * np.nanmax([0, *scores]))
    chart = Chart(axis, Axis("Score", 0, top))
    edges = [axis.low, *(x[1:] + x[:-1]) / 2, axis.high]
    for status, run in groupby(range(len(results)), lambda at: results[at].status):
        first, *_, last = [*run] * 2
        if status in _TONES:
            chart.span(edges[first], edges[last + 1], _TONES[status])
    chart.level(1, "limit")
    lives = np.cumsum(["restart" in each.events for each in results])
    for life in np.unique(lives):
        judged = np.flatnonzero((lives == life) & ~np.isnan(scores))
        if len(judged):
            # Twice over, so that a single score is drawn as a dot.
            kept = judged[extremes(scores[judged])].repeat(1 + (len(judged) == 1))
            chart.line(x[kept], scores[kept], "trend")
    for kind in _MARKED:
        happened = np.array([kind in each.events for each in results], int)
        starts = np.flatnonzero(np.diff(happened, prepend=0) > 0)[-_MOST_MARKS:]
        for at in starts:
            chart.rule(x[at], "event", kind if at == starts[-1] else "")
    return chart


def _places(results: list[Result]) -> tuple[Floats, Axis]:
    times = [each.time for each in results if each.time]
    if len(times) < len(results) or times[0] == times[-1]:
        return np.arange(len(results)) + 1.0, Axis("recording", 0.5, len(results) + 0.5, True)
    seconds = np.array([(time - times[0]).total_seconds() for time in times])
    title = " to ".join(dict.fromkeys(f"{time.day} {time:%b %Y}" for time in (times[0], times[-1])))
    return seconds, TimeAxis(title, 0, seconds[-1], start=times[0])


def _spectrum(latest: Latest) -> Chart | None:
    comparison = latest.comparison
    columns, edges = SPECTRUM, spectrum_edges(latest.fs)
    if comparison.new_rate:
        columns, edges = HALF_OCTAVES, HALF_OCTAVE_EDGES
    usual = comparison.usual.centre[columns]
    now = usual + comparison.rises[columns]
    if not (known := np.isfinite(now)).any():
        return None
    hertz = ((edges[1:] + edges[:-1]) / 2)[known]
    levels = [*usual[known], *now[known], usual[known].min() + 20]
    chart = Chart(Axis("Hz", 0, edges[1:][known][-1]), Axis.around("Spectrum (dB)", levels))
    chart.line(hertz, usual[known], "learning")
    chart.line(hertz, now[known], "trend")
    return chart


def _events(results: list[Result]) -> list[tuple[Result, str, int]]:
    counts = Counter(kind for each in results for kind in each.events)
    last = {kind: (each, text) for each in results for kind, text in each.events.items()}
    return [(*last[kind], count) for kind, count in counts.items()]
