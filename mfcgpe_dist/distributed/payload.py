"""What each worker is sent once, and the version of the code that it must have to open it."""

import hashlib
import pickle
from functools import cache
from pathlib import Path
from typing import Any

import cloudpickle

from mfcgpe_dist.errors import ClusterError, InputError

PACKAGE = Path(__file__).parents[1]


def pack(content: Any) -> bytes:
    """As bytes, since arrays that Ray delivers are read-only: another type to numba."""
    try:
        return cloudpickle.dumps(content)
    except Exception as error:  # a user's object may raise anything
        raise InputError(
            f"Your function cannot be pickled for the workers ({error}). Keep open files, locks "
            "and connections out of it, or use the local backend."
        ) from error


def unpack(payload: bytes) -> Any:
    try:
        return pickle.loads(payload)
    except ImportError as error:
        raise ClusterError(
            f"A worker cannot import what the job needs ({error}). Install it on every node."
        ) from error


def package_files() -> list[Path]:
    """Relative to the package, without what Python, numba or an editor leaves there."""
    files = (path.relative_to(PACKAGE) for path in PACKAGE.rglob("*") if path.is_file())
    kept = (f for f in files if not any(p.startswith((".", "__pycache__")) for p in f.parts))
    return sorted(kept, key=Path.as_posix)


@cache
def code_version() -> str:
    """A hash of all the package's code and built-in data, since workers run whole fits."""
    digest = hashlib.sha256()
    for file in package_files():
        if file.suffix in (".py", ".json"):
            digest.update(file.as_posix().encode())
            digest.update((PACKAGE / file).read_text("utf-8").encode())  # whatever its line ends
    return digest.hexdigest()
