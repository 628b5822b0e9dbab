"""Which trees a free scorer gets next. The pool and the scaling projection share these rules."""

import math
from dataclasses import dataclass
from typing import Any

POOL_BATCH_SECONDS = 0.004  # less work than this does not pay for a remote call
_HOST_CALL_SECONDS = 0.001


@dataclass(eq=False)
class Batch:
    content: Any
    view: int
    size: int
    later: int  # how many more batches its island needs in this stride
    sent: int = 0
    scored: int = 0
    seconds: float = 0.0


class Dispatcher:
    """A call costs milliseconds, so a batch goes whole unless that would leave scorers idle."""

    def __init__(self, scorers: int, tree_seconds: dict[int, float]) -> None:
        self._scorers = scorers
        self._tree_seconds = tree_seconds  # by view; kept up to date here
        self._open: list[Batch] = []

    def add(self, batch: Batch) -> None:
        self._tree_seconds.setdefault(batch.view, POOL_BATCH_SECONDS)
        self._open.append(batch)

    def next_piece(self) -> tuple[Batch, slice] | None:
        waiting = [batch for batch in self._open if batch.sent < batch.size]
        if not waiting:
            return None
        # The island with the most still to do goes first, so that all end the stride together.
        batch = max(waiting, key=self._seconds_ahead)
        unsent = batch.size - batch.sent
        pieces = round(unsent * self._tree_seconds[batch.view] / self._longest_piece())
        rows = slice(batch.sent, batch.sent - (-unsent // max(1, pieces)))
        batch.sent = rows.stop
        return batch, rows

    def note(self, batch: Batch, rows: slice, seconds: float) -> bool:
        """Take in a scored piece. True if it completes its batch."""
        count = rows.stop - rows.start
        batch.scored += count
        batch.seconds += seconds
        self._tree_seconds[batch.view] = batch.seconds / batch.scored
        if batch.scored == batch.size:
            self._open.remove(batch)
        return batch.scored == batch.size

    def _seconds_ahead(self, batch: Batch) -> float:
        return (batch.size * (1 + batch.later) - batch.sent) * self._tree_seconds[batch.view]

    def _longest_piece(self) -> float:
        at_hand = sum(batch.size * self._tree_seconds[batch.view] for batch in self._open)
        ahead = sum(map(self._seconds_ahead, self._open))
        # n pieces cost the host n calls, and a scorer at_hand / n. This minimises the sum.
        shortest = max(math.sqrt(at_hand * _HOST_CALL_SECONDS), POOL_BATCH_SECONDS)
        return max(min(at_hand, ahead) / self._scorers, shortest)
