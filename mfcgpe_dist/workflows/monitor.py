"""Following every machine of a plant from its first recordings."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from os import PathLike
from pathlib import Path
from typing import Any

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.monitoring.cache import default_folder
from mfcgpe_dist.monitoring.channel import FEWEST_RECORDINGS
from mfcgpe_dist.monitoring.history import CONCERNS, History, follow
from mfcgpe_dist.monitoring.machines import Measured, machines_of, restart_times, timeline
from mfcgpe_dist.recordings.each_file import Tick
from mfcgpe_dist.recordings.recording import ReadOptions, Source
from mfcgpe_dist.recordings.sources import find_sources
from mfcgpe_dist.recordings.times import TimeColumn
from mfcgpe_dist.settings import Execution
from mfcgpe_dist.workflows.measure import Outcome, measure_all
from mfcgpe_dist.workflows.outcomes import Failure

DEFAULT_BASELINE = 20


@dataclass(frozen=True)
class Fleet:
    machines: list[History]  # in the order of the data
    baseline: int
    failed: list[Failure]
    notes: list[str]
    reused: int  # how many measurements came from the cache

    def by_urgency(self) -> list[History]:
        return sorted(self.machines, key=lambda each: (CONCERNS.index(each.concern), -each.score))


def monitor(
    data: str | PathLike,
    baseline: int = DEFAULT_BASELINE,
    *,
    model: str | PathLike | None = None,
    restarts: Iterable[tuple[str, str | date]] = (),
    cache: str | PathLike | bool = True,
    backend: str = "auto",
    address: str | None = None,
    workers: int | None = None,
    **reading: Any,
) -> Fleet:
    """Follow each machine from its first recordings, as `mfcgpe monitor` does.

    Parameters
    ----------
    data : a folder with a subfolder for each machine, or a manifest.
    baseline : how many recordings of a running machine show its usual state.
    model : a model file, to name the faults that it knows.
    restarts : pairs of a machine and the time from which it learns a new baseline.
    cache : a folder for measurements, True for the user's cache folder, or False for none.
    backend, address, workers : "ray" or an address measures on Ray, and else on this machine.
    **reading : fs, channel, rpm, bpfi, bpfo, bsf, ftf, encoding and machine, for all files.
    """
    data = Path(data)
    return monitor_sources(
        data,
        find_sources(data, ReadOptions(**reading)),
        baseline,
        model=Path(model) if model else None,
        restarts=restarts.items() if isinstance(restarts, dict) else restarts,
        cache=cache,
        execution=Execution(backend, address, workers),
    )


def monitor_sources(
    data: Path,
    sources: Sequence[Source],
    baseline: int = DEFAULT_BASELINE,
    *,
    model: Path | None = None,
    restarts: Iterable[tuple[str, str | date]] = (),
    cache: str | PathLike | bool = False,
    execution: Execution | None = None,
    tick: Tick | None = None,
) -> Fleet:
    if not baseline >= FEWEST_RECORDINGS:
        raise InputError(
            f"A baseline needs at least {FEWEST_RECORDINGS} recordings to show how much a machine "
            f"varies, not {baseline}. {DEFAULT_BASELINE} is usual."
        )
    names = machines_of(data, sources)
    times = restart_times(((name, _as_time(time)) for name, time in restarts), names)
    folder = default_folder() if cache is True else Path(cache) if cache else None
    outcomes, reused, notes = measure_all(sources, model, folder, execution or Execution(), tick)
    rows: dict[str, list[tuple[Source, Outcome]]] = defaultdict(list)
    for name, source, outcome in zip(names, sources, outcomes, strict=True):
        rows[name].append((source, outcome))
    histories, machines = [], {}
    for name, listed in rows.items():
        recordings, positions = timeline(name, listed, times.get(name, []))
        if recordings:
            machines[name] = recordings
            histories.append(follow(name, recordings, baseline, positions))
    pairs = zip(sources, outcomes, strict=True)
    failed = [Failure(source, str(each)) for source, each in pairs if isinstance(each, InputError)]
    return Fleet(histories, baseline, failed, _advice(machines) + notes, reused)


def _as_time(time: str | date) -> datetime:
    return TimeColumn([str(time)]).read(str(time).strip())


def _advice(machines: dict[str, list[Measured]]) -> list[str]:
    def partly_timed(recordings: list[Measured]) -> bool:
        return len({each.time is None for _, each in recordings}) > 1

    def without_speed(recordings: list[Measured]) -> bool:
        return {each.rpm for _, each in recordings if each.channels} == {None}

    def without_orders(recordings: list[Measured]) -> bool:
        given = (s.options.bpfi or s.options.bpfo or s.options.bsf for s, _ in recordings)
        return not (without_speed(recordings) or any(given))

    checks: dict[Callable[[list[Measured]], bool], str] = {
        partly_timed: "some recordings have no time, and follow the one listed before them",
        without_speed: "with no shaft speed, a faster run can raise an alarm and fault lines "
        "cannot be watched. Give --rpm, or an rpm column",
        without_orders: "with no fault orders, a fault is seen later and cannot be placed. Give "
        "--bpfi, --bpfo and --bsf, or those columns",
    }
    notes = []
    for check, text in checks.items():
        if names := [name for name, recordings in machines.items() if check(recordings)]:
            more = f" and {len(names) - 3} more" * (len(names) > 3)
            notes.append(f"{', '.join(names[:3])}{more}: {text}.")
    return notes
