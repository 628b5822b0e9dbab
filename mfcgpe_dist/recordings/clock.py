"""The sampling rate that a time column shows, and the check that no samples were lost.

A clock is sound if any of three accounts fits it.

Rounded to fixed decimals, often more coarsely than one step: the checks are made on ticks, the rows
at which the time changes. A tick advances it by less than one step more than the rows it covers.

Rounded to significant digits: some even clock passes within the rounding of every row.

Stamped late, singly or in batches: lateness passes, but a loss delays all the rows after it. So the
least late row of each stretch must stay on one straight line.
"""

import re
from collections.abc import Iterator
from datetime import datetime

import numpy as np

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings.channels import Channel
from mfcgpe_dist.recordings.rates import (
    AGREEMENT,
    Rate,
    check_not_a_trend,
    plausible,
    roundest,
)
from mfcgpe_dist.recordings.times import from_count
from mfcgpe_dist.recordings.units import size_in

_BLOCK = 1 << 16
_DAY = 86_400.0
_UNITS = (1.0, 1e-3, 1e-6, 1e-9, _DAY)
_DAY_COUNTS = ((30_000, 60_000), (720_000, 760_000))  # our years, to Excel and to MATLAB
_EDGE_ROWS = 4  # A logger may stumble as it starts or stops, which spoils no window.
_STRETCH_ROWS = 64
_REMEDY = "Split the file there, or if no samples were lost, remove that column and give --fs."

Step = tuple[float, float]  # in the clock's unit, and how far off it may be as a fraction


def clock_rate(clock: Channel, given: float | None) -> Rate | None:
    """Read a clock and check it. None if it is too coarse to give a rate, or has no unit."""
    if not (clock.is_time or clock.is_index or _passes_for_time(clock, given)):
        return None
    times = clock.read()
    if not len(times):
        return None
    if not -1e30 < times.min() <= times.max() < 1e30:
        row = int(np.argmin(np.abs(times) < 1e30))
        raise InputError(f"has a missing time at {clock.locate(row)}. Repair or remove that row.")
    unit = size_in(clock.unit, "time")
    if unit and len(clock.head) > 1:
        check_not_a_trend(float(np.quantile(np.diff(clock.head), 0.25)) * unit, f"'{clock}'")
    if clock.timestamps:
        _unwrap(times)
    elif clock.is_index and (period := times.max() + 1) in (2**8, 2**16):
        times = np.unwrap(times, period=period)  # a counter of one or two bytes
    try:
        found = _even_step(times, clock)
    except InputError:
        found = None if clock.is_index else _uneven_step(times.astype(float), unit, given)
        if found is None:
            raise
    if found is None:
        return None
    step, slack = found
    seconds = unit or _unstated_unit(times[0], step, given)
    if seconds is None or not 1e-12 < step * seconds < 1e12:
        return None
    return Rate(roundest(1 / (step * seconds), min(slack, 1e-3)), "its time column", slack)


def clock_start(clock: Channel, hz: float) -> datetime | None:
    """The first value of a clock that counts from a known date, as one since power-on does not."""
    if clock.timestamps or len(clock.head) < 2:
        return None
    start, step = clock.head[0], np.diff(clock.head).mean()
    unit = size_in(clock.unit, "time") or _unstated_unit(start, step, hz) if step > 0 else None
    if not unit or not _is_date(start, unit):
        return None
    return from_count(start, None if unit == _DAY else unit)


def _passes_for_time(column: Channel, given: float | None) -> bool:
    """Whether a column that rises, but is not called a time, is one. It may be a run-up's speed."""
    start, steps = column.head[0], np.diff(column.head)
    if given and any(_matching_unit(s, given, 0.05) for s in (steps.mean(), np.median(steps))):
        return True
    plain = start == 0 and not column.unit and not re.search(r"[(\[]", column.name)
    # Only the plainest of clocks may contradict a rate that is stated.
    if given:
        return plain and column.is_anonymous and np.ptp(steps) <= steps.mean()
    dated = any(_is_date(start, unit) for unit in _UNITS)
    return plain or column.is_anonymous and (dated or abs(start) < 100)


def _is_date(count: float, seconds: float) -> bool:
    if seconds == _DAY:
        return any(first < count < last for first, last in _DAY_COUNTS)
    return 9e8 < count * seconds < 4e9


def _matching_unit(step: float, hz: float, tolerance: float) -> float | None:
    return next((unit for unit in _UNITS if abs(hz * step * unit - 1) < tolerance), None)


def _unstated_unit(start: float, step: float, given: float | None) -> float | None:
    if given and step != 1 and (unit := _matching_unit(step, given, AGREEMENT)):
        return unit
    if _is_date(start, _DAY) and step < 1e-5:
        return _DAY
    for seconds in _UNITS[:-1]:
        # Microseconds since power-on may look like seconds since 1970, but for their step.
        if _is_date(start, seconds) and (seconds < 1 or step <= 60 or step % 60 == 0):
            return seconds
    # A smaller step is as likely to be in days.
    return 1.0 if plausible(1 / step) and step > 0.99e-6 else None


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


def _even_step(times: np.ndarray, clock: Channel) -> Step | None:
    first, last = _outer_ticks(times, clock)
    if last <= first:
        return None
    step = (times[last] - times[first]) / (last - first)
    return step, _check_even(times, step, first, clock) / (last - first)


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


def _uneven_step(times: np.ndarray, unit: float | None, given: float | None) -> Step | None:
    if len(times) < 4 * _STRETCH_ROWS or times[-1] <= times[0]:
        return None
    if found := _rounded_step(times):
        return found
    times = times[_EDGE_ROWS:-_EDGE_ROWS]
    expected = None
    if given and (unit := unit or _matching_unit(np.ptp(times) / len(times), given, 0.2)):
        expected = 1 / (given * unit)
    return _stated_step(times, expected) or _late_step(times, expected)


def _rounded_step(times: np.ndarray) -> Step | None:
    """For a clock kept to a few significant digits, or in single precision."""
    decades = 10 ** np.floor(np.log10(np.maximum(np.abs(times), 1e-30)))
    errors = np.spacing(np.abs(times).astype(np.float32)).astype(float)
    for digits in range(2, 7):
        counts = times / decades * 10 ** (digits - 1)
        if np.abs(counts - counts.round()).max() < 1e-6:
            errors = decades * 10.0 ** (1 - digits) * 0.501
            break
    else:
        if np.any(times.astype(np.float32) != times):
            return None
    rows, passed, room = np.arange(1, len(times)), times[1:] - times[0], errors[1:] + errors[0]
    least, most = ((passed - room) / rows).max(), ((passed + room) / rows).min()
    return ((least + most) / 2, (most - least) / most + 1e-9) if 0 < least <= most else None


def _stated_step(times: np.ndarray, expected: float | None) -> Step | None:
    """Whole milliseconds at 995 Hz look like losses at 1,000 Hz: only a stated rate can tell."""
    steps = np.diff(times)
    if expected is None or not np.any(steps > 0):
        return None
    offsets = times - expected * np.arange(len(times))
    fits = np.ptp(offsets) < min(steps[steps > 0].min(), expected * 0.999)
    return (expected, 1 / len(times)) if fits else None


def _late_step(times: np.ndarray, expected: float | None) -> Step | None:
    steps = np.diff(times)
    step, usual = float(steps.mean()), float(np.median(steps))
    if step <= 0:
        return None
    batch = len(steps) / max(int(np.sum(steps > 2 * step)), 1) if usual < step / 2 else 1
    size = min(max(_STRETCH_ROWS, int(4 * batch)), len(times) // 4)
    starts = np.arange(len(times) // size) * size
    for _ in range(3):
        lateness = times - step * np.arange(len(times))
        least = np.minimum.reduceat(lateness, starts)
        step += np.median(np.diff(least)) / size
    # Batches cannot be told from bursts with pauses between them, but by the rate.
    steady = abs(step - usual) <= AGREEMENT * step + np.median(np.abs(steps - usual))
    slack = np.ptp(least) / (step * len(times)) + 1e-6
    confirmed = expected and abs(step / expected - 1) <= max(AGREEMENT, min(slack, 0.02))
    backwards = np.count_nonzero(steps < 0)
    if size < batch or not (confirmed or steady and batch == 1) or 0 < backwards < 5:
        return None
    noise = 8 * np.median(np.abs(np.diff(least)))
    if batch == 1:  # Frequent losses must not pass for noise.
        noise = min(noise, 3 * np.quantile(np.abs(steps - step), 0.9))
    noise = max(noise, 0.6 * step * batch)
    # A host that stalls catches up later, which no loss does.
    lasting = np.minimum.accumulate(least[::-1])[::-1]
    worst = np.median(np.maximum.reduceat(lateness, starts) - least)
    ending = lateness[-max(_EDGE_ROWS, round(batch)) :].min() - least[-1]
    drift = np.ptp(np.quantile(least, [0.1, 0.9]))
    if (
        np.diff(lasting).max() > noise
        or ending > noise + worst * (batch == 1)
        or drift > 2 * noise + step * len(times) / 500
    ):
        return None
    return step + np.polyfit(starts, least, 1)[0], slack
