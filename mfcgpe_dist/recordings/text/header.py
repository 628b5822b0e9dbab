"""The names and units of a block's columns, from the lines above it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mfcgpe_dist.recordings.text.cells import ALIGNED, DELIMITERS, Dialect, Kind, trimmed
from mfcgpe_dist.recordings.text.layout import Layout, is_numbering
from mfcgpe_dist.recordings.units import canonical_unit, size_in

_HEADER_LINES = 30
_UNIT_LINE = re.compile(
    r"\W*(?:y[ _-]?(?:axis)?[ _]?|engineering )?(?:units?|einheit|unité|unidad|单位)"
    r"[\s:=,;\"]+([^,;\t]+)",
    re.IGNORECASE,
)


class Heading(NamedTuple):
    title: str | None
    unit: str | None  # where it is given apart from the title
    aliases: list[str]  # the column's cell in every row of the header


def headings(layout: Layout, lines: list[str]) -> list[Heading]:
    rows = list(_header_rows(layout, lines))
    titles: list[str] | None = None
    units: list[str | None] = [None] * layout.width
    unit_row = numbered = None
    for cells in rows:
        found = [canonical_unit(cell) for cell in cells]
        if unit_row is None and _is_unit_row(layout, cells, found):
            unit_row, units = cells, found
        elif _names_columns(layout, cells) and (titles is None or _repeats(layout, titles)):
            titles = cells
        elif titles is None and (is_numbering(cells) or cells[1:] and is_numbering(cells[1:])):
            numbered = cells
    titles = titles or numbered
    if titles is None and unit_row and not _repeats(layout, unit_row):
        titles, units = unit_row, [None] * layout.width
    stated = (canonical_unit(m[1]) for line in lines if (m := _UNIT_LINE.match(line[:200])))
    for_all = {unit for unit in stated if unit and not size_in(unit, "time")}
    if len(for_all) == 1 and not any(units):
        units[max(layout.columns)] = for_all.pop()
    return [
        Heading(titles and titles[at] or None, units[at], [cells[at] for cells in rows])
        for at in range(layout.width)
    ]


def statements(layout: Layout, above: list[str], rows: list[list[str]]) -> Iterator[str]:
    """As "name: value", the settings that stand under their names or beside the first rows."""
    split, kind = layout.dialect.split, layout.dialect.kind
    titles = [split(line[:2_000]) for line in above[-_HEADER_LINES:] if line.strip()]
    for names, values in zip(titles, titles[1:], strict=False):
        if len(trimmed(names)) == len(trimmed(values)) > 1:
            pairs = zip(names, values, strict=False)
            yield from (f"{n}: {v}" for n, v in pairs if kind(n) is Kind.WORD and v[:1].isdigit())
    for at, (name, value) in enumerate(zip(titles[-1] if titles else (), rows[0], strict=False)):
        fixed = all(row[at] in (value, "") for row in rows if at < len(row))
        if value and fixed and kind(name) is Kind.WORD:
            yield f"{name}: {value}"
    for row in rows[:_HEADER_LINES]:
        if len(note := trimmed(row[: min(layout.columns)])) > 1 and kind(note[0]) is Kind.WORD:
            yield f"{note[0]}: {' '.join(note[1:])}"


def _header_rows(layout: Layout, lines: list[str]) -> Iterator[list[str]]:
    """The lines that have a cell for each column, from the nearest upwards."""
    worded = [line for line in lines if re.search(r"\w", line)]
    for line in reversed(worded[-_HEADER_LINES:]):
        ways = list(_ways_to_split(layout, re.sub(r"^ *(#|%|//)+ +|^#(?=\w)", "", line)))
        exact = (cells for cells in ways if len(trimmed(cells)) == layout.width)
        cells = next(exact, ways[0])
        if layout.width == 1 or len(cells) >= layout.width and layout.dialect.delimiter != ALIGNED:
            yield cells[: layout.width]
        elif len(cells) == layout.width:
            yield cells


def _ways_to_split(layout: Layout, line: str) -> Iterator[list[str]]:
    yield layout.dialect.split(line) or [""]
    yield re.split(r"\s{2,}|\t", line.strip())
    yield re.split(r"(?<!\s)\s++(?![(\[])", line.strip())
    # A header that a script was handed as text need not use the rows' separator.
    for delimiter in DELIMITERS:
        yield Dialect(delimiter).split(line)


def _is_unit_row(layout: Layout, cells: list[str], units: list[str | None]) -> bool:
    known = [units[at] for at in layout.columns if units[at]]
    if not known or any(len(cells[at]) > 14 for at in layout.columns):
        return False
    # H, V and A name directions, not hours, volts and amperes.
    letters = {cells[at] for at in layout.columns} & set("HAXYZRTt")
    return not (set(known) <= {"V", "h"} and letters)


def _names_columns(layout: Layout, cells: list[str]) -> bool:
    kinds = [layout.dialect.kind(cells[at]) for at in layout.columns]
    return kinds[-1] is Kind.WORD and all(kind is Kind.WORD for kind in kinds[1:])


def _repeats(layout: Layout, titles: list[str]) -> bool:
    return len({titles[at] for at in layout.columns}) < len(layout.columns)
