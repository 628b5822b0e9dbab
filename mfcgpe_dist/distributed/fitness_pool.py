"""A host's team of remote scorers."""

import pickle
from collections import deque
from typing import Any, NamedTuple

import numpy as np
import ray

from mfcgpe_dist.distributed.faults import fetch
from mfcgpe_dist.distributed.scheduling import Batch, Dispatcher, Piece
from mfcgpe_dist.gp.trees import Trees


class _Request(NamedTuple):
    ticket: Any
    trees: Trees
    scores: dict[int, np.ndarray]  # of each piece, by its first row


class FitnessPool:
    """Serves one epoch. A lost scorer fails the epoch, which the driver then repeats."""

    def __init__(self, scorers: list[Any], tree_seconds: dict[int, float]) -> None:
        self._free = list(scorers)
        self._dispatcher = Dispatcher(len(scorers), tree_seconds)
        self._calls: dict[ray.ObjectRef, tuple[Any, list[Piece]]] = {}
        self._finished: deque[Batch] = deque()

    def submit(self, ticket: Any, view: int, trees: Trees, later: int) -> None:
        batch = Batch(_Request(ticket, trees, {}), view, len(trees.lengths), later)
        if batch.size:
            self._dispatcher.add(batch)
        else:
            self._finished.append(batch)

    def collect(self) -> tuple[Any, np.ndarray, float]:
        while not self._finished:
            self._send(more_coming=False)
            self._receive()
            self._send(more_coming=True)
        batch = self._finished.popleft()
        ticket, _, scores = batch.content
        pieces = [scores[row] for row in sorted(scores)]
        return ticket, np.concatenate(pieces or [np.empty(0)]), batch.seconds

    def _send(self, more_coming: bool) -> None:
        while self._free and (pieces := self._dispatcher.next_call(more_coming)):
            work = [
                (batch.view, Trees(*(column[rows] for column in batch.content.trees)))
                for batch, rows in pieces
            ]
            scorer = self._free.pop()
            self._calls[scorer.score.remote(pickle.dumps(work))] = scorer, pieces

    def _receive(self) -> None:
        [call], _ = ray.wait(list(self._calls))
        scorer, pieces = self._calls.pop(call)
        self._free.append(scorer)
        results = pickle.loads(fetch(call))
        for (batch, rows), (scores, seconds) in zip(pieces, results, strict=True):
            batch.content.scores[rows.start] = scores
            if self._dispatcher.note(batch, rows, seconds):
                self._finished.append(batch)
