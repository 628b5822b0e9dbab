"""Real Slurm on the two hosts of a `Network`. Its nodes differ, as a real partition's do."""

import shutil
import subprocess

import pytest

from tests.cluster.network import HEAD, NODE, WORKER
from tests.distributed.processes import wait_until

NAMES = {HEAD: "first", WORKER: "second"}
# Nothing else can reach these hosts, so they need no authentication service.
CONFIGURATION = """
ClusterName=test
SlurmctldHost=first
SlurmUser=root
AuthType=auth/none
CredType=cred/none
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
NodeName=first CPUs=2 RealMemory=4000
NodeName=second CPUs=1 RealMemory=3000
PartitionName=all Nodes=ALL Default=YES
"""


def start_slurm(network):
    """Returns a function that runs one of Slurm's commands on the first node."""
    if not all(map(shutil.which, ("slurmctld", "slurmd", "sbatch"))):
        pytest.skip("slurmctld, slurmd and slurm-client are not installed")
    folder = network.folder
    (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder))
    hosts = {"127.0.0.1": "localhost", **NAMES}
    (folder / "hosts").write_text("".join(f"{at} {name}\n" for at, name in hosts.items()))
    environment = network.environment | {"SLURM_CONF": str(folder / "slurm.conf")}

    def named(address, *command):
        # With no name server configured, the names come from the hosts file alone.
        setup = (
            f"hostname {NAMES[address]} && mount --bind {folder}/hosts /etc/hosts && "
            'mount --bind /dev/null /etc/resolv.conf && "$@"'
        )
        return [*NODE, "--uts", "sh", "-c", setup, "sh", *command]

    def slurm(*command):
        return network.run(HEAD, named(HEAD, *command), env=environment, capture_output=True)

    for address, daemon in ((HEAD, "slurmctld"), (HEAD, "slurmd"), (WORKER, "slurmd")):
        command = named(address, daemon, "-D")
        network.start(address, command, env=environment, stderr=subprocess.DEVNULL)
    wait_until(lambda: slurm("sinfo", "--noheader", "--format=%D %t").stdout == "2 idle\n", 60)
    return slurm
