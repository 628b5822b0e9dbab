"""Which format a file is in, by its first bytes. Only that format's library is imported."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings import limits
from mfcgpe_dist.recordings.channels import Channel

# numpy and lvm_read parse headers with `ast`, which early Python 3.11 releases can't do in two
# threads at once: a sound file would now and then be called damaged.
PARSING_LITERALS = threading.Lock()

TEXT, WORKBOOK, JSON = "text", "spreadsheet", "JSON"
_JSON_OPENING = (
    rb"(\xef\xbb\xbf)?\s*"
    rb"(?!\{[^\n]*\}\s*\n\s*[^\s{\[])"  # One object above rows of numbers is a title.
    rb'(\{\s*"|\[\s*[{\[]|\[ *\r?\n|\[["\d-][^\n]*,[^\n]*\]\r?\n\[)'
)
# The format's name, its module, how its files begin, and the suffixes that promise it.
_FORMATS = (
    ("MAT v7.3", "hdf5", rb"MATLAB 7\.3 MAT", ""),
    ("MAT", "matlab", rb"MATLAB 5\.0 MAT|.{124}(\0\x01IM|\x01\0MI)", ".mat"),
    ("HDF5", "hdf5", rb"\x89HDF\r\n", ".h5 .hdf5"),
    ("npy", "numpy_files", rb"\x93NUMPY", ".npy"),
    ("npz", "numpy_files", rb"PK\x03\x04.{26}[^\0]{1,200}?\.npy", ".npz"),
    (WORKBOOK, "workbook", rb"PK\x03\x04|\xd0\xcf\x11\xe0", ".xlsx .xlsm .ods"),
    ("WAV", "audio", rb"(RIF[FX]|RF64)....WAVE|riff\x2e\x91", ".wav"),
    ("FLAC", "audio", rb"fLaC", ".flac"),
    ("TDMS", "tdms", rb"TDSm", ".tdms"),
    ("Parquet", "parquet", rb"PAR1.{0,64}[\0-\x08\x15]", ".parquet"),
    (JSON, "json_files", _JSON_OPENING, ""),
    ("LVM", "lvm", rb"(\xef\xbb\xbf)?LabVIEW Measurement", ""),
    (
        "UFF",
        "uff",
        rb"(\xef\xbb\xbf)?\s*    -1 *\r?\n +(58b?|15[1]?|164|18|82|1858|24\d\d)\s",
        ".uff .unv",
    ),
)
_REFUSED = (
    (rb"version https://git-lfs", "is a Git LFS pointer, not the data. Run `git lfs pull`."),
    (rb"(?i)\s*<(!doctype html|html)", "is a web page, not the data. Download it again."),
    (rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a", "is an archive. Unpack it first."),
    (rb"\x80[\x02-\x05]", "is a pickle, which could run code. Save the signal with numpy.save."),
)


def detect(path: Path) -> str:
    if not path.is_file():
        if path.is_dir():
            os.listdir(path)  # raises the reason why its files could not be listed
        cause = "is not a regular file" if path.exists() else "does not exist"
        raise InputError(f"{cause}. Check the path.")
    limits.check(path.stat().st_size, limits.FILE_BYTES, "bytes")
    with path.open("rb") as stream:
        opening = stream.read(512)
    if not opening:
        raise InputError("is empty. Copy or export it again.")
    for kind, _, begins, _ in _FORMATS:
        if re.match(begins, opening, re.DOTALL):
            return kind
    if path.suffix.lower() in (".json", ".jsonl") and re.match(
        rb"(\xff\xfe|\xfe\xff)[\s\0]*[{\[]", opening
    ):
        return JSON  # in UTF-16
    for begins, refusal in _REFUSED:
        if re.match(begins, opening):
            raise InputError(refusal)
    for kind, _, _, suffixes in _FORMATS:
        if path.suffix.lower() in suffixes.split():
            # MATLAB also saves text, and version 4 files with no signature, under .mat.
            if kind == "MAT" and b"\0" in opening[:4] or kind == "UFF":
                return kind
            if kind != "MAT" or not re.fullmatch(rb"[-+.\deE\s]+", opening):
                raise InputError(
                    f"is not a {kind} file, despite its name. Copy or export it again."
                )
    return TEXT


def list_channels(path: Path, kind: str, encoding: str) -> list[Channel]:
    module = next((module for name, module, *_ in _FORMATS if name == kind), "delimited")
    return import_module(f"{__package__}.{module}").channels(path, encoding)


@contextmanager
def blaming(path: Path, kind: str = TEXT) -> Iterator[None]:
    """Put the file's name on a refusal, and turn a format library's failure into one."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{path}: {error}{' It was read as JSON.' * (kind == JSON)}") from error
    except ImportError:
        raise
    except MemoryError as error:
        raise InputError(f"{path}: does not fit in memory. Split it into smaller files.") from error
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            cause = f"cannot be read ({error.strerror}). Check the path and its permissions."
        elif kind == TEXT:
            raise
        else:
            # These libraries raise every kind of exception on a damaged file.
            cause = (
                f"is a damaged or incomplete {kind} file ({str(error)[:120]}). "
                "Copy or export it again."
            )
        raise InputError(f"{path}: {cause}") from error


def cut_short() -> InputError:
    return InputError("is cut short (truncated). Copy or export it again.")
