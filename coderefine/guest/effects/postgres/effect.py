"""Compares rows, schema and transactions after each step, whichever statements got there."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from ....wire.values import Value
from ... import project
from .. import databases, variables
from ..databases import Access
from ..effect import NO_DIFFERENCE, Change, Effect, notes
from . import checkpoint, content, link, sessions, tables
from .content import Content
from .sessions import Session

_DRIVERS = ("psycopg", "psycopg2")
_COLUMNS = (
    "SELECT table_name, column_name, data_type, is_nullable FROM information_schema.columns "
    "WHERE table_schema NOT IN ('pg_catalog', 'information_schema') UNION ALL "
    "SELECT tablename, indexdef, '', '' FROM pg_indexes WHERE schemaname <> 'pg_catalog'"
)
# The states of a transaction, from the least to the most that is at stake.
_ENDED, _READING, _WRITING, _FAILED = _STATES = (
    "ended",
    "open",
    "open, with uncommitted writes",
    "failed",
)
_LOCKED = "takes a lock"
_LOCKS = re.compile(r"(?i)\bFOR\s+(NO KEY |KEY )?(UPDATE|SHARE)\b|^\s*LOCK\b|\bpg_\w*advisory_")
_SETS = re.compile(r"(?i)\s*(RE)?SET\s")
_MOVES_SEQUENCE = re.compile(r"(?i)\bsetval\s*\(|\bRESTART\b")
_UNWATCHED = re.compile(
    r"(?i)(?:^|;)\s*(NOTIFY|LISTEN|PREPARE TRANSACTION|COMMENT ON|(?:CREATE|ALTER|DROP)\s+"
    r"(?:ROLE|USER|SYSTEM|RULE))\b|\b(pg_notify|lo_(?:creat|put|from|import|unlink)\w*)\s*\("
)


class PostgreSQL(Effect):
    kind, aspect, verb = "postgres", "the database: {name}", "leaves it as"

    def __init__(self, globals: variables.Globals) -> None:
        self._globals = globals
        self._committed: dict[str, Content] = {}  # by database
        self._seen: dict[str, Content] = {}  # by those who have written and not yet committed
        self._mark: Any = None

    def install(self) -> None:
        sessions.watch()

    def open(self) -> None:
        if project.setup.postgres_port:
            try:
                self._look()
            except link.Failed as error:
                checkpoint.troubles.append(f"a database that cannot be read ({error})")

    def start(self, *, thorough: bool) -> None:
        self._statuses, self._has_written = _statuses(), False
        sessions.said.clear()
        self._mark = _mark() if project.setup.postgres_port else None

    def _look(self) -> None:
        if (mark := _mark()) != self._mark or mark is None:
            self._committed = {name: self._read(name) for name in content.databases()}
            self._mark, self._has_written = mark, True
        self._seen = dict(self._committed)
        for session in filter(_sees_more, sessions.live()):
            name = session.database
            while self._seen.get(name) is not self._committed.get(name):
                name += ", as another connection sees it"
            self._seen[name] = session.view(self._committed[session.database].schema)

    def _read(self, database: str) -> Content:
        try:
            return content.committed(database)
        except link.Failed:
            # A transaction that redefines a table locks all others out, and its view is taken.
            locking = (x for x in sessions.live() if x.database == database and _sees_more(x))
            if database not in self._committed or not any(locking):
                raise
            return self._committed[database]

    def changes(self) -> Iterable[Change]:
        said = sorted(sessions.said)
        sessions.said.clear()
        if not project.setup.postgres_port:
            return []
        for trouble in checkpoint.troubles[:1]:
            notes.unwatched(trouble)
            notes.denied.append(f"needs {trouble}")  # or a dead connection shows as a difference
        self._has_written |= not _only_read(said)
        try:
            return [*self._transaction(said), *self._rows(said), *_leaving_no_rows(said)]
        except link.Failed as error:
            notes.unwatched(f"a database that cannot be read ({error})")
            return []

    def _transaction(self, said: list[str]) -> Iterator[Change]:
        states = [_state(each) for each in sessions.live()] + [_ENDED] * bool(said)
        if state := max(filter(None, states), key=_STATES.index, default=None):
            reach = _access()
            yield Change("the transaction", state, reach.transaction() if reach else "")

    def _rows(self, said: list[str]) -> Iterator[Change]:
        was_committed, was_seen = self._committed, self._seen
        self._look()
        sequences = any(map(_MOVES_SEQUENCE.search, said))
        for name in sorted(was_seen.keys() | self._seen.keys()):
            before, now = was_seen.get(name), self._seen.get(name)
            if before == now and was_committed.get(name) == self._committed.get(name):
                continue
            self._has_written = True
            yield from _differences("", name, before, now, sequences=sequences)
            if now is not self._committed.get(name):
                before, now = was_committed.get(name), self._committed.get(name)
                yield from _differences(", as committed", name, before, now, sequences=False)
            if now and any(map(_UNWATCHED.search, now.schema.definitions)):
                notes.unwatched("what a function in the database does beside writing rows")

    def stored(self) -> Iterable[Change]:
        for session in sessions.live():
            link.hang_up(session.fd)  # as the program's end would
        for name in content.databases() if project.setup.postgres_port else ():
            yield from _differences("", name, None, content.committed(name), sequences=False)

    def edits(self) -> Iterable[str]:
        if not notes.queries or not project.setup.postgres_port:
            return []
        self._has_written = True  # trying an edit moves sequences
        try:
            return [edit for name in self._committed for edit in self._edits(name)]
        except link.Failed:
            return []

    def _edits(self, database: str) -> Iterator[str]:
        def tried(statements: str) -> list[link.Result]:
            try:
                return link.ask(database, f"BEGIN; {statements}")
            finally:
                link.ask(database, "ROLLBACK")

        writers = [x for x in sessions.live() if x.database == database and _sees_more(x)]
        if reach := _access(database):
            run = writers[0].peek if writers else tried
            mentions = self._globals.mentions()
            yield from map(reach.edit, tables.edits(self._seen[database], run, mentions))

    def undo(self) -> bool:
        """What was written is put back before the next fork."""
        if not project.setup.postgres_port:
            return True
        is_same = _statuses() == self._statuses and _mark() == self._mark
        return _only_read(sessions.said) and is_same and not self._has_written

    def excuse(self, old: Value, new: Value, *, raised: bool) -> str | None:
        """A read that one side does without begins no transaction there, and so ends none."""
        is_spared = None in (old, new) and (old or new) in (_ENDED, _READING)
        return NO_DIFFERENCE if is_spared or (old is None and new == _LOCKED) else None


def _only_read(statements: Iterable[str]) -> bool:
    return all(each.lstrip()[:6].upper() == "SELECT" for each in statements)


def _mark() -> Any:
    """Changes whenever a transaction that wrote ends, whoever made it."""
    try:
        return link.ask(link.OWNER, "SELECT txid_current_snapshot()")
    except link.Failed:
        return None


def _statuses() -> dict[Session, int]:
    return {each: each.status for each in sessions.live() if each.status != sessions.IDLE}


def _sees_more(session: Session) -> bool:
    is_ready = session.status in (sessions.IDLE, sessions.OPEN)
    return is_ready and (session.has_own_schema or session.has_written())


def _state(session: Session) -> str | None:
    if session.status == sessions.BUSY:
        notes.unwatched("a query that is still running")
    if session.status == sessions.OPEN:
        return _WRITING if session.has_written() else _READING
    return _FAILED if session.status == sessions.FAILED else None


def _leaving_no_rows(said: list[str]) -> Iterator[Change]:
    if any(map(_LOCKS.search, said)):
        yield Change("locks", _LOCKED, "")
    if settings := list(filter(_SETS.match, said)):
        yield Change("the session's settings", settings, "")
    for found in filter(None, map(_UNWATCHED.search, said)):
        notes.unwatched(f"what `{found[1] or found[2]}` does in the database")


def _differences(
    label: str, database: str, before: Content | None, now: Content | None, *, sequences: bool
) -> Iterable[Change]:
    def shown(found: Content | None) -> dict[tuple[str, str], Any]:
        if found is None:
            return {}
        rows = {
            (x.name.removeprefix("public."), f"SELECT * FROM {x.name}"): sorted(each, key=repr)
            for x, each in found.rows.items()
            if sequences or x.kind != "S"
        }
        return {("the schema", _COLUMNS): list(found.schema.definitions), **rows}

    name, _, _ = database.partition(", ")
    reach = _access(name, is_outsider=bool(label))
    where = "" if database.endswith("coderefine") else f" in {database}"
    return databases.table_changes(where + label, shown(before), shown(now), reach)


def _access(database: str = "", *, is_outsider: bool = False) -> Access | None:
    """Through what the caller holds, or else through a connection made for the purpose."""
    if not is_outsider and (reach := databases.access(notes.variables(), _DRIVERS)):
        return reach
    for driver in _DRIVERS:
        if driver in sys.modules and database:
            return databases.newly_connected(driver, f"dbname={database!r}")
    return None
