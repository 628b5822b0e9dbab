"""Which verdicts a page lists, and how it names them."""

import os
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import groupby, zip_longest
from pathlib import Path

from mfcgpe_dist.model.model import Model
from mfcgpe_dist.recordings.recording import Source
from mfcgpe_dist.report.confusion import true_class
from mfcgpe_dist.workflows.predict import Diagnosis

_TIMELINE_STEPS = 40


@dataclass(frozen=True)
class Row:
    diagnosis: Diagnosis
    name: str
    series: int  # the verdict's class
    timeline: list[tuple[int | None, int]]  # runs of windows: their class, their relative length
    agrees: bool | None  # with the data's own label; None if there is none that the model knows


def most_telling(recordings: list[Diagnosis], limit: int) -> list[Diagnosis]:
    """Each kind of verdict in turn, least confident first, so that a rare one is never lost."""
    kinds: dict[tuple, list[int]] = defaultdict(list)
    for at in sorted(range(len(recordings)), key=lambda at: recordings[at].verdict.confidence):
        kinds[recordings[at].verdict.label, recordings[at].verdict.unfamiliar].append(at)
    turns = zip_longest(*sorted(kinds.values(), key=len))
    chosen = [at for turn in turns for at in turn if at is not None][:limit]
    return [recordings[at] for at in sorted(chosen)]


def common_folder(sources: list[Source]) -> str:
    folders = {os.path.dirname(os.path.abspath(source.path)) for source in sources}
    return os.path.dirname(os.path.commonprefix([folder + os.sep for folder in folders]))


def row_for(diagnosis: Diagnosis, model: Model, folder: str) -> Row:
    series, truth = model.labels.index(diagnosis.verdict.label), true_class(diagnosis, model)
    agrees = None if truth is None else truth == series
    return Row(
        diagnosis, _name(diagnosis.source, folder), series, _timeline(diagnosis, model), agrees
    )


def _name(source: Source, folder: str) -> str:
    parts = [Path(os.path.abspath(source.path).removeprefix(folder).lstrip(os.sep)).as_posix()]
    if source.options.channel:
        parts.append(source.options.channel)
    if source.start or source.stop:
        parts.append(f"{source.start or 0:g} s to {f'{source.stop:g} s' if source.stop else 'end'}")
    return ", ".join(parts)


def _timeline(diagnosis: Diagnosis, model: Model) -> list[tuple[int | None, int]]:
    windows = diagnosis.windows
    size = -(-len(windows) // _TIMELINE_STEPS)
    stretches = (windows[at : at + size] for at in range(0, len(windows), size))
    commonest = (Counter(stretch).most_common(1)[0][0] for stretch in stretches)
    return [
        (None if label is None else model.labels.index(label), len(list(run)))
        for label, run in groupby(commonest)
    ]
