"""All that monitoring keeps of one recording. It depends on no other, so it can be cached."""

from datetime import datetime

import msgspec
import numpy as np

from mfcgpe_dist.compiled import Floats

UNPLACED = "bearing"  # damaged, in a part that is not known


class Channel(msgspec.Struct, frozen=True, array_like=True):
    name: str
    unit: str | None
    packed: bytes

    @property
    def features(self) -> Floats:
        """In the columns that `indicators` lays out. NaN where one cannot be measured."""
        return np.frombuffer(self.packed, "<f4").astype(float)


class NamedFault(msgspec.Struct, frozen=True, array_like=True):
    """A fault that a model names in one recording, taken alone."""

    fault: str
    confidence: float


class Measurement(msgspec.Struct, frozen=True, array_like=True):
    time: datetime | None
    rpm: float | None = None
    fs: float = 0.0
    seconds: float = 0.0
    channels: list[Channel] = []  # the live ones
    stopped: str | None = None  # why, where the recording alone shows it
    finding: NamedFault | None = None
    notes: list[str] = []
    doubted: bool = False  # whether its fault lines may be taken for one another
