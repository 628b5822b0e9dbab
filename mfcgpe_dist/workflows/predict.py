"""Verdicts on recordings."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mfcgpe_dist.compiled import Matrix
from mfcgpe_dist.data.framing import flat_note, windows_of
from mfcgpe_dist.errors import InputError
from mfcgpe_dist.model.ensemble import Ensemble
from mfcgpe_dist.model.model import Frame, Label, Model
from mfcgpe_dist.model.verdict import Verdict, verdict_on
from mfcgpe_dist.recordings.each_file import Tick, each_file
from mfcgpe_dist.recordings.reading import read_recording
from mfcgpe_dist.recordings.recording import Source
from mfcgpe_dist.workflows.advice import advice_for_predicting


@dataclass(frozen=True)
class Diagnosis:
    source: Source
    verdict: Verdict
    windows: list[Label | None]  # None for a flat window
    detail: Any = None


@dataclass(frozen=True)
class Failure:
    source: Source
    reason: str


@dataclass(frozen=True)
class Diagnoses:
    recordings: list[Diagnosis]
    failed: list[Failure]
    notes: list[str]


def frame_of(model: Model) -> Frame:
    if model.frame is None:
        raise InputError(
            "This model was fitted on a table of features, so it cannot read recordings. "
            "Use it from Python, through load_model."
        )
    return model.frame


def diagnose(
    model: Model,
    sources: list[Source],
    tick: Tick | None = None,
    detail: Callable[[Matrix], Any] | None = None,
) -> Diagnoses:
    """`detail` makes more of a recording's feature table, before that is let go."""
    frame, ensemble = frame_of(model), Ensemble(model)

    def one(source: Source) -> Diagnosis:
        windows = windows_of(read_recording(source), frame)
        table = windows.features(model.settings.preset)
        judgement = ensemble.judge(table)
        labels: list[Label | None] = [None] * len(windows.samples)
        for position, label in zip(
            windows.usable.tolist(), judgement.classes.tolist(), strict=True
        ):
            labels[position] = model.labels[label]
        return Diagnosis(source, verdict_on(judgement, model), labels, detail and detail(table))

    results = each_file(one, sources, [source.path for source in sources], tick)
    found = Diagnoses([], [], [])
    for source, result in zip(sources, results, strict=True):
        if isinstance(result, InputError):
            found.failed.append(Failure(source, str(result)))
            continue
        found.recordings.append(result)
        if flat := result.windows.count(None):
            found.notes.append(flat_note(source, flat, len(result.windows)))
    silent = any(view.label is None for each in found.recordings for view in each.verdict.views)
    if model.settings.preset != "paper":
        options = [each.source.options for each in found.recordings]
        found.notes.extend(advice_for_predicting(frame, options, silent))
    return found
