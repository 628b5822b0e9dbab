"""One small file of a known hash, from a server that may cut its replies short."""

import hashlib
import time
from http import HTTPStatus

import requests

_PAUSES = (0.5, 1, 2, 4, 8)  # seconds, after each try in a row that brought nothing new
_TIMEOUT = 30
_MOST_BYTES = 256 << 20


def fetch(url: str, sha256: str) -> bytes:
    """Ask for the rest until the hash fits. Raises `ConnectionError`, with the cause."""
    content, furthest, failures = bytearray(), 0, 0
    while True:
        try:
            if not _continue(url, content):
                content.clear()
            cause = f"what came from {url} has the wrong SHA-256 hash, and was discarded"
        except requests.RequestException as error:
            cause = f"could not be fetched from {url} ({error})"
            status = 500 if error.response is None else error.response.status_code
            if isinstance(error, ValueError) or status < 500 and status not in (408, 429):
                raise ConnectionError(cause) from error
        if hashlib.sha256(content).hexdigest() == sha256:
            return bytes(content)
        if len(content) > furthest:
            furthest, failures = len(content), 0
        elif failures == len(_PAUSES):
            raise ConnectionError(cause)
        else:
            time.sleep(_PAUSES[failures])
            failures += 1


def _continue(url: str, content: bytearray) -> bool:
    """Add to `content` what arrives. False if the server has no more."""
    headers = {"Accept-Encoding": "identity"}
    if content:
        headers["Range"] = f"bytes={len(content)}-"
    with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT) as reply:
        if reply.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return False
        reply.raise_for_status()
        if reply.status_code != HTTPStatus.PARTIAL_CONTENT:
            content.clear()
        for chunk in reply.iter_content(1 << 12):
            content += chunk
            if len(content) > _MOST_BYTES:
                raise ConnectionError(f"{url} sends far more than the published file")
    return True
