"""Measurements kept between runs, so that a nightly run reads only the new files."""

import hashlib
import os
import sqlite3
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
import numpy as np

from mfcgpe_dist.distributed.payload import code_version
from mfcgpe_dist.monitoring.measurement import Measurement
from mfcgpe_dist.recordings.recording import Source

FILE_NAME = "measurements.sqlite"
UNUSED_DAYS = 90
_TABLE = """create table if not exists measurements
    (name blob primary key, state blob, used integer, checksum integer, content blob)"""
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)

Key = tuple[bytes, bytes]  # of the recording as it is read, and of its file's state and our code


def default_folder() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("mfcgpe-dist")


class MeasurementCache:
    """It can only save time: what is damaged is measured again, and a failure is a note."""

    def __init__(self, folder: Path, models: bytes) -> None:
        self.path = folder / FILE_NAME
        self.notes: list[str] = []
        self._models = hashlib.blake2b(models, digest_size=16).digest()
        self._code = code_version(), np.__version__  # any change may change a measurement
        self._today = int(time.time() // 86_400)

    def key(self, source: Source) -> Key | None:
        """None for a file that is missing, or so fresh that another write could go unseen."""
        try:
            file = os.stat(source.path)
        except (OSError, ValueError):
            return None
        whole_seconds = file.st_ctime_ns % 10**9 == 0
        if 0 <= time.time() - file.st_ctime < (2.0 if whole_seconds else 0.02):
            return None
        name = (os.path.abspath(source.path), source.options, source.start, source.stop)
        # The time of change, unlike that of modification, cannot be copied or set back.
        state = (file.st_size, file.st_mtime_ns, file.st_ctime_ns, source.time, self._code)
        return _digest((name, self._models)), _digest(state)

    def load(self, keys: Sequence[Key | None]) -> dict[int, Measurement]:
        """The measurements that are known, by their keys' positions."""
        found, decoder = {}, msgspec.msgpack.Decoder(Measurement)
        query = "select used, checksum, content from measurements where name = ? and state = ?"
        with self._database() as database:
            aging = []
            for position, key in enumerate(keys):
                if not (key and (row := database.execute(query, key).fetchone())):
                    continue
                used, checksum, content = row
                if isinstance(content, bytes) and checksum == _checksum(key, content):
                    found[position] = decoder.decode(content)
                    if not isinstance(used, int) or used < self._today - UNUSED_DAYS // 3:
                        aging.append((self._today, key[0]))
            database.executemany("update measurements set used = ? where name = ?", aging)
            database.execute("delete from measurements where used < ?", [self._today - UNUSED_DAYS])
        return found

    def save(self, measurements: Sequence[tuple[Key, Measurement]]) -> None:
        packed = ((key, msgspec.msgpack.encode(each)) for key, each in measurements)
        rows = [(*key, self._today, _checksum(key, content), content) for key, content in packed]
        with self._database() as database:
            database.executemany("replace into measurements values (?, ?, ?, ?, ?)", rows)

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            connection = self._connect()
        except (OSError, sqlite3.Error) as error:
            self._give_up(error)
            connection = sqlite3.connect(":memory:")
            connection.execute(_TABLE)
        try:
            with closing(connection), connection:
                yield connection
        except sqlite3.Error as error:
            self._give_up(error)

    def _connect(self) -> sqlite3.Connection:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        connection = sqlite3.connect(self.path, timeout=30)
        try:
            connection.execute(_TABLE)
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def _give_up(self, error: Exception) -> None:
        if getattr(error, "sqlite_errorcode", None) in _DAMAGE and os.access(
            self.path.parent, os.W_OK
        ):
            self.path.unlink(missing_ok=True)
            note = f"The cache {self.path} was damaged, and is built anew."
        else:
            note = f"The cache {self.path} cannot be used ({error}). Choose another with --cache."
        if note not in self.notes:
            self.notes.append(note)


def _digest(value: object) -> bytes:
    return hashlib.blake2b(ascii(value).encode(), digest_size=16).digest()


def _checksum(key: Key, content: bytes) -> int:
    return zlib.crc32(b"".join((*key, content)))
