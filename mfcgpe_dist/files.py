"""Writing a file so that it is either whole or untouched."""

import os
from pathlib import Path

from mfcgpe_dist.errors import InputError


def check_writable(path: Path) -> None:
    """Refuse a destination that cannot be written, before any long work starts."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder. Give the name of a file.")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist. Create it first.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"{path}: the folder is not writable. Choose another place.")


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replace `path` with `content`; a failure or a crash leaves the old file as it was."""
    check_writable(path)
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"{path}: is not a regular file. Give the name of a file.")
    draft = target.with_name(f".mfcgpe-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            stream.write(content.encode() if isinstance(content, str) else content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror}). Free space or choose another place."
        ) from error
    finally:
        draft.unlink(missing_ok=True)
