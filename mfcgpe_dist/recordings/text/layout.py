"""Where the block of numbers lies among a text's titles, headers and footers."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings import limits
from mfcgpe_dist.recordings.channels import HEAD
from mfcgpe_dist.recordings.rates import rates_in_text
from mfcgpe_dist.recordings.text.cells import (
    ALIGNED,
    Dialect,
    Kind,
    best_dialect,
    resolve_commas,
    trimmed,
)

# So few rows of numbers between lines of words are part of a title or a footer.
_STRAY_ROWS = 3
_SETTLED_ROWS = 32
_FOOTER_LINES = 2_000


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    columns: dict[int, Kind]  # those that hold numbers or timestamps, counted from 0
    width: int
    margin: int = 0  # how many columns on the left are empty
    named: int = 0  # how many columns the header has: some may be filled in a few rows only

    def is_data(self, line: str, *, whole: bool = True) -> bool:
        """Whether a line is a row of the block, even a damaged one."""
        cells = self.dialect.split(line)
        kinds = [self.dialect.kind(cells[at]) for at in self.columns if at < len(cells)]
        if not kinds or whole and len(kinds) < len(self.columns):
            return False
        if not whole and Kind.WORD in map(self.dialect.kind, cells[: self.margin]):
            return False
        if kinds[0] is next(iter(self.columns.values())):
            return True
        if kinds[0] is Kind.WORD and self._is_spoiled(cells[next(iter(self.columns))], kinds[1:]):
            return True
        if Kind.WORD in kinds or Kind.DATE in kinds or kinds[0] is Kind.STAMP:
            return False
        return Kind.NUMBER in kinds or Kind.MISSING in kinds or line == '""'

    def _is_spoiled(self, first: str, others: list[Kind]) -> bool:
        """Whether a cell is a value with something stuck to it, rather than a title."""
        if others:
            return set(others) == {Kind.NUMBER} and bool(
                re.fullmatch(r"\D{0,9}\d+[.,]\d+\D{0,9}", first)
            )
        spoiled = re.fullmatch(r"[^\d:=,;]{0,9}\d+[.,]\d{4,}\D{0,9}", first)
        return bool(spoiled) and not rates_in_text([first])

    def overflows(self, cells: list[str]) -> bool:
        """A remark beside a row is harmless; a number there means that its cells have shifted."""
        return len(cells) > self.room and self.dialect.kind(cells[self.room]) is Kind.NUMBER

    @property
    def room(self) -> int:
        return max(self.width, self.named)

    def lines_outside(self, lines: Iterable[str], *, whole: bool) -> int | None:
        """How many lines come before the block, reading from either end."""
        start, run, decimals = None, 0, False
        for at, line in enumerate(lines):
            if self.dialect.is_empty(line):
                continue
            if self.is_data(line, whole=whole):
                start, run = at if start is None else start, run + 1
                decimals |= whole and self.dialect.decimal in line
            elif run <= _STRAY_ROWS and self._ends_strays(line, decimals):
                start, run, decimals = None, 0, False
            if run > _SETTLED_ROWS:
                break
        return start

    def _ends_strays(self, line: str, decimals: bool) -> bool:
        """Rows with decimals are samples, and the line a fault, unless it is a row of names."""
        kinds = [self.dialect.kind(cell) for cell in self.dialect.split(line)]
        return kinds.count(Kind.WORD) >= (2 if decimals else 1)

    def without_first_notes(self, text: str) -> str:
        """Some loggers add each axis's offset, or their settings, to the first row."""
        line, _, rest = text.partition("\n")
        cells = self.dialect.split(line)
        if not self.overflows(cells):
            return text
        kept = (f'"{c}"' if self.dialect.delimiter in c else c for c in cells[: self.room])
        return f"{self.dialect.delimiter.join(kept)}\n{rest}"

    def ends_inside_a_value(self, text: str) -> bool:
        """Whether the last value has fewer digits than any before it, as when a capture stops."""
        *before, last = map(self.dialect.split, text[:-1].rsplit("\n", HEAD)[1:] or [""])
        return self.width - 1 in self.columns and _is_stub(last, before, self.width - 1)

    def without_footer(self, text: str) -> str:
        end = text.find("\n", len(text.rstrip(self.dialect.delimiter + " \n")))
        lines = text[:end].rsplit("\n", _FOOTER_LINES)
        footer = self.lines_outside(reversed(lines[1:]), whole=False) or 0
        return "\n".join(lines[: len(lines) - footer]) + "\n"


def _is_stub(row: list[str], others: list[list[str]], column: int) -> bool:
    lengths = [len(each[column].lstrip("+-")) for each in (row, *others) if column < len(each)]
    enough = column < len(row) and len(lengths) > _SETTLED_ROWS
    return enough and len(row[column]) > 0 and lengths[0] < min(lengths[1:])


def _starts_inside_a_value(layout: Layout, lines: list[str]) -> bool:
    """A capture of counts may begin anywhere in a line. A counter's first value is short too."""
    first, *others = (layout.dialect.split(line) for line in lines if line.strip())
    counts = [int(row[0]) for row in others if re.fullmatch(r"-?\d{1,18}", row[0])]
    varies = len(counts) == len(others) and counts != sorted(counts)
    return varies and _is_stub(first, others, 0)


def spread(lines: Sequence[str], count: int) -> list[str]:
    """About `count` lines with digits in them, from all through `lines`."""
    chosen = lines[:: max(1, len(lines) // count) | 1]
    chosen = [line for line in chosen if any(map(str.isdigit, line))]
    if len(chosen) < count / 4 < len(lines) / 8:
        return spread([line for line in lines if any(map(str.isdigit, line))], count // 2)
    return chosen


def find_layout(lines: list[str], further: list[str]) -> tuple[Layout, int] | None:
    """The block's layout and its first line, from a text's opening lines and some later ones."""
    sample = spread(lines, 40) + further
    found = _block(best_dialect(sample), lines, sample)
    if found is None or found[0].dialect.decimal != ",":
        return found
    layout, start = found
    header = next((line for line in reversed(lines[:start]) if line.strip()), None)
    rows = [line for line in lines[start : start + HEAD] + sample if layout.is_data(line)]
    dialect = resolve_commas(layout.dialect, rows, header)
    return found if dialect == layout.dialect else _block(dialect, lines, sample)


def _block(dialect: Dialect, lines: list[str], sample: list[str]) -> tuple[Layout, int] | None:
    rows = [trimmed(dialect.split(line)) for line in sample]
    rows = [row for row in rows if any(dialect.kind(cell) is Kind.NUMBER for cell in row)]
    if not rows:
        return None
    # Channels may differ in length, so the block is as wide as its widest common row.
    widths = Counter(map(len, rows))
    common = max(widths.values())
    width = max(
        width for width, count in widths.items() if count >= min(common, max(3, common / 8))
    )
    limits.check(width, limits.CHANNELS, "columns", "Save the signal as one column.")
    by_column = zip(*(row for row in rows if len(row) == width), strict=True)
    kinds = {at: _column_kind(dialect, cells) for at, cells in enumerate(by_column)}
    margin = next(at for at, cell in enumerate(rows[len(rows) // 2]) if cell)
    layout = Layout(dialect, {at: kind for at, kind in kinds.items() if kind}, width, margin)
    start = layout.lines_outside(lines, whole=True)
    if start is None:
        return None
    layout = _with_short_channels(layout, lines[start : start + _SETTLED_ROWS])
    opening = lines[start : start + HEAD]
    if (
        _is_numbered_header(layout, opening)
        or not start
        and _starts_inside_a_value(layout, opening)
    ):
        start += 1
    _check_nothing_above(layout, lines[:start])
    header = dialect.split(lines[start - 1]) if start and dialect.delimiter != ALIGNED else []
    return replace(layout, named=len(trimmed(header))), start


def _with_short_channels(layout: Layout, opening: list[str]) -> Layout:
    """Add the columns of numbers that end too early to be seen further down."""
    by_column = zip(*map(layout.dialect.split, opening), strict=False)
    short = {
        at: Kind.NUMBER
        for at, cells in enumerate(by_column)
        if at not in layout.columns and all(layout.dialect.kind(c) is Kind.NUMBER for c in cells)
    }
    columns = dict(sorted((layout.columns | short).items()))
    return replace(layout, columns=columns, width=max(layout.width, max(columns) + 1))


def _column_kind(dialect: Dialect, cells: Sequence[str]) -> Kind | None:
    """A column of spoiled numbers stays a channel, or another would be chosen in its place."""
    kinds = Counter(dialect.kind(cell) for cell in cells if cell)
    if kinds.total() < min(3, len(cells) / 2):  # a note beside the first rows
        return None
    spoiled = {cell for cell in cells if re.fullmatch(r"\W?\W?\d+[.,]\d+\D{0,7}", cell)}
    if 2 * kinds[Kind.STAMP] > kinds.total():
        return Kind.STAMP
    numbers = max(kinds[Kind.NUMBER] + kinds[Kind.MISSING], len(spoiled) - 1)
    return Kind.NUMBER if 4 * numbers > kinds.total() else None


def _is_numbered_header(layout: Layout, lines: list[str]) -> bool:
    """A data frame with no names of its own is saved under its columns' numbers."""
    cells, decimal = trimmed(layout.dialect.split(lines[0])), layout.dialect.decimal
    numbers = cells[1:] if cells and not cells[0] and 0 in layout.columns else cells
    if len(numbers) > 2 and is_numbering(numbers):
        return True
    if not all(re.fullmatch(r"\d{1,3}", cell) for cell in numbers) or not numbers:
        return False
    if numbers != cells:  # An index has no name.
        return True
    # So few whole numbers could be values, unless the others have decimals.
    rows = [layout.dialect.split(line) for line in lines[1:] if line.strip()]
    fractions = sum(all(decimal in c or "e" in c.lower() for c in row if c) for row in rows)
    if len(set(cells)) < len(cells) or fractions <= max(_SETTLED_ROWS, 0.9 * len(rows)):
        return False
    lasts = [
        abs(layout.dialect.number(row[len(cells) - 1])) for row in rows if row[len(cells) - 1 :]
    ]
    return fractions == len(rows) or all(int(cells[-1]) > value for value in lasts)


def is_numbering(cells: list[str]) -> bool:
    return any(cells == [str(first + n) for n in range(len(cells))] for first in (0, 1))


def _check_nothing_above(layout: Layout, lines: list[str]) -> None:
    """Many rows of bare numbers are no title, whatever their shape."""
    run = 0
    for number, line in enumerate(lines, 1):
        kinds = set(map(layout.dialect.kind, layout.dialect.split(line.replace(",", "."))))
        run = run + 1 if kinds - {Kind.BLANK} == {Kind.NUMBER} else 0
        if run > _SETTLED_ROWS:
            raise InputError(
                f"has rows of numbers at line {number - _SETTLED_ROWS} that are laid out unlike "
                f"those from line {len(lines) + 1}. Save one table to a file."
            )
