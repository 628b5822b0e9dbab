"""The data and the splits of an experiment, fixed before any method sees them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mfcgpe_dist.compiled import Ints
from mfcgpe_dist.data.dataset import Dataset, load_dataset
from mfcgpe_dist.data.examples import check_classes
from mfcgpe_dist.data.scan import Scan, scan_sources
from mfcgpe_dist.errors import InputError
from mfcgpe_dist.evaluation import splits
from mfcgpe_dist.recordings.duplicates import shared_signals
from mfcgpe_dist.recordings.each_file import Tick
from mfcgpe_dist.recordings.labels import label_key
from mfcgpe_dist.recordings.sources import find_sources
from mfcgpe_dist.settings import SearchSettings
from mfcgpe_dist.workflows.preparation import (
    DataPlan,
    loading_for,
    scan_training_data,
    training_dataset,
)


@dataclass(frozen=True)
class Protocol:
    runs: int = 10
    test: Path | None = None
    hold_out: str | None = None


@dataclass(frozen=True)
class Split:
    run: int
    seed: int
    train: Ints  # rows of the study's training set
    test: Ints  # rows of its test set
    held_out: str | None = None


@dataclass(frozen=True)
class Study:
    train: Dataset
    test: Dataset  # the same as `train`, unless the user gave a test set
    splits: list[Split]
    description: str
    notes: list[str]

    @property
    def labels(self) -> list[str]:
        return sorted({*self.train.labels.tolist(), *self.test.labels.tolist()})


def design_study(
    plan: DataPlan, protocol: Protocol, settings: SearchSettings, tick: Tick | None = None
) -> Study:
    """The splits follow from the seed and the windows alone, so every method gets the same."""
    scans, notes = scan_training_data(plan, tick)
    # Only a separate test set is sure to share no recording with the training windows.
    loading = loading_for(plan, settings, scans, stretches=bool(protocol.test))
    train = training_dataset(plan, scans, loading, tick)
    train.notes[:0] = notes
    seeds = [
        int(np.random.SeedSequence([settings.seed, run]).generate_state(1)[0])
        for run in range(protocol.runs)
    ]
    if protocol.test:
        found = scan_sources(
            find_sources(protocol.test, plan.options), tick, (*loading.frame.channels,)
        )
        test = load_dataset(_test_scans(found, scans), replace(loading, training=False), tick)
        return _against_test_set(train, test, seeds, plan.shots)
    if protocol.hold_out:
        return _each_value_in_turn(train, protocol.hold_out, seeds, plan.shots)
    return _by_strongest_unit(train, seeds, plan.shots)


def _test_scans(scans: list[Scan], train: list[Scan]) -> list[Scan]:
    both = train + scans
    for first, second in shared_signals([entry.landmarks for entry in both]):
        if first < len(train) <= second:
            raise InputError(
                f"{both[second].source.path} in the test data and {both[first].source.path} in the "
                "training data hold the same signal, so the score would mean nothing. Remove the "
                "duplicate from one side, or give them spans that do not overlap."
            )
    spellings = {label_key(entry.label): entry.label for entry in train}
    return [replace(s, label=spellings.get(label_key(s.label), s.label)) for s in scans]


def _against_test_set(train: Dataset, test: Dataset, seeds: list[int], shots: int | None) -> Study:
    labels, everything = train.labels, np.arange(len(test.labels))
    rows = np.arange(len(labels))
    made = [
        Split(
            run,
            seed,
            splits.training_rows(rows, labels, shots, np.random.default_rng(seed)),
            everything,
        )
        for run, seed in enumerate(seeds)
    ]
    notes = train.notes + test.notes
    if unknown := sorted(set(test.labels.tolist()) - set(labels.tolist())):
        notes.append(f"Not in the training data, so always counted as wrong: {', '.join(unknown)}.")
    trained = {source.bearing for source in train.sources}
    tested = {source.bearing for source in test.sources}
    bearings = (
        "It proves as much as those recordings differ from the training ones."
        if None in trained | tested
        else f"{len(tested - trained)} of its {len(tested)} bearings are not in the training data."
    )
    description = f"A separate test set of {len(test.sources)} recordings. {bearings}"
    return Study(train, test, made, description, notes)


def _each_value_in_turn(data: Dataset, column: str, seeds: list[int], shots: int | None) -> Study:
    values, labels = _column(data, column), data.labels
    made, notes = [], list(data.notes)
    for value in dict.fromkeys(values.tolist()):
        allowed = np.flatnonzero(values != value)
        known = np.isin(labels, labels[allowed])
        if lost := sorted(set(labels[~known].tolist())):
            notes.append(f"Not tested, as it occurs only with {column} {value}: {', '.join(lost)}.")
        test = np.flatnonzero((values == value) & known)
        for run, seed in enumerate(seeds if len(test) else []):
            train = splits.training_rows(allowed, labels, shots, np.random.default_rng(seed))
            check_classes(labels[train])
            made.append(Split(run, seed, train, test, value))
    if not made:
        raise InputError(
            f"No class occurs with more than one value of `{column}`, so holding one out leaves "
            "nothing to learn that class from. Choose another column."
        )
    count = len({split.held_out for split in made})
    description = (
        f"Each of {count} values of `{column}` held out in turn. This tests a {column} that the "
        "model has not seen; all else may be as in training."
    )
    return Study(data, data, sorted(made, key=lambda split: split.run), description, notes)


def _column(data: Dataset, column: str) -> np.ndarray:
    sources = data.sources
    cells = [source.columns.get(column.strip().lower(), "") for source in sources]
    if not any(cells):
        present = sorted({name for s in sources for name, cell in s.columns.items() if cell})
        raise InputError(
            f"The data have no values in a column `{column}` to hold out. "
            + (f"The columns are {', '.join(present)}." if present else "Give a manifest with one.")
        )
    if "" in cells:
        raise InputError(f"{sources[cells.index('')].path}: has no `{column}`. Fill it in.")
    spellings: dict[Hashable, str] = {}
    return np.array([spellings.setdefault(_value(cell), cell) for cell in cells])[data.recordings]


def _value(cell: str) -> Hashable:
    try:
        return repr(float(cell))
    except ValueError:
        return label_key(cell)


def _by_strongest_unit(data: Dataset, seeds: list[int], shots: int | None) -> Study:
    sources = data.sources
    units = {
        splits.BEARINGS: _numbered([s.bearing and label_key(s.bearing) for s in sources]),
        # Spans and channels of one file are one recording.
        splits.RECORDINGS: _numbered([source.path.resolve() for source in sources]),
    }
    units, labels = {kind: each[data.recordings] for kind, each in units.items()}, data.labels
    divisions = [splits.divide(labels, units, shots, np.random.default_rng(s)) for s in seeds]
    made = [Split(run, seeds[run], each.train, each.test) for run, each in enumerate(divisions)]
    return Study(data, data, made, splits.describe(divisions), data.notes)


def _numbered(names: Sequence[Hashable]) -> Ints:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(n, len(numbers)) if n else splits.UNKNOWN for n in names])
