"""Parquet, through Arrow."""

from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from mfcgpe_dist.recordings import limits
from mfcgpe_dist.recordings.channels import HEAD, Channel
from mfcgpe_dist.recordings.formats.arrays import seconds_since_first, stated_rates
from mfcgpe_dist.recordings.shapes import is_naming, may_name_signals, split_by_name


def channels(path: Path, encoding: str) -> list[Channel]:
    with ParquetFile(path) as file:
        schema, count = file.schema_arrow, file.metadata.num_rows
        opening = next(file.iter_batches(1, use_threads=False), None)
    limits.check(count, limits.SAMPLES, "samples")
    facts = {
        k.decode(errors="replace"): v.decode(errors="replace")
        for k, v in (schema.metadata or {}).items()
        if len(v) < 100
    }
    stamps = [field.name for field in schema if pa.types.is_timestamp(field.type)]
    if stamps and opening:
        facts["start"] = str(opening[stamps[0]].to_numpy(zero_copy_only=False)[0])
    found = [
        Channel(
            field.name,
            number,
            read=partial(_read, path, field.name, count),
            peek=partial(_read, path, field.name, min(HEAD, count)),
            rates=stated_rates(facts),
            length=count,
            facts=facts,
            timestamps=_is_time(field.type),
        )
        for number, field in enumerate(schema, 1)
        if count and (_is_time(field.type) or _is_number(field.type))
    ]
    keys = {field.name: names for field in schema if (names := _names(path, field)) is not None}
    if not keys:
        return found
    names = ["/".join(row) for row in zip(*keys.values(), strict=True)]
    return split_by_name([channel for channel in found if channel.title not in keys], names)


def _names(path: Path, field: pa.Field) -> list[str] | None:
    """The column's cells, if it says which signal each row belongs to."""
    numbers = pa.types.is_integer(field.type)
    worded = pa.types.is_dictionary(field.type) or field.type in (pa.string(), pa.large_string())
    if not (worded or numbers and is_naming(field.name)):
        return None
    with ParquetFile(path) as file:
        column = file.read([field.name], use_threads=False)[0]
    sample = column[:64].to_pylist() + column[:: len(column) // 400 | 1].to_pylist()
    if not may_name_signals(field.name, list(map(str, sample)), numbers=numbers):
        return None
    return list(map(str, column.to_pylist()))


def _is_time(kind: pa.DataType) -> bool:
    return pa.types.is_timestamp(kind) or pa.types.is_duration(kind)


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind)


def _read(path: Path, name: str, count: int) -> np.ndarray:
    with ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
        single = file.schema_arrow.field(name).type == pa.float32()
        values, at, origin = np.empty(count, np.float32 if single else np.float64), 0, None
        for batch in file.iter_batches(columns=[name], use_threads=False):
            part = batch[0].to_numpy(zero_copy_only=False)[: count - at]
            if part.dtype.kind in "mM":
                origin = part[:1] if origin is None else origin
                part = seconds_since_first(np.concatenate([origin, part]))[1:]
            values[at : at + len(part)] = part
            at += len(part)
            if at == count:
                break
    return values[:at]
