import os
import resource
import signal

import msgspec
import pytest

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.search import store
from mfcgpe_dist.search.checkpoint import FILE_NAME, SearchCheckpoint
from tests.search.problems import outcome, run_locally, small_problem


@pytest.mark.parametrize("first", [0, 4, 7, 12])
def test_more_generations_extend_a_finished_run(tmp_path, first):
    run_locally(small_problem(generations=first), tmp_path)
    resumed, whole = run_locally(small_problem(), tmp_path), run_locally(small_problem())
    assert (resumed.resumed_from, whole.resumed_from) == (first, None)
    assert outcome(resumed) == outcome(whole)


@pytest.mark.parametrize(
    ("number", "error"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)]
)
def test_a_signal_saves_the_newest_state(tmp_path, number, error):
    def interrupt(progress):
        if progress.generation == 4:
            signal.raise_signal(number)

    interrupt_before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(error):
        run_locally(small_problem(), tmp_path, interrupt)
    signal.signal(signal.SIGINT, interrupt_before)
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    resumed = run_locally(small_problem(), tmp_path)
    assert resumed.resumed_from == 4
    assert outcome(resumed) == outcome(run_locally(small_problem()))


def test_a_stall_falls_on_the_same_generation_after_a_resume(tmp_path):
    whole = run_locally(small_problem(generations=300, stall=5))
    run_locally(small_problem(generations=whole.islands[0].generation - 2, stall=5), tmp_path)
    for _ in range(2):
        resumed = run_locally(small_problem(generations=300, stall=5), tmp_path)
        assert outcome(resumed) == outcome(whole)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"seed": 5}, "seed was 0, now 5"),
        ({"population": 30}, "population was 20, now 30"),
        ({"topology": "full"}, "topology was ring, now full"),
        ({"data_seed": 1}, "training data"),
        ({"inputs": (4,)}, "views was of 4, of 7, now of 4"),
        ({"generations": 5}, "reached generation 12"),
    ],
)
def test_another_jobs_checkpoint_is_refused_and_kept(tmp_path, changes, named):
    run_locally(small_problem(), tmp_path)
    saved = (tmp_path / FILE_NAME).read_bytes()
    with pytest.raises(InputError, match=named):
        run_locally(small_problem(**changes), tmp_path)
    assert (tmp_path / FILE_NAME).read_bytes() == saved


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda saved: b"", "damaged"),
        (lambda saved: saved[: len(saved) // 2], "damaged"),
        (lambda saved: saved[:-9] + bytes([saved[-9] ^ 1]) + saved[-8:], "checksum"),
        (lambda saved: b"notes", "damaged"),
        (
            lambda saved: msgspec.msgpack.encode(msgspec.msgpack.decode(saved) | {"format": 9}),
            "format 9",
        ),
    ],
)
def test_a_damaged_checkpoint_is_refused(tmp_path, damage, named):
    run_locally(small_problem(), tmp_path)
    path = tmp_path / FILE_NAME
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=f"{FILE_NAME}.*{named}"):
        run_locally(small_problem(), tmp_path)


@pytest.mark.parametrize("field", ["nodes", "lengths", "fitness", "history"])
@pytest.mark.parametrize("filler", [b"\xff", b"\xf8\x7f"])
def test_nonsense_under_a_good_checksum_is_refused(tmp_path, field, filler):
    run_locally(small_problem(generations=4), tmp_path)
    checkpoint = SearchCheckpoint(tmp_path, small_problem())
    saved = checkpoint.load(dict)
    saved[field] = filler * (len(saved[field]) // len(filler))
    with checkpoint.saving():
        checkpoint.offer(lambda: saved)
    with pytest.raises(InputError, match="damaged"):
        run_locally(small_problem(), tmp_path)


def test_a_file_is_no_checkpoint_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Give a folder"):
        run_locally(small_problem(), tmp_path / "file")


def test_a_disk_with_no_room_loses_nothing(tmp_path, monkeypatch):
    run_locally(small_problem(generations=4), tmp_path)
    saved, warnings = (tmp_path / FILE_NAME).read_bytes(), []
    monkeypatch.setattr(store._log, "warning", lambda *message: warnings.append(message))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))  # writes now fail part-way
    try:
        result = run_locally(small_problem(), tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert outcome(result) == outcome(run_locally(small_problem()))
    assert len(warnings) == 1
    assert os.listdir(tmp_path) == [FILE_NAME]
    assert (tmp_path / FILE_NAME).read_bytes() == saved


@pytest.mark.parametrize("write_seconds", [0.001, 0.5])
def test_writes_are_seconds_apart_and_a_small_share_of_the_run(
    tmp_path, monkeypatch, write_seconds
):
    now, writes = [0.0], []

    def content():
        writes.append(now[0])
        now[0] += write_seconds

    monkeypatch.setattr(store, "perf_counter", lambda: now[0])
    kept = store.Store(tmp_path / "file", {})
    while now[0] < 100:
        now[0] += 0.1
        kept.offer(content)
    assert 3 <= len(writes) <= 50
    assert len(writes) * write_seconds <= 0.03 * now[0]
