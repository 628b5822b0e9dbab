"""Several methods on the same windows and splits, ranked and tested against a reference."""

from dataclasses import dataclass, replace

import numpy as np

from mfcgpe_dist.compiled import Ints
from mfcgpe_dist.data.dataset import Dataset
from mfcgpe_dist.distributed.parallel_map import parallel_map
from mfcgpe_dist.evaluation.contest import prepare_contest, take_turn
from mfcgpe_dist.evaluation.evaluation import identity_of
from mfcgpe_dist.evaluation.methods import Method
from mfcgpe_dist.evaluation.scores import Scores, pool_scores
from mfcgpe_dist.evaluation.significance import LEVEL, holm, runs_needed, signed_rank_p
from mfcgpe_dist.evaluation.study import Study
from mfcgpe_dist.model.model import Frame
from mfcgpe_dist.recordings.each_file import Tick
from mfcgpe_dist.search.backend import warm_breeding
from mfcgpe_dist.settings import Execution, SearchSettings

MAX_SAMPLES = 1 << 24  # every worker holds the raw windows
_FEWEST_WINDOWS = 10


@dataclass(frozen=True)
class Standing:
    method: Method
    scores: Scores
    seconds: float  # of the median run
    p_value: float | None  # against the reference, corrected; None for the reference itself


@dataclass(frozen=True)
class Comparison:
    standings: list[Standing]  # best first
    reference: Standing
    split: str
    labels: list[str]
    frame: Frame
    notes: list[str]
    backend: str
    recoveries: int
    resumed: int  # turns that a checkpoint already held


def compare(
    study: Study,
    methods: list[Method],
    settings: dict[str, SearchSettings],
    execution: Execution,
    memo: dict | None = None,
    tick: Tick | None = None,
) -> Comparison:
    """`settings` holds each preset's. The first method is the reference."""
    study = within_memory(study)
    contest = prepare_contest(study, methods, settings, {} if memo is None else memo, tick)
    turns = [(method, split) for split in range(len(study.splits)) for method in methods]
    identity = identity_of(study, settings[study.train.preset]) | {
        "methods": " ".join(method.name for method in methods),
        "the presets' settings": repr(settings),
    }
    on_done = (lambda count: tick(count, len(turns))) if tick else None
    done = parallel_map(
        take_turn,
        contest,
        turns,
        execution,
        identity=identity,
        warm_up=warm_breeding,
        on_done=on_done,
    )
    standings = _standings(study, methods, done.results)
    return Comparison(
        standings=sorted(standings, key=lambda each: -round(each.scores.summary["mean"], 12)),
        reference=standings[0],
        split=study.description,
        labels=study.labels,
        frame=study.train.frame,
        notes=study.notes + _power_note(len(standings[0].scores.runs), len(methods) - 1),
        backend=done.backend,
        recoveries=done.recoveries,
        resumed=done.resumed,
    )


def _standings(study: Study, methods: list[Method], results: list[dict]) -> list[Standing]:
    owned = [results[at :: len(methods)] for at in range(len(methods))]
    scores = [pool_scores(study.splits, [each["confusion"] for each in own]) for own in owned]
    runs = [split.run for split in study.splits]
    seconds = [np.median(np.bincount(runs, [each["seconds"] for each in own])) for own in owned]
    p_values = holm([signed_rank_p(scores[0].runs, other.runs) for other in scores[1:]])
    return list(map(Standing, methods, scores, map(float, seconds), [None, *p_values]))


def _power_note(runs: int, comparisons: int) -> list[str]:
    if not comparisons or runs >= (needed := runs_needed(comparisons)):
        return []
    return [f"No difference can reach p < {LEVEL} in so few runs. Give --runs {needed} or more."]


def within_memory(study: Study) -> Study:
    """A study too large for the raw-window methods, cut down alike for every method."""
    window, sets = study.train.frame.window, {id(d): d for d in (study.train, study.test)}
    if window * sum(len(data.table) for data in sets.values()) <= MAX_SAMPLES:
        return study
    limit = max(_FEWEST_WINDOWS, MAX_SAMPLES // (2 * window * len(study.labels)))
    trains = _at_most(limit, study.train, [split.train for split in study.splits])
    tests = _at_most(limit, study.test, [split.test for split in study.splits])
    splits = [
        replace(split, train=train, test=test)
        for split, train, test in zip(study.splits, trains, tests, strict=True)
    ]
    note = f"Every method trains on, and is tested on, at most {limit:,} windows a class a split."
    return replace(study, splits=splits, notes=[*study.notes, note])


def _at_most(limit: int, data: Dataset, sides: list[Ints]) -> list[Ints]:
    # One order of preference for all splits, so that they keep mostly the same windows.
    preference, labels = np.random.default_rng(0).permutation(len(data.table)), data.labels

    def kept(rows: Ints) -> Ints:
        rows = rows[np.argsort(preference[rows])]
        own = labels[rows]
        return np.sort(np.concatenate([rows[own == label][:limit] for label in np.unique(own)]))

    return list(map(kept, sides))
