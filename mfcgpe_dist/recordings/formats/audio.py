"""WAV and FLAC, through libsndfile. Whole numbers are scaled so that full scale is 1."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from mfcgpe_dist.recordings.channels import HEAD, Channel
from mfcgpe_dist.recordings.formats.detection import cut_short
from mfcgpe_dist.recordings.rates import Rate

# What a recorder that streams writes in place of a length that it does not know yet.
_UNKNOWN_LENGTH = 0x7FFF0000


def channels(path: Path, encoding: str) -> list[Channel]:
    with _opened(path) as sound:
        _check_whole(sound.extra_info, path.stat().st_size)
        return [
            Channel(
                None,
                column + 1,
                read=partial(_read, path, column, sound.frames),
                peek=partial(_read, path, column, min(HEAD, sound.frames)),
                rates=[Rate(sound.samplerate, "its header")],
                group=column,
                length=sound.frames,
                facts={"date": sound.date},
            )
            for column in range(sound.channels)
        ]


def _check_whole(log: str, size: int) -> None:
    """libsndfile reads what there is of a short file, and says so only in its log."""
    wav = re.search(r"^data\s*: (\d+) \(should be \d+\)", log, re.MULTILINE)
    long = re.search(r"^ *(?:Riff size|riff) *: (\d+) \(should be \d+\)", log, re.MULTILINE)
    # Some recorders count the header into the data's size, which then is at most the file's.
    if wav and size < int(wav[1]) < _UNKNOWN_LENGTH or long and size < int(long[1]) < 1 << 60:
        raise cut_short()


@contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    with path.open("rb") as stream:
        size = re.match(rb"RIFF.*?data(....)", stream.read(1 << 16), re.DOTALL)
        stream.seek(0)
        source: io.IOBase = stream
        # A recorder that lost power has left the data's size at 0, though its samples follow.
        if size and not any(size[1]):
            source = io.BytesIO(stream.read())
            source.getbuffer()[slice(*size.span(1))] = b"\xff" * 4
        with soundfile.SoundFile(source) as sound:
            yield sound


def _read(path: Path, column: int, count: int) -> np.ndarray:
    with _opened(path) as sound:
        dtype = "float64" if sound.subtype in ("DOUBLE", "PCM_32") else "float32"
        values, block = np.empty(count, dtype), 1 << 16
        for at in range(0, count, block):
            part = sound.read(min(block, count - at), dtype, always_2d=True)
            if len(part) < min(block, count - at):
                raise cut_short()
            values[at : at + block] = part[:, column]
    return values
