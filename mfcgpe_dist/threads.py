"""Work on several cores, with only a few items in hand at a time."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_THREADS = 8
_BYTES_AT_ONCE = 128 << 20  # a larger item is worked on alone, so memory follows the largest


def in_threads(
    function: Callable[[Item], Result], items: Iterable[tuple[Item, int]]
) -> Iterator[Result]:
    """`function` of each item, in order. Each item comes with its size in bytes."""
    # Not joblib's count: importing joblib would slow every `predict`.
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    threads = min(_MAX_THREADS, cores or 1)
    running: deque[tuple[Future[Result], int]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for item, size in items:
            while running and (
                len(running) >= 2 * threads or size + sum(s for _, s in running) > _BYTES_AT_ONCE
            ):
                yield running.popleft()[0].result()
            running.append((pool.submit(function, item), size))
        for future, _ in running:
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)
