"""Many independent jobs, such as the runs of an evaluation, in process or over Ray's workers."""

import io
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import msgspec
import numpy as np

from mfcgpe_dist.distributed.context import RayContext, cores, ray_context
from mfcgpe_dist.distributed.costs import WORKER_SECONDS, Workload
from mfcgpe_dist.distributed.payload import pack
from mfcgpe_dist.errors import ClusterError, InputError, RayLostError
from mfcgpe_dist.search.store import Store
from mfcgpe_dist.settings import Execution

FILE_NAME = "runs.checkpoint"

Function = Callable[[Any, Any, Execution], Any]


@dataclass(frozen=True)
class MapResult:
    results: list[Any]  # in the jobs' order
    backend: str
    recoveries: int
    resumed: int  # how many results came from the checkpoint
    seconds: float  # without start-up


def parallel_map(
    function: Function,
    shared: Any,
    jobs: Sequence[Any],
    execution: Execution,
    *,
    identity: dict[str, str] | None = None,
    result_type: Any = Any,
    warm_up: Callable[[], None] | None = None,
    on_done: Callable[[int], None] | None = None,
) -> MapResult:
    """Call `function(shared, job, inner_execution)` for each job.

    A result is MessagePack's plain data and numpy arrays, so a resumed one equals a fresh one.
    It is read back as `result_type`, such as a dataclass; without one, tuples come back as lists.
    With an `identity`, which holds all that the results depend on besides their positions, they are
    kept in the execution's checkpoint, and more jobs at the end extend it. `warm_up` runs once in
    each process, off the clock. `on_done` gets the number of jobs done so far.
    """
    store = None
    if execution.checkpoint and identity is not None:
        store = Store(Path(execution.checkpoint) / FILE_NAME, identity)
    done = store.load_runs() if store else {}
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
    with ray_context() as context, store.saving() if store else nullcontext():
        started, recoveries = perf_counter() - context.startup_seconds, context.recoveries
        task = _Task(function, shared, warm_up)
        _run(task, pending, replace(execution, checkpoint=None), context, finish)
        seconds = perf_counter() - context.startup_seconds - started
    decoder = msgspec.msgpack.Decoder(result_type, ext_hook=_read_array, dec_hook=_as_array)
    results = [decoder.decode(done[position]) for position in range(len(jobs))]
    backend = "ray" if context.on_ray or context.demands_ray(execution) else "local"
    return MapResult(results, backend, context.recoveries - recoveries, resumed, seconds)


@dataclass(frozen=True)
class _Task:
    function: Function
    shared: Any
    warm_up: Callable[[], None] | None

    def prepare(self) -> None:
        if self.warm_up:
            self.warm_up()

    def __call__(self, job: Any, execution: Execution) -> bytes:
        result = self.function(self.shared, job, execution)
        return msgspec.msgpack.encode(result, enc_hook=_write_array)


def _write_array(value: np.ndarray | np.generic) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    file = io.BytesIO()
    np.save(file, value, allow_pickle=False)
    return msgspec.msgpack.Ext(0, file.getvalue())


def _read_array(_: int, data: memoryview) -> np.ndarray:
    return np.load(io.BytesIO(data), allow_pickle=False)


def _as_array(_: type, value: Any) -> np.ndarray:
    return np.asarray(value)


def _run(
    task: _Task,
    pending: dict[int, Any],
    execution: Execution,
    context: RayContext,
    finish: Callable[[int, bytes], None],
) -> None:
    """Run jobs here, timing them, until handing out the rest is the quicker way.

    `finish` takes each job off `pending`.
    """
    timings: list[_Timing] = []
    if pending:
        with context.starting():
            task.prepare()
    while pending:
        if _handing_out_pays(len(pending), timings, execution, context):
            _hand_out(task, dict(pending), execution, context, finish)
            continue
        position = next(iter(pending))
        started, saved = perf_counter() - context.startup_seconds, context.saved_seconds
        result = task(pending[position], execution)
        seconds = perf_counter() - context.startup_seconds - started
        timings.append(_Timing(seconds, seconds + context.saved_seconds - saved))
        finish(position, result)


class _Timing(NamedTuple):
    seconds: float  # here, where the job's own search may have used all the workers
    in_process: float


def _handing_out_pays(
    jobs: int, timings: list[_Timing], execution: Execution, context: RayContext
) -> bool:
    if context.demands_ray(execution):
        with context.starting():
            try:
                context.open_ray(execution)
            except ClusterError as error:
                context.fall_back(error, execution)
    if context.on_ray and context.allows_ray(execution) and jobs >= cores(execution):
        return True
    # Of two timings the lesser, since one may hold imports or compilation.
    if not context.allows_ray(execution) or len(timings) < (1 if context.on_ray else 2):
        return False
    timing = min(timings[-2:])
    # On Ray, each job that stays here starts workers of its own.
    here = jobs * (timing.seconds + WORKER_SECONDS * context.on_ray)
    return context.ray_pays(Workload(jobs, timing.in_process), execution, here)


def _hand_out(
    task: _Task,
    jobs: dict[int, Any],
    execution: Execution,
    context: RayContext,
    finish: Callable[[int, bytes], None],
) -> None:
    try:
        with context.starting():
            payload = pack(task)
            context.open_ray(execution)
            from mfcgpe_dist.distributed.ray_map import RayMap

            remote = RayMap(payload, execution.workers, jobs, context)
    except (ClusterError, InputError) as error:
        context.fall_back(error, execution)
        return
    try:
        with remote:
            remote.run(finish)
    except RayLostError as error:
        context.fall_back(error, execution)
