"""Which islands of a view send migrants to which."""

from collections.abc import Callable

import numpy as np

# Takes an island's index, the number of islands and a generator. Returns the islands it hears from.
Topology = Callable[[int, int, np.random.Generator], np.ndarray]


def ring(index: int, count: int, generator: np.random.Generator) -> np.ndarray:
    return np.array([(index - 1) % count])


def full(index: int, count: int, generator: np.random.Generator) -> np.ndarray:
    return np.delete(np.arange(count), index)


def random(index: int, count: int, generator: np.random.Generator) -> np.ndarray:
    """One other island, drawn anew at each migration."""
    return np.array([(index + 1 + int(generator.random() * (count - 1))) % count])


TOPOLOGIES: dict[str, Topology] = {"ring": ring, "full": full, "random": random}
