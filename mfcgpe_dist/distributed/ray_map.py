"""Whole jobs on Ray's workers."""

from collections import Counter, deque
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import ray

from mfcgpe_dist.distributed.actor_pool import Actor, ActorPool
from mfcgpe_dist.distributed.actors import JobActor
from mfcgpe_dist.distributed.context import RayContext
from mfcgpe_dist.distributed.faults import MAX_ATTEMPTS, HealthCheck, WorkerLost, fetch, give_up
from mfcgpe_dist.distributed.payload import pack

_ROUND_SECONDS = 0.5  # long enough to hide a call's cost, short enough for a live progress bar


class RayMap(ExitStack):
    """The payload holds a function of one job. The workers end with the `with` block."""

    def __init__(
        self, payload: bytes, workers: int | None, jobs: dict[int, Any], context: RayContext
    ) -> None:
        super().__init__()
        self._workers, self._jobs = workers, jobs
        self._waiting = deque(jobs)
        self._calls: dict[ray.ObjectRef, tuple[Actor, list[int]]] = {}
        self._attempts: Counter[int] = Counter()
        self._job_seconds = _ROUND_SECONDS
        self._actors = ActorPool(JobActor, ray.put(payload), 1, HealthCheck(), context)
        with ExitStack() as pools:
            pools.callback(self._actors.shutdown)
            self._actors.grow(workers, most=len(jobs))
            self._actors.wait_until_ready(patient=True)
            self.push(pools.pop_all())

    def run(self, finish: Callable[[int, bytes], None]) -> None:
        """Run every job, and hand `finish` its position and its result."""
        while self._waiting or self._calls:
            self._dispatch()
            for call in self._actors.health.wait(self._calls, seconds=_ROUND_SECONDS):
                results = self._receive(call)
                self._dispatch()
                for position, result in results:
                    finish(position, result)

    def _dispatch(self) -> None:
        if not self._waiting:
            return
        self._actors.grow(self._workers, most=len(self._jobs))
        self._actors.wait_until_ready()
        busy = {actor for actor, _ in self._calls.values()}
        for actor in self._actors.ready:
            if self._waiting and actor not in busy:
                # Calls shrink as the jobs run out, so that the workers finish together.
                fair_share = len(self._waiting) / (2 * len(self._actors.ready))
                count = max(1, int(min(fair_share, _ROUND_SECONDS / self._job_seconds)))
                positions = [self._waiting.popleft() for _ in range(count)]
                call = actor.run.remote(pack([self._jobs[position] for position in positions]))
                self._calls[call] = actor, positions

    def _receive(self, call: ray.ObjectRef) -> list[tuple[int, bytes]]:
        actor, positions = self._calls.pop(call)
        try:
            results, seconds = fetch(call)
        except WorkerLost as loss:
            self._attempts.update(positions)
            if max(self._attempts.values()) >= MAX_ATTEMPTS:
                raise give_up(loss) from loss
            self._waiting.extendleft(reversed(positions))
            self._actors.replace(actor)
            return []
        self._job_seconds = max(seconds, 1e-6) / len(positions)
        return list(zip(positions, results, strict=True))
