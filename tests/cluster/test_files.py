"""What can be checked of the deployment files with no cloud, Kubernetes or Slurm."""

import re
import shlex
import shutil
import subprocess
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from ray.autoscaler._private.util import prepare_config, validate_config

from mfcgpe_dist.cli.main import build_parser
from tests.distributed.processes import ROOT

CLUSTER = ROOT / "cluster"


def parsed(command):
    _, *arguments = shlex.split(command)
    return build_parser(arguments[0]).parse_args(arguments)


def test_the_launcher_file_passes_rays_schema():
    config = yaml.safe_load((CLUSTER / "launcher.yaml").read_text())
    validate_config(prepare_config(config))
    assert config["auth_mode"] == "token"
    assert all((ROOT / source).exists() for source in config["file_mounts"].values())


def test_the_ray_job_runs_a_valid_command_with_data_on_the_head_alone():
    job = yaml.safe_load((CLUSTER / "rayjob.yaml").read_text())["spec"]
    args = parsed(job["entrypoint"])
    cluster = job["rayClusterSpec"]
    [mount] = cluster["headGroupSpec"]["template"]["spec"]["containers"][0]["volumeMounts"]
    assert all(p.is_relative_to(mount["mountPath"]) for p in (args.data, args.out, args.checkpoint))
    assert "volumes" not in cluster["workerGroupSpecs"][0]["template"]["spec"]
    assert cluster["authOptions"] == {"mode": "token"}


def test_each_example_asks_for_the_workers_that_its_cluster_can_grow_to():
    job = yaml.safe_load((CLUSTER / "rayjob.yaml").read_text())["spec"]
    [group] = job["rayClusterSpec"]["workerGroupSpecs"]
    cpus = int(group["template"]["spec"]["containers"][0]["resources"]["limits"]["cpu"])
    assert job["rayClusterSpec"]["enableInTreeAutoscaling"]
    assert (
        parsed(job["entrypoint"]).workers == group["maxReplicas"] * cpus > group["replicas"] * cpus
    )

    text = (CLUSTER / "launcher.yaml").read_text()
    worker = yaml.safe_load(text)["available_node_types"]["worker"]
    cpus = 4 * int(re.fullmatch(r"c7a\.(\d+)xlarge", worker["node_config"]["InstanceType"])[1])
    assert parsed(re.search("mfcgpe submit .*", text)[0]).workers == worker["max_workers"] * cpus


def test_the_files_name_one_ray_that_the_package_allows():
    text = "".join(
        (CLUSTER / name).read_text() for name in ("launcher.yaml", "rayjob.yaml", "Dockerfile")
    )
    named = re.findall(r"(?:rayproject/ray:|rayVersion: )([\d.]+)", text)
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    [allowed] = (each.specifier for each in map(Requirement, needs) if each.name == "ray")
    assert named == [named[0]] * 3
    assert named[0] in allowed


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="shellcheck is not installed")
def test_the_slurm_script_passes_shellcheck():
    assert subprocess.run(["shellcheck", CLUSTER / "slurm.sh"]).returncode == 0
