"""CSV that a spreadsheet opens as it was meant."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def csv_bytes(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """UTF-8, with an apostrophe before text that a spreadsheet would run as a formula."""
    text = io.StringIO()
    for row in (headers, *rows):
        csv.writer(text).writerow(
            f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row
        )
    content = text.getvalue()
    # Excel needs the mark to read UTF-8, and scripts are better off without it.
    return content.encode("ascii" if content.isascii() else "utf-8-sig", "backslashreplace")
