"""SQLite, in a file or in memory, however it is reached."""

from __future__ import annotations

import contextlib
import gc
import os
import sys
import threading
import weakref
from collections.abc import Iterable, Iterator
from typing import Any, Callable, TypeVar

from .. import forks, project
from . import databases, files, lookups, rows, variables
from .effect import Change, Effect, notes, when_imported
from .rows import Column, Table

_SCHEMA = "SELECT type, name, sql FROM sqlite_master"
_RIVAL_STEP = 4  # one edit in so many is also made through another connection
_PRAGMAS = ("foreign_keys", "synchronous", "journal_mode", "locking_mode", "query_only")
_NOT_QUERIES = ("BEGIN", "COMMIT", "ROLLBACK", "SAVEPOINT", "RELEASE", "PRAGMA", "--")
_NO_SETTINGS = ("SELECT", "INSERT", "UPDATE", "DELETE", "BEGIN", "COMMIT")

Content = dict[tuple[str, str], Any]
T = TypeVar("T")


def _rows(connection: Any, query: str) -> list[Any]:
    """Past whatever the project or its ORM has put in the way."""
    cursor = sys.modules["sqlite3"].Cursor(connection)
    cursor.row_factory = None
    return list(cursor.execute(query))


def _tables(connection: Any, schema: str = _SCHEMA) -> list[str]:
    names = (name for kind, name, _ in _rows(connection, schema) if kind == "table")
    return [f'"{name}"' for name in sorted(names) if not name.startswith("sqlite_")]


def _content(connection: Any) -> Content:
    queries = [("the schema", _SCHEMA), *((x, f"SELECT * FROM {x}") for x in _tables(connection))]
    for _, attached, _ in _rows(connection, "PRAGMA database_list"):
        if attached not in ("main", "temp"):
            schema = _SCHEMA.replace("FROM ", f'FROM "{attached}".')
            tables = [f'"{attached}".{each}' for each in _tables(connection, schema)]
            queries += [(each, f"SELECT * FROM {each}") for each in tables]
    return {(name, query): sorted(_rows(connection, query), key=repr) for name, query in queries}


def _file_of(connection: Any) -> str:
    (_, _, path), *_ = _rows(connection, "PRAGMA database_list")
    return os.path.realpath(path) if path else ""


class _Database:
    """One file, or one connection's memory."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.connections: list[Any] = []
        self.content: Content = {}
        self.is_stale, self.is_written = True, False
        self.is_uncommitted = False
        self.is_pooled = False  # whether a library opened it, and so may hold on to it
        self.pragmas: dict[Any, dict[str, Any]] = {}  # by connection, until one may have changed
        self.tracers: weakref.WeakSet[Any] = weakref.WeakSet()  # each lives with its connection

    @property
    def _is_traced(self) -> bool:
        """A test may put a tracer of its own in the place of ours."""
        return len(self.tracers) >= len(self.live())

    def settings_of(self, connection: Any) -> dict[str, Any]:
        """By the expression that reads each."""
        found = {"{}.isolation_level": connection.isolation_level}
        for name in ("row_factory", "text_factory"):
            factory = getattr(connection, name)
            found[f"getattr({{}}.{name}, '__name__', None)"] = getattr(factory, "__name__", None)
        pragmas = self.pragmas.setdefault(connection, {}) if self._is_traced else {}
        for query in (f"PRAGMA {each}" for each in _PRAGMAS if len(pragmas) < len(_PRAGMAS)):
            with contextlib.suppress(Exception):  # another connection has it locked
                pragmas[f"[*map(tuple, {{}}.execute({query!r}))]"] = _rows(connection, query)
        return found | pragmas

    def is_abandoned(self) -> bool:
        """Lets go of its connections, to see whether anything else holds one."""
        if not self._is_traced:
            return False
        self.connections, self.pragmas = [], {}
        gc.collect()
        if self.tracers:  # a pool's finalisers may have let go of more
            gc.collect()
        return not self.tracers

    def live(self) -> list[Any]:
        for connection in list(self.connections):
            try:
                connection.total_changes  # noqa: B018 - raises once it is closed
            except Exception:
                self.connections.remove(connection)
                self.is_stale = True
        return self.connections

    def read(self) -> Content:
        is_gone = not self.live() and not os.path.exists(self.path)
        return self.content if is_gone else self.inspect(_content)

    def inspect(self, look: Callable[[Any], T]) -> T:
        """As the writer sees it; whether others do too is told by the transaction's state."""
        for connection in sorted(self.live(), key=lambda each: not each.in_transaction):
            return look(connection)
        with contextlib.closing(sys.modules["sqlite3"].Connection(self.path)) as connection:
            return look(connection)

    def access(self) -> databases.Access | None:
        reach = databases.access(notes.variables(), ["sqlite3"])
        return reach if reach or not self.path else self.rival()

    def rival(self) -> databases.Access:
        """Through a connection of its own."""
        reach = databases.newly_connected("sqlite3", "file")
        return reach._replace(prelude=f"{reach.prelude}{lookups.locating(self.path)}; ")


class SQLite(Effect):
    kind, aspect, verb = "sqlite", "the database: {name}", "leaves it as"

    def __init__(self, globals: variables.Globals) -> None:
        self._databases: list[_Database] = []
        self._globals = globals

    def install(self) -> None:
        when_imported("sqlite3.dbapi2", self._watch_connections)
        when_imported("aiosqlite.core", _revive_in_forks)

    def _watch_connections(self, module: Any) -> None:
        connect = module.connect

        def watched(*args: Any, **kwargs: Any) -> Any:
            # So that it can be read from here, whichever thread made it.
            connection = connect(*args[:4], **{**kwargs, "check_same_thread": False})
            opener = sys._getframe(1).f_code.co_filename
            self._add(connection).is_pooled |= (
                not project.in_project(opener) and opener != project.STEP
            )
            return connection

        module.connect = watched
        if hasattr(sys.modules["sqlite3"], "connect"):
            vars(sys.modules["sqlite3"])["connect"] = watched

    def _add(self, connection: Any) -> _Database:
        path = _file_of(connection)
        database = next((each for each in self._databases if path and each.path == path), None)
        if database is None:
            self._databases.append(database := _Database(path))
            files.databases.update([path] * bool(path))
            with contextlib.suppress(Exception):
                database.content = _content(connection) if notes.is_active else {}
        database.connections.append(connection)

        def traced(statement: str) -> None:
            word = statement.lstrip()[:9].upper()
            if notes.is_active:
                notes.queries += not word.startswith(_NOT_QUERIES)
                if not word.startswith(_NO_SETTINGS):
                    database.pragmas = {}
            if not word.startswith(("SELECT", "PRAGMA")):
                database.is_stale = database.is_written = True

        connection.set_trace_callback(traced)
        database.tracers.add(traced)
        return database

    def open(self) -> None:
        self._databases = [each for each in self._databases if each.live() or each.path]
        for database in self._databases:
            database.content = self._read(database)
            database.is_written, database.pragmas = False, {}
            database.is_uncommitted = any(each.in_transaction for each in database.live())

    def start(self, *, thorough: bool) -> None:
        self._count = len(self._databases)
        self._told: dict[str, Any] = {}

    def _read(self, database: _Database) -> Content:
        database.is_stale = False
        try:
            return database.read()
        except Exception as error:
            notes.unwatched(f"a database that cannot be read ({error})")
            return database.content

    def _settings(self) -> Iterable[Change]:
        """Of the connections that the caller holds, and will go on to use."""
        live = {id(x): each for each in self._databases for x in each.live()}
        for name, held in notes.variables().items() if live else ():
            database = live.get(id(held))
            for setting, now in database.settings_of(held).items() if database else ():
                place = setting.format(name)
                if self._told.get(place, self) != now:
                    self._told[place] = now
                    yield Change(f"`{place}`", now, place)

    def changes(self) -> Iterable[Change]:
        yield from self._settings()
        for number, database in enumerate(self._databases):
            is_open = any(each.in_transaction for each in database.live())
            if not database.is_stale and not is_open:
                continue
            label = f" of database {number + 1}" * bool(number)
            reach = database.access()
            before = database.content
            if database.is_stale:
                database.content = self._read(database)
            changed = list(databases.table_changes(label, before, database.content, reach))
            database.is_uncommitted = is_open and (database.is_uncommitted or bool(changed))
            # A library hides a transaction that has changed nothing, as an idle UPDATE begins.
            if database.is_uncommitted or (is_open and not database.is_pooled):
                place = reach.transaction() if reach else ""
                yield Change(f"whether a transaction is open{label}", True, place)
            yield from changed

    def stored(self) -> Iterable[Change]:
        for database in (each for each in self._databases if each.path):
            for connection in database.live():
                connection.close()  # as the program's end would: what is not committed is lost
            label = f" of {os.path.basename(database.path)}"
            yield from databases.table_changes(label, {}, self._read(database), None)

    def edits(self) -> Iterable[str]:
        for database in self._databases[::-1] if notes.queries else ():
            if (reach := database.access()) and (database.live() or os.path.exists(database.path)):
                tables = database.inspect(lambda connection: list(_described(connection)))
                statements = list(rows.edits(tables, self._globals.mentions()))
                yield from map(reach.edit, statements)
                # What an ORM has loaded may go stale, so only a plain connection gets a rival.
                is_idle = not any(each.in_transaction for each in database.live())
                if database.path and database.live() and is_idle and not database.is_pooled:
                    yield from map(database.rival().edit, statements[::_RIVAL_STEP])

    def undo(self) -> bool:
        """One that the input made for itself goes with it, which spares the next a new process."""
        old, new = self._databases[: self._count], self._databases[self._count :]
        if any(each.is_written for each in old):
            return False
        if new and not self._globals.is_all_watched:  # then some global may still hold it
            return False
        if not all(each.is_abandoned() for each in new if each.is_pooled):
            return False
        for database in new:
            files.databases.discard(database.path)
            for connection in database.live():
                connection.close()
        self._databases = old
        return True


def _revive_in_forks(module: Any) -> None:
    """Each of aiosqlite's connections works in a thread, which a fork does not inherit."""
    made: weakref.WeakSet[Any] = weakref.WeakSet()
    initialise = module.Connection.__init__

    def initialised(self: Any, *args: Any, **kwargs: Any) -> None:
        initialise(self, *args, **kwargs)
        made.add(self)

    def revive() -> None:
        for each in (x for x in made if x._connection is not None):
            each._tx = type(each._tx)()  # the old queue still counts the lost thread as waiting
            if isinstance(each, threading.Thread):  # before version 0.22
                threading.Thread(target=each.run, daemon=True).start()
            else:
                work = module._connection_worker_thread
                each._thread = threading.Thread(target=work, args=(each._tx,), daemon=True)
                each._thread.start()

    module.Connection.__init__ = initialised
    forks.in_fork.append(revive)


def _described(connection: Any) -> Iterator[Table]:
    names = [name for name in _tables(connection) if not rows.is_bookkeeping(name)]
    links = {name: _rows(connection, f"PRAGMA foreign_key_list({name})") for name in names}
    parents = {f'"{parent}"' for each in links.values() for _, _, parent, *_ in each}
    for name in names:
        references = {column: f'"{parent}"' for _, _, parent, column, *_ in links[name]}
        indexes = [
            x
            for _, x, is_unique, *_ in _rows(connection, f"PRAGMA index_list({name})")
            if is_unique
        ]
        unique = {
            x for index in indexes for *_, x in _rows(connection, f'PRAGMA index_info("{index}")')
        }
        columns = [
            Column(x, kind, references.get(x, ""), bool(key), x in unique, not (required or key))
            for _, x, kind, required, _, key in _rows(connection, f"PRAGMA table_info({name})")
        ]
        yield Table(name, columns, _rows(connection, f"SELECT * FROM {name}"), name in parents)
