"""What an ORM hands out. Rows count; what is loaded, cached or expired is its own bookkeeping."""

from __future__ import annotations

import contextlib
import sys
import weakref
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ...wire.values import ITSELF, Node
from .. import names, project
from . import iterators
from .kind import Kind, short

if TYPE_CHECKING:
    from ..encoder import Encoder

_ROWS = {("sqlite3", "Row"), ("sqlalchemy", "Row"), ("sqlalchemy", "RowMapping")}
_QUERIES = {
    *(("django", "QuerySet"), ("sqlalchemy", "Query"), ("sqlalchemy", "Result")),
    *(("sqlalchemy", "ScalarResult"), ("sqlalchemy", "MappingResult"), ("sqlite3", "Cursor")),
}
_SESSION, _MODEL = ("sqlalchemy", "Session"), ("django", "Model")
_IDENTITY = f"__import__('sqlalchemy').inspect({ITSELF}).identity"

_once_attached: weakref.WeakSet[Any] = weakref.WeakSet()  # the states of SQLAlchemy's objects


class Records(Kind):
    tags = ("record",)

    def handles(self, cls: type) -> bool:
        known = {*_ROWS, *_QUERIES, _SESSION, _MODEL}
        return "_sa_class_manager" in vars(cls) or not known.isdisjoint(project.ancestry(cls))

    def is_mutable(self, value: Any) -> bool:
        # Django makes a new object for each fetch of a row, where a join may share one.
        return {*_ROWS, _MODEL}.isdisjoint(project.ancestry(type(value)))

    def encode(self, value: Any, encoder: Encoder) -> Node:
        encoder.only_seen()
        ancestry, label = set(project.ancestry(type(value))), names.label(type(value))
        if ancestry & _ROWS:
            return encoder.fields("record", "Row", _row_fields(value))
        if _MODEL in ancestry:
            return encoder.fields("record", label, _django_fields(value, encoder))
        encoder.is_unfinished = True
        if ancestry & _QUERIES:
            rows = iterators.ask(encoder, value) if encoder.items else []
            return Node("record", "rows", rows)
        if _SESSION not in ancestry:
            return encoder.fields("record", label, _mapped_fields(value, encoder))
        if encoder.items:  # so that what is pending shows among the database's rows
            with contextlib.suppress(Exception):
                value.flush()
        return Node("record", "Session")

    def identity(self, node: Node) -> Any:
        return short(node.detail)


def _row_fields(row: Any) -> dict[str, Any]:
    if isinstance(row, Mapping):
        return {f"dict({ITSELF})": dict(row)}
    if type(row).__module__ == "sqlite3":
        return {f"list({ITSELF})": list(row), f"{ITSELF}.keys()": row.keys()}
    return {f"list({ITSELF})": list(row), f"list({ITSELF}._fields)": list(row._fields)}


def _django_fields(value: Any, encoder: Encoder) -> dict[str, Any]:
    columns = [each.attname for each in value._meta.concrete_fields]
    loaded = names.attributes(value)
    is_deferred = any(name not in loaded for name in columns)
    encoder.is_unfinished = encoder.is_unfinished or is_deferred
    extras = {x: each for x, each in sorted(loaded.items()) if not x.startswith("_")}
    with contextlib.suppress(Exception):
        return {**extras, **{name: getattr(value, name) for name in columns}}
    return extras


def _mapped_fields(value: Any, encoder: Encoder) -> dict[str, Any]:
    state = sys.modules["sqlalchemy"].inspect(value)
    if not state.detached:
        _once_attached.add(state)
    # Reading a stored object may start a transaction, so that waits until nothing comes after.
    if (state.has_identity or state.session is not None) and not encoder.items:
        return {}
    key = {_IDENTITY: state.identity} if state.has_identity else {}
    own = sorted(names.attributes(value).items())
    fields = {x: each for x, each in own if not x.startswith("_") and not hasattr(type(value), x)}
    # What an unsaved one is linked to shows in no table.
    linked = state.mapper.relationships.keys() if state.transient and encoder.items else ()
    # Once the caller's session has let go of it, its columns depend on what was loaded.
    is_let_go = state.was_deleted or (state.detached and state in _once_attached)
    for name in () if is_let_go else (*state.mapper.column_attrs.keys(), *linked):
        try:
            fields[name] = getattr(value, name)
        except Exception:  # its row is gone; which error says so depends on what was loaded
            return key
    return {**{f"{ITSELF}.{name}": each for name, each in fields.items()}, **key}
