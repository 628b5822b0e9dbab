"""Delimited text, with its signals in columns or in rows."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings import limits
from mfcgpe_dist.recordings.channels import Channel
from mfcgpe_dist.recordings.facts import facts_in_text
from mfcgpe_dist.recordings.rates import rates_in_text
from mfcgpe_dist.recordings.shapes import FEWEST_IN_ROW
from mfcgpe_dist.recordings.text.cells import ALIGNED, Dialect, Kind, best_dialect
from mfcgpe_dist.recordings.text.decoding import pieces, probes
from mfcgpe_dist.recordings.text.layout import spread
from mfcgpe_dist.recordings.text.records import MOST_ROWS, record_channels
from mfcgpe_dist.recordings.text.serial import SerialLog, find_serial_log
from mfcgpe_dist.recordings.text.table import Text, table_channels

_OPENING = 2_000


def channels(path: Path, encoding: str) -> list[Channel]:
    text = partial(pieces, path, encoding)
    if "\0" in next(iter(text()))[:_OPENING]:
        raise InputError(
            "is neither text nor a format that can be read. Export it as CSV, WAV, MAT, TDMS or "
            "UFF; if it is UTF-16 text, give --encoding utf-16-le."
        )
    found = text_channels(text, probes(path, encoding))
    if not found:
        raise InputError("holds no block of numbers. Export the waveform, or leave this file out.")
    return found


def text_channels(text: Text, further: list[str], place: str = "line") -> list[Channel]:
    lines = _opening_lines(text)
    if log := find_serial_log(spread(lines, 40)):
        return _log_channels(log, text, further, place)
    if found := record_channels(text, lines, place):
        return found
    openings = _line_openings(text) if len(lines) < 4 * MOST_ROWS else []
    dialects = {at: d for at, line in enumerate(openings) if (d := _row_dialect(line))}
    if not dialects:
        return table_channels(text, further, place)
    titles = [line for at, line in enumerate(openings) if at not in dialects]
    rates, facts = rates_in_text(titles), facts_in_text(titles)
    found = []
    for number, (at, dialect) in enumerate(dialects.items(), 1):
        column = partial(_as_column, text, at, dialect)
        for channel in table_channels(column, [], f"{place} {at + 1}, cell"):
            _check_opening(channel)
            found.append(replace(channel, number=number, group=None, rates=rates, facts=facts))
    return found


def _opening_lines(text: Text) -> list[str]:
    """The first of them, enough for their shape to show. A line that is too long is left out."""
    opening, lines = "", [""]
    for piece in text():
        opening += piece
        lines = opening.split("\n", _OPENING)
        if len(opening) > limits.LINE_CHARACTERS or len(lines) > 4 * MOST_ROWS:
            return lines[:-1]
    return lines


def _log_channels(log: SerialLog, text: Text, further: list[str], place: str) -> list[Channel]:
    later = "".join(log.rows(["\n".join(further)])).split("\n") if further else []
    found = []
    for channel in table_channels(lambda: log.rows(text()), later, place):
        # The monitor's own stamp is not one of the line's columns.
        number = channel.number - log.stamped
        if 0 < number <= len(log.names):
            channel = replace(channel, title=log.names[number - 1], unit=log.units[number - 1])
        found.append(replace(channel, number=number, title=channel.title if number else "time"))
    return found


def _check_opening(row: Channel) -> None:
    """With no header to say so, a speed before the samples would pass for an impact."""
    first, rest = row.head[:4], row.head[4:]
    if len(rest) >= 4 * FEWEST_IN_ROW and not row.rises and np.ptp(rest):
        far = np.abs(first - np.median(rest)) > 3 * np.ptp(rest)
        if far.any():
            raise InputError(
                f"has {first[far.argmax()]:g} at {row.locate(int(far.argmax()))}, far outside the "
                "signal: a speed or a count? Remove it, or add a header that names each cell."
            )


def _line_openings(text: Text) -> list[str]:
    """How each line begins, if there are few enough for each to be a signal."""
    openings = [""]
    for piece in text():
        first, *others = piece.rstrip("\n").split("\n", MOST_ROWS + 1)
        openings[-1] = (openings[-1] + first[:_OPENING])[:_OPENING]
        openings += [line[:_OPENING] for line in others]
        if len(openings) > MOST_ROWS:
            return []
        openings += [""] * min(len(piece) - len(piece.rstrip("\n")), MOST_ROWS)
    return openings


def _row_dialect(opening: str) -> Dialect | None:
    if len(opening) < 2 * FEWEST_IN_ROW:
        return None
    # The opening may stop inside a cell.
    dialect = best_dialect([opening.strip("[] ")])
    kinds = [dialect.kind(cell) for cell in dialect.split(opening)]
    values = kinds.count(Kind.NUMBER) + kinds.count(Kind.STAMP)
    return dialect if values >= max(FEWEST_IN_ROW, kinds.count(Kind.WORD)) else None


def _as_column(text: Text, line: int, dialect: Dialect) -> Iterator[str]:
    """One line with a cell to each row. An empty cell becomes a pair of quotes: a missing value."""
    rest = ""
    for piece in _line(text, line):
        rest += piece
        end = rest.rfind(dialect.delimiter)
        while end > 0 and rest.count('"', 0, end) % 2:
            end = rest.rfind(dialect.delimiter, 0, rest.rfind('"', 0, end))
        if end > 0 and len(rest) > 1 << 16:
            yield _rows(rest[:end], dialect)
            rest = rest[end + 1 :]
    yield _rows(rest.rstrip(dialect.delimiter + " ]"), dialect)


def _rows(part: str, dialect: Dialect) -> str:
    if dialect.delimiter == ALIGNED:
        return "\n".join(part.strip("[]").split()) + "\n"
    cells = re.findall(
        rf' *("[^"]*"|[^{dialect.delimiter}]*) *[{dialect.delimiter}]',
        part.lstrip("[") + dialect.delimiter,
    )
    return "\n".join([cell or '""' for cell in cells]) + "\n"


def _line(text: Text, line: int) -> Iterator[str]:
    at = 0
    for piece in text():
        parts = piece.split("\n", line - at + 1)
        yield from islice(parts, line - at, line - at + 1)
        at += len(parts) - 1
        if at > line:
            return
