import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mfcgpe_dist.distributed.dispatch import Batch, Dispatcher
from mfcgpe_dist.distributed.sharing import share_out, uses_pool


@given(st.lists(st.integers(1, 300), min_size=1, max_size=8), st.integers(1, 40))
def test_pieces_cover_each_tree_once(sizes, scorers):
    dispatcher = Dispatcher(scorers, {})
    batches = [
        Batch(np.zeros(size), view % 3, size, later=view % 2) for view, size in enumerate(sizes)
    ]
    for batch in batches:
        dispatcher.add(batch)
    completed = 0
    while piece := dispatcher.next_piece():
        batch, rows = piece
        batch.content[rows] += 1
        completed += dispatcher.note(batch, rows, 0.001 * (rows.stop - rows.start))
    assert completed == len(batches)
    assert all((batch.content == 1).all() for batch in batches)


@pytest.mark.parametrize(("scorers", "size"), [(2, 100), (12, 25)])
def test_a_batch_is_split_only_to_feed_idle_scorers(scorers, size):
    dispatcher = Dispatcher(scorers, {0: 0.001})
    for _ in range(3):
        dispatcher.add(Batch(None, 0, 100, later=5))
    assert dispatcher.next_piece()[1] == slice(0, size)


@given(st.lists(st.floats(0.1, 10), min_size=1, max_size=30), st.integers(1, 6))
def test_shares_are_even_to_within_one_island(costs, hosts):
    costs = np.array(costs)
    shares = share_out(costs, range(len(costs)), [1] * hosts, [])
    assert sorted(sum(shares, [])) == list(range(len(costs)))
    assert np.ptp([costs[share].sum() for share in shares]) <= costs.max() + 1e-9
    assert share_out(costs, range(len(costs)), [1] * hosts, shares[::-1]) == shares[::-1]


@pytest.mark.parametrize(
    ("batch_seconds", "islands", "workers", "pooled"),
    [
        (0.001, 3, 2, False),
        (0.05, 3, 1, False),
        (0.05, 3, 2, True),
        (0.05, 96, 2, False),
        (0.05, 96, 64, True),
    ],
)
def test_auto_scoring_takes_the_pool_for_long_batches_on_few_islands(
    batch_seconds, islands, workers, pooled
):
    assert uses_pool("auto", batch_seconds, islands, workers) is pooled
