"""SplitMix64 (Steele, Lea and Flood 2014): a generator that compiled code seeds at no cost."""

import numpy as np

from mfcgpe_dist.compiled import Ints, kernel

_STEP = np.uint64(0x9E3779B97F4A7C15)


@kernel
def mix(value: np.uint64) -> np.uint64:
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@kernel
def uniform(rng: Ints) -> float:
    rng[0] += _STEP
    return np.int64(mix(rng[0]) >> np.uint64(11)) * 2.0**-53


@kernel
def below(rng: Ints, limit: int) -> int:
    return int(uniform(rng) * limit)


@kernel
def _absorb(keys: Ints) -> None:
    for position in range(1, len(keys)):
        keys[0] = mix(keys[0] + _STEP) ^ keys[position]
    keys[0] = mix(keys[0])


def rng_for(*keys: int) -> Ints:
    """A generator that depends on its keys alone, so that any step can be replayed anywhere."""
    rng = np.array(keys, np.uint64)
    _absorb(rng)
    return rng
