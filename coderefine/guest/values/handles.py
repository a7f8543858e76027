"""Objects that stand for something outside: files, connections, locks, the test runner's own."""

from __future__ import annotations

import contextlib
import io
import sys
import threading
from typing import TYPE_CHECKING, Any

from ...wire.values import ITSELF, Node
from .. import names, pins, project
from . import objects
from .kind import Kind, Speller, per_class

if TYPE_CHECKING:
    from ..builder import Builder
    from ..encoder import Encoder

_BUFFERS = ("_io", "tempfile")
_MAX_READ = 1 << 20


class Files(Kind):
    tags = ("buffer", "file")

    def handles(self, cls: type) -> bool:
        return issubclass(cls, io.IOBase) and not project.is_project_class(cls)

    def encode(self, value: Any, encoder: Encoder) -> Node:
        state: dict[str, Any] = {"closed": value.closed}
        if type(value) in (io.StringIO, io.BytesIO) and not value.closed:
            state = {f"{ITSELF}.getvalue()": value.getvalue(), f"{ITSELF}.tell()": value.tell()}
            return encoder.fields("buffer", f"io:{type(value).__name__}", state)
        encoder.only_seen()
        has_rest = False
        # What was written is seen among the files.
        with contextlib.suppress(OSError, ValueError, AttributeError):
            value.flush()
            if value not in (sys.stdout, sys.stderr) and not value.writable():
                has_rest = value.seekable()  # a pipe could keep us waiting
            elif type(value).__module__ in _BUFFERS and value.readable() and value.seekable():
                # It may have no name, and so be no file of the project.
                state[f"{ITSELF}.tell()"] = position = value.tell()
                try:
                    state[f"({ITSELF}.seek(0), {ITSELF}.read())"] = value.seek(0), value.read()
                finally:
                    value.seek(position)
        node = encoder.fields("file", None, state)
        if has_rest:
            objects.ask(value, [f"{ITSELF}.read({_MAX_READ})"], node, encoder)
        return node

    def build(self, node: Node, builder: Builder) -> Any:
        content, position = builder.all(node.children)
        made = names.look_up(node.detail)(content)
        made.seek(position)
        return made

    def spell(self, node: Node, speller: Speller) -> str:
        if node.tag == "file":
            return super().spell(node, speller)
        content, position = node.children
        made = f"{speller.name(node.detail)}({speller.spell(content)})"
        if position and not speller.is_brief:
            made = speller.variable("buffer", made, node.label)
            speller.statement(f"{made}.seek({position})")
        return made


# What is done through these is seen by a kind of effect, or is no part of the project's behaviour.
_WATCHED_ELSEWHERE = {
    *("_pytest", "pytest", "pluggy", "pytest_django", "pytest_mock", "unittest", "hypothesis"),
    *("logging", "warnings", "threading", "_thread", "concurrent", "weakref", "_weakrefset"),
    *("socket", "socketserver", "selectors", "select", "ssl", "subprocess", "tempfile"),
    *("sqlite3", "aiosqlite", "psycopg", "psycopg_binary", "psycopg2", "sqlalchemy"),
    *("asyncio", "_asyncio", "contextlib", "_contextvars", "contextvars", "urllib3"),
}
_WATCHED_MODULES = ("django.db.", "django.test.", "urllib.request", "http.server", "http.client")
_WATCHED_CLASSES = {"object", "ReferenceType", "weakref", "traceback", "frame", "code", "NotedLock"}
_SESSIONS = {("requests", "Session"), ("httpx", "Client"), ("httpx", "AsyncClient")}
_DATA = {("subprocess", "CompletedProcess"), ("urllib", "Request")}
_OF_TASK = "{0}.done() and ({0}.cancelled() or {0}.exception() or {0}.result())"
_OF_FUTURE = "{0}.exception(1) or {0}.result()"
_OF_SQL = "(str({0}), {0}.compile().params)"
# What some of them hold for the caller. It is asked at the end, since asking may wait or compile.
_QUESTIONS = {
    ("threading", "Event"): "{}.is_set()",
    ("asyncio", "Event"): "{}.is_set()",
    ("logging", "Logger"): "{}.name",
    ("logging", "LogRecord"): "({0}.name, {0}.levelno, {0}.levelname, {0}.getMessage())",
    ("_thread", "_local"): "vars({})",
    ("concurrent", "Future"): _OF_FUTURE,
    ("_asyncio", "Future"): _OF_TASK,
    ("tempfile", "_TemporaryFileWrapper"): "{}.tell()",
    ("sqlalchemy", "Executable"): _OF_SQL,
    ("sqlalchemy", "BinaryExpression"): _OF_SQL,
    ("sqlalchemy", "BooleanClauseList"): _OF_SQL,
}


@per_class
def _question(cls: type) -> str:
    return next(filter(None, map(_QUESTIONS.get, project.ancestry(cls))), "").format(ITSELF)


def _is_pending(future: Any, encoder: Encoder) -> bool:
    """Even after a short wait, which all the futures of one look share."""
    if encoder.items and threading.active_count() > 1:
        started = pins.wall()
        sys.modules["concurrent.futures"].wait([future], max(0, encoder.patience))
        encoder.patience -= pins.wall() - started
    return bool(encoder.items) and not future.done()


def _hung_on(value: Any) -> dict[str, Any]:
    """A test keeps its own data on a server, and the objects that it uses on its `TestCase`."""
    bases = {each.__name__ for each in type(value).__mro__}
    own = names.attributes(value) if bases & {"BaseServer", "TestCase"} else {}
    return {
        name: each
        for name, each in own.items()
        if not name.startswith("_")
        if type(each) in (dict, list)
        or ("TestCase" in bases and project.is_project_class(type(each)))
    }


class Handles(Kind):
    tags = ("handle",)

    def handles(self, cls: type) -> bool:
        if issubclass(cls, (BaseException, tuple, dict, list)) or cls.__name__.endswith("Queue"):
            return False
        if project.is_project_class(cls):
            return any(each.__name__ == "TestCase" for each in cls.__mro__)
        package = project.package_of(cls)
        return (package, cls.__name__) not in _DATA and (
            package in _WATCHED_ELSEWHERE
            or cls.__module__.startswith(_WATCHED_MODULES)
            or cls.__name__ in _WATCHED_CLASSES
            or (package, cls.__name__) in _SESSIONS
        )

    def is_mutable(self, value: Any) -> bool:
        return type(value).__name__ != "ReferenceType"

    def encode(self, value: Any, encoder: Encoder) -> Node:
        if encoder.is_recipe and type(value).__name__ == "Logger":
            return encoder.fields("new", "logging:getLogger", {"name": value.name})
        encoder.only_seen()
        node = encoder.fields("handle", type(value).__name__, _hung_on(value))
        question = _question(type(value))
        if question and not (question == _OF_FUTURE.format(ITSELF) and _is_pending(value, encoder)):
            objects.ask(value, [question], node, encoder)
        return node
