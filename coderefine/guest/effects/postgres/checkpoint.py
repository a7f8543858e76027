"""Gives every fork the server as it stood at the first fork, and connections of its own.

Memory is copied by forking; a server is not. So before its first fork a process saves each
database, and ends each session after noting how to make another like it. Before each later fork it
puts the databases back. A fork then makes the sessions anew, beneath the drivers' own objects.
"""

from __future__ import annotations

import contextlib
from typing import NamedTuple

from ....wire.digests import digest
from ... import forks
from . import content, link, sessions
from .content import Content
from .link import OWNER, Failed, ask, literal, quoted
from .sessions import Session

_SETTINGS = """
SELECT name, setting FROM pg_settings WHERE source IN ('client', 'session')
    AND name !~ '^transaction_' UNION ALL SELECT 'role', current_setting('role');
SELECT current_setting('transaction_isolation'), current_setting('transaction_read_only')
"""
_ROLES = "SELECT rolname FROM pg_roles"
_END_SESSIONS = """
SELECT pg_terminate_backend(pid) FROM pg_stat_activity
WHERE backend_type = 'client backend' AND pid <> pg_backend_pid() AND
"""


class _Saved(NamedTuple):
    databases: dict[str, Content]
    roles: link.Result
    scripts: list[tuple[Session, list[str]]]  # that make each session again


_saved: list[_Saved] = []
_depth = 0  # of this process, among forks
troubles: list[str] = []  # why this process may not have begun from the same state as others


def install() -> None:
    sessions.watch()
    forks.before_fork.append(_before_fork)
    forks.in_fork.append(_in_fork)


def forget() -> None:
    """This process is about to run the project's code itself, and later forks start from that."""
    if _saved:
        _before_fork()
        _take_over()


def _before_fork() -> None:
    try:
        if _saved:
            _restore(*_saved)
        else:
            _saved.append(_save())
    except Failed as error:
        troubles.append(f"a database that cannot be put back as it was ({error})")
    if not _depth:  # the fork may run fixtures that drop a database, through any driver
        link.leave()


def _in_fork() -> None:
    global _depth
    _depth += 1
    _take_over()


def _take_over() -> None:
    for session, script in _saved.pop().scripts if _saved else ():
        try:
            fd = link.connect(session.database, session.user)
            for statements in script:
                link.run(fd, statements)
            if session.status == sessions.FAILED:
                with contextlib.suppress(Failed):
                    link.run(fd, "SELECT 1 / 0")
            session.move_to(fd)
        except Failed as error:
            troubles.append(f"a connection that cannot be made again ({error})")


def _copy_of(saved: Content) -> str:
    """One copy serves for all that differ only in what can be refilled."""
    fixed = [rows for relation, rows in saved.rows.items() if relation.kind == "m"]
    return content.COPY + digest(repr((saved.schema, fixed)))


def _save() -> _Saved:
    if sessions.has_strangers():
        troubles.append("a connection to PostgreSQL that neither psycopg nor psycopg2 made")
    scripts = []
    for session in sessions.live():
        scripts.append((session, _script(session)))
        link.hang_up(session.fd)  # or its locks would stop the forks
    databases = {name: content.committed(name) for name in content.databases()}
    for name, saved in databases.items():
        is_copied = f"SELECT FROM pg_database WHERE datname = {literal(_copy_of(saved))}"
        if saved.schema.definitions != content.EMPTY and ask(OWNER, is_copied) == [[]]:
            _vacate(name)
            ask(OWNER, f"CREATE DATABASE {quoted(_copy_of(saved))} TEMPLATE {quoted(name)}")
    (roles,) = ask(OWNER, _ROLES)
    return _Saved(databases, roles, scripts)


def _script(session: Session) -> list[str]:
    """Rolls the session back, savepoint by savepoint, to learn what each of them holds."""
    if session.status == sessions.BUSY:
        raise Failed("a query is still running")
    session.settle()
    is_open = session.status != sessions.IDLE
    if session.status == sessions.FAILED:
        session.run("ROLLBACK; BEGIN")
        session.journal.clear()
    settings, ((isolation, read_only),) = session.run(_SETTINGS)
    marks = [x for x in session.journal if sessions.is_savepoint(x)]
    views = []
    if session.has_written() or session.has_own_schema:
        views.append(session.view(None))
        for mark in reversed(marks):
            session.run(f"ROLLBACK TO {mark}")
            views.append(session.view(None))
            session.run(f"RELEASE {mark}")
        if is_open:
            session.run("ROLLBACK; BEGIN")
        views.append(session.view(None))

    def next_view(*, is_redefined: bool) -> str:
        if not views:
            return ""
        before, wanted = views.pop(), views[-1]
        changed = list(wanted.rows) if is_redefined else content.differing(wanted, before)
        return content.refill(wanted, changed)

    script = [f"SELECT set_config({literal(x)}, {literal(value)}, false)" for x, value in settings]
    script = [";".join(script), *session.temporary]
    if session.temporary:
        own = [x for x in views[-1].rows if x.name.startswith("pg_temp.")]
        script.append(content.refill(views[-1], own))
    if is_open:
        script.append(f"BEGIN ISOLATION LEVEL {isolation} {'READ ONLY' * (read_only == 'on')}")
        for entry in session.journal:
            if entry in marks:
                script.append(next_view(is_redefined=session.has_own_schema))
            script.append(entry)
        script.append(next_view(is_redefined=session.has_own_schema))
    return [each for each in script if each]


def _vacate(database: str) -> None:
    if database != OWNER:
        link.leave(database)
    ask(OWNER, f"{_END_SESSIONS} datname = {literal(database)}")


def _restore(saved: _Saved) -> None:
    # What a fork that was killed left running.
    _, roles = ask(OWNER, f"{_END_SESSIONS} state <> 'idle'; {_ROLES}")
    found = content.databases()
    for name in {*found, *saved.databases}:
        wanted = saved.databases.get(name)
        with contextlib.suppress(Failed):
            if wanted and name in found and _mend(name, wanted):
                continue
        _vacate(name)
        ask(OWNER, f"DROP DATABASE IF EXISTS {quoted(name)}")
        if wanted:
            is_empty = wanted.schema.definitions == content.EMPTY
            template = "template0" if is_empty else _copy_of(wanted)
            ask(OWNER, f"CREATE DATABASE {quoted(name)} TEMPLATE {quoted(template)}")
            _mend(name, wanted)
    for (role,) in set(roles).difference(saved.roles):
        ask(OWNER, f"DROP ROLE {quoted(str(role))}")


def _mend(database: str, wanted: Content) -> bool:
    """Returns whether that was enough. Copying a database takes many times longer."""
    now = content.committed(database)
    if now.schema != wanted.schema:
        if wanted.schema.definitions != content.EMPTY:
            return False
        schemas = [x.removeprefix("schema ") for x in now.schema.definitions if x[:7] == "schema "]
        drops = "".join(f"DROP SCHEMA {name} CASCADE;" for name in schemas)
        ask(database, f"{drops} CREATE SCHEMA public; GRANT ALL ON SCHEMA public TO PUBLIC")
        return True
    changed = content.differing(wanted, now)
    if any(x.kind == "r" for x in changed):
        # Only in new files do rows lie in the same order each time, and so come out in it.
        changed = [x for x in wanted.rows if x in changed or (x.kind == "r" and wanted.rows[x])]
        tables = ", ".join(x.name for x in changed if x.kind == "r")
        ask(database, f"SET LOCAL session_replication_role = replica; TRUNCATE {tables} CASCADE")
    if changed:
        ask(database, content.refill(wanted, changed))
    return True
