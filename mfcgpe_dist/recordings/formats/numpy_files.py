"""npy and npz files. Pickles are never loaded."""

import math
import zipfile
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings import limits
from mfcgpe_dist.recordings.channels import Channel
from mfcgpe_dist.recordings.formats.arrays import Stored, tree_channels
from mfcgpe_dist.recordings.formats.detection import PARSING_LITERALS, cut_short

_LOADED_WHOLE = 32 << 20


def channels(path: Path, encoding: str) -> list[Channel]:
    with path.open("rb") as stream:
        if stream.read(2) != b"PK":
            stream.seek(0)
            return tree_channels(_array(stream, path.stat().st_size, partial(_take, path)))
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        limits.check_variables(len(members))
        limits.check(
            sum(m.file_size for m in members), limits.UNPACKED_BYTES, "bytes when unpacked"
        )
        tree = {}
        for member in members:
            name = member.filename.removesuffix(".npy")
            with archive.open(member) as packed:
                tree[name] = _array(packed, member.file_size, partial(_unpack, path, name))
    return tree_channels(tree)


def _array(stream: IO[bytes], size: int, take: Any) -> np.ndarray | Stored:
    version = npy.read_magic(stream)
    read_header = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
    with PARSING_LITERALS:
        shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        raise InputError("holds a pickle, which could run code. Save arrays of plain numbers.")
    if stream.tell() + math.prod(shape) * dtype.itemsize > size:
        raise cut_short()
    if size > _LOADED_WHOLE and not dtype.names:
        return Stored(shape, dtype, take)
    stream.seek(0)
    with PARSING_LITERALS:
        return npy.read_array(stream, allow_pickle=False)


def _take(path: Path, index: Any) -> np.ndarray:
    # The pages of a map count as memory until it is closed, so each block has its own.
    values = np.empty_like(_mapped(path)[index], subok=False)
    block = 1 << 20
    for at in range(0, len(values), block):
        values[at : at + block] = _mapped(path)[index][at : at + block]
    return values


def _mapped(path: Path) -> np.ndarray:
    with PARSING_LITERALS:
        return np.load(path, mmap_mode="r")


def _unpack(path: Path, name: str, index: Any) -> np.ndarray:
    with PARSING_LITERALS, np.load(path) as archive:
        return archive[name][index]
