"""National Instruments' TDMS, through npTDMS."""

import logging
import struct
from functools import partial
from pathlib import Path

import numpy as np
from nptdms import TdmsFile
from nptdms.log import log_manager

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings.channels import HEAD, Channel
from mfcgpe_dist.recordings.formats.arrays import seconds_since_first, stated_rates
from mfcgpe_dist.recordings.formats.detection import cut_short
from mfcgpe_dist.recordings.rates import rate_from_step
from mfcgpe_dist.recordings.units import canonical_unit, size_in

log_manager.set_level(logging.ERROR)
_LEAD_IN = 28
_BIG_ENDIAN = 1 << 6
_UNCLOSED = 2**64 - 1  # the length of a last segment that runs to the end of the file


def channels(path: Path, encoding: str) -> list[Channel]:
    _check_whole(path)
    # Given a path, npTDMS would trust the index beside it, which may be older than the data.
    with path.open("rb") as stream:
        file = TdmsFile.read_metadata(stream)
    last = (file.file_status.channel_statuses or {}).values()
    if any(status.read_length < status.expected_length for status in last):
        raise cut_short()
    stored = [
        (g, c) for g in file.groups() for c in g.channels() if len(c) > 1 and c.dtype.kind in "iufM"
    ]
    several_groups = len({group.name for group, _ in stored}) > 1
    found = []
    for number, (group, channel) in enumerate(stored, 1):
        facts = dict(channel.properties)
        axis = canonical_unit(str(facts.get("wf_xunit_string", "")))
        step = float(facts.pop("wf_increment", 1)) * (size_in(axis, "time") or 1)
        rates = [rate] if (rate := rate_from_step(step)) else []
        facts = {**file.properties, **group.properties, **facts}
        read = partial(_read, path, group.name, channel.name)
        spectrum = size_in(axis, "frequency") or facts.get("wf_xname") == "Frequency"
        found.append(
            Channel(
                f"{group.name}/{channel.name}" if several_groups else channel.name,
                number,
                read=_refuse_spectrum if spectrum else partial(read, len(channel)),
                peek=partial(read, min(HEAD, len(channel))),
                unit=canonical_unit(str(facts.get("unit_string", ""))),
                rates=rates or stated_rates(facts),
                facts=facts,
                group=(group.name, len(channel)),
                length=len(channel),
                timestamps=channel.dtype.kind == "M",
            )
        )
    return found


def _check_whole(path: Path) -> None:
    """Each segment says where the next begins. npTDMS only logs it when one is incomplete."""
    size, at = path.stat().st_size, 0
    with path.open("rb") as stream:
        while at + _LEAD_IN <= size:
            stream.seek(at)
            lead_in = stream.read(_LEAD_IN)
            order = ">" if lead_in[4] & _BIG_ENDIAN else "<"
            length = struct.unpack_from(f"{order}Q", lead_in, 12)[0]
            at = size if length == _UNCLOSED else at + _LEAD_IN + length
    if at != size:
        raise cut_short()


def _read(path: Path, group: str, name: str, count: int) -> np.ndarray:
    with path.open("rb") as stream, TdmsFile.open(stream) as file:
        channel = file[group][name]
        values = channel.read_data(0, count)
    return seconds_since_first(values) if values.dtype.kind == "M" else values


def _refuse_spectrum() -> np.ndarray:
    raise InputError("holds a spectrum in this channel, not a time signal. Choose the waveform.")
