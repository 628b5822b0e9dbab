"""Repeated training and testing of one setting."""

import hashlib
from dataclasses import dataclass

import msgspec
import numpy as np

from mfcgpe_dist.data.examples import thinned_rows
from mfcgpe_dist.distributed.parallel_map import parallel_map
from mfcgpe_dist.evaluation.scores import Scores, pool_scores
from mfcgpe_dist.evaluation.study import Study
from mfcgpe_dist.evaluation.trials import Material, Trial, run_trial
from mfcgpe_dist.recordings.each_file import Tick
from mfcgpe_dist.search.backend import warm_breeding
from mfcgpe_dist.settings import Execution, SearchSettings


@dataclass(frozen=True)
class Evaluation:
    preset: str
    scores: Scores
    fingerprints: list[str]  # one a split
    nodes: float  # of a view's tree, on average
    unfamiliar: float  # the share of test windows flagged
    seconds: float
    backend: str
    recoveries: int
    resumed: int  # trials that a checkpoint already held


def prepare_trials(study: Study, settings: SearchSettings) -> tuple[Material, list[Trial]]:
    known = study.train.labels
    rows = [s.train[thinned_rows(known[s.train], settings.max_per_class)] for s in study.splits]
    used = np.unique(np.concatenate(rows))
    labels = study.labels
    truth = np.searchsorted(labels, study.test.labels)
    material = Material(
        study.train.examples.take(used), study.test.examples, truth, labels, settings
    )
    trials = [
        Trial(split.seed, np.searchsorted(used, train), split.test)
        for split, train in zip(study.splits, rows, strict=True)
    ]
    return material, trials


def identity_of(study: Study, settings: SearchSettings) -> dict[str, str]:
    """All that a study's results depend on, by name, except the number of runs."""
    first_run = [rows for s in study.splits if s.run == 0 for rows in (s.train, s.test)]
    arrays = {
        "training data": [study.train.examples.table, study.train.labels],
        "test data": [study.test.examples.table, study.test.labels],
        "split or shots": first_run,
    }
    return {name: str(value) for name, value in msgspec.structs.asdict(settings).items()} | {
        name: hashlib.sha256(b"|".join(part.tobytes() for part in parts)).hexdigest()[:16]
        for name, parts in arrays.items()
    }


def evaluate(
    study: Study, settings: SearchSettings, execution: Execution, tick: Tick | None = None
) -> Evaluation:
    material, trials = prepare_trials(study, settings)
    done = parallel_map(
        run_trial,
        material,
        trials,
        execution,
        identity=identity_of(study, settings),
        warm_up=warm_breeding,
        on_done=tick and (lambda count: tick(count, len(trials))),
    )
    return Evaluation(
        preset=settings.preset,
        scores=pool_scores(study.splits, [result["confusion"] for result in done.results]),
        fingerprints=[result["fingerprint"] for result in done.results],
        nodes=float(np.mean([result["nodes"] for result in done.results])),
        unfamiliar=float(np.mean([result["unfamiliar"] for result in done.results])),
        seconds=done.seconds,
        backend=done.backend,
        recoveries=done.recoveries,
        resumed=done.resumed,
    )
