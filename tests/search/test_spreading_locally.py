import numpy as np
import pytest

from mfcgpe_dist.distributed.parallel_map import spread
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
        spread(job, 2, range(4), execution, identity=identity)
    done = spread(job, 9, range(6), execution, identity=identity, on_done=counts.append)
    assert done.results == [{"square": n**2, "pair": [n, 0.5]} for n in range(6)]
    assert (ran, counts) == (list(range(6)), [3, 4, 5, 6])
    assert (done.resumed, done.backend) == (3, "local")
    assert spread(job, 9, range(2), execution, identity=identity).results == done.results[:2]
    with pytest.raises(InputError, match="seed was 1, now 2"):
        spread(job, 9, range(6), execution, identity={"seed": "2"})
