"""A comparison, and its repeats with other numbers of training windows or levels of noise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mfcgpe_dist.data.examples import check_classes
from mfcgpe_dist.distributed.context import ray_context
from mfcgpe_dist.evaluation.comparison import Comparison, compare
from mfcgpe_dist.evaluation.methods import Method
from mfcgpe_dist.evaluation.study import Protocol, Study, design_study
from mfcgpe_dist.recordings.each_file import Tick
from mfcgpe_dist.settings import Execution, SearchSettings
from mfcgpe_dist.workflows.preparation import DataPlan

# The fields of a DataPlan that can be swept, and how to title them.
AXES = {"shots": "training windows per class", "snr_db": "signal-to-noise ratio (dB)"}


@dataclass(frozen=True)
class Sweep:
    axis: str
    values: list[float]
    comparisons: list[Comparison]

    def summaries(self) -> dict[str, list[dict[str, float]]]:
        """Each method's mean, s.d. and maximum at each value, best overall first."""
        found: dict[str, list[dict[str, float]]] = {}
        for comparison in self.comparisons:
            for standing in comparison.standings:
                found.setdefault(standing.method.name, []).append(standing.scores.summary)
        return dict(sorted(found.items(), key=lambda item: -sum(s["mean"] for s in item[1])))


@dataclass(frozen=True)
class Programme:
    """Every study to run, designed first so that a bad value is refused before any training."""

    main: DataPlan
    points: dict[str, dict[float, DataPlan]]
    studies: dict[DataPlan, Study]


def design_programme(
    plan: DataPlan,
    protocol: Protocol,
    settings: SearchSettings,
    axes: dict[str, Sequence[float]],
    tick: Tick | None = None,
) -> Programme:
    study = design_study(plan, protocol, settings, tick)
    # The default window follows the shots, and must not move along a curve.
    main = replace(plan, resample=study.train.frame.fs, window=study.train.frame.window)
    points = {
        axis: {value: replace(main, **{axis: value}) for value in sorted(values)}  # type: ignore[arg-type]
        for axis, values in axes.items()
        if values
    }
    studies = {main: study}
    for point in (point for plans in points.values() for point in plans.values()):
        if point not in studies:
            studies[point] = design_study(point, protocol, settings, tick)
    for each in studies.values():
        check_classes(each.train.labels[each.splits[0].train])
    return Programme(main, points, studies)


def run_programme(
    programme: Programme,
    methods: list[Method],
    settings: dict[str, SearchSettings],
    execution: Execution,
    tick: Tick | None = None,
) -> tuple[Comparison, list[Sweep]]:
    done: dict[DataPlan, Comparison] = {}
    memo: dict = {}
    with ray_context():
        for plan, study in programme.studies.items():
            own = execution
            if execution.checkpoint and plan != programme.main:
                folder = execution.checkpoint / f"shots-{plan.shots}-snr-{plan.snr_db}"
                own = replace(execution, checkpoint=folder)
            done[plan] = compare(study, methods, settings, own, memo, tick)
    sweeps = [
        Sweep(axis, list(plans), [done[plan] for plan in plans.values()])
        for axis, plans in programme.points.items()
    ]
    main = done[programme.main]
    return replace(main, notes=main.notes + _departures(sweeps, main)), sweeps


def _departures(sweeps: list[Sweep], main: Comparison) -> list[str]:
    """Where a point's split or notes differ, as when more shots leave no recording to hold out."""
    return [
        f"Where {AXES[sweep.axis]} is {value:g}: {words}"
        for sweep in sweeps
        for value, point in zip(sweep.values, sweep.comparisons, strict=True)
        for words in (point.split, *point.notes)
        if words not in (main.split, *main.notes)
    ]
