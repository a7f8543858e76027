"""Sees SQL on its way to a database, and reduces it to its shape."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable
from types import FrameType
from typing import Any

_ENTRIES = ("execute", "do_execute")  # Django, psycopg, PyMySQL; SQLAlchemy
_STATEMENT = re.compile(r"\s*(select|insert|update|delete|with)\b", re.I)
_VALUE = re.compile(r"'(?:[^']|'')*'|\b\d+(?:\.\d+)?\b|%s|%\(\w+\)s")
_LONGEST = 300


def _shape(sql: str) -> str:
    return " ".join(_VALUE.sub("?", sql).split())[:_LONGEST]


def shape_in(frame: FrameType) -> str | None:
    """The query that a library's frame was called to run."""
    code = frame.f_code
    if code.co_name not in _ENTRIES:
        return None
    values = (frame.f_locals.get(name) for name in code.co_varnames[: code.co_argcount])
    return next((_shape(x) for x in values if type(x) is str and _STATEMENT.match(x)), None)


def watch_sqlite(on_query: Callable[[str], None]) -> None:
    """Its cursors are written in C, where no tracer sees them."""

    def trace(sql: str) -> None:
        # `executemany`, which is the cure for many writes, is traced once for each row.
        if sql.lstrip()[:6].lower() == "select":
            on_query(_shape(sql))

    with contextlib.suppress(ImportError):
        import sqlite3.dbapi2

        real = sqlite3.connect

        def connect(*args: Any, **kwargs: Any) -> Any:
            connection = real(*args, **kwargs)
            connection.set_trace_callback(trace)
            return connection

        sqlite3.connect = sqlite3.dbapi2.connect = connect
