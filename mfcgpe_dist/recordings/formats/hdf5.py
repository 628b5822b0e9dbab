"""MAT v7.3 and other HDF5 files, through h5py. Only the chosen channel is loaded."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from mfcgpe_dist.recordings import limits
from mfcgpe_dist.recordings.channels import Channel
from mfcgpe_dist.recordings.formats.arrays import Stored, tree_channels
from mfcgpe_dist.recordings.formats.matlab import ADVICE

_SMALL = 256
_READABLE_CLASSES = ("double", "single", "int", "uint", "char", "cell", "struct")


def channels(path: Path, encoding: str) -> list[Channel]:
    # The file closes when the last of its channels is let go.
    return tree_channels(_tree(h5py.File(path, "r", locking=False), 0, count()), ADVICE)


def _tree(node: Any, depth: int, visits: Iterator[int]) -> Any:
    limits.check_nesting(depth)
    limits.check_variables(next(visits))
    facts = dict(node.attrs)
    matlab_class = np.asarray(facts.get("MATLAB_class", "double")).astype(str).item()
    if not matlab_class.startswith(_READABLE_CLASSES) or {"MATLAB_empty", "MATLAB_sparse"} & set(
        facts
    ):
        return None
    facts = {key: value for key, value in facts.items() if np.size(value) == 1}
    if isinstance(node, h5py.Group):
        # A link may lead to another file, and MATLAB keeps the contents of cells under "#refs#".
        own = (key for key in node if isinstance(node.get(key, getlink=True), h5py.HardLink))
        return facts | {k: _tree(node[k], depth + 1, visits) for k in own if k[0] != "#"}
    if not isinstance(node, h5py.Dataset) or not node.size or node.external or node.is_virtual:
        return None
    limits.check(node.nbytes, limits.UNPACKED_BYTES, "bytes when unpacked")
    if h5py.check_ref_dtype(node.dtype):
        limits.check_variables(node.size)
        return [_tree(node.file[ref], depth + 1, visits) for ref in np.ravel(node[()]) if ref]
    if matlab_class == "char":
        return "".join(map(chr, node[()].ravel())) if node.size <= _SMALL else None
    if node.size == 1:
        return node[()]
    return facts | {"": Stored(node.shape, node.dtype, node.__getitem__)}
