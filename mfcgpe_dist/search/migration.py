"""Copying good trees between the islands of a view. Trees never cross views."""

from collections.abc import Callable, Sequence

import numpy as np

from mfcgpe_dist.compiled import Ints
from mfcgpe_dist.search.island import Island
from mfcgpe_dist.settings import SearchSettings

# Takes an island's index, the number of islands and a generator. Returns the islands it hears from.
Topology = Callable[[int, int, np.random.Generator], np.ndarray]


def _ring(index: int, count: int, rng: np.random.Generator) -> np.ndarray:
    return np.array([(index - 1) % count])


def _full(index: int, count: int, rng: np.random.Generator) -> np.ndarray:
    return np.delete(np.arange(count), index)


def _random_source(index: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """One other island, drawn anew at each migration."""
    return np.array([(index + 1 + int(rng.random() * (count - 1))) % count])


TOPOLOGIES: dict[str, Topology] = {"ring": _ring, "full": _full, "random": _random_source}

# Takes an island's rows from best to worst, how many to give up, and a generator. Returns the
# rows that make room for immigrants, which never include the best.
Replacement = Callable[[Ints, int, np.random.Generator], Ints]


def _worst(rows: Ints, count: int, rng: np.random.Generator) -> Ints:
    return rows[-count:]


def _random_rows(rows: Ints, count: int, rng: np.random.Generator) -> Ints:
    return rows[1:][rng.random(len(rows) - 1).argsort()[:count]]


REPLACEMENTS: dict[str, Replacement] = {"worst": _worst, "random": _random_rows}


def migrant_count(settings: SearchSettings) -> int:
    """How many trees each island takes in at a migration; 0 if there is none."""
    if settings.islands == 1 or settings.topology == "none":
        return 0
    return min(settings.migrants, settings.population - 1)


def migration_due(generation: int, settings: SearchSettings) -> bool:
    on_interval = generation > 0 and generation % settings.migration_interval == 0
    return on_interval and migrant_count(settings) > 0


def migrate(islands: Sequence[Island], settings: SearchSettings) -> list[Island]:
    """Each island offers its best trees, and takes the best of those that its sources offer."""
    return [
        island
        for first in range(0, len(islands), settings.islands)
        for island in _migrate_view(islands[first : first + settings.islands], settings)
    ]


def _migrate_view(islands: Sequence[Island], settings: SearchSettings) -> list[Island]:
    count = migrant_count(settings)
    sources_of, leavers_of = TOPOLOGIES[settings.topology], REPLACEMENTS[settings.replacement]
    rng = np.random.default_rng([settings.seed, islands[0].view, islands[0].generation])
    first, *others = (island.take(island.ranking()[:count]) for island in islands)
    offers = first.joined(*others)
    best_first = offers.ranking()
    places = best_first.argsort().reshape(len(islands), count)
    settled = []
    for island in islands:
        heard = places[sources_of(island.index, len(islands), rng)]
        chosen = best_first[np.sort(heard, axis=None)[:count]]
        leavers = leavers_of(island.ranking(settings.selection), count, rng)
        settled.append(_settle(island, leavers, offers.take(chosen)))
    return settled


def _settle(island: Island, rows: Ints, immigrants: Island) -> Island:
    columns = [column.copy() for column in island.columns()]
    for column, theirs in zip(columns, immigrants.columns(), strict=True):
        column[rows] = theirs
    return island.with_columns(columns)
