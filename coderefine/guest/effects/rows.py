"""Statements that vary stored rows. Each leaves rows that a real database could hold."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..changed import Mentions

_MAX_VARIED_ROWS = 4  # of one table
_MAX_CONSTANTS = 6  # for one column
# Enough rows for their keys to gain a digit; and for no one SQLite statement to name them all.
_CROWDS = (10, 1100)
_DATE = re.compile(r"(\d{4})-\d\d-\d\d")
_OFFSET = re.compile(r"(?<=:\d\d)(Z|[+-]\d\d:\d\d)$")
# Python and SQL disagree on how these fold, sort, match and are trimmed.
_AWKWARD = ("É{}b", "é{}a", "{} ", "\t{}", "_{}", "9", "10")


class Column(NamedTuple):
    name: str
    type: str
    parent: str = ""  # the table that it refers to
    is_key: bool = False
    is_unique: bool = False
    is_nullable: bool = False
    is_automatic: bool = False  # numbered by a sequence, which knows only of the values it gave


class Table(NamedTuple):
    name: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Any]]
    is_referred_to: bool


def is_bookkeeping(table: str) -> bool:
    """Whether its rows are a framework's, and not worth varying."""
    *_, name = table.replace('"', "").split(".")
    return name.startswith(("django_", "auth_permission", "alembic_"))


def _literal(value: Any) -> str:
    if value is None or type(value) in (int, float, bool):
        return "NULL" if value is None else repr(value)
    return "'" + str(value).replace("'", "''").replace("%", "") + "'"


Cells = dict[Column, Any]


def edits(tables: Sequence[Table], mentions: Mentions) -> Iterator[str]:
    for table in tables:
        rows = [dict(zip(table.columns, each)) for each in table.rows]
        for cells in rows[:: max(1, len(rows) // _MAX_VARIED_ROWS)][:_MAX_VARIED_ROWS]:
            yield from _of_row(table, cells)
        if not rows:
            yield from _first_rows(table, tables)
            continue
        yield from _crowding(table, rows[-1], _CROWDS)
        # Python rounds a tie to even, and SQL away from zero. A mean of eight is often one.
        for cells in rows[:_MAX_VARIED_ROWS] if "round" in mentions.words else ():
            yield from _crowding(table, cells, range(2, 8))
        for column in (x for x in table.columns if not x.is_key):
            if column.name.lower() in mentions.words:
                yield from _of_column(table, column, rows, mentions)


def _update(table: Table, cells: Cells, column: Column, value: Any) -> str:
    return f'UPDATE {table.name} SET "{column.name}" = {_literal(value)} WHERE {_which(cells)}'


def _which(cells: Cells) -> str:
    keys = [each for each in cells if each.is_key] or list(cells)
    return " AND ".join(
        f'"{x.name}" IS NULL' if cells[x] is None else f'"{x.name}" = {_literal(cells[x])}'
        for x in keys
    )


def _into(table: Table) -> tuple[str, list[Column]]:
    given = [each for each in table.columns if not each.is_automatic]
    listed = ", ".join(f'"{each.name}"' for each in given)
    return f"INSERT INTO {table.name} ({listed})", given


def _insert(table: Table, rows: Sequence[Cells]) -> str:
    start, given = _into(table)
    values = (f"({', '.join(_literal(row[x]) for x in given)})" for row in rows)
    return f"{start} VALUES {', '.join(values)}"


def _of_row(table: Table, cells: Cells) -> Iterator[str]:
    if not table.is_referred_to:
        yield f"DELETE FROM {table.name} WHERE {_which(cells)}"
    yield from (_insert(table, [_twin(table, cells, step)]) for step in (1, -1))
    for column in (each for each in table.columns if not each.is_key):
        yield from (_update(table, cells, column, x) for x in _others(table, column, cells[column]))


def _values(table: Table, column: Column) -> list[Any]:
    at = table.columns.index(column)
    return [row[at] for row in table.rows if row[at] is not None]


def _is_own(column: Column) -> bool:
    """Whether a copy of a row needs another value there."""
    return (column.is_key or column.is_unique) and not column.parent


def _twin(table: Table, cells: Cells, step: int) -> Cells:
    """A parent with no children, or a tie. With a negative step, it sorts before the rest."""

    def other(column: Column, value: Any) -> Any:
        if type(value) is not int:
            return f"{value}{step + 1}" if type(value) is str else value
        taken = [each for each in _values(table, column) if type(each) is int]
        return min(taken) - 1 if step < 0 and min(taken) > 1 else max(taken) + abs(step)

    return {x: other(x, value) if _is_own(x) else value for x, value in cells.items()}


def _crowding(table: Table, cells: Cells, counts: Sequence[int]) -> Iterator[str]:
    start, given = _into(table)
    twin = _twin(table, cells, 1)
    numbering = {int: " + i", str: " || i"}
    row = (_literal(twin[x]) + numbering.get(type(twin[x]), "") * _is_own(x) for x in given)
    selected = ", ".join(row)
    for count in counts:
        counting = f"SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count}"
        yield f"{start} WITH RECURSIVE n(i) AS ({counting}) SELECT {selected} FROM n"


def _first_rows(table: Table, tables: Sequence[Table]) -> Iterator[str]:
    """An empty table gains a child for each of the first few parents."""
    keys = {x.name: _values(x, y) for x in tables for y in x.columns if y.is_key}
    for at in range(_MAX_VARIED_ROWS if any(each.parent for each in table.columns) else 1):
        made = {
            x: next(iter(keys.get(x.parent, ())[at:]), None) if x.parent else _plain(x)
            for x in table.columns
        }
        if all(x.is_nullable or each is not None for x, each in made.items()):
            yield _insert(table, [made])


def _plain(column: Column) -> Any:
    words = {"bool": True, "int": 1, "real": 1.0, "float": 1.0, "char": "a", "text": "a"}
    return next((x for word, x in words.items() if word in column.type.lower()), None)


def _is_text(column: Column) -> bool:
    return _plain(column) == "a" and not column.parent


def _others(table: Table, column: Column, value: Any) -> list[Any]:
    others = [x for x in _values(table, column) if x != value and not column.is_unique][-1:]
    others += [None] * (column.is_nullable and value is not None)
    if "bool" in column.type.lower() and value is not None:
        return [*others, not value]
    if type(value) in (int, float) and not column.parent:
        return [*others, type(value)(0), value + 1, -value]
    is_prose = type(value) is str and _is_text(column) and not value.startswith(("{", "["))
    return [*others, value.swapcase()] if is_prose else others


def _of_column(
    table: Table, column: Column, rows: Sequence[Cells], mentions: Mentions
) -> Iterator[str]:
    """Of one that changed code names."""
    if column.is_nullable:
        yield f'UPDATE {table.name} SET "{column.name}" = NULL'
    cells = next((each for each in rows if each[column] is not None), None)
    if cells is None or column.parent or "bool" in column.type.lower():
        return
    value = cells[column]
    if not column.is_unique:
        yield f'UPDATE {table.name} SET "{column.name}" = {_literal(value)}'
    others = _of_its_kind(table, column, value, mentions)
    is_plain_text = not others and type(value) is str and _is_text(column)
    if is_plain_text:
        others = _words_for(table, value, mentions)
    for other in [each for each in others if each != value][:_MAX_CONSTANTS]:
        yield _update(table, cells, column, other)
    if is_plain_text:
        texts = enumerate((each.format(value) for each in _AWKWARD), 1)
        yield _insert(table, [{**_twin(table, cells, at), column: x} for at, x in texts])
        yield _update(table, cells, column, "")


def _of_its_kind(table: Table, column: Column, value: Any, mentions: Mentions) -> list[Any]:
    """Other numbers, members of its enum, times or documents."""
    held = set(map(repr, _values(table, column)))
    choices = [x for each in mentions.choices if held <= set(map(repr, each)) for x in each]
    cls = type(value)
    if cls in (int, float):
        return [cls(x) for x in (*mentions.constants, *choices) if type(x) in (int, cls)]
    if cls is str:
        return choices or [*_other_times(value), *_other_documents(value)]
    return []


def _words_for(table: Table, text: str, mentions: Mentions) -> list[str]:
    labels = {each.name for each in table.columns}
    words = (x for x in mentions.constants if type(x) is str and x not in labels)
    # A code such as `OPEN` is likeliest to give way to another that is written like it.
    return sorted(words, key=lambda x: (x.isupper() != text.isupper(), not x.isidentifier()))


def _other_times(text: str) -> Iterator[str]:
    if (date := _DATE.match(text)) and "-02-29" not in text:
        yield from (f"{int(date.group(1)) + step}{text[date.end(1) :]}" for step in (-1, 1))
        others = (_OFFSET.sub(offset, text) for offset in ("+14:00", "-11:00"))
        yield from (each for each in others if each != text)


def _other_documents(text: str) -> Iterator[str]:
    """A JSON object with one value as another of its type."""
    with contextlib.suppress(ValueError):
        document = json.loads(text)
        for key, value in document.items() if isinstance(document, dict) else ():
            column = Column(key, type(value).__name__.replace("str", "text"))
            others = _others(Table("", [column], [], is_referred_to=False), column, value)
            yield from (json.dumps({**document, key: each}) for each in others)
