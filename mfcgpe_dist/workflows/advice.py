"""One line on what more could be done with the shaft speed and the fault orders."""

from collections.abc import Iterable

from mfcgpe_dist.model.model import Frame
from mfcgpe_dist.recordings.recording import ReadOptions
from mfcgpe_dist.views.bearing import ORDERS

_NEEDED_ORDERS = ("bpfi", "bpfo", "bsf")
_GEOMETRY = "--bpfi, --bpfo and --bsf, or the bearing's geometry"


def _lacking(recordings: list[ReadOptions]) -> str | None:
    speed = any(options.rpm is None for options in recordings)
    orders = any(getattr(each, name) is None for each in recordings for name in _NEEDED_ORDERS)
    wanted = ["shaft speed (--rpm)"] * speed + [f"fault orders ({_GEOMETRY})"] * orders
    return " and ".join(wanted) or None


def advice_for_training(preset: str, recordings: Iterable[ReadOptions]) -> list[str]:
    if preset == "paper" or not (lacking := _lacking(list(recordings))):
        return []
    return [
        f"With every recording's {lacking}, the model could also read the fault frequencies in "
        "the envelope, which carry over to other speeds and machines."
    ]


def advice_for_predicting(
    frame: Frame, recordings: Iterable[ReadOptions], silent: bool
) -> list[str]:
    """`silent` says that some view of the model could not be computed for some recording."""
    recordings = list(recordings)
    borrowing = [
        options
        for options in recordings
        if frame.bpfi and options.rpm and all(getattr(options, name) is None for name in ORDERS)
    ]
    notes = []
    if silent:
        own = [options for options in recordings if options not in borrowing]
        notes.append(
            f"Some views could not vote. With each recording's {_lacking(own)}, the model could "
            "also read the fault frequencies in the envelope."
        )
    if borrowing:
        notes.append(
            f"The fault orders are those of the training bearing. For another, give {_GEOMETRY}."
        )
    return notes
