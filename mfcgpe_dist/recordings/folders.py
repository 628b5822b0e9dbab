"""The recordings below a folder, in the order that people number them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from mfcgpe_dist.recordings import limits

_CLUTTER_SUFFIXES = re.compile(
    r"\.(bak|bmp|cfg|db|docx?|gif|html?|ini|ipynb|jpe?g|lnk|m|md5?|pdf|pkl|png|pptx?|py|rar"
    r"|rst|rtf|sha256|svg|tdms_index|tiff?|tmp|toml|url|xml|ya?ml|zip|7z)"
)
_CLUTTER_NAMES = re.compile(
    r"\..*|__macosx|__pycache__|\$recycle\.bin|system volume information|@eadir|lost\+found|icon\r"
)
_BACKUP_NAMES = re.compile(r"~.*|.*~")
_JSON_NUMBERS = 256
_NOT_VIBRATION = re.compile(
    r"(read[ _-]?me.*|lies[ _-]?mich|licen[cs]e|copying|changelog|notes?|info|description|metadata"
    r"|temp([ _-]?\d+)?|temperature?s?([ _-].*|\d*))(\.\w+)?"
)


def natural_order(path: Path) -> list[list[str | int]]:
    """A sort key that puts 2 before 10."""
    return [
        [int(piece) if at % 2 else piece for at, piece in enumerate(re.split(r"(\d+)", name))]
        for name in (*(part.casefold() for part in path.parts), str(path))
    ]


def is_clutter(path: Path, *, folder: bool = False) -> bool:
    """What systems and people leave beside recordings: read-mes, pictures, temperature logs."""
    name = path.name.lower()
    if _CLUTTER_NAMES.fullmatch(name):
        return True
    if folder:
        return False
    if _BACKUP_NAMES.fullmatch(name) or _NOT_VIBRATION.fullmatch(name):
        return True
    suffix = path.suffix.lower()
    return _is_metadata(path) if suffix == ".json" else bool(_CLUTTER_SUFFIXES.fullmatch(suffix))


def _is_metadata(path: Path) -> bool:
    """Whether a JSON file holds settings, a model or results, rather than samples."""
    try:
        if not path.is_file():
            return True
        with path.open("rb") as stream:
            opening = stream.read(1 << 16)
    except OSError:
        return False  # Reading it as a recording will say why.
    results = re.search(rb'"(format":\s*"mfcgpe|fingerprint"|confidence"|how_read"|runs")', opening)
    return bool(results) or len(re.findall(rb'[\[,:]\s*"?-?\d', opening)) < _JSON_NUMBERS


def files_below(folder: Path, skipped: list[Path] | None = None) -> list[Path]:
    """Every file but the clutter, which is added to `skipped`."""
    files = []
    for path in _walk(folder, (), [] if skipped is None else skipped):
        files.append(path)
        limits.check(len(files), limits.RECORDINGS, "files", "Give a smaller folder.")
    return sorted(files, key=natural_order)


def _walk(folder: Path, above: tuple[Path, ...], skipped: list[Path]) -> Iterator[Path]:
    limits.check(len(above), limits.NESTING, "levels of folders", "Give a folder further down.")
    if (real := folder.resolve()) in above:  # a link that leads back up
        return
    try:
        paths = [folder / name for name in os.listdir(folder)]
    except OSError:
        if not above:
            raise
        yield folder  # to be listed as unusable, so that the others can go on
        return
    for path in paths:
        is_folder = os.path.isdir(path)
        if is_clutter(path, folder=is_folder):
            skipped.append(path)
        elif is_folder:
            yield from _walk(path, (*above, real), skipped)
        else:
            yield path
