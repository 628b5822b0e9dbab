"""A host's team of remote scorers."""

import pickle
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np
import ray

from mfcgpe_dist.compiled import Floats
from mfcgpe_dist.distributed.faults import fetch
from mfcgpe_dist.gp.breeding import Trees
from mfcgpe_dist.islands.scoring import POOL_BATCH_SECONDS


@dataclass
class _Batch:
    ticket: Any
    view: int
    trees: Trees
    scores: Floats
    sent: int = 0
    scored: int = 0
    seconds: float = 0.0


class Pool:
    """Gives the next batch to whichever scorer is free.

    A batch goes whole, in one call, unless that would leave scorers with nothing to do.
    """

    def __init__(self, scorers: list[Any], views: int) -> None:
        self._scorers = scorers
        self._tree_seconds = [POOL_BATCH_SECONDS] * views  # until measured
        self.clear()

    def connect(self) -> None:
        for ping in [scorer.ping.remote() for scorer in self._scorers]:
            fetch(ping)

    def clear(self) -> None:
        """Forget whatever a failed stride left unfinished."""
        self._free = list(self._scorers)
        self._unsent: deque[_Batch] = deque()
        self._calls: dict[ray.ObjectRef, tuple[Any, _Batch, slice]] = {}
        self._finished: deque[_Batch] = deque()
        self._open_trees = [0] * len(self._tree_seconds)

    def submit(self, ticket: Any, view: int, trees: Trees) -> None:
        count = len(trees.lengths)
        self._open_trees[view] += count
        queue = self._unsent if count else self._finished
        queue.append(_Batch(ticket, view, trees, np.empty(count)))

    def collect(self) -> tuple[Any, Floats, float]:
        self._dispatch()
        while not self._finished:
            self._receive()
            self._dispatch()
        batch = self._finished.popleft()
        return batch.ticket, batch.scores, batch.seconds

    def _dispatch(self) -> None:
        while self._free and self._unsent:
            batch, scorer = self._unsent[0], self._free.pop()
            rows = slice(batch.sent, batch.sent + self._piece(batch))
            batch.sent = rows.stop
            if batch.sent == len(batch.scores):
                self._unsent.popleft()
            trees = Trees(batch.trees.codes[rows], batch.trees.lengths[rows])
            self._calls[scorer.score.remote(pickle.dumps((batch.view, trees)))] = (
                scorer,
                batch,
                rows,
            )

    def _piece(self, batch: _Batch) -> int:
        """How many of a batch's unsent trees to put in one call."""
        costs = zip(self._open_trees, self._tree_seconds, strict=True)
        fair_share = sum(trees * seconds for trees, seconds in costs) / len(self._scorers)
        unsent = len(batch.scores) - batch.sent
        pieces = unsent * self._tree_seconds[batch.view] / max(fair_share, POOL_BATCH_SECONDS)
        return -(-unsent // max(1, round(pieces)))

    def _receive(self) -> None:
        [call], _ = ray.wait(list(self._calls))
        scorer, batch, rows = self._calls.pop(call)
        batch.scores[rows], seconds = pickle.loads(fetch(call))
        count = rows.stop - rows.start
        batch.scored += count
        batch.seconds += seconds
        self._tree_seconds[batch.view] = seconds / count
        self._free.append(scorer)
        if batch.scored == len(batch.scores):
            self._open_trees[batch.view] -= batch.scored
            self._finished.append(batch)
