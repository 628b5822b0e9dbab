"""One line on what more could be done with the shaft speed and the fault orders."""

from collections.abc import Iterable

from mfcgpe_dist.data.dataset import Loading
from mfcgpe_dist.data.scan import Scan
from mfcgpe_dist.data.windowing import WindowSettings
from mfcgpe_dist.recordings.recording import ReadOptions
from mfcgpe_dist.views.kinematics import ORDERS

_NEEDED_ORDERS = ("bpfi", "bpfo", "bsf")
_GEOMETRY = "--bpfi, --bpfo and --bsf, or the bearing's geometry"
_FEWEST_TURNS = 4

Known = tuple[float | None, ReadOptions]  # a recording's speed, and the options with its orders


def advice_for_training(scans: list[Scan], loading: Loading) -> list[str]:
    if not loading.layout.reads_speed:
        return []
    notes = _on_what_is_lacking([(scan.rpm, scan.source.options) for scan in scans], "every")
    slowest = min((scan.rpm for scan in scans if scan.rpm), default=None)
    if (
        slowest
        and (turns := loading.frame.window / loading.frame.fs * slowest / 60) < _FEWEST_TURNS
    ):
        notes.append(
            f"A window holds {turns:.2g} turns of the shaft at {slowest:g} rpm, too few to show a "
            "fault's rhythm. Give longer recordings, and a longer --window if you gave one."
        )
    return notes


def advice_for_predicting(
    frame: WindowSettings, recordings: Iterable[Known], silent: bool
) -> list[str]:
    """`silent` says that some view of the model could not be computed for some recording."""
    own, borrowing = [], False
    for rpm, options in recordings:
        borrows = bool(frame.bpfi) and all(getattr(options, name) is None for name in ORDERS)
        own.append((rpm, ReadOptions(**frame.orders) if borrows else options))  # type: ignore[arg-type]
        borrowing |= bool(borrows and rpm)
    notes = _on_what_is_lacking(own, "each") if silent else []
    if borrowing:
        notes.append(
            f"The fault orders are those of the training bearing. For another, give {_GEOMETRY}."
        )
    return notes


def _on_what_is_lacking(recordings: list[Known], each: str) -> list[str]:
    speed = any(rpm is None for rpm, _ in recordings)
    orders = any(getattr(own, name) is None for _, own in recordings for name in _NEEDED_ORDERS)
    lacking = ["shaft speed (--rpm)"] * speed + [f"fault orders ({_GEOMETRY})"] * orders
    if not lacking:
        return []
    return [
        f"With {each} recording's {' and '.join(lacking)}, the model could also read the fault "
        "frequencies in the envelope, which carry over to other speeds and machines."
    ]
