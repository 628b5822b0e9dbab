"""Two hosts in network namespaces of their own, joined by a veth pair, with no route out."""

import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from tests.distributed.processes import ROOT, alive, refused_routes, require_namespaces, wait_until

HEAD, WORKER = "192.0.2.1", "192.0.2.2"
# A process namespace of its own makes a node one thing to kill.
NODE = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]


@contextmanager
def network_of_two():
    require_namespaces()
    with tempfile.TemporaryDirectory(prefix="n", dir="/tmp") as name, Network(Path(name)) as made:
        yield made
        assert made.refused_routes() == 0


class Network(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        (folder / "ray_bootstrap_config.yaml").write_text("{}")  # or the head asks cloud metadata
        self.tool("ray", f'exec "{sys.executable}" "{Path(__file__).with_name("bin_ray.py")}" "$@"')
        self.tool("mfcgpe", f'exec "{sys.executable}" -m mfcgpe_dist "$@"')
        self.environment = os.environ | {
            "HOME": str(folder),
            "PATH": os.pathsep.join(
                [str(folder), str(Path(sys.executable).parent), os.environ["PATH"]]
            ),
            "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])),
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(16),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "disabled://",
            "RAY_health_check_period_ms": "500",  # so that a dead node is noticed sooner
            "RAY_worker_niceness": "0",
            "OMP_NUM_THREADS": "1",
            "PYTHONUNBUFFERED": "1",
        }
        self.hosts = {address: self._namespace() for address in (HEAD, WORKER)}
        peer = ["peer", "name", "wire", "netns", str(self.hosts[WORKER])]
        self.run(HEAD, ["ip", "link", "add", "wire", "type", "veth", *peer], check=True)
        for address in self.hosts:
            for command in (
                f"addr add {address}/30 dev wire",
                "link set wire up",
                "link set lo up",
            ):
                self.run(address, ["ip", *command.split()], check=True)

    def tool(self, name, script):
        (self.folder / name).write_text(f"#!/bin/bash\n{script}\n")
        (self.folder / name).chmod(0o755)

    def inside(self, address):
        return ["nsenter", f"--net=/proc/{self.hosts[address]}/ns/net"]

    def run(self, address, command, **options):
        options = {"env": self.environment, "text": True, "timeout": 600} | options
        return subprocess.run([*self.inside(address), *command], **options)

    def start(self, address, command, **options):
        options = {"env": self.environment, "text": True} | options
        return self._own(psutil.Popen([*self.inside(address), *command], **options))

    def start_node(self, address, hidden, cpus=1):
        """Start Ray on a host that cannot see into the folder `hidden`."""
        temporary, log = self.folder / "tmp", self.folder / secrets.token_hex(4)
        temporary.mkdir(exist_ok=True)
        role = ["--head", "--port=6379"] if address == HEAD else [f"--address={HEAD}:6379"]
        ray = ["ray", "start", "--block", *role, f"--num-cpus={cpus}", f"--temp-dir={temporary}"]
        # A worker has a disk of its own, under the same path as the head's.
        for folder in [hidden] if address == HEAD else [hidden, temporary]:
            ray = ["sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', folder, *ray]
        with log.open("w") as output:
            node = self.start(address, [*NODE, *ray], stdout=output)
        wait_until(lambda: "Ray runtime started" in log.read_text() or not alive(node))
        assert alive(node)
        return node

    def refused_routes(self):
        return sum(map(refused_routes, self.hosts.values()))

    def _namespace(self):
        holder = self._own(psutil.Popen(["unshare", "--net", "sleep", "3600"]))
        wait_until(lambda: holder.name() == "sleep")
        return holder.pid

    def _own(self, process):
        self.callback(lambda: alive(process) and (process.kill(), process.wait()))
        return process
