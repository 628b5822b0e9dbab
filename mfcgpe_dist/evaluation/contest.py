"""What each method of a comparison is given, and one method's turn on one split."""

from dataclasses import asdict, dataclass, replace
from time import perf_counter
from typing import Any

import msgspec
import numpy as np

from mfcgpe_dist.compiled import Ints, Matrix
from mfcgpe_dist.data.dataset import Dataset, load_dataset
from mfcgpe_dist.evaluation.evaluation import prepare_trials
from mfcgpe_dist.evaluation.methods import RAW, Evolved, Learner, Method
from mfcgpe_dist.evaluation.study import Study
from mfcgpe_dist.evaluation.trials import Material, Trial, confusion_matrix, run_trial
from mfcgpe_dist.recordings.each_file import Tick
from mfcgpe_dist.settings import Execution, SearchSettings
from mfcgpe_dist.views.catalog import views_of
from mfcgpe_dist.views.extraction import extract
from mfcgpe_dist.views.kinematics import kinematics_table

_TIMED_WINDOWS = 32


@dataclass(frozen=True)
class Contest:
    """What all turns share. A turn is a method and a split's number."""

    materials: dict[str, Material]  # by preset
    trials: dict[str, list[Trial]]
    tables: dict[str, Matrix]  # the learners' inputs, for the windows that any split uses
    classes: Ints  # of those windows
    rows: list[tuple[Ints, Ints]]  # each split's training and test rows in them
    seeds: list[int]
    labels: list[str]
    window_seconds: dict[str, float]  # what one window's features cost, by preset or input


def prepare_contest(
    study: Study,
    methods: list[Method],
    settings: dict[str, SearchSettings],
    memo: dict,
    tick: Tick | None = None,
) -> Contest:
    """Compute every window's features once. `memo` carries entropies between contests."""
    studies = {preset: _under_preset(study, preset) for preset in settings}
    materials, trials = {}, {}
    for preset in {method.preset for method in methods if isinstance(method, Evolved)}:
        materials[preset], trials[preset] = prepare_trials(studies[preset], settings[preset])
    parts, rows = _used_rows(studies["paper"])
    windows = np.concatenate([data.windows(used) for data, used in parts])
    features = np.concatenate([data.table[used] for data, used in parts])
    labels = np.concatenate([data.labels[used] for data, used in parts])
    seconds = {preset: _extraction_seconds(windows, study.train, preset) for preset in settings}
    tables, views = {}, views_of("paper")
    for name in sorted({method.inputs for method in methods if isinstance(method, Learner)}):
        if name == RAW:
            tables[name], seconds[name] = windows, 0.0
        elif name in views:
            tables[name], seconds[name] = features[:, views[name]], seconds["paper"]
        else:
            from mfcgpe_dist.evaluation.entropies import entropy_table

            tables[name], seconds[name] = entropy_table(name, windows, memo, tick)
    classes, seeds = np.searchsorted(study.labels, labels), [s.seed for s in study.splits]
    return Contest(materials, trials, tables, classes, rows, seeds, study.labels, seconds)


def _under_preset(study: Study, preset: str) -> Study:
    """The same windows and splits, with another preset's features."""
    if preset == study.train.preset:
        return study

    def reloaded(data: Dataset) -> Dataset:
        return load_dataset(data.entries, data.frame, preset, data.noise)

    train = reloaded(study.train)
    test = train if study.test is study.train else reloaded(study.test)
    return replace(study, train=train, test=test)


def _used_rows(study: Study) -> tuple[list[tuple[Dataset, Ints]], list[tuple[Ints, Ints]]]:
    """The rows of each data set that any split uses, and each split's places among them all."""
    offset = 0 if study.test is study.train else len(study.train.table)
    pairs = [(split.train, split.test + offset) for split in study.splits]
    used = np.unique(np.concatenate([rows for pair in pairs for rows in pair]))
    parts = [(study.train, used[used < offset]), (study.test, used[used >= offset] - offset)]
    places = [(np.searchsorted(used, train), np.searchsorted(used, test)) for train, test in pairs]
    return [(data, rows) for data, rows in parts if len(rows)], places


def _extraction_seconds(windows: Matrix, data: Dataset, preset: str) -> float:
    sample = windows[:_TIMED_WINDOWS]
    kinematics = kinematics_table(len(sample), **asdict(data.entries[0].source.options))
    started = perf_counter()
    extract(sample, data.frame.fs, preset, kinematics)
    return (perf_counter() - started) / len(sample)


def take_turn(contest: Contest, turn: tuple[Method, int], execution: Execution) -> dict[str, Any]:
    """The confusion matrix, and the seconds from raw windows to labels."""
    method, split = turn
    if isinstance(method, Evolved):
        confusion, seconds = _evolve(contest, method, split, execution)
    else:
        confusion, seconds = _learn(contest, method, split)
    return {"confusion": confusion, "seconds": seconds}


def _evolve(
    contest: Contest, method: Evolved, split: int, execution: Execution
) -> tuple[list[list[int]], float]:
    material, trial = contest.materials[method.preset], contest.trials[method.preset][split]
    examples = material.examples
    if method.view:
        material = replace(
            material,
            examples=replace(examples, views={method.view: examples.views[method.view]}),
            settings=msgspec.structs.replace(
                material.settings, single_feature=method.single_feature
            ),
        )
    started = perf_counter()
    confusion = run_trial(material, trial, execution)["confusion"]
    copies = 0 if examples.copies is None else examples.copies.shape[1]
    windows = (1 + copies) * len(trial.train) + len(trial.test)
    return confusion, perf_counter() - started + windows * contest.window_seconds[method.preset]


def _learn(contest: Contest, method: Learner, split: int) -> tuple[list[list[int]], float]:
    from mfcgpe_dist.evaluation.baselines import build_classifier, fit_and_predict

    train, test = contest.rows[split]
    table, classes = contest.tables[method.inputs], contest.classes
    classifier = build_classifier(method.classifier, classes[train], contest.seeds[split])
    started = perf_counter()
    predicted = fit_and_predict(classifier, table[train], classes[train], table[test])
    extraction = (len(train) + len(test)) * contest.window_seconds[method.inputs]
    seconds = perf_counter() - started + extraction
    return confusion_matrix(classes[test], predicted, len(contest.labels)), seconds
