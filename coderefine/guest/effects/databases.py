"""What all databases share: how a caller reaches one, and how their rows are compared."""

from __future__ import annotations

import contextlib
import datetime
import importlib
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from .. import names, project
from .effect import Change

_STAMP = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")
_STARTED, _SET_UP_SECONDS = time.clock_gettime(time.CLOCK_REALTIME), 120

_ALL, _COMMIT, _CLOSE = ".fetchall()", "; @.commit()", "; _link.commit(); _link.close()"
_ASYNC_SQLITE = ("aiosqlite", "sqlite3")


def _way(execute: str, then: str, state: str, rows: str = "") -> tuple[str, str, str, str]:
    return execute, rows or execute + _ALL, then, state


def _awaited(execute: str, state: str, *, is_buffered: bool = False) -> tuple[str, str, str, str]:
    rows = f"{'await ' * (not is_buffered)}(await {execute}){_ALL}"
    return _way(f"await {execute}", "; await @.commit()", state, rows)


# The fields of an `Access`, by the class of what the caller holds; `@` stands for that.
_WAYS = {
    ("sqlite3", "Connection"): _way("@.execute({})", _COMMIT, "@.in_transaction"),
    ("aiosqlite", "Connection"): _awaited("@.execute({})", "@.in_transaction"),
    ("psycopg", "Connection"): _way("@.execute({})", _COMMIT, "@.info.transaction_status.name"),
    ("psycopg", "AsyncConnection"): _awaited("@.execute({})", "@.info.transaction_status.name"),
    ("psycopg2", "connection"): _way(
        "(_cursor := @.cursor(), _cursor.execute({}))[0]", _COMMIT, "@.info.transaction_status"
    ),
    ("sqlalchemy", "Connection"): _way("@.exec_driver_sql({})", _COMMIT, "@.in_transaction()"),
    ("sqlalchemy", "Session"): _way(
        "@.connection().exec_driver_sql({})", _COMMIT, "@.in_transaction()"
    ),
    ("sqlalchemy", "Engine"): _way("(_link := @.connect()).exec_driver_sql({})", _CLOSE, ""),
    ("sqlalchemy", "AsyncEngine"): _way(
        "await (_link := await @.connect()).exec_driver_sql({})",
        "; await _link.commit(); await _link.close()",
        "",
        "(await (await @.connect()).exec_driver_sql({})).fetchall()",
    ),
    ("sqlalchemy", "AsyncConnection"): _awaited(
        "@.exec_driver_sql({})", "@.in_transaction()", is_buffered=True
    ),
    ("sqlalchemy", "AsyncSession"): _awaited(
        "(await @.connection()).exec_driver_sql({})", "@.in_transaction()", is_buffered=True
    ),
}
_HOLDING = {name for _, name in _WAYS}


class Access(NamedTuple):
    """How a caller reaches the database, as code. A `{}` stands for a statement."""

    prelude: str
    execute: str
    rows: str
    then: str  # makes the caller's own view of the rows current again
    in_transaction: str

    def query(self, statement: str) -> str:
        rows = self.rows.format(repr(statement))
        return f"{self.prelude}sorted(map(tuple, {rows}), key=repr)"

    def transaction(self) -> str:
        return self.in_transaction and self.prelude + self.in_transaction

    def edit(self, statement: str) -> str:
        return f"{self.prelude}_ = {self.execute.format(repr(statement))}{self.then}"


def preload() -> None:
    """What is often imported only on connecting, which each input's fork would pay for."""
    has_server = bool(project.setup.postgres_port)
    wanted = ["psycopg", "psycopg2.extras"] * has_server
    if "sqlalchemy" in sys.modules:
        wanted += ["sqlalchemy.dialects.sqlite", *["sqlalchemy.dialects.postgresql"] * has_server]
    for name in wanted:
        with contextlib.suppress(Exception):
            importlib.import_module(name)


def access(variables: dict[str, Any], drivers: Sequence[str]) -> Access | None:
    """Through something that the caller holds, or else a global of the project."""
    found = []
    for prelude, place, value in _holders(variables):
        for way in (x for x in _ways_of(type(value), drivers) if _is_open(value)):
            reach = Access(prelude, *(each.replace("@", place) for each in way))
            if reach.in_transaction:  # an engine's new connection would not see what is uncommitted
                return reach
            found.append(reach)
    if found:
        return next(iter(found))
    if "django.db" in sys.modules:
        execute = "(_cursor := connection.cursor(), _cursor.execute({}))[0]"
        prelude = "from django.db import connection; "
        return Access(prelude, execute, execute + _ALL, "", "connection.in_atomic_block")
    return None


def _ways_of(kind: type, drivers: Sequence[str]) -> Iterator[Sequence[str]]:
    for cls in (each for each in kind.__mro__ if each.__name__ in _HOLDING):
        package = project.package_of(cls)
        is_wanted = package in (*drivers, "sqlalchemy") or (package, *drivers) == _ASYNC_SQLITE
        if is_wanted and (package, cls.__name__) in _WAYS:
            yield _WAYS[package, cls.__name__]


def _is_open(holder: Any) -> bool:
    try:
        return not getattr(holder, "closed", False) and getattr(holder, "total_changes", 0) >= 0
    except Exception:  # as SQLite's do once they are closed
        return False


def newly_connected(driver: str, arguments: str) -> Access:
    """For a caller that holds no connection."""
    execute = f"(_cursor := (_link := {driver}.connect({arguments})).cursor(), "
    execute += "_cursor.execute({}))[0]"
    return Access(f"import {driver}; ", execute, execute + _ALL, _CLOSE, "")


def _holders(variables: dict[str, Any]) -> Iterator[tuple[str, str, Any]]:
    yield from (("", name, value) for name, value in variables.items())
    for name, value in variables.items():
        if project.is_project_class(type(value)) or name == "self":
            yield from (
                ("", f"{name}.{key}", each) for key, each in names.attributes(value).items()
            )
    for module in project.source_modules():
        home = module.__name__
        yield from ((f"import {home}; ", f"{home}.{x}", each) for x, each in vars(module).items())


def table_changes(
    label: str,
    before: dict[tuple[str, str], Any],
    now: dict[tuple[str, str], Any],
    reach: Access | None,
) -> Iterable[Change]:
    """Each of these holds sorted rows, by their name and the query that reads them."""
    for key in sorted(before.keys() | now.keys()):
        if repr(before.get(key)) != repr(now.get(key)):
            name, query = key
            yield Change(name + label, _timeless(now.get(key)), reach.query(query) if reach else "")


def _timeless(rows: Any) -> Any:
    """A database has its own clock, which is not pinned: what it stamps differs in each run."""
    if not rows or not _STAMP.search(repr(rows)):
        return rows
    first, last = (
        datetime.datetime.fromtimestamp(x, datetime.timezone.utc).strftime("%Y-%m-%d %H:%M:%S")
        for x in (_STARTED - _SET_UP_SECONDS, time.clock_gettime(time.CLOCK_REALTIME) + 1)
    )

    def masked(cell: Any) -> Any:
        is_stamp = type(cell) is str and _STAMP.match(cell) and first <= cell <= last
        return "<the database's now>" if is_stamp else cell

    return sorted((tuple(map(masked, x)) if type(x) is tuple else x for x in rows), key=repr)
