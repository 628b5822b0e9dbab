"""What can be checked of the deployment files with no cloud, Kubernetes or Slurm."""

import re
import shlex
import shutil
import subprocess

import pytest
import ray
import yaml
from ray.autoscaler._private.util import prepare_config, validate_config

from mfcgpe_dist.cli.main import build_parser
from tests.distributed.processes import ROOT

CLUSTER = ROOT / "cluster"


def test_the_launcher_file_passes_rays_schema():
    config = yaml.safe_load((CLUSTER / "launcher.yaml").read_text())
    validate_config(prepare_config(config))
    assert config["auth_mode"] == "token"
    assert all((ROOT / source).exists() for source in config["file_mounts"].values())


def test_the_ray_job_runs_a_valid_command_with_data_on_the_head_alone():
    job = yaml.safe_load((CLUSTER / "rayjob.yaml").read_text())["spec"]
    _, *arguments = shlex.split(job["entrypoint"])
    args = build_parser(arguments[0]).parse_args(arguments)
    cluster = job["rayClusterSpec"]
    [mount] = cluster["headGroupSpec"]["template"]["spec"]["containers"][0]["volumeMounts"]
    assert all(p.is_relative_to(mount["mountPath"]) for p in (args.data, args.out, args.checkpoint))
    assert "volumes" not in cluster["workerGroupSpecs"][0]["template"]["spec"]
    assert cluster["authOptions"] == {"mode": "token"}


@pytest.mark.parametrize("name", ["launcher.yaml", "rayjob.yaml", "Dockerfile"])
def test_the_files_name_the_installed_ray(name):
    named = re.findall(r"(?:rayproject/ray:|rayVersion: )(\d+\.\d+)", (CLUSTER / name).read_text())
    assert named == [ray.__version__.rpartition(".")[0]]


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="shellcheck is not installed")
def test_the_slurm_script_passes_shellcheck():
    assert subprocess.run(["shellcheck", CLUSTER / "slurm.sh"]).returncode == 0
