"""A host's team of remote scorers."""

import pickle
from collections import defaultdict, deque
from typing import Any, NamedTuple

import numpy as np

from mfcgpe_dist.distributed.scheduling import Batch, Dispatcher, Piece
from mfcgpe_dist.distributed.transport import Transport
from mfcgpe_dist.gp.trees import Trees


class _Request(NamedTuple):
    ticket: Any
    trees: Trees
    scores: dict[int, np.ndarray]  # of each piece, by its first row


class FitnessPool:
    """Serves one epoch. A lost scorer fails the epoch, which the driver then repeats."""

    def __init__(self, transport: Transport, scorers: int, tree_seconds: dict[int, float]) -> None:
        self._transport = transport
        self._free = list(range(scorers))
        self._dispatcher = Dispatcher(scorers, tree_seconds)
        self._calls: dict[int, list[list[Piece]]] = {}  # each busy scorer's pieces, by view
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
            # A view's pieces are scored as one, which saves pickling and the kernel's set-up.
            by_view = defaultdict(list)
            for batch, rows in pieces:
                by_view[batch.view].append((batch, rows))
            work = [(view, *_joined(group)) for view, group in by_view.items()]
            scorer = self._free.pop()
            self._calls[scorer] = list(by_view.values())
            self._transport.send(scorer, pickle.dumps(work))

    def _receive(self) -> None:
        scorer, reply = self._transport.receive()
        self._free.append(scorer)
        results = pickle.loads(reply)
        for pieces, (scores, seconds) in zip(self._calls.pop(scorer), results, strict=True):
            start = 0
            for batch, rows in pieces:
                count = rows.stop - rows.start
                batch.content.scores[rows.start] = scores[start : start + count]
                start += count
                if self._dispatcher.note(batch, rows, seconds * count / len(scores)):
                    self._finished.append(batch)


def _joined(pieces: list[Piece]) -> tuple[np.ndarray, np.ndarray]:
    return (
        np.concatenate([batch.content.trees.codes[rows] for batch, rows in pieces]),
        np.concatenate([batch.content.trees.lengths[rows] for batch, rows in pieces]),
    )
