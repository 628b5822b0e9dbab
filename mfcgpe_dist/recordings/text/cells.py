"""How a line divides into cells, and what a cell holds."""

import csv
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache

from mfcgpe_dist.errors import InputError

ALIGNED = " "
DELIMITERS = ("\t", ";", "|", ",")

_STAMP = re.compile(
    r"(?:[\w./, -]{6,20}?[ T_]+)??(?:(\d{1,2}):)?(\d{1,2}):(\d\d)(?:[.,:](\d{1,12}))?"
    r" ?(?:[AP]M)? ?(?:Z|UTC|GMT|[-+]\d\d:?(?:\d\d)?)?",
    re.IGNORECASE | re.ASCII,
)
_DURATION = re.compile(r"(-?\d+(?:\.\d*)?(?:e-?\d{1,2})?) ?(?:s|secs?)")  # as MATLAB writes one
_DATE = re.compile(r"\d{1,4}([-./])\d\d?\1\d{1,4}")
_MISSING = re.compile(
    r"[-+]?(nan|inf(inity)?|∞|1[.,]#\w+)|n/?a|null|none|missing|err(or)?|ov(er)?(l|load|flow|range)?"
    r"|#n/?[av]|#[\w/]+[!?]|#{3,12}|\?"
    r"|\(\d[\d.,]{0,20}\)|\d[\d.,]{0,20}-",  # an accountant's negatives
    re.IGNORECASE,
)
_PLAIN = re.compile(r"-?[0-9]++\.?[0-9]*")  # most cells, which need no translation
_GROUP_MARKS = "'’ \xa0\u202f"


class Kind(Enum):
    BLANK = "blank"
    NUMBER = "number"
    STAMP = "timestamp"
    DATE = "date"
    MISSING = "missing"
    WORD = "word"


@cache
def _number_pattern(decimal: str, grouped: bool) -> re.Pattern[str]:
    marks = _GROUP_MARKS + ("," if decimal == "." else ".")
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{marks}]\d{{3}})+|\d+)" if grouped else r"\d+"
    point = "[.．]" if decimal == "." else ","
    return re.compile(rf"[-+−–－]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eEdD][-+−]?\d+)?")


@cache
def _to_plain(decimal: str) -> dict[int, str | None]:
    plain = dict.fromkeys(_GROUP_MARKS + ".,") | dict.fromkeys(decimal + "．", ".")
    return str.maketrans(plain | dict.fromkeys("−–－", "-") | dict.fromkeys("dD", "e"))


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    decimal: str = "."
    grouped: bool = False  # whether thousands are marked

    def __str__(self) -> str:
        names = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
        return names[self.delimiter]

    def split(self, line: str) -> list[str]:
        if self.delimiter == ALIGNED:
            if '"' not in line:
                return line.split()
            line = " ".join(line.split())
        if '"' in line and len(line) < csv.field_size_limit():
            cells = next(csv.reader([line], delimiter=self.delimiter, skipinitialspace=True))
        else:
            cells = line.split(self.delimiter)
        return [cell.strip().strip("'\ufeff\u200b\x1a") for cell in cells]

    def is_empty(self, line: str) -> bool:
        """A lone pair of quotes is how a table of one column writes a missing value."""
        return line != '""' and not line.replace(self.delimiter, "").replace('"', "").strip()

    def number(self, cell: str) -> float:
        """NaN for anything but a number."""
        if self.decimal == "." and _PLAIN.fullmatch(cell):
            return float(cell)
        if _number_pattern(self.decimal, self.grouped).fullmatch(cell):
            return float(cell.translate(_to_plain(self.decimal)))
        return math.nan

    def kind(self, cell: str) -> Kind:
        if not cell:
            return Kind.BLANK
        if _number_pattern(self.decimal, self.grouped).fullmatch(cell):
            return Kind.NUMBER
        if ":" in cell and _STAMP.fullmatch(cell) or _DURATION.fullmatch(cell):
            return Kind.STAMP
        if _DATE.fullmatch(cell):
            return Kind.DATE
        return Kind.MISSING if _MISSING.fullmatch(cell) else Kind.WORD


def time_of_day(cell: str) -> float:
    """A timestamp in seconds. Its date is left out, so the order of day and month is free."""
    if not (found := _STAMP.fullmatch(cell)):
        return float(found[1]) if (found := _DURATION.fullmatch(cell)) else math.nan
    hours, minutes, seconds, fraction = found.groups("0")
    if found[1] is None and found[4] is None and found.start(2):  # After a date, 9:14 has hours.
        return int(minutes) * 3_600 + int(seconds) * 60
    return int(hours) * 3_600 + int(minutes) * 60 + float(f"{seconds}.{fraction}")


def trimmed(cells: list[str]) -> list[str]:
    """Without the blank cells that trailing separators leave."""
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


def best_dialect(lines: Sequence[str]) -> Dialect:
    """The simplest dialect under which the most digits fall into rows of values of one width."""
    text = "".join(lines)
    dialects = [
        Dialect(delimiter, decimal, grouped)
        for grouped in (False, True)
        for delimiter in (*DELIMITERS, ALIGNED)
        for decimal in ".,"
        if (delimiter == "\t" or delimiter in text or delimiter == ALIGNED and "\t" in text)
        and (decimal == "." or "," in text)
    ]
    best, best_score, everything = dialects[0], 0.0, _digits(text)
    for dialect in dialects:
        if (score := _score(dialect, lines)) > best_score:
            best, best_score = dialect, score
        if score == everything:
            break
    return best


def _digits(text: str) -> int:
    return sum(map(text.count, "0123456789"))


def _score(dialect: Dialect, lines: Sequence[str]) -> float:
    by_width: Counter[int] = Counter()
    wordy = 0
    for line in lines:
        cells = dialect.split(line)
        kinds = [dialect.kind(cell) for cell in cells]
        if Kind.NUMBER in kinds:
            values = (c for c, kind in zip(cells, kinds, strict=True) if kind is not Kind.WORD)
            by_width[len(cells)] += _digits("".join(values))
            wordy += Kind.WORD in kinds
    score = max(by_width.values(), default=0)
    # Spaces also occur inside the words of a delimited file.
    return score / 100 if dialect.delimiter == ALIGNED and 2 * wordy > len(lines) else score


def resolve_commas(dialect: Dialect, lines: Sequence[str], header: str | None) -> Dialect:
    """Tell one column of "12,345" from two columns of whole numbers."""
    pairs = [re.fullmatch(r"\s*([^\s,;|]*),(\d+)\s*", line) for line in lines if "," in line]
    found = [pair.groups() for pair in pairs if pair]
    if len(found) <= 0.9 * len(pairs) or any('"' in whole or "." in whole for whole, _ in found):
        return dialect
    if any(whole in ("-0", "−0") or re.match(r"0\d", fraction) for whole, fraction in found):
        return dialect
    if 2 * len(pairs) < len(lines) or header is not None and "," not in header:
        return dialect
    # A tenth of all fractions begin with a zero, unless they have just one digit.
    if header is not None or sum(len(fraction) > 1 for _, fraction in found) > 100:
        return Dialect(",")
    raise InputError(
        f"is ambiguous: '{lines[0].strip()[:40]}' may be one number with a decimal comma, or two "
        "columns. Add a header row that names each column."
    )


def check_marks(dialect: Dialect, rows: Sequence[list[str]], column: int) -> None:
    """Refuse a column whose commas or points can be read in two ways."""
    cells = [row[column] for row in rows if column < len(row)]
    marked = [cell for cell in cells if dialect.decimal in cell]
    thousands = bool(marked) and all(re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", c) for c in marked)
    if thousands and sum(bool(re.fullmatch(r"-?\d{3}", cell)) for cell in cells) > len(cells) / 20:
        raise InputError(
            f"is ambiguous: in '{marked[0]}' the '{dialect.decimal}' may mark thousands or "
            "decimals. Save the numbers without thousands separators."
        )
    if dialect.delimiter == "," and not marked and "-0" in cells:
        after = [row[column + 1] for row in rows if column + 1 < len(row)]
        if after and all(cell[:1].isdigit() and "." not in cell for cell in after):
            raise InputError(
                "is ambiguous: commas separate both its columns and its decimals. "
                "Save it with semicolons or tabs between the columns."
            )
