"""Text with a waveform in each line: bare, after some facts about it, or packed into one cell."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings import limits
from mfcgpe_dist.recordings.channels import Channel, in_memory
from mfcgpe_dist.recordings.rates import rates_in_text
from mfcgpe_dist.recordings.shapes import BLOCK, FEWEST_IN_ROW, joined_rows, time_runs_across
from mfcgpe_dist.recordings.text.cells import (
    ALIGNED,
    DELIMITERS,
    Dialect,
    Kind,
    best_dialect,
    trimmed,
)
from mfcgpe_dist.recordings.text.decoding import whole_lines
from mfcgpe_dist.recordings.text.layout import is_numbering
from mfcgpe_dist.recordings.text.table import Text
from mfcgpe_dist.recordings.units import canonical_unit

MOST_ROWS = 64  # Up to so many lines are each a channel; more are the windows of one.
_CLASS = re.compile(r"label|class( \d+)?|fault|target|y|axis|sensor|channel")
_SUMMARY = re.compile(r"((grand )?totals?|sum(me)?|gesamt|mean|average|mittelwert|合计):?")
_CELL = r'\s*("[^"]*"|\[[^\]]*\]|[^{0}]*)\s*{0}'


class _Record(NamedTuple):
    line: int
    waveforms: dict[str | None, np.ndarray]
    facts: dict[str, str]


class _Shape(NamedTuple):
    dialect: Dialect
    header: list[str]
    samples: slice | None  # None where the waveforms are packed into cells
    first: int  # the first record's line, from 0


def record_channels(text: Text, lines: Sequence[str], place: str) -> list[Channel] | None:
    """None unless the opening `lines` are such records, and no plain rows of samples."""
    filled = [(at, line) for at, line in enumerate(lines[: 2 * BLOCK]) if re.search(r"\w", line)]
    long = [(at, line) for at, line in filled if len(line) >= 2 * FEWEST_IN_ROW]
    if not long or not (shape := _packed(filled, long[-1][1]) or _spread(filled, long)):
        return None
    records = partial(_records, text, shape)
    opening = list(islice(records(), BLOCK))
    if len(opening) <= MOST_ROWS:
        return _each_a_channel(opening, lines[: shape.first], place)
    found: list[Channel] = []
    for title, waveform in opening[0].waveforms.items():
        rows = [each.waveforms.get(title, waveform)[:BLOCK] for each in opening]
        corner = np.array([row for row in rows if len(row) == len(rows[0])])
        if shape.samples and not time_runs_across(corner, len(waveform)):
            return None
        name = title if title and len(opening[0].waveforms) > 1 else ""
        windows = partial(_windows, records, title, len(waveform), place)
        known = _known(opening[0], lines[: shape.first])
        found.append(joined_rows(name, len(found) + 1, len(waveform), windows, **known))
    return found


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter == ALIGNED:
        return line.split()
    cells = re.findall(_CELL.format(re.escape(delimiter)), line + delimiter)
    return trimmed([cell.strip(' "') for cell in cells])


def unpacked(cell: str) -> np.ndarray | None:
    if len(cell) < 2 * FEWEST_IN_ROW:
        return None
    cell = cell.strip("[]{}() ")
    dialect = best_dialect([cell[:2_000]])
    values = np.array(list(map(dialect.number, trimmed(dialect.split(cell)))))
    return values if np.isfinite(values).sum() >= max(FEWEST_IN_ROW, len(values) / 2) else None


def _packed(filled: list[tuple[int, str]], example: str) -> _Shape | None:
    """A header, and under it rows of as many cells, of which one holds a whole waveform."""
    alone = re.fullmatch('"[^"]*"', example.strip())
    for delimiter in DELIMITERS:
        dialect = Dialect(delimiter)
        cells = _cells(example, delimiter) if delimiter in example or alone else []
        if len(cells) < FEWEST_IN_ROW and any(unpacked(cell) is not None for cell in cells):
            rows = ((at, _cells(line, delimiter)) for at, line in filled)
            header: list[str] = []
            for at, row in rows:
                if any(unpacked(cell) is not None for cell in row):
                    named = len(header) == len(row)
                    return _Shape(dialect, header if named else [""] * len(row), None, at)
                header = row
    return None


def _spread(filled: list[tuple[int, str]], long: list[tuple[int, str]]) -> _Shape | None:
    """Rows with a sample in each cell. Those under numbered names are samples, the rest facts."""
    example = long[-1][1]
    if max(map(example.count, (*DELIMITERS, ALIGNED))) < FEWEST_IN_ROW - 1:
        return None
    dialect = best_dialect([example[:2_000]])
    wide = [(at, _cells(line, dialect.delimiter)) for at, line in long[:MOST_ROWS]]
    wide = [(at, cells) for at, cells in wide if len(cells) >= FEWEST_IN_ROW]
    if not wide or len(filled) > MOST_ROWS and 2 * len(long) < len(filled):
        return None
    (first, top), rows = wide[0], [cells for _, cells in wide[1:]]
    run = _numbered_run(top)
    if run and rows and (dialect.kind(top[run.start]) is Kind.WORD or is_numbering(top[run])):
        return _Shape(dialect, top, run, first + 1)
    if not rows or sum(dialect.kind(c) is Kind.WORD for c in top) > len(top) / 2:
        return None
    columns = [np.array(list(map(dialect.number, c))) for c in zip(top, *rows, strict=False)]
    columns = [np.clip(column, -1e300, 1e300) for column in columns]
    decimals = bool(np.any(columns[len(columns) // 2] % 1 > 0))
    if len(filled) <= MOST_ROWS:
        # So few rows show only a class after the samples, as whole numbers after decimals.
        labelled = len(rows) > 1 and np.all(columns[-1] % 1 == 0) and top[-1].isdecimal()
        fractions = np.mean(np.array(columns) % 1 > 0) > 0.9 and np.any(columns[0] % 1 > 0)
        return _Shape(dialect, [], slice(0, -1), first) if labelled and fractions else None
    sampled = np.flatnonzero([_holds_samples(column, decimals) for column in columns])
    if len(sampled) < FEWEST_IN_ROW:
        return None
    # A cell beside the samples that repeats itself may be their class.
    repeats = [2 * len(set(cells)) < len(cells) for cells in zip(top, *rows, strict=False)]
    header = [f"class {at}" if repeating else "" for at, repeating in enumerate(repeats)]
    return _Shape(dialect, header, slice(sampled[0], sampled[-1] + 1 - len(columns) or None), first)


def _numbered_run(header: list[str]) -> slice | None:
    """The longest run of names such as v0, v1, v2."""
    at, runs = 0, []
    for form, names in groupby(re.sub(r"\d+(\.\d+)?", "#", name) for name in header):
        length = sum(1 for _ in names)
        if "#" in form and length >= FEWEST_IN_ROW:
            runs.append(slice(at, at + length))
        at += length
    if len(runs) > 1:
        raise InputError("holds several waveforms in each row. Save each in a column of its own.")
    return runs[0] if runs else None


def _holds_samples(values: np.ndarray, decimals: bool) -> bool:
    """Unlike an index, a time or a class beside the windows."""
    if np.isfinite(values).mean() < 0.5 or not np.any(np.diff(values) < 0):
        return False
    return bool(np.any(values % 1 > 0) if decimals else len(set(values)) > min(len(values) / 4, 10))


def _records(text: Text, shape: _Shape) -> Iterator[_Record]:
    lines = (line for block in whole_lines(text()) for line in block[:-1].split("\n"))
    for at, line in islice(enumerate(lines, 1), shape.first, None):
        cells = _cells(line, shape.dialect.delimiter)
        if cells and _SUMMARY.fullmatch(cells[0].lower()):  # a spreadsheet's, of the rows above
            continue
        named = list(zip(shape.header, cells, strict=False))
        waveforms: dict[str | None, np.ndarray] = {}
        if shape.samples:
            values = np.array(list(map(shape.dialect.number, cells[shape.samples])))
            waveforms = {None: values} if np.isfinite(values).sum() >= FEWEST_IN_ROW / 2 else {}
            del named[shape.samples]
        for number, (name, cell) in enumerate(named, 1):
            if (packed := unpacked(cell)) is not None:
                waveforms[name or (f"cell {number}" if waveforms else None)] = packed
        if waveforms:
            yield _Record(at, waveforms, {name: cell for name, cell in named if len(cell) < 64})


def _known(record: _Record, titles: Sequence[str]) -> dict[str, object]:
    statements = [f"{name}: {cell}" for name, cell in record.facts.items()]
    unit = next((cell for name, cell in record.facts.items() if "unit" in name.lower()), None)
    rates = rates_in_text([*titles[:-1], *statements])
    return {"unit": canonical_unit(unit), "rates": rates, "facts": record.facts}


def _each_a_channel(records: list[_Record], titles: Sequence[str], place: str) -> list[Channel]:
    """Each is named by the facts that tell it from the others, such as its axis."""
    facts = records[0].facts if records else {}
    telling = [
        name
        for name in facts
        if len({each.facts.get(name) for each in records}) == len(records) > 1
        and Dialect(",").kind(facts[name]) is Kind.WORD
    ]
    found: list[Channel] = []
    for record in records:
        for title, values in record.waveforms.items():
            own = [record.facts.get(name) for name in telling[:1]]
            parts = own if own and len(record.waveforms) == 1 else [*own, title]
            where = partial("{} {}, sample {}".format, place, record.line)
            channel = in_memory(
                "/".join(filter(None, parts)) or None,
                len(found) + 1,
                values,
                group=record.line,
                locate=lambda at, where=where: where(at + 1),
                **_known(record, titles),
            )
            found.append(channel)
    return found


def _windows(
    records: partial[Iterator[_Record]], title: str | None, width: int, place: str
) -> np.ndarray:
    rows, labels = [], set()
    for record in records():
        rows.append(record.waveforms.get(title, np.empty(0)))
        if len(rows[-1]) != width:
            raise InputError(
                f"has {len(rows[-1]):,} samples in {place} {record.line}, and {width:,} in the "
                "rows before it. Save windows of one length."
            )
        labels.add("/".join(v for k, v in record.facts.items() if _CLASS.fullmatch(k.lower())))
        limits.check(len(rows) * width, limits.SAMPLES, "samples")
    if len(labels) > 1:
        raise InputError(
            f"has windows of several classes or axes ({', '.join(sorted(labels)[:8])}). "
            "Save the rows of each in a file of their own."
        )
    return np.array(rows)
