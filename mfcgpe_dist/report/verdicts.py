"""Verdicts as a page lists them: the worst first, whichever model gave them."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby, zip_longest
from pathlib import Path
from typing import Any

from mfcgpe_dist.recordings.recording import Source
from mfcgpe_dist.report.signals import Picture
from mfcgpe_dist.workflows.outcomes import Outcomes

MOST_ROWS = 2_000
HEALTHY_ROWS_UP_TO = 200
MOST_PICTURES = 200
MOST_WAVEFORMS = 20
HEALTHY_PICTURES = 3
_TIMELINE_STEPS = 40
_TONES = ("faulty", "unclassed", "idle", "healthy")


@dataclass
class Row:
    judged: Any  # with a source and a verdict
    tone: str  # of `_TONES`; "unclassed" where the model has no healthy class
    doubtful: bool
    severity: float  # only ranks verdicts that are equally sure
    name: str = ""
    anchor: str = ""
    picture: Picture | None = None
    extra: dict[str, Any] = field(default_factory=dict)

    @property
    def needs_a_look(self) -> bool:
        return self.tone != "healthy" or self.doubtful

    def rank(self) -> tuple:
        # A doubtful healthy verdict is the worse, the less sure it is.
        sign = 1 if self.tone == "healthy" else -1
        sureness = sign * round(self.judged.verdict.confidence, 2)
        group = (self.tone != "faulty", self.doubtful == (self.tone == "faulty"))
        return *group, _TONES.index(self.tone), sureness, -self.severity


def listing(found: Outcomes, rows: list[Row], draw: Callable[[Row, bool], Picture | None]) -> dict:
    """What the templates need. `draw` is told whether the waveform is wanted."""
    folder = _common_folder([row.judged.source for row in rows])
    ranked = sorted(rows, key=lambda row: (not row.needs_a_look, row.rank()))
    urgent = [row for row in ranked if row.needs_a_look]
    listed = _each_kind_in_turn(urgent, MOST_ROWS)
    healthy = ranked[len(urgent) :][: max(HEALTHY_PICTURES, HEALTHY_ROWS_UP_TO - len(listed))]
    for number, row in enumerate(listed + healthy, 1):
        row.name, row.anchor = _name(row.judged.source, folder), f"recording-{number}"
    drawn = _each_kind_in_turn(urgent, MOST_PICTURES) + healthy[:HEALTHY_PICTURES]
    in_full = set(map(id, _each_kind_in_turn(drawn, MOST_WAVEFORMS)))
    for row in drawn:
        row.picture = draw(row, id(row) in in_full)
    faulty = [row for row in ranked if row.tone == "faulty"]
    return {
        "total": len(rows),
        "rows": listed + healthy,
        "tones": Counter(row.tone for row in rows if row.tone == "faulty" or not row.doubtful),
        "faults": Counter(row.judged.verdict.label for row in faulty).most_common(),
        "doubtful_faults": sum(row.doubtful for row in faulty),
        "doubtful": sum(row.doubtful and row.tone != "faulty" for row in rows),
        "labelled": any(row.judged.source.label for row in rows),
        "failed": [failure.reason for failure in found.failed],
        "notes": found.notes,
    }


def timeline(windows: Sequence[Any], verdict: Any, healthy: Any) -> list[tuple[str, int]]:
    """Runs of windows, each with its style and relative length. A brief fault is never lost."""

    def style(stretch: Sequence[Any]) -> str:
        if verdict in stretch and verdict != healthy:
            return "faulty" if healthy is not None else "unclassed"
        if set(stretch) - {healthy, None}:
            return "faulty other" if healthy is not None else "unclassed other"
        return "healthy" if set(stretch) - {None} else "idle"

    size = -(-len(windows) // _TIMELINE_STEPS)
    styles = (style(windows[at : at + size]) for at in range(0, len(windows), size))
    return [(name, len(list(run))) for name, run in groupby(styles)]


def _each_kind_in_turn(ranked: list[Row], limit: int) -> list[Row]:
    """The worst of each kind of verdict, so that a rare one is never lost. In the same order."""
    kinds: dict[tuple, list[int]] = defaultdict(list)
    for at, row in enumerate(ranked):
        kinds[row.judged.verdict.label, row.doubtful].append(at)
    chosen = [at for turn in zip_longest(*kinds.values()) for at in turn if at is not None]
    return [ranked[at] for at in sorted(chosen[:limit])]


def _common_folder(sources: list[Source]) -> str:
    folders = {os.path.dirname(os.path.abspath(source.path)) for source in sources}
    return os.path.dirname(os.path.commonprefix([folder + os.sep for folder in folders]))


def _name(source: Source, folder: str) -> str:
    parts = [Path(os.path.abspath(source.path).removeprefix(folder).lstrip(os.sep)).as_posix()]
    if source.options.channel not in (None, "all"):
        parts.append(f"channel {source.options.channel}")
    if source.start or source.stop:
        parts.append(f"{source.start or 0:g} s to {f'{source.stop:g} s' if source.stop else 'end'}")
    return ", ".join(parts + [source.machine] * bool(source.machine))  # type: ignore[list-item]
