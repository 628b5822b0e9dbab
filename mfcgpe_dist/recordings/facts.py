"""Named single values beside the signals: what title lines, fields and properties state."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings.times import TimeColumn

Facts = Mapping[str, Any]

_NAME = r"[^\W\d][^:=,;\t|]{0,40}+"
_ASSIGNED = re.compile(rf"(?:^|[,;\t|])\W*({_NAME})[:=][\s,;\"]*+(.*?)(?=[,;\t|]\W*{_NAME}[:=]|$)")
_BESIDE = re.compile(rf"\W*({_NAME})[,;\t|]+(.+)")
_START = re.compile(
    r"(wf|record(ing|ed)?|acq(uisition)?|meas(urement|ured)?|trigger|test)?"
    r"(start(ed)?|date|datum|time|timestamp|zeit|uhrzeit|ts|at|utc)+"
)
_YEARS = range(1985, 2070)  # Instruments whose clock was never set write 1904 or 1970.


def facts_in_text(lines: Iterable[str]) -> dict[str, str]:
    """From lines such as "Speed: 1480 rpm", "fs=100, gain=2" and "Date;04.03.2025"."""
    facts = {}
    for line in lines:
        line = line[:500]
        beside = _BESIDE.match(line)
        for name, value in _ASSIGNED.findall(line) or ([beside.groups()] if beside else []):
            facts[name.strip(' "')] = re.sub(r'["\t;|]+|,(?!\d)', " ", value).strip()
    return facts


def stated_start(facts: Facts) -> datetime | None:
    """The date and time among them, unless it is unclear: a file is not refused over that."""
    named = {
        word: str(value.astype("M8[us]") if isinstance(value, np.datetime64) else value)
        for name, value in facts.items()
        if _START.fullmatch(word := re.sub(r"[\W_]", "", name.rsplit(".", 1)[-1].lower()))
    }
    texts = [named[word] for word in sorted(named, key=lambda word: "start" not in word)]
    clock = next((text for text in texts if re.match(r"\d\d?:\d\d", text)), "")
    for text in texts:
        # The standard form in a universal file, as in 04-Mar-25, has the day first.
        text = re.sub(r"^(\d\d)-([A-Za-z]{3})-(\d\d)\b", r"\1 \2 20\3", text)
        whole = text if ":" in text else f"{text} {clock}".strip()
        # A smaller number may as well be a duration.
        if not re.fullmatch(r"\d{1,5}([.,]\d*)?", whole):
            with suppress(InputError):
                if (time := TimeColumn([whole]).read(whole)).year in _YEARS:
                    return time
    return None
