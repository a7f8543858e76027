"""The project's connections, made by psycopg or psycopg2, and the statements that they run."""

from __future__ import annotations

import contextlib
import functools
import gc
import os
import re
import weakref
from collections.abc import Iterator
from typing import Any, Callable

from ... import project
from ..effect import notes, when_imported
from . import content, link
from .content import Content, Schema
from .link import Result

IDLE, BUSY, OPEN, FAILED = range(4)  # as libpq numbers them
_CONTROL = ("BEGIN", "START", "COMMIT", "END", "ROLLBACK", "SAVEPOINT", "RELEASE", "DEALLOCATE")
_DEFINES = re.compile(r"(?im)(?:^|;)\s*(?:CREATE|ALTER|DROP)\s")
_TEMPORARY = re.compile(r"(?i)\bCREATE\s+TEMP")
_WHOLE_DATABASE = re.compile(r"(?i)\s*(?:CREATE|ALTER|DROP)\s+DATABASE\b")
_SAVEPOINT = re.compile(r"(?i)\s*(SAVEPOINT|RELEASE|ROLLBACK\s+TO)\s+(?:SAVEPOINT\s+)?([^\s;]+)")
_PLAINLY = "SET LOCAL search_path = pg_catalog; SET LOCAL TimeZone = 'UTC'; SET LOCAL ROLE NONE"

said: set[str] = set()  # the statements of the current step


class Session:
    def __init__(self, connection: Any) -> None:
        self._connection = weakref.ref(connection)  # dropping one rolls its transaction back
        self.database, self.user = connection.info.dbname, connection.info.user
        self.is_watched = bool(project.setup.postgres_port) and link.leads_to_service(self.fd)
        # What rows alone cannot bring back: the open transaction's definitions and savepoints.
        self.journal: list[str] = []
        self.temporary: list[str] = []  # committed definitions that only this session sees
        self._awaits_begin = False

    @property
    def connection(self) -> Any:
        return self._connection()

    @property
    def fd(self) -> int:
        return int(self.connection.fileno())

    @property
    def status(self) -> int:
        return int(self.connection.info.transaction_status)

    @property
    def has_own_schema(self) -> bool:
        self.settle()
        return bool(self.temporary) or not all(map(is_savepoint, self.journal))

    def has_written(self) -> bool:
        return self.status == OPEN and self.run("SELECT txid_current_if_assigned()") != [[(None,)]]

    def run(self, statements: str) -> list[Result]:
        return link.run(self.fd, statements)

    def peek(self, statements: str) -> list[Result]:
        """As this session sees things, and leaving no trace in it."""
        begin, end = "BEGIN", "ROLLBACK"
        if self.status != IDLE:
            begin, end = "SAVEPOINT coderefine", "ROLLBACK TO coderefine; RELEASE coderefine"
        try:
            return self.run(f"{begin}; {_PLAINLY}; {statements}; {end}")
        except link.Failed:
            self.run(end)
            raise

    def view(self, shared: Schema | None) -> Content:
        return content.read(self.peek, None if self.has_own_schema else shared)

    def settle(self) -> None:
        if self.journal and self.status == IDLE:
            self.temporary += filter(_TEMPORARY.search, self.journal)
            self.journal = []

    def note(self, statement: str) -> None:
        # The driver's own BEGIN is heard after the statement that it is sent for.
        if not (self._awaits_begin and statement.startswith("BEGIN")):
            self.settle()
        self._awaits_begin = bool(statement) and self.status == IDLE
        self._awaits_begin = self._awaits_begin and not self.connection.autocommit
        if _WHOLE_DATABASE.match(statement):
            link.leave()
        elif found := _SAVEPOINT.match(statement):
            self._note_savepoint(found[1].upper(), f"SAVEPOINT {found[2]}")
        elif _DEFINES.search(statement):
            self.journal.append(statement)

    def _note_savepoint(self, verb: str, mark: str) -> None:
        if verb == "SAVEPOINT":
            self.journal.append(mark)
        elif mark in self.journal:
            at = len(self.journal) - 1 - self.journal[::-1].index(mark)
            kept = [x for x in self.journal[at:] if not is_savepoint(x)]
            self.journal[at:] = kept if verb == "RELEASE" else [mark]

    def move_to(self, fd: int) -> None:
        """The driver goes on as before, but speaks to another server process."""
        os.set_blocking(fd, os.get_blocking(self.fd))
        os.dup2(fd, self.fd, inheritable=False)
        os.close(fd)
        if prepared := getattr(self.connection, "_prepared", None):
            prepared.clear()


def is_savepoint(entry: str) -> bool:
    return entry.startswith("SAVEPOINT ")


_sessions: dict[int, Session] = {}  # by the id of the connection


def live() -> Iterator[Session]:
    for key, session in list(_sessions.items()):
        if session.connection is None or session.connection.closed:
            del _sessions[key]
        elif session.is_watched:
            yield session


def _heard(connection: Any, query: Any, count: int = 1) -> None:
    if connection.closed:
        return
    session = _sessions.get(id(connection))
    if session is None or session.connection is not connection:
        session = _sessions[id(connection)] = Session(connection)
    if hasattr(query, "as_string"):
        query = query.as_string(connection)
    text = query.decode("utf-8", "replace") if isinstance(query, bytes) else str(query)
    session.note(text)
    if notes.is_active and text:
        said.add(text)
        notes.queries += count * (not text.lstrip()[:10].upper().startswith(_CONTROL))
        if not session.is_watched:
            notes.unwatched("a PostgreSQL server that `--service postgres` did not start")


def _listen(cls: Any, name: str, put: Callable[[Any, str, Any], None] = setattr) -> None:
    method = getattr(cls, name)

    @functools.wraps(method)
    def heard(self: Any, *args: Any, **kwargs: Any) -> Any:
        query, *rest = args or [kwargs.get("query", kwargs.get("statement", ""))]
        count = len(rest[0]) if name == "executemany" and rest and type(rest[0]) is list else 1
        _heard(getattr(self, "connection", self), query, count)
        return method(self, *args, **kwargs)

    put(cls, name, heard)


def _watch_psycopg(module: Any) -> None:
    for cursor in (module.Cursor, module.AsyncCursor):
        for name in ("execute", "executemany", "stream", "copy"):
            _listen(cursor, name)
    _listen(module.ServerCursor, "execute")
    _listen(module.AsyncServerCursor, "execute")
    base = module.BaseConnection
    _listen(base, "_exec_command")  # transactions and savepoints pass through no cursor
    initialise = base.__init__

    def initialised(self: Any, *args: Any, **kwargs: Any) -> None:
        initialise(self, *args, **kwargs)
        _heard(self, "")

    base.__init__ = initialised


def _watch_psycopg2(module: Any) -> None:
    connect = module._connect

    def connected(*args: Any, **kwargs: Any) -> Any:
        _heard(connection := connect(*args, **kwargs), "")
        return connection

    module._connect = connected
    for name in ("execute", "executemany", "callproc", "copy_expert"):
        _listen(module.extensions.cursor, name, _put_in_builtin)


def _put_in_builtin(cls: Any, name: str, value: Any) -> None:
    import ctypes

    (members,) = gc.get_referents(cls.__dict__)
    members[name] = value
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(cls))


@functools.cache
def watch() -> None:
    when_imported("psycopg", _watch_psycopg)
    when_imported("psycopg2", _watch_psycopg2)


def has_strangers() -> bool:
    """Whether this process holds a connection to the service that some other driver made."""
    known = {each.fd for each in live()} | {each.fd for each in link.own.values()}
    with contextlib.suppress(OSError):
        return any(link.leads_to_service(x) for x in {*map(int, os.listdir("/dev/fd"))} - known)
    return False
