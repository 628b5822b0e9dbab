"""Telling apart a lost worker, whose work is done again; an error; and the loss of Ray itself."""

import socket
from collections.abc import Iterable, Iterator
from time import monotonic
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from mfcgpe_dist.errors import ClusterError, RayLostError

MAX_ATTEMPTS = 5
_CHECK_SECONDS = 1.0
_SILENCE_SECONDS = 40  # Ray gives up on its head after 60


class WorkerLost(Exception):
    """An actor died, or its node did, or the network to it."""


def fetch(reference: ray.ObjectRef) -> Any:
    """A call's result. What the call raised is raised as itself, with its own message."""
    try:
        return ray.get(reference)
    except RayTaskError as error:
        if isinstance(error.cause, RayError) and type(error.cause) is not RayError:
            raise WorkerLost(str(error.cause)) from error  # it could not fetch its arguments
        raise error.cause from error
    except RayError as error:
        if getattr(error, "actor_init_failed", False):
            raise ClusterError(
                f"A worker cannot start ({str(error).strip().splitlines()[-1]}). Install "
                "this version of mfcgpe-dist on every node, or use `mfcgpe submit`, which ships it."
            ) from error
        raise WorkerLost(str(error)) from error


def give_up(loss: WorkerLost) -> ClusterError:
    return ClusterError(
        f"Workers were lost {MAX_ATTEMPTS} times on the same work. Check the nodes' memory, and "
        f"that no function of yours ends its process. Ray's last report: {loss}"
    )


class HealthCheck:
    """Notices a dead head or raylet before Ray does, which would end this process on the spot."""

    def __init__(self) -> None:
        runtime = ray.get_runtime_context()
        [own] = (node for node in ray.nodes() if node["NodeID"] == runtime.get_node_id())
        services = {
            "head": runtime.gcs_address,
            "raylet on this node": f"{own['NodeManagerAddress']}:{own['NodeManagerPort']}",
        }
        # A caller who came through Ray Client may never have had a route to them.
        self._services = {name: at for name, at in services.items() if not refusal(at, 2)}
        self._due = 0.0

    def check(self) -> None:
        self._due = monotonic() + _CHECK_SECONDS
        for name, address in self._services.items():
            if cause := refusal(address, _SILENCE_SECONDS):
                raise RayLostError(
                    f"Ray's {name} is gone ({address}: {cause}). It was stopped, or its machine "
                    "failed or ran out of memory."
                )

    def wait(
        self, calls: Iterable[ray.ObjectRef], count: int = 1, seconds: float = _CHECK_SECONDS
    ) -> list[ray.ObjectRef]:
        """The calls that have ended, once `count` have or a moment has passed."""
        if monotonic() >= self._due:
            self.check()
        return ray.wait(list(calls), num_returns=count, timeout=seconds)[0]

    def as_completed(self, calls: Iterable[ray.ObjectRef]) -> Iterator[ray.ObjectRef]:
        running = set(calls)
        while running:
            for call in self.wait(running):
                running.remove(call)
                yield call


def refusal(address: str, seconds: float) -> str | None:
    """Why nothing answers at HOST:PORT, if nothing does."""
    host, _, port = address.rpartition(":")
    try:
        socket.create_connection((host.strip("[]"), int(port)), seconds).close()
    except OSError as error:
        return str(error.strerror or error)
    return None
