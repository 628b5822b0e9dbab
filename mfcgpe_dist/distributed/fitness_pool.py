"""A host's team of remote scorers."""

import pickle
from collections import deque
from typing import Any

import numpy as np
import ray

from mfcgpe_dist.compiled import Floats
from mfcgpe_dist.distributed.dispatch import Batch, Dispatcher
from mfcgpe_dist.distributed.faults import fetch
from mfcgpe_dist.gp.trees import Trees


class FitnessPool:
    """Serves one stride. A lost scorer fails the stride, which the driver then repeats."""

    def __init__(self, scorers: list[Any], tree_seconds: dict[int, float]) -> None:
        self._free = list(scorers)
        self._dispatcher = Dispatcher(len(scorers), tree_seconds)
        self._calls: dict[ray.ObjectRef, tuple[Any, Batch, slice]] = {}
        self._finished: deque[Batch] = deque()

    def submit(self, ticket: Any, view: int, trees: Trees, later: int) -> None:
        size = len(trees.lengths)
        batch = Batch((ticket, trees, np.empty(size)), view, size, later)
        if size:
            self._dispatcher.add(batch)
        else:
            self._finished.append(batch)

    def collect(self) -> tuple[Any, Floats, float]:
        self._send()
        while not self._finished:
            self._receive()
            self._send()
        batch = self._finished.popleft()
        ticket, _, scores = batch.content
        return ticket, scores, batch.seconds

    def _send(self) -> None:
        while self._free and (piece := self._dispatcher.next_piece()):
            batch, rows = piece
            _, (codes, lengths), _ = batch.content
            scorer = self._free.pop()
            call = scorer.score.remote(
                pickle.dumps((batch.view, Trees(codes[rows], lengths[rows])))
            )
            self._calls[call] = scorer, batch, rows

    def _receive(self) -> None:
        [call], _ = ray.wait(list(self._calls))
        scorer, batch, rows = self._calls.pop(call)
        *_, scores = batch.content
        scores[rows], seconds = pickle.loads(fetch(call))
        self._free.append(scorer)
        if self._dispatcher.note(batch, rows, seconds):
            self._finished.append(batch)
