"""Dividing islands among hosts, and workers among hosts' teams."""

import heapq
import math
from collections.abc import Sequence

import numpy as np

from mfcgpe_dist.compiled import Floats
from mfcgpe_dist.distributed.dispatch import POOL_BATCH_SECONDS

TEAM = 8  # scorers that one host keeps fed
_ISLANDS_A_HOST = 4  # with fewer, whole islands cannot be divided evenly among the hosts
_POOL_EFFICIENCY = 0.95  # if calls cost nothing
_WORTH_A_MOVE = 1.03  # an island that changes host leaves its cached scores behind

Shares = list[list[int]]


def host_count(islands: int, scorers: int) -> int:
    if scorers >= 2 * TEAM * islands:
        return islands
    return max(1, min(math.ceil(scorers / TEAM), islands // _ISLANDS_A_HOST))


def uses_pool(scoring: str, batch_seconds: float, islands: int, workers: int) -> bool:
    """Scoring in place needs no calls, but leaves workers idle unless each has the same load."""
    if scoring != "auto":
        return scoring == "pool"
    if workers == 1 or batch_seconds < POOL_BATCH_SECONDS:
        return False
    each = islands / workers
    # Islands differ in cost, which puts about half an island more on the busiest worker.
    in_place = each / max(math.ceil(each), each + 0.5)
    return _POOL_EFFICIENCY * batch_seconds / (batch_seconds + POOL_BATCH_SECONDS / 2) > in_place


def share_out(
    costs: Floats, islands: Sequence[int], strengths: Sequence[int], before: Shares
) -> Shares:
    """Give the costliest island left to the host with the least to do for its strength."""
    shares: Shares = [[] for _ in strengths]
    loads = [(0.0, host) for host in range(len(strengths))]
    for island in sorted(islands, key=lambda island: -costs[island]):
        load, host = loads[0]
        shares[host].append(island)
        heapq.heapreplace(loads, (load + costs[island] / strengths[host], host))
    comparable = len(before) == len(shares) and sum(map(len, before)) == len(islands) == len(costs)
    if comparable:
        longest = np.max([costs[share].sum() for share in before] / np.array(strengths))
        if longest <= _WORTH_A_MOVE * max(loads)[0]:
            return before
    return shares
