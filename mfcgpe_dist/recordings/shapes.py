"""Tables that do not hold a signal in each column: a window in each row, or names in a column."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings.channels import HEAD, Channel, words_of
from mfcgpe_dist.recordings.labels import label_key

ROWS = "rows"
FEWEST_IN_ROW = 32
BLOCK = 256  # A corner of this many rows and columns shows which way time runs.
_MOST_SENSORS = 64
_FEWEST_OF_A_NAME = 8
_NAMING = re.compile(
    r"(.* )?(axis|achse|sensor|channel|kanal|field|variable|signal|tag|device|node|machine|asset"
    r"|label|class|fault|condition|target|run|trial|segment|window|record(ing)?|file)"
    r"( (id|name|type|no|number))?|id|name"
)
_ANNOTATING = re.compile(r"quality|comments?|notes?|remarks?|events?|flags?|markers?|alarm")
_STATUSES = {
    "ok",
    "good",
    "bad",
    "alarm",
    "warning",
    "error",
    "valid",
    "true",
    "false",
    "on",
    "off",
}


def time_runs_across(corner: np.ndarray, width: int) -> bool:
    """Whether each row is a window, rather than one instant of many sensors.

    Neighbouring samples depend on each other. Where they don't tell, so many sensors are unlikely.
    """
    with np.errstate(all="ignore"):
        corner = np.nan_to_num(np.asarray(corner, np.float64))
        corner = corner - corner.mean(axis=0)
        corner -= corner.mean(axis=1, keepdims=True)
        across, down = _dependence(corner), _dependence(corner.T)
    return not down > 2 * across + 0.05 if width > _MOST_SENSORS else across > down + 0.05


def _dependence(rows: np.ndarray) -> float:
    products = [np.abs((rows[:, lag:] * rows[:, :-lag]).sum(axis=1)) for lag in (1, 2, 3)]
    return float(np.mean(products) / np.square(rows).sum(axis=1).mean())


def joined_rows(
    name: str, number: int, width: int, rows: Callable[[], np.ndarray], **known: object
) -> Channel:
    """The rows end to end. They need not follow each other in time, so the user must ask."""
    title = f"{name}.{ROWS}" if name else ROWS
    read = cache(lambda: np.ravel(rows()))
    caveat = (
        f"holds a window of {width:,} samples in each row. To read the rows end to end, give "
        f"--channel {title}, and --window {width} so that no window spans two."
    )
    return Channel(
        title,
        number,
        read,
        lambda: read()[:HEAD],
        locate=lambda at: f"sample {at % width + 1} of window {at // width + 1}",
        group=title,
        caveat=caveat,
        **known,  # type: ignore[arg-type]
    )


def is_naming(title: str | None) -> bool:
    return bool(_NAMING.fullmatch(" ".join(words_of(title or ""))))


def may_name_signals(title: str | None, cells: Sequence[str], *, numbers: bool) -> bool:
    """Whether a column, by some of its cells, may say which signal each row belongs to."""
    names = set(filter(None, cells))
    if not 1 < len(names) <= len(cells) / 4 or _ANNOTATING.search((title or "").lower()):
        return False
    if numbers:
        whole = all(re.fullmatch(r"\d+(\.0)?", name) for name in names)
        return whole and is_naming(title) and len(names) <= 16
    if _STATUSES & set(map(str.lower, names)) and not is_naming(title):
        return False
    return cells.count("") < len(cells) / 10


def split_by_name(channels: Sequence[Channel], names: Sequence[str]) -> list[Channel]:
    """A long table's signals: each of `channels` once for each name, which every row has."""
    codes: dict[str, int] = {}
    code_of = cache(lambda name: codes.setdefault(label_key(name), len(codes)))
    owners = np.fromiter(map(code_of, names), np.int32)
    common = np.bincount(owners) >= _FEWEST_OF_A_NAME
    firsts = np.unique(owners, return_index=True)[1]
    kept = {names[row]: code for code, row in enumerate(firsts) if common[code]}
    if len(kept) > _MOST_SENSORS:
        raise InputError(
            f"holds several signals one after another ({len(kept):,} names in a column). "
            "Save each in a file of its own."
        )
    columns = {channel: cache(channel.read) for channel in channels}
    if len(kept) < 2 or _is_one_recording(columns, owners):
        return list(channels)
    # A repeated header or a last line that is cut short costs no sample.
    for row in np.flatnonzero(~common[owners[:-1]]).tolist():
        if all(np.isfinite(read()[row : row + 1]).any() for read in columns.values()):
            raise InputError(
                f"has a stray name, '{names[row][:40]}', at {channels[0].locate(row)}. "
                "Correct it, or remove that row."
            )
    rows = {name: np.flatnonzero(owners == code) for name, code in kept.items()}
    parts = {
        channel: {name: _part(channel, read, name, own) for name, own in rows.items()}
        for channel, read in columns.items()
    }
    clocks = [c for c in channels if all(p.is_time or p.rises for p in parts[c].values())]
    others = [channel for channel in channels if channel not in clocks]
    signals = [c for c in others if any(np.ptp(p.head) for p in parts[c].values() if len(p.head))]
    found: list[Channel] = []
    for name in rows:
        for channel in signals:
            part = parts[channel][name]
            title = name if len(signals) == 1 else f"{name}/{channel}"
            found.append(replace(part, title=title, number=len(found) + 1, aliases=[channel.name]))
    return found + [replace(parts[clock][name], number=0) for clock in clocks for name in rows]


def _is_one_recording(
    columns: Mapping[Channel, Callable[[], np.ndarray]], owners: np.ndarray
) -> bool:
    """Whether the name changes now and then while a clock runs on, as a note of the state does."""
    changes = np.flatnonzero(np.diff(owners))
    clock = next((channel for channel in columns if channel.is_time and channel.rises), None)
    if clock is None or len(changes) > len(owners) / HEAD:
        return False
    steps = np.diff(columns[clock]())
    at_changes = steps[changes[changes < len(steps)]]
    return bool(np.all((at_changes >= 0) & (at_changes <= 2 * np.max(np.diff(clock.head)))))


def _part(channel: Channel, read: Callable[[], np.ndarray], name: str, rows: np.ndarray) -> Channel:
    def take(count: int | None) -> np.ndarray:
        values = read()
        return values[rows[rows < len(values)][:count]]

    return replace(
        channel,
        read=partial(take, None),
        peek=partial(take, HEAD),
        group=(channel.group, name),
        length=None,
        locate=lambda at: channel.locate(int(rows[at])),
        expect=lambda: None,
    )
