"""What a remote call costs here."""

import time
from statistics import median
from typing import Any

import ray

_BATCH_BYTES = 20_000


class _Echo:
    def length(self, batch: bytes) -> int:
        return len(batch)


def call_seconds() -> float:
    """The round trip of one batch to a worker. Back-to-back calls would flatter it."""
    echo: Any = ray.remote(_Echo).options(num_cpus=0, enable_task_events=False).remote()
    timings = []
    for _ in range(25):
        time.sleep(0.005)
        started = time.perf_counter()
        ray.get(echo.length.remote(bytes(_BATCH_BYTES)))
        timings.append(time.perf_counter() - started)
    ray.kill(echo)
    return median(timings)
