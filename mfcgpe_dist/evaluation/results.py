"""What an experiment found: each method's trials pooled, ranked and tested against the first."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from mfcgpe_dist.data.windowing import WindowSettings
from mfcgpe_dist.evaluation.methods import Evolved, Method
from mfcgpe_dist.evaluation.splits import Split
from mfcgpe_dist.evaluation.statistics import against_first, balanced_accuracy


@dataclass(frozen=True)
class Trial:
    """One method on one split. A baseline, or a run that 0.1.0 kept, lacks the later fields."""

    confusion: list[list[int]]
    seconds: float = 0.0  # from raw windows to labels
    fingerprint: str | None = None
    nodes: float | None = None  # of a view's best tree, on average
    unfamiliar: float | None = None  # as a share of the test windows
    vouched: tuple[float, float] | None = None  # the shares that are so and right, so and wrong
    # The evaluations so far, and each view's best fitness then, on average.
    convergence: list[tuple[int, float]] = field(default_factory=list)


@dataclass(frozen=True)
class Convergence:
    """The median and the quartiles of the best fitness over the runs, as evaluations are spent."""

    evaluations: list[int]
    low: list[float]
    median: list[float]
    high: list[float]
    final: list[float]  # of each run
    p_value: float | None = None  # of `final`, against the reference


@dataclass(frozen=True)
class Result:
    """One method's. Scores are balanced accuracies, and a run's splits are scored together."""

    method: Method
    trials: list[Trial]  # one a split
    runs: list[float]
    held_out: dict[str, float]  # each value's score, where values were held out in turn
    seconds: float  # of the median run
    p_value: float | None = None  # against the reference, corrected; None for the reference
    convergence: Convergence | None = None  # where evaluations were made equal

    @property
    def name(self) -> str:
        return self.method.name

    @property
    def summary(self) -> dict[str, float]:
        spread = float(np.std(self.runs, ddof=1)) if len(self.runs) > 1 else 0.0
        return {"mean": float(np.mean(self.runs)), "std": spread, "max": max(self.runs)}

    @property
    def confusion(self) -> list[list[int]]:
        """Summed over the runs."""
        return np.sum([trial.confusion for trial in self.trials], axis=0).tolist()

    @property
    def unfamiliar(self) -> float | None:
        return self._of_all_windows([trial.unfamiliar for trial in self.trials])

    @property
    def vouched(self) -> dict[str, float] | None:
        """The shares of all test windows that are vouched for and right, and so but wrong."""
        shares = self._of_all_windows([trial.vouched for trial in self.trials])
        return shares and dict(zip(("right", "wrong"), shares, strict=True))

    @property
    def evaluations(self) -> int | None:
        """That a search took, on average."""
        spent = [trial.convergence[-1][0] for trial in self.trials if trial.convergence]
        return round(np.mean(spent)) if spent else None

    def _of_all_windows(self, shares: list) -> Any:
        windows = [np.sum(trial.confusion) for trial in self.trials]
        return None if None in shares else np.average(shares, 0, windows).tolist()

    def as_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            **self.summary,
            "p_value": self.p_value,
            "seconds": self.seconds,
            "runs": self.runs,
            "description": self.method.description,
            "vouched": self.vouched,
            "evaluations": self.evaluations,
            "convergence": self.convergence and asdict(self.convergence),
        }


@dataclass(frozen=True)
class Comparison:
    """`comparison[name]` is a method's result, and `as_dict` gives what `--json` prints."""

    results: list[Result]  # best first
    split: str
    labels: list[str]
    frame: WindowSettings
    notes: list[str]
    budget: int | None  # of evaluations for every search, if they were made equal
    seconds: float
    backend: str
    recoveries: int
    resumed: int  # trials that a checkpoint already held
    sweeps: list["Sweep"] = field(default_factory=list)

    def __getitem__(self, name: str) -> Result:
        return {result.name: result for result in self.results}[name]

    @property
    def reference(self) -> Result:
        return next(result for result in self.results if result.p_value is None)

    def setting(self) -> dict[str, Any]:
        """The fields that the JSON of an evaluation and of a comparison share."""
        return {
            "split": self.split,
            "labels": self.labels,
            "fs": self.frame.fs,
            "window": self.frame.window,
            "channels": list(self.frame.channels),
            "backend": self.backend,
            "recoveries": self.recoveries,
            "resumed_runs": self.resumed,
            "notes": self.notes,
        }

    def as_dict(self) -> dict[str, Any]:
        curves = {
            sweep.axis: [
                {"value": value, "split": each.split, "methods": each.as_dict()["methods"]}
                for value, each in zip(sweep.values, sweep.comparisons, strict=True)
            ]
            for sweep in self.sweeps
        }
        return {
            "reference": self.reference.name,
            "methods": [result.as_dict() for result in self.results],
            "max_evaluations": self.budget,
            "curves": curves,
            **self.setting(),
        }


@dataclass(frozen=True)
class Sweep:
    axis: str
    values: list[float]
    comparisons: list[Comparison]

    def means(self) -> dict[str, list[float]]:
        """Each method's mean score at each value, best overall first."""
        names = [result.name for result in self.comparisons[0].results]
        means = {name: [each[name].summary["mean"] for each in self.comparisons] for name in names}
        return dict(sorted(means.items(), key=lambda item: -sum(item[1])))


def rank(
    methods: Sequence[Method], trials: list[list[Trial]], splits: list[Split], converging: bool
) -> list[Result]:
    """From each method's trials. The first method is the reference."""
    results = [_pooled(method, own, splits) for method, own in zip(methods, trials, strict=True)]
    p_values = against_first({each.name: each.runs for each in results})
    searches = [each for each in results if converging and isinstance(each.method, Evolved)]
    bands = {each.name: _band(each.trials, splits) for each in searches}
    for name, p in against_first({name: band.final for name, band in bands.items()}).items():
        bands[name] = replace(bands[name], p_value=p)
    results = [
        replace(each, p_value=p_values.get(each.name), convergence=bands.get(each.name))
        for each in results
    ]
    return sorted(results, key=lambda each: -round(each.summary["mean"], 12))


def _pooled(method: Method, trials: list[Trial], splits: list[Split]) -> Result:
    def scores(keys: list) -> dict:
        sums: dict = {}
        for key, trial in zip(keys, trials, strict=True):
            sums[key] = np.add(sums.get(key, 0), trial.confusion)
        return {key: balanced_accuracy(each) for key, each in sums.items() if key is not None}

    runs = [split.run for split in splits]
    seconds = float(np.median(np.bincount(runs, [trial.seconds for trial in trials])))
    held_out = scores([split.held_out for split in splits])
    return Result(method, trials, list(scores(runs).values()), held_out, seconds)


def _band(trials: list[Trial], splits: list[Split]) -> Convergence:
    """A search that stopped early keeps its last fitness, and a run's splits are averaged."""
    grid = [spent for spent, _ in max((t.convergence for t in trials), key=lambda own: own[-1][0])]
    curves = np.array([np.interp(grid, *np.transpose(trial.convergence)) for trial in trials])
    runs = curves.reshape(splits[-1].run + 1, -1, len(grid)).mean(axis=1)
    low, median, high = np.quantile(runs, [0.25, 0.5, 0.75], axis=0).tolist()
    return Convergence(grid, low, median, high, runs[:, -1].tolist())
