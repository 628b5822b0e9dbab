"""Checking the files that a command will write, before its work starts."""

import os
from collections.abc import Sequence
from pathlib import Path

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.files import Kind, check_writable


def check_outputs(
    outputs: Sequence[tuple[Path | None, Kind]], inputs: Sequence[Path | None] = ()
) -> None:
    """Each output must be writable, and new, empty or an earlier output of its kind.

    `inputs` are the files that the command names: one may be an earlier output too, such as the
    model that a fit starts from, or a table of verdicts that serves as a manifest.
    """
    places = set()
    for out, kind in outputs:
        if out is None:
            continue
        if any(os.path.isfile(out) and os.path.isfile(p) and out.samefile(p) for p in inputs if p):
            raise InputError(f"{out}: is one of the inputs, and would be lost. Use another name.")
        check_writable(out, kind)
        if out.resolve() in places:
            raise InputError(f"{out}: is named for two outputs. Give each its own file.")
        places.add(out.resolve())
