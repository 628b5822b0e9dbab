"""Which islands a host gets, and which trees a scorer. The scaling projection replays both."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mfcgpe_dist.compiled import Floats
from mfcgpe_dist.distributed.costs import CALL_SECONDS, FULL_CALL_SECONDS, shortest_call

_WORTH_A_MOVE = 1.03  # an island that changes host leaves its cached scores behind

Shares = list[list[int]]


def share_out(
    costs: Floats, islands: Sequence[int], strengths: Sequence[int], before: Shares
) -> Shares:
    """Give the costliest island left to the host with the least to do for its strength."""
    shares: Shares = [[] for _ in strengths]
    loads = [(0.0, host) for host in range(len(strengths))]
    for island in sorted(islands, key=lambda island: -costs[island]):
        load, host = loads[0]
        shares[host].append(island)
        heapq.heapreplace(loads, (load + costs[island] / strengths[host], host))
    comparable = len(before) == len(shares) and sum(map(len, before)) == len(islands) == len(costs)
    if comparable:
        longest = np.max([costs[share].sum() for share in before] / np.array(strengths))
        if longest <= _WORTH_A_MOVE * max(loads)[0]:
            return before
    return shares


@dataclass(eq=False)
class Batch:
    """The trees of one island's generation that await their scores."""

    content: Any
    view: int
    size: int
    later: int  # how many more batches its island needs in this epoch
    sent: int = 0
    scored: int = 0
    seconds: float = 0.0


Piece = tuple[Batch, slice]


class Dispatcher:
    """Fills calls: short batches travel together, and a long one is cut to feed idle scorers."""

    def __init__(self, scorers: int, tree_seconds: dict[int, float]) -> None:
        self._scorers = scorers
        self._tree_seconds = tree_seconds  # by view; kept up to date here
        self._open: list[Batch] = []

    def add(self, batch: Batch) -> None:
        self._tree_seconds.setdefault(batch.view, CALL_SECONDS)
        self._open.append(batch)

    def next_call(self, more_coming: bool = False) -> list[Piece]:
        """What a free scorer gets. With `more_coming`, only a call that is full already."""
        waiting = [batch for batch in self._open if batch.sent < batch.size]
        if not waiting or (more_coming and sum(map(self._unsent, waiting)) < FULL_CALL_SECONDS):
            return []
        # The islands that are furthest behind go first, so that all end the epoch together.
        waiting.sort(key=self._urgency, reverse=True)
        at_hand = sum(batch.size * self._tree_seconds[batch.view] for batch in self._open)
        ahead = sum(self._unsent(batch, batch.later) for batch in self._open)
        share = max(min(at_hand, ahead) / self._scorers, shortest_call(at_hand))
        if (pieces := round(self._unsent(waiting[0]) / share)) > 1:
            return [_cut(waiting[0], pieces)]
        call: list[Piece] = []
        room = min(share, FULL_CALL_SECONDS)
        for batch in waiting:
            seconds = self._unsent(batch)
            if not call or seconds < 2 * room:
                call.append(_cut(batch, 1))
                room -= seconds
        return call

    def note(self, batch: Batch, rows: slice, seconds: float) -> bool:
        """Take in a scored piece. True if it completes its batch."""
        batch.scored += rows.stop - rows.start
        batch.seconds += seconds
        self._tree_seconds[batch.view] = batch.seconds / batch.scored
        if batch.scored == batch.size:
            self._open.remove(batch)
        return batch.scored == batch.size

    def _urgency(self, batch: Batch) -> tuple[int, float]:
        return batch.later, self._tree_seconds[batch.view]  # which keeps a view's islands together

    def _unsent(self, batch: Batch, later: int = 0) -> float:
        """The seconds of what is unsent of this batch, and of so many like it."""
        return (batch.size * (1 + later) - batch.sent) * self._tree_seconds[batch.view]


def _cut(batch: Batch, pieces: int) -> Piece:
    rows = slice(batch.sent, batch.sent - (batch.sent - batch.size) // pieces)
    batch.sent = rows.stop
    return batch, rows
