"""Kernels' machine code on disk, valid only for the source that it was compiled from.

numba's own cache watches a kernel's file, but not the files of the kernels that it calls: after an
upgrade it would run the old release's code. It also fails on a full disk or a damaged entry.
"""

import hashlib
import os
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

_PACKAGE = os.path.dirname(__file__)
_IMPORT = re.compile(rb"\nfrom mfcgpe_dist([\w.]*) import (\([^)]*|.*)")


class KernelCache(FunctionCache):
    """numba's cache, in numba's choice of folder, but with entries of our own."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
        stamp = _source_stamp(function.__code__.co_filename)
        self._cache_file: Any = _Entries(Path(self.cache_path), name, stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first import all that it can compile, which is a third of a short command.
        return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


class _Entries:
    """A file for each signature, under a checksum that covers its source as well."""

    def __init__(self, folder: Path, name: str, stamp: bytes) -> None:
        self.folder, self.name, self.stamp = folder, name, stamp

    def load(self, key: Any) -> Any:
        try:
            content = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, body = content[:32], content[32:]
        return pickle.loads(body) if checksum == self._checksum(body) else None

    def save(self, key: Any, data: Any) -> None:
        body, draft = dumps(data), self.folder / f"{os.urandom(8).hex()}.tmp"
        try:
            draft.write_bytes(self._checksum(body) + body)
            draft.replace(self._path(key))
        finally:
            draft.unlink(missing_ok=True)

    def _path(self, key: Any) -> Path:
        # The key holds the argument types, the processor and the bytecode.
        digest = hashlib.sha256(repr(key).encode()).hexdigest()
        return self.folder / f"{self.name}-{digest[:16]}.nbc"

    def _checksum(self, body: bytes) -> bytes:
        return hashlib.sha256(self.stamp + body).digest()


@cache
def _source_stamp(file: str) -> bytes:
    """Of a module, and of all the package's modules that it can take a kernel or constant from."""
    reached, waiting = set(), [file]
    while waiting:
        if (module := waiting.pop()) not in reached:
            reached.add(module)
            waiting += _scan(module)[1]
    versions = f"{numba.__version__} {sys.version}".encode()
    return hashlib.sha256(versions + b"".join(sorted(_scan(m)[0] for m in reached))).digest()


@cache
def _scan(file: str) -> tuple[bytes, list[str]]:
    """A module's hash, and the package's modules that it imports."""
    with open(file, "rb") as stream:
        source = stream.read()
    imported = []
    for module, names in _IMPORT.findall(b"\n" + source):
        place = _PACKAGE + module.decode().replace(".", os.sep)
        members = [] if _is_module(place) else re.findall(r"\w+", names.decode())
        inside = (os.path.join(place, name) for name in members)
        imported += [f"{each}.py" for each in (place, *inside) if _is_module(each)]
    return hashlib.sha256(source).digest(), imported


@cache
def _is_module(place: str) -> bool:
    return os.path.isfile(f"{place}.py")
