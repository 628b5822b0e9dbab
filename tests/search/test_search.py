import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mfcgpe_dist.search import schedule
from mfcgpe_dist.search.dispatch import Batch, Dispatcher
from mfcgpe_dist.search.history import best_by_view
from mfcgpe_dist.search.sharing import share_out, uses_pool
from tests.search.problems import outcome, run_locally, small_problem, trees_of
from tests.search.watching import watched


def test_the_length_of_strides_does_not_change_the_outcome(monkeypatch):
    problem = small_problem(generations=30, migration_interval=11)
    usual = outcome(run_locally(problem))
    monkeypatch.setattr(schedule, "STRIDE_SECONDS", 0)
    assert outcome(run_locally(problem)) == usual


def test_the_last_records_describe_the_final_islands():
    result = run_locally(small_problem())
    assert result.evaluations == 2 * 3 * 13 * 20
    for island, record in zip(result.islands, result.history[-6:], strict=True):
        assert record[["view", "island", "generation"]].tolist() == (island.view, island.index, 12)
        assert record["best_fitness"] == island.fitness.max()
        assert record["mean_fitness"] == pytest.approx(island.fitness.mean())
        assert record["mean_size"] == pytest.approx(island.trees.lengths.mean())
        assert record["diversity"] == len(set(trees_of(island))) / 20


@pytest.mark.parametrize("generations", [0, 1, 12])
def test_the_callback_hears_of_every_generation(generations):
    heard = []
    result = run_locally(small_problem(generations=generations), callback=heard.append)
    assert [progress.generation for progress in heard] == list(range(generations + 1))
    assert heard[-1].best_fitness["of 7"] == max(each.fitness.max() for each in result.islands[3:])


@pytest.mark.parametrize("stall", [1, 3, 7])
def test_a_stall_ends_the_search_at_the_first_quiet_spell(stall):
    bests = best_by_view(run_locally(small_problem(generations=300)).history, 2, 3)
    expected = next(g for g in range(stall, 300) if (bests[g] == bests[g - stall]).all())
    assert (
        run_locally(small_problem(generations=300, stall=stall)).islands[0].generation == expected
    )


def test_a_time_limit_ends_the_search_inside_an_epoch():
    problem = small_problem(generations=1000, migration_interval=500, time_limit=0.2)
    result = run_locally(watched(problem, lambda trees: time.sleep(0.005)))
    # A generation sleeps for 30 ms, so the limit has room for seven at most.
    assert len({island.generation for island in result.islands}) == 1
    assert result.islands[0].generation <= 7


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
