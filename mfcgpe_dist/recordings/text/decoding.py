"""Bytes to text. A byte-order mark decides the encoding; what does not decode becomes U+FFFD."""

import codecs
import io
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import webencodings

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings import limits

_BLOCK = 1 << 20
_PROBE = 1 << 12


def _decode(chunks: Iterable[bytes], encoding: str) -> Iterator[str]:
    try:
        b" ".decode(encoding, "replace")
        fallback = webencodings.Encoding(encoding, codecs.lookup(encoding))
        return webencodings.iter_decode(chunks, fallback)[0]
    except (LookupError, UnicodeError) as error:
        raise InputError(
            f"cannot be decoded as '{encoding}'. Give --encoding a name such as cp1252, gbk or "
            "utf-16-le."
        ) from error


def pieces(path: Path, encoding: str) -> Iterator[str]:
    """The file's text, a piece at a time, with every kind of line end as a newline."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    with path.open("rb") as stream:
        for piece in _decode(iter(partial(stream.read, _BLOCK), b""), encoding):
            yield newlines.decode(piece)
    yield newlines.decode("", final=True)


def in_pieces(text: str) -> Iterator[str]:
    return (text[at : at + _BLOCK] for at in range(0, len(text), _BLOCK))


def whole_lines(text: Iterable[str]) -> Iterator[str]:
    """The same text in blocks that each end with a newline."""
    rest = ""
    for piece in text:
        end = piece.rfind("\n") + 1
        if end:
            yield rest + piece[:end]
        rest = piece[end:] if end else rest + piece
        limits.check(len(rest), limits.LINE_CHARACTERS, "characters in a line", "Save a column.")
    if rest:
        yield rest + "\n"


def probes(path: Path, encoding: str) -> list[str]:
    """Some lines from all through a large file, whose start may be nothing but zeros."""
    size, lines = path.stat().st_size, []
    if size > _BLOCK:
        with path.open("rb") as stream:
            mark = stream.read(4)
            for eighth in range(1, 9):
                stream.seek((size - _PROBE) * eighth // 32 * 4)
                lines += "".join(_decode([mark, stream.read(_PROBE)], encoding)).splitlines()[2:-1][
                    :6
                ]
    return lines
