"""MAT files up to version 7, through scipy."""

import struct
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from scipy.io import loadmat, whosmat

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings import limits
from mfcgpe_dist.recordings.channels import Channel
from mfcgpe_dist.recordings.formats.arrays import Stored, tree_channels
from mfcgpe_dist.recordings.formats.detection import cut_short

_MATRIX, _COMPRESSED = 14, 15
_DATA_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_BLOCK = 1 << 16
# In a larger file, each long variable is loaded only when it is needed.
_LOADED_WHOLE = 256 << 20
ADVICE = "Save the signal as a plain array: tables, timetables and other objects cannot be read."


def channels(path: Path, encoding: str) -> list[Channel]:
    stored, names = {}, None
    if _unpacked_size(path) > _LOADED_WHOLE:
        listed = whosmat(path, appendmat=False)
        for name, shape, kind in listed:
            if kind.startswith(("double", "single", "int", "uint")) and max(shape) > _BLOCK:
                stored[name] = Stored(shape, np.dtype(kind), partial(_take, path, name))
        names = [name for name, *_ in listed if name not in stored]
    loaded = loadmat(path, appendmat=False, variable_names=names) | stored
    order = [name for name, *_ in listed] if stored else list(loaded)
    return tree_channels({n: loaded[n] for n in order if not n.startswith("__")}, ADVICE)


def _take(path: Path, name: str, index: Any) -> np.ndarray:
    return loadmat(path, appendmat=False, variable_names=[name])[name][index]


def _unpacked_size(path: Path) -> int:
    """Walk the file's tags first: scipy follows them, in C, however large, deep or wrong."""
    size, unpacked = path.stat().st_size, 0
    with path.open("rb") as stream:
        header = stream.read(128)
        if b"\0" in header[:4]:  # Version 4 has neither compression nor nesting.
            return size
        if len(header) < 128:
            raise cut_short()
        tag = struct.Struct("<II" if header.endswith(b"IM") else ">II")
        while (at := stream.tell()) < size:
            kind, length = tag.unpack(stream.read(8).ljust(8, b"\xff"))
            if at + 8 + length > size:
                raise cut_short()
            stream.seek(at + 8 if kind == _COMPRESSED else at)
            variable = _Bytes(_inflated(stream) if kind == _COMPRESSED else _plain(stream))
            unpacked += (inner := tag.unpack(variable.read(8))[1])
            limits.check(unpacked, limits.UNPACKED_BYTES, "bytes when unpacked")
            _check_tags(variable, tag, inner + 8)
            stream.seek(at + 8 + length)
    return unpacked


def _check_tags(variable: "_Bytes", tag: struct.Struct, end: int) -> None:
    ends, count = [end], 0
    while variable.at < end:
        kind, length = tag.unpack(variable.read(8))
        count += 1
        ends = [later for later in ends if later >= variable.at]
        if kind == _MATRIX:
            ends.append(variable.at + length)
            limits.check_nesting(len(ends) - 1)
            limits.check_variables(count // 5)
        elif kind & 0xFFFF not in _DATA_TYPES or not kind >> 16 and variable.at + length > end:
            raise InputError("is a damaged MAT file. Copy or export it again.")
        elif not kind >> 16:  # A small element has its length and its data in the tag.
            if variable.at + length + 8 > end:
                return
            variable.skip(length + -length % 8)


def _plain(stream: BinaryIO) -> Iterator[bytes]:
    return iter(partial(stream.read, _BLOCK), b"")


def _inflated(stream: BinaryIO) -> Iterator[bytes]:
    inflater = zlib.decompressobj()
    while not inflater.eof and (data := inflater.unconsumed_tail or stream.read(_BLOCK)):
        yield inflater.decompress(data, _BLOCK)
    yield inflater.flush()


class _Bytes:
    """Reading and skipping forward through a stream of chunks."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.chunks, self.held, self.offset, self.at = chunks, b"", 0, 0

    def skip(self, count: int) -> None:
        self.offset, self.at = self.offset + count, self.at + count

    def read(self, count: int) -> bytes:
        while self.offset + count > len(self.held):
            if (chunk := next(self.chunks, None)) is None:
                raise cut_short()
            used = min(self.offset, len(self.held))
            self.held, self.offset = self.held[used:] + chunk, self.offset - used
        self.skip(count)
        return self.held[self.offset - count : self.offset]
