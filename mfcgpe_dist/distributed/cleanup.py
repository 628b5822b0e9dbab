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


def leftovers(folder: str) -> list[int]:
    """Ray's processes that belong to the session in this folder, and to no other."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            command = os.fsdecode((process / "cmdline").read_bytes())
            if command.startswith("ray::"):  # it has renamed itself, but still writes its log
                ours = any(_opens(file, folder) for file in (process / "fd").iterdir())
            else:
                ours = "/ray/" in command and f"={folder}/session_" in command
            if ours:
                found.append(int(process.name))
    return found


def _opens(descriptor: Path, folder: str) -> bool:
    with suppress(OSError):
        return os.readlink(descriptor).startswith(f"{folder}/")
    return False


def clear_away(folder: str) -> None:
    for process in leftovers(folder):
        with suppress(OSError):
            os.kill(process, signal.SIGKILL)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    sys.stdin.read()
    clear_away(sys.argv[1])
