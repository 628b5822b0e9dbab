"""Spreadsheets, through calamine. Each sheet is then read as the text that it would paste as."""

import datetime
import re
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from python_calamine import CalamineWorkbook, SheetTypeEnum

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings import limits
from mfcgpe_dist.recordings.channels import Channel
from mfcgpe_dist.recordings.text.decoding import in_pieces

_PIECE = 1 << 20
_REMEDY = "Save the sheet as CSV."


def channels(path: Path, encoding: str) -> list[Channel]:
    from mfcgpe_dist.recordings.formats.delimited import text_channels

    tables = {}
    for name, rows in sheets(path):
        lines = ["\t".join(row) for row in rows]
        text = partial(in_pieces, "\n".join(lines) + "\n")
        further = lines[:: max(1, len(lines) // 40)] if len(lines) > 10_000 else []
        tables[name] = (text_channels(text, further, f"sheet '{name}', row"), len(rows), rows[0])
    # A sheet of settings or results is no rival to a sheet of samples.
    sizes = {name: max(length, len(row)) for name, (found, length, row) in tables.items() if found}
    kept = [name for name, size in sizes.items() if size >= min(64, max(sizes.values()))]
    if len(kept) > 1:
        for name in kept:
            for channel in tables[name][0]:
                channel.title, channel.name = f"{name}/{channel}", f"{name}/{channel.name}"
    return [channel for name in kept for channel in tables[name][0]]


def sheets(path: Path) -> Iterator[tuple[str, list[list[str]]]]:
    """Each sheet that is not empty, with its cells as text."""
    _check_size(path)
    with (
        path.open("rb") as stream,
        CalamineWorkbook.from_filelike(stream) as book,
    ):
        for sheet in book.sheets_metadata:
            if sheet.typ == SheetTypeEnum.WorkSheet:
                cells = book.get_sheet_by_name(sheet.name, load_merged_cells=False)
                rows = cells.to_python(skip_empty_area=False)
                if rows:
                    yield sheet.name, [[_text(cell) for cell in row] for row in rows]


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if type(cell) is datetime.date:  # how a timestamp at midnight arrives
        return f"{cell} 00:00:00"
    return " ".join(str(cell).split())


def _check_size(path: Path) -> None:
    limits.check(path.stat().st_size, limits.WORKBOOK_BYTES, "bytes in a spreadsheet", _REMEDY)
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if not any(n.startswith("xl/") or n == "content.xml" for n in archive.namelist()):
            raise InputError("is an archive, not a spreadsheet. Unpack it first.")
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.check(unpacked, limits.WORKBOOK_BYTES, "bytes when unpacked", _REMEDY)
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                cells = _extent(archive, name)
                limits.check(cells, limits.WORKBOOK_CELLS, "cells in a sheet's range", _REMEDY)


def _extent(archive: zipfile.ZipFile, name: str) -> int:
    """calamine sets memory aside for every cell up to the farthest, however few are filled."""
    width, height = 0, 0
    with archive.open(name) as stream:
        while piece := stream.read(_PIECE):
            piece += stream.readline(64)
            cells = re.findall(rb' r="([A-Z]{1,3})(\d{1,10})"[^>/]*>', piece)
            for letters in {letters for letters, _ in cells}:
                column = sum((code - 64) * 26**at for at, code in enumerate(reversed(letters)))
                width = max(width, column)
            height = max([height, *(int(row) for _, row in cells)])
    return width * height
