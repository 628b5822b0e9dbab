"""How a host's calls reach its scorers: through Ray, or on one node through a Unix socket.

A Ray call costs both ends a millisecond or more, which is much beside a quick generation. A socket
costs a twentieth of that, and one Ray call holds it open for a whole epoch.
"""

import secrets
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from multiprocessing.connection import Client, Connection, Listener, wait
from typing import Any, NamedTuple, NoReturn

import ray

from mfcgpe_dist.distributed.faults import WorkerLost, fetch


class Endpoint(NamedTuple):
    node: str
    address: str
    key: bytes


class Server:
    """A scorer's end. Its socket is an abstract one, which only Linux has: it leaves no file."""

    def __init__(self) -> None:
        self.endpoint = None
        if sys.platform == "linux":
            address, key = f"\0mfcgpe-{secrets.token_hex(8)}", secrets.token_bytes(32)
            self._listener = Listener(address, authkey=key)
            self.endpoint = Endpoint(_this_node(), address, key)

    def serve(self, answer: Callable[[bytes], bytes]) -> None:
        """Answer one host until it hangs up."""
        with self._listener.accept() as connection:
            while request := _read(connection):
                reply = answer(request)
                with suppress(OSError):
                    connection.send_bytes(reply)


class RayTransport(ExitStack):
    def __init__(self, scorers: list[Any]) -> None:
        super().__init__()
        self._scorers = scorers
        self._calls: dict[ray.ObjectRef, int] = {}

    def send(self, scorer: int, request: bytes) -> None:
        self._calls[self._scorers[scorer].score.remote(request)] = scorer

    def receive(self) -> tuple[int, bytes]:
        [call], _ = ray.wait(list(self._calls))
        return self._calls.pop(call), fetch(call)


class SocketTransport(ExitStack):
    def __init__(self, scorers: list[Any], endpoints: list[Endpoint]) -> None:
        super().__init__()
        self._calls: list[ray.ObjectRef] = []
        self._connections: list[Any] = []
        self._ready: list[Any] = []
        with ExitStack() as opened:
            for scorer, (_, address, key) in zip(scorers, endpoints, strict=True):
                self._calls.append(scorer.score_all.remote())
                try:
                    self._connections.append(opened.enter_context(Client(address, authkey=key)))
                except (OSError, EOFError):
                    self._fail(-1)
            self.push(opened.pop_all())

    def send(self, scorer: int, request: bytes) -> None:
        try:
            self._connections[scorer].send_bytes(request)
        except OSError:
            self._fail(scorer)

    def receive(self) -> tuple[int, bytes]:
        self._ready = self._ready or wait(self._connections)
        scorer = self._connections.index(self._ready.pop())
        return scorer, _read(self._connections[scorer]) or self._fail(scorer)

    def _fail(self, scorer: int) -> NoReturn:
        fetch(self._calls[scorer])  # Ray knows whether it died or raised
        raise WorkerLost("a scorer hung up")


Transport = RayTransport | SocketTransport


def choose_transport(scorers: list[Any]) -> Callable[[], Transport]:
    """A function that opens the quickest transport that reaches all these scorers."""
    endpoints = [fetch(call) for call in [scorer.endpoint.remote() for scorer in scorers]]
    if all(endpoint and endpoint.node == _this_node() for endpoint in endpoints):
        return lambda: SocketTransport(scorers, endpoints)
    return lambda: RayTransport(scorers)


def _this_node() -> str:
    return ray.get_runtime_context().get_node_id()


def _read(connection: Connection) -> bytes:
    """Nothing once the other end has gone."""
    with suppress(OSError, EOFError):
        return connection.recv_bytes()
    return b""
