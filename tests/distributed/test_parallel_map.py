from dataclasses import dataclass

import numpy as np
import pytest

from mfcgpe_dist.distributed.parallel_map import parallel_map
from mfcgpe_dist.errors import InputError
from mfcgpe_dist.settings import Execution


def test_a_checkpoint_keeps_finished_jobs_and_more_jobs_extend_it(tmp_path):
    ran, counts = [], []

    def job(last, number, execution):
        assert execution.checkpoint is None
        if number > last:
            raise KeyboardInterrupt
        ran.append(number)
        return {"square": np.int64(number**2), "pair": (number, 0.5)}

    execution, identity = Execution(checkpoint=tmp_path), {"seed": "1"}
    with pytest.raises(KeyboardInterrupt):
        parallel_map(job, 2, range(4), execution, identity=identity)
    done = parallel_map(job, 9, range(6), execution, identity=identity, on_done=counts.append)
    assert done.results == [{"square": n**2, "pair": [n, 0.5]} for n in range(6)]
    assert (ran, counts) == (list(range(6)), [3, 4, 5, 6])
    assert (done.resumed, done.backend) == (3, "local")
    assert parallel_map(job, 9, range(2), execution, identity=identity).results == done.results[:2]
    with pytest.raises(InputError, match="seed was 1, now 2"):
        parallel_map(job, 9, range(6), execution, identity={"seed": "2"})


@dataclass
class Measured:
    table: np.ndarray
    pair: tuple[str, float]


def test_typed_results_with_arrays_are_the_same_fresh_and_resumed(tmp_path):
    table = np.array([[1, np.nan], [-np.inf, 0.1]], np.float32)
    for resumed in (0, 2):
        done = parallel_map(
            lambda shared, job, _: Measured(shared.T * job, ("a", np.float64(job))),
            table,
            [1, 2],
            Execution(checkpoint=tmp_path),
            identity={},
            result_type=Measured,
        )
        assert (done.resumed, done.results[1].pair) == (resumed, ("a", 2.0))
        np.testing.assert_array_equal(done.results[1].table, 2 * table.T, strict=True)


def test_without_an_identity_nothing_is_kept(tmp_path):
    done = parallel_map(lambda *given: given[1], None, "ab", Execution(checkpoint=tmp_path))
    assert (done.results, list(tmp_path.iterdir())) == (["a", "b"], [])
