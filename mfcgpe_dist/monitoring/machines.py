"""Which machine each recording is of, their order in time, and where a baseline restarts."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import accumulate
from pathlib import Path

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.monitoring.measurement import Measurement
from mfcgpe_dist.recordings.labels import label_key
from mfcgpe_dist.recordings.recording import Source

Measured = tuple[Source, Measurement]
_NO = ("", "0", "0.0", "no", "n", "false", "-")


def machines_of(data: Path, sources: Sequence[Source]) -> list[str]:
    """Its own, or else its subfolder's name, or else that of the data."""
    in_folders, whole = data.is_dir(), data.resolve().name if data.is_dir() else data.stem
    names = [source.machine or (source.label if in_folders else None) for source in sources]
    if not in_folders and any(names) and not all(names):
        raise InputError(
            f"{data}: names no machine for {sources[names.index(None)].path}, as it does for "
            "others. Fill in the machine column."
        )
    return [name or whole for name in names]


def restart_times(
    restarts: Iterable[tuple[str, datetime]], machines: Iterable[str]
) -> dict[str, list[datetime]]:
    """By machine, as the data spell it."""
    known, times = {label_key(name): name for name in dict.fromkeys(machines)}, defaultdict(list)
    for machine, time in restarts:
        if label_key(machine) not in known:
            raise InputError(
                f"There is no machine '{machine}' to restart. The data have "
                f"{', '.join(list(known.values())[:8])}{' and more' * (len(known) > 8)}."
            )
        times[known[label_key(machine)]].append(time)
    return times


def in_time_order(recordings: Sequence[Measured]) -> list[Measured]:
    """One that has no time stays behind the one that is listed before it."""
    times = _times(recordings)
    return [recordings[at] for at in sorted(range(len(recordings)), key=times.__getitem__)]


def restart_positions(
    machine: str, recordings: Sequence[Measured], restarts: Sequence[datetime]
) -> set[int]:
    """Of recordings in time order. A restart after the last of them lies just past the end."""
    if restarts and not any(measurement.time for _, measurement in recordings):
        raise InputError(
            f"The recordings of '{machine}' have no times, so it cannot be restarted at one. "
            "Put yes in a manifest's restart column instead."
        )
    times = _times(recordings)
    marked = {at for at, (source, _) in enumerate(recordings) if asks_restart(source)}
    return (marked | {bisect_left(times, time) for time in restarts}) - {0}


def asks_restart(source: Source) -> bool:
    return source.columns.get("restart", "").lower() not in _NO


def _times(recordings: Sequence[Measured]) -> list[datetime]:
    own = (measurement.time for _, measurement in recordings)
    return list(accumulate(own, lambda last, time: time or last, initial=datetime.min))[1:]  # type: ignore
