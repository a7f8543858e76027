"""Requests to servers on the sandbox's own loopback: those that write must match."""

from __future__ import annotations

import contextlib
import errno
import itertools
import re
import socket
import threading
from collections.abc import Iterable
from typing import Any

from .effect import Change, Effect, audit, notes

_REQUEST = re.compile(rb"([A-Z]+) (\S+) HTTP/1\.[01]\r\n(.*?)\r\n\r\n", re.DOTALL)
_OPENING = re.compile(rb"(?P<method>[A-Z]+) \S+ HTTP/1")
# Headers that each client library sets in its own way.
_INCIDENTAL = re.compile(
    rb"host|user-agent|accept|accept-encoding|connection|keep-alive|content-length|transfer-encoding|date"
)
_READS = (b"GET", b"HEAD")
_LOOPBACK = ("localhost", "127.", "::1", "0.0.0.0", "::")
_PORTS = range(41_000, 42_000)


def _is_local(host: Any) -> bool:
    return not host or (host.decode() if isinstance(host, bytes) else host).startswith(_LOOPBACK)


class Requests(Effect):
    kind, aspect, verb = "requests", "the requests that it sends", "sends"
    # Without the port, which is pinned only here. `urllib` and `requests` both send this way.
    watch = (
        "import http.client; sent = []; real_send = http.client.HTTPConnection.send",
        "def note(to, data):\n"
        "    if to._method not in ('GET', 'HEAD'):\n"
        "        sent.append(bytes(data).replace(b':%d' % to.port, b''))\n"
        "    real_send(to, data)",
        "http.client.HTTPConnection.send = note",
    )
    unwatch = "http.client.HTTPConnection.send = real_send"

    def __init__(self) -> None:
        self._sent: dict[Any, bytearray] = {}  # by client socket
        self._turns: list[Any] = []  # the socket of each request that writes
        self._is_threaded = False

    def install(self) -> None:
        audit(("socket.connect", "socket.getaddrinfo", "socket.sendto"), self._reaching)
        cls: Any = socket.socket
        for name in ("send", "sendall"):
            setattr(cls, name, self._noting(getattr(cls, name)))
        cls.bind = _with_pinned_port(cls.bind)

    def _noting(self, send: Any) -> Any:
        def noted(sender: Any, data: Any, *flags: Any) -> Any:
            count = send(sender, data, *flags)
            opening = _OPENING.match(bytes(data[:2000])) if notes.is_active else None
            if opening:  # perhaps on a connection that a fixture made
                self._sent.setdefault(sender, bytearray())
                self._turns += [sender] * (opening["method"] not in _READS)
                self._is_threaded |= threading.current_thread() is not threading.main_thread()
            if sender in self._sent:
                self._sent[sender] += bytes(data)[:count]
            return count

        return noted

    def _reaching(self, event: str, args: Any) -> None:
        first, second, *_ = args
        address = (first,) if event == "socket.getaddrinfo" else second
        if isinstance(address, tuple) and not _is_local(next(iter(address))):
            notes.deny("uses the network")
        if event == "socket.connect":
            self._sent[first] = bytearray()
        elif event == "socket.sendto":
            notes.unwatched("a datagram")

    def start(self, *, thorough: bool) -> None:
        self._sent, self._turns, self._has_sent = {}, [], False
        self._is_threaded = False

    def changes(self) -> Iterable[Change]:
        if not self._sent:
            return ()
        by_socket = {}
        for sender, data in self._sent.items():
            self._has_sent = self._has_sent or bool(data)
            by_socket[sender] = iter(list(_writes(bytes(data))))
            data.clear()
        # Between threads, the order is chance; so there they stay in the order of connecting.
        turns, self._turns = [] if self._is_threaded else self._turns, []
        writes = [x for sender in turns for x in itertools.islice(by_socket[sender], 1)]
        writes += itertools.chain(*by_socket.values())
        return [Change("", writes, "sent")] if writes else ()

    def undo(self) -> bool:
        return not self._has_sent


def _writes(data: bytes) -> Iterable[str]:
    before, *parts = _REQUEST.split(data)
    if before:
        notes.unwatched("what is sent to a server that does not speak HTTP")
    pieces = iter(parts)
    for method, target, headers, body in zip(pieces, pieces, pieces, pieces):
        if method in _READS:
            notes.reads.append(target.decode("latin-1"))
        else:
            pairs = (line.partition(b":") for line in headers.split(b"\r\n"))
            named = ((name.lower(), value.strip()) for name, _, value in pairs)
            told = sorted(b"%s: %s" % (x, y) for x, y in named if not _INCIDENTAL.fullmatch(x))
            yield b" ".join([method, target, *told, body]).decode("latin-1")


def _with_pinned_port(bind: Any) -> Any:
    """A port of the kernel's choosing would differ between the trees."""

    def bound(server: Any, address: Any) -> Any:
        host, port, *rest = address if isinstance(address, tuple) else (address, None)
        if port != 0:
            return bind(server, address)
        with contextlib.suppress(OSError):
            server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        for pinned in _PORTS:
            try:
                return bind(server, (host, pinned, *rest))
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise
        return bind(server, address)

    return bound
