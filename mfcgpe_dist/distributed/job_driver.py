"""What a submitted job runs on the head node.

The Jobs API brings back nothing but the log, so the outcome travels as one line of it.
"""

import base64
import pickle
import sys
import zlib
from pathlib import Path
from typing import Any

from mfcgpe_dist.errors import ClusterError, InputError

CALL_FILE = "call.pickle"


def encode_outcome(outcome: Any) -> str:
    return base64.b64encode(zlib.compress(pickle.dumps(outcome, protocol=5))).decode()


def decode_outcome(text: str) -> Any:
    """The call's result. Its `InputError` or `ClusterError` is raised as itself."""
    try:
        outcome = pickle.loads(zlib.decompress(base64.b64decode(text)))
    except (ValueError, zlib.error) as error:
        raise ClusterError("The job's log holds no whole result. Submit it again.") from error
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def main(mark: str) -> int:
    try:
        outcome = pickle.loads(Path(CALL_FILE).read_bytes())()
    except ImportError as error:
        outcome = ClusterError(
            f"The head node cannot import what the job needs ({error}). Install the "
            "dependencies of mfcgpe-dist on every node."
        )
    except (InputError, ClusterError) as error:
        outcome = error
    print(f"\n{mark}{encode_outcome(outcome)}", flush=True)
    return int(isinstance(outcome, Exception))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
