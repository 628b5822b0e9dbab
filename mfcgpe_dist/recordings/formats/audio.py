"""WAV and FLAC, through libsndfile. Whole numbers are scaled so that full scale is 1."""

import re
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
    with path.open("rb") as stream, soundfile.SoundFile(stream) as sound:
        # libsndfile reads what there is of a short file, and says so only in its log.
        sizes = re.search(r"^data\s*: (\d+) \(should be (\d+)\)", sound.extra_info, re.MULTILINE)
        if sizes and int(sizes[2]) < int(sizes[1]) < _UNKNOWN_LENGTH:
            raise cut_short()
        return [
            Channel(
                None,
                column + 1,
                read=partial(_read, path, column, sound.frames),
                peek=partial(_read, path, column, min(HEAD, sound.frames)),
                rates=[Rate(sound.samplerate, "its header")],
                group=column,
                length=sound.frames,
            )
            for column in range(sound.channels)
        ]


def _read(path: Path, column: int, count: int) -> np.ndarray:
    with path.open("rb") as stream, soundfile.SoundFile(stream) as sound:
        dtype = "float64" if sound.subtype in ("DOUBLE", "PCM_32") else "float32"
        values, block = np.empty(count, dtype), 1 << 16
        for at in range(0, count, block):
            part = sound.read(min(block, count - at), dtype, always_2d=True)
            if len(part) < min(block, count - at):
                raise cut_short()
            values[at : at + block] = part[:, column]
    return values
