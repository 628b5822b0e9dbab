"""From the user's DATA to training examples."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mfcgpe_dist.data.dataset import Dataset, load_dataset
from mfcgpe_dist.data.examples import Examples, check_classes, draw_shots, thinned_rows
from mfcgpe_dist.data.framing import Noise
from mfcgpe_dist.data.survey import Entry, choose_frame, survey
from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings.duplicates import shared_signals
from mfcgpe_dist.recordings.each_file import Tick
from mfcgpe_dist.recordings.recording import ReadOptions
from mfcgpe_dist.recordings.sources import find_sources
from mfcgpe_dist.settings import SearchSettings
from mfcgpe_dist.workflows.advice import advice_for_training


@dataclass(frozen=True)
class DataPlan:
    """Which recordings to train on, and how to cut and sample them."""

    data: Path
    options: ReadOptions = ReadOptions()
    resample: float | None = None
    window: int | None = None
    shots: int | None = None
    snr_db: float | None = None


def training_dataset(plan: DataPlan, settings: SearchSettings, tick: Tick | None = None) -> Dataset:
    entries, notes = _without_copies(survey(find_sources(plan.data, plan.options), tick))
    frame = choose_frame(entries, settings.preset, plan.resample, plan.window, plan.shots)
    noise = None if plan.snr_db is None else Noise(plan.snr_db, settings.seed)
    dataset = load_dataset(entries, frame, settings.preset, noise, tick)
    advice = advice_for_training(settings.preset, [entry.source.options for entry in entries])
    dataset.notes.extend(notes + advice)
    try:
        check_classes(dataset.labels)
    except InputError as error:
        raise InputError(f"{plan.data}: {error}") from error
    return dataset


def training_examples(
    plan: DataPlan, settings: SearchSettings, tick: Tick | None = None
) -> tuple[Examples, list[str]]:
    """The examples for one fit, and notes for the user."""
    dataset = training_dataset(plan, settings, tick)
    rows = np.arange(len(dataset.table))
    if plan.shots:
        rows = draw_shots(dataset.labels, plan.shots, np.random.default_rng(settings.seed))
    kept = rows[thinned_rows(dataset.labels[rows], settings.max_per_class)]
    notes = dataset.notes
    if len(kept) < len(rows):
        notes = [
            *notes,
            f"Training on {settings.max_per_class} evenly spaced windows a class at most.",
        ]
    return dataset.examples(kept), notes


def _without_copies(entries: list[Entry]) -> tuple[list[Entry], list[str]]:
    """Keep the longer of two recordings of one signal: a copy would pass as a new example."""
    dropped: set[int] = set()
    notes = []
    for pair in shared_signals([entry.landmarks for entry in entries]):
        longer, shorter = sorted(pair, key=lambda number: -entries[number].seconds)
        kept, copy = entries[longer], entries[shorter]
        if dropped & {longer, shorter}:
            continue
        if kept.label == copy.label:
            dropped.add(shorter)
            notes.append(
                f"{copy.source.path}: left out, as a duplicate of the same signal in "
                f"{kept.source.path}."
            )
        else:
            notes.append(
                f"{copy.source.path} ({copy.label}) and {kept.source.path} ({kept.label}) hold the "
                "same signal under different labels. Remove the duplicate, or correct its label."
            )
    return [entry for number, entry in enumerate(entries) if number not in dropped], notes
