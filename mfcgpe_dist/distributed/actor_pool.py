"""Actors of one kind, kept at the size asked for.

Ray's own restarts are off: they would silently repeat a call on an actor that has lost its data.
"""

import logging
from contextlib import suppress
from time import monotonic
from typing import Any, NamedTuple

import ray

from mfcgpe_dist.distributed.context import WAIT_VARIABLE, RayContext, wait_seconds
from mfcgpe_dist.distributed.faults import MAX_ATTEMPTS, HealthCheck, WorkerLost, fetch, give_up
from mfcgpe_dist.distributed.payload import code_version
from mfcgpe_dist.distributed.session import free_cpus, total_cpus
from mfcgpe_dist.errors import ClusterError

Actor = Any

_POLL_SECONDS = 0.1
_STRAGGLER_SECONDS = 5.0
_WARNING_SECONDS = 10.0
_PING_SECONDS = 20.0
_RECOUNT_SECONDS = 1.0

_log = logging.getLogger(__name__)


class _Pending(NamedTuple):
    actor: Actor
    ping: ray.ObjectRef  # answered once the actor has a node


class ActorPool:
    def __init__(
        self,
        kind: type,
        payload: ray.ObjectRef,
        cpus: int,
        health: HealthCheck,
        context: RayContext,
    ) -> None:
        self._kind: Any = ray.remote(kind).options(
            num_cpus=cpus, scheduling_strategy="SPREAD", enable_task_events=False
        )
        self._payload = payload
        self._cpus = cpus
        self._context = context
        self.health = health
        self._pending: dict[ray.ObjectRef, _Pending] = {}  # by the call that loads each
        self._size = 0
        self._failed_starts = 0
        self._had_room = True
        self._next_recount = 0.0
        self.ready: list[Actor] = []

    def grow(self, size: int | None, most: int) -> None:
        """Ask for `size` actors. With None, for one on each free CPU, on new nodes too."""
        if size is None and monotonic() >= self._next_recount and self._size < most:
            self._next_recount = monotonic() + _RECOUNT_SECONDS
            # Free CPUs, not all: asking for another job's would have an autoscaler add nodes.
            size = len(self.ready) + self._free_cpus()
        self._size = min(most, max(1, self._size, size or 0))
        self._fill()

    def wait_until_ready(self, patient: bool = False, everyone: bool = False) -> None:
        """Take in the actors that have loaded, and wait if there is none.

        `patient` also waits for those that are starting; `everyone`, for those with no CPU yet.
        """
        last_news, warned = monotonic(), False
        self._admit(0)
        while self._pending and (patient or everyone or not self.ready):
            if self._admit(_POLL_SECONDS) or self._any_loading():
                last_news = monotonic()
                continue
            quiet = monotonic() - last_news
            if self.ready and not everyone and (quiet > _STRAGGLER_SECONDS or self._cluster_full()):
                _log.warning("%s The rest join in when there is room.", self._shortfall())
                return
            if quiet > wait_seconds():
                raise ClusterError(
                    f"{self._shortfall()} Add nodes, free some CPUs, or set {WAIT_VARIABLE} to "
                    f"wait longer than {wait_seconds():g} s."
                )
            if quiet > _WARNING_SECONDS and not warned and not self._had_room:
                _log.warning("%s Waiting up to %g s.", self._shortfall(), wait_seconds())
                warned = True

    def replace(self, actor: Actor) -> None:
        self.ready.remove(actor)
        self._discard(actor)

    def replace_dead(self) -> None:
        pings = {actor.ping.remote(): actor for actor in self.ready}
        answered: list[ray.ObjectRef] = []
        deadline = monotonic() + _PING_SECONDS
        while len(answered) < len(pings) and monotonic() < deadline:
            answered = self.health.wait(pings, len(pings))
        for ping in answered:
            with suppress(WorkerLost):
                fetch(ping)
                del pings[ping]
        for actor in pings.values():
            self.replace(actor)

    def shutdown(self) -> None:
        for actor in (*self.ready, *(pending.actor for pending in self._pending.values())):
            ray.kill(actor)
        self.ready, self._pending = [], {}

    def _fill(self) -> None:
        vacancies = self._size - len(self.ready) - len(self._pending)
        if vacancies > 0:
            self._had_room = self._free_cpus() >= self._cpus
        for _ in range(vacancies):
            actor = self._kind.remote()
            ping = actor.ping.remote()
            self._pending[actor.load.remote(self._payload)] = _Pending(actor, ping)

    def _discard(self, actor: Actor) -> None:
        self.health.check()
        ray.kill(actor)
        self._context.recoveries += 1
        self._fill()

    def _admit(self, timeout: float) -> bool:
        if not self._pending:
            return False
        finished = self.health.wait(self._pending, len(self._pending), timeout)
        for load in finished:
            actor, ping = self._pending[load]
            try:
                _check_version(fetch(ping))
                fetch(load)
            except WorkerLost as loss:
                del self._pending[load]
                self._failed_starts += 1
                if self._failed_starts >= MAX_ATTEMPTS * self._size:
                    raise give_up(loss) from loss
                self._discard(actor)
            else:
                self.ready.append(self._pending.pop(load).actor)
                self._failed_starts = 0
        return bool(finished)

    def _any_loading(self) -> bool:
        pings = [pending.ping for pending in self._pending.values()]
        return bool(pings and ray.wait(pings, timeout=0)[0])

    def _free_cpus(self) -> int:
        self.health.check()  # a question to a dead head would never return
        return free_cpus()

    def _cluster_full(self) -> bool:
        self.health.check()
        return len(self.ready) * self._cpus >= total_cpus() > 0

    def _shortfall(self) -> str:
        need = "Each needs one CPU" if self._cpus else "They need no CPU, only a live node"
        return (
            f"Ray has started {len(self.ready)} of {self._size} workers. {need}, and the cluster "
            f"has {self._free_cpus()} CPUs free of {total_cpus()}."
        )


def _check_version(theirs: str) -> None:
    if theirs != code_version():
        raise ClusterError(
            "A worker has another version of mfcgpe-dist. Install the same one on every node, "
            "or use `mfcgpe submit`, which ships it."
        )
