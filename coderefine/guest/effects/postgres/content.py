"""Reads what a database holds, and writes the statements that put it back."""

from __future__ import annotations

from typing import Callable, NamedTuple

from . import link
from .link import Result, literal

Run = Callable[[str], list[Result]]

COPY = "coderefine_copy_"  # how the names of our copies of databases begin
_MADE = "oid >= 16384"  # lower ones are the server's own
_VISIBLE = f"c.{_MADE} AND NOT pg_is_other_temp_schema(c.relnamespace)"
_NAME = """CASE c.relpersistence WHEN 't' THEN 'pg_temp' ELSE c.relnamespace::regnamespace::text END
    || '.' || quote_ident(c.relname)"""
_RELATIONS = f"""
SELECT {_NAME}, c.relkind, (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum)
    FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
    AND attgenerated = '')
FROM pg_class c WHERE {_VISIBLE} AND c.relkind IN ('r', 'm', 'S') AND c.relispopulated ORDER BY 1
"""
_DEFINITIONS = f"""
WITH r AS (SELECT c.*, {_NAME} AS name FROM pg_class c WHERE {_VISIBLE}
    AND c.relnamespace::regnamespace::text NOT LIKE 'pg_toast%')
SELECT concat_ws(' ', name, relkind, relpersistence, relacl, relrowsecurity, CASE
    WHEN relkind IN ('i', 'I') THEN pg_get_indexdef(oid)
    WHEN relkind IN ('v', 'm') THEN pg_get_viewdef(oid) END) FROM r
UNION ALL SELECT concat_ws(' ', name, attname, format_type(atttypid, atttypmod),
    CASE WHEN attnotnull THEN 'NOT NULL' END, nullif(attidentity, ''),
    (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = r.oid AND adnum = attnum))
    FROM r JOIN pg_attribute ON attrelid = r.oid
    WHERE attrelid >= 16384 AND attnum > 0 AND NOT attisdropped AND relkind NOT IN ('i', 'S')
UNION ALL SELECT concat_ws(' ', name, conname, pg_get_constraintdef(x.oid))
    FROM r JOIN pg_constraint x ON conrelid = r.oid
UNION ALL SELECT concat_ws(' ', pg_get_triggerdef(x.oid), tgenabled)
    FROM r JOIN pg_trigger x ON tgrelid = r.oid WHERE NOT tgisinternal
UNION ALL SELECT concat_ws(' ', name, polname, pg_get_expr(polqual, polrelid))
    FROM r JOIN pg_policy ON polrelid = r.oid
UNION ALL SELECT concat_ws(' ', 'function', proname, prosrc) FROM pg_proc WHERE {_MADE}
UNION ALL SELECT concat_ws(' ', 'type', typname, (SELECT array_agg(enumlabel ORDER BY enumsortorder)
    FROM pg_enum WHERE enumtypid = x.oid)) FROM pg_type x WHERE {_MADE} AND typtype IN ('e', 'd')
UNION ALL SELECT 'extension ' || extname FROM pg_extension WHERE {_MADE}
UNION ALL SELECT 'schema ' || quote_ident(nspname) FROM pg_namespace
    WHERE nspname !~ '^(pg_|information_schema$)'
"""
EMPTY = ("schema public",)


class Relation(NamedTuple):
    name: str  # with its schema, and quoted
    kind: str  # a table (r), a materialised view (m) or a sequence (S)
    columns: str  # those that can be written


class Schema(NamedTuple):
    definitions: tuple[str, ...]
    relations: tuple[Relation, ...]


class Content(NamedTuple):
    schema: Schema
    rows: dict[Relation, Result]  # in the order in which they are stored


def databases() -> list[str]:
    query = f"SELECT datname FROM pg_database WHERE datname !~ '^({COPY}|template[01]$)' ORDER BY 1"
    (found,) = link.ask(link.OWNER, query)
    return [str(name) for (name,) in found]


def read(run: Run, schema: Schema | None = None) -> Content:
    if schema is None:
        definitions, relations = run(f"{_DEFINITIONS}; {_RELATIONS}")
        schema = Schema(
            tuple(sorted(str(text) for (text,) in definitions)),
            tuple(Relation(*(cell or "" for cell in each)) for each in relations),
        )
    queries = [
        f"SELECT {'last_value, is_called' if x.kind == 'S' else x.columns} FROM ONLY {x.name}"
        for x in schema.relations
    ]
    return Content(schema, dict(zip(schema.relations, run(";".join(queries)) if queries else ())))


def committed(database: str, schema: Schema | None = None) -> Content:
    return read(lambda statements: link.ask(database, statements), schema)


def refill(wanted: Content, relations: list[Relation]) -> str:
    """Statements for one transaction. They fire no trigger, and check no foreign key."""
    statements = []
    for each in relations:
        rows = wanted.rows[each]
        if each.kind == "S":
            ((value, is_called),) = rows
            statements.append(f"SELECT setval({literal(each.name)}, {value}, '{is_called}')")
            continue
        statements.append(f"DELETE FROM ONLY {each.name}")
        if rows:
            values = ",".join(f"({','.join(map(literal, row))})" for row in rows)
            statements.append(
                f"INSERT INTO {each.name} ({each.columns}) OVERRIDING SYSTEM VALUE VALUES {values}"
            )
    role = "SET LOCAL session_replication_role = "
    return ";".join([role + "replica", *statements, role + "DEFAULT"]) if statements else ""


def differing(wanted: Content, now: Content) -> list[Relation]:
    return [each for each, rows in wanted.rows.items() if now.rows.get(each) != rows]
