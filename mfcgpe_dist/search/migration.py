"""Copying good trees between the islands of a view. Trees never cross views."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mfcgpe_dist.compiled import Floats, Ints
from mfcgpe_dist.gp.breeding import Trees, ranking
from mfcgpe_dist.search.island import Island
from mfcgpe_dist.search.replacement import REPLACEMENTS
from mfcgpe_dist.search.topology import TOPOLOGIES
from mfcgpe_dist.settings import SearchSettings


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
    generator = np.random.default_rng([settings.seed, islands[0].view, islands[0].generation])
    rankings = [island.ranking() for island in islands]
    offers, fitness = _offers(islands, [rows[:count] for rows in rankings])
    best_first = ranking(offers.lengths, fitness)
    places = best_first.argsort().reshape(len(islands), count)
    settled = []
    for island, rows in zip(islands, rankings, strict=True):
        heard = places[sources_of(island.index, len(islands), generator)]
        chosen = best_first[np.sort(heard, axis=None)[:count]]
        leavers = leavers_of(rows, count, generator)
        settled.append(_settle(island, leavers, offers.take(chosen), fitness[chosen]))
    return settled


def _offers(islands: Sequence[Island], rows: Sequence[Ints]) -> tuple[Trees, Floats]:
    parts = [
        (*island.trees.take(best), island.fitness[best])
        for island, best in zip(islands, rows, strict=True)
    ]
    codes, lengths, fitness = map(np.concatenate, zip(*parts, strict=True))
    return Trees(codes, lengths), fitness


def _settle(island: Island, rows: Ints, immigrants: Trees, their_fitness: Floats) -> Island:
    codes, lengths, fitness = (array.copy() for array in (*island.trees, island.fitness))
    codes[rows], lengths[rows], fitness[rows] = *immigrants, their_fitness
    return replace(island, trees=Trees(codes, lengths), fitness=fitness)
