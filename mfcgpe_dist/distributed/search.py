"""Running a search where the user asked for it."""

import logging
import math
from collections.abc import Sequence
from contextlib import ExitStack
from time import perf_counter

import numpy as np

from mfcgpe_dist.distributed.context import RayContext, demands_ray, ray_context, ray_pays
from mfcgpe_dist.distributed.dispatch import POOL_BATCH_SECONDS
from mfcgpe_dist.errors import ClusterError, InputError
from mfcgpe_dist.search.backend import Backend, LocalBackend, batch_seconds
from mfcgpe_dist.search.checkpoint import SearchCheckpoint
from mfcgpe_dist.search.island import Island
from mfcgpe_dist.search.problem import Problem
from mfcgpe_dist.search.search import Callback, SearchResult, search
from mfcgpe_dist.settings import Execution

_SAMPLE_DOUBT = 4  # a few timed trees may overstate a search by this much
_LEAST_EVIDENCE_SECONDS = 0.1

_log = logging.getLogger(__name__)


def run_search(
    problem: Problem, execution: Execution, callback: Callback | None = None
) -> SearchResult:
    """Search on the back end that `execution` asks for, resuming from its checkpoint if any."""
    with ray_context() as context, ExitStack() as stack:
        checkpoint = execution.checkpoint and SearchCheckpoint(execution.checkpoint, problem)
        resumed = checkpoint.resume() if checkpoint else None
        backend = _Placed(problem, execution, context, stack)
        if not checkpoint:
            return search(problem, backend, callback)
        with checkpoint.saving():
            return search(problem, backend, callback, resumed, checkpoint.keep)


class _Placed:
    """Starts in process, and moves to Ray when asked to or when the work that is left pays for it.

    Islands are plain values, so they can move between any two strides.
    """

    def __init__(
        self, problem: Problem, execution: Execution, context: RayContext, stack: ExitStack
    ) -> None:
        self._problem, self._execution, self._context, self._stack = (
            problem,
            execution,
            context,
            stack,
        )
        self._may_move = execution.backend != "local"
        self._seconds_spent = 0.0
        self._generation_seconds = 0.0
        with context.starting():
            self._backend: Backend = LocalBackend(problem)

    @property
    def name(self) -> str:
        return "ray" if demands_ray(self._execution) else self._backend.name

    @property
    def recoveries(self) -> int:
        return self._backend.recoveries

    @property
    def startup_seconds(self) -> float:
        return self._context.startup_seconds

    def advance(self, islands: Sequence[Island], until: int) -> tuple[list[Island], np.ndarray]:
        generation = islands[0].generation
        if self._may_move:
            with self._context.starting():
                if demands_ray(self._execution):
                    self._move()
                elif self._moving_pays(len(islands), generation):
                    self._try_to_move()
        started = perf_counter()
        outcome = self._backend.advance(islands, until)
        seconds = perf_counter() - started
        self._seconds_spent += seconds
        self._generation_seconds = seconds / (until - generation)
        return outcome

    def _moving_pays(self, islands: int, generation: int) -> bool:
        settings = self._problem.settings
        if not self._seconds_spent:
            each = batch_seconds(self._problem) * islands / _SAMPLE_DOUBT
        elif self._seconds_spent < _LEAST_EVIDENCE_SECONDS:
            return False
        else:
            each = self._generation_seconds
        ahead = settings.generations - generation
        if settings.stall:  # it may end any time: expect it to last as long again
            ahead = min(ahead, settings.stall + generation)
        time_left = (settings.time_limit or math.inf) - self._seconds_spent
        # Batches too small to send to a pool keep at most one worker an island busy.
        most = islands if each / islands < POOL_BATCH_SECONDS else islands * settings.population
        return ray_pays(min(each * ahead, time_left), self._execution, most)

    def _try_to_move(self) -> None:
        try:
            self._move()
        except (ClusterError, InputError) as error:
            _log.warning("%s The search goes on in this process.", error)

    def _move(self) -> None:
        from mfcgpe_dist.distributed.payload import pack
        from mfcgpe_dist.distributed.ray_backend import RayBackend

        self._may_move = False
        payload = pack(self._problem)
        self._context.open_ray(self._execution)
        backend = RayBackend(self._problem, payload, self._execution, self._context.everyone)
        self._stack.push(backend)
        self._stack.callback(self._add_recoveries)
        self._backend = backend

    def _add_recoveries(self) -> None:
        self._context.recoveries += self.recoveries
