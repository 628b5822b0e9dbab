"""One recording to windows and features, in a model's frame."""

import zlib
from dataclasses import asdict, dataclass

import numpy as np

from mfcgpe_dist.compiled import Ints, Matrix
from mfcgpe_dist.errors import InputError
from mfcgpe_dist.model.model import Frame
from mfcgpe_dist.recordings.recording import Recording, Source
from mfcgpe_dist.recordings.resampling import resample
from mfcgpe_dist.recordings.units import convert
from mfcgpe_dist.views.bearing import kinematics_table, with_default_orders
from mfcgpe_dist.views.extraction import extract, unusable_rows
from mfcgpe_dist.views.windows import cut, flat_windows, with_noise

_LOWEST_RATE = 0.9  # of the model's; the top tenth of a band is lost to anti-alias filters anyway


@dataclass(frozen=True)
class Noise:
    snr_db: float
    seed: int


@dataclass(frozen=True)
class Windows:
    """A recording's windows. `usable` numbers those that are not flat."""

    recording: Recording
    frame: Frame
    samples: Matrix
    usable: Ints

    def kinematics(self, count: int) -> Matrix:
        own = kinematics_table(count, **asdict(self.recording.source.options))
        return with_default_orders(own, self.frame.orders)

    def features(self, preset: str) -> Matrix:
        """The usable windows' features."""
        table = extract(self.samples, self.frame.fs, preset, self.kinematics(len(self.samples)))
        table = table[self.usable]
        if unusable_rows(table).any():
            raise InputError(
                f"{self.recording.source.path}: its values are too large to be vibration. "
                "Check that this is the right channel."
            )
        return table


def windows_of(recording: Recording, frame: Frame, noise: Noise | None = None) -> Windows:
    path = recording.source.path
    if recording.fs < _LOWEST_RATE * frame.fs:
        raise InputError(
            f"{path}: is sampled at {recording.fs:g} Hz, well below the working rate of "
            f"{frame.fs:g} Hz, so it lacks frequencies that the model needs. Record at a higher "
            f"rate, or fit with --resample {recording.fs:g}."
        )
    try:
        signal = convert(
            resample(recording.signal, recording.fs, frame.fs), recording.unit, frame.unit
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    samples = cut(signal, frame.window)
    if not len(samples):
        raise InputError(
            f"{path}: has {len(signal):,} samples at {frame.fs:g} Hz, which is shorter than one "
            f"window of {frame.window:,}. Give a longer recording, or fit with a shorter --window."
        )
    # Judged before resampling, whose filter rings into a flat stretch.
    flat = flat_windows(recording.signal, len(samples), frame.window * recording.fs / frame.fs)
    if flat.all():
        raise InputError(f"{path}: every window is flat (constant). Check the sensor and channel.")
    if noise:
        # Seeded by the signal, so that a recording's noise does not depend on its place in a list.
        generator = np.random.default_rng([noise.seed, zlib.crc32(samples[~flat][0].tobytes())])
        samples = with_noise(samples, noise.snr_db, generator)
    return Windows(recording, frame, samples, np.flatnonzero(~flat))


def flat_note(source: Source, flat: int, total: int) -> str:
    return f"{source.path}: {flat} of its {total} windows are flat, and were left out."
