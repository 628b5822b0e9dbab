"""JSON and JSON Lines: arrays of samples, or an object for each sample or each packet."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings import limits
from mfcgpe_dist.recordings.channels import Channel
from mfcgpe_dist.recordings.formats.arrays import FEWEST_SAMPLES, Table, tree_channels
from mfcgpe_dist.recordings.formats.delimited import text_channels
from mfcgpe_dist.recordings.shapes import FEWEST_IN_ROW
from mfcgpe_dist.recordings.text.decoding import in_pieces, pieces
from mfcgpe_dist.recordings.text.records import unpacked

_BETWEEN = re.compile(r"[\s,]*")


def channels(path: Path, encoding: str) -> list[Channel]:
    limits.check(path.stat().st_size, limits.JSON_BYTES, "bytes of JSON", "Save it as CSV.")
    try:
        documents = list(_documents("".join(pieces(path, encoding))))
    except json.JSONDecodeError as error:
        raise InputError(
            f"is broken or cut short at line {error.lineno}, character {error.colno} "
            f"({error.msg}). Repair it, or export it again."
        ) from error
    tree = _tree(documents if len(documents) > 1 else documents[0], 0)
    return tree_channels(tree, "Send the samples as an array of numbers.")


def _documents(text: str) -> Iterator[Any]:
    decoder, at = json.JSONDecoder(), 0
    while (at := _BETWEEN.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        document, at = decoder.raw_decode(text, at)
        yield document


def _tree(node: Any, depth: int) -> Any:
    limits.check_nesting(depth)
    if isinstance(node, dict):
        node = {key: _as_list(_with_names(value, node)) for key, value in node.items()}
        return {key: _tree(value, depth + 1) for key, value in _with_stamps(node).items()}
    if isinstance(node, str) and (samples := unpacked(node)) is not None:
        return samples
    if not isinstance(node, list) or not node:
        return node
    if all(isinstance(item, dict) for item in node):
        records = [dict(_flat(item, "", depth)) for item in node]
        if len(node) >= FEWEST_SAMPLES and not any(map(_is_array, records[0].values())):
            return _table(records)
        if packets := _packets(records):
            return packets
    elif (numbers := _numbers(node)) is not None:
        return numbers
    elif len(node) >= FEWEST_SAMPLES and all(_is_row(item) for item in node):
        return _table([dict(enumerate(row, 1)) for row in node], header=False)
    return [_tree(item, depth + 1) for item in node]


def _is_array(value: Any) -> bool:
    return isinstance(value, list) and len(value) > 0


def _is_row(value: Any) -> bool:
    return _is_array(value) and not any(isinstance(cell, list | dict) for cell in value)


def _numbers(node: list) -> np.ndarray | None:
    """With NaN for null. Some gateways put each number in quotes."""
    try:
        return np.array(node, np.float64)
    except (ValueError, TypeError, OverflowError):
        return None


def _flat(record: dict, prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    limits.check_nesting(depth)
    for key, value in record.items():
        if _is_row(value) and len(value) <= 4:  # the axes of one sample
            value = dict(zip("1234", value, strict=False))
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.", depth + 1)
        else:
            yield prefix + key, value


def _with_names(value: Any, siblings: dict) -> Any:
    """Rows of values, under the names that a list such as "sensors" or "columns" gives them."""
    if not (_is_array(value) and len(value) >= FEWEST_SAMPLES and _is_row(value[0])):
        return value
    for other in siblings.values():
        if _is_array(other) and len(other) == len(value[0]) and all(map(_title, other)):
            titles = list(map(_title, other))
            rows = (row if isinstance(row, list) else [] for row in value)
            return [dict(zip(titles, row, strict=False)) for row in rows]
    return value


def _as_list(value: Any) -> Any:
    """pandas saves a column as an object, under its rows' numbers."""
    numbered = isinstance(value, dict) and len(value) >= FEWEST_SAMPLES
    return list(value.values()) if numbered and all(map(str.isdecimal, value)) else value


def _with_stamps(node: dict) -> dict:
    """Arrays that lie beside one of timestamps or names are the columns of a table."""
    rows = {key: value for key, value in node.items() if _is_row(value)}
    worded = (value for value in rows.values() if isinstance(value[0], str))
    count = max((len(value) for value in worded if _numbers(value) is None), default=0)
    columns = {key: value for key, value in rows.items() if len(value) == count}
    if count < FEWEST_IN_ROW:
        return node
    records = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return {key: value for key, value in node.items() if key not in columns} | {"": records}


def _title(entry: Any) -> str | None:
    if isinstance(entry, dict) and isinstance(name := entry.get("name"), str):
        unit = entry.get("units") or entry.get("unit")
        return f"{name} ({unit})" if unit else name
    return entry if isinstance(entry, str) else None


def _table(records: list[dict], header: bool = True) -> Table:
    """As text, whose reader knows timestamps, missing values and columns of names."""
    keys = list(dict.fromkeys(key for record in records for key in record))
    limits.check(len(keys), limits.CHANNELS, "keys in its objects")
    rows = [keys] * header + [[record.get(key) for key in keys] for record in records]
    text = "".join("\t".join(map(_cell, row)) + "\n" for row in rows)
    found = text_channels(lambda: in_pieces(text), text[-20_000:].split("\n")[1::8], "row")
    for channel in found:
        channel.remarks.clear()
    return Table(found)


def _cell(value: Any) -> str:
    return "null" if value is None else " ".join(str(value).replace('"', "").split())


def _packets(records: list[dict]) -> dict | None:
    """Objects that each carry a stretch of the same signals, and no name to tell them apart."""
    arrays = [key for key, value in records[0].items() if _is_array(value)]
    words = (key for key, value in records[0].items() if isinstance(value, str))
    varying = [key for key in words if any(each.get(key) != records[0][key] for each in records)]
    if len(records) < 2 or not arrays or any(":" not in records[0][key] for key in varying):
        return None
    packets = {key: value for key, value in records[0].items() if key not in arrays}
    for key in arrays:
        stacked = _numbers([record.get(key) for record in records])
        if stacked is None or stacked.ndim != 2:
            return None
        packets[key] = Table([], stacked)
    return packets
