"""The features of every window of many labelled recordings."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from mfcgpe_dist.compiled import Ints, Matrix
from mfcgpe_dist.data.examples import Examples
from mfcgpe_dist.data.framing import Noise, Windows, flat_note, windows_of
from mfcgpe_dist.data.survey import Entry
from mfcgpe_dist.model.model import Frame, Origin
from mfcgpe_dist.recordings.each_file import Tick, all_files
from mfcgpe_dist.views.catalog import features_of, views_of
from mfcgpe_dist.views.copies import features_of_copies

Result = TypeVar("Result")


@dataclass(frozen=True)
class Dataset:
    """A row for each window that is not flat, recording after recording."""

    entries: list[Entry]
    frame: Frame
    preset: str
    noise: Noise | None
    table: Matrix
    recordings: Ints  # each row's place in `entries`
    positions: Ints  # each row's number among its recording's windows
    notes: list[str]

    @property
    def labels(self) -> np.ndarray:
        return np.array([entry.label for entry in self.entries])[self.recordings]

    def windows(self, rows: Ints) -> Matrix:
        """The samples of the given rows, which must be in ascending order."""
        return np.concatenate(self._visit(rows, lambda windows, at: windows.samples[at]))

    def examples(self, rows: Ints) -> Examples:
        """The given rows, which must be in ascending order, ready to train on."""
        sources = [self.entries[recording].source for recording in self.recordings[rows]]
        seconds = self.positions[rows] * self.frame.window / self.frame.fs
        return Examples(
            table=self.table[rows],
            labels=self.labels[rows],
            features=[feature.name for feature in features_of(self.preset)],
            views=views_of(self.preset),
            frame=self.frame,
            origins=[
                Origin("/".join(source.path.parts[-2:]), round((source.start or 0) + at, 6))
                for source, at in zip(sources, seconds.tolist(), strict=True)
            ],
            copies=self._copies(rows),
        )

    def _copies(self, rows: Ints) -> np.ndarray | None:
        def copies(windows: Windows, at: Ints) -> np.ndarray:
            return features_of_copies(
                windows.samples[at], self.frame.fs, windows.kinematics(len(at))
            )

        return None if self.preset == "paper" else np.concatenate(self._visit(rows, copies))

    def _visit(self, rows: Ints, function: Callable[[Windows, Ints], Result]) -> list[Result]:
        def visit(recording: int) -> Result:
            windows = windows_of(self.entries[recording].read(), self.frame, self.noise)
            return function(windows, self.positions[rows[self.recordings[rows] == recording]])

        needed = np.unique(self.recordings[rows]).tolist()
        return all_files(visit, needed, [self.entries[at].source.path for at in needed])


def load_dataset(
    entries: list[Entry],
    frame: Frame,
    preset: str,
    noise: Noise | None = None,
    tick: Tick | None = None,
) -> Dataset:
    def describe(entry: Entry) -> tuple[Matrix, Ints, int]:
        windows = windows_of(entry.read(), frame, noise)
        return windows.features(preset), windows.usable, len(windows.samples)

    paths = [entry.source.path for entry in entries]
    tables, usable, totals = zip(*all_files(describe, entries, paths, tick), strict=True)
    notes = [
        flat_note(entry.source, total - len(kept), total)
        for entry, kept, total in zip(entries, usable, totals, strict=True)
        if len(kept) < total
    ]
    recordings = np.repeat(np.arange(len(entries)), list(map(len, usable)))
    table, positions = np.concatenate(tables), np.concatenate(usable)
    return Dataset(entries, frame, preset, noise, table, recordings, positions, notes)
