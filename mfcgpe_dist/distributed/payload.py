"""What each worker is sent once: the data, and any code of the user's."""

import hashlib
import pickle
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from mfcgpe_dist.errors import ClusterError, InputError

_SEARCH_PACKAGES = ("gp", "fitness", "search")


class Payload(NamedTuple):
    content: bytes  # as bytes, since arrays that Ray delivers are read-only: another type to numba
    code: str


def pack(content: Any) -> Payload:
    try:
        return Payload(cloudpickle.dumps(content), _code_digest())
    except Exception as error:  # a user's object may raise anything
        raise InputError(
            f"Your function cannot be pickled for the workers ({error}). Keep open files, locks "
            "and connections out of it, or use the local backend."
        ) from error


def unpack(payload: Payload) -> Any:
    if payload.code != _code_digest():
        raise ClusterError(
            "A worker has another version of mfcgpe-dist. Install the same one on every node, "
            "or use cluster/submit.py, which ships it."
        )
    try:
        return pickle.loads(payload.content)
    except ImportError as error:
        raise ClusterError(
            f"A worker cannot import what the job needs ({error}). Install it on every node."
        ) from error


@cache
def _code_digest() -> str:
    root = Path(__file__).parents[1]
    files = [file for name in _SEARCH_PACKAGES for file in sorted((root / name).glob("*.py"))]
    return hashlib.sha256("".join(file.read_text("utf-8") for file in files).encode()).hexdigest()
