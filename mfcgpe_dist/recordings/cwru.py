"""Fetching the paper's ten recordings from the Case Western Reserve University Bearing Data Center.

All are of the drive-end 6205 bearing with no load. Fault sizes are in inches.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.files import write_atomically
from mfcgpe_dist.recordings.fetching import fetch

ADDRESS = "https://engineering.case.edu/sites/default/files/"
_ORDERS = "5.415,3.585,2.357,0.398"


class Record(NamedTuple):
    number: int
    label: str
    fs: int
    rpm: int
    sha256: str


# No file states its rate. The healthy one, read at the others' rate, would be trivially different.
RECORDS = (
    Record(
        105,
        "inner-0.007",
        12_000,
        1797,
        "f80b0ea04fd06b372a0eaec7c056543ea37e4bb4727a5b173d2a5bacd2aa9cab",
    ),
    Record(
        118,
        "ball-0.007",
        12_000,
        1796,
        "b00628f8dd8d1d930af77fa465d1e5cdb385fe259489053f91f3680bda7f640e",
    ),
    Record(
        130,
        "outer-0.007",
        12_000,
        1796,
        "35a095307d0971477049b343a1b5981dde465a58fb7f233ad89b035068c1717d",
    ),
    Record(
        169,
        "inner-0.014",
        12_000,
        1796,
        "f5448673725c4ea2735fe7d3fe4b16ad82b217eac6b62c4bf351c4549b0a5229",
    ),
    Record(
        185,
        "ball-0.014",
        12_000,
        1796,
        "5bea2c60f177215ba3ec4ae287faf745d7e14aed1a12efe9e37b27c27044bafc",
    ),
    Record(
        197,
        "outer-0.014",
        12_000,
        1796,
        "fa571b47cd942f9514a920b403fb7c053cd442bb2963a360a96d0f61432f03e9",
    ),
    Record(
        209,
        "inner-0.021",
        12_000,
        1797,
        "9f723d6d9d2eba714c6dc50f99321dffa73d8b1e4d3605675b2c2251511eff80",
    ),
    Record(
        222,
        "ball-0.021",
        12_000,
        1796,
        "fcc0ee740fa123b1f4683f555458891719efb2857afd9fdee63e8fde0ed14469",
    ),
    Record(
        234,
        "outer-0.021",
        12_000,
        1796,
        "ebcbdb96612e8085bbdbf81f0e5e8e8a8d1a693d1ec559c4894f7792771aa9b2",
    ),
    Record(
        97,
        "normal",
        48_000,
        1796,
        "16bf48babcf1c7ac224bc1a81cd9eafdb27e42d5cf559761907e067e8eeadf3c",
    ),
)


def download(folder: Path, address: str, tick: Callable[[int, int], None]) -> Path:
    """Fetch the files that `folder` lacks, and return its manifest. Nothing there is replaced."""
    folder.mkdir(parents=True, exist_ok=True)
    for done, record in enumerate(RECORDS, 1):
        _fetch(folder / f"{record.number}.mat", address.rstrip("/"), record.sha256)
        tick(done, len(RECORDS))
    manifest = folder / "manifest.csv"
    rows = ["path,label,fs,channel,rpm,bearing,bpfi,bpfo,bsf,ftf"] + [
        f"{r.number}.mat,{r.label},{r.fs},DE,{r.rpm},cwru-{r.label},{_ORDERS}" for r in RECORDS
    ]
    content = "".join(f"{row}\n" for row in rows).encode()
    if manifest.is_file() and manifest.read_bytes() != content:
        raise InputError(f"{manifest}: holds another manifest. Move it, and run this again.")
    write_atomically(manifest, content)
    return manifest


def _fetch(path: Path, address: str, sha256: str) -> None:
    if not path.exists():
        try:
            write_atomically(path, fetch(f"{address}/{path.name}", sha256))
        except ConnectionError as error:
            raise InputError(
                f"{path}: {error}. Run this again, which keeps the finished files, or name another "
                "source with --mirror."
            ) from error
    elif not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != sha256:
        raise InputError(f"{path}: is not the published file. Move it, and run this again.")
