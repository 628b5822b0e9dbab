"""The channels in a tree of named arrays, as MAT, HDF5 and NumPy files hold them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings import limits
from mfcgpe_dist.recordings.channels import HEAD, Channel
from mfcgpe_dist.recordings.rates import Rate, named_rate, rates_in_text
from mfcgpe_dist.recordings.shapes import BLOCK, FEWEST_IN_ROW, joined_rows, time_runs_across
from mfcgpe_dist.recordings.units import canonical_unit

FEWEST_SAMPLES = 8
_HEADER = re.compile(
    r"(file_?)?(head(er)?|info)|meta(data)?|param(eter)?s?|settings|config|x_?(values|axis)"
)
_UNIT = re.compile(r"(amplitude|y|value|data|engineering)?_?units?|label")


@dataclass(frozen=True)
class Stored:
    """An array that stays in its file until `take` is given an index."""

    shape: tuple[int, ...]
    dtype: np.dtype
    take: Any

    def __getitem__(self, index: Any) -> np.ndarray:
        return self.take(index)


class Table(NamedTuple):
    """A part of a tree that is already divided into channels, or known to be windows in rows."""

    channels: list[Channel]
    windows: np.ndarray | None = None


class _Context(NamedTuple):
    """What holds for all that lies below a node."""

    rates: Sequence[Rate] = ()
    unit: str | None = None
    facts: Mapping[str, Any] = {}


def tree_channels(tree: Any, advice: str = "Save the signal as an array.") -> list[Channel]:
    """Walk mappings and lists down to arrays."""
    found: list[Channel] = []
    for count, (name, array, context) in enumerate(_arrays(tree, "", _Context(), 0)):
        limits.check_variables(count)
        if isinstance(array, Table):
            found += _table_channels(name, array, context, len(found))
        elif array.dtype.kind in "iufM" and max(array.shape, default=0) >= FEWEST_SAMPLES:
            found += _array_channels(name, array, context, len(found))
        limits.check(len(found), limits.CHANNELS, "channels", advice)
    if not found:
        raise InputError(f"holds no vector of real numbers. {advice}")
    return found


def _table_channels(name: str, table: Table, context: _Context, before: int) -> list[Channel]:
    if (windows := table.windows) is not None:
        return [
            joined_rows(name, before + 1, windows.shape[1], lambda: windows, **context._asdict())
        ]
    return [
        replace(
            channel,
            number=before + channel.number,
            unit=channel.unit or (None if channel.is_time else context.unit),
            rates=channel.rates or context.rates,
            facts={**context.facts, **channel.facts},
        )
        for channel in table.channels
    ]


def _array_channels(name: str, array: Any, context: _Context, before: int) -> list[Channel]:
    shape = array.shape
    if 0 in shape or sum(size > 1 for size in shape) > 2:
        return []
    along = int(np.argmax(shape))
    columns = int(np.prod(shape)) // shape[along]
    joined = []
    if columns >= FEWEST_IN_ROW:
        across = time_runs_across(_matrix(array, along, BLOCK), columns)
        windows = (lambda: _matrix(array, along)) if across else (lambda: _matrix(array, along).T)
        width = columns if across else shape[along]
        joined = [joined_rows(name, 0, width, windows, **context._asdict())]
        if across or columns > limits.CHANNELS - before - 1:
            return joined
    found = []
    for column in range(columns):
        take = partial(_take, array, along, column)
        title = f"{name}:{column + 1}" if name and columns > 1 else name
        channel = Channel(
            title or None,
            before + column + 1,
            read=partial(take, None),
            peek=partial(take, HEAD),
            group=shape[along],
            length=shape[along],
            timestamps=array.dtype.kind == "M",
            **context._asdict(),
        )
        found.append(channel)
    return found + joined


def _matrix(array: Any, along: int, count: int | None = None) -> np.ndarray:
    """With its longer side down the rows."""
    matrix = array[tuple(slice(count) if size > 1 else 0 for size in array.shape)]
    return matrix.T if any(size > 1 for size in array.shape[:along]) else matrix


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
    node: Any, name: str, context: _Context, depth: int
) -> Iterator[tuple[str, Any, _Context]]:
    limits.check_nesting(depth)
    node = _opened(node)
    if isinstance(node, Mapping):
        own, beside = _singles(node), _in_headers(node)
        words = {key.lower(): value for key, value in own.items() if isinstance(value, str)}
        name = _joined(name, words.get("name") or words.get("axis", ""))
        context = _Context(
            stated_rates(own) or stated_rates(beside) or context.rates,
            _unit_in(own) or _unit_in(_singles(node.get("quantity"))) or context.unit,
            {**context.facts, **beside, **own},
        )
        for key, value in node.items():
            # Channel_1_Header describes Channel_1_Data.
            header = _singles(node.get(f"{key[:-4]}Header") if key.endswith("Data") else None)
            inner = context._replace(unit=_unit_in(header) or context.unit)
            title = _joined(_joined(name, key), str(header.get("SignalName", "")))
            yield from _arrays(value, title, inner, depth + 1)
    elif isinstance(node, list):
        for number, value in enumerate(node, 1):
            own_name = f"{name}({number})" if len(node) > 1 else name
            yield from _arrays(value, own_name, context, depth + (len(node) > 1))
    elif isinstance(node, np.ndarray | Stored | Table):
        yield name, node, context


def _singles(node: Any) -> dict[str, Any]:
    """A struct's single numbers and texts."""
    node = _opened(node)
    node = _opened(node[0]) if isinstance(node, list) and len(node) == 1 else node
    values = {str(k): _single(v) for k, v in node.items()} if isinstance(node, Mapping) else {}
    return {key: value for key, value in values.items() if isinstance(value, int | float | str)}


def _unit_in(facts: Mapping[str, Any]) -> str | None:
    named = (value for key, value in facts.items() if _UNIT.fullmatch(key.lower()))
    return next(filter(None, (canonical_unit(str(value)) for value in named)), None)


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
    numbers = (
        named_rate(re.sub(r"(?<=[a-z])(?=(Hz|Ms|Us)$)", "_", key.rsplit(".", 1)[-1]), value)
        for key, value in facts.items()
        if isinstance(value, int | float)
    )
    texts = (f"{key}: {value}" for key, value in facts.items() if isinstance(value, str))
    return [rate for rate in numbers if rate] + rates_in_text(texts)


def _in_headers(node: Mapping[str, Any]) -> dict[str, Any]:
    """The values in a struct of settings, or of the time axis, that lies beside the signals."""
    headers = (value for key, value in node.items() if _HEADER.fullmatch(key.lower()))
    return {name: fact for header in headers for name, fact in _singles(header).items()}


def _joined(name: str, part: str) -> str:
    return f"{name}.{part}" if name and part else name or part
