"""The robust preset's features of one window, in the stages between its FFTs.

apply_taper, real FFT, `from_spectrum`, inverse FFTs of the sub-bands and the carriers,
`from_envelopes`, real FFTs of the modulations, `from_envelope_spectra`
"""

import math

from mfcgpe_dist.compiled import Floats, Matrix, portable
from mfcgpe_dist.views.bands import BAND_FEATURES, BANDS, band_features
from mfcgpe_dist.views.envelope import (
    BEAT_STEP,
    BEAT_STEPS,
    FAULTS,
    FIRST_BEAT,
    FIRST_ORDER,
    ORDER_STEP,
    ORDER_STEPS,
    fault_feature,
    ladder_features,
    main_beat,
    modulation,
    noise_floor,
    select_carriers,
)
from mfcgpe_dist.views.impacts import (
    ENVELOPES,
    FIRST_RHYTHM_LINE,
    IMPACT_FEATURES,
    SUBBANDS,
    rhythm_features,
    split_subbands,
    subband_features,
)
from mfcgpe_dist.views.loops import magnitudes, mean_of

IMPACTS_AT = BAND_FEATURES
BEATS_AT = IMPACTS_AT + IMPACT_FEATURES
ORDERS_AT = BEATS_AT + BEAT_STEPS
FAULTS_AT = ORDERS_AT + ENVELOPES * ORDER_STEPS
ROBUST_FEATURES = FAULTS_AT + ENVELOPES * FAULTS
SMALLEST_FFT = 256


def fft_size(samples: int) -> int:
    return max(SMALLEST_FFT, 1 << (samples - 1).bit_length())


@portable
def from_spectrum(
    spectrum: Floats, samples: int, scratch: Floats, subbands: Matrix, carriers: Matrix, out: Floats
) -> None:
    size = len(spectrum) - 2
    band_features(spectrum, samples, size, scratch[:BANDS], out)
    split_subbands(spectrum, size, subbands)
    select_carriers(spectrum, size, scratch[:BANDS], carriers)


@portable
def from_envelopes(
    subbands: Matrix,
    carriers: Matrix,
    taper: Floats,
    scratch: Floats,
    modulations: Matrix,
    out: Floats,
) -> None:
    subband_features(subbands, scratch[: len(taper) // 16], out[IMPACTS_AT:])
    for kind in range(ENVELOPES):
        modulation(carriers[kind], taper, modulations[kind])


@portable
def from_envelope_spectra(
    spectra: Matrix, fs: float, kinematics: Floats, scratch: Floats, out: Floats
) -> None:
    """`kinematics` is rpm, bpfi, bpfo and bsf. Features that need a NaN among them become NaN.

    Once read, the first of the `spectra` is overwritten with the sum of both.
    """
    lines = scratch[: len(spectra[0]) // 2]
    both = spectra[0][: len(lines)]
    size = 4 * (len(lines) - 1)
    shaft = kinematics[0] / 60.0 / fs * 2.0 * size
    for column in range(ORDERS_AT, ROBUST_FEATURES):
        out[column] = math.nan
    for kind in range(ENVELOPES):
        magnitudes(spectra[kind], 1.0, lines)
        for line in range(len(lines)):
            lines[line] += 1e-12
        rhythm_at = IMPACTS_AT + 2 * SUBBANDS + 2 * kind
        rhythm_features(lines[FIRST_RHYTHM_LINE : size // 16], out[rhythm_at:])
        gain = 1.0 / mean_of(lines[FIRST_RHYTHM_LINE : size // 16])
        for line in range(len(lines)):
            both[line] = gain * lines[line] + (both[line] if kind > 0 else 0.0)
        if shaft > 0.0:
            floor = noise_floor(lines, shaft)
            at = ORDERS_AT + kind * ORDER_STEPS
            ladder_features(
                lines, FIRST_ORDER * shaft, ORDER_STEP, floor, out[at : at + ORDER_STEPS]
            )
            if kinematics[1] > 0.0 and kinematics[2] > 0.0 and kinematics[3] > 0.0:
                at = FAULTS_AT + kind * FAULTS
                out[at] = fault_feature(lines, kinematics[1] * shaft, floor)
                out[at + 1] = fault_feature(lines, kinematics[2] * shaft, floor)
                # A fault on a ball strikes both races in each turn of the ball.
                out[at + 2] = fault_feature(lines, 2.0 * kinematics[3] * shaft, floor)
    first = FIRST_BEAT * main_beat(both, size // 16)
    floor = noise_floor(both, size / 128.0)  # up to a sixteenth of the sampling rate
    ladder_features(both, first, BEAT_STEP, floor, out[BEATS_AT:ORDERS_AT])
