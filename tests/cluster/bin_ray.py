"""The `ray` command for test nodes: it is told the node's address instead of looking it up.

Ray's own look-up aims a socket at a public name server.
"""

import os

from ray._private import ray_constants, services
from ray.scripts.scripts import main

ray_constants.ENABLE_RAY_CLUSTER = True
services.node_ip_address_from_perspective = lambda *_: os.environ["NODE_ADDRESS"]
main()
