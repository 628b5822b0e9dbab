"""The Ray back end. The driver holds every island by value, so lost work is simply done again."""

import pickle
import sys
from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np
import ray

from mfcgpe_dist.distributed.actor_pool import Actor, ActorPool
from mfcgpe_dist.distributed.actors import IslandActor, ScorerActor
from mfcgpe_dist.distributed.faults import MAX_ATTEMPTS, WorkerLost, fetch, give_up
from mfcgpe_dist.distributed.payload import Payload
from mfcgpe_dist.distributed.session import total_cpus
from mfcgpe_dist.distributed.sharing import Shares, host_count, share_out, uses_pool
from mfcgpe_dist.search.backend import batch_seconds
from mfcgpe_dist.search.history import RECORD
from mfcgpe_dist.search.island import Island
from mfcgpe_dist.search.problem import Problem
from mfcgpe_dist.settings import Execution


class RayBackend(ExitStack):
    """Its workers end with the `with` block. `everyone` insists on all the workers asked for."""

    name = "ray"
    startup_seconds = 0.0

    def __init__(
        self, problem: Problem, payload: Payload, execution: Execution, everyone: bool = False
    ) -> None:
        super().__init__()
        self._workers = execution.workers
        self._costs = np.ones(problem.islands)
        self._shares: Shares = []
        self._teams: dict[Actor, list[Actor]] = {}
        self._pooled = _wants_pool(problem, execution)
        stored = ray.put(payload)
        self._hosts = ActorPool(IslandActor, stored, cpus=0 if self._pooled else 1)
        self._scorers = ActorPool(ScorerActor, stored, cpus=1)
        with ExitStack() as pools:
            pools.callback(self._hosts.shutdown)
            pools.callback(self._scorers.shutdown)
            self._start(everyone)
            self.push(pools.pop_all())

    @property
    def recoveries(self) -> int:
        return self._hosts.losses + self._scorers.losses

    def advance(self, islands: Sequence[Island], until: int) -> tuple[list[Island], np.ndarray]:
        islands = list(islands)
        records = np.empty((until - islands[0].generation, len(islands)), RECORD)
        for _ in range(MAX_ATTEMPTS):
            loss = self._attempt(islands, until, records)
            if not loss:
                self._costs = (records["breeding_seconds"] + records["scoring_seconds"]).mean(0)
                return islands, records.ravel()
            self._hosts.replace_dead()
            self._scorers.replace_dead()
            self._teams.clear()
        raise give_up(loss or WorkerLost())

    def _attempt(self, islands: list[Island], until: int, records: np.ndarray) -> WorkerLost | None:
        """Advance the islands that are behind, in place. A loss leaves some of them behind."""
        self._staff()
        hosts = self._hosts.ready
        behind = [position for position, island in enumerate(islands) if island.generation < until]
        self._assign_teams()
        strengths = [len(self._teams[host]) or 1 for host in self._teams]
        self._shares = share_out(self._costs, behind, strengths, self._shares)
        calls = {
            host.advance.remote(
                pickle.dumps([islands[position] for position in share]), until
            ): share
            for host, share in zip(hosts, self._shares, strict=False)
            if share
        }
        loss = None
        while calls:
            [call], _ = ray.wait(list(calls))
            share = calls.pop(call)
            try:
                advanced, their_records = pickle.loads(fetch(call))
            except WorkerLost as error:
                loss = error
                continue
            records[:, share] = their_records.reshape(len(records), len(share))
            for position, island in zip(share, advanced, strict=True):
                islands[position] = island
        return loss

    def _start(self, everyone: bool) -> None:
        self._staff(patient=True, everyone=everyone)
        if calls := self._assign_teams():
            ray.wait(calls, num_returns=len(calls))

    def _staff(self, patient: bool = False, everyone: bool = False) -> None:
        islands = len(self._costs)
        if not self._pooled:
            self._hosts.grow(self._workers, most=islands)
            self._hosts.wait_until_ready(patient, everyone)
            return
        self._hosts.grow(1, most=islands)
        self._scorers.grow(self._workers, most=sys.maxsize)
        self._scorers.wait_until_ready(patient, everyone)
        self._hosts.grow(host_count(islands, len(self._scorers.ready)), most=islands)
        self._hosts.wait_until_ready(patient, everyone)

    def _assign_teams(self) -> list[ray.ObjectRef]:
        """Tell each host whose team has changed. Actor handles are too costly to send each time."""
        hosts, scorers = self._hosts.ready, self._scorers.ready
        if self._pooled:
            hosts = hosts[: host_count(len(self._costs), len(scorers))]
        teams = {host: scorers[number :: len(hosts)] for number, host in enumerate(hosts)}
        changed = [host for host in hosts if self._teams.get(host) != teams[host]]
        self._teams = teams
        return [host.assign.remote(teams[host]) for host in changed]


def _wants_pool(problem: Problem, execution: Execution) -> bool:
    workers = execution.workers or max(1, total_cpus())
    return uses_pool(execution.scoring, batch_seconds(problem), problem.islands, workers)
