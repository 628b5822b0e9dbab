"""Checking the files that a command will write, before its work starts."""

from collections.abc import Sequence
from pathlib import Path

from mfcgpe_dist.cli.options import refuse_to_overwrite
from mfcgpe_dist.errors import InputError
from mfcgpe_dist.files import check_writable
from mfcgpe_dist.recordings.recording import ReadOptions
from mfcgpe_dist.recordings.sources import find_sources


def check_outputs(
    outputs: Sequence[Path | None],
    data: Sequence[Path | None],
    options: ReadOptions,
    others: Sequence[Path | None] = (),
) -> None:
    """Each output must be writable, and none of the data, their recordings or the other inputs."""
    wanted = list(filter(None, outputs))
    for out in wanted:
        check_writable(out)
        if sum(out.resolve() == other.resolve() for other in wanted) > 1:
            raise InputError(f"{out}: is named for two outputs. Give each its own file.")
        if out.exists():
            sources = (each for path in data if path for each in find_sources(path, options))
            refuse_to_overwrite(out, [*filter(None, (*data, *others)), *(s.path for s in sources)])
