"""Just enough of PostgreSQL's protocol to run statements, on any driver's socket or on our own."""

from __future__ import annotations

import _socket
import contextlib
import mmap
import os
import select
import struct
from collections.abc import Iterator
from typing import Optional

from ... import project

HOST, OWNER = "127.0.0.1", "postgres"  # the owner's name is also that of a database

Row = tuple[Optional[str], ...]
Result = list[Row]

_PATIENCE_MS = 20_000
_VERSION = 3 << 16
_read, _write, _poll = os.read, os.write, select.poll  # kept here because tests patch modules
_int = struct.Struct("!i").unpack_from


class Failed(Exception):
    """The server refused a statement."""


class Lost(Failed):
    """The connection is of no more use."""


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str | None) -> str:
    return "NULL" if text is None else "E'" + text.replace("\\", "\\\\").replace("'", "''") + "'"


def connect(database: str, user: str = OWNER) -> int:
    plain = _socket.socket()
    try:
        plain.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
        plain.connect((HOST, project.setup.postgres_port))
        plain.setblocking(False)
        body = f"user\0{user}\0database\0{database}\0\0".encode()
        _exchange(plain.fileno(), struct.pack("!ii", len(body) + 8, _VERSION) + body)
        return plain.detach()
    except OSError as error:
        raise Lost(str(error)) from None
    finally:
        plain.close()


def leads_to_service(fd: int) -> bool:
    try:
        plain = _socket.socket(fileno=fd)
    except (OSError, ValueError):
        return False
    try:
        return bool(plain.getpeername() == (HOST, project.setup.postgres_port))
    except OSError:
        return False
    finally:
        plain.detach()


def run(fd: int, statements: str) -> list[Result]:
    """The rows, as text, of each statement that returns some. The driver must be at rest."""
    body = statements.encode("utf-8", "surrogateescape") + b"\0"
    return _exchange(fd, b"Q" + struct.pack("!i", len(body) + 4) + body)


def hang_up(fd: int) -> None:
    """End the session, though other processes hold its socket too."""
    with contextlib.suppress(Lost):
        _exchange(fd, b"X\0\0\0\4")


def _wait(fd: int, event: int) -> None:
    poll = _poll()
    poll.register(fd, event)
    if not poll.poll(_PATIENCE_MS):
        raise Lost("the server does not answer")


def _exchange(fd: int, request: bytes) -> list[Result]:
    results: list[Result] = []
    error = ""
    try:
        rest = memoryview(request)
        while rest:
            _wait(fd, select.POLLOUT)
            rest = rest[_write(fd, rest) :]
        for kind, body in _messages(fd):
            if kind == b"D":
                results[-1].append(_row(body))
            elif kind == b"T":
                results.append([])
            elif kind == b"E":
                said = (x[1:] for x in body.split(b"\0") if x.startswith(b"M"))
                error = next(said, b"an error").decode("utf-8", "replace")
            elif kind == b"Z":
                break
    except (OSError, EOFError) as caught:
        raise Lost(error or str(caught)) from None
    if error:
        raise Failed(error)
    return results


def _messages(fd: int) -> Iterator[tuple[bytes, bytes]]:
    data = bytearray()
    while True:
        _wait(fd, select.POLLIN)
        if not (chunk := _read(fd, 1 << 16)):
            raise EOFError("the server hung up")
        data += chunk
        while len(data) > 4 and len(data) >= (end := 1 + _int(data, 1)[0]):
            yield bytes(data[:1]), bytes(data[5:end])
            del data[:end]


def _row(body: bytes) -> Row:
    cells: list[str | None] = []
    at = 2
    while at < len(body):
        (size,), at = _int(body, at), at + 4
        cells.append(None if size < 0 else body[at : at + size].decode("utf-8", "surrogateescape"))
        at += max(size, 0)
    return tuple(cells)


class _Link:
    """One of our own. It holds no state, and a process is silent while its fork runs, so forks
    use it in turn; that spares each the cost of a new server process with cold caches."""

    def __init__(self, database: str) -> None:
        self.fd = connect(database)
        self._is_busy = mmap.mmap(-1, 1)  # shared, so it tells of a fork that died in mid-sentence
        self.run("SET lock_timeout = '1s'; SET search_path = pg_catalog; SET TimeZone = 'UTC'")

    def run(self, statements: str) -> list[Result]:
        if self._is_busy[0]:
            raise Lost("out of step")
        self._is_busy[0] = 1
        try:
            results = run(self.fd, statements)
        except Failed as error:
            self._is_busy[0] = isinstance(error, Lost)
            raise
        self._is_busy[0] = 0
        return results


own: dict[str, _Link] = {}


def ask(database: str, statements: str) -> list[Result]:
    """As the server's owner, outside any transaction of the project's."""
    if database in own:
        try:
            return own[database].run(statements)
        except Lost:
            os.close(own.pop(database).fd)
    own[database] = _Link(database)
    return own[database].run(statements)


def leave(database: str | None = None) -> None:
    """A database cannot be dropped or copied while we are in it."""
    for name in [x for x in own if x == database or (database is None and x != OWNER)]:
        fd = own.pop(name).fd
        hang_up(fd)
        os.close(fd)
