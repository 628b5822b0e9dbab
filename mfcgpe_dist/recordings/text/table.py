"""The columns of a block of numbers, read a megabyte at a time."""

import math
import re
from array import array
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings import limits
from mfcgpe_dist.recordings.channels import HEAD, Channel
from mfcgpe_dist.recordings.facts import facts_in_text
from mfcgpe_dist.recordings.rates import check_not_a_trend, rates_in_text
from mfcgpe_dist.recordings.shapes import is_naming, may_name_signals, split_by_name
from mfcgpe_dist.recordings.text.cells import ALIGNED, Kind, check_marks, time_of_day
from mfcgpe_dist.recordings.text.decoding import whole_lines
from mfcgpe_dist.recordings.text.header import headings, statements
from mfcgpe_dist.recordings.text.layout import Layout, find_layout, spread
from mfcgpe_dist.threads import in_threads

Text = Callable[[], Iterable[str]]
_Part = tuple[np.ndarray, int]  # a column's values in a block, and how many rows until they run out

# Above this many rows, a clock and a signal are not held in memory together.
_ROWS_TOGETHER = 40_000_000
_DAY_NS = 86_400 * 10**9


def table_channels(text: Text, further: list[str], place: str = "line") -> list[Channel]:
    """The channels of the table in `text`, which gives the same pieces on each call."""
    lines = "".join(islice(whole_lines(text()), 1)).split("\n")
    found = find_layout(lines, further)
    return _Table(text, *found, place).channels(lines, further) if found else []


class _Table:
    def __init__(self, text: Text, layout: Layout, start: int, place: str) -> None:
        self.text, self.layout, self.start, self.place = text, layout, start, place
        self.dialect = layout.dialect
        self.expected: set[int] = set()
        self.parsed: dict[int, np.ndarray] = {}
        self.remarks = [f"values from {place} {start + 1}"]
        if layout.width > 1 and place == "line":
            self.remarks.append(f"separated by {self.dialect}")
        if self.dialect.decimal == ",":
            self.remarks.append("decimal commas")

    def channels(self, lines: list[str], further: list[str]) -> list[Channel]:
        above, body = lines[: self.start], lines[self.start : self.start + HEAD]
        rows = [self.dialect.split(line) for line in body]
        heading = headings(self.layout, above)
        notes = [*above, *statements(self.layout, above, rows)]
        rates = rates_in_text(notes)
        facts = _first_moment(self.layout, rows) | facts_in_text(notes)
        rows[0] = rows[0][: self.layout.room]
        channels = []
        for at, kind in self.layout.columns.items():
            check_marks(self.dialect, rows, at)
            channel = Channel(
                heading[at].title,
                at + 1,
                read=partial(self.read, at),
                peek=partial(self._values, rows, at),
                unit=heading[at].unit,
                aliases=heading[at].aliases,
                rates=rates,
                group=self,
                timestamps=kind is Kind.STAMP,
                locate=self.locate,
                expect=partial(self.expected.add, at),
                remarks=self.remarks,
                facts=facts,
            )
            channels.append(channel)
        keys = self._naming_columns([h.title for h in heading], lines[self.start :], further)
        if not keys:
            _check_not_interleaved(rows)
            return channels
        values = [channel for channel in channels if channel.number - 1 not in keys]
        cells = (self.dialect.split(line) for _, line in self._filled_lines())
        names = ["/".join(row[at] for at in keys if at < len(row)) for row in cells]
        return split_by_name(values, names)

    def _naming_columns(
        self, titles: list[str | None], body: list[str], further: list[str]
    ) -> list[int]:
        """Those that say which signal a row belongs to, as in a long table."""
        numbers, kind = self.layout.columns, self.dialect.kind
        possible = [at for at, title in enumerate(titles) if at not in numbers or is_naming(title)]
        if not possible:
            return []
        sample = map(self.dialect.split, [*body[:64], *spread(body, 400), *body[-9:], *further])
        rows = [row for row in sample if len(row) >= len(titles) and Kind.NUMBER in map(kind, row)]
        return [
            at
            for at in possible
            if may_name_signals(titles[at], [row[at] for row in rows], numbers=at in numbers)
            and kind(rows[0][at]) not in (Kind.DATE, Kind.STAMP)
        ]

    def read(self, column: int) -> np.ndarray:
        if column not in self.parsed:
            self._parse_all(column)
        return self.parsed.pop(column)

    def locate(self, row: int) -> str:
        number, line = next(islice(self._filled_lines(), row, None))
        return f"{self.place} {number} ({line.strip()[:40]!r})"

    def _filled_lines(self) -> Iterator[tuple[int, str]]:
        lines = chain.from_iterable(block[:-1].split("\n") for block in self._blocks())
        numbered = enumerate(lines, self.start + 1)
        return ((number, line) for number, line in numbered if not self.dialect.is_empty(line))

    def _blocks(self) -> Iterator[str]:
        """The rows, without the titles, the footer and the notes beside the first row."""
        ending = ""

        def watched() -> Iterator[str]:
            nonlocal ending
            for piece in self.text():
                ending = piece[-1:] or ending
                yield piece

        blocks = whole_lines(watched())
        held = [self.layout.without_first_notes(next(blocks).split("\n", self.start)[-1])]
        for block in blocks:
            held.append(block)
            if len(held) > 2:
                yield held.pop(0)
        last = "".join(held)
        if ending != "\n" and self.layout.ends_inside_a_value(last):
            last = last[: last.rfind("\n", 0, -1) + 1]
            self.remarks.append("the last line is cut short, and left out")
        yield self.layout.without_footer(last)

    def _parse_all(self, column: int) -> None:
        # Unlike a list of blocks that is joined at the end, an `array` grows without a copy.
        stores = {at: array("d") for at in {column} | self.expected}
        filled, lines = dict.fromkeys(stores, 0), 0
        jobs = (((block, sorted(stores)), len(block)) for block in self._blocks())
        for parts, line_count in in_threads(lambda job: self._parse(*job), jobs):
            lines += line_count
            for at, store in stores.items():
                values, last = parts[at]
                filled[at] = len(store) + last if last else filled[at]
                store.frombytes(values.view(np.uint8).data)
            limits.check(len(stores[column]), limits.SAMPLES, "samples")
            if len(stores[column]) > _ROWS_TOGETHER:
                stores = {column: stores[column]}
        # Signals may differ in length, but none goes past its clock, nor the clock past them all.
        end = max((filled[at] for at in stores if at in self.expected), default=filled[column])
        end = end if column in self.expected else min(end, filled[column])
        self.parsed = {at: np.frombuffer(s)[: min(end, filled[at])] for at, s in stores.items()}
        if column in self.expected or len(stores) > 1:
            self._remark(lines - len(stores[column]), len(stores[column]) - end)

    def _remark(self, empty: int, unfilled: int) -> None:
        if empty:
            self.remarks.append(f"empty rows skipped: {empty:,}")
        if unfilled:
            self.remarks.append(f"rows at the end with no value for this channel: {unfilled:,}")

    def _parse(self, block: str, columns: list[int]) -> tuple[dict[int, _Part], int]:
        """Each column's part of a block, and the number of lines."""
        content = block.encode(errors="replace")
        lines = int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n")))
        parts = self._parse_quickly(block, content, lines, columns)
        return dict(zip(columns, parts or self._parse_slowly(block, columns), strict=True)), lines

    def _parse_quickly(
        self, block: str, content: bytes, lines: int, columns: list[int]
    ) -> list[_Part] | None:
        """Arrow's parser, for blocks in which every row is regular."""
        delimiter = self.dialect.delimiter
        if delimiter == ALIGNED:
            block = "\n".join([" ".join(line.split()) for line in block.split("\n")])
            content = block.encode(errors="replace")
        first = self.dialect.split(block[: 1 << 16].lstrip("\n").partition("\n")[0])
        if len(first) < self.layout.width or self.layout.overflows(first):
            return None
        spare = [str(self.layout.room)] if len(first) > self.layout.room else []
        types = {str(at): self._arrow_type(at, first[at]) for at in columns}
        quoted = '"' in block
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(content),
                arrow_csv.ReadOptions(
                    use_threads=False,
                    block_size=len(content) + 1,
                    column_names=[str(at) for at in range(len(first))],
                ),
                arrow_csv.ParseOptions(delimiter=delimiter, quote_char='"' if quoted else False),
                arrow_csv.ConvertOptions(
                    column_types=types | dict.fromkeys(spare, pa.null()),
                    include_columns=[*types, *spare],
                    null_values=[""] if spare else [],
                    decimal_point=self.dialect.decimal,
                ),
            )
        except pa.ArrowInvalid:
            return None
        parts = [table[name] for name in types]
        # A stray quote would swallow the lines after it.
        swallowed = quoted and len(table) != lines
        if swallowed or any(part.null_count or part.num_chunks != 1 for part in parts):
            return None
        return [(_to_numpy(part.chunk(0)), len(table)) for part in parts]

    def _arrow_type(self, column: int, example: str) -> pa.DataType:
        if self.layout.columns[column] is Kind.NUMBER:
            return pa.float64()
        if example[2:3] == ":":
            return pa.time64("ns")
        return pa.timestamp("ns", "UTC" if example.endswith(("Z", "+00:00")) else None)

    def _parse_slowly(self, block: str, columns: list[int]) -> list[_Part]:
        """A row at a time, with NaN for what is unreadable."""
        lines = (line for line in block.split("\n") if not self.dialect.is_empty(line))
        rows = [self.dialect.split(line) for line in lines]
        parts = []
        for at in columns:
            last = len(rows)
            while last and not any(rows[last - 1][at : at + 1]):
                last -= 1
            parts.append((self._values(rows, at), last))
        return parts

    def _values(self, rows: list[list[str]], column: int) -> np.ndarray:
        parse = time_of_day if self.layout.columns[column] is Kind.STAMP else self.dialect.number
        # Where spaces separate the cells, there is no telling which one a short row lacks.
        needed = max(self.layout.columns) if self.dialect.delimiter == ALIGNED else column
        room, overflows = self.layout.room, self.layout.overflows
        sound = (needed < len(row) and (len(row) <= room or not overflows(row)) for row in rows)
        pairs = zip(rows, sound, strict=True)
        return np.array([parse(row[column]) if is_sound else math.nan for row, is_sound in pairs])


def _first_moment(layout: Layout, rows: list[list[str]]) -> dict[str, str]:
    """The first row's date and time. A clock is read without its date, so that is checked here."""
    kinds = [layout.dialect.kind(cell) for cell in rows[0]]
    columns = [kinds.index(kind) for kind in (Kind.DATE, Kind.STAMP) if kind in kinds]
    if not columns:
        return {}
    dates = {re.sub(r"\d+:\d.*", "", cell) for row in rows for cell in row[columns[0] :][:1]}
    if len(dates) > max(8, len(rows) / 2) and not rows[0][columns[0]].endswith(("s", "sec")):
        check_not_a_trend(86_400, "its dates")
    return {"started at": " ".join(rows[0][at] for at in columns)}


def _check_not_interleaved(rows: list[list[str]]) -> None:
    """A column that goes X, Y, Z, X, Y, Z says that the rows belong to several signals."""
    rows = [row for row in rows[:64] if len(row) > 1]
    for number, cells in enumerate(zip(*rows, strict=False), 1):
        names = list(dict.fromkeys(cells))
        named = all(name and not re.search(r"\d[.,]\d|^-", name) for name in names)
        period = len(names)
        if named and 1 < period <= min(8, len(rows) / 4) and cells[period:] == cells[:-period]:
            raise InputError(
                f"holds several signals in alternating rows (column {number}: "
                f"{', '.join(names)[:80]}). Save each signal in a column of its own."
            )


def _to_numpy(values: pa.Array) -> np.ndarray:
    # `to_numpy` would import pandas.
    is_time = values.type != pa.float64()
    numbers: np.ndarray = np.from_dlpack(values.view(pa.int64()) if is_time else values)
    return numbers % _DAY_NS / 1e9 if is_time else numbers
