"""The sampling rate that a time column shows, and the check that no samples were lost.

Clocks are rounded, often more coarsely than one step, so the checks are made on ticks: the rows
at which the time changes. However an even clock is rounded, a tick advances it by less than one
step more than the rows that it covers.
"""

from collections.abc import Iterator

import numpy as np

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings.channels import Channel
from mfcgpe_dist.recordings.rates import AGREEMENT, Rate, plausible, roundest
from mfcgpe_dist.recordings.units import size_in

_BLOCK = 1 << 16
_UNITS = (1.0, 1e-3, 1e-6, 1e-9)
_REMEDY = "Split the file there, or if no samples were lost, remove that column and give --fs."


def clock_rate(clock: Channel, given: float | None) -> Rate | None:
    """Read a clock and check it. None if it is too coarse to give a rate, or has no unit."""
    times = clock.read()
    if not len(times):
        return None
    if not -1e300 < times.min() <= times.max() < 1e300:
        row = int(np.argmin(np.abs(times) < 1e300))
        raise InputError(f"has a missing time at {clock.locate(row)}. Repair or remove that row.")
    if clock.timestamps:
        _unwrap(times)
    elif clock.is_index and (period := times.max() + 1) in (2**8, 2**16):
        times = np.unwrap(times, period=period)  # a counter of one or two bytes
    first, last = _outer_ticks(times, clock)
    if last <= first:
        return None
    step = (times[last] - times[first]) / (last - first)
    slack = _check_even(times, step, first, clock) / (last - first)
    seconds = size_in(clock.unit, "time") or _unstated_unit(times[0], step, given)
    if seconds is None or not 1e-12 < step * seconds < 1e12:
        return None
    return Rate(roundest(1 / (step * seconds), min(slack, 1e-3)), "its time column", slack)


def _blocks(times: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    for at in range(0, len(times) - 1, _BLOCK):
        yield at, times[at : at + _BLOCK + 1]


def _unwrap(times: np.ndarray) -> None:
    """A time of day starts again at midnight, and one without hours at each hour."""
    for at, block in _blocks(times):
        for row in np.flatnonzero(np.diff(block) < -3_590)[:3]:
            back = block[row] - block[row + 1]
            period = next((p for p in (3_600, 43_200, 86_400) if 0 <= p - back < 10), 0)
            times[at + row + 1 :] += period


def _outer_ticks(times: np.ndarray, clock: Channel) -> tuple[int, int]:
    for at, block in _blocks(times):
        if (back := block[1:] < block[:-1]).any():
            where = clock.locate(at + int(back.argmax()) + 1)
            raise InputError(f"has a jump back in '{clock}' at {where}. {_REMEDY}")
    return int(np.searchsorted(times, times[0], "right")), int(np.searchsorted(times, times[-1]))


def _check_even(times: np.ndarray, step: float, first: int, clock: Channel) -> float:
    """Refuse a gap or a changing rate. Return the uncertainty of the whole span, in steps."""
    worst, worst_row, late, ticks, drift, drift_row = 0.0, 0, 0, 0, 0.0, 0
    for at, block in _blocks(times):
        rows, covered = _ticks(times, at, block)
        if not len(rows):
            continue
        every_row = len(rows) == len(block) - 1
        now, before = (block[1:], block[:-1]) if every_row else (times[rows], times[rows - 1])
        excess = (now - before) / step - covered
        off = np.abs((now - times[first]) / step - (rows - first))
        late, ticks = late + int(np.count_nonzero(excess > 0.6)), ticks + len(rows)
        worst, worst_row = max((worst, worst_row), (excess.max(), rows[excess.argmax()]))
        drift, drift_row = max((drift, drift_row), (off.max(), rows[off.argmax()]))
    # Ticks that are nearly a step late come from rounding only if they are common and regular.
    if worst > 1.05 or late and (late < ticks / 100 or drift > 2):
        size = times[worst_row] - times[worst_row - 1]
        raise InputError(
            f"has a gap in '{clock}' at {clock.locate(int(worst_row))}: a jump of {size:.6g}, "
            f"where the mean step is {step:.3g}. {_REMEDY}"
        )
    if drift > 2 + len(times) / ticks + len(times) / 500:
        raise InputError(
            f"is sampled unevenly: the rate changes near {clock.locate(int(drift_row))}. {_REMEDY}"
        )
    return max(2 * drift, 1.0 if ticks < len(times) - 1 else 1e-6)


def _ticks(times: np.ndarray, at: int, block: np.ndarray) -> tuple[np.ndarray, np.ndarray | int]:
    """The rows at which the time changes, and how many rows share the time on either side."""
    rows = at + 1 + np.flatnonzero(block[1:] != block[:-1])
    if len(rows) in (0, len(block) - 1):
        return rows, 1
    before = np.searchsorted(times, block[0])
    after = np.searchsorted(times, block[-1], "right")
    runs = np.diff(rows, prepend=before, append=after)
    return rows, np.maximum(runs[:-1], runs[1:])


def _unstated_unit(start: float, step: float, given: float | None) -> float | None:
    for seconds in _UNITS:
        since_1970 = 9e8 < start * seconds < 4e9 and plausible(1 / (step * seconds))
        if since_1970 or given and step != 1 and abs(given * step * seconds - 1) < AGREEMENT:
            return seconds
    return 1.0 if plausible(1 / step) else None
