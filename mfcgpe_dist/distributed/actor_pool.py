"""Actors of one kind, kept up to strength.

Ray's own restarts are off: they would silently repeat a call on an actor that has lost its data.
"""

import logging
import os
from contextlib import suppress
from time import monotonic
from typing import Any, NamedTuple

import ray

from mfcgpe_dist.distributed.faults import MAX_ATTEMPTS, WorkerLost, fetch, give_up
from mfcgpe_dist.distributed.session import free_cpus, total_cpus
from mfcgpe_dist.errors import ClusterError, InputError

Actor = Any

_WAIT_VARIABLE = "MFCGPE_WAIT_SECONDS"
_POLL_SECONDS = 0.1
_STRAGGLER_SECONDS = 5.0
_WARNING_SECONDS = 10.0
_PING_SECONDS = 20.0
_SURVEY_SECONDS = 1.0

_log = logging.getLogger(__name__)


class _Pending(NamedTuple):
    actor: Actor
    placed: ray.ObjectRef


class ActorPool:
    def __init__(self, kind: type, payload: ray.ObjectRef, cpus: int) -> None:
        self._kind: Any = ray.remote(kind).options(
            num_cpus=cpus, scheduling_strategy="SPREAD", enable_task_events=False
        )
        self._payload = payload
        self._cpus = cpus
        self._pending: dict[ray.ObjectRef, _Pending] = {}  # by the call that loads each
        self._size = 0
        self._false_starts = 0
        self._had_room = True
        self._next_survey = 0.0
        self.ready: list[Actor] = []
        self.losses = 0

    def grow(self, size: int | None, most: int) -> None:
        """Ask for `size` actors. With None, for one on each free CPU, on new nodes too."""
        if size is None and monotonic() >= self._next_survey and self._size < most:
            self._next_survey = monotonic() + _SURVEY_SECONDS
            # Free CPUs, not all: asking for another job's would have an autoscaler add nodes.
            size = len(self.ready) + free_cpus()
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
            if quiet > _wait_seconds():
                raise ClusterError(
                    f"{self._shortfall()} Add nodes, free some CPUs, or set {_WAIT_VARIABLE} to "
                    f"wait longer than {_wait_seconds():g} s."
                )
            if quiet > _WARNING_SECONDS and not warned and not self._had_room:
                _log.warning("%s Waiting up to %g s.", self._shortfall(), _wait_seconds())
                warned = True

    def replace(self, actor: Actor) -> None:
        self.ready.remove(actor)
        self._dismiss(actor)

    def replace_dead(self) -> None:
        if not self.ready:
            return
        pings = {actor.ping.remote(): actor for actor in self.ready}
        answered, _ = ray.wait(list(pings), num_returns=len(pings), timeout=_PING_SECONDS)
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
            self._had_room = free_cpus() >= self._cpus
        for _ in range(vacancies):
            actor = self._kind.remote()
            placed = actor.ping.remote()
            self._pending[actor.load.remote(self._payload)] = _Pending(actor, placed)

    def _dismiss(self, actor: Actor) -> None:
        ray.kill(actor)
        self.losses += 1
        self._fill()

    def _admit(self, timeout: float) -> bool:
        if not self._pending:
            return False
        loads = list(self._pending)
        finished, _ = ray.wait(loads, num_returns=len(loads), timeout=timeout)
        for load in finished:
            actor = self._pending.pop(load).actor
            try:
                fetch(load)
            except WorkerLost as loss:
                self._false_starts += 1
                if self._false_starts >= MAX_ATTEMPTS * self._size:
                    raise give_up(loss) from loss
                self._dismiss(actor)
            else:
                self.ready.append(actor)
                self._false_starts = 0
        return bool(finished)

    def _any_loading(self) -> bool:
        pings = [pending.placed for pending in self._pending.values()]
        return bool(pings and ray.wait(pings, timeout=0)[0])

    def _cluster_full(self) -> bool:
        return len(self.ready) * self._cpus >= total_cpus() > 0

    def _shortfall(self) -> str:
        need = "Each needs one CPU" if self._cpus else "They need no CPU, only a live node"
        return (
            f"Ray has started {len(self.ready)} of {self._size} workers. {need}, and the cluster "
            f"has {free_cpus()} CPUs free of {total_cpus()}."
        )


def _wait_seconds() -> float:
    try:
        return float(os.environ.get(_WAIT_VARIABLE, 60))
    except ValueError as error:
        raise InputError(f"{_WAIT_VARIABLE} must be a number of seconds.") from error
