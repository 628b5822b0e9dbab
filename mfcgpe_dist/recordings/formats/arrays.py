"""The channels in a tree of named arrays, as MAT, HDF5 and NumPy files hold them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings import limits
from mfcgpe_dist.recordings.channels import HEAD, Channel
from mfcgpe_dist.recordings.rates import Rate, named_rate, rates_in_text
from mfcgpe_dist.recordings.units import canonical_unit

_FEWEST_SAMPLES = 8


@dataclass(frozen=True)
class Stored:
    """An array that stays in its file until `take` is given an index."""

    shape: tuple[int, ...]
    dtype: np.dtype
    take: Any

    def __getitem__(self, index: Any) -> np.ndarray:
        return self.take(index)


def tree_channels(tree: Any, advice: str = "Save the signal as an array.") -> list[Channel]:
    """Walk mappings and lists down to arrays. A rate or a unit holds for all that lies below it."""
    found: list[Channel] = []
    for count, (name, array, rates, unit) in enumerate(_arrays(tree, "", (), None, 0)):
        limits.check_variables(count)
        shape = array.shape
        if array.dtype.kind not in "iufM" or max(shape, default=0) < _FEWEST_SAMPLES:
            continue
        if 0 in shape or sum(size > 1 for size in shape) > 2:
            continue
        along = int(np.argmax(shape))
        columns = int(np.prod(shape)) // shape[along]
        limits.check(len(found) + columns, limits.CHANNELS, "channels", advice)
        for column in range(columns):
            take = partial(_take, array, along, column)
            title = f"{name}:{column + 1}" if name and columns > 1 else name
            channel = Channel(
                title or None,
                len(found) + 1,
                read=partial(take, None),
                peek=partial(take, HEAD),
                unit=unit,
                rates=rates,
                group=shape[along],
                length=shape[along],
                timestamps=array.dtype.kind == "M",
            )
            found.append(channel)
    if not found:
        raise InputError(f"holds no vector of real numbers. {advice}")
    return found


def seconds_since_first(stamps: np.ndarray) -> np.ndarray:
    return (stamps - stamps[0]) / np.timedelta64(1, "s")


def _take(array: Any, along: int, column: int, count: int | None) -> np.ndarray:
    index = [column if size > 1 else 0 for size in array.shape]
    values = array[(*index[:along], slice(count), *index[along + 1 :])]
    if values.dtype.kind == "c":
        raise InputError("holds complex numbers, not a time signal. Save the waveform.")
    if values.dtype.kind == "M":
        return seconds_since_first(values)
    # A copy lets go of the rest of the array.
    return values.copy() if count else values


def _arrays(
    node: Any, name: str, rates: Sequence[Rate], unit: str | None, depth: int
) -> Iterator[tuple[str, Any, Sequence[Rate], str | None]]:
    limits.check_nesting(depth)
    node = _opened(node)
    if isinstance(node, Mapping):
        facts = {str(key): _single(value) for key, value in node.items()}
        words = {key.lower(): value for key, value in facts.items() if isinstance(value, str)}
        rates = stated_rates(facts) or _rates_in_headers(node) or rates
        unit = canonical_unit(words.get("unit") or words.get("units")) or unit
        name = _joined(name, words.get("name", ""))
        for key, value in node.items():
            yield from _arrays(value, _joined(name, key), rates, unit, depth + 1)
    elif isinstance(node, list):
        for number, value in enumerate(node, 1):
            own = f"{name}({number})" if len(node) > 1 else name
            yield from _arrays(value, own, rates, unit, depth + (len(node) > 1))
    elif isinstance(node, np.ndarray | Stored):
        yield name, node, rates, unit


def _opened(node: Any) -> Any:
    """A struct as a mapping, and an array of cells or structs as a list."""
    if not isinstance(node, np.ndarray | np.void):
        return node
    if isinstance(node, np.ndarray) and node.dtype.hasobject:
        limits.check_variables(node.size)
        return list(node.ravel("F"))
    return {field: node[field] for field in node.dtype.names} if node.dtype.names else node


def _single(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic) and value.size == 1:
        value = value.item()
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def stated_rates(facts: Mapping[str, Any]) -> list[Rate]:
    """The rates among named values."""
    numbers = (named_rate(k, v) for k, v in facts.items() if isinstance(v, int | float))
    texts = (f"{key}: {value}" for key, value in facts.items() if isinstance(value, str))
    return [rate for rate in numbers if rate] + rates_in_text(texts)


def _rates_in_headers(node: Mapping[str, Any]) -> list[Rate]:
    """The rates in a struct of settings that lies beside the signals."""
    rates = []
    for key, value in node.items():
        if re.fullmatch(r"head(er)?|info|meta(data)?|param(eter)?s?|settings|config", key.lower()):
            inner = _opened(value)
            inner = _opened(inner[0]) if isinstance(inner, list) and len(inner) == 1 else inner
            if isinstance(inner, Mapping):
                rates += stated_rates({name: _single(fact) for name, fact in inner.items()})
    return rates


def _joined(name: str, part: str) -> str:
    return f"{name}.{part}" if name and part else name or part
