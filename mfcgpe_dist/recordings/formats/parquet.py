"""Parquet, through Arrow."""

from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from mfcgpe_dist.recordings import limits
from mfcgpe_dist.recordings.channels import HEAD, Channel
from mfcgpe_dist.recordings.formats.arrays import seconds_since_first, stated_rates


def channels(path: Path, encoding: str) -> list[Channel]:
    with ParquetFile(path) as file:
        schema, count = file.schema_arrow, file.metadata.num_rows
    limits.check(count, limits.SAMPLES, "samples")
    facts = {
        k.decode(errors="replace"): v.decode(errors="replace")
        for k, v in (schema.metadata or {}).items()
        if len(v) < 100
    }
    return [
        Channel(
            field.name,
            number,
            read=partial(_read, path, field.name, count),
            peek=partial(_read, path, field.name, min(HEAD, count)),
            rates=stated_rates(facts),
            length=count,
            timestamps=_is_time(field.type),
        )
        for number, field in enumerate(schema, 1)
        if count and (_is_time(field.type) or _is_number(field.type))
    ]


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
