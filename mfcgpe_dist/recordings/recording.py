"""What is known of a recording before and after its file is read."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class ReadOptions:
    """Values given for all files. A manifest's own cell takes precedence."""

    fs: float | None = None
    channel: str | None = None
    rpm: float | None = None
    bpfi: float | None = None
    bpfo: float | None = None
    bsf: float | None = None
    ftf: float | None = None
    encoding: str = "utf-8"


@dataclass(frozen=True)
class Source:
    """One recording that has been found but not read."""

    path: Path
    label: str | None = None
    options: ReadOptions = ReadOptions()
    bearing: str | None = None
    start: float | None = None
    stop: float | None = None
    # Every cell of the manifest's row under its lower-case header, for `--hold-out`.
    columns: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Recording:
    """A usable signal: one-dimensional, finite, not wholly flat, and cut to the source's span."""

    source: Source
    signal: np.ndarray
    fs: float
    channel: str | None = None
    unit: str | None = None
    how_read: str = ""
