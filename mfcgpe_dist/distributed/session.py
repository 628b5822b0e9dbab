"""Getting hold of Ray: the caller's own, a cluster's, or a private one. Import Ray through here."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median
from typing import Any
from unittest.mock import patch

from mfcgpe_dist.distributed.context import exit_on_sigterm, inside_job
from mfcgpe_dist.errors import ClusterError, InputError

# Ray reads these as it is imported.
_IMPORT_ENVIRONMENT = {
    # On Linux too. Or Ray finds this machine's address by aiming a socket at a public name server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or under `uv run` it builds a new environment
}
with patch.dict(os.environ, _IMPORT_ENVIRONMENT):
    import ray

    from mfcgpe_dist.distributed.faults import refusal
    from mfcgpe_dist.distributed.private_ray import private_ray

_QUIET = {"RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0"}  # or some versions print a tip about GPUs
_CONNECT_SECONDS = 10
_PROBE_BYTES = 20_000
# A process has one Ray. Threads take turns, or one would stop it under another.
_one_owner = threading.RLock()


@contextmanager
def ray_session(address: str | None, cpus: int) -> Iterator[None]:
    """Ray that is already running is used and left running."""
    with _one_owner:
        if not ray.is_initialized():
            joining = address or inside_job()
            with _joined(address or "auto") if joining else private_ray(cpus, _init):
                yield
            return
    yield


def total_cpus() -> int:
    return int(ray.cluster_resources().get("CPU", 0))


def free_cpus() -> int:
    return int(ray.available_resources().get("CPU", 0))


def call_seconds() -> float:
    """The round trip of one batch to a worker. Back-to-back calls would flatter it."""
    echo: Any = ray.remote(_Echo).options(num_cpus=0, enable_task_events=False).remote()
    timings = []
    for _ in range(25):
        time.sleep(0.005)
        started = time.perf_counter()
        ray.get(echo.length.remote(bytes(_PROBE_BYTES)))
        timings.append(time.perf_counter() - started)
    ray.kill(echo)
    return median(timings)


class _Echo:
    def length(self, batch: bytes) -> int:
        return len(batch)


@contextmanager
def _joined(address: str) -> Iterator[None]:
    if address != "auto":
        _check_reachable(address)
    try:
        try:
            _init(address)
        except Exception as error:  # Ray raises bare Exceptions too
            raise _cannot_join(address, error) from error
        yield
    finally:
        ray.shutdown()


def _init(address: str, **options: Any) -> None:
    """`ray.init`, with the caller's environment, signal handler and log level put back after."""
    log = logging.getLogger("ray")
    level = log.level
    try:
        with exit_on_sigterm(), patch.dict(os.environ, _QUIET):
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
    finally:
        log.setLevel(level)


def _cannot_join(address: str, error: Exception) -> ClusterError:
    if type(error).__name__ == "AuthenticationError":  # by name: Ray had none before 2.52
        return ClusterError(
            f"The Ray cluster at {address} needs its token. Set RAY_AUTH_MODE=token, and "
            "RAY_AUTH_TOKEN to what the head node has in ~/.ray/auth_token. For a cluster "
            "without one, set RAY_AUTH_MODE=disabled."
        )
    return ClusterError(
        f"Cannot join the Ray cluster at {address} ({error}). Run this on one of its nodes, "
        "with the cluster's token and its versions of Ray and Python."
    )


def _check_reachable(address: str) -> None:
    """Ray itself would try a dead address for minutes."""
    host, _, port = address.rpartition(":")
    if "://" in address or not host or not port.isdecimal() or int(port) > 65_535:
        raise InputError(
            f"{address!r} is not a Ray address. On a node of the cluster give auto, or the head's "
            "HOST:PORT (usually port 6379). From elsewhere use `mfcgpe submit`."
        )
    if cause := refusal(address, _CONNECT_SECONDS):
        raise ClusterError(
            f"No Ray cluster answers at {address} ({cause}). "
            "Check the address, and that the head node is up."
        )
