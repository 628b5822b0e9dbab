"""A real head and a real worker node. The tests share the head."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from mfcgpe_dist.cli.main import main
from mfcgpe_dist.model.file import read_model
from mfcgpe_dist.recordings.simulation import write_simulated
from tests.cluster.network import HEAD, WORKER, Network
from tests.distributed.processes import ROOT, actors, alive, require_namespaces, wait_until

SUBMIT = [sys.executable, str(ROOT / "cluster" / "submit.py")]
SMALL = ["--preset", "paper", "--islands", "3", "--generations", "12", "--shots", "5"]
LONG = ["--preset", "paper", "--islands", "2", "--generations", "40", "--window", "256"]
slow = pytest.mark.skipif(not os.environ.get("MFCGPE_SLOW"), reason="slow: set MFCGPE_SLOW=1")


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    return write_simulated(tmp_path_factory.mktemp("recordings"), seconds=3.0)


@pytest.fixture(scope="module")
def network():
    require_namespaces()
    with tempfile.TemporaryDirectory(prefix="n", dir="/tmp") as name, Network(Path(name)) as made:
        yield made
        assert made.refused_routes() == 0


@pytest.fixture(scope="module")
def head(network, recordings):
    return network.start_node(HEAD, hidden=recordings.parent)


def in_process(capsys, *arguments):
    assert main([*map(str, arguments), "--backend", "local", "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def wait_for_work(node, job):
    def running():
        assert alive(job)
        return actors("ScorerActor.score", node.pid)

    wait_until(running, seconds=400)


def cut_the_wire(network, worker):
    rules = "add table inet cut; add chain inet cut {0} {{ type filter hook {0} priority 0; }};"
    rules += "add rule inet cut {0} {1} wire drop"
    for hook, side in (("input", "iifname"), ("output", "oifname")):
        network.run(WORKER, ["nft", rules.format(hook, side)], check=True)


@pytest.mark.parametrize("fault", ["kill", pytest.param("partition", marks=slow)])
def test_a_job_uses_a_late_node_and_outlives_it(network, head, recordings, tmp_path, capsys, fault):
    out = tmp_path / "model.json"
    command = [*SUBMIT, "fit", recordings, *LONG, "--out", out, "--scoring", "pool"]
    job = network.start(HEAD, command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    wait_for_work(head, job)
    # Holding the only scorer keeps the job from ending before the second node is ready.
    [scorer] = actors("ScorerActor", head.pid)
    scorer.suspend()
    worker = network.start_node(WORKER, hidden=recordings.parent)
    scorer.resume()
    wait_until(lambda: actors("ScorerActor", worker.pid) or not alive(job))
    scorer.suspend()
    wait_until(lambda: actors("ScorerActor.load", worker.pid))
    wait_until(lambda: not actors("ScorerActor.load", worker.pid), seconds=400)
    scorer.resume()
    wait_for_work(worker, job)
    if fault == "kill":
        worker.kill()
    else:
        cut_the_wire(network, worker)
    output, log = job.communicate(timeout=600)
    if fault == "partition":
        network.run(WORKER, ["nft", "delete table inet cut"], check=True)
        worker.kill()
    assert job.returncode == 0, log
    assert "generation 40 of 40" in log
    expected = in_process(capsys, "fit", recordings, *LONG, "--out", tmp_path / "local.json")
    facts = json.loads(output)
    assert facts["fingerprint"] == read_model(out).fingerprint == expected["fingerprint"]
    assert facts["backend"] == "ray"
    assert facts["recoveries"] >= 1


def test_the_example_brings_a_model_back(network, head, tmp_path):
    example = [sys.executable, ROOT / "examples" / "cluster_job.py"]
    done = network.run(HEAD, example, cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert read_model(tmp_path / "model.json").fingerprint in done.stdout


@slow
def test_an_evaluation_on_the_cluster_is_the_one_in_process(network, head, recordings, capsys):
    arguments = ["evaluate", recordings, *SMALL, "--runs", "3"]
    done = network.run(HEAD, [*SUBMIT, *arguments], capture_output=True)
    assert done.returncode == 0, done.stderr
    facts, expected = json.loads(done.stdout), in_process(capsys, *arguments)
    assert (facts["fingerprints"], facts["runs"]) == (expected["fingerprints"], expected["runs"])


@pytest.mark.parametrize(
    "command",
    [[*SUBMIT, "fit"], ["mfcgpe", "fit", "--address", f"{HEAD}:6379"]],
    ids=["job", "direct"],
)
def test_the_wrong_token_is_refused(network, head, recordings, tmp_path, command):
    done = network.run(
        HEAD,
        [*command, recordings, *SMALL, "--out", tmp_path / "model.json"],
        env=network.environment | {"RAY_AUTH_TOKEN": "mistyped"},
        capture_output=True,
    )
    assert done.returncode == 1
    assert "RAY_AUTH_TOKEN" in done.stderr
    assert "Traceback" not in done.stderr


@slow
def test_the_slurm_script_with_stand_ins_for_slurm(network, recordings, tmp_path, capsys):
    network.tool("scontrol", f"echo {HEAD}; echo {WORKER}")
    network.tool("srun", f'shift 8; exec {" ".join(network.inside(WORKER))} "$@"')
    slurm = {"SLURM_JOB_NODELIST": "both", "SLURM_CPUS_ON_NODE": "1", "MFCGPE_RAY_PORT": "6400"}
    arguments = ["fit", recordings, *SMALL, "--out", tmp_path / "model.json"]
    done = network.run(
        HEAD,
        [ROOT / "cluster" / "slurm.sh", *arguments, "--json"],
        env=network.environment | slurm,
        stdout=subprocess.PIPE,
    )
    assert done.returncode == 0
    facts, expected = json.loads(done.stdout), in_process(capsys, *arguments)
    assert (facts["fingerprint"], facts["backend"]) == (expected["fingerprint"], "ray")
