"""Finding a test's own processes, and waiting for things to happen."""

import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).resolve().parents[2]


def actors(kind, parent=None):
    """The live actors of a kind below a process, by default this one."""
    found = []
    for process in psutil.Process(parent).children(recursive=True):
        with suppress(psutil.Error):
            if "".join(process.cmdline()).startswith(f"ray::{kind}"):
                found.append(process)
    return found


def alive(process):
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def require_namespaces():
    if missing := [tool for tool in ("unshare", "nsenter", "ip") if not shutil.which(tool)]:
        pytest.skip(f"{', '.join(missing)} not installed")
    trial = ["unshare", "--net", "--pid", "--fork", "--mount-proc", "ip", "link", "set", "lo", "up"]
    if subprocess.run(trial, capture_output=True).returncode:
        pytest.skip("this user may not make network namespaces")


def refused_routes(process="self"):
    """How often the process's network namespace had no route to an address asked for."""
    folder = Path(f"/proc/{process}/net")
    names, values = (line.split() for line in (folder / "snmp").read_text().splitlines()[:2])
    six = (folder / "snmp6").read_text().split() if (folder / "snmp6").exists() else []
    refused_six = int(six[six.index("Ip6OutNoRoutes") + 1]) if six else 0
    return int(values[names.index("OutNoRoutes")]) + refused_six
