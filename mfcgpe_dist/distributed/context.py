"""Whether Ray pays for a job, and one Ray session for all the searches of a command."""

import multiprocessing
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from time import perf_counter

from mfcgpe_dist.settings import Execution

# What using Ray adds to a job: starting and stopping it, and starting the workers.
SESSION_SECONDS = 2.0
WORKER_SECONDS = 1.5
EFFICIENCY = 0.9


class RayContext:
    """Starts or joins Ray when first asked to, and keeps the account of what ran there."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self.on_ray = False
        self.everyone = False  # whether a search must wait for all its workers, as a timed one must
        self.startup_seconds = 0.0
        self.recoveries = 0

    def open_ray(self, execution: Execution) -> None:
        if not self.on_ray:
            from mfcgpe_dist.distributed.session import ray_session

            self._stack.enter_context(ray_session(execution.address, cores(execution)))
            self.on_ray = True

    @contextmanager
    def starting(self) -> Iterator[None]:
        started = perf_counter()
        try:
            yield
        finally:
            self.startup_seconds += perf_counter() - started


_current: ContextVar[RayContext | None] = ContextVar("ray_context", default=None)


@contextmanager
def ray_context() -> Iterator[RayContext]:
    """The enclosing block's ray_context, or else a new one that closes with this block."""
    if enclosing := _current.get():
        yield enclosing
        return
    with exit_on_sigterm(), ExitStack() as stack:
        own = RayContext(stack)
        stack.callback(_current.reset, _current.set(own))
        yield own


@contextmanager
def exit_on_sigterm() -> Iterator[None]:
    """Turn SIGTERM into SystemExit, unless the caller handles it. Put their choice back after."""
    before = signal.getsignal(signal.SIGTERM)
    if before is None or threading.current_thread() is not threading.main_thread():
        yield
        return
    if before is signal.SIG_DFL:
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def demands_ray(execution: Execution) -> bool:
    return execution.backend == "ray" or bool(execution.address)


def ray_is_running() -> bool:
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


def cores(execution: Execution) -> int:
    """How many workers a job can expect."""
    if execution.workers:
        return execution.workers
    if ray_is_running():
        from mfcgpe_dist.distributed.session import total_cpus

        return total_cpus()
    from joblib import cpu_count  # unlike os.cpu_count, it knows a container's quota

    return cpu_count()


def ray_pays(seconds: float, execution: Execution, most_workers: int = sys.maxsize) -> bool:
    """Whether work that takes this long in process would end sooner on Ray, start-up included."""
    cost = WORKER_SECONDS + (0 if ray_is_running() else SESSION_SECONDS)
    # In a worker of the caller's own process pool, such as GridSearchCV's, the cores are taken.
    if seconds <= cost or multiprocessing.parent_process():
        return False
    workers = min(cores(execution), most_workers)
    if ray_is_running():
        from mfcgpe_dist.distributed.session import free_cpus

        workers = min(workers, free_cpus())
    return workers > 1 and cost + seconds / (EFFICIENCY * workers) < seconds
