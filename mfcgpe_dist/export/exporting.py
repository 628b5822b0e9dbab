"""A model as the text of a standalone file."""

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.export.c_file import c_file
from mfcgpe_dist.export.latex_file import latex_file
from mfcgpe_dist.export.python_file import python_file
from mfcgpe_dist.model.model import Model

FORMATS = {"python": python_file, "c": c_file, "latex": latex_file}


def export_model(model: Model, to: str) -> str:
    if to not in FORMATS:
        raise InputError(f"There is no export format {to!r}. Choose {', '.join(FORMATS)}.")
    return FORMATS[to](model)
