"""Outlives the driver by a moment, to clear away what is left of a private Ray.

After kill -9 Ray's agents linger for over a minute, and now and then a worker hangs as it exits.
This runs as a script, on the standard library alone. Its input closes however the driver ends.
"""

import os
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

MARK = "MFCGPE_RAY_FOLDER"  # in the environment of every process of one private Ray


def leftovers(folder: str) -> list[int]:
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            command = os.fsdecode((process / "cmdline").read_bytes())
            if command.startswith("ray::") or folder in command:
                variables = os.fsdecode((process / "environ").read_bytes()).split("\0")
                if f"{MARK}={folder}" in variables:
                    found.append(int(process.name))
    return found


def clear_away(folder: str) -> None:
    for process in leftovers(folder):
        with suppress(OSError):
            os.kill(process, signal.SIGKILL)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    sys.stdin.read()
    clear_away(sys.argv[1])
