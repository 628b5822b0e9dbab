"""The files that a manifest's `path` cell names."""

import glob
import os
import re
from pathlib import Path, PureWindowsPath

from mfcgpe_dist.recordings import limits
from mfcgpe_dist.recordings.folders import files_below, is_clutter, natural_order
from mfcgpe_dist.recordings.labels import label_key

_RANGE = re.compile(r"\{(\d{1,18})(?:\.\.|-)(\d{1,18})\}")


def expand(folder: Path, cell: str) -> list[Path]:
    """A file, a folder, a glob or a range such as {98..123}.csv. What is missing is kept."""
    if os.path.isfile(folder / cell):
        return [folder / cell]
    names = [_portable(folder, cell)]
    while found := _RANGE.search(names[0]):
        first, last = sorted(map(int, found.groups()))
        limits.check(
            len(names) * (last - first + 1), limits.RECORDINGS, "files", "Narrow the range."
        )
        digits = len(found[1]) if found[1].startswith("0") else 0
        numbers = [f"{number:0{digits}}" for number in range(first, last + 1)]
        names = [_RANGE.sub(number, name, count=1) for name in names for number in numbers]
    return [path for name in names for path in _files(folder, name, forgiving=len(names) == 1)]


def _portable(folder: Path, cell: str) -> str:
    """A path from Windows. An absolute one is followed from where it passes this folder's name."""
    windows = PureWindowsPath(cell)
    if windows.drive and os.name != "nt":
        parts, own = (
            [label_key(part) for part in windows.parts[:-1]],
            label_key(folder.resolve().name),
        )
        if own in parts:
            return "/".join(windows.parts[len(parts) - parts[::-1].index(own) :])
    return os.path.expanduser(cell.replace("\\", "/"))


def _files(folder: Path, name: str, forgiving: bool) -> list[Path]:
    path = folder / name
    if not os.path.exists(path):
        if re.search(r"[*?\[]", name):
            return _matches(folder, name) or [path]
        path = _respelled(folder, name) if forgiving else path
    return files_below(path) or [path] if os.path.isdir(path) else [path]


def _matches(folder: Path, pattern: str) -> list[Path]:
    limits.check(pattern.count("**"), 2, "'**' in a pattern", "Use one.")
    limits.check(pattern.count("/"), limits.NESTING, "levels of folders", "Shorten the pattern.")
    paths = set()
    for name in glob.iglob(pattern, root_dir=folder, recursive=True):
        path = folder / name
        # A pattern that spells out the start of a name asks for those files, whatever they are.
        hidden = (
            is_clutter(path) and Path(pattern).name.startswith("*") or path.suffix == ".tdms_index"
        )
        if os.path.isfile(path) and not hidden and "__MACOSX" not in path.parts:
            paths.add(path)
            limits.check(len(paths), limits.RECORDINGS, "files", "Narrow the pattern.")
    return sorted(paths, key=natural_order)


def _respelled(folder: Path, name: str) -> Path:
    """Windows and macOS ignore letter case and how an accent is composed."""
    path = folder
    for part in Path(name).parts:
        if not os.path.exists(path / part) and os.path.isdir(path):
            same = [entry for entry in os.listdir(path) if label_key(entry) == label_key(part)]
            part = same[0] if len(same) == 1 else part
        path /= part
    return path
