"""The `ray` command for test nodes: it reads the node's address off its one interface.

Ray's own look-up aims a socket at a public name server.
"""

import psutil
from ray._private import ray_constants, services
from ray.scripts.scripts import main

ray_constants.ENABLE_RAY_CLUSTER = True
services.node_ip_address_from_perspective = lambda *_: psutil.net_if_addrs()["wire"][0].address
main()
