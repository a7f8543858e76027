"""What all databases share: rows and transactions are compared, and stored rows are varied."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from .. import names, project
from .effect import Change

_MAX_VARIED_ROWS = 4  # of one table


class Column(NamedTuple):
    name: str
    type: str
    is_key: bool
    is_unique: bool
    is_nullable: bool
    is_reference: bool


class Table(NamedTuple):
    name: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Any]]
    is_referred_to: bool


class Access(NamedTuple):
    """How a caller reaches the database, as code. `execute` has a `{}` for a statement."""

    prelude: str
    execute: str
    then: str  # makes the caller's own view of the rows current again
    in_transaction: str

    def query(self, statement: str) -> str:
        rows = f"{self.execute.format(repr(statement))}.fetchall()"
        return f"{self.prelude}sorted(map(tuple, {rows}), key=repr)"

    def edit(self, statement: str) -> str:
        return f"{self.prelude}_ = {self.execute.format(repr(statement))}{self.then}"


def access(variables: dict[str, Any], drivers: Sequence[str]) -> Access | None:
    """Through something that the caller holds, or else a global of the project."""
    for prelude, place, value in _holders(variables):
        package, kind = project.package_of(type(value)), type(value).__name__
        if package in drivers and kind == "Connection":
            state = "in_transaction" if package == "sqlite3" else "info.transaction_status.name"
            return Access(
                prelude, place + ".execute({})", f"; {place}.commit()", f"{place}.{state}"
            )
        if package == "sqlalchemy" and kind in ("Session", "Connection"):
            raw = f"{place}.connection()" if kind == "Session" else place
            execute = raw + ".exec_driver_sql({})"
            return Access(prelude, execute, f"; {place}.commit()", f"{place}.in_transaction()")
        if package == "sqlalchemy" and kind == "Engine":
            execute = f"(_link := {place}.connect())" + ".exec_driver_sql({})"
            return Access(prelude, execute, "; _link.commit(); _link.close()", "")
    if "django.db" in sys.modules:
        execute = "(_cursor := connection.cursor(), _cursor.execute({}))[0]"
        return Access(
            "from django.db import connection; ", execute, "", "connection.in_atomic_block"
        )
    return None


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
    label: str, before: dict[str, Any], now: dict[str, Any], reach: Access | None
) -> Iterable[Change]:
    """Each of these holds sorted rows, by the query that reads them."""
    for query in sorted(before.keys() | now.keys()):
        if repr(before.get(query)) != repr(now.get(query)):
            name = "the schema" if "master" in query or "catalog" in query else query.split()[-1]
            yield Change(f"{name}{label}", now.get(query), reach.query(query) if reach else "")


def _literal(value: Any) -> str:
    if value is None or type(value) in (int, float, bool):
        return "NULL" if value is None else repr(value)
    return "'" + str(value).replace("'", "''").replace("%", "") + "'"


def row_edits(table: Table) -> Iterator[str]:
    """Statements that leave rows which the schema allows, and which a real database could hold."""
    name, step = table.name, max(1, len(table.rows) // _MAX_VARIED_ROWS)
    for row in table.rows[::step][:_MAX_VARIED_ROWS]:
        cells = dict(zip(table.columns, row))
        keys = [each for each in table.columns if each.is_key] or table.columns
        which = " AND ".join(
            f'"{x.name}" = {_literal(cells[x])}' for x in keys if cells[x] is not None
        )
        if not table.is_referred_to:
            yield f"DELETE FROM {name} WHERE {which}"
        for before in (False, True):
            twin = [_twin(column, cells[column], table, before=before) for column in table.columns]
            yield f"INSERT INTO {name} VALUES ({', '.join(map(_literal, twin))})"
        for column in (each for each in table.columns if not each.is_key):
            for other in _others(column, cells[column], table):
                yield f'UPDATE {name} SET "{column.name}" = {_literal(other)} WHERE {which}'


def _values(column: Column, table: Table) -> list[Any]:
    at = table.columns.index(column)
    return [row[at] for row in table.rows if row[at] is not None]


def _twin(column: Column, value: Any, table: Table, *, before: bool) -> Any:
    """For a copy of a row: a parent with no children, or a tie."""
    if not (column.is_key or column.is_unique) or column.is_reference or value is None:
        return value
    if type(value) is not int:
        return f"{value}{'0' if before else '2'}" if type(value) is str else value
    taken = [each for each in _values(column, table) if type(each) is int]
    return min(taken) - 1 if before and min(taken) > 1 else max(taken) + 1 + before


def _others(column: Column, value: Any, table: Table) -> list[Any]:
    others = [each for each in _values(column, table) if each != value][-1:] * (
        not column.is_unique
    )
    others += [None] * (column.is_nullable and value is not None)
    if "bool" in column.type.lower() and value is not None:
        return [*others, not value]
    if type(value) in (int, float) and not column.is_reference:
        return [*others, type(value)(0), value + 1, -value]
    if type(value) is str and not column.is_reference:
        is_text = any(word in column.type.lower() for word in ("char", "text"))
        return [*others, value.swapcase()] if is_text else others
    return others
