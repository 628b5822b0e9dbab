"""A model as one C99 file that needs libm alone, and no heap."""

import inspect
import re
from importlib.resources import files
from typing import Any

import numpy as np

from mfcgpe_dist.export.c_functions import translate
from mfcgpe_dist.export.literals import c_number, c_numbers, c_string
from mfcgpe_dist.export.rendering import render
from mfcgpe_dist.export.source import gather
from mfcgpe_dist.model.ensemble import Ensemble
from mfcgpe_dist.model.model import Model
from mfcgpe_dist.model.verdict import REASONS
from mfcgpe_dist.model.vote import FAMILIAR, judge
from mfcgpe_dist.views import bands, impacts, loops, paper, robust

# The functions that each preset's template calls.
_STAGES = {
    "paper": (
        loops.mean_of,
        paper.mean_root,
        paper.time_features,
        loops.magnitudes,
        paper.frequency_features,
    ),
    "robust": (
        bands.fill_taper,
        bands.apply_taper,
        robust.from_spectrum,
        robust.from_envelopes,
        robust.from_envelope_spectra,
    ),
}


def c_file(model: Model) -> str:
    program = gather([*(_STAGES[model.settings.preset] if model.frame else ()), judge])
    ensemble = Ensemble(model)
    fixed, buffers = ensemble.constants, ensemble.buffers()
    arrays = {name: value for name, value in fixed.items() if isinstance(value, np.ndarray)}
    arguments = {name: c_number(value) for name, value in fixed.items() if name not in arrays}
    for name, array in arrays.items():
        arguments[name] = _view(f"({_element_type(array)} *)MODEL_{name.upper()}", array)
    for name, array in buffers.items():
        # Only doubles share the signal's memory: C assumes that different types never overlap.
        place = "stage.vote." if _element_type(array) == "double" else ""
        arguments[name] = _view(f"work->{place}{name}", array)
    filters: dict[str, Any] = {
        "c_number": c_number,
        "c_numbers": c_numbers,
        "c_string": c_string,
        "element_type": _element_type,
        "with_library": with_library,
    }
    return render(
        "predictor.c.j2",
        model,
        filters,
        translated=translate(program),
        arrays=arrays,
        buffers=buffers,
        arguments=[arguments[name] for name in list(inspect.signature(judge).parameters)[1:]],
        reasons=REASONS,
        familiar=FAMILIAR,
        **_extraction_facts(model),
    )


def with_library(code: str) -> str:
    """The code, after the types and the hand-written helpers that it needs."""
    folder = files(__package__) / "templates"
    helpers = (folder / "library.c").read_text("ascii").strip().split("\n\n")[1:]
    # Only calls count: a label's text may hold a helper's name.
    needed, called = [], set(re.findall(r"\b(\w+)\(", re.sub(r'"[^"\n]*"', "", code)))
    for helper in reversed(helpers):
        name, *calls = re.findall(r"\b((?:py|fft)_\w+)\(", helper)
        if name in called:
            needed.append(helper)
            called.update(calls)
    types = (folder / "types.c").read_text("ascii").strip()
    return "\n\n".join([types, *reversed(needed), code])


def _extraction_facts(model: Model) -> dict[str, Any]:
    """The FFT's `size`, the doubles of scratch it takes, and how many features must be finite."""
    if model.frame is None:
        return {"checked": len(model.features)}
    window = model.frame.window
    if model.settings.preset != "paper":
        size = robust.fft_size(window)
        room = (size + 2) + size + impacts.ENVELOPES * size + (size // 4 + 1)
    elif window.bit_count() == 1:
        size, room = window, window + 2
    else:
        size = 1 << (window + window // 2 - 1).bit_length()
        room = 4 * size
    return {
        "size": size,
        "signal_room": room,
        "checked": min(len(model.features), bands.BAND_FEATURES),
        "orders": model.frame.orders,
        "TIME_FEATURES": paper.TIME_FEATURES,
    }


def _element_type(array: np.ndarray) -> str:
    return "double" if array.dtype.kind == "f" else "int32_t"


def _view(pointer: str, array: np.ndarray) -> str:
    kind = "Matrix" if array.ndim == 2 else "Floats" if array.dtype.kind == "f" else "Ints"
    return f"({kind}){{{pointer}, {', '.join(map(str, array.shape))}}}"
