"""Many independent jobs, such as the runs of an evaluation, in process or over Ray's workers."""

import logging
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import msgspec

from mfcgpe_dist.distributed.context import (
    WORKER_SECONDS,
    Venue,
    cores,
    demands_ray,
    ray_pays,
    venue,
)
from mfcgpe_dist.errors import ClusterError, InputError
from mfcgpe_dist.search.store import Store
from mfcgpe_dist.search.warming import warm_breeding
from mfcgpe_dist.settings import Execution

FILE_NAME = "runs.checkpoint"
_LONG_JOB_SECONDS = 4 * WORKER_SECONDS  # long enough to start workers for it alone

Function = Callable[[Any, Any, Execution], Any]
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Spread:
    results: list[Any]  # in the jobs' order
    backend: str
    recoveries: int
    resumed: int  # how many results came from the checkpoint
    seconds: float  # without start-up


def spread(
    function: Function,
    shared: Any,
    jobs: Sequence[Any],
    execution: Execution,
    *,
    identity: dict[str, str],
    on_done: Callable[[int], None] | None = None,
) -> Spread:
    """Call `function(shared, job, inner_execution)` for each job.

    A result is plain data, and comes back as MessagePack reads it: tuples and arrays as lists.
    A checkpoint knows jobs by position, so more jobs at the end extend it; `identity` holds all
    else that the results depend on. `on_done` gets the number of jobs done so far.
    """
    folder = execution.checkpoint
    store = Store(Path(folder) / FILE_NAME, identity) if folder else None
    done = (store and store.load(dict[int, bytes])) or {}
    pending = {position: job for position, job in enumerate(jobs) if position not in done}
    resumed = len(jobs) - len(pending)

    def finish(position: int, result: bytes) -> None:
        done[position] = result
        del pending[position]
        if store:
            store.offer(lambda: done)
        if on_done:
            on_done(len(jobs) - len(pending))

    if on_done and resumed:
        on_done(resumed)
    with venue() as place, store.saving() if store else nullcontext():
        started, recoveries = perf_counter() - place.startup_seconds, place.recoveries
        task = partial(_encoded_result, function, shared)
        _run(task, pending, replace(execution, checkpoint=None), place, finish)
        seconds = perf_counter() - place.startup_seconds - started
    results = [msgspec.msgpack.decode(done[position]) for position in range(len(jobs))]
    backend = "ray" if place.on_ray or demands_ray(execution) else "local"
    return Spread(results, backend, place.recoveries - recoveries, resumed, seconds)


def _encoded_result(function: Function, shared: Any, job: Any, execution: Execution) -> bytes:
    result = function(shared, job, execution)
    return msgspec.msgpack.encode(result, enc_hook=lambda value: value.tolist())


def _run(
    task: Callable[..., bytes],
    pending: dict[int, Any],
    execution: Execution,
    place: Venue,
    finish: Callable[[int, bytes], None],
) -> None:
    """Run jobs here, timing them, until handing out the rest is the quicker way."""
    timings: list[float] = []
    if pending:
        with place.starting():
            warm_breeding()
            if demands_ray(execution):
                place.open_ray(execution)
    for position, job in list(pending.items()):
        if _handing_out_pays(len(pending), timings, execution, place):
            if _hand_out(task, dict(pending), execution, place, finish):
                return
            execution = Execution("local")
        started = perf_counter() - place.startup_seconds
        result = task(job, execution)
        timings.append(perf_counter() - place.startup_seconds - started)
        finish(position, result)


def _handing_out_pays(jobs: int, timings: list[float], execution: Execution, place: Venue) -> bool:
    if execution.backend == "local":
        return False
    if not place.on_ray:
        # Of two timings the lesser, since one may hold imports or compilation.
        return len(timings) > 1 and ray_pays(min(timings[-2:]) * jobs, execution, jobs)
    if jobs >= cores(execution):
        return True
    # Too few jobs to fill the workers: long ones do better with all the workers inside each search.
    return jobs > 1 and bool(timings) and timings[-1] < _LONG_JOB_SECONDS


def _hand_out(
    task: Callable[..., bytes],
    jobs: dict[int, Any],
    execution: Execution,
    place: Venue,
    finish: Callable[[int, bytes], None],
) -> bool:
    """False if Ray, which the user did not ask for, cannot take the jobs."""
    try:
        with place.starting():
            from mfcgpe_dist.distributed.farm import Farm
            from mfcgpe_dist.distributed.parcel import pack

            parcel = pack(partial(task, execution=Execution("local")))
            place.open_ray(execution)
            farm = Farm(parcel, execution.workers, jobs)
    except (ClusterError, InputError) as error:
        if demands_ray(execution):
            raise
        _log.warning("%s The runs go on in this process.", error)
        return False
    with farm:
        farm.run(finish)
    place.recoveries += farm.recoveries
    return True
