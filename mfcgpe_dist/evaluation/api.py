"""`mfcgpe compare`, from Python."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.evaluation.experiment import design_experiment
from mfcgpe_dist.evaluation.methods import Baseline, choose_methods
from mfcgpe_dist.evaluation.results import Comparison
from mfcgpe_dist.evaluation.runner import run_experiment
from mfcgpe_dist.evaluation.study import Protocol
from mfcgpe_dist.recordings.recording import ReadOptions
from mfcgpe_dist.settings import Execution
from mfcgpe_dist.workflows.preparation import DataPlan


def compare(
    data: str | PathLike,
    methods: Sequence[str] | None = None,
    *,
    variants: Mapping[str, Mapping[str, Any]] | None = None,
    classifiers: Mapping[str, Any] | None = None,
    config: Mapping[str, Any] | None = None,
    runs: int = 10,
    test: str | PathLike | None = None,
    hold_out: str | None = None,
    shots: int | None = None,
    snr: float | None = None,
    shots_curve: Sequence[int] = (),
    snr_curve: Sequence[float] = (),
    resample: float | None = None,
    window: int | None = None,
    healthy: str | None = None,
    backend: str = "auto",
    address: str | None = None,
    workers: int | None = None,
    checkpoint: str | PathLike | None = None,
    **reading: Any,
) -> Comparison:
    """Train and test several methods on the same windows and splits.

    Parameters
    ----------
    data : path
        A manifest, or a folder with a subfolder for each label.
    methods : list of str, optional
        Built-in methods. If there are none, nor any variant or classifier, all of them run.
    variants : dict, optional
        For each name, the search settings that it changes. All get equally many evaluations.
    classifiers : dict, optional
        For each name, a scikit-learn classifier, which reads the paper's 29 features of each
        channel. Or a pair of one and what it reads: a view's name, "raw" for a window a row, or
        "windows" for (window, channel, sample). A `random_state` of None gets the run's seed.
    config : dict, optional
        Search settings for every method that evolves, such as `preset` and `seed`.
    **reading
        `fs`, `channel`, `rpm`, `bpfi` and the like.

    The other parameters are the options of `mfcgpe compare`.
    """
    counts = [runs, *shots_curve, *([] if shots is None else [shots])]
    if not all(isinstance(count, Integral) and count >= 1 for count in counts):
        raise InputError("runs and shots must be whole numbers from 1.")
    if test and hold_out:
        raise InputError("Give a test set or a column to hold out, not both.")
    given = dict(config or {})
    own = [_own_baseline(name, each) for name, each in (classifiers or {}).items()]
    execution = Execution(
        backend, address, workers, "auto", Path(checkpoint) if checkpoint else None
    )
    experiment = design_experiment(
        DataPlan(Path(data), ReadOptions(**reading), resample, window, shots, snr, healthy),
        Protocol(runs, Path(test) if test else None, hold_out),
        choose_methods(given, methods, list((variants or {}).items()), own),
        axes={"shots": shots_curve, "snr_db": snr_curve},
        equal_evaluations=bool(variants),
        budget=given.get("max_evaluations"),
    )
    return run_experiment(experiment, execution)


def _own_baseline(name: str, given: Any) -> Baseline:
    classifier, inputs = given if isinstance(given, tuple) else (given, "both")
    if isinstance(classifier, type) or not all(
        hasattr(classifier, method) for method in ("get_params", "fit", "predict")
    ):
        raise InputError(
            f"{name!r} must be a scikit-learn classifier, such as SVC(), not {given!r}."
        )
    return Baseline(name, f"{type(classifier).__name__} on {inputs!r}", classifier, inputs)
