"""Universal files: data sets 58 and 58b, through pyuff.

pyuff holds a whole file in memory several times over, so it is handed a piece at a time.
"""

import tempfile
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pyuff

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings import limits
from mfcgpe_dist.recordings.channels import HEAD, Channel
from mfcgpe_dist.recordings.facts import facts_in_text
from mfcgpe_dist.recordings.formats.detection import cut_short
from mfcgpe_dist.recordings.rates import rate_from_step
from mfcgpe_dist.recordings.units import canonical_unit, size_in, unit_of_size

_MARK = b"    -1"
_HEADER_LINES = 11
_LINES_AT_ONCE = 100_000
_REAL_TYPES = {2: "f4", 4: "f8"}
_TIME_FUNCTIONS = (0, 1)  # general, and time response
_FREQUENCY_AXIS = 18
_ORDINATES = {8: "displacement", 11: "velocity", 12: "acceleration"}
_DIRECTIONS = {1: "X", 2: "Y", 3: "Z"}


@dataclass(frozen=True)
class _DataSet:
    path: Path
    header: bytes
    offset: int
    facts: dict[str, Any]
    metres: float | None  # in the file's unit of length, if a data set 164 before it says


def channels(path: Path, encoding: str) -> list[Channel]:
    data_sets = list(_data_sets(path))
    signals = [data_set for data_set in data_sets if _is_time_signal(data_set.facts)]
    if not signals:
        held = "a spectrum or another function, not a" if data_sets else "no data set 58 with a"
        raise InputError(f"holds {held} time signal. Export the time waveform.")
    return [c for n, data_set in enumerate(signals, 1) for c in _channels(data_set, n)]


def _channels(data_set: _DataSet, number: int) -> Iterator[Channel]:
    facts = data_set.facts
    time_unit = size_in(canonical_unit(facts["abscissa_axis_units_lab"]), "time") or 1.0
    rate = rate_from_step(facts["abscissa_inc"] * time_unit)
    count, even = facts["num_pts"], facts["abscissa_spacing"] == 1
    unit = canonical_unit(facts["ordinate_axis_units_lab"]) or _unit_by_type(data_set)
    series = [(_title(facts), number, "data", unit)]
    if not even:
        series.append(("time", 0, "x", canonical_unit(facts["abscissa_axis_units_lab"]) or "s"))
    for title, position, key, own_unit in series:
        read = partial(_read, data_set, key)
        yield Channel(
            title,
            position,
            read=partial(read, count),
            peek=partial(read, min(HEAD, count)),
            unit=own_unit,
            rates=[rate] if rate and even else [],
            group=number,
            length=count,
            facts=facts_in_text(facts[f"id{line}"] for line in (1, 2, 4, 5))
            | {"date": facts["id3"]},
        )


def _unit_by_type(data_set: _DataSet) -> str | None:
    """With no label, values are in the units of data set 164, or else in SI's."""
    quantity = _ORDINATES.get(data_set.facts["ordinate_spec_data_type"])
    if quantity == "acceleration" and data_set.metres is None:
        return None  # Many programs write g, and say nothing of it.
    unit = quantity and unit_of_size(quantity, data_set.metres or 1)
    if quantity and not unit:
        raise InputError(
            "has a unit of length in its data set 164 that is not known. Export in SI."
        )
    return unit


def _title(facts: dict[str, Any]) -> str:
    names = [n for n in (facts["id1"], facts["rsp_ent_name"]) if n and n.upper() != "NONE"]
    if len(names) == 2 and names[1] in names[0]:
        names.pop()
    point = f"{facts['rsp_node']}{_DIRECTIONS.get(abs(facts['rsp_dir']), '')}"
    return " ".join(names) or f"node {point}"


def _is_time_signal(facts: dict[str, Any]) -> bool:
    return (
        facts["func_type"] in _TIME_FUNCTIONS
        and facts["ord_data_type"] in _REAL_TYPES
        and facts["abscissa_spec_data_type"] != _FREQUENCY_AXIS
        and not size_in(canonical_unit(facts["abscissa_axis_units_lab"]), "frequency")
    )


def _data_sets(path: Path) -> Iterator[_DataSet]:
    with path.open("rb") as stream:
        after_mark, count, metres = False, 0, None
        for line in stream:
            if after_mark and line.startswith(b"    58"):
                count += 1
                limits.check(count, limits.CHANNELS, "channels")
                lines = list(islice(stream, _HEADER_LINES))
                if len(lines) < _HEADER_LINES:
                    raise cut_short()
                lines[6] = lines[6].upper().replace(b"D", b"E")
                header = b"".join([_MARK, b"\n", line, *lines])
                yield _DataSet(
                    path, header, stream.tell(), _parse(header, header_only=True), metres
                )
            elif after_mark and line.startswith(b"   164"):
                metres = 1 / _parse(b"".join([_MARK, b"\n", line, *islice(stream, 3)]))["length"]
            after_mark = line.rstrip().endswith(_MARK)


def _parse(content: bytes, header_only: bool = False) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        piece = Path(folder, "piece.uff")
        piece.write_bytes(content + _MARK + b"\n")
        return pyuff.UFF(str(piece)).read_sets(0, header_only=header_only)


def _read(data_set: _DataSet, key: str, count: int) -> np.ndarray:
    values = (_binary if data_set.facts["binary"] else _text)(data_set, key, count)
    if len(values) < count:
        raise cut_short()
    return values[:count]


def _binary(data_set: _DataSet, key: str, count: int) -> np.ndarray:
    facts = data_set.facts
    number = ("<" if facts["byte_ordering"] == 1 else ">") + _REAL_TYPES[facts["ord_data_type"]]
    fields = ["data"] if facts["abscissa_spacing"] == 1 else ["x", "data"]
    record = np.dtype([(field, number) for field in fields])
    return np.fromfile(data_set.path, record, count, offset=data_set.offset)[key]


def _text(data_set: _DataSet, key: str, count: int) -> np.ndarray:
    values = array("d")
    with data_set.path.open("rb") as stream:
        stream.seek(data_set.offset)
        lines = takewhile(lambda line: line.rstrip() != _MARK, stream)
        while len(values) < count and (piece := list(islice(lines, min(count, _LINES_AT_ONCE)))):
            if not piece[-1].endswith(b"\n"):
                raise cut_short()
            numbers = b"".join(piece).upper().replace(b"D", b"E")  # Fortran's double precision
            values.frombytes(_parse(data_set.header + numbers)[key].tobytes())
    return np.frombuffer(values)
