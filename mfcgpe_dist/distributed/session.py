"""Getting hold of Ray: the caller's own, a cluster's, or a private one on loopback."""

import logging
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import ray
from ray._private import ray_constants, worker
from ray._private.node import Node
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]
from ray.exceptions import AuthenticationError

from mfcgpe_dist.distributed import cleanup
from mfcgpe_dist.distributed.context import exit_on_sigterm
from mfcgpe_dist.errors import ClusterError, InputError

_LONGEST_TEMPORARY_ROOT = 25  # Ray's sockets go below it, and a socket's path has 107 bytes
_CONNECT_SECONDS = 10
# A process has one Ray. Threads take turns, or one would stop it under another.
_one_owner = threading.RLock()

_PRIVATE_ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too: loopback, and no look-up of our IP
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled://",
    # Nobody reads these reports, and on a small machine they take time from the workers.
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_event_stats": "0",
    "REPORTER_UPDATE_INTERVAL_MS": "3600000",
    "RAY_worker_niceness": "0",  # at Ray's 15, any other busy program would starve the search
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


@contextmanager
def ray_session(address: str | None, cpus: int) -> Iterator[None]:
    """Ray that is already running is used and left running."""
    with _one_owner:
        if not ray.is_initialized():
            session = _joined(address or "auto") if address or inside_job() else _private(cpus)
            # Ray reports a lost worker on stdout, which may be carrying our JSON.
            with patch.object(worker, "_worker_logs_enabled", False), session:
                yield
            return
    yield


def inside_job() -> bool:
    return "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ


def total_cpus() -> int:
    return int(ray.cluster_resources().get("CPU", 0))


def free_cpus() -> int:
    return int(ray.available_resources().get("CPU", 0))


@contextmanager
def _private(cpus: int) -> Iterator[None]:
    with _swept_folder() as folder:
        environment = _PRIVATE_ENVIRONMENT | {
            "RAY_AUTH_TOKEN": secrets.token_hex(32),  # or Ray would write one into the user's home
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
        }
        AuthenticationTokenLoader.instance().reset_cache()
        try:
            # Even with no dashboard the API server asks cloud metadata addresses, and no setting
            # stops it. We need neither it nor the monitors of the autoscaler and the logs.
            with patch.multiple(
                Node, start_api_server=_skip, start_monitor=_skip, start_log_monitor=_skip
            ):
                _init("local", environment, num_cpus=cpus, _temp_dir=folder)
            yield
        finally:
            ray.shutdown(wait_for_processes=True)
            AuthenticationTokenLoader.instance().reset_cache()


@contextmanager
def _swept_folder() -> Iterator[str]:
    roots = map(os.path.realpath, (tempfile.gettempdir(), "/tmp"))
    root = next(root for root in roots if len(root) <= _LONGEST_TEMPORARY_ROOT)
    folder = tempfile.mkdtemp(prefix="mfcgpe-", dir=root)
    command = [sys.executable, "-I", "-S", cleanup.__file__, folder]
    sweeper = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
    try:
        yield folder
    finally:
        cleanup.clear_away(folder)
        sweeper.kill()  # a fork of the caller's may be holding its input open
        sweeper.communicate()


@contextmanager
def _joined(address: str) -> Iterator[None]:
    if address != "auto":
        _check_reachable(address)
    try:
        _init(address, {})
        yield
    finally:
        ray.shutdown()


def _skip(*_: object, **__: object) -> None:
    pass


def _init(address: str, environment: dict[str, str], **options: Any) -> None:
    """`ray.init`, with the caller's environment, signal handler and log level put back after."""
    log = logging.getLogger("ray")
    level = log.level
    try:
        with (
            exit_on_sigterm(),
            patch.dict(os.environ, environment),
            # Or Ray finds this machine's address by aiming a socket at a public name server.
            patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
            patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
        ):
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
    except AuthenticationError as error:
        raise ClusterError(
            f"The Ray cluster at {address} needs its token. Set RAY_AUTH_TOKEN to it, or copy the "
            "head node's ~/.ray/auth_token to this machine."
        ) from error
    except Exception as error:  # Ray raises bare Exceptions too
        if address == "local":
            raise ClusterError(f"Ray did not start ({error}). Use the local backend.") from error
        raise ClusterError(
            f"Cannot join the Ray cluster at {address} ({error}). Run this on one of its nodes, "
            "with the cluster's token and its versions of Ray and Python."
        ) from error
    finally:
        log.setLevel(level)


def _check_reachable(address: str) -> None:
    """Ray itself would try a dead address for minutes."""
    host, _, port = address.rpartition(":")
    if "://" in address or not host or not port.isdecimal() or int(port) > 65_535:
        raise InputError(
            f"{address!r} is not a Ray address. On a node of the cluster give auto, or the head's "
            "HOST:PORT (usually port 6379). From elsewhere use cluster/submit.py."
        )
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
    except OSError as error:
        raise ClusterError(
            f"No Ray cluster answers at {address} ({error.strerror or error}). "
            "Check the address, and that the head node is up."
        ) from error
