"""These share one Ray, which the code under test finds running, as it would a caller's."""

import os
import shutil
import signal
import sys
import threading
import time

import numpy as np
import pytest
from deap import gp

from mfcgpe_dist.distributed import costs, payload
from mfcgpe_dist.distributed.parallel_map import parallel_map
from mfcgpe_dist.distributed.search import run_search
from mfcgpe_dist.distributed.session import free_cpus, ray, ray_session
from mfcgpe_dist.errors import ClusterError, InputError
from mfcgpe_dist.gp.own_primitives import own_primitives
from mfcgpe_dist.search.individuals import extended
from mfcgpe_dist.settings import Execution
from tests.distributed.processes import actors, wait_until
from tests.search.problems import outcome, run_locally, small_problem
from tests.search.watching import watched

PROBLEM = small_problem()
DRIVER = os.getpid()


@pytest.fixture(scope="module")
def session():
    with ray_session(None, cpus=2):
        yield


@pytest.fixture(autouse=True)
def leaves_ray_running_and_free(session):
    yield
    assert ray.is_initialized()
    wait_until(lambda: free_cpus() == 2)


@pytest.fixture(scope="module")
def expected():
    return outcome(run_locally(PROBLEM))


def in_workers(action, driver=DRIVER):
    return lambda *_: os.getpid() != driver and action()


def die_once(marker):
    try:
        marker.touch(exist_ok=False)
    except FileExistsError:
        return
    os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.parametrize("scoring", ["pool", "island"])
@pytest.mark.parametrize("workers", [1, 2])
def test_one_outcome_on_every_back_end(expected, tmp_path, workers, scoring):
    def sign():
        heavy = {"sklearn", "deap", "pandas", "matplotlib"} & sys.modules.keys()
        (tmp_path / str(os.getpid())).write_text(" ".join(heavy))

    result = run_search(
        watched(PROBLEM, in_workers(sign)), Execution("ray", None, workers, scoring)
    )
    assert (outcome(result), result.backend, result.recoveries) == (expected, "ray", 0)
    assert [file.read_text() for file in tmp_path.iterdir()] == [""] * workers


@pytest.mark.parametrize(("selection", "scoring"), [("lexicase", "pool"), ("nsga2", "island")])
def test_a_researchers_search_has_one_outcome_too(selection, scoring):
    primitives = gp.PrimitiveSet("mine", 0)
    primitives.addPrimitive(lambda a, b: np.hypot(a, b), 2, name="compiled")
    primitives.addPrimitive(lambda a: np.polyval([1, 2], a), 1, "plain")
    problem = small_problem(selection=selection, constants=(-1, 1), max_evaluations=1200)
    problem = extended(problem, own_primitives(primitives), {"of 4": "plain(x1)"})
    remote = run_search(problem, Execution("ray", None, 2, scoring))
    assert outcome(remote) == outcome(run_locally(problem))


@pytest.mark.parametrize("scoring", ["pool", "island"])
def test_a_worker_killed_in_mid_batch_changes_nothing(expected, tmp_path, scoring):
    armed = tmp_path / "armed"
    problem = watched(PROBLEM, in_workers(lambda: armed.exists() and die_once(tmp_path / "dead")))
    execution = Execution("ray", workers=2, scoring=scoring)
    result = run_search(problem, execution, lambda now: now.generation == 4 and armed.touch())
    assert (outcome(result), result.recoveries) == (expected, 1)


def test_losing_the_host_and_every_scorer_changes_nothing(expected, capfd):
    def kill_all(progress):
        if progress.generation == 4:
            for process in actors("IslandActor") + actors("ScorerActor"):
                process.kill()

    result = run_search(PROBLEM, Execution("ray", workers=2, scoring="pool"), kill_all)
    assert (outcome(result), result.recoveries) == (expected, 3)
    assert capfd.readouterr().out == ""


def test_retries_are_bounded(tmp_path):
    def crash():
        (tmp_path / str(os.getpid())).touch()
        os._exit(1)

    with pytest.raises(ClusterError, match="lost 5 times"):
        run_search(watched(PROBLEM, in_workers(crash)), Execution("ray", None, 1, "island"))
    assert len(os.listdir(tmp_path)) == 5


def test_an_error_in_a_scorer_comes_back_as_itself_and_once(tmp_path):
    def fail():
        if (tmp_path / "armed").exists():
            (tmp_path / f"failed in {os.getpid()}").touch()
            raise ZeroDivisionError("my own words")

    problem, execution = watched(PROBLEM, in_workers(fail)), Execution("ray", None, 1, "pool")
    with pytest.raises(ZeroDivisionError, match=r"^my own words$"):
        run_search(problem, execution, lambda now: (tmp_path / "armed").touch())
    assert len(list(tmp_path.glob("failed*"))) == 1


@pytest.fixture
def own_copy(tmp_path, monkeypatch):
    """The driver takes its version from a copy of the package; the workers, from the real one."""
    copy = shutil.copytree(
        payload.PACKAGE, tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__")
    )
    monkeypatch.setattr(payload, "PACKAGE", copy)
    yield copy
    payload.code_version.cache_clear()


def test_a_worker_with_other_code_is_refused(own_copy):
    def version():
        payload.code_version.cache_clear()
        return payload.code_version()

    source = own_copy / "settings.py"
    source.write_bytes(source.read_bytes().replace(b"\n", b"\r\n"))
    (own_copy / "settings.py~").touch()
    versions = [version()]
    assert parallel_map(lambda *_: 7, None, [0], Execution("ray", workers=1)).results == [7]
    for folder in {file.parent for file in own_copy.rglob("*.py")}:
        with max(folder.glob("*.py")).open("a") as file:
            file.write("# changed\n")
        versions.append(version())
    assert len(set(versions)) == len(versions) > 15
    with pytest.raises(ClusterError, match="another version of mfcgpe-dist"):
        run_search(PROBLEM, Execution("ray", workers=1))


def test_the_default_preset_gives_one_model_across_back_ends_and_resumes(rig, tmp_path, printed):
    fit = ["fit", rig, "--shots", 6, "--migration-interval", 2, "--out", tmp_path / "model.json"]
    expected = printed(*fit, "--generations", 9, "--backend", "local")["fingerprint"]
    stages = {3: ["--scoring", "pool"], 5: ["--backend", "local"], 9: ["--scoring", "island"]}
    stored = [*fit, "--checkpoint", tmp_path / "checkpoint", "--backend", "ray"]
    seen = [printed(*stored, "--generations", last, *where) for last, where in stages.items()]
    assert [(each["backend"], each["resumed_from"]) for each in seen] == [
        ("ray", None),
        ("local", 3),
        ("ray", 5),
    ]
    assert seen[-1]["fingerprint"] == expected


def test_an_evaluation_of_the_default_preset_resumes_on_ray(rig, tmp_path, printed):
    evaluate = ["evaluate", rig, "--shots", 4, "--generations", 3]
    expected = printed(*evaluate, "--runs", 3, "--backend", "local")
    printed(*evaluate, "--runs", 1, "--backend", "local", "--checkpoint", tmp_path)
    result = printed(*evaluate, "--runs", 3, "--backend", "ray", "--checkpoint", tmp_path)
    assert (result["backend"], result["resumed_runs"]) == ("ray", 1)
    assert (result["fingerprints"], result["runs"]) == (expected["fingerprints"], expected["runs"])


def test_an_objective_that_cannot_be_pickled_is_named():
    lock = threading.Lock()
    with pytest.raises(InputError, match="cannot pickle '_thread.lock'"):
        run_search(watched(PROBLEM, lambda trees: lock), Execution("ray"))


def test_no_free_cpu_is_a_message_and_a_freed_one_gets_work(expected, monkeypatch, caplog):
    holders = [ray.util.placement_group([{"CPU": 1}]) for _ in range(2)]
    assert all(holder.wait(60) for holder in holders)
    wait_until(lambda: free_cpus() == 0)
    with monkeypatch.context() as patch, pytest.raises(ClusterError, match="0 CPUs free of 2"):
        patch.setenv("MFCGPE_WAIT_SECONDS", "0.3")
        run_search(PROBLEM, Execution("ray", scoring="island"))
    for holder in holders:
        ray.util.remove_placement_group(holder)
    assert outcome(run_search(PROBLEM, Execution("ray", None, 3, "island"))) == expected
    assert "of 3 workers" in caplog.text


@pytest.mark.parametrize(("slow_from", "backend"), [(99, "local"), (4, "ray")])
def test_auto_moves_to_ray_in_mid_run_when_that_pays(expected, monkeypatch, slow_from, backend):
    slow = []
    # A warm start's real cost, with the job's cost scaled so that the test stays short.
    monkeypatch.setattr(costs, "WORKER_SECONDS", 0.1 if backend == "ray" else 60)
    problem = watched(PROBLEM, lambda trees: slow and time.sleep(0.03))
    result = run_search(
        problem, Execution(), lambda now: now.generation == slow_from and slow.append(True)
    )
    assert (outcome(result), result.backend) == (expected, backend)


def test_jobs_come_back_in_order_though_a_worker_dies(tmp_path):
    def job(offset, number, execution):
        if number == 17:
            die_once(tmp_path / "dead")
        return offset + number, os.getpid(), execution.backend

    done = parallel_map(job, 100, range(60), Execution("ray"), identity={})
    values, processes, backends = zip(*done.results, strict=True)
    assert (values, done.backend, done.recoveries) == (tuple(range(100, 160)), "ray", 1)
    assert DRIVER not in processes
    assert set(backends) == {"local"}


def test_a_lone_job_runs_here_with_ray_inside(expected):
    def job(problem, _, execution):
        result = run_search(problem, execution)
        return os.getpid(), result.backend, outcome(result)

    done = parallel_map(job, PROBLEM, [0], Execution("ray"), identity={})
    assert done.results == [[DRIVER, "ray", expected]]


def test_quick_jobs_that_are_fewer_than_the_workers_go_out_after_one():
    def job(problem, _, execution):
        return os.getpid() == DRIVER, run_search(problem, execution).backend

    done = parallel_map(job, PROBLEM, range(4), Execution("ray", workers=5))
    assert done.results == [[True, "ray"]] + [[False, "local"]] * 3


def test_auto_hands_out_slow_jobs_after_timing_two(monkeypatch):
    monkeypatch.setattr(costs, "WORKER_SECONDS", 0.1)

    def job(*_):
        time.sleep(0.05)
        return os.getpid()

    done = parallel_map(job, None, range(20), Execution(), identity={})
    assert [process == DRIVER for process in done.results] == [True] * 2 + [False] * 18


def test_arrays_arrive_writable_as_the_compiled_kernels_expect():
    def job(shared, own, _):
        return shared.flags.writeable, own.flags.writeable

    done = parallel_map(job, np.ones(9), [np.ones(9)], Execution("ray", workers=1))
    assert done.results == [[True, True]]


def test_a_jobs_error_is_raised_as_itself():
    def job(_, number, execution):
        raise InputError(f"no good: {number}")

    with pytest.raises(InputError, match=r"^no good: 0$"):
        parallel_map(job, None, range(2), Execution("ray", workers=1), identity={})
