"""Telling a lost worker, whose work is done again, from an error, which is raised at once."""

from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from mfcgpe_dist.errors import ClusterError

MAX_ATTEMPTS = 5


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
                "mfcgpe-dist on every node, or use cluster/submit.py, which ships it."
            ) from error
        raise WorkerLost(str(error)) from error


def give_up(loss: WorkerLost) -> ClusterError:
    return ClusterError(
        f"Workers were lost {MAX_ATTEMPTS} times on the same work. Check the nodes' memory, and "
        f"that no function of yours ends its process. Ray's last report: {loss}"
    )
