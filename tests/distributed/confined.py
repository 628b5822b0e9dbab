"""Run by test_private_session.py in an empty network namespace. Prints what it saw."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import psutil
import ray  # as a caller may, with Ray's own defaults

from mfcgpe_dist.distributed.search import run_search
from mfcgpe_dist.settings import Execution
from tests.distributed.processes import alive, refused_routes
from tests.search.problems import outcome, small_problem

# While loopback is down even it has no route, which shows that the counter counts.
with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as probe:
    probe.connect(("127.0.0.1", 9))
control = refused_routes()
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)

listening, children, answers, environment = set(), [], [], dict(os.environ)


def look(progress):
    if progress.generation == progress.generations:
        sockets = psutil.net_connections()
        listening.update(each.laddr.ip for each in sockets if not each.raddr)
        children.extend(psutil.Process().children(recursive=True))
        # A second program of the same user, which has no token, asks this Ray how it is.
        address = ray.get_runtime_context().gcs_address
        question = f"import ray._raylet as r; r.GcsClient({address!r}).get_all_node_info(timeout=5)"
        answer = subprocess.run([sys.executable, "-c", question], capture_output=True, text=True)
        answers.append(answer.stderr)


result = run_search(small_problem(), Execution("ray", workers=2, scoring="pool"), look)
seen = {
    "outcome": outcome(result),
    "control": control,
    "answers": answers,
    "refused": refused_routes() - control,
    "listening": sorted(listening),
    "children": len(children),
    "survivors": [child.name() for child in children if alive(child)],
    "changed": sorted({name for name, _ in set(os.environ.items()) ^ set(environment.items())}),
    "own handler": signal.getsignal(signal.SIGTERM) is signal.SIG_DFL,
}
print(json.dumps(seen))
