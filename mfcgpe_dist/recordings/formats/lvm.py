"""LabVIEW measurement files, through lvm_read."""

import re
from pathlib import Path
from typing import Any

import lvm_read
import numpy as np

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings.channels import Channel, in_memory
from mfcgpe_dist.recordings.facts import facts_in_text
from mfcgpe_dist.recordings.formats import delimited
from mfcgpe_dist.recordings.formats.detection import PARSING_LITERALS
from mfcgpe_dist.recordings.rates import Rate, rate_from_step
from mfcgpe_dist.recordings.text.decoding import pieces
from mfcgpe_dist.recordings.units import canonical_unit

# lvm_read needs some twenty times a file's size in memory; a larger one is read as a text table.
_LARGEST = 32 << 20
_CLOCK = "X_Value"


def channels(path: Path, encoding: str) -> list[Channel]:
    if path.stat().st_size > _LARGEST:
        return delimited.channels(path, encoding)
    # Unlike `read`, `read_str` neither loads nor writes a pickle beside the file.
    text = "".join(pieces(path, encoding)).rstrip("\n") + "\n"
    with PARSING_LITERALS:
        content = lvm_read.read_str(text)
    facts = facts_in_text(text[: text.find("***End_of_Header")].split("\n")[:100])
    segments = [content[n] for n in range(content["Segments"]) if len(content[n].get("data", ()))]
    if not segments:
        return []
    first = segments[0]
    if "Frequency" in first.get("X_Dimension", ()):
        raise InputError("holds a spectrum, not a time signal. Export the waveform.")
    names = [name for name in first["Channel names"] if name != "Comment"]
    if any(segment["Channel names"] != first["Channel names"] for segment in segments):
        raise InputError("has segments with different channels. Save one to a file.")
    found = []
    for column, name in enumerate(names[: first["data"].shape[1]]):
        # The header has no entry for the first clock, and a clock goes by its channel's.
        entry = column - (names[0] == _CLOCK) + (name == _CLOCK)
        values = np.concatenate([_values(segment, column, entry) for segment in segments])
        if np.isnan(values).all():
            continue
        if name == _CLOCK:
            # LabVIEW counts in steps of 1 where it was given no timing.
            timed = _entry(first, "Delta_X", entry) != 1
            found.append(in_memory(name, column + 1, values, unit="s" if timed else None))
            continue
        rate = None if _CLOCK in names else _rate(_entry(first, "Delta_X", entry) or 1, text)
        unit = canonical_unit(_entry(first, "Y_Unit_Label", entry))
        rates = [rate] if rate else []
        found.append(in_memory(name, column + 1, values, unit=unit, rates=rates, facts=facts))
    if _CLOCK not in names:
        _check_joined(segments)
    return found


def _rate(step: float, text: str) -> Rate | None:
    """A step of 0.000020 is as likely to be 51,200 Hz as 50,000."""
    six_decimals = re.search(r"^Delta_X[\t,]0[.,]\d{6}\b", text[:10_000], re.MULTILINE)
    return rate_from_step(step, last_digit=1e-6 if six_decimals else None)


def _entry(segment: dict[str, Any], key: str, entry: int) -> Any:
    return next(iter(segment.get(key, [])[entry:]), None)


def _values(segment: dict[str, Any], column: int, entry: int) -> np.ndarray:
    """A channel that is shorter than the others has empty cells past its stated length."""
    values, stated = segment["data"][:, column], _entry(segment, "Samples", entry)
    if isinstance(stated, int) and np.isnan(values[stated:]).all():
        return values[:stated]
    return values


def _check_joined(segments: list[dict[str, Any]]) -> None:
    for number, (before, after) in enumerate(zip(segments, segments[1:], strict=False), 2):
        lasts = len(before["data"]) * before["Delta_X"][0]
        if not abs(after["X0"][0] - before["X0"][0] - lasts) <= lasts / 50:
            raise InputError(f"has a gap in time before segment {number}. Save one to a file.")
