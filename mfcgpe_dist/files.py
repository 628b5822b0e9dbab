"""Writing a file so that it is either whole or untouched, and never over a user's own."""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mfcgpe_dist.errors import InputError

_END_BYTES = 1 << 14


class Kind(NamedTuple):
    """A kind of output, known by a pattern in the first or last bytes of its files."""

    name: str
    signature: bytes

    def describes(self, path: Path) -> bool:
        with path.open("rb") as stream:
            opening = stream.read(_END_BYTES).removeprefix(b"\xef\xbb\xbf")
            stream.seek(max(stream.tell(), path.stat().st_size - _END_BYTES))
            return bool(re.search(self.signature, opening + stream.read()))


def table_kind(name: str, *columns: str) -> Kind:
    """A CSV file whose header has all these columns, even once a spreadsheet has saved it."""
    cells = (rf'(?=(?:.*[,;])?"?{re.escape(column)}"?[,;\r\n])' for column in columns)
    return Kind(name, rf"\A{''.join(cells)}".encode())


MODEL = Kind("a model", rb'\A\s*\{[^{]*"format"\s*:\s*"mfcgpe-model"')
VERDICTS = table_kind("a table of verdicts", "path", "label", "confidence", "unfamiliar")
PAGE = Kind("a page by mfcgpe", rb"<footer>Written by mfcgpe-dist ")
PLOT_CREATOR = {"Creator": "mfcgpe-dist"}  # the metadata by which a plot is known again
PLOT = Kind("a plot by mfcgpe", rb"(Creator\0|/Creator \(|<dc:title>)mfcgpe-dist")
EXPORTS = {
    "python": Kind("an exported predictor", rb'\A""".*\s+Written by mfcgpe-dist '),
    "c": Kind("an exported predictor", rb"\A/\*.*ritten by mfcgpe-dist "),
    "latex": Kind("a file of exported formulas", rb"\A%.*ritten by mfcgpe-dist "),
}


def check_writable(path: Path, kind: Kind | None = None) -> None:
    """Refuse a destination that cannot be written, or that holds anything but `kind`."""
    try:
        cause = _obstacle(path, kind)
    except (OSError, ValueError) as error:
        cause = f"cannot be written ({getattr(error, 'strerror', error)}). Choose another name."
    if cause:
        raise InputError(f"{path}: {cause}")


def _obstacle(path: Path, kind: Kind | None) -> str | None:
    folder = Path(os.path.realpath(path)).parent
    with suppress(FileNotFoundError):
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            return "is a folder. Give the name of a file."
        if not stat.S_ISREG(status.st_mode) or _is_stream(path, status):
            return "is a stream or a device, not a regular file. Give the name of a file."
        # The superuser may write anywhere, but the missing permission still says "keep this".
        if not (status.st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
            return "is write-protected. Choose another name."
        if kind and status.st_size and not kind.describes(path):
            return (
                f"exists and is not {kind.name}, so it is not replaced. "
                "Choose another name, or remove it."
            )
    if not folder.is_dir():
        return f"the folder {path.parent} does not exist. Create it first."
    if not os.access(folder, os.W_OK | os.X_OK):
        return "the folder is not writable. Choose another place."
    return None


def _is_stream(path: Path, status: os.stat_result) -> bool:
    """/dev/stdout leads to the file that the shell opened, which may be a log to add to."""
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(status, os.fstat(descriptor)):
                return True
    return path.parent.resolve() == Path("/dev/fd").resolve()


def write_atomically(path: Path, content: bytes | str, kind: Kind | None = None) -> None:
    """Replace `path` with `content`; a failure or a crash leaves the old file as it was."""
    check_writable(path, kind)
    target = path.resolve()
    draft = target.with_name(f".mfcgpe-{os.urandom(6).hex()}.tmp")
    if isinstance(content, str):  # A file name in it need not be valid Unicode.
        content = content.encode(errors="backslashreplace")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror}). Free space or choose another place."
        ) from error
    finally:
        draft.unlink(missing_ok=True)
