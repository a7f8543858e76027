"""Describes the tables, so that their rows can be varied."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from ...changed import Mentions
from .. import rows
from ..rows import Column, Table
from .content import Content, Run
from .link import Failed, Lost, literal

_COLUMNS = """
SELECT attname, format_type(atttypid, NULL),
    (SELECT min((pg_identify_object('pg_class'::regclass, confrelid, 0)).identity)
        FROM pg_constraint WHERE conrelid = attrelid AND contype = 'f' AND attnum = ANY(conkey)),
    EXISTS (SELECT FROM pg_index
        WHERE indrelid = attrelid AND indisprimary AND attnum = ANY(indkey)),
    EXISTS (SELECT FROM pg_index
        WHERE indrelid = attrelid AND indisunique AND attnum = ANY(indkey)),
    NOT attnotnull,
    pg_get_serial_sequence({0}, attname) IS NOT NULL
FROM pg_attribute WHERE attrelid = {0}::regclass AND attnum > 0 AND NOT attisdropped
    AND attgenerated = '' ORDER BY attnum;
SELECT FROM pg_constraint WHERE confrelid = {0}::regclass
"""
_TYPES: dict[str, Any] = {
    **dict.fromkeys(("smallint", "integer", "bigint"), int),
    **dict.fromkeys(("real", "double precision", "numeric"), float),
    "boolean": "t".__eq__,
}


def edits(found: Content, run: Run, mentions: Mentions) -> Iterator[str]:
    """Those that the schema accepts: one that failed would spoil the caller's transaction.

    `run` must roll back what it is given.
    """
    for statement in rows.edits(list(_described(found, run)), mentions):
        try:
            run(f"{statement}; SET CONSTRAINTS ALL IMMEDIATE")
        except Lost:
            raise
        except Failed:
            continue
        yield statement


def _described(found: Content, run: Run) -> Iterator[Table]:
    for relation, stored in found.rows.items():
        if relation.kind != "r" or rows.is_bookkeeping(relation.name):
            continue
        described, referrers = run(_COLUMNS.format(literal(relation.name)))
        columns = [
            Column(str(name), str(kind), parent or "", *(flag == "t" for flag in flags))
            for name, kind, parent, *flags in described
        ]
        typed = [[_typed(*each) for each in zip(columns, row)] for row in stored]
        yield Table(relation.name, columns, typed, bool(referrers))


def _typed(column: Column, text: str | None) -> Any:
    with contextlib.suppress(KeyError):
        return None if text is None else _TYPES[column.type](text)
    return text
